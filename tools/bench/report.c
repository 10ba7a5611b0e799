/* Prints finished runs in the form that was asked for, and judges them against an older one. */
#include "tools/bench/labels.h"
#include "tools/bench/outputs.h"
#include "tools/bench/suspects.h"
#include "tools/json.h"
#include "tools/terminal.h"

#include <stdlib.h>

static bool print_tables(const run_list *now, bool shown)
{
    for (const record *run = now->runs; run < now->runs + now->count; run++) {
        if (!shown) {
            fputs(run > now->runs ? "\n" : "", stdout);
            print_heading(run);
            if (!print_cases(run, 0))
                return false;
        }
        print_skips(stdout, run);
    }
    return true;
}

/* `found` is NULL without --compare. */
static bool print_runs(const bench_request *asked, const run_list *now, bool shown,
                       const comparison *found, size_t old_count, json_t *suspects)
{
    if (asked->json)
        return print_json(runs_json(now, found, suspects));
    if (wants_table(asked)) {
        /* The tables of a cluster's saved runs would bury the few slow results. */
        bool only_changes = found && asked->input && now->count > 1;
        return (only_changes || print_tables(now, shown)) &&
               (!found ||
                (print_changes(found, now->count, old_count) && print_suspects(suspects)));
    }
    for (size_t i = 0; i < now->count; i++)
        print_skips(stderr, &now->runs[i]);
    if (found)
        print_differences(stderr, found, now->count);
    return !asked->csv || print_csv(runs_json(now, found, suspects));
}

/* A rank may have left all of the cases to rank 0. */
static bool has_matches(const comparison *found, size_t count)
{
    if (count_matches(found) || (!found->now->row_count && rank_of(found->now) > 0))
        return true;
    return report_error("no result%s is also in '%s'; compare runs of the same cases and sizes",
                        count > 1 ? text_format(" of %s", run_label(found->now).text).text : "",
                        found->path);
}

static bool passes(const comparison *found, size_t count)
{
    size_t regressions = 0;
    bool matched = true;
    for (size_t i = 0; i < count; i++) {
        regressions += count_regressions(&found[i]);
        matched &= has_matches(&found[i], count);
    }
    if (regressions)
        report_error("%s against '%s'", counted(regressions, "regression").text, found->path);
    return matched && !regressions;
}

static bool print_compared(const bench_request *asked, const run_list *now, bool shown,
                           const record *old, size_t old_count)
{
    comparison *found = calloc(now->count, sizeof *found);
    if (!found)
        return report_error("out of memory");
    bool passed = true, among_many = now->count > 1 || old_count > 1;
    for (size_t i = 0; passed && i < now->count; i++)
        passed = compare_runs(&now->runs[i], old, asked->compare, among_many, &found[i]);
    json_t *suspects = passed ? find_suspects(found, now->count) : NULL;
    passed = passed && (suspects ? print_runs(asked, now, shown, found, old_count, suspects)
                                 : report_error("out of memory"));
    fflush(stdout); /* so that in a shared log the messages come last */
    passed = passed && passes(found, now->count);
    json_decref(suspects);
    for (size_t i = 0; i < now->count; i++)
        comparison_close(&found[i]);
    free(found);
    return passed;
}

bool report_runs(const bench_request *asked, const run_list *now, bool shown, const record *old,
                 size_t old_count)
{
    bool passed = asked->compare ? print_compared(asked, now, shown, old, old_count)
                                 : print_runs(asked, now, shown, NULL, 0, NULL);
    for (size_t i = 0; i < now->count; i++)
        passed &= json_array_size(now->runs[i].failed) == 0;
    return passed;
}
