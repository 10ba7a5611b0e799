#include "tensor/files/listing.h"

#include <inttypes.h>
#include <string.h>

void listing_free(listing *found)
{
    VECTOR_FREE(&found->tensors);
    VECTOR_FREE(&found->metadata);
    name_map_free(&found->metadata_keys);
    arena_free(&found->memory);
}

ferry_status fail_truncated(const tensor_file *file, uint64_t needed)
{
    return fail_format(file,
                       "is truncated, as by an unfinished download: it has %" PRIu64
                       " bytes, and needs %" PRIu64,
                       file->bytes, needed);
}

ferry_status listing_add(listing *found, const tensor_file *file, ferry_archive_entry entry)
{
    layout form;
    if (layout_make(&form, entry.dtype, entry.ndim, entry.shape, NULL) != FERRY_OK)
        return fail_format(file, "has a bad shape for `%.*s`: %s", NAME_ARGS(entry.name),
                           ferry_last_error()->message);
    entry.shape = arena_copy(&found->memory, entry.shape, entry.ndim * sizeof(int64_t));
    if (entry.stored_dtype) {
        entry.stored_shape =
            arena_copy(&found->memory, entry.stored_shape, entry.stored_ndim * sizeof(int64_t));
    } else {
        entry.stored_dtype = ferry_dtype_name(entry.dtype);
        entry.stored_ndim = entry.ndim;
        entry.stored_shape = entry.shape;
    }
    entry.size = sizeof entry;
    entry.name = arena_copy(&found->memory, entry.name, strlen(entry.name) + 1);
    entry.bytes = form.span_bytes;
    entry.path = file->path;
    TRY(arena_check(&found->memory));
    return VECTOR_PUSH(&found->tensors, (stored_tensor){entry, file->shard});
}
