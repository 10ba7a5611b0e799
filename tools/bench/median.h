/* The typical run among many. */
#ifndef TOOLS_BENCH_MEDIAN_H
#define TOOLS_BENCH_MEDIAN_H

#include "tools/bench/record.h"

/*
 * Fills a zeroed record, which the caller closes in any case. Each result is that of the run with
 * the median speed, and each field of the machine is the commonest. Reports a failure.
 */
bool median_of_runs(const run_list *all, record *median);

#endif
