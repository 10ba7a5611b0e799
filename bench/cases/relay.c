/* One device's memory to another's and back, where no driver can copy between the two. */
#include "bench/copies.h"

#include <strings.h>

static bool same_text(const char *a, const char *b)
{
    return a && b && strcasecmp(a, b) == 0;
}

static bool same_gpu(const ferry_hardware *a, const ferry_hardware *b)
{
    return same_text(a->uuid, b->uuid) || same_text(a->pci, b->pci);
}

static bool differs(const ferry_hardware *a, const ferry_hardware *b)
{
    return !same_text(a->selector, b->selector);
}

static const ferry_hardware *find(const bench_rig *rig, ferry_backend backend,
                                  bool (*suits)(const ferry_hardware *, const ferry_hardware *))
{
    const ferry_backend_info *info = NULL;
    if (ferry_backend_query(rig->context, backend, &info) != FERRY_OK)
        return NULL;
    for (size_t i = 0; i < info->hardware_count; i++)
        if (suits(rig->hardware, info->hardware[i]))
            return info->hardware[i];
    return NULL;
}

/* The same GPU under the other driver or, without CUDA, any second OpenCL device. */
static const ferry_hardware *find_partner(const bench_rig *rig)
{
    if (rig->hardware->backend == FERRY_BACKEND_CUDA)
        return find(rig, FERRY_BACKEND_OPENCL, same_gpu);
    const ferry_hardware *twin = find(rig, FERRY_BACKEND_CUDA, same_gpu);
    return twin ? twin : find(rig, FERRY_BACKEND_OPENCL, differs);
}

/* A relay crosses the link in both directions at once, so it can do no better than one of them. */
static bool compare(bench_run *run, bench_side relay, const bench_side *duplex)
{
    bench_contest contest = {
        .ferry = relay,
        .baseline = *duplex,
        .baseline_name = "one direction of raw duplex",
        .route = FERRY_ROUTE_RELAY,
    };
    ferry_route_info announced;
    if (!bench_memcpy_route(&contest.ferry, &announced))
        return false;
    contest.engine = announced.engine;
    return bench_compare(run, &contest);
}

static bool measure(bench_run *run)
{
    if (run->rig->hardware->backend == FERRY_BACKEND_HOST)
        return bench_skip(run, "it needs a CUDA or OpenCL device");
    const ferry_hardware *partner = find_partner(run->rig);
    if (!partner)
        return bench_skip(run, run->rig->hardware->backend == FERRY_BACKEND_CUDA
                                   ? "no OpenCL device has this GPU's PCI address or UUID"
                                   : "it needs CUDA on the same GPU, or a second OpenCL device");
    bench_rig *other = bench_open_rig(run, run->rig->context, partner->selector);
    if (!other)
        return false;
    const bench_side there = {.move = bench_ferry_memcpy,
                              .to = bench_alloc(run, other, MEMORY_FERRY_DEVICE),
                              .from = bench_alloc(run, run->rig, MEMORY_FERRY_DEVICE)};
    bench_rig *first = partner->backend == FERRY_BACKEND_CUDA ? other : run->rig;
    bench_rig *second = bench_open_beside(run, first);
    bench_side duplex[2];
    return there.to && there.from && second &&
           copies_duplex(run, COPIES_RAW, first, second, duplex) && compare(run, there, duplex) &&
           compare(run, bench_reversed(there), duplex);
}

const bench_case bench_relay = {
    .name = "relay",
    .summary = "CUDA to OpenCL on the same GPU, and back",
    .bytes = BENCH_GIB,
    .measure = measure,
};
