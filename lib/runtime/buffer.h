#ifndef FERRY_RUNTIME_BUFFER_H
#define FERRY_RUNTIME_BUFFER_H

#include "coherence/coherence.h"
#include "memory/addresses.h"
#include "runtime/context.h"

/* Up to this size, windows would save less memory than their merging costs time. */
#define WHOLE_REPLICA (16 * MIB)

/* The coherence state of a buffer or a file. Its lock also guards the rest of its owner. */
typedef struct tracker {
    pthread_mutex_t lock;
    atlas map;
    unsigned
        eager; /* for this many more operations, another queue is expected to want the result */
} tracker;

/* The host replica is one range of addresses: a pool's block, a reservation, or the program's. */
typedef struct host_replica {
    char *base;
    block *block;
    pages *pages;
    address *address; /* of Ferry's own memory, so that a lease's pointer is known as such */
    pin *pins;        /* on the program's memory */
} host_replica;

struct ferry_buffer {
    refcount users;
    ferry_context *context;
    size_t size;
    ferry_placement placement;
    bool contiguous;
    site *near;
    ferry_numa_options numa;

    bool wraps, detached;
    site *home; /* of the wrapped memory */

    tracker tracker;
    size_t lease_count;
    host_replica host;
    struct replica *replicas; /* on devices */

    /* For FERRY_AUTO. */
    unsigned round_trips;
    unsigned device_streak; /* uses on a device since the last on the host */
};

/* Checks a view against its buffer and gives its box, which is all zeros if the view is empty. */
ferry_status view_check(const ferry_view *view, const ferry_context *context, box *shape);

ferry_status mode_check(unsigned mode);

ferry_status buffer_options_read(ferry_buffer_options *options, const ferry_buffer_options *given,
                                 const ferry_context *context);

#endif
