#include "topology/workforce.h"

#include "base/util.h"

#include <stdlib.h>

typedef struct node_team {
    struct node_team *next;
    int node;
    team *workers;
} node_team;

void workforce_init(workforce *force, const topology *machine, const cpu_mask *cpus, unsigned size)
{
    *force = (workforce){.machine = machine, .cpus = *cpus, .team_size = size};
    pthread_mutex_init(&force->lock, NULL);
}

void workforce_destroy(workforce *force)
{
    for (node_team *entry; (entry = force->teams);) {
        force->teams = entry->next;
        team_destroy(entry->workers);
        free(entry);
    }
}

/* Two CPUs are left for the threads that feed the workers, and 16 fill any link. */
static unsigned usual_size(unsigned cpus)
{
    return cpus > 4 ? (unsigned)min_size(cpus - 2, 16) : cpus;
}

static ferry_status find_or_add(workforce *force, int node, team **workers)
{
    node_team *entry = force->teams;
    while (entry && entry->node != node)
        entry = entry->next;
    if (entry) {
        *workers = entry->workers;
        return FERRY_OK;
    }

    cpu_mask cpus = topology_cpus_near(force->machine, node, &force->cpus);
    unsigned size = force->team_size ? force->team_size : usual_size(cpu_mask_count(&cpus));
    TRY(team_create("ferry-copy", &cpus, size, workers));
    entry = malloc(sizeof *entry);
    if (!entry) {
        team_destroy(*workers);
        return fail_no_memory();
    }
    *entry = (node_team){force->teams, node, *workers};
    force->teams = entry;
    return FERRY_OK;
}

ferry_status workforce_team(workforce *force, int node, team **workers)
{
    pthread_mutex_lock(&force->lock);
    ferry_status status = find_or_add(force, node, workers);
    pthread_mutex_unlock(&force->lock);
    return status;
}
