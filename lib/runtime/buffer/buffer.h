/*
 * A buffer: its options, its coherence state and its memory on the host and on each device.
 *
 * Any thread may use a buffer. The lock of its tracker guards every field that changes after its
 * creation. That lock comes before those of pools, pages, lanes and the LRU list.
 */
#ifndef FERRY_RUNTIME_BUFFER_BUFFER_H
#define FERRY_RUNTIME_BUFFER_BUFFER_H

#include "memory/addresses.h"
#include "runtime/context/context.h"
#include "runtime/submit/tracker.h"

/*
 * A buffer up to this size gets all of its memory on a device at once, since smaller segments would
 * cost more time than they save memory.
 */
#define LARGEST_WHOLE_REPLICA (16 * MIB)

/* Far past any memory, and small enough that no sum of offsets overflows. */
#define LARGEST_BUFFER ((size_t)1 << 56)

/*
 * The host replica is one range of addresses: a pool's block, a reservation, shared pages, managed
 * memory, or the program's own.
 */
typedef struct host_replica {
    char *base;
    block *block;
    pages *pages;
    /* Its entry in the registry of pointers, so that a lease's pointer is recognized. */
    address *address;
    pin *pins;           /* The pins that it holds on wrapped memory. */
    int descriptor;      /* The memfd of shared pages. */
    size_t mapped_bytes; /* The size of an imported dma-buf's mapping, or 0. */
    space *managed_by;   /* The space that allocated it, if it is managed memory. */
    bool recycled;       /* It may still have another buffer's bytes; see zeros.h. */
    bool fresh; /* Its pages came zeroed from the system, and nothing was discarded since. */
} host_replica;

/* The buffer's memory on one device; see replica.h. */
typedef struct replica {
    struct replica *next;
    device_state *device_state;
    range_map segments;
} replica;

struct ferry_buffer {
    refcount users;
    ferry_context *context;
    size_t size;
    ferry_placement placement;
    bool contiguous, shareable;
    device_state *managed_by; /* The device that allocates a managed buffer, or NULL. */
    device_state *near;
    ferry_numa_options numa;

    name_stats *name_stats; /* This is NULL unless the context has a tracer. */
    char *check_label;      /* What FERRY_CHECK calls it, or NULL if that is off. */

    bool wraps, detached, read_only;
    bool keeps_no_copies; /* The program uses the wrapped memory without telling Ferry. */
    void (*released)(void *user);
    void *user;
    /* The device whose memory it wraps, the host if it is shareable, or else NULL. */
    device_state *home;

    /* What every operation writes is in the middle, away from the neighbours' cache lines. */
    tracker tracker;
    replica *replicas; /* Its memory on devices, the newest first. */
    uint64_t segments_made;
    size_t lease_count;
    /* Segments that were replaced, and are kept until their leases end. */
    size_t merged_leased_segments;
    host_replica host;
    pages *spill; /* The pages of SPILL_STORAGE, or NULL. */

    /* Its place in the context's pinned_buffers, whose own lock guards the two links. */
    bool is_listed;
    ferry_buffer *next_pinned, **pinned_link;
};

/* Checks a view against its buffer and gives its box, which is all zeros if the view is empty. */
ferry_status view_check(const ferry_view *view, const ferry_context *context, box *shape);

/* The same for a view that may be plain, whose pointer is not looked up. */
ferry_status view_check_any(const ferry_view *view, const ferry_context *context, box *shape);

/* Whether it is one row that lies within `size` bytes. view_check accepts every such view. */
static inline bool view_is_range_within(const ferry_view *view, size_t size)
{
    return view->height == 1 && view->depth == 1 && view->width && view->width <= size &&
           view->offset <= size - view->width;
}

/* These two need the lock. The first refuses a detached buffer, and a managed one that is lost. */
ferry_status buffer_check_usable(const ferry_buffer *buffer);
ferry_status buffer_check_not_leased(const ferry_buffer *buffer);

/*
 * Whether an access that is in place needs nothing from an operation: no refusal, no managed pages
 * and no dma-buf. A new state that operations look at belongs here too. It needs the lock.
 */
static inline bool buffer_is_ordinary(const ferry_buffer *buffer, unsigned mode)
{
    return !buffer->detached && !buffer->managed_by && !buffer->tracker.is_dma_buf &&
           !buffer->keeps_no_copies && !buffer->lease_count &&
           !(buffer->read_only && (mode & FERRY_WRITE));
}

ferry_status mode_check(unsigned mode);

ferry_status buffer_create(ferry_context *context, size_t bytes,
                           const ferry_buffer_options *options, ferry_buffer **buffer);

ferry_status buffer_options_read(ferry_buffer_options *options, const ferry_buffer_options *given,
                                 const ferry_context *context);

#endif
