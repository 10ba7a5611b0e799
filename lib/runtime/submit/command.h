/*
 * A command is one piece of queued work: a kind, the bytes that it accesses, and a payload of plain
 * data. Everything that Ferry queues is one, whether the program asked for it or Ferry needs it.
 * submit.h queues a command, and execute.h carries it out.
 */
#ifndef FERRY_RUNTIME_SUBMIT_COMMAND_H
#define FERRY_RUNTIME_SUBMIT_COMMAND_H

#include "coherence/in_place.h"
#include "runtime/trace/tracer.h"
#include "transfer/plan.h"

struct command;
struct lane;

typedef enum command_kind {
    COMMAND_MARKER, /* It does nothing, and only takes a place in its lane's order. */
    COMMAND_TIMESTAMP,
    COMMAND_COPY,
    COMMAND_FILL,
    COMMAND_MIGRATE,
    COMMAND_LAUNCH,
    COMMAND_GRAPH,
    COMMAND_NATIVE_CALL,
    COMMAND_CALLBACK,
    COMMAND_HOST_FUNCTION,
} command_kind;

/* The transfers of a copy; see copy_command.h. All zeros is none. */
typedef struct copy_payload {
    size_t count;
    transfer only;       /* A single transfer is kept here, so that it needs no allocation. */
    transfer_plan *plan; /* Several are kept here. */
    route route;
    bool bounced; /* The source is in the queue's bounce buffer, which will be reused. */
} copy_payload;

/* The command's `data` is an array of the regions to fill, which are all in one memory. */
typedef struct fill_payload {
    fill_pattern pattern;
    const char *name; /* A trace shows this. */
} fill_payload;

/* Managed pages that `driver` moves to its own memory or to the host's. */
typedef struct migrate_payload {
    space *driver;
    region range;
    bool to_host;
} migrate_payload;

/* A kernel launch or a native call. The command's `data` has the launch_args, then the values. */
typedef struct launch_payload {
    launch call;
    void *kernel;
    ferry_native_function function;
    void *user;
    char name[48]; /* A native call's name is cut short if need be, since only errors show it. */
} launch_payload;

typedef struct callback_payload {
    ferry_callback function;
    void *user;
    uint64_t queue_start; /* The callback hears of failures from this command on. */
} callback_payload;

/*
 * A step that a higher layer takes on the host, with the command's `data` as its argument: a file's
 * read, write or sync, or the freeing of discarded pages.
 */
typedef struct host_function_payload {
    ferry_status (*run)(struct command *self, struct lane *on);
    /* If not NULL, this is called once the command is over, also if it was skipped. */
    void (*finish)(void *data, timepoint at, bool failed);
    /*
     * If `run` fails because an earlier command did, it names that one here, and both then share
     * one failure.
     */
    timepoint fails_with;
} host_function_payload;

/* A dma-buf whose pages a command uses. */
typedef struct dma_buf_access {
    int descriptor;
    unsigned mode;
} dma_buf_access;

typedef struct command {
    command_kind kind;
    /* Executing it returns only when its work is done, so earlier work must finish first. */
    bool blocks;
    bool joins_queue;    /* It waits for another queue's work, which may write pageable memory. */
    bool runs_if_lost;   /* It is executed even on a lost device. */
    bool fenced;         /* Somebody will soon wait for just this command. */
    bool awaited;        /* Its submitter will wait for it, and calls lane_run_reserved first. */
    bool by_submitter;   /* No other thread may execute it, and its submitter calls lane_run_own. */
    bool caller_commits; /* The submitter calls coherence_commit, so submit.c does not. */
    bool reported_elsewhere; /* No wait on its queue returns its failure. */
    uint32_t checked_at;     /* If not 0, a launch's data has a checked_launch at this offset. */

    /* These lists belong to the submitter, and are only read while it submits. */
    const data_access *accesses;
    size_t access_count;
    const in_place_cell *in_place; /* If not NULL, this has the cell of each access. */
    /* The trackers that a public call has locked. Ferry's own commands list none. */
    struct tracker *const *trackers;
    size_t tracker_count;

    /*
     * If not 0, this is the number of its queue's first command. This one is then skipped, and
     * fails, if a command from that one on has a failure that the program had not been told of when
     * it submitted this one.
     */
    uint64_t inherits_failures_from;
    /*
     * If not NULL, its failure is held there from the moment that it has a number. If the submitter
     * commits the accesses, nothing else holds it for their marks.
     */
    failure_holds *held_in;
    const char *written_path; /* The file that it writes, if any. This outlives the command. */
    trace_label label;

    /* These are set when it is submitted. */
    uint64_t number;
    dma_buf_access *dma_bufs; /* If not NULL, it is allocated, and ends with a mode of 0. */
    struct watched_write *watched_writes; /* Likewise; see checks.h. */

    /* The part of the payload that varies in size. A lane that defers the command copies it. */
    void *data;
    size_t data_bytes;
    union {
        void **timestamp; /* This receives a timed fence. */
        copy_payload copy;
        fill_payload fill;
        migrate_payload migrate;
        launch_payload launch;
        struct command_graph *graph; /* The command's `data` has the values of its variables. */
        callback_payload callback;
        host_function_payload host_function;
    };
} command;

/* The launch, with its arguments wherever the command's data is now. */
static inline launch *command_launch(command *work)
{
    work->launch.call.args = work->data;
    work->launch.call.values = work->data;
    return &work->launch.call;
}

/* Whether each replay reads it again. */
static inline bool arg_is_variable(const ferry_arg *arg)
{
    return !arg->mode && arg->kind >= FERRY_VALUE_VARIABLE;
}

#endif
