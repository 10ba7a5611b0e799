/* Plain copies to, from and between devices, which many cases are made of. */
#ifndef BENCH_COPIES_H
#define BENCH_COPIES_H

#include "bench/case.h"

/* These are `iterate` functions. The blocking one needs the host at one end. */
bool bench_ferry_memcpy(const bench_side *side);
bool bench_raw_async(const bench_side *side);
bool bench_raw_blocking(const bench_side *side);

/* Swaps the side's source and destination. */
bench_side bench_reversed(bench_side side);

/* The route that Ferry announces for bench_ferry_memcpy on this side. */
bool bench_memcpy_route(const bench_side *side, ferry_route_info *info);

/* Makes the comparison expect the route that Ferry announces for these pieces. */
bool bench_expect_batch_route(const bench_run *run, bench_comparison *comparison,
                              const ferry_piece *pieces, size_t count);

typedef enum copies_api {
    COPIES_FERRY,
    COPIES_RAW,
} copies_api;

/* A side that copies pinned memory of the run's size to the target. */
bool copies_upload(bench_run *run, copies_api api, bench_target *target, bench_side *side);

/* The same, with the pinned memory on a NUMA node. */
bool copies_upload_from(bench_run *run, copies_api api, bench_target *target, unsigned node,
                        bench_side *side);

/* A side that copies device memory of the run's size, within a target or between two. */
bool copies_between(bench_run *run, copies_api api, bench_target *to, bench_target *from,
                    bench_side *side);

/* A side of two pinned copies, of which the second goes the other way. */
bool copies_duplex(bench_run *run, copies_api api, bench_target *up, bench_target *down,
                   bench_side copies[2]);

/* Comparisons that copy to the run's target. In the second, both sides use the same pages. */
bool copies_pinned(bench_run *run, bench_comparison *comparison);
bool copies_pageable(bench_run *run, bench_comparison *comparison);

/* Compares such a comparison and its reverse, on the first `bytes` of its memories. */
bool copies_compare_each_way(bench_run *run, const bench_comparison *comparison, size_t bytes);

/* The same at those of `sizes` that are below the run's, and then at that. The list ends with 0. */
bool copies_compare_sizes(bench_run *run, const bench_comparison *comparison, const size_t *sizes);

#endif
