/* The coherence state of a buffer or a file, with the lock that guards it. */
#ifndef FERRY_RUNTIME_SUBMIT_TRACKER_H
#define FERRY_RUNTIME_SUBMIT_TRACKER_H

#include "coherence/coherence.h"

#include <pthread.h>

#define FENCES_FOR_OTHER_QUEUES 8

/* The lock also guards the rest of the buffer. */
typedef struct tracker {
    pthread_mutex_t lock;
    cell_map map;
    failure_holds failures; /* Lanes add the commands that failed to write, without the lock. */
    unsigned fences_left;   /* This many more operations expect another queue to wait for them. */
    bool is_dma_buf;        /* The host's pages are a dma-buf, whose descriptor follows. */
    int dma_buf;
    struct watch *watch; /* Under FERRY_CHECK, wrapped host memory has one from the start. */
} tracker;

static inline tracker *tracker_of(const data_access *made)
{
    return CONTAINER_OF(made->map, tracker, map);
}

/* This follows a commit. */
static inline void tracker_renew_holds(tracker *state)
{
    coherence_renew_holds(&state->map, &state->failures);
}

static inline void tracker_destroy(tracker *state)
{
    cell_map_destroy(&state->map);
    failure_holds_release(&state->failures);
}

/*
 * Notes that one queue has used the bytes after another. That is likely to happen again, so the
 * next commands on them get fences at once. A fence that is recorded only when the other queue
 * needs it would also wait for whatever was queued in between.
 */
static inline void tracker_expect_other_queue(tracker *state)
{
    state->fences_left = FENCES_FOR_OTHER_QUEUES;
}

/* Counts one operation, and tells whether it should be fenced. */
static inline bool tracker_wants_fence(tracker *state)
{
    bool wanted = state->fences_left > 0;
    state->fences_left -= wanted;
    return wanted;
}

#endif
