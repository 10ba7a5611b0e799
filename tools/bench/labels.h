/* The words and figures that the table and the chart share. */
#ifndef TOOLS_BENCH_LABELS_H
#define TOOLS_BENCH_LABELS_H

#include "tools/bench/record.h"

/* About three significant digits: "0.00123", "45.6", "7890", "12.3k", "4.56M". */
short_text figure(double value);

/* "1.25x", or "-" without a baseline. */
short_text ratio_label(const result_row *row);

/* A row's source, destination and variant, as in "host -> cuda:0, prepared". */
short_text ends_label(const result_row *row);

/* "against cuMemcpy". */
short_text baseline_label(const result_row *row);

/* Any field of the machine, or "unknown". */
short_text machine_field(const record *run, const char *key);

/* "node17", or "node17 rank 3". */
short_text run_label(const record *run);

/* The same for a file's name: "node17.rank3". */
short_text run_file_label(const record *run);

short_text host_summary(const record *run);
short_text device_summary(const record *run);
short_text library_summary(const record *run);

#endif
