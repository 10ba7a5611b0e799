/*
 * What a thread's calls go to while it makes a recording, or replays one. The layers that check and
 * submit calls see only this, and runtime/recording fills it in.
 */
#ifndef FERRY_RUNTIME_CONTEXT_RECORDER_H
#define FERRY_RUNTIME_CONTEXT_RECORDER_H

#include "runtime/submit/command.h"

typedef enum call_kind {
    CALL_LAUNCH,
    CALL_NATIVE,
    CALL_INLINE,
    CALL_FILL,   /* Its arguments are the view and the pattern. */
    CALL_COPY,   /* Its arguments are the destination and the source. */
    CALL_MEMCPY, /* The same, for a call that is done with pageable memory when it returns. */
    CALL_BATCH,
} call_kind;

/* A public call that has passed its checks. The fields that its kind lacks are zero. */
typedef struct recorded_call {
    call_kind kind;
    const ferry_arg *args;
    size_t arg_count;
    ferry_kernel *kernel;
    ferry_dims dims;
    const char *name;
    ferry_native_function function;
    void *user;
    ferry_batch *batch;
} recorded_call;

/* It has one of the two functions. */
typedef struct recorder {
    ferry_queue *queue;
    /* This takes a call instead of the queue, and copies what the call points to. */
    ferry_status (*record)(struct recorder *self, const recorded_call *call);
    /* This is shown a call's command once it has been submitted, under its buffers' locks. */
    void (*observe)(struct recorder *self, const command *work);
} recorder;

/* The calling thread's recorder, or NULL. */
recorder *recorder_current(void);
void recorder_set(recorder *active);

/* Refuses the public call of that name if the thread is recording, since no replay would make it.
 */
ferry_status check_not_recording(const char *call);

#endif
