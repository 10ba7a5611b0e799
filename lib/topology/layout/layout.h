/*
 * The planner's working state. Cores that are alike form classes, and GPUs that go to a rank
 * together form groups. A transportation problem from groups to classes gives each rank its first
 * core, and then the spare cores are handed out.
 */
#ifndef FERRY_TOPOLOGY_LAYOUT_H
#define FERRY_TOPOLOGY_LAYOUT_H

#include "topology/layout/transport.h"
#include "topology/topology.h"

#include <ferry/plan.h>

typedef struct gpu_offer {
    const ferry_pci_device *device;
    const char *const *partitions;
    size_t partition_count;
} gpu_offer;

typedef struct plan_request {
    topology *machine;
    unsigned ranks;
    ferry_plan_options options;
    cpu_mask cpus;
    const gpu_offer *gpus;
    size_t gpu_count;
} plan_request;

typedef struct core_class {
    int node;
    bool full;            /* its cores have no idle thread for a rank past the even share */
    unsigned *remoteness; /* from each offered GPU */
    cpu_core **cores;     /* with only the threads that may be used */
    size_t core_count;
} core_class;

typedef struct gpu_group {
    size_t *members; /* indexes of offers */
    size_t size;
} gpu_group;

typedef struct seat {
    const gpu_group *group;
    size_t home; /* the class of its first core */
    cpu_mask cpus;
} seat;

typedef struct layout {
    const plan_request *request;
    arena scratch;
    core_class *classes;
    size_t class_count, core_count;
    gpu_group *groups;
    quota *group_quotas;
    size_t group_count;
    seat *seats; /* by rank */
} layout;

ferry_status layout_classify_cores(layout *plan);
ferry_status layout_group_gpus(layout *plan);
ferry_status layout_seat_ranks(layout *plan);

unsigned layout_cost(const gpu_group *group, const core_class *cores);

#endif
