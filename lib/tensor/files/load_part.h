/* What a load takes of one stored tensor, and where that goes. */
#ifndef FERRY_TENSOR_FILES_LOAD_PART_H
#define FERRY_TENSOR_FILES_LOAD_PART_H

#include "tensor/files/archive.h"

#define TENSOR_ALIGNMENT 512 /* the most that a device asks of an OpenCL sub-buffer */

typedef struct load_part {
    size_t item; /* its index among the program's items */
    const stored_tensor *stored;
    ferry_tensor_info in_file; /* the part to take */
    const int64_t *packed;     /* strides without gaps, in the file's order */
    size_t bytes;              /* in the file */
    ferry_dtype dtype;         /* of the target */
    ferry_tensor *target;      /* a reference; a new one is made only when it is about to be read */
    bool is_new;
    size_t cost; /* what a stream counts it as, against its bound */
} load_part;

/* All zeros is an empty one. */
typedef struct load_parts {
    arena memory;
    load_part *items; /* in the order of the files, and of the bytes in them */
    size_t count;
} load_parts;

/* Checks the items of ferry_archive_load. The parts do not point into them. */
ferry_status load_parts_find(load_parts *parts, ferry_context *context,
                             const ferry_archive *archive, const ferry_load_item *items,
                             size_t count, const ferry_archive_options *options);
void load_parts_free(load_parts *parts);

/* Gives each of these parts that is new its target. */
ferry_status load_parts_allocate(load_part *parts, size_t count, ferry_context *context,
                                 const ferry_archive_options *options);

static inline size_t load_part_target_bytes(const load_part *part)
{
    return part->in_file.count * ferry_dtype_bytes(part->dtype);
}

#endif
