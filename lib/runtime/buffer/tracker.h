/* The coherence state of a buffer or a file. */
#ifndef FERRY_RUNTIME_BUFFER_TRACKER_H
#define FERRY_RUNTIME_BUFFER_TRACKER_H

#include "coherence/coherence.h"

#include <pthread.h>

/* Its lock also guards the rest of its owner. */
typedef struct tracker {
    pthread_mutex_t lock;
    cell_map map;
    /* For this many more operations, another queue is expected to want the result. */
    unsigned eager;
    bool is_dma_buf; /* the host's pages are, under the next descriptor */
    int dma_buf;
} tracker;

/* What has crossed queues is fenced for a few operations, unless it crosses again. */
static inline void tracker_expect_crossing(tracker *state)
{
    state->eager = 8;
}

/* Whether the operation that is about to use the bytes should be fenced for another queue. */
static inline bool tracker_take_eagerness(tracker *state)
{
    bool eager = state->eager > 0;
    state->eager -= eager;
    return eager;
}

static inline tracker *tracker_of(cell_map *map)
{
    return CONTAINER_OF(map, tracker, map);
}

#endif
