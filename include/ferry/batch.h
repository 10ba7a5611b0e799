/*
 * A batch is a list of copies that make one operation. Ferry merges neighbours, finds regular
 * strides, and moves many small pieces with one kernel rather than a driver call each.
 */
#ifndef FERRY_BATCH_H
#define FERRY_BATCH_H

#include <ferry/status.h>
#include <ferry/view.h>

/* Two views, as for ferry_copy: of buffers or plain memory, in any memories, at any alignment. */
typedef struct ferry_piece {
    ferry_view to, from;
} ferry_piece;

/*
 * Copies a list of pieces as one operation, in no particular order. An error names the piece by its
 * index, or the first of the neighbours that it was merged with. A piece that reads only unwritten
 * bytes is FERRY_UNINITIALIZED, whatever its neighbours read. If the operation fails, all its
 * destinations do.
 *
 * Ownership: the caller releases `*done`; plain memory must last until the operation has finished.
 * Blocking: as an operation. Threads: safe.
 * Errors: as ferry_copy; FERRY_INVALID_ARGUMENT if a byte that one piece writes is read or written
 * by another.
 */
FERRY_API ferry_status ferry_copy_batch(ferry_queue *queue, const ferry_piece *pieces, size_t count,
                                        ferry_event **done);

/*
 * Prepares a list of copies for ferry_batch_run to replay. It is checked and merged once, and
 * planned too if all its views are plain.
 *
 * Ownership: the caller releases `*batch`, which retains its buffers. Its plain memory must stay
 * allocated, and registered if the program did that itself, while it is replayed.
 * Blocking: no. Threads: safe. Errors: those of ferry_copy_batch that depend on the list alone.
 */
FERRY_API ferry_status ferry_batch_create(ferry_context *context, const ferry_piece *pieces,
                                          size_t count, ferry_batch **batch);

/*
 * Queues the copies of a batch, as ferry_copy_batch would. Any queue of the context can run it.
 *
 * Ownership: the caller releases `*done`; the batch's plain memory must last until the operation
 * has finished.
 * Blocking: as an operation. Threads: safe. Errors: an operation's.
 */
FERRY_API ferry_status ferry_batch_run(ferry_queue *queue, ferry_batch *batch, ferry_event **done);

/*
 * Adds a reference to the batch.
 *
 * Ownership: the caller releases it once more. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API void ferry_batch_retain(ferry_batch *batch);

/*
 * Drops a reference to the batch. Queued runs go on.
 *
 * Ownership: ends the caller's. Blocking: as ferry_buffer_release, for its buffers. Threads: safe.
 * Errors: none.
 */
FERRY_API void ferry_batch_release(ferry_batch *batch);

#endif
