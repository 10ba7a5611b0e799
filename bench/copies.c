#include "bench/copies.h"

#include "bench/membind.h"

#include <errno.h>
#include <string.h>

#define ALWAYS_STAGED_BYTES (16 * BENCH_MIB)
#define SHORT_COPY_BYTES (64 * BENCH_MIB) /* about a millisecond on the fastest PCIe link */

/* By default the destination's target, unless only the source is on a device. */
static const bench_target *target_of(const bench_side *side)
{
    if (side->on)
        return side->on;
    return memory_is_host(side->to) ? side->from->target : side->to->target;
}

bench_side bench_reversed(bench_side side)
{
    const bench_memory *to = side.from;
    side.from = side.to;
    side.to = to;
    return side;
}

bool bench_ferry_memcpy(const bench_side *side)
{
    for (const bench_side *copy = side; copy; copy = copy->next)
        for (size_t i = 0; i <= copy->repeats; i++)
            if (!bench_ok(ferry_memcpy(target_of(copy)->queue, copy->to->pointer,
                                       copy->from->pointer, copy->to->bytes)))
                return false;
    for (const bench_side *copy = side; copy; copy = copy->next)
        if (!bench_ok(ferry_queue_wait(target_of(copy)->queue)))
            return false;
    return true;
}

bool bench_memcpy_route(const bench_side *side, ferry_route_info *info)
{
    *info = (ferry_route_info){.size = sizeof *info};
    return bench_ok(ferry_memcpy_route(target_of(side)->queue, side->to->pointer,
                                       side->from->pointer, side->to->bytes, info));
}

bool bench_expect_batch_route(const bench_run *run, bench_comparison *comparison,
                              const ferry_piece *pieces, size_t count)
{
    ferry_route_info announced = {.size = sizeof announced};
    if (!bench_ok(ferry_batch_route(run->target->queue, pieces, count, &announced)))
        return false;
    comparison->route = announced.route;
    comparison->engine = announced.engine;
    return true;
}

static bool issue(const bench_side *copy, raw_call call)
{
    const bench_target *target = target_of(copy);
    const bench_memory *to = copy->to, *from = copy->from;
    if (!memory_is_host(to) && !memory_is_host(from))
        return target->driver->copy(target->raw, to->raw, from->raw, to->bytes);
    return memory_is_host(to)
               ? target->driver->read(target->raw, call, to->pointer, from->raw, 0, to->bytes)
               : target->driver->write(target->raw, call, to->raw, 0, from->pointer, to->bytes);
}

static bool flush(const bench_target *target)
{
    return !target->driver->flush || target->driver->flush(target->raw);
}

static bool finish(const bench_target *target, raw_call call)
{
    return target->driver->finish(target->raw, call);
}

/* Every copy is under way before the first wait. */
bool bench_raw_async(const bench_side *side)
{
    for (const bench_side *copy = side; copy; copy = copy->next)
        for (size_t i = 0; i <= copy->repeats; i++)
            if (!issue(copy, RAW_ASYNC) || (side->next && !flush(target_of(copy))))
                return false;
    for (const bench_side *copy = side; copy; copy = copy->next)
        if (!finish(target_of(copy), RAW_ASYNC))
            return false;
    return true;
}

bool bench_raw_blocking(const bench_side *side)
{
    return issue(side, RAW_BLOCKING) &&
           (memory_is_host(side->to) || finish(target_of(side), RAW_BLOCKING));
}

bool copies_upload(bench_run *run, copies_api api, bench_target *target, bench_side *side)
{
    bool raw = api == COPIES_RAW;
    *side = (bench_side){
        .iterate = raw ? bench_raw_async : bench_ferry_memcpy,
        .to = bench_alloc(run, target, raw ? MEMORY_RAW_DEVICE : MEMORY_FERRY_DEVICE),
        .from = bench_alloc(run, target, raw ? MEMORY_RAW_PINNED : MEMORY_FERRY_PINNED),
    };
    return side->to && side->from;
}

bool copies_between(bench_run *run, copies_api api, bench_target *to, bench_target *from,
                    bench_side *side)
{
    memory_kind kind = api == COPIES_RAW ? MEMORY_RAW_DEVICE : MEMORY_FERRY_DEVICE;
    *side = (bench_side){
        .iterate = api == COPIES_RAW ? bench_raw_async : bench_ferry_memcpy,
        .to = bench_alloc(run, to, kind),
        .from = bench_alloc(run, from, kind),
    };
    return side->to && side->from;
}

static bool upload_from_with_ferry(bench_run *run, bench_target *target, unsigned node,
                                   bench_side *side)
{
    *side = (bench_side){
        .iterate = bench_ferry_memcpy,
        .to = bench_alloc(run, target, MEMORY_FERRY_DEVICE),
        .from = bench_pin_on_node(run, target, node),
    };
    return side->to && side->from;
}

/* A driver that pins nothing leaves the pages to their first touch. */
static bool upload_from_with_driver(bench_run *run, bench_target *target, unsigned node,
                                    bench_side *side)
{
    membind_policy before = {0};
    if (!membind_save(&before) || !membind_prefer(node))
        return bench_fail("cannot put the baseline's memory on node %u: %s", node, strerror(errno));
    bool allocated = copies_upload(run, COPIES_RAW, target, side) && memory_clear(side->from);
    membind_restore(&before);
    return allocated;
}

bool copies_upload_from(bench_run *run, copies_api api, bench_target *target, unsigned node,
                        bench_side *side)
{
    return api == COPIES_RAW ? upload_from_with_driver(run, target, node, side)
                             : upload_from_with_ferry(run, target, node, side);
}

bool copies_duplex(bench_run *run, copies_api api, bench_target *up, bench_target *down,
                   bench_side copies[2])
{
    if (!copies_upload(run, api, up, &copies[0]) || !copies_upload(run, api, down, &copies[1]))
        return false;
    copies[0].next = &copies[1];
    copies[1] = bench_reversed(copies[1]);
    return true;
}

bool copies_pinned(bench_run *run, bench_comparison *comparison)
{
    *comparison = (bench_comparison){.baseline_name = run->target->driver->pinned_name,
                                     .route = FERRY_ROUTE_DIRECT};
    return copies_upload(run, COPIES_FERRY, run->target, &comparison->ferry) &&
           copies_upload(run, COPIES_RAW, run->target, &comparison->baseline);
}

bool copies_pageable(bench_run *run, bench_comparison *comparison)
{
    bench_memory *heap = bench_alloc(run, run->target, MEMORY_HEAP);
    bench_memory *device = bench_alloc(run, run->target, MEMORY_FERRY_DEVICE);
    bench_memory *raw = bench_alloc(run, run->target, MEMORY_RAW_DEVICE);
    *comparison = (bench_comparison){
        .ferry = {.iterate = bench_ferry_memcpy, .to = device, .from = heap},
        .baseline = {.iterate = bench_raw_blocking, .to = raw, .from = heap},
        .baseline_name = run->target->driver->pageable_name,
        .route = FERRY_ROUTE_STAGED,
    };
    return heap && device && raw;
}

/* A small copy, or one to a CPU's memory, need not be staged. It must take the announced route. */
static bool expect_pageable_route(const bench_run *run, bench_comparison *comparison)
{
    ferry_route_info announced;
    if (!bench_memcpy_route(&comparison->ferry, &announced))
        return false;
    if (run->target->hardware->type == FERRY_HARDWARE_CPU ||
        comparison->bytes < ALWAYS_STAGED_BYTES)
        comparison->route = announced.route;
    comparison->engine = announced.engine;
    return true;
}

static void shorten(bench_side *side, size_t bytes, bench_memory ends[2])
{
    ends[0] = memory_front(side->to, bytes);
    ends[1] = memory_front(side->from, bytes);
    side->to = &ends[0];
    side->from = &ends[1];
}

static bool compare_front(bench_run *run, bench_comparison comparison, size_t bytes)
{
    bench_memory ferry_ends[2], raw_ends[2];
    shorten(&comparison.ferry, bytes, ferry_ends);
    shorten(&comparison.baseline, bytes, raw_ends);
    comparison.bytes = bytes;
    comparison.is_short = bytes <= SHORT_COPY_BYTES;
    if (comparison.route == FERRY_ROUTE_STAGED && !expect_pageable_route(run, &comparison))
        return false;
    return bench_compare(run, &comparison);
}

bool copies_compare_each_way(bench_run *run, const bench_comparison *comparison, size_t bytes)
{
    bench_comparison back = *comparison;
    back.ferry = bench_reversed(comparison->ferry);
    back.baseline = bench_reversed(comparison->baseline);
    return compare_front(run, *comparison, bytes) && compare_front(run, back, bytes);
}

bool copies_compare_sizes(bench_run *run, const bench_comparison *comparison, const size_t *sizes)
{
    for (; *sizes && *sizes < run->bytes; sizes++)
        if (!copies_compare_each_way(run, comparison, *sizes))
            return false;
    return copies_compare_each_way(run, comparison, run->bytes);
}
