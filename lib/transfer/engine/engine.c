#include "transfer/engine/engine.h"

#include "base/clock.h"
#include "base/log.h"
#include "transfer/engine/cut.h"

#define REPORT_SECONDS 1e-3 /* Waking for each chunk would take a CPU from the workers. */
#define SMALLEST_CHUNK (256 * KIB)
#define ROWS_PER_CHUNK 8192 /* A narrow row costs a worker a cache miss, however few its bytes. */

/* A slot needs a page for data and one for a table, so large pages can mean fewer slots. */
static size_t slot_bytes_of(size_t staging_bytes)
{
    size_t page = page_size();
    return max_size(round_down(staging_bytes / SLOT_COUNT, page), 2 * page);
}

size_t engine_least_chunk(size_t staging_bytes)
{
    return min_size(SMALLEST_CHUNK, slot_bytes_of(staging_bytes));
}

/*
 * A short group is spread over all slots, so that its legs overlap too. Interleaved rows fill their
 * slots instead, since each of their chunks has a cost for every transfer.
 */
static size_t choose_chunk_bytes(const engine *self, const group_run *run)
{
    const transfer_group *group = run->group;
    size_t rows = 0, smallest = SMALLEST_CHUNK, slot_bytes = self->chunks->slot_bytes;
    VECTOR_EACH (each, &group->transfers)
        rows += each->to.memory.box.height * each->to.memory.box.depth;
    if (run->interleaved && rows > group->transfers.count)
        return slot_bytes;
    if (!run->file && rows > ROWS_PER_CHUNK)
        smallest = min_size(smallest, group->bytes / rows * ROWS_PER_CHUNK);
    size_t wanted = max_size(divide_up(group->bytes, SLOT_COUNT), smallest);
    return min_size(round_up(wanted, page_size()), slot_bytes);
}

/* Starts the threads that do the legs at one end. The loop could not report a failure as easily. */
static ferry_status start_threads_for(engine *self, const group_run *run, bool draining)
{
    const transfer *any = run->group->transfers.items;
    const endpoint *end = draining ? &any->to : &any->from;
    space *device = end->memory.space;
    if (device)
        return device_thread_start(engine_device_thread(self, device, draining), device, draining,
                                   thread_pool_cpus(self->workers));
    bool needs_workers = end->file ? !self->uses_ring || run->mapping.bytes
                                   : run->group->transfers.count > 1 || !cut_needs_no_slot(run);
    return needs_workers ? thread_pool_start(self->workers) : FERRY_OK;
}

/*
 * This needs the lock, which it drops around the program's callback. The first report is of the
 * first chunk however late this thread wakes, so the program always gets its chance to cancel.
 */
static ferry_status wait_and_report(engine *self, group_run *run)
{
    ferry_status status = FERRY_OK;
    for (size_t reported = 0; !run->over || run->arrived > reported;) {
        size_t fresh = reported ? run->arrived - reported : run->first_arrived;
        if (!fresh) {
            run->awaits_bytes = true;
            pthread_cond_wait(&run->changed, &self->lock);
            run->awaits_bytes = false;
            continue;
        }
        pthread_mutex_unlock(&self->lock);
        if (status == FERRY_OK)
            status = progress_report(run->progress, fresh);
        pthread_mutex_lock(&self->lock);
        reported += fresh;
        if (!run->over)
            clock_wait(&run->changed, &self->lock, clock_deadline(REPORT_SECONDS));
    }
    return status;
}

ferry_status engine_run(engine *self, group_run *run, _Atomic uint64_t *traffic)
{
    run->traffic = traffic;
    run->chunk_bytes = choose_chunk_bytes(self, run);
    run->non_temporal = run->group->bytes >= LARGER_THAN_CACHE;
    run->closed = run->over = false;
    run->arrived = run->first_arrived = 0;

    pthread_mutex_lock(&self->lock);
    ferry_status status = start_threads_for(self, run, false);
    if (status == FERRY_OK)
        status = start_threads_for(self, run, true);
    if (status == FERRY_OK) {
        run->next = atomic_exchange(&self->arrivals, run);
        if (!run->next)
            completion_queue_wake(&self->completions);
        status = wait_and_report(self, run);
    }
    pthread_mutex_unlock(&self->lock);

    TRY(failure_consume(run->error));
    return status == FERRY_OK ? progress_check(run->progress) : status;
}

static ferry_status make_slots(engine *self, numa_thread_pools *thread_pools, size_t bytes)
{
    int node = self->devices[0] ? self->devices[0]->node : NO_NODE;
    TRY(numa_thread_pools_get(thread_pools, node, &self->workers));
    TRY(pages_reserve(thread_pools, prefer_node(node), bytes, &self->slots));
    bool pinned = true;
    for (int i = 0; i < 2 && self->devices[i]; i++) {
        TRY(pages_commit(self->slots, bytes));
        if (pages_pin(self->slots, self->devices[i]) != FERRY_OK)
            log_note("staging through unpinned slots: %s", ferry_last_error()->message);
        pinned &= pin_covers(self->devices[i], self->slots->base, bytes);
    }
    size_t slot_bytes = slot_bytes_of(bytes);
    self->idle_count = (unsigned)min_size(bytes / slot_bytes, SLOT_COUNT);
    for (size_t i = self->idle_count; i-- > 0;) {
        engine_chunk *each = &self->chunks[i];
        *each = (engine_chunk){.chunk = {.next = self->idle,
                                         .slot = self->slots->base + i * slot_bytes,
                                         .pinned = pinned},
                               .slot_bytes = slot_bytes,
                               .completions = &self->completions};
        VECTOR_BORROW(&each->chunk.parts, each->first_part);
        self->idle = &each->chunk;
    }
    return FERRY_OK;
}

/* The thread that uses a ring must open it. If it cannot, it returns the failure. */
static void *run_thread(void *argument)
{
    engine *self = argument;
    failure *cause = NULL;
    if (self->uses_ring && ring_open(SLOT_COUNT, &self->completions, self->slots,
                                     thread_pool_cpus(self->workers), &self->ring) != FERRY_OK)
        cause = failure_capture();
    sem_post(&self->started);
    if (!cause)
        engine_loop(self);
    ring_close(self->ring);
    return cause;
}

static ferry_status start_thread(engine *self)
{
    sem_init(&self->started, 0, 0);
    TRY(thread_start(&self->thread, "ferry-engine", thread_pool_cpus(self->workers), run_thread,
                     self));
    while (sem_wait(&self->started))
        continue;
    void *cause = NULL;
    if (self->uses_ring && !self->ring)
        pthread_join(self->thread, &cause);
    return failure_consume(cause);
}

static void destroy(engine *self)
{
    for (int i = 0; i < 4; i++)
        device_thread_stop(&self->device_threads[i / 2][i % 2]);
    for (int i = 0; i < SLOT_COUNT; i++)
        VECTOR_FREE(&self->chunks[i].chunk.parts);
    completion_queue_close(&self->completions);
    pages_destroy(self->slots);
    free(self);
}

ferry_status engine_start(space *const devices[2], numa_thread_pools *thread_pools,
                          size_t staging_bytes, bool uses_ring, const atomic_uint *waiting_runs,
                          engine **started)
{
    engine *self = malloc(sizeof *self);
    if (!self)
        return fail_no_memory();
    *self = (engine){
        {devices[0], devices[1]}, uses_ring, waiting_runs, .lock = PTHREAD_MUTEX_INITIALIZER};
    ferry_status status = completion_queue_open(&self->completions);
    if (status == FERRY_OK)
        status = make_slots(self, thread_pools, staging_bytes);
    if (status == FERRY_OK)
        status = start_thread(self);
    if (status == FERRY_OK)
        *started = self;
    else
        destroy(self);
    return status;
}

void engine_stop(engine *self)
{
    self->stopping = true;
    completion_queue_wake(&self->completions);
    pthread_join(self->thread, NULL);
    destroy(self);
}
