/*
 * Commands in a driver's graph: one of Ferry's, which a COMMAND_GRAPH launches, or one that the
 * program is capturing.
 *
 * One thread fills a command_graph and builds it. After that only its lane's commands change it,
 * and they execute one at a time.
 */
#ifndef FERRY_RUNTIME_SUBMIT_GRAPH_COMMAND_H
#define FERRY_RUNTIME_SUBMIT_GRAPH_COMMAND_H

#include "runtime/submit/command.h"
#include "runtime/submit/lane_state.h"

/* An argument of a launch whose value may differ each time that the graph runs. */
typedef struct graph_variable {
    const void *source;
    size_t command, value_at, bytes;
} graph_variable;

typedef struct graph_item {
    command work; /* It owns its data and a reference to its plan, and lists no accesses. */
    size_t node;
    bool outdated; /* Its node has other values than its data. */
} graph_item;

/* All zeros is an empty one. */
typedef struct command_graph {
    VECTOR(graph_item) items;
    VECTOR(graph_variable) variables;
    size_t variable_bytes;
    bool has_copies;
    space *space;
    void *handle; /* This is the backend's graph, or NULL until it is built. */
} command_graph;

/* Whether a graph can do what the command does, as often as it is launched. */
bool command_fits_graph(const command *work);

/* Adds a copy of a command that fits. `args` are those of the call, if it is a launch. */
ferry_status command_graph_add(command_graph *graph, const command *work, const ferry_arg *args,
                               size_t arg_count);

ferry_status command_graph_build(command_graph *graph, space *on);

/* Writes the `variable_bytes` that a COMMAND_GRAPH has as its data. */
void command_graph_read_variables(const command_graph *graph, char *values);

/* No launch of it may be unfinished. */
void command_graph_free(command_graph *graph);

ferry_status graph_command_execute(const command *work, lane *on);

/* Puts a marker, launch, fill or copy in the lane's stream, which the program is capturing. */
ferry_status command_capture(command *work, lane *on);

#endif
