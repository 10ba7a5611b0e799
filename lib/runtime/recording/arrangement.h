/*
 * A recording's calls on one choice of buffers, with the graphs that were made of them. The
 * recording's lock guards it.
 */
#ifndef FERRY_RUNTIME_RECORDING_ARRANGEMENT_H
#define FERRY_RUNTIME_RECORDING_ARRANGEMENT_H

#include "runtime/recording/call.h"
#include "runtime/recording/graph.h"

typedef struct step {
    recorded_call call;
    recorded_graph *graph; /* If not NULL, this stands for the call and some that follow it. */
} step;

/* All zeros is an empty one. */
typedef struct arrangement {
    VECTOR(step) steps;
    /* It retains these. The same index means the same role in each of a recording's arrangements.
     */
    buffer_list buffers;
    arena memory;
} arrangement;

/* Appends a copy of the call, and retains its buffers. After a failure nothing has changed. */
ferry_status arrangement_add(arrangement *self, const recorded_call *call);

/* Follows the last arrangement_add, and leaves each buffer in the list once. */
void arrangement_seal(arrangement *self);

/* Fills an empty one with the same calls, on these buffers. Free it also after a failure. */
ferry_status arrangement_copy(arrangement *self, const arrangement *original,
                              ferry_buffer *const *buffers);

/* Makes the calls, or launches the graphs that stand for them. */
ferry_status arrangement_replay(arrangement *self, ferry_queue *queue);

void arrangement_free(arrangement *self, ferry_context *context);

#endif
