#include "tensor/files/archive_io.h"

#include "base/clock.h"
#include "base/options.h"
#include "base/thread.h"
#include "tensor/boxes.h"

#include <assert.h>
#include <sys/resource.h>

#define REPORT_SECONDS 0.05
#define SHARE_OF_DESCRIPTORS 16 /* at most one in this many of the process's are kept open */
/* A queue works on one file at a time, so these are only to have the next ones ready. */
#define FILES_OF_BLOCKING_CALL 4

/* The progress of all transfers together. */
typedef struct progress_total {
    pthread_mutex_t lock; /* This makes the transfers' threads take turns in `report`. */
    _Atomic uint64_t done;
    uint64_t total;
    ferry_progress report; /* This is NULL if the calling thread reports. */
    void *user;
    bool cancelled;
} progress_total;

/* How many bytes one transfer has added to the total so far. */
typedef struct counted_transfer {
    progress_total *all;
    uint64_t done;
} counted_transfer;

size_t open_file_limit(void)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    return max_size(min_size(descriptors.rlim_cur / SHARE_OF_DESCRIPTORS, MOST_OPEN_FILES), 1);
}

ferry_status archive_io_start(archive_io *io, const char *call, ferry_queue *queue,
                              const ferry_archive_options *options)
{
    TRY(tensor_call_enter(queue, call));
    TRY(thread_check_may_block());
    TRY(options_read(&io->options, sizeof io->options, options));
    io->queue = queue;
    io->report_due = clock_deadline(REPORT_SECONDS);
    io->context = ferry_device_context(ferry_queue_device(queue));
    io->open_files = in_background(io) ? open_file_limit() : FILES_OF_BLOCKING_CALL;
    if (!io->options.progress)
        return FERRY_OK;
    ARENA_NEW(&io->memory, io->progress, 1);
    *io->progress = (progress_total){.lock = PTHREAD_MUTEX_INITIALIZER,
                                     .report = in_background(io) ? io->options.progress : NULL,
                                     .user = io->options.user};
    return FERRY_OK;
}

static ferry_status report(archive_io *io)
{
    if (!io->options.progress || in_background(io) ||
        io->options.progress(io->progress->done, io->total, io->options.user))
        return FERRY_OK;
    return fail(FERRY_CANCELLED, "the progress callback cancelled it");
}

/*
 * Reports are due by the clock and not after a timeout, since with many small shards no single wait
 * would time out.
 */
static ferry_status wait_for_first(archive_io *io, size_t count)
{
    for (; io->finished < count; io->finished++) {
        ferry_event *event = io->events.items[io->finished];
        ferry_status status = FERRY_NOT_READY;
        while (status == FERRY_NOT_READY) {
            if (clock_now() >= io->report_due) {
                TRY(report(io));
                io->report_due = clock_deadline(REPORT_SECONDS);
            }
            status = io->options.progress ? ferry_event_wait_for(event, REPORT_SECONDS)
                                          : ferry_event_wait(event);
        }
        TRY(status);
    }
    return FERRY_OK;
}

ferry_status archive_io_next_file(archive_io *io)
{
    if (io->file_count)
        io->file_ends[(io->file_count - 1) % io->open_files] = io->events.count;
    return wait_for_first(io, io->file_ends[io->file_count++ % io->open_files]);
}

static void release_events(archive_io *io)
{
    VECTOR_EACH (event, &io->events)
        ferry_event_release(*event);
    io->events.count = io->finished = 0;
}

void archive_io_cancel(archive_io *io)
{
    KEEP_LAST_ERROR();
    VECTOR_EACH (event, &io->events)
        if (*event)
            ferry_event_cancel(*event);
}

/* Every event is waited for, so that no failure stays behind on the program's queue. */
ferry_status archive_io_finish(archive_io *io, ferry_status status)
{
    if (status == FERRY_OK)
        status = wait_for_first(io, io->events.count);
    if (status == FERRY_OK)
        status = report(io);
    KEEP_LAST_ERROR();
    if (status != FERRY_OK)
        archive_io_cancel(io);
    VECTOR_EACH (event, &io->events)
        if (*event)
            ferry_event_wait(*event);
    release_events(io);
    return status;
}

/* What is left of a load or save once its call has returned. It lies in its own `memory`. */
typedef struct detached_io {
    arena memory;
    host_step last;
} detached_io;

static ferry_status run_detached(void *data)
{
    const host_step *last = &((detached_io *)data)->last;
    return last->run ? last->run(last->data) : FERRY_OK;
}

static void finish_detached(void *data)
{
    detached_io left = *(detached_io *)data;
    if (left.last.finish)
        left.last.finish(left.last.data);
    arena_free(&left.memory);
}

static ferry_status submit_last_step(archive_io *io, ferry_queue *queue, const host_step *last,
                                     ferry_event **done)
{
    detached_io *left = NULL;
    ARENA_NEW(&io->memory, left, 1);
    *left = (detached_io){io->memory, last ? *last : (host_step){0}};
    host_step step = {.after = io->events.items,
                      .after_count = io->events.count,
                      .data = left,
                      .run = run_detached,
                      .finish = finish_detached,
                      .commits = left->last.commits};
    TRY(host_step_submit(queue, &step, done));
    io->memory = (arena){0};
    return FERRY_OK;
}

ferry_status archive_io_detach(archive_io *io, ferry_status status, ferry_queue *queue,
                               const host_step *last, ferry_event **done)
{
    if (status == FERRY_OK)
        status = submit_last_step(io, queue, last, done);
    if (status != FERRY_OK)
        return archive_io_finish(io, status);
    release_events(io);
    return FERRY_OK;
}

ferry_status archive_io_make_aside(archive_io *io)
{
    ferry_device *host = NULL;
    TRY(ferry_device_open(io->context, "host", &host));
    ferry_status status = ferry_queue_create(host, NULL, &io->aside);
    ferry_device_release(host);
    return status;
}

void archive_io_release_scratch(archive_io *io)
{
    VECTOR_EACH (each, &io->scratch)
        ferry_tensor_release(*each);
    io->scratch.count = 0;
}

void archive_io_free(archive_io *io)
{
    assert(!io->events.count); /* archive_io_finish has run, if anything was queued */
    archive_io_release_scratch(io);
    ferry_queue_release(io->aside);
    VECTOR_FREE(&io->scratch);
    VECTOR_FREE(&io->events);
    VECTOR_FREE(&io->extents);
    arena_free(&io->memory);
}

ferry_status archive_io_next_event(archive_io *io, ferry_event ***done)
{
    TRY(VECTOR_PUSH(&io->events, NULL));
    *done = &io->events.items[io->events.count - 1];
    return FERRY_OK;
}

ferry_status archive_io_scratch(archive_io *io, const ferry_tensor_info *model, ferry_tensor **made)
{
    layout form;
    TRY(layout_make(&form, model->dtype, model->ndim, model->shape, NULL));
    TRY(VECTOR_RESERVE(&io->scratch, io->scratch.count + 1));
    TRY(tensor_allocate(io->context, &form, NULL, made));
    return VECTOR_PUSH(&io->scratch, *made);
}

ferry_status archive_io_copy(archive_io *io, const ferry_tensor *to, const ferry_tensor *from)
{
    ferry_event **done = NULL;
    TRY(archive_io_next_event(io, &done));
    return ferry_tensor_copy(io->queue, to, from, done);
}

bool same_axis_order(const ferry_tensor_info *one, const ferry_tensor_info *other)
{
    for (size_t i = 0; one->count && i < one->ndim; i++)
        for (size_t j = 0; one->shape[i] > 1 && j < one->ndim; j++)
            if (one->shape[j] > 1 && one->strides[i] < one->strides[j] &&
                (!other->strides[i] || other->strides[i] >= other->strides[j]))
                return false;
    return true;
}

ferry_status archive_io_add_extents(archive_io *io, const ferry_tensor_info *in_file,
                                    const ferry_tensor_info *in_memory)
{
    box_pairs pairs;
    box_pairs_find(&pairs, in_file, in_memory);
    for (size_t i = 0; in_file->count && i < pairs.count; i++) {
        ferry_piece pair = box_pairs_at(&pairs, i);
        TRY(VECTOR_PUSH(&io->extents, (ferry_extent){pair.to.offset, pair.from, pair.to.row_pitch,
                                                     pair.to.slice_pitch}));
    }
    return FERRY_OK;
}

static bool count_progress(uint64_t done, uint64_t total, void *user)
{
    (void)total;
    counted_transfer *own = user;
    progress_total *all = own->all;
    LOCK_SCOPE(&all->lock);
    all->done += done - own->done;
    own->done = done;
    if (all->report && !all->cancelled)
        all->cancelled = !all->report(all->done, all->total, all->user);
    return !all->cancelled;
}

ferry_status archive_io_transfer(archive_io *io, ferry_file *file, bool writes)
{
    ferry_event **done = NULL;
    ferry_io_options options = {.size = sizeof options,
                                .caching = io->options.caching,
                                .durable = io->durable,
                                .snapshot = in_background(io)};
    if (io->progress) {
        counted_transfer *own = NULL;
        ARENA_NEW(&io->memory, own, 1);
        own->all = io->progress;
        if (!own->all->total)
            own->all->total = io->total;
        options.progress = count_progress;
        options.user = own;
    }
    TRY(archive_io_next_event(io, &done));
    size_t count = io->extents.count;
    io->extents.count = 0;
    return (writes ? ferry_file_write_extents : ferry_file_read_extents)(
        io->queue, file, io->extents.items, count, &options, done);
}
