/* A team of workers on given CPUs. They start on first need, and soon sleep when idle. */
#ifndef FERRY_BASE_TEAM_H
#define FERRY_BASE_TEAM_H

#include "base/thread.h"

#define TEAM_MAX_SIZE 256

typedef struct team team;

typedef struct chore {
    struct chore *next;
    void (*run)(struct chore *self);
} chore;

ferry_status team_create(const char *name, const cpu_mask *cpus, unsigned size, team **created);
void team_destroy(team *workers);

unsigned team_size(const team *workers);
const cpu_mask *team_cpus(const team *workers);

/* Succeeds if at least one worker runs. */
ferry_status team_start(team *workers);

/* How many chores are waiting for a worker. */
size_t team_backlog(const team *workers);

/* Hands a started team one chore. */
void team_post(team *workers, chore *work);

/*
 * Calls body(i) for every i below `count`, in parallel, and returns when all are done. The caller
 * takes a share if `caller_helps`, or if no worker can be started.
 */
void team_for(team *workers, size_t count, bool caller_helps,
              void (*body)(size_t index, void *argument), void *argument);

/*
 * Offers the workers body(i) for every i below `count` while the caller runs `lead`, which must
 * manage without them. Then withdraws the offers that are left, and waits for those taken up.
 */
void team_lead(team *workers, size_t count, void (*body)(size_t index, void *argument),
               void (*lead)(void *argument), void *argument);

#endif
