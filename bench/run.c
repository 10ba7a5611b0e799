/* The memory and targets that one run of a case owns. */
#include "bench/case.h"

#include <stdio.h>
#include <stdlib.h>

/* Holds either a memory or a target. The other stays zeroed. */
typedef struct bench_resource {
    struct bench_resource *next;
    bench_memory memory;
    bench_target target;
} bench_resource;

static bench_resource *add_resource(bench_run *run)
{
    bench_resource *resource = calloc(1, sizeof *resource);
    if (!resource) {
        bench_fail("out of memory");
        return NULL;
    }
    resource->next = run->resources;
    run->resources = resource;
    return resource;
}

bench_run bench_run_part(const bench_run *run)
{
    return (bench_run){.target = run->target,
                       .bytes = run->bytes,
                       .quick = run->quick,
                       .barrier = run->barrier,
                       .report = run->report};
}

void bench_run_end(bench_run *run)
{
    for (bench_resource *resource; (resource = run->resources);) {
        run->resources = resource->next;
        memory_free(&resource->memory);
        target_close(&resource->target);
        free(resource);
    }
}

bench_memory *bench_alloc(bench_run *run, bench_target *target, memory_kind kind)
{
    return bench_alloc_bytes(run, target, kind, run->bytes);
}

bench_memory *bench_alloc_bytes(bench_run *run, bench_target *target, memory_kind kind,
                                size_t bytes)
{
    bench_resource *resource = add_resource(run);
    return resource && memory_alloc(&resource->memory, target, kind, bytes) ? &resource->memory
                                                                            : NULL;
}

bench_memory *bench_pin_on_node(bench_run *run, bench_target *target, unsigned node)
{
    bench_resource *resource = add_resource(run);
    return resource && memory_pin_on_node(&resource->memory, target, node, run->bytes)
               ? &resource->memory
               : NULL;
}

bench_target *bench_open_target(bench_run *run, ferry_context *context, const char *selector)
{
    bench_resource *resource = add_resource(run);
    ferry_device *device = NULL;
    bool opened = resource && bench_ok(ferry_device_open(context, selector, &device)) &&
                  target_open(&resource->target, device);
    ferry_device_release(device);
    return opened ? &resource->target : NULL;
}

bench_target *bench_open_beside(bench_run *run, const bench_target *first)
{
    bench_resource *resource = add_resource(run);
    return resource && target_open_beside(&resource->target, first) ? &resource->target : NULL;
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
