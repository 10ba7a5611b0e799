/* The ways to show a run. Failures are reported. */
#ifndef TOOLS_BENCH_OUTPUTS_H
#define TOOLS_BENCH_OUTPUTS_H

#include "tools/bench/comparison.h"
#include "tools/bench/request.h"

#include <stdio.h>

/* The table is printed in parts as cases finish. print_cases prints the rows from `first` on. */
void print_heading(const record *run);
bool print_cases(const record *run, size_t first);
void print_skips(FILE *stream, const record *run);

/* It names the run, unless that is NULL. */
void report_failed_case(const record *among_others, const char *name, const char *reason);

/* The rows of one case as matrices, if it is `numa` or `peers`. */
bool print_matrices(const result_row *rows, size_t count);

/* Of several runs, only the results that are slow or lost are listed. */
bool print_changes(const comparison *found, size_t count, size_t old_count);
void print_differences(FILE *stream, const comparison *found, size_t count);
bool print_suspects(const json_t *suspects);

/* What --json prints; NULL without memory. `found` is NULL, or has a comparison for each run. */
json_t *run_json(const record *run, const comparison *found, json_t *suspects);
json_t *runs_json(const run_list *list, const comparison *found, json_t *suspects);

/* Consumes what runs_json made. */
bool print_csv(json_t *document);

bool save_chart(const record *run, const char *path);

/* The second writes the run under a name that no other file in the directory has. */
bool prepare_directory(const char *directory);
bool save_in_directory(const record *run, const char *directory);

/*
 * Prints the runs as asked, and compares them with `old`, which stands for `old_count` runs.
 * `shown` says that their tables have been printed. False if a case failed or a result is slow.
 */
bool report_runs(const bench_request *asked, const run_list *now, bool shown, const record *old,
                 size_t old_count);

#endif
