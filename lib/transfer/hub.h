/* A context's transfers: its engines, the budget of slots that they share, and the counters. */
#ifndef FERRY_TRANSFER_HUB_H
#define FERRY_TRANSFER_HUB_H

#include "topology/workforce.h"
#include "transfer/transfer.h"

typedef struct hub {
    workforce *force;
    size_t budget;
    ferry_engine wanted;

    pthread_mutex_t lock;
    pthread_cond_t engine_idle;
    ferry_engine engine;  /* FERRY_ENGINE_NONE until it is first needed */
    char fallback[256];   /* why it is not io_uring, if that was not asked for */
    struct berth *berths; /* the most recently used first */

    struct {
        _Atomic uint64_t bytes, transfers;
    } traffic[ROUTE_LIMIT];
} hub;

/* Fails if io_uring is wanted and unavailable. Destroy it in either case. */
ferry_status hub_init(hub *center, workforce *force, ferry_engine wanted, size_t budget);
void hub_destroy(hub *center);

/* Sets `*fallback` only if io_uring was passed over unasked, to the reason. */
ferry_engine hub_engine(hub *center, const char **fallback);
ferry_route_info hub_describe(hub *center, route way);

/* Carries out a transfer by the engine, and blocks until it is over. */
ferry_status hub_run(hub *center, const transfer *move, ferry_route kind);

static inline void hub_count(hub *center, ferry_route kind, size_t bytes)
{
    atomic_fetch_add_explicit(&center->traffic[kind].bytes, bytes, memory_order_relaxed);
    atomic_fetch_add_explicit(&center->traffic[kind].transfers, 1, memory_order_relaxed);
}

#endif
