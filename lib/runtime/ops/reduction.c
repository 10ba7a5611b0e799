#include "runtime/ops/reduction.h"

#include "runtime/buffer/eviction.h"

/* This is not done in the queue, whose work may be recorded or captured instead of run. */
static ferry_status clear_scratch(space *on, void *scratch)
{
    void *stream = NULL;
    TRY(space_side_stream(on, true, &stream));
    TRY(space_fill(on, stream, (region){on, scratch, box_range(0, REDUCTION_SCRATCH_BYTES)},
                   &(fill_pattern){.size = 1}));
    return space_finish(on, stream);
}

static ferry_status take_scratch(ferry_queue *queue)
{
    block *taken = NULL, *none = NULL;
    TRY(take_device_block(queue->device_state, pool_take, REDUCTION_SCRATCH_BYTES, &taken));
    ferry_status status = clear_scratch(&queue->device_state->space, taken->handle);
    if (status != FERRY_OK ||
        !atomic_compare_exchange_strong(&queue->reduction_scratch, &none, taken))
        pool_give(taken);
    return status;
}

ferry_status reduction_prepare(ferry_queue *queue, const signature *of, command *work,
                               const ferry_arg **args, ferry_arg *spare)
{
    if (work->kind == COMMAND_MARKER) {
        for (size_t i = 0; i < of->arg_count; i++) {
            ferry_view *part = &spare[i].accessed;
            spare[i] = (*args)[i];
            part->width = of->parameters[i].traits.reduction ? part->width : 0;
        }
        *args = spare;
    }
    work->kind = COMMAND_LAUNCH;
    work->launch.call.reduces = &of->reduces;
    if (device_is_host(queue->device_state))
        return FERRY_OK;
    if (!queue->reduction_scratch)
        TRY(take_scratch(queue));
    work->launch.call.scratch = queue->reduction_scratch->handle;
    return FERRY_OK;
}
