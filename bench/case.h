/*
 * What a case is written with. To add one, give it a file in cases/, declare it below, and list it
 * in bench.c and CMakeLists.txt.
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

extern const bench_case bench_pinned, bench_duplex, bench_pageable, bench_sweep, bench_pin,
    bench_pool, bench_scatter, bench_halo, bench_roundtrip, bench_launch, bench_latency,
    bench_file_cached, bench_file_cold, bench_file_write, bench_relay, bench_numa, bench_all_gpus,
    bench_few_cpus, bench_task, bench_scaling;

/* One run of one case, or of a part of it. */
struct bench_run {
    bench_rig *rig;
    size_t bytes;
    bool quick;
    bench_report *report;
    const char *variant;        /* of the results that have none of their own */
    struct bench_asset *assets; /* its memories and further rigs, the latest first */
};

/* A part adds to the same report, and has assets of its own. */
bench_run bench_run_part(const bench_run *run);
void bench_run_end(bench_run *run);

/* These last until the run ends, and are NULL on failure. The first has the run's size. */
bench_memory *bench_alloc(bench_run *run, bench_rig *rig, memory_kind kind);
bench_memory *bench_alloc_bytes(bench_run *run, bench_rig *rig, memory_kind kind, size_t bytes);
bench_memory *bench_pin_on_node(bench_run *run, bench_rig *rig, unsigned node);
bench_rig *bench_open_rig(bench_run *run, ferry_context *context, const char *selector);
bench_rig *bench_open_beside(bench_run *run, const bench_rig *first);

/* The pages in its size, and at least 1: how many launches, pieces or buffers a case has. */
size_t bench_count(const bench_run *run);

/* For a case that this machine cannot run. Drops its results. Returns true, as no failure. */
bool bench_skip(bench_run *run, const char *reason);

/* Text for a result, which lasts as long as the process. */
const char *bench_label(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* One way to do the job. `move` is what is timed, and returns when the last byte has arrived. */
typedef struct bench_side {
    bool (*move)(const struct bench_side *side);
    const bench_memory *to;   /* cleared before a repetition and checked after it; may be NULL */
    const bench_memory *from; /* given the pattern; may be NULL */
    void *state;
    size_t operations;             /* in one move, if not 1; for the units that count them */
    const struct bench_side *next; /* further ends, between which bytes move at the same time */
} bench_side;

typedef enum bench_unit {
    BENCH_GB_PER_S,
    BENCH_LAUNCHES_PER_MS,
    BENCH_MICROSECONDS, /* for each operation */
} bench_unit;

typedef struct bench_contest {
    bench_side ferry, baseline;
    const char *baseline_name;
    /* By which Ferry must move every byte, every time. With FERRY_ROUTE_ANY it must move none. */
    ferry_route route;
    ferry_engine engine;

    /* The rest may be left out. */
    bool (*prepare)(const bench_side *side); /* before each repetition, untimed */
    bool (*verify)(const bench_side *side);  /* after it, for an effect that `to` does not show */
    const char *from, *to; /* by default where Ferry's ends are, and "file" for a missing one */
    const char *variant;
    bench_unit unit;
    size_t bytes;               /* that one move carries, unless that is the run's size */
    const bench_pieces *pieces; /* if only these move, and the rest of `to` stays clear */
    bool there_and_back;        /* the bytes take the route twice */
    bool brief;                 /* a move may take microseconds, so a repetition times several */
} bench_contest;

/* Times both sides in turn, checks each repetition, and adds a result to the report. */
bool bench_compare(bench_run *run, const bench_contest *contest);

/* Sides that several cases share. The raw ones go between the host and a device, either way. */
bool bench_ferry_memcpy(const bench_side *side);
bool bench_raw_async(const bench_side *side);
bool bench_raw_blocking(const bench_side *side);

/* The same side, the other way. */
bench_side bench_reversed(bench_side side);

/* The way that bench_ferry_memcpy says it will take. */
bool bench_memcpy_route(const bench_side *side, ferry_route_info *info);

/* Holds the contest to the way that Ferry says these pieces will take. */
bool bench_expect_batch_route(const bench_run *run, bench_contest *contest,
                              const ferry_piece *pieces, size_t count);

#endif
