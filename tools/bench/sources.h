/* Where a run comes from. Each fills a zeroed record, which the caller closes in any case. */
#ifndef TOOLS_BENCH_SOURCES_H
#define TOOLS_BENCH_SOURCES_H

#include "tools/bench/record.h"
#include "tools/bench/request.h"

/* Prints the table as cases finish, if it is wanted. A failed case is reported and recorded. */
exit_code measure_run(const bench_request *asked, record *run);

/* Keeps only the cases that are asked for. Reports a failure. */
bool load_run(const bench_request *asked, const char *path, record *run);

#endif
