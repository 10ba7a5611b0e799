/*
 * Making room on a device. A caller that is short of memory begins an eviction round, and then
 * alternates between trying to get all of its memory and calling eviction_make_room.
 *
 * A round runs on the caller's thread, and holds the device's eviction_lock throughout. So others
 * that need new memory there, or a segment that is being evicted, wait for it. The caller must have
 * no buffer locked, since the round locks each victim's buffer in turn.
 */
#ifndef FERRY_RUNTIME_BUFFER_EVICTION_H
#define FERRY_RUNTIME_BUFFER_EVICTION_H

#include "runtime/buffer/replica.h"

/* It starts as all zeros but for `where`. */
typedef struct eviction_round {
    device_state *where;
    uint64_t number; /* This is 0 until it has begun. */
    /*
     * A segment whose work has not reached the driver may be behind a callback that waits for this
     * very caller. After one wait for such work has timed out, those segments are evicted last.
     */
    bool skips_unissued;
    bool evicts_all; /* All else has failed, so those go too, and the caller's own segments. */
    /* How often it has waited for released memory, with nothing left to evict. */
    unsigned pool_waits;
} eviction_round;

/* Whether the caller must wait for another's round to use the segment or, if NULL, make one. */
bool eviction_blocks(const eviction_round *own, const segment *wanted);

/* The failure of an attempt that is blocked. */
static inline ferry_status eviction_refuse(const eviction_round *own)
{
    return fail(FERRY_OUT_OF_MEMORY, "%s is out of memory",
                own->where->space.hardware->info.selector);
}

/* Keeps the buffer's segments in the box from being evicted for now. It needs the buffer's lock. */
void eviction_protect(const eviction_round *own, ferry_buffer *buffer, const box *shape);

/*
 * Follows a failure to allocate `bytes`, by an attempt that needs at least `total` at once.
 * FERRY_OK asks for another attempt.
 */
ferry_status eviction_make_room(eviction_round *own, size_t bytes, size_t total);

void eviction_end(eviction_round *own);

/* Takes from the device's pool with pool_take or its like, evicting if need be. */
ferry_status take_device_block(device_state *where, __typeof__(pool_take) *take, size_t bytes,
                               block **taken);

/* Evicts until the pool is within its limit, or nothing more can go. */
ferry_status evict_to_limit(device_state *where);

#endif
