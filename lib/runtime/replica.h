/* A buffer's memory on devices. Every call needs the buffer's lock. */
#ifndef FERRY_RUNTIME_REPLICA_H
#define FERRY_RUNTIME_REPLICA_H

#include "runtime/host_replica.h"

/* One allocation on a device, for a range of the buffer. */
typedef struct segment {
    range range;
    region memory;
    block *block; /* NULL for wrapped memory */
    size_t leases;
    bool merged; /* into another, and kept only for its leases */
} segment;

/* The device that got a replica last, or NULL. */
site *replica_latest_device(const ferry_buffer *buffer);

/* The segments that one has replaced, until it is known whether the operation goes ahead. */
typedef struct merger {
    segment *into;
    range *replaced; /* a list */
    stamp done;
} merger;

/*
 * Makes a segment for a box that none spans. Segments in its way are merged by a task on `on`, if
 * given. With `tentative`, the box is about to be overwritten, so its bytes are left behind, and
 * replica_settle must follow.
 */
ferry_status replica_back_device(ferry_buffer *buffer, site *where, const box *shape, lane *on,
                                 merger *tentative);

/* Frees the replaced segments, or brings them back if the write did not happen after all. */
void replica_settle(ferry_buffer *buffer, merger *merge, bool keep);

/* Gives a new buffer the program's own memory. */
ferry_status replica_wrap(ferry_buffer *buffer, const region *memory);

/* The first segment that ends after `offset`, or NULL. The next ones follow in range.next. */
segment *replica_segment_from(ferry_buffer *buffer, const site *where, size_t offset);

/* The segment that spans the box, or NULL. */
segment *replica_segment_over(ferry_buffer *buffer, const site *where, const box *shape);

region segment_region(const segment *part, const box *shape);
void segment_destroy(void *part);
void replica_destroy_all(ferry_buffer *buffer);

#endif
