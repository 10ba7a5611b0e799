#include "runtime/copy/copy_list.h"

#include "runtime/buffer/buffer.h"
#include "runtime/copy/copy_merge.h"
#include "runtime/copy/copy_overlap.h"
#include "runtime/copy/sort_and_join.h"

#include <inttypes.h>

void copy_list_init(copy_list *list)
{
    VECTOR_BORROW(&list->entries, list->only);
    list->unmerged_reads = (__typeof__(list->unmerged_reads)){0};
    list->item = NULL;
    list->bytes = list->buffer_ends = 0;
}

void copy_list_free(copy_list *list)
{
    VECTOR_FREE(&list->entries);
    VECTOR_FREE(&list->unmerged_reads);
}

static ferry_status read_view(ferry_context *context, const ferry_view *view,
                              pointer_cache *pointers, copy_end *end)
{
    box shape;
    if (view->buffer) {
        TRY(view_check(view, context, &shape));
        *end = (copy_end){.at.memory.box = shape, .buffer = view->buffer};
        return FERRY_OK;
    }
    region memory;
    TRY(pointer_cache_resolve_view(context, pointers, view, &memory));
    *end = (copy_end){{memory, NULL}, NULL, pointers->last.pages, pointers->last.pageable};
    return FERRY_OK;
}

ferry_status copy_list_name_item(const copy_list *list, size_t index, ferry_status status)
{
    if (list->item)
        error_describe(*ferry_last_error(), "%s %zu: %s", list->item, index,
                       ferry_last_error()->message);
    return status;
}

/* Keeps the entry that was just written behind the last, unless it is empty or was refused. */
static ferry_status keep_entry(copy_list *list, size_t index, ferry_status status)
{
    if (status != FERRY_OK)
        return copy_list_name_item(list, index, status);
    copy_entry *added = &list->entries.items[list->entries.count];
    added->index = index;
    list->entries.count += added->to.at.memory.box.width > 0;
    return FERRY_OK;
}

static memory_position start_of(const void *item)
{
    const copy_entry *entry = item;
    return copy_end_start(entry->from.at.file ? &entry->from : &entry->to);
}

static ferry_status check_and_merge(copy_list *list)
{
    size_t given = list->entries.count;
    TRY(sort_items(&list->entries.items, given, sizeof(copy_entry), start_of));
    TRY(copy_check_overlap(&list->entries, list->item));
    VECTOR_EACH (each, &list->entries)
        if (each->from.buffer && given > 1)
            TRY(VECTOR_PUSH(
                &list->unmerged_reads,
                (buffer_read){each->from.buffer, each->from.at.memory.box, each->index}));
    copy_merge(&list->entries);
    if (list->entries.count == given)
        list->unmerged_reads.count = 0;
    VECTOR_EACH (each, &list->entries) {
        list->bytes += box_bytes(&each->to.at.memory.box);
        list->buffer_ends += (size_t)(each->to.buffer != NULL) + (each->from.buffer != NULL);
    }
    return FERRY_OK;
}

static ferry_status read_piece(ferry_context *context, const ferry_piece *given,
                               pointer_cache *targets, pointer_cache *sources, copy_entry *read)
{
    const ferry_view *to = &given->to, *from = &given->from;
    TRY(read_view(context, to, targets, &read->to));
    TRY(read_view(context, from, sources, &read->from));
    if (!box_match_extents(&read->to.at.memory.box, &read->from.at.memory.box))
        return fail(FERRY_INVALID_ARGUMENT,
                    "cannot copy %zu x %zu x %zu bytes to a view of %zu x %zu x %zu", from->width,
                    from->height, from->depth, to->width, to->height, to->depth);
    return FERRY_OK;
}

ferry_status copy_list_of_pieces(copy_list *list, ferry_context *context, const ferry_piece *pieces,
                                 size_t count)
{
    POINTER_CACHE(targets, FERRY_WRITE);
    POINTER_CACHE(sources, FERRY_READ);
    list->item = count > 1 ? "piece" : NULL;
    TRY(VECTOR_RESERVE(&list->entries, count));
    for (size_t i = 0; i < count; i++) {
        copy_entry *next = &list->entries.items[list->entries.count];
        TRY(keep_entry(list, i, read_piece(context, &pieces[i], &targets, &sources, next)));
    }
    return check_and_merge(list);
}

ferry_status copy_list_with_buffers(copy_list *list, const copy_list *original,
                                    const buffer_map *replaced)
{
    *list = (copy_list){
        .item = original->item, .bytes = original->bytes, .buffer_ends = original->buffer_ends};
    VECTOR_EACH (each, &original->entries) {
        copy_entry entry = *each;
        entry.to.buffer = buffer_map_get(replaced, entry.to.buffer);
        entry.from.buffer = buffer_map_get(replaced, entry.from.buffer);
        TRY(VECTOR_PUSH(&list->entries, entry));
    }
    VECTOR_EACH (each, &original->unmerged_reads)
        TRY(VECTOR_PUSH(&list->unmerged_reads, (buffer_read){buffer_map_get(replaced, each->buffer),
                                                             each->box, each->index}));
    return FERRY_OK;
}

static ferry_status read_extent(ferry_context *context, open_file *file, const ferry_extent *given,
                                pointer_cache *pointers, copy_end *in_file, copy_end *in_memory)
{
    TRY(read_view(context, &given->view, pointers, in_memory));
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
    *in_file = (copy_end){.at = {{.box = shape}, file}};
    return FERRY_OK;
}

ferry_status copy_list_of_extents(copy_list *list, ferry_context *context, open_file *file,
                                  bool writes, const ferry_extent *extents, size_t count)
{
    POINTER_CACHE(pointers, writes ? FERRY_READ : FERRY_WRITE);
    list->item = count > 1 ? "extent" : NULL;
    TRY(VECTOR_RESERVE(&list->entries, count));
    for (size_t i = 0; i < count; i++) {
        copy_entry *next = &list->entries.items[list->entries.count];
        copy_end *in_file = writes ? &next->to : &next->from;
        copy_end *in_memory = writes ? &next->from : &next->to;
        TRY(keep_entry(list, i,
                       read_extent(context, file, &extents[i], &pointers, in_file, in_memory)));
    }
    return check_and_merge(list);
}
