/* ferry bench runs and reports as it should. Nothing here judges a speed. */
#include "files.h"
#include "output.h"

#include <linux/magic.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

SUITE_IN_SCRATCH(bench);

static size_t entries_for(json_t *report, const char *list, const char *name)
{
    json_t *entries = array_field(report, list);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(entries); i++)
        count += strcmp(text_field(json_array_get(entries, i), "case"), name) == 0;
    return count;
}

static bool is_of(json_t *result, const char *name)
{
    return strcmp(text_field(result, "case"), name) == 0;
}

static const char *expected_unit(json_t *result)
{
    if (is_of(result, "peers") && strcmp(text_field(result, "variant"), "latency") == 0)
        return "us";
    for (const char *const *name =
             WORDS("pool", "roundtrip", "latency", "solver", "task", "scaling");
         *name; name++)
        if (is_of(result, *name))
            return "us";
    return is_of(result, "launch") || is_of(result, "native") || is_of(result, "replay")
               ? "launches/ms"
               : "GB/s";
}

static void expect_result(json_t *result)
{
    double ferry = number_field(result, "ferry"), baseline = number_field(result, "baseline");
    cr_assert_str_eq(text_field(result, "unit"), expected_unit(result));
    cr_assert_str_not_empty(text_field(result, "baseline_name"));
    cr_assert_geq(count_field(result, "pair_count"), 9);
    cr_assert(ferry > 0 && baseline > 0);
    double speedup = strcmp(expected_unit(result), "us") == 0 ? baseline / ferry : ferry / baseline;
    cr_assert_float_eq(number_field(result, "ratio") / speedup, 1, 1e-6);
    cr_assert_leq(number_field(result, "ferry_min"), ferry);
    cr_assert_geq(number_field(result, "ferry_max"), ferry);
    cr_assert_leq(number_field(result, "baseline_min"), baseline);
    cr_assert_geq(number_field(result, "baseline_max"), baseline);
}

static bool same_identity(json_t *a, json_t *b)
{
    for (const char *const *key = WORDS("case", "from", "to", "variant", "bytes"); *key; key++)
        if (!json_equal(json_object_get(a, *key), json_object_get(b, *key)))
            return false;
    return true;
}

static bool runs_on_host(json_t *result)
{
    const char *name = text_field(result, "case");
    return !strcmp(name, "task") || !strcmp(name, "scaling");
}

/* Returns the report. */
static json_t *expect_sound(json_t *report)
{
    const char *device = text_field(json_object_get(report, "machine"), "device");
    json_t *results = array_field(report, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        expect_result(result);
        cr_assert_str_eq(text_field(result, "device"), runs_on_host(result) ? "host" : device);
        for (size_t earlier = 0; earlier < i; earlier++)
            cr_assert_not(same_identity(result, json_array_get(results, earlier)),
                          "%s repeats a result", text_field(result, "case"));
    }
    return report;
}

static void expect_rows(json_t *report, const char *name, size_t bytes, size_t expected)
{
    json_t *results = array_field(report, "results");
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        count += is_of(result, name) && count_field(result, "bytes") == bytes;
    }
    cr_assert_eq(count, expected, "%s has %zu results of %zu bytes", name, count, bytes);
}

static void expect_rows_or_skip(json_t *report, const char *name, size_t bytes, size_t expected)
{
    expect_rows(report, name, bytes, entries_for(report, "skipped", name) ? 0 : expected);
}

/* What a size comes to. A quick run caps that of the small cases. */
typedef struct sizes {
    size_t whole, pages, cube_edge;
    size_t pool, roundtrip, latency;
} sizes;

#define ODD 3000001
#define PAGE ((size_t)4096)

static const sizes quick = {16 * MIB, 4096, 128, MIB, 16 * PAGE, 8};
static const sizes odd = {ODD, 732, 72, ODD, 732 * PAGE, ODD};
static const sizes quick_odd = {ODD, 732, 72, MIB, 16 * PAGE, 8};

/* Seven for each of 2 and 4 CPUs. */
static size_t few_cpus_rows(void)
{
    cpu_set_t allowed;
    cr_assert_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    return (CPU_COUNT(&allowed) >= 2 ? 7 : 0) + (CPU_COUNT(&allowed) >= 4 ? 7 : 0);
}

static void expect_all_cases(json_t *report, sizes of_run)
{
    const char *device = text_field(json_object_get(expect_sound(report), "machine"), "device");
    size_t driven = strcmp(device, "host") != 0;
    size_t cuda = strncmp(device, "cuda", 4) == 0;
    expect_rows(report, "native", of_run.pages * sizeof(uint64_t), cuda);
    expect_rows_or_skip(report, "reduce", of_run.whole / sizeof(double) * 2 * sizeof(double), 1);
    expect_rows(report, "replay", sizeof(uint64_t), driven);
    cr_assert_eq(entries_for(report, "results", "solver"),
                 entries_for(report, "skipped", "solver") ? 0 : 2);
    expect_rows_or_skip(report, "ipc", of_run.whole, 2 * cuda);
    expect_rows(report, "pinned", of_run.whole, 2);
    expect_rows(report, "duplex", 2 * of_run.whole, driven);
    expect_rows(report, "pageable", of_run.whole, 2);
    expect_rows(report, "sweep", of_run.whole, 2);
    expect_rows(report, "fresh", of_run.whole, 1);
    expect_rows_or_skip(report, "pin", of_run.whole, 1);
    expect_rows(report, "pool", of_run.pool, 2);
    expect_rows(report, "scatter", of_run.pages * 256, 2);
    expect_rows(report, "scatter", of_run.pages * PAGE, 2);
    expect_rows(report, "halo", of_run.cube_edge * of_run.cube_edge * sizeof(double), 6);
    expect_rows(report, "roundtrip", of_run.roundtrip, driven);
    expect_rows(report, "launch", of_run.pages * sizeof(uint64_t), driven);
    expect_rows(report, "latency", of_run.latency, of_run.latency == 8 ? 2 + driven : 2);
    expect_rows(report, "file-cached", of_run.whole, 1);
    expect_rows_or_skip(report, "file-cold", of_run.pages * PAGE, 1);
    expect_rows_or_skip(report, "file-write", of_run.pages * PAGE, 1);
    expect_rows_or_skip(report, "relay", of_run.whole, 2);
    expect_rows(report, "device", of_run.whole, 1);
    cr_assert_geq(entries_for(report, "results", "peers"),
                  entries_for(report, "skipped", "peers") ? 0 : 7);
    cr_assert_geq(entries_for(report, "results", "numa"),
                  entries_for(report, "skipped", "numa") ? 0 : 2);
    cr_assert_eq(entries_for(report, "results", "all-gpus"), 2);
    expect_rows_or_skip(report, "few-cpus", of_run.whole, few_cpus_rows());
    expect_rows_or_skip(report, "task", sizeof(uint64_t), 2);
    expect_rows(report, "scaling", sizeof(uint64_t), 3);
}

/* The double replaces the driver, so that the CUDA baselines run without a GPU. */
static void use_the_double(void)
{
    if (!program_exists("../double/libcuda.so.1"))
        cr_skip_test("the test double is not beside these programs");
    setenv("LD_LIBRARY_PATH", "$ORIGIN/../double", 1);
}

static json_t *quickly(const char *name, const char *device, const char *size)
{
    return expect_sound(
        json_of(FERRY("bench", name, "--device", device, "--quick", "--size", size, "--json")));
}

static const char *text_of_row(json_t *report, size_t row, const char *key)
{
    cr_assert_lt(row, json_array_size(array_field(report, "results")));
    return text_field(json_array_get(array_field(report, "results"), row), key);
}

Test(bench, quick_runs_every_case_and_names_the_machine)
{
    some_driven_device();
    json_t *report = json_of(run(
        (launch){.words = WORDS("ferry", "bench", "--quick", "--json"), .variable = "TMPDIR=."}));
    expect_all_cases(report, quick);
    json_t *machine = json_object_get(report, "machine");
    for (const char *const *key = WORDS("cpu_model", "device_name", "kernel", "engine"); *key;
         key++)
        cr_assert_str_not_empty(text_field(machine, *key));
    cr_assert_gt(count_field(machine, "cpu_count"), 0);
    expect_entries(".", 0);
}

Test(bench, runs_on_every_device_at_an_odd_size)
{
    for (const char *const *device = all_devices(); *device; device++) {
        json_t *report =
            json_of(FERRY("bench", "--device", *device, "--size", "3.000001 MB", "--json"));
        cr_assert_str_eq(text_field(json_object_get(report, "machine"), "device"), *device);
        expect_all_cases(report, odd);
    }
}

Test(bench, checks_memory_that_is_larger_than_its_window)
{
    some_driven_device();
    json_t *report = json_of(FERRY("bench", "file-cached", "--size", "257MiB", "--json"));
    cr_assert_eq(entries_for(report, "results", "file-cached"), 1);
}

Test(bench, runs_only_the_cases_asked_for)
{
    some_driven_device();
    const outcome *result = expect_success(FERRY("bench", "pageable", "--size", "64k"));
    expect_mention(result->out, "pageable");
    expect_mention(result->out, "64 KiB");
    cr_assert_null(strstr(result->out, "file-cached"));
}

Test(bench, checks_faces_that_cross_its_window)
{
    json_t *report = json_of(
        FERRY("bench", "halo", "--device", "host", "--quick", "--size", "260MiB", "--json"));
    cr_assert_eq(entries_for(report, "results", "halo"), 6);
}

static void expect_skip(json_t *report, const char *reason)
{
    cr_assert_eq(json_array_size(array_field(report, "results")), 0);
    json_t *skipped = array_field(report, "skipped");
    cr_assert_gt(json_array_size(skipped), 0);
    for (size_t i = 0; i < json_array_size(skipped); i++)
        expect_mention(text_field(json_array_get(skipped, i), "reason"), reason);
}

Test(bench, without_a_driver_the_relay_is_skipped_with_a_reason)
{
    const launch how = {.words = WORDS("ferry", "bench", "relay", "--json"),
                        .variable = "FERRY_BACKENDS=host"};
    expect_skip(json_of(run(how)), "needs");
}

Test(bench, on_the_host_launches_are_skipped_with_a_reason)
{
    expect_skip(json_of(FERRY("bench", "launch", "--device", "host", "--json")), "CUDA or OpenCL");
}

Test(bench, launches_at_least_once_and_under_a_trace)
{
    const launch how = {.words = WORDS("ferry", "bench", "launch", "--device", some_driven_device(),
                                       "--size", "1", "--json"),
                        .variable = "FERRY_TRACE=trace.json"};
    expect_rows(expect_sound(json_of(run(how))), "launch", sizeof(uint64_t), 1);
    cr_assert_gt(status_of("trace.json").st_size, 0);
}

Test(bench, a_list_of_devices_is_refused)
{
    need_device("opencl", 1);
    expect_failure(FERRY("bench", "--quick", "--device", "opencl:0,opencl:1"), 2, "one device");
}

Test(bench, a_file_in_memory_does_not_pass_for_a_disk)
{
    struct statfs system;
    if (statfs("/dev/shm", &system) != 0 || system.f_type != TMPFS_MAGIC)
        cr_skip_test("/dev/shm is no tmpfs");
    const launch how = {
        .words = WORDS("ferry", "bench", "file-cold", "file-write", "--size", "64k", "--json"),
        .variable = "TMPDIR=/dev/shm"};
    expect_skip(json_of(run(how)), "needs");
}

Test(bench, the_test_double_is_checked_but_not_measured)
{
    use_the_double();
    expect_all_cases(
        json_of(FERRY("bench", "--device", "cuda:0", "--quick", "--size", "3000001", "--json")),
        quick_odd);
    const outcome *result = FERRY("bench", "pinned", "--device", "cuda:0");
    cr_assert_eq(result->status, 1);
    expect_mention(result->err, "test double");
}

Test(bench, a_failed_case_fails_the_run_but_not_the_other_cases)
{
    some_driven_device();
    const outcome *result =
        run((launch){.words = WORDS("ferry", "bench", "file-cached", "pinned", "--size", "64k"),
                     .variable = "TMPDIR=absent"});
    cr_assert_eq(result->status, 1);
    expect_mention(result->err, "TMPDIR");
    expect_mention(result->out, "64 KiB");
}

Test(bench, a_missing_device_is_a_failure)
{
    expect_failure(FERRY("bench", "--quick", "--device", "cuda:99"), 1, "ferry devices");
}

Test(bench, pinned_and_pageable_add_the_smaller_sizes)
{
    json_t *report = quickly("pinned", "host", "17MiB");
    expect_rows(report, "pinned", MIB, 2);
    expect_rows(report, "pinned", 16 * MIB, 2);
    cr_assert_eq(entries_for(report, "results", "pinned"), 6);
    report = quickly("pageable", "host", "17MiB");
    expect_rows(report, "pageable", 16 * MIB, 2);
    cr_assert_eq(entries_for(report, "results", "pageable"), 4);
}

Test(bench, the_sweep_climbs_by_fours_to_the_size)
{
    json_t *report = quickly("sweep", "host", "100k");
    for (size_t bytes = PAGE; bytes <= 16 * PAGE; bytes *= 4)
        expect_rows(report, "sweep", bytes, 2);
    expect_rows(report, "sweep", 25 * PAGE, 2);
    cr_assert_eq(entries_for(report, "results", "sweep"), 8);
}

Test(bench, duplex_counts_both_directions_and_needs_a_link)
{
    expect_skip(quickly("duplex", "host", "64k"), "CUDA or OpenCL");
    expect_rows(quickly("duplex", some_driven_device(), "64k"), "duplex", 32 * PAGE, 1);
}

Test(bench, pin_takes_at_least_a_block_of_its_own_and_needs_a_gpu)
{
    expect_skip(quickly("pin", "host", "1"), "GPU");
    use_the_double();
    expect_rows(quickly("pin", "cuda:0", "1"), "pin", 2 * MIB, 1);
}

Test(bench, pool_skips_a_size_that_the_pool_would_not_keep)
{
    expect_rows(quickly("pool", "host", "1"), "pool", 1, 2);
    expect_skip(json_of(FERRY("bench", "pool", "--device", "host", "--size", "5GiB", "--json")),
                "--size");
}

Test(bench, a_small_roundtrip_settles_in_host_pages)
{
    use_the_double();
    cr_assert_str_eq(text_of_row(quickly("roundtrip", "cuda:0", "4k"), 0, "route"), "alias");
}

Test(bench, latency_has_a_launch_only_where_there_is_a_driver)
{
    cr_assert_eq(entries_for(quickly("latency", "host", "8"), "results", "latency"), 2);
    cr_assert_str_eq(text_of_row(quickly("latency", some_driven_device(), "8"), 2, "variant"),
                     "launch");
}

Test(bench, the_relay_is_held_to_raw_duplex)
{
    need_device("opencl", 1);
    const launch how = {.words = WORDS("ferry", "bench", "relay", "--device", "opencl:0", "--size",
                                       "64k", "--json"),
                        .variable = "FERRY_BACKENDS=host,opencl"};
    expect_mention(text_of_row(expect_sound(json_of(run(how))), 1, "baseline_name"), "duplex");
}

Test(bench, the_matrix_has_every_gpu_each_way)
{
    use_the_double();
    setenv("FERRY_DOUBLE_GPUS", "3", 1);
    json_t *report = quickly("numa", "cuda:1", "64k");
    if (entries_for(report, "skipped", "numa"))
        cr_skip_test("memory policies are refused here");
    cr_assert_eq(entries_for(report, "results", "numa") % 6, 0);
    cr_assert_str_eq(text_of_row(report, 0, "to"), "cuda:0");
    cr_assert_str_eq(text_of_row(report, 5, "from"), "cuda:2");
    expect_mention(text_of_row(report, 5, "variant"), "node ");
}

static json_t *peer_result(json_t *report, const char *variant, const char *from, const char *to)
{
    json_t *results = array_field(report, "results");
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *result = json_array_get(results, i);
        if (!strcmp(text_field(result, "variant"), variant) &&
            !strcmp(text_field(result, "from"), from) && !strcmp(text_field(result, "to"), to))
            return result;
    }
    cr_assert_fail("no result '%s' from %s to %s", variant, from, to);
    return NULL;
}

Test(bench, peers_has_every_pair_and_relays_where_there_is_no_link)
{
    use_the_double();
    setenv("FERRY_DOUBLE_GPUS", "3", 1);
    setenv("FERRY_DOUBLE_PEERS", "0=1,1-2", 1);
    json_t *report = quickly("peers", "cuda:2", "5001");
    expect_rows(report, "peers", 5001, 6 + 6);
    expect_rows(report, "peers", 10002, 3 + 2); /* only cuda:1 has several peers */
    expect_rows(report, "peers", 8, 6);
    for (const char *const *kind = WORDS("write", "read", "both ways", "latency"); *kind; kind++) {
        cr_assert_str_eq(text_field(peer_result(report, *kind, "cuda:0", "cuda:1"), "route"),
                         "peer");
        cr_assert_str_eq(text_field(peer_result(report, *kind, "cuda:0", "cuda:2"), "route"),
                         "relay");
    }
    peer_result(report, "all to one", "cuda:*", "cuda:1");
    peer_result(report, "one to all", "cuda:1", "cuda:*");

    setenv("FERRY_PEERS", "off", 1);
    cr_assert_str_eq(text_of_row(quickly("peers", "cuda:0", "4k"), 0, "route"), "relay");

    setenv("FERRY_DOUBLE_GPUS", "1", 1);
    unsetenv("FERRY_DOUBLE_PEERS");
    expect_skip(quickly("peers", "cuda:0", "4k"), "two CUDA GPUs");
}

Test(bench, ipc_reads_and_writes_another_process_s_memory_and_leaves_the_trace_alone)
{
    expect_skip(quickly("ipc", "host", "4k"), "CUDA GPU");
    use_the_double();
    setenv("FERRY_TRACE", "trace.json", 1);
    json_t *report = quickly("ipc", "cuda:1", "5001");
    expect_rows(report, "ipc", 5001, 2);
    cr_assert_str_eq(text_of_row(report, 1, "variant"), "write");
    expect_entries(".", 1);
}

static void expect_dot_products(const char *device, const char *baseline)
{
    json_t *report = quickly("reduce", device, "600001");
    if (entries_for(report, "skipped", "reduce") && !strcmp(device, "host"))
        cr_skip_test("libgomp is not installed");
    expect_rows(report, "reduce", MIB, 1);
    expect_rows(report, "reduce", 1200000, 1);
    expect_mention(text_of_row(report, 0, "baseline_name"), baseline);
    expect_rows(quickly("reduce", device, "1"), "reduce", 2 * sizeof(double), 1);
}

Test(bench, reduce_is_held_to_cublas_and_on_the_host_to_openmp)
{
    expect_dot_products("host", "OpenMP");
    use_the_double();
    expect_dot_products("cuda:1", "cublas");
}

/* The case fails unless each side agrees with a solver on the host. */
Test(bench, the_solver_is_held_to_a_stream_and_to_a_graph)
{
    expect_skip(quickly("solver", "host", "4k"), "CUDA GPU");
    use_the_double();
    json_t *report = quickly("solver", "cuda:1", "11000");
    expect_rows(report, "solver", sizeof(double) * 37 * 37, 2);
    expect_mention(text_of_row(report, 0, "baseline_name"), "on a stream");
    expect_mention(text_of_row(report, 1, "baseline_name"), "in a graph");
}

Test(bench, all_gpus_counts_the_bytes_of_each)
{
    use_the_double();
    setenv("FERRY_DOUBLE_GPUS", "3", 1);
    json_t *report = quickly("all-gpus", "cuda:0", "4k");
    expect_rows(report, "all-gpus", 3 * PAGE, 2);
    cr_assert_str_eq(text_of_row(report, 1, "variant"), "3 at once");
}

Test(bench, few_cpus_has_idle_and_busy_rows_for_each_count)
{
    if (!few_cpus_rows())
        cr_skip_test("it needs two CPUs");
    json_t *report = quickly("few-cpus", some_driven_device(), "4k");
    expect_rows(report, "few-cpus", PAGE, few_cpus_rows());
    cr_assert_str_eq(text_of_row(report, 0, "to"), some_driven_device());
    cr_assert_str_eq(text_of_row(report, 2, "variant"), "pageable, 2 CPUs, 1 busy");
    cr_assert_str_eq(text_of_row(report, 4, "variant"), "pageable, 2 CPUs, 2 busy");
    cr_assert_str_eq(text_of_row(report, 6, "variant"), "file-cached, 2 CPUs");
}

Test(bench, on_one_cpu_few_cpus_is_skipped_and_scaling_has_one_thread)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    expect_skip(quickly("few-cpus", "host", "4k"), "two CPUs");
    cr_assert_str_eq(text_of_row(quickly("scaling", "host", "4k"), 2, "variant"), "1 thread");
}

Test(bench, starpu_prints_nothing_and_leaves_no_files)
{
    setenv("HOME", ".", 1);
    setenv("TMPDIR", ".", 1);
    /* A driver would make its cache there, whether Ferry, StarPU or its hwloc loads it. */
    setenv("FERRY_BACKENDS", "host", 1);
    setenv("HWLOC_PLUGINS_PATH", ".", 1);
    setenv("OCL_ICD_VENDORS", ".", 1);
    unsetenv("OCL_ICD_FILENAMES");
    const outcome *result = FERRY("bench", "task", "--device", "host", "--size", "64k", "--json");
    cr_assert_str_empty(result->err);
    json_t *report = expect_sound(json_of(result));
    expect_entries(".", 0);
    if (entries_for(report, "skipped", "task"))
        expect_skip(report, "StarPU");
    else
        cr_assert_str_eq(text_of_row(report, 1, "variant"), "with a host read");
}

Test(bench, scaling_runs_on_the_host_and_names_both_counts)
{
    json_t *report = quickly("scaling", some_driven_device(), "1200k");
    cr_assert_str_eq(text_of_row(report, 0, "to"), "host");
    cr_assert_str_eq(text_of_row(report, 0, "variant"), "300 buffers");
    expect_mention(text_of_row(report, 0, "baseline_name"), " 3 live buffers");
    cr_assert_str_eq(text_of_row(report, 1, "variant"), "300 ranges");
}
