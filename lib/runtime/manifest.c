#include "runtime/manifest.h"

#include "runtime/buffer.h"

#include <inttypes.h>

void manifest_init(manifest *list)
{
    VECTOR_BORROW(&list->parcels, list->only);
    list->readings = (__typeof__(list->readings)){0};
    list->item = NULL;
}

void manifest_free(manifest *list)
{
    VECTOR_FREE(&list->parcels);
    VECTOR_FREE(&list->readings);
}

/* `last` is what the previous pointer on this side was found in. */
static ferry_status read_view(ferry_context *context, const ferry_view *view, pointee *last,
                              terminal *end)
{
    box shape;
    if (view->buffer) {
        TRY(view_check(view, context, &shape));
        *end = (terminal){.at.memory.box = shape, .buffer = view->buffer};
        return FERRY_OK;
    }
    region memory;
    TRY(pointer_resolve_view(context, view, last, &memory));
    *end = (terminal){{memory, NULL}, NULL, last->pages, last->pageable};
    return FERRY_OK;
}

ferry_status manifest_blame(const manifest *list, size_t index, ferry_status status)
{
    if (list->item)
        error_describe(*ferry_last_error(), "%s %zu: %s", list->item, index,
                       ferry_last_error()->message);
    return status;
}

static ferry_status note_readings(manifest *list)
{
    VECTOR_EACH (each, &list->parcels) {
        if (!each->from.buffer)
            continue;
        TRY(VECTOR_RESERVE(&list->readings, list->parcels.count));
        list->readings.items[list->readings.count++] =
            (reading){each->from.buffer, each->from.at.memory.box, each->index};
    }
    return FERRY_OK;
}

static ferry_status tidy(manifest *list)
{
    TRY(manifest_sort(list));
    TRY(manifest_check_overlap(list));
    size_t given = list->parcels.count;
    if (given > 1)
        TRY(note_readings(list));
    manifest_merge(list);
    if (list->parcels.count == given)
        list->readings.count = 0;
    return FERRY_OK;
}

static ferry_status read_piece(ferry_context *context, const ferry_piece *given, pointee last[2],
                               parcel *read)
{
    const ferry_view *to = &given->to, *from = &given->from;
    TRY(read_view(context, to, &last[0], &read->to));
    TRY(read_view(context, from, &last[1], &read->from));
    if (!box_match_extents(&read->to.at.memory.box, &read->from.at.memory.box))
        return fail(FERRY_INVALID_ARGUMENT,
                    "cannot copy %zu x %zu x %zu bytes to a view of %zu x %zu x %zu", from->width,
                    from->height, from->depth, to->width, to->height, to->depth);
    return FERRY_OK;
}

ferry_status manifest_of_pieces(manifest *list, ferry_context *context, const ferry_piece *pieces,
                                size_t count)
{
    pointee last[2] = {0};
    list->item = count > 1 ? "piece" : NULL;
    TRY(VECTOR_RESERVE(&list->parcels, count));
    for (size_t i = 0; i < count; i++) {
        parcel *next = &list->parcels.items[list->parcels.count];
        ferry_status status = read_piece(context, &pieces[i], last, next);
        if (status != FERRY_OK)
            return manifest_blame(list, i, status);
        next->index = i;
        list->parcels.count += next->to.at.memory.box.width > 0;
    }
    return tidy(list);
}

static ferry_status read_extent(ferry_context *context, open_file *file, const ferry_extent *given,
                                pointee *last, terminal *in_file, terminal *in_memory)
{
    TRY(read_view(context, &given->view, last, in_memory));
    const ferry_view *view = &given->view;
    size_t row_pitch = given->row_pitch ? given->row_pitch : view->width;
    ferry_view layout =
        ferry_plain_box(file, view->width, view->height, view->depth, row_pitch,
                        given->slice_pitch ? given->slice_pitch : row_pitch * view->height);
    box shape;
    ferry_status status = view_check_any(&layout, context, &shape);
    if (status != FERRY_OK)
        return fail(status, "in the file, %s", ferry_last_error()->message);
    if (given->offset > INT64_MAX - (shape.width ? box_end(&shape) : 0))
        return fail_system(FERRY_OUT_OF_RANGE, NULL, 0, file->path,
                           "offset %" PRIu64 " in %s is past any file's end", given->offset,
                           file->path);
    shape.offset = given->offset;
    *in_file = (terminal){.at = {{.box = shape}, file}};
    return FERRY_OK;
}

ferry_status manifest_of_extents(manifest *list, ferry_context *context, open_file *file,
                                 bool writes, const ferry_extent *extents, size_t count)
{
    pointee last = {0};
    list->item = count > 1 ? "extent" : NULL;
    TRY(VECTOR_RESERVE(&list->parcels, count));
    for (size_t i = 0; i < count; i++) {
        parcel *next = &list->parcels.items[list->parcels.count];
        ferry_status status =
            read_extent(context, file, &extents[i], &last, writes ? &next->to : &next->from,
                        writes ? &next->from : &next->to);
        if (status != FERRY_OK)
            return manifest_blame(list, i, status);
        next->index = i;
        list->parcels.count += next->to.at.memory.box.width > 0;
    }
    return tidy(list);
}

size_t manifest_bytes(const manifest *list)
{
    size_t bytes = 0;
    VECTOR_EACH (each, &list->parcels)
        bytes += box_bytes(&each->to.at.memory.box);
    return bytes;
}

size_t manifest_buffer_ends(const manifest *list)
{
    size_t count = 0;
    VECTOR_EACH (each, &list->parcels)
        count += (size_t)(each->to.buffer != NULL) + (each->from.buffer != NULL);
    return count;
}
