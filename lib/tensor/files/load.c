/* Loading tensors. Those of one file are read in one transfer, if the temporaries have room. */
#include "tensor/files/load.h"

#include "base/file_changes.h"
#include "tensor/files/rearrange.h"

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

/* Queues the first part and as many more as can share its read, and moves `*next` past them. */
static ferry_status queue_some(archive_io *io, ferry_archive *archive, temporaries *spare,
                               const load_part **next, const load_part *end)
{
    const load_part *first = *next, *each = first;
    size_t shard = first->stored->shard;
    for (size_t offset = 0; each < end && each->stored->shard == shard; each++) {
        ferry_tensor *read_into = each->target;
        if (needs_rearranging(each)) {
            if (offset + each->bytes > spare->bytes[AS_READ])
                break;
            TRY(temporary_tensor(io, spare, AS_READ, offset, each, &read_into));
            offset += round_up(each->bytes, TENSOR_ALIGNMENT);
        }
        TRY(archive_io_add_extents(io, &each->in_file, &read_into->info));
    }
    *next = each;
    if (io->extents.count)
        TRY(start_read(io, &archive->shards.items[shard]));
    for (size_t offset = 0; first < *next; first++) {
        if (!needs_rearranging(first))
            continue;
        TRY(rearrange(io, archive, spare, offset, first));
        offset += round_up(first->bytes, TENSOR_ALIGNMENT);
    }
    return FERRY_OK;
}

ferry_status load_queue(archive_io *io, ferry_archive *archive, const load_part *parts,
                        size_t count)
{
    ON_SCOPE_EXIT(temporaries_release) temporaries spare = temporaries_for(parts, count);
    for (size_t i = 0; i < count; i++)
        io->total += parts[i].bytes;
    for (const load_part *next = parts; next < parts + count;)
        TRY(queue_some(io, archive, &spare, &next, parts + count));
    return FERRY_OK;
}

ferry_status ferry_archive_load(ferry_queue *queue, ferry_archive *archive,
                                const ferry_load_item *items, size_t count,
                                const ferry_archive_options *options, ferry_tensor **loaded)
{
    REQUIRE(queue);
    REQUIRE(archive);
    ON_SCOPE_EXIT(load_parts_free) load_parts parts = {0};
    ON_SCOPE_EXIT(archive_io_free) archive_io io = {0};
    TRY(archive_io_start(&io, __func__, queue, options));
    for (size_t i = 0; i < count && !loaded && !io.options.allocate; i++)
        if (!items || !items[i].into)
            return fail(FERRY_INVALID_ARGUMENT, "item %zu makes a new tensor, but `loaded` is NULL",
                        i);
    TRY(load_parts_find(&parts, io.context, archive, items, count, &io.options));
    TRY(load_parts_allocate(parts.items, count, io.context, &io.options));

    ferry_status status = load_queue(&io, archive, parts.items, count);
    TRY(in_background(&io) ? archive_io_detach(&io, status, queue, NULL, io.options.done)
                           : archive_io_finish(&io, status));
    for (const load_part *each = parts.items; loaded && each < parts.items + count; each++)
        ferry_tensor_retain(loaded[each->item] = each->is_new ? each->target : NULL);
    return FERRY_OK;
}
