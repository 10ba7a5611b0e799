/* Plain copies between the host and a device, which many cases are made of. */
#ifndef BENCH_COPIES_H
#define BENCH_COPIES_H

#include "bench/case.h"

typedef enum copies_through {
    COPIES_FERRY,
    COPIES_RAW,
} copies_through;

/* A side that copies pinned memory of the run's size to the rig. */
bool copies_upload(bench_run *run, copies_through through, bench_rig *rig, bench_side *side);

/* The same, with the pinned memory on a NUMA node. */
bool copies_upload_from(bench_run *run, copies_through through, bench_rig *rig, unsigned node,
                        bench_side *side);

/* A side of two such legs, of which the second goes the other way. */
bool copies_duplex(bench_run *run, copies_through through, bench_rig *up, bench_rig *down,
                   bench_side legs[2]);

/* Contests that copy to the run's rig. In the second, both sides use the same pages. */
bool copies_pinned(bench_run *run, bench_contest *contest);
bool copies_pageable(bench_run *run, bench_contest *contest);

/* Compares such a contest and its reverse, on the first `bytes` of its memories. */
bool copies_compare_each_way(bench_run *run, const bench_contest *contest, size_t bytes);

/* The same at those of `sizes` that are below the run's, and then at that. The list ends with 0. */
bool copies_compare_sizes(bench_run *run, const bench_contest *contest, const size_t *sizes);

#endif
