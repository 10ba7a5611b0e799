/*
 * A queue is the program's handle of one lane. Any thread may submit to it, and the lane orders
 * them.
 */
#ifndef FERRY_RUNTIME_QUEUE_QUEUE_H
#define FERRY_RUNTIME_QUEUE_QUEUE_H

#include "runtime/context/context.h"
#include "runtime/context/recorder.h"
#include "runtime/queue/bounce.h"
#include "runtime/submit/lane.h"

struct ferry_queue {
    refcount users;
    ferry_context *context;
    ferry_device *device;
    device_state *device_state;
    lane *lane;
    /* The number of its first command. The lane may have served other queues before. */
    uint64_t first;
    bool timed;
    bounce bounce;
    /* Its reductions take turns in this device memory. The first one sets it, for good. */
    _Atomic(block *) reduction_scratch;
};

/* The queue gets a new stream, or `*adopted` if that is given. */
ferry_status queue_create(ferry_device *device, const ferry_queue_options *options,
                          void *const *adopted, ferry_queue **queue);

/*
 * Every call that queues work starts with this, or with submission_begin if it can be recorded.
 * `call` is its name. It may block, so no lock may be held.
 */
ferry_status queue_enter(ferry_queue *queue, const char *call);

/*
 * What a public call does around its command: it makes the event, and waits if it has promised to.
 * The call fills in the first group of fields.
 */
typedef struct submission {
    ferry_queue *queue;
    ferry_event **done; /* If not NULL, this receives the event. */
    const char *call;   /* This is the public function's name. */
    bool synchronous;   /* The call returns only when the command has finished. */
    bool only_marks;    /* The command only marks a point, so its failure is for its event alone. */
    bool runs_here;     /* The calling thread executes the command, before the call returns. */
    lane *other_lane;   /* If not NULL, the command goes there instead of into the queue. */
    transfer_progress *progress; /* If not NULL, the event can cancel the command. */

    recorder *recorder; /* This is the thread's, if it has one. */
    bool captured;      /* The command goes into the program's own graph, and gets no number. */
    ferry_event *event;
    timepoint at;
    failure_holds held; /* A synchronous call without an event holds its command here. */
} submission;

#define SUBMISSION(queue_, done_) \
    ((submission){.queue = (queue_), .done = (done_), .call = __func__})

static inline lane *submission_lane(const submission *request)
{
    return request->other_lane ? request->other_lane : request->queue->lane;
}

/* As queue_enter, for a call that a recording or the program's own graph can take. */
ferry_status submission_begin(submission *request);

/* If so, the call goes to submission_record once it is checked, and is not submitted. */
static inline bool submission_is_recorded(const submission *request)
{
    return request->recorder && request->recorder->record;
}

static inline ferry_status submission_record(const submission *request, const recorded_call *call)
{
    return request->recorder->record(request->recorder, call);
}

/* Refuses to go on with buffers if the call is captured. Ferry would not know when the graph runs.
 */
ferry_status submission_check_buffers(const submission *request);

/* Submits without blocking, so it may be called under locks. */
ferry_status submission_enqueue(submission *request, command *work, dependencies *waits);

/*
 * Executes the command if it `runs_here`. Its lane stands still until then, so this comes right
 * after unlocking.
 */
static inline void submission_execute_own(const submission *request)
{
    if (request->runs_here)
        lane_run_own(request->at);
}

/* Follows a successful submission, with no lock held: blocks as needed, and hands the event out. */
ferry_status submission_finish(submission *request);

#endif
