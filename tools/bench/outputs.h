/* The ways to show a run. Failures are reported. */
#ifndef TOOLS_BENCH_OUTPUTS_H
#define TOOLS_BENCH_OUTPUTS_H

#include "tools/bench/comparison.h"

#include <stdio.h>

/* The table is printed in parts as cases finish. print_cases prints the rows from `first` on. */
void print_heading(const record *run);
bool print_cases(const record *run, size_t first);
void print_skips(FILE *stream, const record *run);
void report_failed_case(const char *name, const char *reason);

/* The rows of one case as matrices, if it is `numa` or `peers`. */
bool print_matrices(const result_row *rows, size_t count);

bool print_changes(const comparison *found);
void print_differences(FILE *stream, const comparison *found);

/* What --json prints; NULL without memory. `found` may be NULL. */
json_t *run_json(const record *run, const comparison *found);

/* Consumes what run_json made. */
bool print_csv(json_t *document);

bool save_chart(const record *run, const char *path);

#endif
