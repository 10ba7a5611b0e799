/* A copy within one device's memory. Each byte counts once, although it is read and written. */
#include "bench/copies.h"

#define SMALL_BYTES (16 * BENCH_MIB) /* both ends fit a large GPU's L2 cache */
/* These are queued for each wait. Half of a lone copy's time is latency, and not bandwidth. */
#define SMALL_COPIES 16

static bool compare(const bench_run *run, size_t bytes)
{
    bench_run part = bench_run_part(run);
    part.bytes = bytes;
    bench_target *target = run->target;
    bench_comparison comparison = {
        .baseline_name = target->driver->copy_name, .route = FERRY_ROUTE_DIRECT, .is_short = true};
    bool measured = copies_between(&part, COPIES_FERRY, target, target, &comparison.ferry) &&
                    copies_between(&part, COPIES_RAW, target, target, &comparison.baseline);
    if (bytes <= SMALL_BYTES)
        comparison.ferry.repeats = comparison.baseline.repeats = SMALL_COPIES - 1;
    measured = measured && bench_compare(&part, &comparison);
    bench_run_end(&part);
    return measured;
}

static bool measure(bench_run *run)
{
    return (run->bytes <= SMALL_BYTES || compare(run, SMALL_BYTES)) && compare(run, run->bytes);
}

const bench_case bench_device = {
    .name = "device",
    .summary = "device-to-device bandwidth within one GPU (also at 16 MiB)",
    .bytes = BENCH_GIB,
    .measure = measure,
};
