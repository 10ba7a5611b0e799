/* The list of cases, and the suite that runs them on one device. */
#include "bench/case.h"

#include <stdlib.h>
#include <strings.h>

const bench_case *const bench_cases[] = {
    &bench_pinned,
    &bench_duplex,
    &bench_pageable,
    &bench_sweep,
    &bench_fresh,
    &bench_pin,
    &bench_pool,
    &bench_scatter,
    &bench_halo,
    &bench_roundtrip,
    &bench_launch,
    &bench_native,
    &bench_reduce,
    &bench_replay,
    &bench_solver,
    &bench_latency,
    &bench_file_cached,
    &bench_file_cold,
    &bench_file_write,
    &bench_relay,
    &bench_device,
    &bench_peers,
    &bench_ipc,
    &bench_numa,
    &bench_all_gpus,
    &bench_few_cpus,
    &bench_task,
    &bench_scaling,
    NULL,
};

const bench_case *bench_find_case(const char *name)
{
    const bench_case *const *each = bench_cases;
    while (*each && strcasecmp((*each)->name, name) != 0)
        each++;
    return *each;
}

struct bench_suite {
    ferry_context *context;
    ferry_device *device;
    bool quick;
    bench_barrier barrier;
    bench_target target; /* opened by the first case, and shared */
};

ferry_status bench_open_default_device(ferry_context *context, ferry_device **device)
{
    ferry_status status = ferry_device_open(context, "auto", device);
    if (status != FERRY_OK || ferry_device_hardware(*device)->backend != FERRY_BACKEND_HOST)
        return status;
    ferry_device *opencl = NULL;
    if (ferry_device_open(context, "opencl:0", &opencl) == FERRY_OK) {
        ferry_device_release(*device);
        *device = opencl;
    }
    return FERRY_OK;
}

bench_suite *bench_suite_create(ferry_context *context, ferry_device *device, bool quick,
                                bench_barrier barrier)
{
    bench_suite *suite = malloc(sizeof *suite);
    if (suite)
        *suite =
            (bench_suite){.context = context, .device = device, .quick = quick, .barrier = barrier};
    return suite;
}

void bench_suite_destroy(bench_suite *suite)
{
    if (suite)
        target_close(&suite->target);
    free(suite);
}

static bool measure(bench_suite *suite, const bench_case *which, bench_run *run)
{
    if (which->on_host) {
        run->target = bench_open_target(run, suite->context, "host");
        return run->target && which->measure(run);
    }
    if (!target_driver_for(ferry_device_hardware(suite->device)))
        return bench_skip(run, "this backend has no baseline");
    if (!suite->target.device && !target_open(&suite->target, suite->device))
        return false;
    const raw_driver *driver = suite->target.driver;
    if (!suite->quick && driver->is_double && driver->is_double())
        return bench_fail("the driver is Ferry's test double, whose speed means nothing; use "
                          "--quick, or take its directory off LD_LIBRARY_PATH");
    return which->measure(run);
}

void bench_suite_run(bench_suite *suite, const bench_case *which, size_t bytes,
                     bench_report *report)
{
    *report = (bench_report){.verdict = BENCH_MEASURED};
    if (suite->quick && bytes > which->bytes)
        bytes = which->bytes;
    bench_run run = {.target = &suite->target,
                     .bytes = bytes,
                     .quick = suite->quick,
                     .barrier = suite->barrier,
                     .report = report};
    if (!measure(suite, which, &run)) {
        report->verdict = BENCH_FAILED;
        bench_take_failure(report->reason, sizeof report->reason);
    }
    if (report->verdict != BENCH_MEASURED)
        report->result_count = 0;
    bench_run_end(&run);
}
