#include "runtime/submit/graph_command.h"

#include "runtime/submit/copy_command.h"
#include "runtime/submit/executor.h"

#include <string.h>

bool command_fits_graph(const command *work)
{
    if (work->blocks || work->dma_bufs)
        return false;
    if (work->kind != COMMAND_COPY)
        return work->kind == COMMAND_LAUNCH || work->kind == COMMAND_FILL;
    COPY_GROUPS_EACH (group, &work->copy)
        if (group->route.kind != FERRY_ROUTE_DIRECT && group->route.kind != FERRY_ROUTE_GATHER)
            return false;
    return !work->copy.bounced;
}

ferry_status command_graph_add(command_graph *graph, const command *work, const ferry_arg *args,
                               size_t arg_count)
{
    TRY(VECTOR_RESERVE(&graph->items, graph->items.count + 1));
    TRY(VECTOR_RESERVE(&graph->variables, graph->variables.count + arg_count));
    command kept = *work;
    kept.accesses = NULL;
    kept.access_count = 0;
    if (!(kept.data = malloc(work->data_bytes + 1)))
        return fail_no_memory();
    if (work->data_bytes)
        memcpy(kept.data, work->data, work->data_bytes);
    if (work->kind == COMMAND_COPY && work->copy.plan)
        ref_take(&work->copy.plan->users);
    graph->has_copies |= work->kind == COMMAND_COPY;
    for (size_t i = 0; work->kind == COMMAND_LAUNCH && i < arg_count; i++) {
        const launch_arg *packed = (const launch_arg *)work->data + i;
        if (!arg_is_variable(&args[i]) || !args[i].value)
            continue;
        graph->variables.items[graph->variables.count++] = (graph_variable){
            args[i].value, graph->items.count, packed->value_at, packed->value_bytes};
        graph->variable_bytes += packed->value_bytes;
    }
    graph->items.items[graph->items.count++] = (graph_item){.work = kept};
    return FERRY_OK;
}

/* Unlike command_execute, this neither traces nor counts, since nothing runs yet. */
static ferry_status add_nodes(command *work, space *on, void *graph_or_stream)
{
    if (work->kind == COMMAND_LAUNCH)
        return on->ops->launch(on, graph_or_stream, work->launch.kernel, command_launch(work));
    if (work->kind == COMMAND_FILL)
        return space_fill(on, graph_or_stream, *(region *)work->data, &work->fill.pattern);
    COPY_GROUPS_EACH (group, &work->copy)
        TRY(transfer_group_enqueue(group, on, graph_or_stream));
    return FERRY_OK;
}

static ferry_status fill_and_finish(command_graph *graph, space *on, void *handle)
{
    VECTOR_EACH (item, &graph->items) {
        item->node = on->ops->graph_length(handle);
        TRY(add_nodes(&item->work, on, handle));
    }
    return on->ops->graph_finish(on, handle);
}

ferry_status command_graph_build(command_graph *graph, space *on)
{
    void *handle = NULL;
    TRY(on->ops->graph_create(on, &handle));
    ferry_status status = fill_and_finish(graph, on, handle);
    if (status != FERRY_OK) {
        on->ops->graph_release(on, handle);
        return status;
    }
    graph->space = on;
    graph->handle = handle;
    return FERRY_OK;
}

void command_graph_read_variables(const command_graph *graph, char *values)
{
    VECTOR_EACH (each, &graph->variables)
        values = mempcpy(values, each->source, each->bytes);
}

void command_graph_free(command_graph *graph)
{
    if (graph->handle)
        graph->space->ops->graph_release(graph->space, graph->handle);
    VECTOR_EACH (item, &graph->items) {
        free(item->work.data);
        if (item->work.kind == COMMAND_COPY)
            transfer_plan_release(item->work.copy.plan);
    }
    VECTOR_FREE(&graph->items);
    VECTOR_FREE(&graph->variables);
}

/* Only the launches whose values have changed cost a driver call. */
static ferry_status update_variables(command_graph *graph, const char *values)
{
    VECTOR_EACH (each, &graph->variables) {
        graph_item *item = &graph->items.items[each->command];
        char *value = (char *)item->work.data + each->value_at;
        item->outdated |= memcmp(value, values, each->bytes) != 0;
        memcpy(value, values, each->bytes);
        values += each->bytes;
    }
    space *on = graph->space;
    VECTOR_EACH (each, &graph->variables) {
        graph_item *item = &graph->items.items[each->command];
        if (item->outdated)
            TRY(on->ops->graph_update(on, graph->handle, item->node, item->work.launch.kernel,
                                      command_launch(&item->work)));
        item->outdated = false;
    }
    return FERRY_OK;
}

static void count_copies(const command_graph *graph, lane *on)
{
    VECTOR_EACH (item, &graph->items)
        if (item->work.kind == COMMAND_COPY)
            COPY_GROUPS_EACH (group, &item->work.copy)
                copy_group_count(on, group);
}

ferry_status graph_command_execute(const command *work, lane *on)
{
    command_graph *graph = work->graph;
    TRY(update_variables(graph, work->data));
    span ran = {.category = "kernel", .name = work->label.kernel};
    span_begin(&ran, work, on);
    TRY(span_end(&ran, on->space->ops->graph_launch(on->space, on->stream, graph->handle)));
    if (graph->has_copies)
        count_copies(graph, on);
    return FERRY_OK;
}

/*
 * Ferry's staging memory and gather tables do not last as long as the program's graph, so each
 * transfer is left to the driver, whatever its route. The driver also finds a peer by its address.
 */
static ferry_status capture_transfer(transfer copy, lane *on)
{
    space **ends[] = {&copy.to.memory.space, &copy.from.memory.space};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (*ends[i] && (*ends[i])->ops != on->space->ops)
            return fail(FERRY_UNSUPPORTED,
                        "a copy of the memory of %s cannot be part of a graph on %s",
                        memory_name(*ends[i]), memory_name(on->space));
        *ends[i] = *ends[i] ? on->space : NULL;
    }
    transfer_group direct =
        transfer_group_of(&copy, route_on_stream(FERRY_ROUTE_DIRECT, on->space, NULL));
    return transfer_group_enqueue(&direct, on->space, on->stream);
}

ferry_status command_capture(command *work, lane *on)
{
    if (work->kind != COMMAND_COPY)
        return work->kind == COMMAND_MARKER ? FERRY_OK : add_nodes(work, on->space, on->stream);
    COPY_GROUPS_EACH (group, &work->copy)
        VECTOR_EACH (each, &group->transfers)
            TRY(capture_transfer(*each, on));
    return FERRY_OK;
}
