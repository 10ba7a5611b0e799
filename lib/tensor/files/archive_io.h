/*
 * One load or save in progress: the operations that it has queued, and the memory that they use.
 * The calling thread queues them. It then either waits for them, or leaves them to the background.
 */
#ifndef FERRY_TENSOR_FILES_ARCHIVE_IO_H
#define FERRY_TENSOR_FILES_ARCHIVE_IO_H

#include "base/arena.h"
#include "base/vector.h"
#include "tensor/tensor.h"

#define MOST_OPEN_FILES 64

typedef struct archive_io {
    ferry_queue *queue;
    ferry_queue *aside; /* NULL, or a queue of its own on the host */
    ferry_context *context;
    ferry_archive_options options;
    bool durable;                 /* Each write is synced. */
    VECTOR(ferry_extent) extents; /* for the next transfer */
    VECTOR(ferry_event *) events;
    VECTOR(ferry_tensor *) scratch;
    arena memory;
    struct progress_total *progress; /* in `memory`; NULL if the program does not follow it */
    uint64_t total;    /* the bytes of all transfers; the caller sets it before the first */
    size_t finished;   /* how many of the events are known to have succeeded */
    size_t open_files; /* how many files may have unfinished operations */
    size_t file_count; /* how many have had any */
    size_t file_ends[MOST_OPEN_FILES]; /* for the latest of those, the events up to its last */
    uint64_t report_due;               /* when the progress callback is next called */
} archive_io;

/* How many files an archive, a load or a save may keep open. */
size_t open_file_limit(void);

/* `io` starts as zeros, and can be freed from then on. `call` is the public function's name. */
ferry_status archive_io_start(archive_io *io, const char *call, ferry_queue *queue,
                              const ferry_archive_options *options);
void archive_io_free(archive_io *io);

static inline bool in_background(const archive_io *io)
{
    return io->options.done;
}

/* Call this before opening a file. It waits while too many have operations that are unfinished. */
ferry_status archive_io_next_file(archive_io *io);

/*
 * Waits for all operations, cancelling them unless `status` is FERRY_OK. Returns the first failure.
 */
ferry_status archive_io_finish(archive_io *io, ferry_status status);

/*
 * The same without waiting, unless it fails. A step in `queue` follows the operations, does what
 * `last` says if that is not NULL, and frees `memory`. Its event has their first failure.
 */
ferry_status archive_io_detach(archive_io *io, ferry_status status, ferry_queue *queue,
                               const host_step *last, ferry_event **done);

ferry_status archive_io_make_aside(archive_io *io);

/* Asks the transfers that are queued to stop. */
void archive_io_cancel(archive_io *io);

/* The temporaries' memory then comes back as soon as the queued operations are done with it. */
void archive_io_release_scratch(archive_io *io);

/* Gives the place for the event of the next operation. */
ferry_status archive_io_next_event(archive_io *io, ferry_event ***done);

/* Makes a temporary tensor with the dtype and shape of `model`, in C's order. */
ferry_status archive_io_scratch(archive_io *io, const ferry_tensor_info *model,
                                ferry_tensor **made);

ferry_status archive_io_copy(archive_io *io, const ferry_tensor *to, const ferry_tensor *from);

/* Whether both step through their axes in one order, so that no copy has to rearrange them. */
bool same_axis_order(const ferry_tensor_info *one, const ferry_tensor_info *other);

/* Adds a tensor to the next transfer. The offset of `in_file`'s span is its place in the file. */
ferry_status archive_io_add_extents(archive_io *io, const ferry_tensor_info *in_file,
                                    const ferry_tensor_info *in_memory);

/* Queues one read or write of all the extents that were added since the last. */
ferry_status archive_io_transfer(archive_io *io, ferry_file *file, bool writes);

#endif
