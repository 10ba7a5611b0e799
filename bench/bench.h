/*
 * Measures Ferry beside the same work written against the driver. This is the interface that `ferry
 * bench` uses; it prints nothing. Cases are written with case.h.
 */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <ferry/ferry.h>

#define BENCH_PAIRS 9
#define BENCH_MAX_RESULTS 1024 /* of one case: `peers` on 16 GPUs has 872 */
#define BENCH_MESSAGE_BYTES 512

typedef struct bench_suite bench_suite;
typedef struct bench_run bench_run;

typedef struct bench_case {
    const char *name;
    const char *summary;
    size_t bytes; /* in a full run */
    bool (*measure)(bench_run *run);
    bool on_host;       /* it runs on the host, whichever device the suite has */
    bool whole_machine; /* it takes every device like the suite's */
} bench_case;

/* Ends with NULL. */
extern const bench_case *const bench_cases[];

/* In any letter case. NULL if there is none. */
const bench_case *bench_find_case(const char *name);

typedef struct bench_spread {
    double median, low, high;
} bench_spread;

typedef struct bench_result {
    const char *from, *to; /* a selector, "host", "host device", "file" or "BACKEND:*" */
    const char *variant;   /* tells apart results with the same ends; may be NULL */
    size_t bytes;
    const char *unit; /* higher is better, except in "us" */
    bench_spread ferry, baseline;
    const char *baseline_name;
    double ratio; /* of the medians; above 1, Ferry is faster */
    ferry_route route;
    ferry_engine engine;
} bench_result;

typedef enum bench_verdict {
    BENCH_MEASURED,
    BENCH_SKIPPED,
    BENCH_FAILED,
} bench_verdict;

/* Its strings live as long as the context. */
typedef struct bench_report {
    bench_verdict verdict;
    char reason[BENCH_MESSAGE_BYTES]; /* for a skip or a failure */
    bench_result results[BENCH_MAX_RESULTS];
    size_t result_count;
} bench_report;

/*
 * Opens "auto". If that is the host, it prefers an OpenCL device, whose driver gives more
 * baselines.
 */
ferry_status bench_open_default_device(ferry_context *context, ferry_device **device);

/* Keeps several processes in step. It is called before and after each timed repetition. */
typedef struct bench_barrier {
    void (*wait)(void *data);
    void *data;
} bench_barrier;

/* Borrows the context and the device. NULL without memory. A quick run is only a check. */
bench_suite *bench_suite_create(ferry_context *context, ferry_device *device, bool quick,
                                bench_barrier barrier);
void bench_suite_destroy(bench_suite *suite);

/* A quick run never makes a case larger than its full size. */
void bench_suite_run(bench_suite *suite, const bench_case *which, size_t bytes,
                     bench_report *report);

/*
 * The case `ipc` starts this program again as `bench BENCH_EXPORTER_WORD`. That must call
 * bench_run_exporter, and exit with success if it returns true.
 */
#define BENCH_EXPORTER_WORD "--as-exporter-for-ipc"
bool bench_run_exporter(void);

#endif
