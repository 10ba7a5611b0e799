/* Ferry against itself: an operation among many buffers, ranges or threads, and among few. */
#include "bench/case.h"
#include "bench/tally.h"

#include <pthread.h>
#include <stdlib.h>

#define MANY_PER_FEW 100
#define LEAST_LAUNCHES 4096 /* in a repetition */
#define ROUNDS 16           /* over the counters, if that makes more */
#define MAX_THREADS 8
#define SLOT_BYTES (4 * TALLY_BYTES) /* a range lies in its first three words, so none touch */
#define SHUFFLING_PRIME 1000003

typedef struct scale {
    size_t many, few, launches;
} scale;

static bench_contest contest_of(bench_side ferry, bench_side baseline,
                                bool (*verify)(const bench_side *side))
{
    return (bench_contest){
        .ferry = ferry,
        .baseline = baseline,
        .route = FERRY_ROUTE_ANY,
        .verify = verify,
        .from = "host",
        .to = "host",
        .unit = BENCH_MICROSECONDS,
        .bytes = TALLY_BYTES,
    };
}

/* Both sides launch on the same few buffers. For one of them, the others are alive too. */
typedef struct crowd {
    bench_tally tally;
    ferry_buffer **others;
    size_t alive;
} crowd;

typedef struct crowd_side {
    crowd *shared;
    size_t others;
} crowd_side;

static bool resize_crowd(crowd *self, size_t others)
{
    while (self->alive > others)
        ferry_buffer_release(self->others[--self->alive]);
    while (self->alive < others) {
        self->others[self->alive] = NULL;
        if (!tally_create_buffer(&self->tally, &self->others[self->alive++]))
            return false;
    }
    return true;
}

static bool gather_crowd(const bench_side *side)
{
    const crowd_side *self = side->state;
    bench_tally *tally = &self->shared->tally;
    return resize_crowd(self->shared, self->others) && tally_run(tally, tally->count);
}

static bool launch_in_crowd(const bench_side *side)
{
    const crowd_side *self = side->state;
    return tally_run(&self->shared->tally, side->operations);
}

static bool verify_crowd(const bench_side *side)
{
    const crowd_side *self = side->state;
    return tally_check(&self->shared->tally);
}

static bool compare_buffers(bench_run *run, scale size)
{
    crowd all = {.others = calloc(size.many, sizeof *all.others)};
    if (!all.others)
        return bench_fail("out of memory; try a smaller --size");
    crowd_side many = {&all, size.many - size.few}, few = {&all, 0};
    bench_contest contest = contest_of(
        (bench_side){.move = launch_in_crowd, .state = &many, .operations = size.launches},
        (bench_side){.move = launch_in_crowd, .state = &few, .operations = size.launches},
        verify_crowd);
    contest.prepare = gather_crowd;
    contest.variant = bench_label("%zu buffers", size.many);
    contest.baseline_name = bench_label("Ferry with %zu live buffers", size.few);
    bool measured = tally_open(&all.tally, run->rig, size.few) &&
                    tally_create_counters(&all.tally) && bench_compare(run, &contest);
    resize_crowd(&all, 0);
    tally_close(&all.tally);
    free(all.others);
    return measured;
}

/* Without a stride, which would let the ranges pass for one box. */
static ferry_view range_at(ferry_buffer *buffer, size_t index)
{
    size_t word = (index * UINT64_C(0x9e3779b97f4a7c15) >> 32) % 3;
    return ferry_slice(buffer, index * SLOT_BYTES + word * TALLY_BYTES, TALLY_BYTES);
}

/* Writes that many ranges of a new buffer, and spreads the counters over them, out of order. */
static bool scatter_counters(bench_tally *tally, ferry_context *context, size_t ranges)
{
    ferry_buffer *buffer = NULL;
    bool written = bench_ok(ferry_buffer_create(context, ranges * SLOT_BYTES, NULL, &buffer));
    for (size_t i = 0; written && i < ranges; i++)
        written = tally_zero(tally, range_at(buffer, i));
    for (size_t i = 0; written && i < tally->count; i++) {
        size_t place = i * SHUFFLING_PRIME % tally->count;
        written = tally_set_counter(tally, i, range_at(buffer, place * (ranges / tally->count)));
    }
    ferry_buffer_release(buffer);
    return written && bench_ok(ferry_queue_wait(tally->queue));
}

static bool launch_on_ranges(const bench_side *side)
{
    return tally_run(side->state, side->operations);
}

static bool verify_ranges(const bench_side *side)
{
    return tally_check(side->state);
}

static bool compare_ranges(bench_run *run, scale size)
{
    bench_tally many = {0}, few = {0};
    bench_contest contest = contest_of(
        (bench_side){.move = launch_on_ranges, .state = &many, .operations = size.launches},
        (bench_side){.move = launch_on_ranges, .state = &few, .operations = size.launches},
        verify_ranges);
    contest.variant = bench_label("%zu ranges", size.many);
    contest.baseline_name = bench_label("Ferry on a buffer of %zu ranges", size.few);
    ferry_context *context = run->rig->context;
    bool measured = tally_open(&many, run->rig, size.few) && tally_open(&few, run->rig, size.few) &&
                    scatter_counters(&many, context, size.many) &&
                    scatter_counters(&few, context, size.few) && bench_compare(run, &contest);
    tally_close(&many);
    tally_close(&few);
    return measured;
}

/* Apart, so that the threads share no cache line here. */
typedef struct worker {
    _Alignas(128) bench_tally tally;
    size_t launches;
    pthread_t thread;
    bool succeeded;
} worker;

typedef struct crew {
    worker *workers;
    size_t count;
} crew;

static void *work(void *argument)
{
    worker *self = argument;
    self->succeeded = tally_run(&self->tally, self->launches);
    return NULL;
}

static bool launch_from_threads(const bench_side *side)
{
    const crew *self = side->state;
    size_t started = 0;
    while (started < self->count &&
           pthread_create(&self->workers[started].thread, NULL, work, &self->workers[started]) == 0)
        started++;
    bool succeeded = started == self->count || bench_fail("cannot start %zu threads", self->count);
    for (size_t i = 0; i < started; i++) {
        pthread_join(self->workers[i].thread, NULL);
        succeeded &= self->workers[i].succeeded;
    }
    return succeeded;
}

static bool verify_threads(const bench_side *side)
{
    const crew *self = side->state;
    for (size_t i = 0; i < self->count; i++)
        if (!tally_check(&self->workers[i].tally))
            return false;
    return true;
}

/* The time is for each launch of all threads together, so the ratio is at best their number. */
static bool compare_threads(bench_run *run, scale size)
{
    worker workers[MAX_THREADS] = {0};
    size_t cpus = run->rig->hardware->compute_units;
    crew all = {workers, cpus < MAX_THREADS ? cpus : MAX_THREADS}, one = {workers, 1};
    bench_contest contest = contest_of(
        (bench_side){
            .move = launch_from_threads, .state = &all, .operations = all.count * size.launches},
        (bench_side){.move = launch_from_threads, .state = &one, .operations = size.launches},
        verify_threads);
    contest.variant = bench_label("%zu thread%s", all.count, all.count == 1 ? "" : "s");
    contest.baseline_name = "Ferry on one thread";
    bool measured = true;
    for (size_t i = 0; measured && i < all.count; i++) {
        workers[i].launches = size.launches;
        measured =
            tally_open(&workers[i].tally, run->rig, 1) && tally_create_counters(&workers[i].tally);
    }
    measured = measured && bench_compare(run, &contest);
    for (size_t i = 0; i < all.count; i++)
        tally_close(&workers[i].tally);
    return measured;
}

static bool measure(bench_run *run)
{
    scale size = {.many = bench_count(run)};
    size.few = (size.many + MANY_PER_FEW - 1) / MANY_PER_FEW;
    size.launches = ROUNDS * size.few < LEAST_LAUNCHES ? LEAST_LAUNCHES : ROUNDS * size.few;
    return compare_buffers(run, size) && compare_ranges(run, size) && compare_threads(run, size);
}

const bench_case bench_scaling = {
    .name = "scaling",
    .summary = "a host launch among threads, and a buffer or range for each 4 KiB",
    .bytes = 100000 * BENCH_PAGE,
    .measure = measure,
    .on_host = true,
};
