/*
 * What a case is written with. A case makes one or more comparisons. Each has two sides, Ferry and
 * a baseline, which do the same job and are timed in alternating repetitions.
 *
 * To add a case, give it a file in cases/, declare it below, and list it in suite.c and
 * CMakeLists.txt.
 */
#ifndef BENCH_CASE_H
#define BENCH_CASE_H

#include "bench/bench.h"
#include "bench/failure.h"
#include "bench/memory.h"

#define BENCH_KIB ((size_t)1 << 10)
#define BENCH_MIB ((size_t)1 << 20)
#define BENCH_GIB ((size_t)1 << 30)
#define BENCH_PAGE (4 * BENCH_KIB)

extern const bench_case bench_pinned, bench_duplex, bench_pageable, bench_sweep, bench_fresh,
    bench_pin, bench_pool, bench_scatter, bench_halo, bench_roundtrip, bench_launch, bench_latency,
    bench_file_cached, bench_file_cold, bench_file_write, bench_relay, bench_numa, bench_all_gpus,
    bench_few_cpus, bench_task, bench_scaling, bench_device, bench_peers, bench_ipc, bench_native,
    bench_reduce, bench_replay, bench_solver;

/* One run of one case, or of a part of it. */
struct bench_run {
    bench_target *target;
    size_t bytes;
    bool quick;
    bench_barrier barrier;
    bench_report *report;
    const char *variant;              /* of the results that have none of their own */
    struct bench_resource *resources; /* the memory and targets that it owns, newest first */
};

/* A part adds to the same report, and has resources of its own. */
bench_run bench_run_part(const bench_run *run);
void bench_run_end(bench_run *run);

/* These last until the run ends, and are NULL on failure. bench_alloc uses the run's size. */
bench_memory *bench_alloc(bench_run *run, bench_target *target, memory_kind kind);
bench_memory *bench_alloc_bytes(bench_run *run, bench_target *target, memory_kind kind,
                                size_t bytes);
bench_memory *bench_pin_on_node(bench_run *run, bench_target *target, unsigned node);
bench_target *bench_open_target(bench_run *run, ferry_context *context, const char *selector);
bench_target *bench_open_beside(bench_run *run, const bench_target *first);

/* The run's size in pages, and at least 1. Cases take it as their count of launches or pieces. */
size_t bench_count(const bench_run *run);

/* Skips a case that this machine cannot run, and drops its results. Returns true. */
bool bench_skip(bench_run *run, const char *reason);

/* Text for a result, which lasts as long as the process. */
const char *bench_label(const char *format, ...) __attribute__((format(printf, 1, 2)));

/*
 * Ferry's or the baseline's way to do the job. `iterate` is timed: it does the job once, and
 * returns when the last byte has arrived.
 */
typedef struct bench_side {
    bool (*iterate)(const struct bench_side *side);
    const bench_memory *to;   /* cleared before a repetition and checked after it; may be NULL */
    const bench_memory *from; /* filled with the pattern; may be NULL */
    const bench_target *on;   /* whose queue or stream makes a plain copy; NULL for the default */
    void *state;
    size_t operations;             /* in one iteration; 0 means 1 */
    size_t repeats;                /* how many more times a plain copy is queued before the wait */
    const struct bench_side *next; /* another copy that runs at the same time, or NULL */
} bench_side;

typedef enum bench_unit {
    BENCH_GB_PER_S,
    BENCH_LAUNCHES_PER_MS,
    BENCH_MICROSECONDS, /* for each operation */
} bench_unit;

typedef struct bench_comparison {
    bench_side ferry, baseline;
    const char *baseline_name;
    /* Ferry must move every byte by this route. With FERRY_ROUTE_ANY it must move none. */
    ferry_route route;
    ferry_engine engine;

    /* The rest may be left out. */
    bool (*prepare)(const bench_side *side); /* before each repetition, untimed */
    bool (*verify)(const bench_side *side);  /* after it, for an effect that `to` does not show */
    const char *from, *to; /* by default where Ferry's ends are, and "file" for a missing one */
    const char *variant;
    bench_unit unit;
    size_t bytes;               /* of one iteration; 0 means the run's size */
    const bench_pieces *pieces; /* if only these move, and the rest of `to` stays clear */
    bool sources_filled;        /* the case fills them itself */
    bool round_trip;            /* the bytes take the route twice */
    bool is_short;              /* an iteration may take microseconds, so time several */
} bench_comparison;

/* Times both sides in turn, checks each repetition, and adds a result to the report. */
bool bench_compare(bench_run *run, const bench_comparison *comparison);

#endif
