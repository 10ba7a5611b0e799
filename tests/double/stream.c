#include "stream.h"

#include "capture.h"
#include "context.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    DELAY_ONE_IN = 4,
    MAX_DELAY_MICROSECONDS = 150,
};

struct CUstream_st {
    struct resource resource; /* a legacy stream uses only its context */
    bool blocking;
    struct work *first, *last; /* `first` stays there until it is over */
    bool first_is_running;
    bool closed;
    bool orphaned; /* closed with work left, so its thread cleans up */
    unsigned random;
    pthread_t thread;
    pthread_cond_t wake;
    LIST_ENTRY(CUstream_st) link;
};

static LIST_HEAD(, CUstream_st) streams;
static unsigned long delay_seed, streams_opened;

void work_use(struct work *work, struct resource *resource)
{
    struct resource **uses = reallocarray(work->uses, work->use_count + 1, sizeof *uses);
    if (!uses)
        abort_with("out of host memory");
    uses[work->use_count++] = resource;
    work->uses = uses;
    resource->users++;
}

static void drop_uses(struct work *work)
{
    while (work->use_count)
        work->uses[--work->use_count]->users--;
}

static struct gpu *gpu_of(CUstream stream)
{
    return stream->resource.context->gpu;
}

static void delay(CUstream stream)
{
    if (delay_seed == 0 || rand_r(&stream->random) % DELAY_ONE_IN != 0)
        return;
    driver_unlock();
    usleep((useconds_t)(rand_r(&stream->random) % MAX_DELAY_MICROSECONDS));
    driver_lock();
}

/* False if the GPU is lost first. */
static bool await_turn(CUstream stream, const struct work *work)
{
    const struct gpu *gpu = gpu_of(stream);
    while (gpu->loss == CUDA_SUCCESS) {
        if (work->awaits && !mark_is_settled(work->awaits))
            driver_await_progress();
        else if (gpu->held || (work->run && work->origin->stalled))
            driver_wait(&stream->wake);
        else
            return true;
    }
    return false;
}

static void run_on_gpu(CUstream stream, struct work *work)
{
    struct gpu *gpu = gpu_of(stream);
    gpu->running++;
    stream->first_is_running = true;
    driver_unlock();
    CUresult result = work->run(work);
    driver_lock();
    stream->first_is_running = false;
    gpu->running--;
    work->origin->finished++;
    if (result != CUDA_SUCCESS)
        gpu_lose(gpu, result);
}

static void perform(CUstream stream, struct work *work)
{
    if (work->run)
        run_on_gpu(stream, work);
    if (work->callback) {
        driver_unlock();
        entry_call_back(work->callback, work->user);
        driver_lock();
    }
    if (work->reaches)
        mark_reach(work->reaches);
}

static void discard(struct work *work)
{
    drop_uses(work);
    mark_release(work->awaits);
    mark_release(work->reaches);
    free(work->uses);
    free(work);
}

static void retire_first(CUstream stream)
{
    struct work *work = stream->first;
    stream->first = work->next;
    discard(work);
    if (--stream->resource.context->unfinished_work == 0 || gpu_of(stream)->loss != CUDA_SUCCESS)
        driver_announce_progress();
}

static void free_stream(CUstream stream)
{
    LIST_REMOVE(stream, link);
    pthread_cond_destroy(&stream->wake);
    free(stream);
}

static void *serve(void *argument)
{
    CUstream stream = argument;
    driver_lock();
    while (stream->first || !stream->closed) {
        if (!stream->first) {
            driver_wait(&stream->wake);
            continue;
        }
        delay(stream);
        if (await_turn(stream, stream->first))
            perform(stream, stream->first);
        retire_first(stream);
    }
    if (stream->orphaned)
        free_stream(stream);
    driver_unlock();
    return NULL;
}

CUstream stream_open(CUcontext context, bool blocking)
{
    CUstream stream = allocate(sizeof *stream);
    stream->resource.context = context;
    stream->blocking = blocking;
    stream->random = (unsigned)(delay_seed * 7919 + streams_opened++);
    pthread_cond_init(&stream->wake, NULL);
    LIST_INSERT_HEAD(&streams, stream, link);
    if (pthread_create(&stream->thread, NULL, serve, stream) != 0)
        abort_with("cannot start a stream's thread");
    pthread_setname_np(stream->thread, "double-stream");
    return stream;
}

void stream_close(CUstream stream)
{
    stream->closed = true;
    stream->orphaned = stream->first != NULL;
    if (stream->orphaned) {
        pthread_detach(stream->thread);
        return;
    }
    pthread_cond_signal(&stream->wake);
    driver_unlock();
    pthread_join(stream->thread, NULL);
    driver_lock();
    free_stream(stream);
}

bool stream_is_default(CUstream handle)
{
    return !handle || handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

static void dispose_stream(struct resource *resource)
{
    stream_close((CUstream)resource);
}

/* It lasts as long as its context. A thread that uses two contexts of one GPU gets a new one. */
static CUstream per_thread_stream(void)
{
    static _Thread_local struct {
        unsigned long long context_id;
        CUstream stream;
    } of_gpu[MAX_GPUS];
    CUcontext context = context_current();
    int gpu = 0;
    while (gpu_find(gpu) != context->gpu)
        gpu++;
    if (of_gpu[gpu].context_id != context->id) {
        of_gpu[gpu].context_id = context->id;
        of_gpu[gpu].stream = stream_open(context, true);
        resource_add(&of_gpu[gpu].stream->resource, RESOURCE_STREAM, dispose_stream);
    }
    return of_gpu[gpu].stream;
}

CUresult stream_resolve(CUstream *stream)
{
    if (*stream == CU_STREAM_PER_THREAD)
        *stream = per_thread_stream();
    if (!stream_is_default(*stream))
        return resource_check_own(*stream, RESOURCE_STREAM);
    *stream = context_current()->legacy_stream;
    return captures_permit_legacy_stream();
}

bool stream_is_blocking(CUstream stream)
{
    return stream->blocking;
}

static void append(CUstream stream, struct work *work)
{
    if (stream->first)
        stream->last->next = work;
    else
        stream->first = work;
    stream->last = work;
    stream->resource.context->unfinished_work++;
    pthread_cond_signal(&stream->wake);
}

/* Whether new work in `stream` has to wait for what is in `other` now. */
static bool is_held_up_by(CUstream stream, CUstream other)
{
    CUcontext context = stream->resource.context;
    return other != stream && other->first && other->resource.context == context &&
           stream->blocking && other->blocking &&
           (stream == context->legacy_stream || other == context->legacy_stream);
}

void stream_submit(CUstream stream, struct work *work)
{
    if (capture_takes(stream, &(struct CUgraphNode_st){.kind = NODE_OTHER})) {
        discard(work);
        return;
    }
    for (CUstream other = LIST_FIRST(&streams); other; other = LIST_NEXT(other, link)) {
        if (!is_held_up_by(stream, other))
            continue;
        struct work *signal = allocate(sizeof *signal), *wait = allocate(sizeof *wait);
        signal->reaches = mark_create(gpu_of(other));
        wait->awaits = mark_retain(signal->reaches);
        append(other, signal);
        append(stream, wait);
    }
    work->origin = entry_current_work();
    append(stream, work);
}

struct mark *stream_mark(CUstream stream)
{
    struct mark *mark = mark_create(gpu_of(stream));
    struct work *work = allocate(sizeof *work);
    work->reaches = mark_retain(mark);
    stream_submit(stream, work);
    return mark;
}

void stream_await(CUstream stream, struct mark *mark)
{
    struct work *work = allocate(sizeof *work);
    work->awaits = mark_retain(mark);
    stream_submit(stream, work);
}

/* Only the legacy stream's wait covers other streams. A blocking one's does not cover that. */
CUresult stream_finish(CUstream stream)
{
    TRY(capture_permits_wait(stream));
    struct mark *mark = mark_create(gpu_of(stream));
    struct work *work = allocate(sizeof *work);
    work->reaches = mark_retain(mark);
    (stream == stream->resource.context->legacy_stream ? stream_submit : append)(stream, work);
    CUresult result = mark_wait(mark);
    mark_release(mark);
    return result;
}

void streams_seed(unsigned long seed)
{
    delay_seed = seed;
}

void streams_wake(void)
{
    for (CUstream stream = LIST_FIRST(&streams); stream; stream = LIST_NEXT(stream, link))
        pthread_cond_signal(&stream->wake);
}

void streams_drop_work(const struct gpu *gpu)
{
    for (CUstream stream = LIST_FIRST(&streams); stream; stream = LIST_NEXT(stream, link)) {
        if (gpu_of(stream) != gpu)
            continue;
        for (struct work *work = stream->first; work; work = work->next)
            if (work != stream->first || !stream->first_is_running)
                drop_uses(work);
    }
    streams_wake();
}

static bool is_idle(CUstream stream)
{
    for (CUstream other = LIST_FIRST(&streams); other; other = LIST_NEXT(other, link))
        if (stream == stream->resource.context->legacy_stream && is_held_up_by(stream, other))
            return false;
    return !stream->first;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    ENTER(NEEDS_CONTEXT);
    if (Flags & ~(unsigned)CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_INVALID_VALUE;
    *phStream = stream_open(context_current(), Flags == CU_STREAM_DEFAULT);
    resource_add(&(*phStream)->resource, RESOURCE_STREAM, dispose_stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    TRY(resource_check_own(hStream, RESOURCE_STREAM));
    resource_destroy(&hStream->resource);
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    ENTER(stream_is_default(hStream) ? NEEDS_CONTEXT : NEEDS_INIT);
    if (!stream_is_default(hStream))
        TRY(resource_check_alive(hStream, RESOURCE_STREAM));
    *pctx = stream_is_default(hStream) ? context_current() : hStream->resource.context;
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    TRY(stream_resolve(&hStream));
    TRY(capture_permits_wait(hStream));
    return is_idle(hStream) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    TRY(stream_resolve(&hStream));
    TRY(capture_permits_wait(hStream));
    return is_idle(hStream) ? CUDA_SUCCESS : stream_finish(hStream);
}

/* Waits for the streams as they are now, including those closed with work left. */
CUresult cuCtxSynchronize(void)
{
    ENTER(NEEDS_CONTEXT);
    CUstream gatherer = stream_open(context_current(), false);
    for (CUstream each = LIST_FIRST(&streams); each; each = LIST_NEXT(each, link)) {
        if (each == gatherer || each->resource.context != context_current() || !each->first)
            continue;
        struct mark *end = stream_mark(each);
        stream_await(gatherer, end);
        mark_release(end);
    }
    CUresult result = stream_finish(gatherer);
    stream_close(gatherer);
    return result;
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    ENTER(NEEDS_CONTEXT);
    TRY(stream_resolve(&hStream));
    if (!fn)
        return CUDA_ERROR_INVALID_VALUE;
    struct work *work = allocate(sizeof *work);
    *work = (struct work){.callback = fn, .user = userData};
    stream_submit(hStream, work);
    return CUDA_SUCCESS;
}
