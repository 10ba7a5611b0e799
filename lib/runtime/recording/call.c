#include "runtime/recording/call.h"

#include "runtime/ops/batch.h"
#include "runtime/program/program.h"

#include <ferry/ferry.h>
#include <string.h>

static ferry_status copy_arg(ferry_arg *arg, const buffer_map *replaced, arena *memory)
{
    if (arg->mode) {
        arg->view.buffer = buffer_map_get(replaced, arg->view.buffer);
        arg->accessed.buffer = buffer_map_get(replaced, arg->accessed.buffer);
    } else if (arg->value && !arg_is_variable(arg) && arg->kind != FERRY_VALUE_SCRATCH) {
        char *value = NULL;
        ARENA_NEW(memory, value, arg->value_bytes);
        arg->value = memcpy(value, arg->value, arg->value_bytes);
    }
    return FERRY_OK;
}

ferry_status call_copy(recorded_call *copy, const recorded_call *call, const buffer_map *replaced,
                       arena *memory)
{
    ferry_arg *args = NULL;
    ARENA_NEW(memory, args, call->arg_count);
    for (size_t i = 0; i < call->arg_count; i++) {
        args[i] = call->args[i];
        TRY(copy_arg(&args[i], replaced, memory));
    }
    *copy = *call;
    copy->args = args;
    if (call->name) {
        char *name = NULL;
        size_t bytes = strlen(call->name) + 1;
        ARENA_NEW(memory, name, bytes);
        copy->name = memcpy(name, call->name, bytes);
    }
    if (call->batch)
        TRY(batch_with_buffers(call->batch, replaced, &copy->batch));
    ferry_kernel_retain(call->kernel);
    return FERRY_OK;
}

void call_release(recorded_call *call)
{
    ferry_kernel_release(call->kernel);
    ferry_batch_release(call->batch);
}

/* The pieces of a batch mostly repeat the last two buffers, and those are left out. */
static ferry_status add_buffer(buffer_list *buffers, ferry_buffer *buffer)
{
    for (size_t back = 1; back <= min_size(2, buffers->count); back++)
        if (buffers->items[buffers->count - back] == buffer)
            return FERRY_OK;
    return buffer ? VECTOR_PUSH(buffers, buffer) : FERRY_OK;
}

ferry_status call_list_buffers(const recorded_call *call, buffer_list *buffers)
{
    for (size_t i = 0; i < call->arg_count; i++)
        TRY(add_buffer(buffers, call->args[i].mode ? call->args[i].view.buffer : NULL));
    if (call->batch)
        VECTOR_EACH (each, &batch_list(call->batch)->entries) {
            TRY(add_buffer(buffers, each->to.buffer));
            TRY(add_buffer(buffers, each->from.buffer));
        }
    return FERRY_OK;
}

bool call_names_plain_memory(const recorded_call *call)
{
    for (size_t i = 0; i < call->arg_count; i++)
        if (call->args[i].mode && !call->args[i].view.buffer)
            return true;
    const copy_list *list = call->batch ? batch_list(call->batch) : NULL;
    return list && list->buffer_ends < 2 * list->entries.count;
}

const char *call_name(const recorded_call *call)
{
    static const char *const functions[] = {[CALL_FILL] = "ferry_fill",
                                            [CALL_COPY] = "ferry_copy",
                                            [CALL_MEMCPY] = "ferry_memcpy",
                                            [CALL_BATCH] = "ferry_batch_run"};
    return call->kernel ? call->kernel->name : call->name ? call->name : functions[call->kind];
}

ferry_status call_make(const recorded_call *call, ferry_queue *queue)
{
    const ferry_arg *args = call->args;
    size_t count = call->arg_count;
    switch (call->kind) {
    case CALL_LAUNCH:
        return ferry_launch(queue, call->kernel, call->dims, args, count, NULL);
    case CALL_NATIVE:
        return ferry_launch_native(queue, call->name, call->function, call->user, args, count,
                                   NULL);
    case CALL_INLINE:
        return ferry_launch_inline(queue, call->name, call->function, call->user, args, count,
                                   NULL);
    case CALL_FILL:
        return ferry_fill(queue, args[0].view, args[1].value, args[1].value_bytes, NULL);
    case CALL_COPY:
        return ferry_copy(queue, args[0].view, args[1].view, NULL);
    case CALL_MEMCPY:
        return ferry_memcpy_3d(queue, args[0].view, args[1].view);
    case CALL_BATCH:
        break;
    }
    return ferry_batch_run(queue, call->batch, NULL);
}
