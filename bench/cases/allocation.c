/* What pinned memory costs: fresh from the system, and from Ferry's pool. */
#include "bench/case.h"

#include <inttypes.h>

#define LEAST_FRESH_BYTES (2 * BENCH_MIB) /* less may come from a slab that is partly in use */
#define POOL_CYCLES 16384                 /* in a repetition of Ferry's */
#define DRIVER_CYCLES 8                   /* in one of the baseline's, at the usual size */

/* One side's state. */
typedef struct allocator {
    bench_memory block;         /* its kind, rig and size hold also while it is not allocated */
    const bench_memory *source; /* device memory with the pattern */
    ferry_pool_info before;     /* the repetition */
} allocator;

static bool is_ferrys(const allocator *self)
{
    return self->block.kind == MEMORY_FERRY_PINNED;
}

static bool take(allocator *self)
{
    return memory_alloc(&self->block, self->block.rig, self->block.kind, self->block.bytes);
}

static void give_back(allocator *self)
{
    memory_free(&self->block);
    self->block.pointer = NULL;
    self->block.raw = (raw_block){0};
}

static bool query_pool(const bench_rig *rig, ferry_pool_info *info)
{
    *info = (ferry_pool_info){.size = sizeof *info};
    return bench_ok(ferry_pool_query(rig->device, FERRY_POOL_PINNED, info));
}

static bool check_pool(const allocator *self, uint64_t allocations, uint64_t reuses)
{
    ferry_pool_info after;
    if (!query_pool(self->block.rig, &after))
        return false;
    after.allocations -= self->before.allocations;
    after.reuses -= self->before.reuses;
    return (after.allocations == allocations && after.reuses == reuses) ||
           bench_fail("a repetition should take %" PRIu64 " new blocks and reuse %" PRIu64
                      ", but the pool counted %" PRIu64 " and %" PRIu64,
                      allocations, reuses, after.allocations, after.reuses);
}

/* Ferry goes on without pinning if the driver refuses, which must not pass for speed. */
static bool check_pinned(const bench_side *download)
{
    const bench_rig *rig = download->to->rig;
    if (rig->hardware->type == FERRY_HARDWARE_CPU)
        return true;
    const char *last = (const char *)download->to->pointer + download->to->bytes - 1;
    ferry_pointer_info info = {.size = sizeof info};
    ferry_route_info way;
    if (!bench_ok(ferry_pointer_query(rig->context, last, &info)) ||
        !bench_memcpy_route(download, &way))
        return false;
    return (info.kind == FERRY_MEMORY_PINNED && way.route == FERRY_ROUTE_DIRECT) ||
           bench_fail("Ferry's memory is %s, and a copy to it is %s",
                      ferry_memory_kind_name(info.kind), ferry_route_name(way.route));
}

/* Has the device fill the block. */
static bool check_usable(const allocator *self)
{
    const bench_side download = {.to = &self->block, .from = self->source};
    bool holds = false;
    return memory_clear(&self->block) &&
           (is_ferrys(self) ? check_pinned(&download) && bench_ferry_memcpy(&download)
                            : bench_raw_async(&download)) &&
           memory_holds_pattern(&self->block, &holds) &&
           (holds || bench_fail("a copy to the new memory delivered wrong bytes"));
}

static bool empty_pool(const bench_side *side)
{
    allocator *self = side->state;
    const bench_rig *rig = self->block.rig;
    return bench_ok(ferry_pool_trim(rig->device, FERRY_POOL_PINNED)) &&
           query_pool(rig, &self->before);
}

static bool allocate(const bench_side *side)
{
    return take(side->state);
}

static bool verify_fresh(const bench_side *side)
{
    allocator *self = side->state;
    bool verified = check_pool(self, is_ferrys(self), 0) && check_usable(self);
    give_back(self);
    return verified;
}

static bool allocate_and_free(const bench_side *side)
{
    allocator *self = side->state;
    for (size_t i = 0; i < side->operations; i++) {
        if (!take(self))
            return false;
        *(volatile char *)self->block.pointer = 1;
        give_back(self);
    }
    return true;
}

static bool stock_pool(const bench_side *side)
{
    allocator *self = side->state;
    bool taken = take(self);
    give_back(self);
    return taken && query_pool(self->block.rig, &self->before);
}

static bool verify_reuse(const bench_side *side)
{
    allocator *self = side->state;
    bool verified = check_pool(self, 0, is_ferrys(self) ? side->operations : 0) && take(self) &&
                    check_usable(self);
    give_back(self);
    return verified;
}

static bool compare(bench_run *run, bench_contest contest)
{
    bench_rig *rig = run->rig;
    allocator ferry = {.block = {.kind = MEMORY_FERRY_PINNED, .rig = rig, .bytes = contest.bytes},
                       .source = bench_alloc_bytes(run, rig, MEMORY_FERRY_DEVICE, contest.bytes)};
    allocator raw = {.block = {.kind = MEMORY_RAW_PINNED, .rig = rig, .bytes = contest.bytes},
                     .source = bench_alloc_bytes(run, rig, MEMORY_RAW_DEVICE, contest.bytes)};
    contest.ferry.state = &ferry;
    contest.baseline.state = &raw;
    contest.from = "host";
    contest.to = rig->hardware->selector;
    bool measured = ferry.source && raw.source && memory_write_pattern(ferry.source) &&
                    memory_write_pattern(raw.source) && bench_compare(run, &contest);
    give_back(&ferry);
    give_back(&raw);
    return measured;
}

static bool measure_pin(bench_run *run)
{
    if (run->rig->hardware->type == FERRY_HARDWARE_CPU)
        return bench_skip(run, "it needs a GPU, since no driver pins memory for a CPU");
    const bench_contest contest = {
        .ferry = {.move = allocate},
        .baseline = {.move = allocate},
        .baseline_name = run->rig->driver->alloc_name,
        .route = FERRY_ROUTE_ANY,
        .prepare = empty_pool,
        .verify = verify_fresh,
        .bytes = run->bytes < LEAST_FRESH_BYTES ? LEAST_FRESH_BYTES : run->bytes,
    };
    return compare(run, contest);
}

static bool measure_pool(bench_run *run)
{
    ferry_pool_info pool;
    if (!query_pool(run->rig, &pool))
        return false;
    if (run->bytes > pool.idle_limit_bytes / 2)
        return bench_skip(run, "it needs a size that the pool keeps; try a smaller --size");
    bench_contest contest = {
        .ferry = {.move = allocate_and_free, .operations = POOL_CYCLES},
        .baseline = {.move = allocate_and_free,
                     .operations = run->bytes > bench_pool.bytes ? 1 : DRIVER_CYCLES},
        .baseline_name = run->rig->driver->alloc_free_name,
        .route = FERRY_ROUTE_ANY,
        .prepare = stock_pool,
        .verify = verify_reuse,
        .unit = BENCH_MICROSECONDS,
        .bytes = run->bytes,
    };
    if (!compare(run, contest))
        return false;
    /* The driver's best case: it has room in pages that it keeps pinned for another block. */
    contest.variant = "beside a live block";
    return bench_alloc_bytes(run, run->rig, MEMORY_FERRY_PINNED, BENCH_PAGE) &&
           bench_alloc_bytes(run, run->rig, MEMORY_RAW_PINNED, BENCH_PAGE) && compare(run, contest);
}

const bench_case bench_pin = {
    .name = "pin",
    .summary = "allocate fresh pinned memory, past the pool",
    .bytes = BENCH_GIB,
    .measure = measure_pin,
};

const bench_case bench_pool = {
    .name = "pool",
    .summary = "allocate and free pinned memory, from the pool",
    .bytes = BENCH_MIB,
    .measure = measure_pool,
};
