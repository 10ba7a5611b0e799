/*
 * Times the two sides of a comparison in alternating pairs after a warm-up, and checks every
 * repetition.
 */
#include "bench/case.h"
#include "bench/clock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_SECONDS 1e-3 /* for a repetition of short iterations */
#define CALIBRATION_TRIALS 3

_Static_assert(BENCH_PAIRS % 2 == 1, "the median is the middle sample");

typedef struct traffic_counts {
    uint64_t on_route, on_any; /* bytes */
    uint64_t transfers;        /* on the route */
} traffic_counts;

static bool read_traffic(const bench_run *run, ferry_route route, traffic_counts *count)
{
    ferry_traffic on_route = {.size = sizeof on_route}, on_any = {.size = sizeof on_any};
    bool read = bench_ok(ferry_context_traffic(run->target->context, route, &on_route)) &&
                bench_ok(ferry_context_traffic(run->target->context, FERRY_ROUTE_ANY, &on_any));
    *count = (traffic_counts){on_route.bytes, on_any.bytes, on_route.transfers};
    return read;
}

static size_t bytes_per_iteration(const bench_run *run, const bench_comparison *comparison)
{
    if (comparison->pieces)
        return comparison->pieces->count * comparison->pieces->bytes;
    return comparison->bytes ? comparison->bytes : run->bytes;
}

static size_t traffic_per_iteration(const bench_run *run, const bench_comparison *comparison)
{
    if (comparison->route == FERRY_ROUTE_ANY || comparison->route == FERRY_ROUTE_ALIAS)
        return 0;
    return bytes_per_iteration(run, comparison) * (comparison->round_trip ? 2 : 1);
}

/* Checks that the traffic since `before` is exactly that of Ferry's `iterations`. */
static bool check_traffic(const bench_run *run, const bench_comparison *comparison,
                          traffic_counts before, size_t iterations)
{
    traffic_counts after;
    if (!read_traffic(run, comparison->route, &after))
        return false;
    uint64_t on_route = after.on_route - before.on_route, on_any = after.on_any - before.on_any;
    size_t expected = iterations * traffic_per_iteration(run, comparison);
    if (on_route != expected || on_any != expected)
        return bench_fail("a repetition should move %zu bytes by the %s route, but Ferry counted "
                          "%" PRIu64 " there and %" PRIu64 " in all",
                          expected, ferry_route_name(comparison->route), on_route, on_any);
    if (comparison->route == FERRY_ROUTE_ALIAS && after.transfers - before.transfers < iterations)
        return bench_fail("Ferry neither moved the bytes nor used them in place");
    return true;
}

static bool fill_sources(const bench_side *side)
{
    for (const bench_side *copy = side; copy; copy = copy->next)
        if (copy->from && !memory_write_pattern(copy->from))
            return false;
    return true;
}

static bool prepare(const bench_comparison *comparison, const bench_side *side)
{
    for (const bench_side *copy = side; copy; copy = copy->next)
        if (copy->to && !memory_clear(copy->to))
            return false;
    return !comparison->prepare || comparison->prepare(side);
}

static bool verify(const bench_comparison *comparison, const bench_side *side)
{
    for (const bench_side *copy = side; copy && copy->to; copy = copy->next) {
        bool arrived = false;
        if (!(comparison->pieces ? memory_holds_pieces(copy->to, comparison->pieces, &arrived)
                                 : memory_holds_pattern(copy->to, &arrived)))
            return false;
        if (!arrived)
            return bench_fail("%s delivered wrong bytes",
                              side == &comparison->ferry ? "Ferry" : "the baseline");
    }
    return !comparison->verify || comparison->verify(side);
}

static double in_unit(const bench_run *run, const bench_comparison *comparison,
                      const bench_side *side, double seconds_per_iteration)
{
    double operations = side->operations ? (double)side->operations : 1;
    if (comparison->unit == BENCH_MICROSECONDS)
        return seconds_per_iteration * 1e6 / operations;
    if (comparison->unit == BENCH_LAUNCHES_PER_MS)
        return operations * 1e-3 / seconds_per_iteration;
    return (double)bytes_per_iteration(run, comparison) * 1e-9 / seconds_per_iteration;
}

/* Both sides get the same untimed work around them, so they meet the same caches and clocks. */
static bool repeat(const bench_run *run, const bench_comparison *comparison, const bench_side *side,
                   size_t iterations, double *sample)
{
    traffic_counts before;
    if (!prepare(comparison, side) || !read_traffic(run, comparison->route, &before))
        return false;

    run->barrier.wait(run->barrier.data);
    double start = seconds_now();
    for (size_t i = 0; i < iterations; i++)
        if (!side->iterate(side))
            return false;
    size_t count = iterations * (1 + side->repeats);
    *sample = in_unit(run, comparison, side, (seconds_now() - start) / (double)count);
    run->barrier.wait(run->barrier.data); /* checking would disturb those that are still timed */

    return check_traffic(run, comparison, before, side == &comparison->ferry ? count : 0) &&
           verify(comparison, side);
}

static bool repeat_pair(const bench_run *run, const bench_comparison *comparison, bool ferry_first,
                        size_t iterations, double *ferry, double *baseline)
{
    if (ferry_first)
        return repeat(run, comparison, &comparison->ferry, iterations, ferry) &&
               repeat(run, comparison, &comparison->baseline, iterations, baseline);
    return repeat(run, comparison, &comparison->baseline, iterations, baseline) &&
           repeat(run, comparison, &comparison->ferry, iterations, ferry);
}

/* Raises `iterations` to as many as this side needs, at its fastest, to fill LEAST_SECONDS. */
static bool calibrate(const bench_side *side, size_t *iterations)
{
    for (int trial = 0; trial < CALIBRATION_TRIALS; trial++) {
        size_t count = 0;
        for (double start = seconds_now(); seconds_now() - start < LEAST_SECONDS; count++)
            if (!side->iterate(side))
                return false;
        if (count > *iterations)
            *iterations = count;
    }
    return true;
}

/* Also finds how many iterations a repetition has, which is the same for both sides. */
static bool warm_up(const bench_run *run, const bench_comparison *comparison, size_t *iterations)
{
    double unused;
    *iterations = 1;
    bool filled = comparison->sources_filled ||
                  (fill_sources(&comparison->ferry) && fill_sources(&comparison->baseline));
    if (!filled || !repeat_pair(run, comparison, false, 1, &unused, &unused))
        return false;
    return !comparison->is_short || run->quick ||
           (calibrate(&comparison->baseline, iterations) &&
            calibrate(&comparison->ferry, iterations));
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static bench_spread spread_of(double samples[BENCH_PAIRS])
{
    qsort(samples, BENCH_PAIRS, sizeof *samples, ascending);
    return (bench_spread){samples[BENCH_PAIRS / 2], samples[0], samples[BENCH_PAIRS - 1]};
}

static const char *end_name(const bench_memory *memory)
{
    if (!memory)
        return "file";
    if (memory_is_host(memory))
        return "host";
    const char *selector = memory->target->hardware->selector;
    if (strcmp(selector, "host") == 0)
        return "host device";           /* or both ways would read alike */
    return bench_label("%s", selector); /* the target's context may end before the report is read */
}

bool bench_compare(bench_run *run, const bench_comparison *comparison)
{
    static const char *const unit_names[] = {[BENCH_GB_PER_S] = "GB/s",
                                             [BENCH_LAUNCHES_PER_MS] = "launches/ms",
                                             [BENCH_MICROSECONDS] = "us"};
    bench_report *report = run->report;
    if (report->result_count == BENCH_MAX_RESULTS)
        return bench_fail("a case has at most %d results", BENCH_MAX_RESULTS);

    double ferry[BENCH_PAIRS], baseline[BENCH_PAIRS];
    size_t iterations;
    if (!warm_up(run, comparison, &iterations))
        return false;
    for (int pair = 0; pair < BENCH_PAIRS; pair++)
        if (!repeat_pair(run, comparison, pair % 2 == 0, iterations, &ferry[pair], &baseline[pair]))
            return false;

    bench_result result = {
        .from = comparison->from ? comparison->from : end_name(comparison->ferry.from),
        .to = comparison->to ? comparison->to : end_name(comparison->ferry.to),
        .variant = comparison->variant ? comparison->variant : run->variant,
        .bytes = bytes_per_iteration(run, comparison),
        .unit = unit_names[comparison->unit],
        .ferry = spread_of(ferry),
        .baseline = spread_of(baseline),
        .baseline_name = comparison->baseline_name,
        .route = comparison->route,
        .engine = comparison->engine,
    };
    result.ratio = comparison->unit == BENCH_MICROSECONDS
                       ? result.baseline.median / result.ferry.median
                       : result.ferry.median / result.baseline.median;
    report->results[report->result_count++] = result;
    return true;
}
