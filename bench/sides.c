/* The timed moves that several cases share. */
#include "bench/case.h"

/* The destination's rig, unless only the source is on a device. */
static const bench_rig *rig_of(const bench_side *side)
{
    return memory_is_host(side->to) ? side->from->rig : side->to->rig;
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
    for (const bench_side *leg = side; leg; leg = leg->next)
        if (!bench_ok(ferry_memcpy(rig_of(leg)->queue, leg->to->pointer, leg->from->pointer,
                                   leg->to->bytes)))
            return false;
    for (const bench_side *leg = side; leg; leg = leg->next)
        if (!bench_ok(ferry_queue_wait(rig_of(leg)->queue)))
            return false;
    return true;
}

bool bench_memcpy_route(const bench_side *side, ferry_route_info *info)
{
    *info = (ferry_route_info){.size = sizeof *info};
    return bench_ok(ferry_memcpy_route(rig_of(side)->queue, side->to->pointer, side->from->pointer,
                                       side->to->bytes, info));
}

bool bench_expect_batch_route(const bench_run *run, bench_contest *contest,
                              const ferry_piece *pieces, size_t count)
{
    ferry_route_info announced = {.size = sizeof announced};
    if (!bench_ok(ferry_batch_route(run->rig->queue, pieces, count, &announced)))
        return false;
    contest->route = announced.route;
    contest->engine = announced.engine;
    return true;
}

static bool issue(const bench_side *leg, raw_call call)
{
    const bench_rig *rig = rig_of(leg);
    const bench_memory *to = leg->to, *from = leg->from;
    return memory_is_host(to)
               ? rig->driver->read(rig->raw, call, to->pointer, from->raw, 0, to->bytes)
               : rig->driver->write(rig->raw, call, to->raw, 0, from->pointer, to->bytes);
}

static bool flush(const bench_rig *rig)
{
    return !rig->driver->flush || rig->driver->flush(rig->raw);
}

static bool finish(const bench_rig *rig, raw_call call)
{
    return rig->driver->finish(rig->raw, call);
}

/* Every leg is under way before the first wait. */
bool bench_raw_async(const bench_side *side)
{
    for (const bench_side *leg = side; leg; leg = leg->next)
        if (!issue(leg, RAW_ASYNC) || (side->next && !flush(rig_of(leg))))
            return false;
    for (const bench_side *leg = side; leg; leg = leg->next)
        if (!finish(rig_of(leg), RAW_ASYNC))
            return false;
    return true;
}

bool bench_raw_blocking(const bench_side *side)
{
    return issue(side, RAW_BLOCKING) &&
           (memory_is_host(side->to) || finish(rig_of(side), RAW_BLOCKING));
}
