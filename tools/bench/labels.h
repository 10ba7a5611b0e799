/* The words and figures that the table and the chart share. */
#ifndef TOOLS_BENCH_LABELS_H
#define TOOLS_BENCH_LABELS_H

#include "tools/bench/record.h"

/* About three significant digits: "0.00123", "45.6", "7890", "12.3k", "4.56M". */
phrase figure(double value);

/* "1.25x", or "-" without a baseline. */
phrase ratio_label(const result_row *row);

/* What tells a case's rows apart, but for their size: "host -> cuda:0, prepared". */
phrase way_label(const result_row *row);

/* "against cuMemcpy". */
phrase baseline_label(const result_row *row);

/* Any field of the machine, or "unknown". */
phrase machine_field(const record *run, const char *key);

phrase host_summary(const record *run);
phrase device_summary(const record *run);
phrase library_summary(const record *run);

#endif
