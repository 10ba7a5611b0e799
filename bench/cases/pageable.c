/* Memory from malloc to the device and back. Both sides use the same pages. */
#include "bench/case.h"

#define ALWAYS_STAGED_BYTES ((size_t)16 << 20)

/* Ferry may leave a small copy, or one to a CPU's memory, to the driver, if it says so first. */
static ferry_route expected_route(const bench_run *run, ferry_route announced)
{
    bool has_link = run->rig->hardware->type != FERRY_HARDWARE_CPU;
    return has_link && run->bytes >= ALWAYS_STAGED_BYTES ? FERRY_ROUTE_STAGED : announced;
}

static bool compare(bench_run *run, const bench_memory *to, const bench_memory *from,
                    const bench_memory *raw_to, const bench_memory *raw_from)
{
    bench_contest contest = {
        .ferry = {.move = bench_ferry_memcpy, .to = to, .from = from},
        .baseline = {.move = bench_raw_blocking, .to = raw_to, .from = raw_from},
        .baseline_name = run->rig->driver->pageable_name,
    };
    ferry_route_info announced;
    if (!bench_memcpy_route(&contest.ferry, &announced))
        return false;
    contest.route = expected_route(run, announced.route);
    contest.engine = announced.engine;
    return bench_compare(run, &contest);
}

static bool measure(bench_run *run)
{
    bench_memory *heap = bench_alloc(run, run->rig, MEMORY_HEAP);
    bench_memory *device = bench_alloc(run, run->rig, MEMORY_FERRY_DEVICE);
    bench_memory *raw = bench_alloc(run, run->rig, MEMORY_RAW_DEVICE);
    return heap && device && raw && compare(run, device, heap, raw, heap) &&
           compare(run, heap, device, heap, raw);
}

const bench_case bench_pageable = {
    .name = "pageable",
    .summary = "malloc memory to and from the device",
    .bytes = BENCH_GIB,
    .measure = measure,
};
