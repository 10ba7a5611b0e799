#include "runtime/submit/execute.h"

#include "runtime/submit/checks.h"
#include "runtime/submit/copy_command.h"
#include "runtime/submit/dma_buf.h"
#include "runtime/submit/executor.h"
#include "runtime/submit/graph_command.h"

#include <assert.h>

/* Host pages are filled by the CPUs, whichever device asks. */
static ferry_status fill_regions(const command *work, lane *on, const region *parts, size_t count)
{
    executor_stream by;
    TRY(executor_begin(work, on, parts->space, &by));
    ferry_status status = FERRY_OK;
    for (size_t i = 0; i < count && status == FERRY_OK; i++)
        status = space_fill(by.space, by.stream, parts[i], &work->fill.pattern);
    return executor_end(&by, status);
}

static ferry_status execute_fill(const command *work, lane *on)
{
    const region *parts = work->data;
    size_t count = work->data_bytes / sizeof *parts;
    assert(count > 0);
    span filled = {.category = "fill", .name = work->fill.name, .to = memory_name(parts->space)};
    for (size_t i = 0; i < count; i++)
        filled.bytes += box_bytes(&parts[i].box);
    span_begin(&filled, work, on);
    return span_end(&filled, fill_regions(work, on, parts, count));
}

static ferry_status execute_migrate(const command *work, lane *on)
{
    executor_stream by;
    TRY(executor_begin(work, on, work->migrate.driver, &by));
    return executor_end(&by, by.space->ops->managed_prefetch(
                                 by.space, by.stream, &work->migrate.range, work->migrate.to_host));
}

/* The copies that a backend makes to bind a launch's arguments have no time of their own. */
static void count_argument_copies(const command *work, lane *on, size_t bytes)
{
    span copied = copy_span(FERRY_ROUTE_DIRECT, on->space, on->space, bytes);
    span_begin(&copied, work, on);
    transfer_manager_count(on->services.transfers, FERRY_ROUTE_DIRECT, bytes, 1);
    span_end(&copied, FERRY_OK);
}

static ferry_status execute_launch(command *work, lane *on)
{
    launch *call = command_launch(work);
    span ran = {.category = "kernel", .name = work->label.kernel, .dims = &call->dims};
    span_begin(&ran, work, on);
    TRY(span_end(&ran, on->space->ops->launch(on->space, on->stream, work->launch.kernel, call)));
    if (call->bounced)
        count_argument_copies(work, on, call->bounced);
    return FERRY_OK;
}

static ferry_native_arg native_arg(const launch *call, const launch_arg *arg)
{
    const region *memory = &arg->memory;
    if (!arg->mode)
        return (ferry_native_arg){.pointer = (void *)(call->values + arg->value_at)};
    if (memory->space && !memory->space->ops->has_pointers)
        return (ferry_native_arg){.memory = memory->handle, .offset = memory->box.offset};
    return (ferry_native_arg){.pointer = launch_arg_pointer(arg)};
}

static ferry_status execute_native_call(command *work, lane *on)
{
    const launch *given = command_launch(work);
    const ferry_hardware *item = &on->space->hardware->info;
    ferry_native_arg args[FERRY_MAX_ARGS];
    for (size_t i = 0; i < given->arg_count; i++)
        args[i] = native_arg(given, &given->args[i]);
    ferry_native_call call = {sizeof call,      item, NULL, NULL, args, given->arg_count,
                              work->launch.user};

    span ran = {.category = "kernel", .name = work->label.kernel};
    span_begin(&ran, work, on);
    int result = 0;
    ferry_status status = FERRY_OK;
    thread_forbid_blocking(true);
    if (on->space->ops->call_native)
        status = on->space->ops->call_native(on->space, on->stream, given, work->launch.function,
                                             &call, &result);
    else
        result = work->launch.function(&call);
    thread_forbid_blocking(false);
    if (result)
        status = fail_driver(FERRY_DRIVER_ERROR, item->backend, NULL, result, "%s gave %d on %s",
                             work->launch.name, result, item->selector);
    return span_end(&ran, status);
}

static void execute_callback(const command *work, lane *on)
{
    const callback_payload *callback = &work->callback;
    failure *cause =
        timeline_unreported(&on->line, callback->queue_start, work->number, on->submitted + 1);
    thread_forbid_blocking(true);
    callback->function(cause ? failure_report(cause) : FERRY_OK, callback->user);
    thread_forbid_blocking(false);
    failure_release(cause);
}

static ferry_status execute_kind(command *work, lane *on)
{
    switch (work->kind) {
    case COMMAND_MARKER:
        break;
    case COMMAND_TIMESTAMP:
        /* Having no time is no failure of the queue's, so ferry_event_elapsed reports it. */
        on->space->ops->fence_record(on->space, on->stream, true, work->timestamp);
        break;
    case COMMAND_COPY:
        return copy_command_execute(work, on);
    case COMMAND_FILL:
        return execute_fill(work, on);
    case COMMAND_MIGRATE:
        return execute_migrate(work, on);
    case COMMAND_LAUNCH:
        return execute_launch(work, on);
    case COMMAND_GRAPH:
        return graph_command_execute(work, on);
    case COMMAND_NATIVE_CALL:
        return execute_native_call(work, on);
    case COMMAND_CALLBACK:
        execute_callback(work, on);
        break;
    case COMMAND_HOST_FUNCTION:
        return work->host_function.run(work, on);
    }
    return FERRY_OK;
}

static ferry_status execute_or_check(command *work, lane *on)
{
    return on->services.checks ? checks_execute(work, on, execute_kind) : execute_kind(work, on);
}

/* The work must be over, and not just queued, when the kernel is told that it is. */
static ferry_status execute_on_dma_bufs(command *work, lane *on)
{
    ferry_status status = FERRY_OK;
    size_t begun = 0;
    while (work->dma_bufs[begun].mode &&
           (status = dma_buf_begin(work->dma_bufs[begun])) == FERRY_OK)
        begun++;
    if (status == FERRY_OK)
        status = executor_end(&(executor_stream){on->space, on->stream, true, false},
                              execute_or_check(work, on));
    while (begun--)
        dma_buf_end(work->dma_bufs[begun]);
    return status;
}

ferry_status command_execute(command *work, lane *on)
{
    return work->dma_bufs ? execute_on_dma_bufs(work, on) : execute_or_check(work, on);
}

void command_dispose(command *work, lane *on, bool failed)
{
    if (work->dma_bufs)
        free(work->dma_bufs);
    if (work->watched_writes)
        free(work->watched_writes);
    if (work->kind == COMMAND_HOST_FUNCTION && work->host_function.finish)
        work->host_function.finish(work->data, (timepoint){&on->line, work->number}, failed);
}

failure *command_failure(const command *work)
{
    bool inherits = work->kind == COMMAND_HOST_FUNCTION && work->host_function.fails_with.line;
    return inherits ? timepoint_failure(work->host_function.fails_with) : failure_capture();
}
