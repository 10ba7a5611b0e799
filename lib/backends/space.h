/*
 * A space is one opened device, or the host: a place where bytes can be stored and work can run. A
 * region is some bytes in one. backend.h has the calls that open, close and wait for a space.
 */
#ifndef FERRY_BACKENDS_SPACE_H
#define FERRY_BACKENDS_SPACE_H

#include "backends/hardware.h"
#include "base/box.h"
#include "base/util.h"

typedef struct backend backend;

typedef enum peer_link {
    LINK_UNTRIED,
    LINK_NONE,
    LINK_PCIE,
    LINK_FABRIC, /* such as NVLink */
} peer_link;

#define MAX_PEERS 64

typedef struct space {
    const backend *ops;
    const hardware *hardware;
    const topology *machine;
    int node;      /* where its host pages go, or NO_NODE */
    cpu_mask cpus; /* where its threads go */
    bool no_peers;
    struct pool *pinned_pool; /* Its owner sets this, for the host memory that transfers need. */

    /* Set by the backend. */
    void *driver;            /* the backend's own state */
    bool shares_host_memory; /* its memory is the host's RAM */
    bool can_alias;          /* its kernels can work on host pages in place */
    bool has_managed;        /* it has managed memory */
    size_t largest_allocation;
    /* Spaces with the same domain share pins. NULL if any host memory will do. */
    const void *pin_domain;

    /* Any thread may read or update these. */
    _Atomic(failure *) lost;             /* why the device was lost, or NULL */
    atomic_size_t allocated;             /* bytes that Ferry holds there */
    _Atomic(peer_link) links[MAX_PEERS]; /* by the other's ordinal */

    /* What is made on first need. */
    pthread_mutex_t gather_lock;
    atomic_bool gather_tried;
    void *gather_kernels;
    /* The streams of pageable downloads and uploads. */
    _Atomic(void *) side_streams[2];
    /* About how much each thread has copied in all pageable copies so far; see first_slot. */
    atomic_size_t staged_bytes;
    atomic_uint copies_with_workers; /* The pageable copies that use workers now. */
} space;

/* Bytes in some memory. In host memory `space` is NULL and `handle` is a pointer. */
typedef struct region {
    space *space;
    void *handle;
    box box;
} region;

#define MAX_PATTERN_BYTES 16

typedef struct fill_pattern {
    unsigned char bytes[MAX_PATTERN_BYTES];
    size_t size;
} fill_pattern;

static inline region region_on_host(const void *pointer, size_t bytes)
{
    return (region){NULL, (void *)pointer, box_range(0, bytes)};
}

/* In host memory, or in a space that has pointers. */
static inline char *region_address(const region *at)
{
    return (char *)at->handle + at->box.offset;
}

static inline region region_part(const region *whole, const piece *part)
{
    return (region){whole->space, whole->handle, box_part(&whole->box, part)};
}

/*
 * An operation of several commands can fail when some are queued already. Each such command's
 * status passes through space_queued, so that a change in this thread's count shows that case.
 */
ferry_status space_queued(ferry_status status);
unsigned space_queued_count(void);

/* Queue a copy between boxes of equal extents, or a fill, in as few driver calls as it allows. */
ferry_status space_copy(space *on, void *stream, region to, region from);
ferry_status space_fill(space *on, void *stream, region to, const fill_pattern *pattern);

/* Copies a box that the driver does not take whole: slice by slice, or one slice row by row. */
ferry_status space_copy_in_parts(space *on, void *stream, region to, region from);

/* Repeats the first `ready` bytes of `to` over the rest of it, by doubling. */
ferry_status space_repeat(space *on, void *stream, region to, size_t ready);

#endif
