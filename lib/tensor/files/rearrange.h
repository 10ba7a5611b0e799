/*
 * A part whose dtype, byte order or order of axes is not its target's is read into a temporary, and
 * rearranged from there. The parts of a load take turns in the same few temporaries.
 */
#ifndef FERRY_TENSOR_FILES_REARRANGE_H
#define FERRY_TENSOR_FILES_REARRANGE_H

#include "tensor/files/archive_io.h"
#include "tensor/files/load_part.h"

typedef enum temporary_kind {
    AS_READ, /* This holds several parts, and the others one. */
    SWAPPED,
    CONVERTED,
    TEMPORARY_KINDS,
} temporary_kind;

typedef struct temporaries {
    size_t bytes[TEMPORARY_KINDS];
    ferry_buffer *buffers[TEMPORARY_KINDS]; /* Each is made on first need. */
} temporaries;

/* A new part that has no target yet counts as having one in the file's order. */
bool needs_rearranging(const load_part *part);

temporaries temporaries_for(const load_part *parts, size_t count);
void temporaries_release(temporaries *spare);

/* Makes a tensor for the part's elements at an offset in a temporary. `io` keeps it. */
ferry_status temporary_tensor(archive_io *io, temporaries *spare, temporary_kind kind,
                              size_t offset, const load_part *part, ferry_tensor **made);

/* Queues the work that takes the part from that offset in AS_READ to its target. */
ferry_status rearrange(archive_io *io, ferry_archive *archive, temporaries *spare, size_t offset,
                       const load_part *part);

#endif
