/* A context owns the topology, the backends, the pools and the threads. Several may coexist. */
#ifndef FERRY_CONTEXT_H
#define FERRY_CONTEXT_H

#include <ferry/status.h>

/* What drives the transfers that pass through staging slots or touch a file. */
typedef enum ferry_engine {
    FERRY_ENGINE_AUTO = 0,     /* as an option: io_uring where the kernel allows it, else threads */
    FERRY_ENGINE_NONE = 0,     /* as an answer: none is needed */
    FERRY_ENGINE_IO_URING = 1, /* as an option: FERRY_UNSUPPORTED rather than a fallback */
    FERRY_ENGINE_THREADS = 2,
} ferry_engine;

/* A field left at zero takes its value from the variable named beside it, if that is set. */
typedef struct ferry_context_options {
    size_t size;
    const char *backends;    /* FERRY_BACKENDS: which may load besides the host, as in "cuda" */
    ferry_engine engine;     /* FERRY_ENGINE: "io_uring", "threads" or "auto" */
    const char *worker_cpus; /* FERRY_WORKER_CPUS: where copy workers run, as in "0-7,16" */
    unsigned worker_count;   /* FERRY_WORKERS: copy workers for each NUMA node, at most 256 */
    /*
     * The most pinned memory in the engines' slots, and as much again in those of the workers that
     * copy pageable memory. 1 MiB or more: 128 MiB a device, and at least 256 MiB, but no more
     * than an eighth of the limit of the job's cgroup.
     */
    size_t staging_bytes;
    size_t snapshot_bytes; /* the most that waits for the disk: a quarter of the job's memory */
    bool no_peers;         /* FERRY_PEERS=off: GPUs exchange data through host memory alone */

    /*
     * FERRY_TRACE: a file for a timeline in Chrome's JSON format, which Perfetto opens. %h stands
     * for the host's name, %p for the process and %% for itself.
     */
    const char *trace;
    bool stats; /* FERRY_STATS: prints a summary to stderr when the context or the process ends */
} ferry_context_options;

/*
 * Creates a context, and finds the CPUs and NUMA nodes. A driver is loaded only when its backend is
 * first asked for. The context keeps to the CPUs that the process is bound to now, so call
 * ferry_place first. In a child that was forked after its parent made a context, it has only the
 * host.
 *
 * Ownership: the caller releases `*context`. Blocking: on the file system. Threads: safe.
 * Errors: FERRY_INVALID_ARGUMENT names a bad option or variable; FERRY_UNSUPPORTED if io_uring is
 * demanded and refused; FERRY_FILE_NOT_FOUND or FERRY_FILE_ERROR for the trace.
 */
FERRY_API ferry_status ferry_context_create(const ferry_context_options *options,
                                            ferry_context **context);

/*
 * Adds a reference to the context.
 *
 * Ownership: the caller releases it once more. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API void ferry_context_retain(ferry_context *context);

/*
 * Drops a reference to the context. Every handle and allocation made from a context keeps it alive.
 * An exit without the last release finishes queued file writes, syncs and commits for as long as
 * they make progress, and gives other work on devices up to 10 seconds. A write that failed, and
 * whose failure the program never collected, is printed to stderr when its context or the process
 * ends.
 *
 * Ownership: ends the caller's.
 * Blocking: whichever release is the last, of any such handle or allocation, waits until all queued
 * work has finished and Ferry's threads have ended, except in a callback.
 * Threads: safe. Errors: none.
 */
FERRY_API void ferry_context_release(ferry_context *context);

/*
 * The engine that the context uses. If it is a fallback, a route's reason says why.
 *
 * Ownership: none. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API ferry_engine ferry_context_engine(ferry_context *context);

/*
 * The name of an engine: "io_uring" or "threads"; NULL for FERRY_ENGINE_NONE.
 *
 * Ownership: static text. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API const char *ferry_engine_name(ferry_engine kind);

#endif
