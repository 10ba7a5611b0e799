/* This process as one rank of a parallel job. */
#ifndef TOOLS_BENCH_JOB_H
#define TOOLS_BENCH_JOB_H

#include "tools/bench/request.h"
#include "tools/short_text.h"

#include <stdint.h>

typedef struct bench_job {
    unsigned rank, ranks; /* on this machine */
    bool spans_machines;
    bool is_parallel; /* here or across machines */
    uint64_t id;      /* the same in the ranks that were asked for the same cases and sizes */
    unsigned timeout_seconds; /* for the others to start */
} bench_job;

/* Outside a job this is rank 0 of 1. So it is, after a message, if the ranks cannot be told. */
bench_job read_bench_job(const bench_request *asked);

/* Binds the rank as `ferry run` does, and names its first GPU, or "" if it has none. */
bool place_rank(const bench_job *job, short_text *selector);

/* Prepares stdout and stderr for a launcher that merges them with other machines' and ranks'. */
void share_output(const bench_job *job, const bench_request *asked);

#endif
