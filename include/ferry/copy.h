/* Queued operations that move or set a buffer's bytes. What they write lands on the queue's device.
 */
#ifndef FERRY_COPY_H
#define FERRY_COPY_H

#include <ferry/status.h>
#include <ferry/view.h>

/*
 * Copies one view to another, from a memory where all of it is valid; if there is none, the source
 * is first brought to the queue's device. The views must have the same extents, or the same size if
 * one is a plain range, which packs or unpacks the other. They share no byte.
 */
FERRY_API ferry_status ferry_copy(ferry_queue *queue, ferry_view to, ferry_view from,
                                  ferry_event **done);

/* Copies packed bytes from any pointer into a view. Blocks for pageable memory as ferry_memcpy
 * does. */
FERRY_API ferry_status ferry_copy_in(ferry_queue *queue, ferry_view to, const void *from,
                                     ferry_event **done);

/* Copies a view, packed, to any pointer. Blocks for pageable memory as ferry_memcpy does. */
FERRY_API ferry_status ferry_copy_out(ferry_queue *queue, void *to, ferry_view from,
                                      ferry_event **done);

/* Repeats a pattern of 1, 2, 4, 8 or 16 bytes, which must divide the offset, width and pitches. */
FERRY_API ferry_status ferry_fill(ferry_queue *queue, ferry_view view, const void *pattern,
                                  size_t pattern_bytes, ferry_event **done);

/* Makes the view valid on the queue's device ahead of its use there. */
FERRY_API ferry_status ferry_prefetch(ferry_queue *queue, ferry_view view, ferry_event **done);

#endif
