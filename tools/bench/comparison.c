#include "tools/bench/comparison.h"

#include "tools/bench/labels.h"
#include "tools/terminal.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The smallest margin. Two runs differ by more than the repetitions within one run suggest. */
#define LEAST_CHANGE 0.10
/*
 * Clocks, heat and other jobs slow both sides by less than this. A fault such as a narrow link
 * slows them by more.
 */
#define LEAST_MACHINE_CHANGE 0.25

static double speedup(const result_row *row, double now, double old)
{
    return is_duration(row) ? old / now : now / old;
}

/*
 * Noise is the distance from the median to the fastest repetition. The slowest is ignored, since
 * one interrupted repetition would widen the margin and hide a regression.
 */
static double noise_of(const result_row *row)
{
    double fastest = is_duration(row) ? row->ferry.low : row->ferry.high;
    return 1 - speedup(row, row->ferry.median, fastest);
}

static bool share_baseline(const result_row *now, const result_row *old)
{
    return now->ratio > 0 && old->ratio > 0 && strcmp(now->baseline_name, old->baseline_name) == 0;
}

static void set_verdict(change *pair)
{
    const result_row *now = pair->now, *old = pair->old;
    pair->speedup = speedup(now, now->ferry.median, old->ferry.median);
    if (share_baseline(now, old))
        pair->baseline_speedup = speedup(now, now->baseline.median, old->baseline.median);

    double limit = fmin(1 - LEAST_CHANGE, (1 - noise_of(now)) * (1 - noise_of(old)));
    bool ratio_held = pair->baseline_speedup > 0 && pair->speedup / pair->baseline_speedup >= limit;
    if (pair->speedup >= limit)
        pair->verdict = 1 / pair->speedup < limit ? CHANGE_IMPROVED : CHANGE_UNCHANGED;
    else if (!ratio_held)
        pair->verdict = CHANGE_REGRESSED;
    else if (pair->speedup < 1 - LEAST_MACHINE_CHANGE)
        pair->verdict = CHANGE_MACHINE_SLOWER;
    else
        pair->verdict = CHANGE_DRIFTED;
}

static change match_row(const result_row *row, const record *old, bool *taken)
{
    change pair = {.now = row, .verdict = CHANGE_NEW};
    for (size_t i = 0; i < old->row_count && !pair.old; i++) {
        if (taken[i] || strcmp(row->identity, old->rows[i].identity) != 0)
            continue;
        taken[i] = true;
        pair.old = &old->rows[i];
        set_verdict(&pair);
    }
    return pair;
}

static bool is_left_to_rank_0(const record *run, const char *name)
{
    const bench_case *known = bench_find_case(name);
    return rank_of(run) > 0 && known && known->whole_machine;
}

static void list_changes(comparison *found, bool *taken)
{
    const record *now = found->now, *old = found->old;
    for (size_t i = 0; i < now->row_count; i++)
        found->changes[found->change_count++] = match_row(&now->rows[i], old, taken);
    for (size_t i = 0; i < old->row_count; i++)
        if (!taken[i] && !is_left_to_rank_0(now, old->rows[i].name))
            found->changes[found->change_count++] =
                (change){.old = &old->rows[i], .verdict = CHANGE_VANISHED};
    for (size_t i = 0; i < found->change_count; i++)
        found->counts[found->changes[i].verdict]++;
}

static void list_differences(comparison *found, bool among_many)
{
    static const char *const keys[] = {"name",          "device",         "cpu_model", "cpu_count",
                                       "device_name",   "device_version", "kernel",    "engine",
                                       "ferry_version", "rank_count"};
    const char **next = found->differences;
    /* Among many runs, the first two differ as a matter of course. */
    for (size_t i = among_many ? 2 : 0; i < sizeof keys / sizeof *keys; i++)
        if (strcmp(machine_field(found->now, keys[i]).text,
                   machine_field(found->old, keys[i]).text) != 0)
            *next++ = keys[i];
}

bool compare_runs(const record *now, const record *old, const char *path, bool among_many,
                  comparison *found)
{
    *found = (comparison){.path = path, .now = now, .old = old};
    found->changes = calloc(now->row_count + old->row_count + 1, sizeof *found->changes);
    bool *taken = calloc(old->row_count + 1, sizeof *taken);
    bool allocated = found->changes && taken;
    if (allocated) {
        list_changes(found, taken);
        list_differences(found, among_many);
    }
    free(taken);
    return allocated || report_error("out of memory");
}

void comparison_close(comparison *found)
{
    free(found->changes);
}

bool is_regression(change_verdict verdict)
{
    return verdict == CHANGE_REGRESSED || verdict == CHANGE_MACHINE_SLOWER;
}

size_t count_regressions(const comparison *found)
{
    return found->counts[CHANGE_REGRESSED] + found->counts[CHANGE_MACHINE_SLOWER];
}

size_t count_matches(const comparison *found)
{
    return found->change_count - found->counts[CHANGE_NEW] - found->counts[CHANGE_VANISHED];
}

const char *verdict_name(change_verdict verdict)
{
    static const char *const names[] = {
        [CHANGE_REGRESSED] = "regressed",
        [CHANGE_MACHINE_SLOWER] = "machine_slower",
        [CHANGE_DRIFTED] = "drifted",
        [CHANGE_VANISHED] = "vanished",
        [CHANGE_NEW] = "new",
        [CHANGE_IMPROVED] = "improved",
        [CHANGE_UNCHANGED] = "unchanged",
    };
    return names[verdict];
}
