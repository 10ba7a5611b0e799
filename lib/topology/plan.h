#ifndef FERRY_TOPOLOGY_PLAN_H
#define FERRY_TOPOLOGY_PLAN_H

#include "topology/layout/layout.h"

#define ALL_RANKS UINT32_MAX

typedef struct planned_rank {
    ferry_rank info; /* first, so that it leads here */
    const topology *machine;
} planned_rank;

struct ferry_plan {
    arena memory;
    topology *machine;
    planned_rank *ranks;
    unsigned rank_count;
};

/* What a launcher has already given the one rank that is described; each may be NULL. */
typedef struct rank_view {
    unsigned rank; /* or ALL_RANKS */
    const cpu_mask *own_cpus;
    const gpu_offer *own_gpus;
    size_t own_gpu_count;
} rank_view;

ferry_status plan_request_init(plan_request *request, topology *machine, unsigned ranks,
                               const ferry_plan_options *options);
ferry_status plan_make(const plan_request *request, const rank_view *view, ferry_plan **made);

#endif
