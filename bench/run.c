/* What a run of a case owns, and its verdict. */
#include "bench/case.h"

#include <stdio.h>
#include <stdlib.h>

/* A memory or a rig. The other stays zeroed. */
typedef struct bench_asset {
    struct bench_asset *next;
    bench_memory memory;
    bench_rig rig;
} bench_asset;

static bench_asset *add_asset(bench_run *run)
{
    bench_asset *asset = calloc(1, sizeof *asset);
    if (!asset) {
        bench_fail("out of memory");
        return NULL;
    }
    asset->next = run->assets;
    run->assets = asset;
    return asset;
}

bench_run bench_run_part(const bench_run *run)
{
    return (bench_run){
        .rig = run->rig, .bytes = run->bytes, .quick = run->quick, .report = run->report};
}

void bench_run_end(bench_run *run)
{
    for (bench_asset *asset; (asset = run->assets);) {
        run->assets = asset->next;
        memory_free(&asset->memory);
        rig_close(&asset->rig);
        free(asset);
    }
}

bench_memory *bench_alloc(bench_run *run, bench_rig *rig, memory_kind kind)
{
    return bench_alloc_bytes(run, rig, kind, run->bytes);
}

bench_memory *bench_alloc_bytes(bench_run *run, bench_rig *rig, memory_kind kind, size_t bytes)
{
    bench_asset *asset = add_asset(run);
    return asset && memory_alloc(&asset->memory, rig, kind, bytes) ? &asset->memory : NULL;
}

bench_memory *bench_pin_on_node(bench_run *run, bench_rig *rig, unsigned node)
{
    bench_asset *asset = add_asset(run);
    return asset && memory_pin_on_node(&asset->memory, rig, node, run->bytes) ? &asset->memory
                                                                              : NULL;
}

bench_rig *bench_open_rig(bench_run *run, ferry_context *context, const char *selector)
{
    bench_asset *asset = add_asset(run);
    ferry_device *device = NULL;
    bool opened = asset && bench_ok(ferry_device_open(context, selector, &device)) &&
                  rig_open(&asset->rig, device);
    ferry_device_release(device);
    return opened ? &asset->rig : NULL;
}

bench_rig *bench_open_beside(bench_run *run, const bench_rig *first)
{
    bench_asset *asset = add_asset(run);
    return asset && rig_open_beside(&asset->rig, first) ? &asset->rig : NULL;
}

size_t bench_count(const bench_run *run)
{
    return run->bytes < BENCH_PAGE ? 1 : run->bytes / BENCH_PAGE;
}

bool bench_skip(bench_run *run, const char *reason)
{
    run->report->verdict = BENCH_SKIPPED;
    snprintf(run->report->reason, sizeof run->report->reason, "%s", reason);
    return true;
}
