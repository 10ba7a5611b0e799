#include "model/traffic.h"

#include <inttypes.h>
#include <unistd.h>

meter read_meter(const machine *rig)
{
    ferry_traffic traffic = {.size = sizeof traffic};
    MUST(ferry_context_traffic(rig->context, FERRY_ROUTE_ANY, &traffic));
    meter read = {.moved_bytes = traffic.bytes};
    for (size_t i = 1; i < rig->count; i++) {
        ferry_pool_info pool = station_pool(&rig->stations[i]);
        read.written_back_bytes += pool.written_back_bytes;
        read.evictions += pool.evictions;
        read.blocks += pool.allocations + pool.reuses;
    }
    return read;
}

/* An evicted store may have to come again, and a new window takes over what older ones held. */
static uint64_t cost_of_memory(const world *all, const meter *start, const meter *end)
{
    uint64_t windows = all->is.windowed ? end->blocks - start->blocks : 0;
    return end->written_back_bytes - start->written_back_bytes +
           (end->evictions - start->evictions + windows) * STORE_BYTES;
}

static void check_budget(const world *all)
{
    for (size_t i = 1; all->is.budget && i < all->rig->count; i++) {
        const station *on = &all->rig->stations[i];
        ferry_pool_info pool = station_pool(on);
        if (pool.used_bytes + pool.idle_bytes > all->is.budget)
            fail_run("%s holds %zu bytes, with a budget of %zu", on->hardware->selector,
                     pool.used_bytes + pool.idle_bytes, all->is.budget);
    }
}

void check_traffic(const world *all, const meter *start)
{
    machine_drain(all->rig);
    meter end = read_meter(all->rig);
    uint64_t moved = end.moved_bytes - start->moved_bytes, due = all->due_bytes;
    uint64_t most = due + all->excused_bytes + cost_of_memory(all, start, &end);
    if (all->is.exact && moved != due)
        fail_run("%" PRIu64 " bytes have moved, not %" PRIu64, moved, due);
    if (moved > most)
        fail_run("%" PRIu64 " bytes have moved, where %" PRIu64 " would do", moved, most);
    check_budget(all);
}

void await_empty_pools(const machine *rig)
{
    for (size_t i = 1; i < rig->count; i++) {
        note_activity("waiting for %s to get its memory back", rig->stations[i].hardware->selector);
        while (station_pool(&rig->stations[i]).used_bytes)
            usleep(200);
    }
}
