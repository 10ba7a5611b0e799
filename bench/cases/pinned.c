/* Pinned memory to the device and back. Both sides are one DMA, so this shows Ferry's overhead. */
#include "bench/case.h"

static bool compare(bench_run *run, const bench_memory *to, const bench_memory *from,
                    const bench_memory *raw_to, const bench_memory *raw_from)
{
    const bench_contest contest = {
        .ferry = {.move = bench_ferry_memcpy, .to = to, .from = from},
        .baseline = {.move = bench_raw_async, .to = raw_to, .from = raw_from},
        .baseline_name = run->rig->driver->pinned_name,
        .route = FERRY_ROUTE_DIRECT,
    };
    return bench_compare(run, &contest);
}

static bool measure(bench_run *run)
{
    bench_memory *host = bench_alloc(run, run->rig, MEMORY_FERRY_PINNED);
    bench_memory *device = bench_alloc(run, run->rig, MEMORY_FERRY_DEVICE);
    bench_memory *raw_host = bench_alloc(run, run->rig, MEMORY_RAW_PINNED);
    bench_memory *raw = bench_alloc(run, run->rig, MEMORY_RAW_DEVICE);
    return host && device && raw_host && raw && compare(run, device, host, raw, raw_host) &&
           compare(run, host, device, raw_host, raw);
}

const bench_case bench_pinned = {
    .name = "pinned",
    .summary = "pinned memory to and from the device",
    .bytes = BENCH_GIB,
    .measure = measure,
};
