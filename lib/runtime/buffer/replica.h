/* A buffer's memory on devices. Every call needs the buffer's lock. */
#ifndef FERRY_RUNTIME_BUFFER_REPLICA_H
#define FERRY_RUNTIME_BUFFER_REPLICA_H

#include "coherence/sources.h"
#include "runtime/buffer/host_replica.h"

/* One allocation on a device, for a range of the buffer. The manual calls it a window. */
typedef struct segment {
    range range;   /* The buffer's offsets that it serves. A neighbour may take over either end. */
    range used;    /* This spans from the first byte that was ever addressed to the last. */
    size_t origin; /* The buffer's offset that the first byte of `memory` stands for. */
    region memory;
    block *block; /* This is NULL for wrapped memory. */
    ferry_buffer *buffer;
    uint64_t serial; /* It is not 0, and tells it from all of the buffer's other segments, past ones
                        too. */
    lru_entry lru_entry;
    size_t leases;
    /* A discard's search for bytes that it still holds goes on from this offset. */
    size_t last_found;
    address address; /* This is published while it is leased, so that its pointers are known. */
    bool trimmed;    /* Work on the ends that it gave up may still be running in it. */
    bool recycled;   /* It may still have another buffer's bytes; see zeros.h. */
    bool zeroed;     /* Ferry has queued zeros for it, which may lie outside `used`. */
    bool merged;     /* Another has replaced it, and it is kept only for its leases. */
} segment;

/* Gives a new buffer the program's own memory. */
ferry_status replica_wrap(ferry_buffer *buffer, const region *memory);

/* The segments on a device. This adds the replica if need be, and gives NULL if that fails. */
range_map *replica_segments(ferry_buffer *buffer, device_state *where);

/* The first segment that ends after `offset`, or NULL. The next ones follow in range.next. */
segment *replica_segment_from(ferry_buffer *buffer, const device_state *where, size_t offset);

/* The segment that spans the box, or NULL. */
segment *replica_segment_over(ferry_buffer *buffer, const device_state *where, const box *shape);

/* Visits a part's memory in its source, which on a device may lie in several segments. */
typedef ferry_status (*region_visitor)(const box *shape, region memory, void *argument);
ferry_status replica_visit(ferry_buffer *buffer, const sourced_part *part, region_visitor visit,
                           void *argument);

/* Frees the segments in the box that hold nothing, once their work has finished. */
void replica_drop_empty(ferry_buffer *buffer, const box *shape);

/* Announces that a released buffer's memory is about to be freed, so that none of it is evicted. */
void replica_retire_all(ferry_buffer *buffer);

static inline box segment_box(const segment *part)
{
    return box_range(part->range.begin, part->range.end - part->range.begin);
}

static inline region segment_region(const segment *part, const box *shape)
{
    region found = {part->memory.space, part->memory.handle, *shape};
    found.box.offset = part->memory.box.offset + (shape->offset - part->origin);
    return found;
}

/* Whether it may be evicted or dropped. Wrapped, contiguous and leased memory may not. */
bool segment_can_be_freed(const segment *part);

void segment_add_lease(segment *part);

/* Tells whether the segment is to be destroyed now. */
bool segment_end_lease(segment *part);

/* The work that may still be running in its memory. */
ferry_status segment_list_busy(const segment *part, dependencies *waits);

/* Takes it out of its replica. */
void segment_unlink(segment *part);

/* Announces that its memory is about to come back to the pool. */
void segment_retire(segment *part);

void segment_note_use(segment *part, const box *shape);
void segment_destroy(void *object);
void replica_destroy_all(ferry_buffer *buffer);

#endif
