/* Pinned memory to every GPU at once, and back. The rate is their sum. */
#include "bench/copies.h"
#include "bench/fleet.h"
#include "bench/membind.h"

/* Ferry puts its memory beside each GPU by itself, so the baseline's is put there too. */
static bool upload(bench_run *run, copies_through through, bench_rig *rig, bench_side *leg)
{
    const ferry_hardware *gpu = rig->hardware;
    if (through == COPIES_RAW && gpu->numa_node_count == 1 && membind_accepts(gpu->numa_nodes[0]))
        return copies_upload_from(run, through, rig, gpu->numa_nodes[0], leg);
    return copies_upload(run, through, rig, leg);
}

static bool upload_to_all(bench_run *run, copies_through through, const fleet *all,
                          bench_side *legs)
{
    for (size_t i = 0; i < all->count; i++) {
        if (!upload(run, through, all->rigs[i], &legs[i]))
            return false;
        legs[i].next = i + 1 < all->count ? &legs[i + 1] : NULL;
    }
    return true;
}

static bool measure(bench_run *run)
{
    fleet all;
    bench_side ferry[FLEET_MAX] = {0}, raw[FLEET_MAX] = {0};
    if (!fleet_open(run, &all) || !upload_to_all(run, COPIES_FERRY, &all, ferry) ||
        !upload_to_all(run, COPIES_RAW, &all, raw))
        return false;
    const char *devices = bench_label("%s:*", ferry_backend_name(run->rig->hardware->backend));
    bench_contest contest = {
        .ferry = ferry[0],
        .baseline = raw[0],
        .baseline_name = run->rig->driver->pinned_name,
        .route = FERRY_ROUTE_DIRECT,
        .to = devices,
        .variant = bench_label("%zu at once", all.count),
        .bytes = all.count * run->bytes,
    };
    if (!bench_compare(run, &contest))
        return false;
    for (size_t i = 0; i < all.count; i++) {
        ferry[i] = bench_reversed(ferry[i]);
        raw[i] = bench_reversed(raw[i]);
    }
    contest.ferry = ferry[0];
    contest.baseline = raw[0];
    contest.from = devices;
    contest.to = NULL;
    return bench_compare(run, &contest);
}

const bench_case bench_all_gpus = {
    .name = "all-gpus",
    .summary = "pinned memory to and from every GPU at once",
    .bytes = 256 * BENCH_MIB,
    .measure = measure,
};
