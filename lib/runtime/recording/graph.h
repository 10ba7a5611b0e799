/*
 * Neighbouring calls of a recording, as one graph. It is made of the commands that those calls
 * submitted in an earlier replay. To coherence, launching it is one operation on the union of their
 * accesses. It is launched only where that has the same results as the calls, and otherwise the
 * calls are made again.
 *
 * The recording's lock guards it.
 */
#ifndef FERRY_RUNTIME_RECORDING_GRAPH_H
#define FERRY_RUNTIME_RECORDING_GRAPH_H

#include "runtime/queue/queue.h"

typedef struct recorded_graph recorded_graph;

/*
 * Adds the command that the call has just submitted, to a new graph if `*graph` is NULL. It returns
 * false, and leaves any graph as it was, if the command cannot be added. The locks of the command's
 * buffers are held. `epoch` is the pin_epoch() from before the call.
 */
bool recorded_graph_add(recorded_graph **graph, ferry_queue *queue, const recorded_call *call,
                        const command *work, uint64_t epoch);

/* How many calls it stands for. */
size_t recorded_graph_length(const recorded_graph *graph);

typedef enum graph_outcome {
    GRAPH_LAUNCHED,
    GRAPH_DECLINED, /* This time, the calls must be made instead. */
    GRAPH_OUTDATED, /* Its memory has moved, so it will never be launched again. */
} graph_outcome;

ferry_status recorded_graph_launch(recorded_graph *graph, ferry_queue *queue,
                                   graph_outcome *outcome);

/* Frees it once its launches have finished. It may be NULL. */
void recorded_graph_release(recorded_graph *graph, ferry_context *context);

#endif
