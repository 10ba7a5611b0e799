/*
 * Files move to and from any device through the transfer engine, in bounded memory. Operations on
 * the same bytes of one ferry_file run in the order of their calls, on whatever queues. A read of
 * bytes that were never written does not wait for a write further on that would extend the file.
 */
#ifndef FERRY_FILE_H
#define FERRY_FILE_H

#include <ferry/status.h>
#include <ferry/view.h>

/*
 * Opens a regular file or a block device. FERRY_READ needs it to exist, FERRY_READ_WRITE creates it
 * if need be, and FERRY_WRITE also empties it. A directory is a FERRY_FILE_ERROR; a pipe, socket or
 * terminal, which has no offsets, is FERRY_NO_ROUTE.
 */
FERRY_API ferry_status ferry_file_open(ferry_context *context, const char *path, ferry_mode mode,
                                       ferry_file **file);

/* The same for an open descriptor, which Ferry duplicates. `name` stands for it in messages. */
FERRY_API ferry_status ferry_file_adopt(ferry_context *context, int descriptor, const char *name,
                                        ferry_file **file);

FERRY_API void ferry_file_retain(ferry_file *file);
FERRY_API void ferry_file_release(ferry_file *file);

/* The size now, without writes that are still queued. */
FERRY_API ferry_status ferry_file_size(ferry_file *file, uint64_t *bytes);

/*
 * Reads packed bytes at `offset` into a view on the queue's device. If the file ends too soon, the
 * operation fails with FERRY_OUT_OF_RANGE; any other I/O error is FERRY_TRANSFER_FAILED.
 */
FERRY_API ferry_status ferry_file_read(ferry_queue *queue, ferry_file *file, uint64_t offset,
                                       ferry_view to, ferry_event **done);

/*
 * Writes a view, packed, at `offset`, finding its bytes as ferry_copy does. No other byte is
 * touched. If it fails, reads of that range through this handle fail too, until it is written
 * again.
 */
FERRY_API ferry_status ferry_file_write(ferry_queue *queue, ferry_file *file, uint64_t offset,
                                        ferry_view from, ferry_event **done);

#endif
