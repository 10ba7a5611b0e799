/* Runs the cases of bench/ on this machine, and records their results. */
#include "tools/bench/outputs.h"
#include "tools/bench/sources.h"
#include "tools/json.h"
#include "tools/selector.h"
#include "tools/terminal.h"

#include <sys/utsname.h>

static json_t *machine_json(ferry_context *context, ferry_device *device, const rank_group *ranks)
{
    const ferry_hardware *host = ferry_hardware_at(context, 0);
    const ferry_hardware *measured = ferry_device_hardware(device);
    bool is_rank = ranks->job.is_parallel;
    struct utsname system;
    uname(&system);
    return json_object_of((json_field[]){
        {"name", json_text(system.nodename)},
        {"cpu_model", json_text_unless(host->name, "unknown")},
        {"cpu_count", json_integer(host->compute_units)},
        {"device", json_text(measured->selector)},
        {"device_name", json_text(measured->name)},
        {"device_version", json_text(measured->version)},
        {"kernel", json_text(system.release)},
        {"engine", json_text(ferry_engine_name(ferry_context_engine(context)))},
        {"ferry_version", json_text(ferry_version())},
        {"device_pci", json_text(measured->pci)},
        {"rank", is_rank ? json_integer(ranks->job.rank) : json_null()},
        {"rank_count", is_rank ? json_integer(ranks->joined) : json_null()},
        {0},
    });
}

static json_t *result_json(const record *run, const bench_case *which, const bench_result *result)
{
    return json_object_of((json_field[]){
        {"case", json_text(which->name)},
        {"variant", json_text(result->variant)},
        {"device", json_text(which->on_host ? "host" : text_at(run->machine, "device"))},
        {"from", json_text(result->from)},
        {"to", json_text(result->to)},
        {"bytes", json_integer((json_int_t)result->bytes)},
        {"ferry", json_real(result->ferry.median)},
        {"ferry_min", json_real(result->ferry.low)},
        {"ferry_max", json_real(result->ferry.high)},
        {"baseline", json_real(result->baseline.median)},
        {"baseline_min", json_real(result->baseline.low)},
        {"baseline_max", json_real(result->baseline.high)},
        {"baseline_name", json_text(result->baseline_name)},
        {"unit", json_text(result->unit)},
        {"ratio", json_real(result->ratio)},
        {"pair_count", json_integer(BENCH_PAIRS)},
        {"route", result->route == FERRY_ROUTE_ANY ? json_null()
                                                   : json_text(ferry_route_name(result->route))},
        {"engine", json_text(ferry_engine_name(result->engine))},
        {0},
    });
}

static bool add_reason(json_t *list, const char *name, const char *reason)
{
    json_t *entry = json_pack("{s:s, s:o}", "case", name, "reason", json_text(reason));
    return json_array_append_new(list, entry) == 0 || report_error("out of memory");
}

static bool add_failure(record *run, const char *name, const char *reason)
{
    report_failed_case(rank_of(run) >= 0 ? run : NULL, name, reason);
    return add_reason(run->failed, name, reason);
}

static bool add_report(record *run, const bench_case *which, const bench_report *report)
{
    const char *name = which->name;
    for (size_t i = 0; i < report->result_count; i++) {
        json_t *fields = result_json(run, which, &report->results[i]);
        short_text problem = {"a result is not finite, or memory ran out"};
        bool added = fields && record_add(run, fields, &problem);
        json_decref(fields);
        if (!added)
            return add_failure(run, name, problem.text);
    }
    if (report->verdict == BENCH_FAILED)
        return add_failure(run, name, report->reason);
    return report->verdict != BENCH_SKIPPED || add_reason(run->skipped, name, report->reason);
}

static void wait_for_ranks(void *ranks)
{
    ranks_step(ranks);
}

static bool run_case(const bench_request *asked, const bench_job *job, bench_suite *suite,
                     const bench_case *which, record *run)
{
    if (which->whole_machine && job->rank > 0)
        return add_reason(run->skipped, which->name, "rank 0 measures it for the whole machine");
    bench_report report;
    fflush(stdout); /* a pipe or a log shows what is finished, too */
    if (!job->is_parallel)
        show_progress("Measuring %s...", which->name);
    bench_suite_run(suite, which, asked->bytes ? asked->bytes : which->bytes, &report);
    clear_progress();
    return add_report(run, which, &report);
}

static bool run_cases(const bench_request *asked, rank_group *ranks, bool show,
                      ferry_device *device, record *run)
{
    ferry_context *context = ferry_device_context(device);
    if (!run || !record_open(run, machine_json(context, device, ranks), asked->quick))
        return false;
    if (show)
        print_heading(run);
    bench_suite *suite =
        bench_suite_create(context, device, asked->quick, (bench_barrier){wait_for_ranks, ranks});
    bool recorded = suite || report_error("out of memory");
    for (size_t i = 0; recorded && bench_cases[i]; i++) {
        size_t first = run->row_count;
        if (!wants_case(asked, bench_cases[i]->name))
            continue;
        recorded = run_case(asked, &ranks->job, suite, bench_cases[i], run) &&
                   (!show || print_cases(run, first));
        ranks_finish_case(ranks);
    }
    bench_suite_destroy(suite);
    return recorded;
}

/* Each baseline works on one piece of hardware, so a device of several has none. */
static exit_code open_one(ferry_context *context, const char *selector, ferry_device **device)
{
    if (!selector)
        return succeeded(bench_open_default_device(context, device)) ? EXIT_OK : EXIT_FAILED;
    exit_code code = open_selected(context, selector, device);
    if (code == EXIT_OK && ferry_device_member_count(*device) > 1)
        return usage_error("--device takes one device, not a list; measure each by itself");
    return code;
}

exit_code measure_run(const bench_request *asked, rank_group *ranks, bool show, run_list *list)
{
    short_text placed = {""};
    if (ranks->job.ranks > 1 && !asked->selector && !place_rank(&ranks->job, &placed))
        return EXIT_FAILED;
    ferry_context *context = NULL;
    ferry_device *device = NULL;
    if (!succeeded(ferry_context_create(NULL, &context)))
        return EXIT_FAILED;
    exit_code code = open_one(context, *placed.text ? placed.text : asked->selector, &device);
    if (code == EXIT_OK && !run_cases(asked, ranks, show, device, run_list_add(list)))
        code = EXIT_FAILED;
    ferry_device_release(device);
    ferry_context_release(context);
    return code;
}
