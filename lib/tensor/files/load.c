/*
 * Loading tensors. Each is checked, given memory, read in one transfer with the others of its file,
 * and then rearranged if its byte order or the order of its axes is not that of its destination.
 */
#include "base/file_changes.h"
#include "base/options.h"
#include "tensor/files/archive.h"
#include "tensor/files/archive_io.h"

#include <inttypes.h>

#define TENSOR_ALIGNMENT 512 /* the most that a device asks of an OpenCL sub-buffer */
/*
 * Small tensors share buffers of up to this size, since an allocation takes as long as moving
 * megabytes.
 */
#define SHARED_BUFFER_BYTES (16 * MIB)
#define LARGEST_SHARING (4 * MIB)

typedef struct load_part {
    const stored_tensor *stored;
    ferry_tensor_info in_file; /* the part to take */
    const int64_t *packed;     /* strides without gaps, in the file's order */
    size_t bytes;
    ferry_tensor *target;    /* the program's, or new */
    ferry_tensor *read_into; /* the target, or a temporary if it must be rearranged */
    bool is_new;
} load_part;

static void find_strides(const ferry_archive_entry *entry, const int64_t *shape, int64_t *strides)
{
    int64_t stride = 1;
    for (size_t i = 0; i < entry->ndim; i++) {
        size_t axis = entry->fortran_order ? i : entry->ndim - 1 - i;
        strides[axis] = stride;
        stride *= shape[axis] ? shape[axis] : 1;
    }
}

static ferry_status select_part(archive_io *io, const ferry_load_item *item, load_part *part)
{
    const ferry_archive_entry *entry = &part->stored->entry;
    size_t ndim = entry->ndim, count = 1, skipped = 0, element = ferry_dtype_bytes(entry->dtype);
    int64_t *shape = NULL;
    ARENA_NEW(&io->memory, shape, 3 * ndim);
    int64_t *strides = shape + ndim, *packed = strides + ndim;
    find_strides(entry, entry->shape, strides);
    for (size_t i = 0; i < ndim; i++) {
        int64_t begin = item->begin ? item->begin[i] : 0,
                end = item->end ? item->end[i] : entry->shape[i];
        if (begin < 0 || begin > end || end > entry->shape[i])
            return fail(FERRY_OUT_OF_RANGE,
                        "%" PRId64 " up to %" PRId64
                        " is not within axis %zu of `%.*s`, of %" PRId64,
                        begin, end, i, NAME_ARGS(entry->name), entry->shape[i]);
        shape[i] = end - begin;
        count *= (size_t)shape[i];
        skipped += (size_t)(begin * strides[i]);
    }
    find_strides(entry, shape, packed);
    part->in_file = (ferry_tensor_info){.dtype = entry->dtype,
                                        .ndim = ndim,
                                        .shape = shape,
                                        .strides = strides,
                                        .count = count,
                                        .span.offset = entry->offset + skipped * element};
    part->packed = packed;
    part->bytes = count * element;
    return FERRY_OK;
}

static ferry_status check_item(archive_io *io, const ferry_archive *archive,
                               const ferry_load_item *item, load_part *part)
{
    REQUIRE(item->name);
    if (!(part->stored = (const stored_tensor *)ferry_archive_find(archive, item->name)))
        return fail_system(FERRY_INVALID_ARGUMENT, NULL, 0, archive->path,
                           "%s has no tensor `%.*s`", archive->path, NAME_ARGS(item->name));
    TRY(select_part(io, item, part));
    part->target = item->into;
    part->is_new = !item->into;
    return item->into ? check_same_form(item->name, &part->in_file, &item->into->info) : FERRY_OK;
}

static bool shares_buffer(const load_part *part)
{
    return part->is_new && part->bytes <= LARGEST_SHARING;
}

/*
 * Makes the tensor for the first part. If that is small, later small parts get theirs too, for as
 * long as they fit in the same buffer.
 */
static ferry_status make_targets(archive_io *io, load_part *first, const load_part *end)
{
    const load_part *last = first;
    size_t bytes = first->bytes;
    for (const load_part *each = first + 1; each < end && shares_buffer(first); each++) {
        if (!shares_buffer(each))
            continue;
        if (round_up(bytes, TENSOR_ALIGNMENT) + each->bytes > SHARED_BUFFER_BYTES)
            break;
        bytes = round_up(bytes, TENSOR_ALIGNMENT) + each->bytes;
        last = each;
    }

    ferry_buffer_options options;
    ferry_buffer *buffer = NULL;
    TRY(options_read(&options, sizeof options, io->options.buffers));
    options.size = sizeof options;
    options.name = options.name    ? options.name
                   : last == first ? first->stored->entry.name
                                   : "(small tensors)";
    TRY(ferry_buffer_create(io->context, bytes, &options, &buffer));
    ferry_status status = FERRY_OK;
    size_t offset = 0;
    for (load_part *each = first; each <= last && status == FERRY_OK; each++) {
        layout form;
        if (each != first && !shares_buffer(each))
            continue;
        status = layout_make(&form, each->in_file.dtype, each->in_file.ndim, each->in_file.shape,
                             each->packed);
        if (status == FERRY_OK)
            status = tensor_make(io->context, ferry_slice(buffer, offset, 0), &form, &each->target);
        offset = round_up(offset + each->bytes, TENSOR_ALIGNMENT);
    }
    ferry_buffer_release(buffer);
    return status;
}

static ferry_status choose_read_destination(archive_io *io, load_part *part)
{
    part->read_into = part->target;
    if (part->bytes &&
        (part->stored->entry.byte_swapped || !same_axis_order(&part->in_file, &part->target->info)))
        TRY(archive_io_scratch(io, &part->in_file, part->packed, &part->read_into));
    return FERRY_OK;
}

/* Queues the read of the pending extents. */
static ferry_status start_read(archive_io *io, const shard_file *shard)
{
    ON_SCOPE_EXIT(input_file_close) input_file reopened = {.descriptor = -1};
    TRY(archive_io_next_file(io));
    if (shard->file.descriptor < 0)
        TRY(input_file_open(shard->absolute, &reopened));
    int descriptor = shard->file.descriptor < 0 ? reopened.descriptor : shard->file.descriptor;
    TRY(check_file_unchanged(descriptor, shard->file.path, &shard->file.facts));

    ferry_file *file = NULL;
    TRY(ferry_file_adopt(io->context, descriptor, shard->file.path, &file));
    file_require_unchanged(file, &shard->file.facts);
    ferry_status status = archive_io_transfer(io, file, false);
    ferry_file_release(file);
    return status;
}

/* The archive lists its tensors in the order of the files. */
static int by_place_in_archive(const void *left, const void *right)
{
    const stored_tensor *a = (*(const load_part *const *)left)->stored,
                        *b = (*(const load_part *const *)right)->stored;
    return (a > b) - (a < b);
}

static ferry_status queue_reads(archive_io *io, const ferry_archive *archive,
                                const load_part *parts, size_t count)
{
    const load_part **sorted = NULL;
    ARENA_NEW(&io->memory, sorted, count);
    for (size_t i = 0; i < count; i++)
        sorted[i] = &parts[i];
    qsort((void *)sorted, count, sizeof *sorted, by_place_in_archive);

    for (size_t i = 0; i < count; i++) {
        size_t shard = sorted[i]->stored->shard;
        TRY(archive_io_add_extents(io, &sorted[i]->in_file, &sorted[i]->read_into->info));
        bool is_last_of_file = i + 1 == count || sorted[i + 1]->stored->shard != shard;
        if (is_last_of_file && io->extents.count)
            TRY(start_read(io, &archive->shards.items[shard]));
    }
    return FERRY_OK;
}

/*
 * Reverses the bytes of each number. With the numbers as rows, each column of bytes is one strided
 * copy to the opposite column. Both tensors have the same layout, without gaps.
 */
static ferry_status swap_bytes(archive_io *io, const ferry_tensor *to, const ferry_tensor *from)
{
    size_t unit =
        ferry_dtype_bytes(from->info.dtype) / (dtype_is_complex(from->info.dtype) ? 2 : 1);
    size_t count = from->info.span.width / unit;
    ferry_piece columns[FERRY_MAX_ELEMENT_BYTES];
    for (size_t i = 0; i < unit; i++)
        columns[i] = (ferry_piece){
            ferry_rows(to->info.span.buffer, to->info.span.offset + i, 1, count, unit),
            ferry_rows(from->info.span.buffer, unit - 1 - i, 1, count, unit)};
    ferry_event **done = NULL;
    TRY(archive_io_next_event(io, &done));
    return ferry_copy_batch(io->queue, columns, unit, done);
}

static ferry_status rearrange(archive_io *io, const load_part *part)
{
    ferry_tensor *native = part->read_into;
    if (part->read_into != part->target && part->stored->entry.byte_swapped) {
        native = part->target;
        if (!part->is_new)
            TRY(archive_io_scratch(io, &part->in_file, part->packed, &native));
        TRY(swap_bytes(io, native, part->read_into));
    }
    return native == part->target ? FERRY_OK : archive_io_copy(io, part->target, native);
}

static ferry_status queue_load(archive_io *io, const ferry_archive *archive,
                               const ferry_load_item *items, load_part *parts, size_t count)
{
    if (io->context != archive->context)
        return fail(FERRY_INVALID_ARGUMENT, "the archive belongs to another context");
    for (size_t i = 0; i < count; i++)
        TRY(check_item(io, archive, &items[i], &parts[i]));
    for (size_t i = 0; i < count; i++) {
        if (!parts[i].target)
            TRY(make_targets(io, &parts[i], parts + count));
        TRY(choose_read_destination(io, &parts[i]));
        io->total += parts[i].bytes;
    }
    TRY(queue_reads(io, archive, parts, count));
    for (size_t i = 0; i < count; i++)
        TRY(rearrange(io, &parts[i]));
    return FERRY_OK;
}

static ferry_status list_all(archive_io *io, const ferry_archive *archive, size_t count,
                             const ferry_load_item **items)
{
    if (count != ferry_archive_count(archive))
        return fail(FERRY_INVALID_ARGUMENT, "all of %s is %zu tensors, but `count` is %zu",
                    archive->path, ferry_archive_count(archive), count);
    ferry_load_item *all = NULL;
    ARENA_NEW(&io->memory, all, count);
    for (size_t i = 0; i < count; i++)
        all[i].name = ferry_archive_at(archive, i)->name;
    *items = all;
    return FERRY_OK;
}

ferry_status ferry_archive_load(ferry_queue *queue, ferry_archive *archive,
                                const ferry_load_item *items, size_t count,
                                const ferry_archive_options *options, ferry_tensor **loaded)
{
    REQUIRE(queue);
    REQUIRE(archive);
    for (size_t i = 0; i < count && !loaded; i++)
        if (!items || !items[i].into)
            return fail(FERRY_INVALID_ARGUMENT, "item %zu makes a new tensor, but `loaded` is NULL",
                        i);
    ON_SCOPE_EXIT(archive_io_free) archive_io io = {0};
    ON_SCOPE_EXIT(vector_free) VECTOR(load_part) list = {0};
    TRY(archive_io_start(&io, __func__, queue, options));
    if (!items && count)
        TRY(list_all(&io, archive, count, &items));
    TRY(VECTOR_RESERVE(&list, count));
    load_part *parts = list.items;
    for (size_t i = 0; i < count; i++)
        parts[i] = (load_part){0};

    ferry_status status = queue_load(&io, archive, items, parts, count);
    status = in_background(&io) ? archive_io_detach(&io, status, queue, io.options.done)
                                : archive_io_finish(&io, status);
    for (size_t i = 0; i < count; i++) {
        ferry_tensor *made = parts[i].is_new ? parts[i].target : NULL;
        if (status == FERRY_OK && loaded)
            loaded[i] = made;
        else
            ferry_tensor_release(made);
    }
    return status;
}
