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
 * The pieces are copied in no particular order, so a byte that one of them writes is read or
 * written by no other; a batch that breaks this is an invalid argument. The list is read during the
 * call. An error names the piece by its index, or the first of the neighbours that it was merged
 * with. A piece that reads only unwritten bytes is FERRY_UNINITIALIZED, whatever its neighbours
 * read. If the operation fails, all its destinations do.
 */
FERRY_API ferry_status ferry_copy_batch(ferry_queue *queue, const ferry_piece *pieces, size_t count,
                                        ferry_event **done);

/*
 * Checks and merges a list once, and plans it too if all its views are plain, to be replayed. The
 * batch retains its buffers. Its plain memory must stay allocated, and registered if the program
 * did that itself, while it is replayed.
 */
FERRY_API ferry_status ferry_batch_create(ferry_context *context, const ferry_piece *pieces,
                                          size_t count, ferry_batch **batch);

/* Does what ferry_copy_batch would, on any queue of the context. */
FERRY_API ferry_status ferry_batch_run(ferry_queue *queue, ferry_batch *batch, ferry_event **done);

FERRY_API void ferry_batch_retain(ferry_batch *batch);
FERRY_API void ferry_batch_release(ferry_batch *batch);

#endif
