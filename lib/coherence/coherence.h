/*
 * Who holds which bytes of one buffer. This is a pure state machine: it is told of uses, answers
 * with copies and dependencies, and calls no driver. Its owner serializes the calls.
 *
 * An operation is checked, its stale bytes are listed and copied, and its uses are prepared. None
 * of that changes what a reader would see, so it can be dropped at any point. Once it is queued,
 * its uses are committed, which cannot fail, and then tidied.
 */
#ifndef FERRY_COHERENCE_COHERENCE_H
#define FERRY_COHERENCE_COHERENCE_H

#include "coherence/atlas.h"

typedef struct use {
    atlas *map;
    box box;
    unsigned storage;
    use_kind kind;
} use;

/*
 * Refuses an access that conflicts with a lease, or that reads bytes which were never written,
 * whose writer failed, or which only the `lost` storages hold. `current` receives the storages
 * that have nothing stale in the box: for a write, all of them.
 */
ferry_status coherence_check(atlas *map, const box *shape, ferry_mode mode, uint64_t lost,
                             uint64_t *current);

typedef struct stale_part {
    box box;
    unsigned source;
} stale_part;

typedef struct stale_list {
    stale_part *parts; /* the caller frees them, also after a failure */
    size_t count, capacity;
} stale_list;

/* The copies, as few as it finds, that make the box current in `storage`. */
ferry_status coherence_list_stale(atlas *map, const box *shape, unsigned storage, uint64_t lost,
                                  stale_list *stale);

ferry_status coherence_prepare(const use *uses, size_t count, dependencies *waits);
void coherence_commit(const use *uses, size_t count, stamp by);

/* Leases a box that was just prepared. Its use can be committed at any time until it ends. */
void coherence_begin_lease(atlas *map, const box *shape, ferry_mode mode);
void coherence_end_lease(atlas *map, const box *shape, ferry_mode mode);

/* Every operation on the buffer that may be unfinished. */
ferry_status coherence_list_pending(atlas *map, dependencies *waits);

#endif
