#include "bench/tally.h"

#include "bench/failure.h"

#include <ferry/portable.h>
#include <inttypes.h>
#include <stdlib.h>

FERRY_KERNEL(tick, (FERRY_ARRAY(uint64_t, counter)), { ++*counter; });

bool tally_open(bench_tally *tally, const bench_rig *host, size_t count)
{
    *tally = (bench_tally){.counters = calloc(count, sizeof *tally->counters)};
    if (!tally->counters)
        return bench_fail("out of memory; try a smaller --size");
    tally->count = count;
    return bench_ok(ferry_queue_create(host->device, NULL, &tally->queue)) &&
           bench_ok(ferry_kernel_create_portable(host->context, &tick, &tally->kernel));
}

void tally_close(bench_tally *tally)
{
    for (size_t i = 0; i < tally->count; i++)
        ferry_buffer_release(tally->counters[i].buffer);
    free(tally->counters);
    ferry_kernel_release(tally->kernel);
    ferry_queue_release(tally->queue);
    *tally = (bench_tally){0};
}

bool tally_zero(const bench_tally *tally, ferry_view view)
{
    const char zero = 0;
    return bench_ok(ferry_fill(tally->queue, view, &zero, sizeof zero, NULL));
}

bool tally_create_buffer(const bench_tally *tally, ferry_buffer **buffer)
{
    ferry_context *context = ferry_device_context(ferry_queue_device(tally->queue));
    return bench_ok(ferry_buffer_create(context, TALLY_BYTES, NULL, buffer)) &&
           tally_zero(tally, ferry_whole(*buffer));
}

bool tally_set_counter(bench_tally *tally, size_t index, ferry_view counter)
{
    ferry_buffer_retain(counter.buffer);
    tally->counters[index] = counter;
    return tally_zero(tally, counter);
}

bool tally_create_counters(bench_tally *tally)
{
    bool created = true;
    for (size_t i = 0; created && i < tally->count; i++) {
        tally->counters[i] = ferry_slice(NULL, 0, TALLY_BYTES);
        created = tally_create_buffer(tally, &tally->counters[i].buffer);
    }
    return created;
}

bool tally_launch(bench_tally *tally)
{
    const ferry_arg counter = ferry_inout(tally->counters[tally->launches++ % tally->count]);
    return bench_ok(ferry_launch(tally->queue, tally->kernel, ferry_grid(1), &counter, 1, NULL));
}

bool tally_run(bench_tally *tally, size_t launches)
{
    for (size_t i = 0; i < launches; i++)
        if (!tally_launch(tally))
            return false;
    return bench_ok(ferry_queue_wait(tally->queue));
}

bool tally_check(const bench_tally *tally)
{
    for (size_t i = 0; i < tally->count; i++) {
        ferry_lease *lease = NULL;
        if (!bench_ok(ferry_map(tally->counters[i], FERRY_READ, &lease)))
            return false;
        uint64_t counted = *(const uint64_t *)ferry_lease_pointer(lease);
        ferry_lease_release(lease);
        uint64_t share = tally->launches / tally->count + (i < tally->launches % tally->count);
        if (counted != share)
            return bench_fail("%" PRIu64 " of Ferry's %" PRIu64 " launches ran", counted, share);
    }
    return true;
}
