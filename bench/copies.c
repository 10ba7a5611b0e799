#include "bench/copies.h"

#include "bench/membind.h"

#include <errno.h>
#include <string.h>

#define ALWAYS_STAGED_BYTES (16 * BENCH_MIB)
#define BRIEF_BYTES (64 * BENCH_MIB) /* about a millisecond on the fastest PCIe link */

bool copies_upload(bench_run *run, copies_through through, bench_rig *rig, bench_side *side)
{
    bool raw = through == COPIES_RAW;
    *side = (bench_side){
        .move = raw ? bench_raw_async : bench_ferry_memcpy,
        .to = bench_alloc(run, rig, raw ? MEMORY_RAW_DEVICE : MEMORY_FERRY_DEVICE),
        .from = bench_alloc(run, rig, raw ? MEMORY_RAW_PINNED : MEMORY_FERRY_PINNED),
    };
    return side->to && side->from;
}

static bool upload_from_with_ferry(bench_run *run, bench_rig *rig, unsigned node, bench_side *side)
{
    *side = (bench_side){
        .move = bench_ferry_memcpy,
        .to = bench_alloc(run, rig, MEMORY_FERRY_DEVICE),
        .from = bench_pin_on_node(run, rig, node),
    };
    return side->to && side->from;
}

/* A driver that pins nothing leaves the pages to their first touch. */
static bool upload_from_with_driver(bench_run *run, bench_rig *rig, unsigned node, bench_side *side)
{
    membind_policy before = {0};
    if (!membind_save(&before) || !membind_prefer(node))
        return bench_fail("cannot put the baseline's memory on node %u: %s", node, strerror(errno));
    bool allocated = copies_upload(run, COPIES_RAW, rig, side) && memory_clear(side->from);
    membind_restore(&before);
    return allocated;
}

bool copies_upload_from(bench_run *run, copies_through through, bench_rig *rig, unsigned node,
                        bench_side *side)
{
    return through == COPIES_RAW ? upload_from_with_driver(run, rig, node, side)
                                 : upload_from_with_ferry(run, rig, node, side);
}

bool copies_duplex(bench_run *run, copies_through through, bench_rig *up, bench_rig *down,
                   bench_side legs[2])
{
    if (!copies_upload(run, through, up, &legs[0]) || !copies_upload(run, through, down, &legs[1]))
        return false;
    legs[0].next = &legs[1];
    legs[1] = bench_reversed(legs[1]);
    return true;
}

bool copies_pinned(bench_run *run, bench_contest *contest)
{
    *contest = (bench_contest){.baseline_name = run->rig->driver->pinned_name,
                               .route = FERRY_ROUTE_DIRECT};
    return copies_upload(run, COPIES_FERRY, run->rig, &contest->ferry) &&
           copies_upload(run, COPIES_RAW, run->rig, &contest->baseline);
}

bool copies_pageable(bench_run *run, bench_contest *contest)
{
    bench_memory *heap = bench_alloc(run, run->rig, MEMORY_HEAP);
    bench_memory *device = bench_alloc(run, run->rig, MEMORY_FERRY_DEVICE);
    bench_memory *raw = bench_alloc(run, run->rig, MEMORY_RAW_DEVICE);
    *contest = (bench_contest){
        .ferry = {.move = bench_ferry_memcpy, .to = device, .from = heap},
        .baseline = {.move = bench_raw_blocking, .to = raw, .from = heap},
        .baseline_name = run->rig->driver->pageable_name,
        .route = FERRY_ROUTE_STAGED,
    };
    return heap && device && raw;
}

/* Ferry may take another way for a small copy, or one to a CPU's memory, if it says so first. */
static bool expect_pageable_route(const bench_run *run, bench_contest *contest)
{
    ferry_route_info announced;
    if (!bench_memcpy_route(&contest->ferry, &announced))
        return false;
    if (run->rig->hardware->type == FERRY_HARDWARE_CPU || contest->bytes < ALWAYS_STAGED_BYTES)
        contest->route = announced.route;
    contest->engine = announced.engine;
    return true;
}

static void shorten(bench_side *side, size_t bytes, bench_memory ends[2])
{
    ends[0] = memory_front(side->to, bytes);
    ends[1] = memory_front(side->from, bytes);
    side->to = &ends[0];
    side->from = &ends[1];
}

static bool compare_front(bench_run *run, bench_contest contest, size_t bytes)
{
    bench_memory ferry_ends[2], raw_ends[2];
    shorten(&contest.ferry, bytes, ferry_ends);
    shorten(&contest.baseline, bytes, raw_ends);
    contest.bytes = bytes;
    contest.brief = bytes <= BRIEF_BYTES;
    if (contest.route == FERRY_ROUTE_STAGED && !expect_pageable_route(run, &contest))
        return false;
    return bench_compare(run, &contest);
}

bool copies_compare_each_way(bench_run *run, const bench_contest *contest, size_t bytes)
{
    bench_contest back = *contest;
    back.ferry = bench_reversed(contest->ferry);
    back.baseline = bench_reversed(contest->baseline);
    return compare_front(run, *contest, bytes) && compare_front(run, back, bytes);
}

bool copies_compare_sizes(bench_run *run, const bench_contest *contest, const size_t *sizes)
{
    for (; *sizes && *sizes < run->bytes; sizes++)
        if (!copies_compare_each_way(run, contest, *sizes))
            return false;
    return copies_compare_each_way(run, contest, run->bytes);
}
