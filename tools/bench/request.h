/* What the command line of `ferry bench` asks for. */
#ifndef TOOLS_BENCH_REQUEST_H
#define TOOLS_BENCH_REQUEST_H

#include "tools/command.h"

#include <stddef.h>

#define QUICK_BYTES ((size_t)16 << 20)

typedef struct bench_request {
    char **names; /* of the cases; none means all */
    int name_count;
    const char *selector, *save, *input, *compare, *svg; /* NULL if not given */
    size_t bytes;                                        /* 0 leaves it to each case */
    bool quick, json, csv;
} bench_request;

exit_code parse_bench_request(int argc, char **argv, bench_request *asked);

bool wants_case(const bench_request *asked, const char *name);

/* Whether standard output is left for the table. */
bool wants_table(const bench_request *asked);

#endif
