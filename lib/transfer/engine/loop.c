#include "transfer/engine/loop.h"

#include "base/clock.h"
#include "transfer/engine/cut.h"

#include <assert.h>

/* This many slots are kept for runs that have fewer in flight, so a new run starts at once. */
#define RESERVED_SLOTS 2
/* How long a run keeps its engine while others have none. Starting one takes a tenth of this. */
#define TURN_NANOSECONDS 100000000u

static void start_leg(engine *self, engine_chunk *next, bool draining)
{
    const transfer *any = next->run->group->transfers.items;
    const endpoint *end = draining ? &any->to : &any->from;
    next->draining = draining;
    if (end->memory.space) {
        completion_queue_post(&engine_device_thread(self, end->memory.space, draining)->queue,
                              &next->chunk);
    } else if (end->file && self->ring && !next->run->mapping.bytes) {
        ring_start_leg(self->ring, next);
    } else {
        next->work_item.run = end->file ? engine_chunk_do_file_leg : engine_chunk_do_host_leg;
        thread_pool_post(self->workers, &next->work_item);
    }
}

static void start_chunk(engine *self, group_run *run)
{
    engine_chunk *next = engine_chunk_of(self->idle);
    self->idle = next->chunk.next;
    self->idle_count--;
    run->in_flight++;
    cut_chunk(next, run);
    bool writes_without_slot = !next->chunk.parts.count && run->group->transfers.items->to.file;
    start_leg(self, next, writes_without_slot);
}

/* The waiter may return at once if the run is over, so nothing may touch the run afterwards. */
static void notify_waiter(engine *self, group_run *run, size_t arrived)
{
    bool over = run->closed && !run->in_flight;
    size_t reported = run->progress ? arrived : 0;
    if (!over && !reported)
        return;
    LOCK_SCOPE(&self->lock);
    if (!run->arrived)
        run->first_arrived = reported;
    run->arrived += reported;
    run->over = over;
    if (over || run->awaits_bytes)
        pthread_cond_signal(&run->changed);
}

static void end_leg(engine *self, engine_chunk *done)
{
    group_run *run = done->run;
    assert(run->in_flight);
    if (!run->error)
        run->error = done->chunk.error;
    else
        failure_release(done->chunk.error);
    done->chunk.error = NULL;

    if (!done->draining && done->chunk.parts.count && !run->error) {
        start_leg(self, done, true);
        return;
    }
    size_t arrived = run->error ? 0 : done->bytes;
    *run->traffic += arrived;
    done->chunk.next = self->idle;
    self->idle = &done->chunk;
    self->idle_count++;
    run->in_flight--;
    notify_waiter(self, run, arrived);
}

static void end_legs(engine *self, chunk *done)
{
    for (chunk *next; done; done = next) {
        next = done->next;
        end_leg(self, engine_chunk_of(done));
    }
}

static void admit_arrivals(engine *self)
{
    group_run **last = &self->open_runs;
    while (*last)
        last = &(*last)->next;
    pthread_mutex_lock(&self->lock);
    *last = atomic_exchange(&self->arrivals, NULL);
    pthread_mutex_unlock(&self->lock);
    for (group_run *run = *last; run; run = run->next)
        run->admitted_at = clock_now();
}

static bool must_close(const engine *self, const group_run *run)
{
    return !group_run_has_more(run) || run->error || (run->progress && run->progress->cancelled) ||
           (*self->waiting_runs && run->in_flight &&
            clock_now() - run->admitted_at > TURN_NANOSECONDS);
}

/*
 * Closes the runs that are to start no more chunks, and chooses the open one with the fewest in
 * flight. If runs took turns instead, one on a slow disk would end up holding all the slots.
 */
static group_run *choose_run(engine *self)
{
    group_run *chosen = NULL;
    for (group_run **link = &self->open_runs, *run; (run = *link);) {
        if (must_close(self, run)) {
            *link = run->next;
            run->closed = true;
            notify_waiter(self, run, 0);
            continue;
        }
        if (!chosen || run->in_flight < chosen->in_flight)
            chosen = run;
        link = &run->next;
    }
    return chosen;
}

void engine_loop(engine *self)
{
    while (!self->stopping) {
        end_legs(self, chunk_list_take(&self->completions.chunks));
        if (self->arrivals)
            admit_arrivals(self);
        for (group_run *run;
             (run = choose_run(self)) &&
             self->idle_count > (run->in_flight < RESERVED_SLOTS ? 0 : RESERVED_SLOTS);)
            start_chunk(self, run);
        if (self->ring)
            end_legs(self, ring_wait(self->ring));
        else
            completion_queue_sleep(&self->completions);
    }
    assert(!self->open_runs);
}
