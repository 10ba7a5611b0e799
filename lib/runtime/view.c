#include "runtime/buffer.h"
#include "runtime/device.h"

ferry_view ferry_whole(ferry_buffer *buffer)
{
    return ferry_slice(buffer, 0, ferry_buffer_size(buffer));
}

ferry_status mode_check(unsigned mode)
{
    if (mode < FERRY_READ || mode > FERRY_READ_WRITE)
        return fail(FERRY_INVALID_ARGUMENT,
                    "the mode %u is not FERRY_READ, FERRY_WRITE or FERRY_READ_WRITE", mode);
    return FERRY_OK;
}

/* Grows `span` from one row or slice to `count` of them. */
static ferry_status repeat(size_t *span, size_t count, size_t pitch, const char *what)
{
    if (count > 1 && pitch < *span)
        return fail(FERRY_INVALID_ARGUMENT,
                    "the view's %ss overlap: each spans %zu bytes, at a pitch of %zu", what, *span,
                    pitch);
    size_t gaps = 0;
    if (__builtin_mul_overflow(count - 1, pitch, &gaps) ||
        __builtin_add_overflow(*span, gaps, span))
        return fail(FERRY_OUT_OF_RANGE,
                    "the view's %zu %ss at a pitch of %zu are past any buffer's end", count, what,
                    pitch);
    return FERRY_OK;
}

ferry_status view_check(const ferry_view *view, const ferry_context *context, box *shape)
{
    if (!view->buffer)
        return fail(FERRY_INVALID_ARGUMENT, "the view's buffer is NULL");
    TRY(check_same_context(context, view->buffer->context, "buffer"));
    bool empty = !view->width || !view->height || !view->depth;
    size_t span = empty ? 0 : view->width, size = view->buffer->size;
    if (!empty) {
        TRY(repeat(&span, view->height, view->row_pitch, "row"));
        TRY(repeat(&span, view->depth, view->slice_pitch, "slice"));
    }
    if (view->offset > size || span > size - view->offset)
        return fail(FERRY_OUT_OF_RANGE,
                    "the view spans %zu bytes from offset %zu, but the buffer has %zu", span,
                    view->offset, size);

    size_t row_pitch = view->height > 1 ? view->row_pitch : view->width;
    size_t slice_pitch = view->depth > 1 ? view->slice_pitch : row_pitch * view->height;
    *shape = empty ? (box){0} : (box){view->offset, view->width, view->height,
                                      view->depth,  row_pitch,   slice_pitch};
    return FERRY_OK;
}
