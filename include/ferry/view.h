/*
 * A view is part of a buffer, or of plain memory. It is passed by value, holds no reference, and is
 * checked when used.
 */
#ifndef FERRY_VIEW_H
#define FERRY_VIEW_H

#include <ferry/types.h>

/*
 * `depth` slices of `height` rows of `width` bytes. A pitch is the distance in bytes from one row
 * or slice to the next; rows and slices must not overlap. An extent of 0 makes the view empty, and
 * an operation on an empty view succeeds and touches nothing.
 */
typedef struct ferry_view {
    ferry_buffer *buffer;
    size_t offset;
    size_t width, height, depth;
    size_t row_pitch, slice_pitch;
    const void *plain; /* only without a buffer: the address that `offset` counts from */
} ferry_view;

/*
 * The view of all of a buffer.
 *
 * Ownership: the view holds no reference. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API ferry_view ferry_whole(ferry_buffer *buffer);

/* Slices of rows, rows, or one range of a buffer. All but `height` and `depth` count bytes. */
static inline ferry_view ferry_box(ferry_buffer *buffer, size_t offset, size_t width, size_t height,
                                   size_t depth, size_t row_pitch, size_t slice_pitch)
{
    ferry_view view = {buffer, offset, width, height, depth, row_pitch, slice_pitch, NULL};
    return view;
}
static inline ferry_view ferry_rows(ferry_buffer *buffer, size_t offset, size_t width,
                                    size_t height, size_t row_pitch)
{
    return ferry_box(buffer, offset, width, height, 1, row_pitch, 0);
}
static inline ferry_view ferry_slice(ferry_buffer *buffer, size_t offset, size_t bytes)
{
    return ferry_box(buffer, offset, bytes, 1, 1, 0, 0);
}

/*
 * Views of plain memory: pageable, pinned, managed or on any device. Copies, fills, batches, files
 * and kernels take them. Nothing is tracked, so the queue's order is the only order, and no call
 * waits for them: the memory must stay as it is until the operation has finished.
 */
static inline ferry_view ferry_plain_box(const void *pointer, size_t width, size_t height,
                                         size_t depth, size_t row_pitch, size_t slice_pitch)
{
    ferry_view view = {NULL, 0, width, height, depth, row_pitch, slice_pitch, pointer};
    return view;
}
static inline ferry_view ferry_plain_rows(const void *pointer, size_t width, size_t height,
                                          size_t row_pitch)
{
    return ferry_plain_box(pointer, width, height, 1, row_pitch, 0);
}
static inline ferry_view ferry_plain(const void *pointer, size_t bytes)
{
    return ferry_plain_box(pointer, bytes, 1, 1, 0, 0);
}

/*
 * Part of a view, at the same pitches: `x` and `width` count bytes, the others rows and slices.
 *
 * Ownership: the view holds no reference. Blocking: no. Threads: safe.
 * Errors: none here; if it does not lie within `view`, using it gives FERRY_OUT_OF_RANGE.
 */
FERRY_API ferry_view ferry_subview(ferry_view view, size_t x, size_t y, size_t z, size_t width,
                                   size_t height, size_t depth);

/* The bytes in the view, without the gaps between its rows. */
static inline size_t ferry_view_bytes(ferry_view view)
{
    return view.width * view.height * view.depth;
}

#endif
