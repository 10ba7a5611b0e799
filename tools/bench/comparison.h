/* What changed between two runs. */
#ifndef TOOLS_BENCH_COMPARISON_H
#define TOOLS_BENCH_COMPARISON_H

#include "tools/bench/record.h"

/* The worst first. */
typedef enum change_verdict {
    CHANGE_REGRESSED,
    CHANGE_MACHINE_SLOWER,
    CHANGE_DRIFTED,
    CHANGE_VANISHED,
    CHANGE_NEW,
    CHANGE_IMPROVED,
    CHANGE_UNCHANGED,
    CHANGE_VERDICT_COUNT,
} change_verdict;

typedef struct change {
    const result_row *now, *old; /* one is NULL for a row that is new or has vanished */
    change_verdict verdict;
    double speedup, baseline_speedup; /* above 1, faster than before; 0 if unknown */
} change;

/* Start it zeroed. */
typedef struct comparison {
    const char *path; /* of the old run */
    const record *now, *old;
    change *changes; /* one for each row of `now`, in order, then those that vanished */
    size_t change_count, counts[CHANGE_VERDICT_COUNT];
    const char *differences[16]; /* the fields of the machine that differ, ending with NULL */
} comparison;

/* Borrows its arguments. Reports a failure. */
bool compare_runs(const record *now, const record *old, const char *path, bool among_many,
                  comparison *found);
void comparison_close(comparison *found);

bool is_regression(change_verdict verdict);
size_t count_regressions(const comparison *found);
size_t count_matches(const comparison *found);

const char *verdict_name(change_verdict verdict);

#endif
