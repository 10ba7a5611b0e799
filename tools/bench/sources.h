/* Where runs come from. Each adds to a list, which the caller closes in any case. */
#ifndef TOOLS_BENCH_SOURCES_H
#define TOOLS_BENCH_SOURCES_H

#include "tools/bench/ranks.h"
#include "tools/bench/record.h"
#include "tools/bench/request.h"

/*
 * With `show`, prints the table as cases finish. A failed case is reported and recorded. The ranks
 * keep in step.
 */
exit_code measure_run(const bench_request *asked, rank_group *ranks, bool show, run_list *list);

/* From a file or a directory. It keeps only the cases that are asked for, and reports a failure. */
bool load_runs(const bench_request *asked, const char *path, run_list *list);

/* The same from a document, which it consumes. `path` is for messages. */
bool take_runs(const bench_request *asked, const char *path, json_t *document, run_list *list);

#endif
