/* The workers that copy and touch host memory: a team for each NUMA node that needs one. */
#ifndef FERRY_TOPOLOGY_WORKFORCE_H
#define FERRY_TOPOLOGY_WORKFORCE_H

#include "base/team.h"
#include "topology/topology.h"

typedef struct workforce {
    const topology *machine;
    cpu_mask cpus;
    unsigned team_size; /* 0 to choose by the CPUs */
    pthread_mutex_t lock;
    struct node_team *teams;
} workforce;

void workforce_init(workforce *force, const topology *machine, const cpu_mask *cpus, unsigned size);
void workforce_destroy(workforce *force);

/* The team on or nearest to `node`. NO_NODE has one that runs anywhere. */
ferry_status workforce_team(workforce *force, int node, team **workers);

#endif
