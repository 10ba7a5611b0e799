/*
 * One run of a transfer group through an engine: its options, and how far it has come. A file's
 * bytes are taken in the order of their offsets, even if the transfers interleave, so that
 * neighbouring bytes share a request.
 */
#ifndef FERRY_TRANSFER_ENGINE_GROUP_RUN_H
#define FERRY_TRANSFER_ENGINE_GROUP_RUN_H

#include "file/file_mapping.h"
#include "transfer/box_heap.h"
#include "transfer/group.h"
#include "transfer/progress.h"

/* It lives on the stack of the thread that waits for it, and is never copied. */
typedef struct group_run {
    const transfer_group *group;
    open_file *file;             /* The file that it reads or writes, or NULL. */
    transfer_progress *progress; /* This may be NULL. */
    bool bypasses_cache;
    file_mapping mapping; /* If this has bytes, workers read the file from it. The run owns it. */
    size_t stop_offset;   /* The run pauses at this offset in the file. */

    /* The first cursor is at the next byte. If the transfers interleave, each has a cursor. */
    bool interleaved;
    box_cursor *cursors, only_cursor;
    size_t cursor_count;

    /* engine_run sets these. Until `over`, the loop thread owns them and the cursors. */
    struct group_run *next;
    size_t chunk_bytes;
    bool non_temporal;
    _Atomic uint64_t *traffic; /* The bytes that arrive are added to this. */
    uint64_t admitted_at;
    unsigned in_flight; /* The number of its chunks that have a slot. */
    bool closed;        /* It starts no more chunks. */
    failure *error;

    /* The engine's lock guards these. */
    pthread_cond_t changed;
    /* The bytes that have arrived, and those of the first chunk. These are for `progress`. */
    size_t arrived, first_arrived;
    bool awaits_bytes; /* Its waiter sleeps until more arrive. */
    bool over;
} group_run;

/* Starts at the first byte, with default options. Free the run also after a failure. */
ferry_status group_run_init(group_run *run, const transfer_group *group);
void group_run_free(group_run *run);

/* Whether bytes are left to start before the group's end and before `stop_offset`. */
static inline bool group_run_has_more(const group_run *run)
{
    return run->cursor_count && run->cursors->offset < run->stop_offset;
}

static inline const transfer *group_run_next_transfer(const group_run *run)
{
    return &run->group->transfers.items[run->cursors->index];
}

/* Takes the next transfer's bytes up to this packed offset. */
void group_run_advance(group_run *run, size_t end);

#endif
