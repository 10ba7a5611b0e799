/* Host kernels that do nothing but count in a buffer, so that a lost or early one shows. */
#ifndef BENCH_TALLY_H
#define BENCH_TALLY_H

#include "bench/rig.h"

#define TALLY_BYTES sizeof(uint64_t)

/* A queue that launches on its counters in turn. Zeroed, it is closed. */
typedef struct bench_tally {
    ferry_queue *queue;
    ferry_kernel *kernel;
    ferry_view *counters;
    size_t count;
    uint64_t launches; /* so far */
} bench_tally;

/* Leaves the counters to be set. Call tally_close afterwards, whether this succeeds or not. */
bool tally_open(bench_tally *tally, const bench_rig *host, size_t count);
void tally_close(bench_tally *tally);

/* Zeroes a counter, and keeps its buffer. */
bool tally_set_counter(bench_tally *tally, size_t index, ferry_view counter);

/* Instead, gives each counter a buffer of its own. */
bool tally_create_counters(bench_tally *tally);

/* These queue a write of zeros: to a view, and to a new buffer of a counter's size. */
bool tally_zero(const bench_tally *tally, ferry_view view);
bool tally_create_buffer(const bench_tally *tally, ferry_buffer **buffer);

/* The first does not wait; the second does, once. */
bool tally_launch(bench_tally *tally);
bool tally_run(bench_tally *tally, size_t launches);

/* Reads each counter through a lease, and fails unless it has had its share of the launches. */
bool tally_check(const bench_tally *tally);

#endif
