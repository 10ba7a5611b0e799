/* Allocating through a driver takes tens of microseconds or more, so blocks are kept for reuse. */
#ifndef FERRY_MEMORY_POOL_H
#define FERRY_MEMORY_POOL_H

#include "memory/pages.h"

typedef struct pool pool;

typedef struct block {
    struct block *next;
    pool *pool;
    bool single; /* it is freed, not kept */
    size_t bytes;
    void *handle; /* a pointer, in host memory */
    pages *pages; /* that hold it, in host memory */
} block;

/* With a workforce it holds host memory, near the space and pinned for it; else the space's own. */
ferry_status pool_create(space *on, workforce *force, pool **created);

/* Every block must have been given back. */
void pool_destroy(pool *blocks);

/* A host block that could not be pinned is still handed out: copies then go through slots. */
ferry_status pool_take(pool *blocks, size_t bytes, block **taken);
/* A host block under a policy of its own, which pool_give frees. */
ferry_status pool_take_single(pool *blocks, size_t bytes, page_policy policy, block **taken);

void pool_give(block *idle);

/* Bytes that the pool holds and nobody uses. */
size_t pool_idle_bytes(pool *blocks);

#endif
