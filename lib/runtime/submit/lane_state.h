/*
 * The state of a lane, which lane.c and fence.c share. lane.h says what a lane is.
 *
 * Three kinds of thread meet here: those that submit, the lane's own, and those that wait. `lock`
 * guards every field below it, and the atomic ones may also be read without it. A submitter may
 * hold buffers' locks when it takes a lane's, and nobody holds two lanes' locks at once.
 */
#ifndef FERRY_RUNTIME_SUBMIT_LANE_STATE_H
#define FERRY_RUNTIME_SUBMIT_LANE_STATE_H

#include "base/clock.h"
#include "base/dependencies.h"
#include "runtime/trace/tracer.h"
#include "transfer/manager.h"

/* What a lane's commands use of their context. */
typedef struct lane_services {
    transfer_manager *transfers;
    space *host;    /* Its CPUs do the work that no device does. */
    tracer *tracer; /* This is NULL unless somebody listens. */
    bool checks;    /* FERRY_CHECK is on. */
} lane_services;

/* Who executes the deferred commands. */
typedef enum lane_runner {
    RUNNER_THREAD,    /* The lane's own thread does. */
    RUNNER_RESERVED,  /* The submitter of the first is about to, and the others wait. */
    RUNNER_SUBMITTER, /* That submitter is executing its command. */
} lane_runner;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps the threads' lines apart */
typedef struct lane {
    timeline line; /* This comes first, so that a timepoint leads to its lane. */
    /* The lane's thread and a submitter each write fields that the other should not have to fetch.
     */
    _Alignas(64) space *space;
    void *stream;
    lane_services services;
    atomic_bool shared; /* The program queues work of its own on the stream. */

    /*
     * A command is submitted, then issued to the driver, and then done. The first two steps are
     * counted here, and the last in `line`.
     */
    _Alignas(64) pthread_mutex_t lock;
    pthread_cond_t issued_more, has_work;
    _Atomic uint64_t submitted, issued;
    /* The first command that a sleeper on `issued_more` needs, or 0. */
    _Atomic uint64_t first_awaited;
    _Atomic uint64_t host_writer; /* The latest command that may change pageable memory. */
    _Atomic uint64_t file_writer; /* The latest command that writes a file. */

    /*
     * Unless this is 0, the commands from this one on wait for `held_up_by`, a command of another
     * lane that a graph capture hides; see fence.h.
     */
    _Atomic uint64_t first_held_up;
    timepoint held_up_by;

    struct deferred_command *first, **last; /* The deferred commands that no thread has begun. */
    /*
     * Used entries are kept for reuse, since freeing them would contend with the submitter's
     * malloc.
     */
    struct deferred_command *spares;
    lane_runner runner;
    size_t left_to_submitters; /* This many of the deferred commands are `by_submitter`. */

    struct fence *oldest, *newest;
    /* This fence is released after the next is recorded, so that no waiter pays for that. */
    struct fence *unused_fence;
    size_t fence_count;
    uint64_t fenced; /* The command that the latest fence follows. */

    trace_track track; /* The tracer's lock guards this. */
    pthread_t thread;
    bool started, stopping;
    _Alignas(64) atomic_bool executing; /* Its thread executes a command, other than a callback. */
    /* A command that somebody spins for, so the lane's thread must not let more collect first. */
    _Atomic uint64_t spun_for;
} lane;

static inline lane *lane_of(timepoint at)
{
    return (lane *)at.line;
}

/* The latest command so far. */
static inline timepoint lane_tail(lane *on)
{
    return (timepoint){&on->line, on->submitted};
}

/* Leaves the deferred commands to the lane's thread again. This needs the lock. */
static inline void lane_wake_thread(lane *on)
{
    on->runner = RUNNER_THREAD;
    if (on->first)
        pthread_cond_signal(&on->has_work);
}

static inline bool lane_can_be_captured(const lane *on)
{
    return on->shared && on->space->ops->stream_captures;
}

static inline capture_state lane_capture_state(const lane *on)
{
    return lane_can_be_captured(on) ? on->space->ops->stream_captures(on->space, on->stream)
                                    : CAPTURE_NONE;
}

/* Whether a capture of the program's keeps work and fences in the stream from running. */
static inline bool lane_is_captured(const lane *on)
{
    return lane_capture_state(on) != CAPTURE_NONE;
}

#endif
