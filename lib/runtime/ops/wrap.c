/* Buffers on memory that the program also reaches by itself. */
#include "runtime/buffer/pointer.h"
#include "runtime/check/watch.h"
#include "runtime/context/device.h"
#include "runtime/operation/operation.h"
#include "runtime/submit/checks.h"
#include "runtime/submit/fence.h"

static ferry_status wrap_memory(ferry_buffer *buffer, space *device, void *pointer, bool pinned)
{
    resolved_pointer wrapped;
    ferry_mode mode = buffer->read_only ? FERRY_READ : FERRY_READ_WRITE;
    TRY(pointer_resolve(buffer->context, pointer, buffer->size, mode, &wrapped));
    if (buffer->shareable)
        return fail(FERRY_INVALID_ARGUMENT, "wrapped memory cannot be made shareable");
    if (buffer->managed_by && !wrapped.managed)
        return fail(FERRY_INVALID_ARGUMENT, "%p is not managed memory", pointer);
    if (buffer->managed_by)
        wrapped.memory.space = NULL;
    buffer->wraps = true;
    buffer->home = wrapped.memory.space ? device_state_of(wrapped.memory.space)
                                        : context_host(buffer->context);
    if (!buffer->size)
        return FERRY_OK;
    TRY(replica_wrap(buffer, &wrapped.memory));
    pointer_pin_for(wrapped.pages, &wrapped.memory, device);
    if (pinned && !wrapped.memory.space && !buffer->managed_by && device->ops->pins_in_place)
        TRY(pin_acquire(device, pointer, buffer->size, &buffer->host.pins));
    if (buffer->check_label && !wrapped.memory.space && !buffer->managed_by)
        TRY(watch_create(pointer, buffer->size, buffer->check_label, &buffer->tracker.watch));
    return ferry_declare_write(ferry_whole(buffer));
}

ferry_status ferry_buffer_wrap(ferry_device *device, void *pointer, size_t bytes,
                               const ferry_buffer_options *options, ferry_buffer **buffer)
{
    REQUIRE(device);
    REQUIRE(pointer);
    REQUIRE(buffer);
    ferry_buffer_options chosen;
    ferry_buffer *made = NULL;
    TRY(buffer_options_read(&chosen, options, device->device_state->context));
    TRY(buffer_create(device->device_state->context, bytes, &chosen, &made));
    made->read_only = chosen.read_only;
    ferry_status status = wrap_memory(made, &device->device_state->space, pointer, chosen.pin);
    if (status != FERRY_OK) {
        ferry_buffer_release(made);
        return status;
    }
    made->released = chosen.released;
    made->user = chosen.user;
    *buffer = made;
    return FERRY_OK;
}

/* Whether it has ever had memory besides the wrapped. It needs the lock. */
static bool has_copies(const ferry_buffer *buffer)
{
    if (device_is_host(buffer->home))
        return buffer->replicas;
    return buffer->host.base || (buffer->replicas && buffer->replicas->next);
}

ferry_status ferry_buffer_keep_copies(ferry_buffer *buffer, bool keep)
{
    REQUIRE(buffer);
    TRY(context_check(buffer->context));
    if (!buffer->wraps)
        return fail(FERRY_INVALID_ARGUMENT, "the buffer does not wrap the program's memory");
    LOCK_SCOPE(&buffer->tracker.lock);
    if (!keep && !buffer->keeps_no_copies && has_copies(buffer))
        return fail(FERRY_BUSY, "the buffer has copies already, which may be newer than the "
                                "wrapped memory; call this before its first operation");
    buffer->keeps_no_copies = !keep;
    if (!keep && buffer->tracker.watch)
        watch_stop(buffer->tracker.watch);
    return FERRY_OK;
}

/* `queue` may be NULL. */
static ferry_status wrapped_operand(operand *made, const ferry_queue *queue, ferry_view view,
                                    ferry_mode mode, purpose why)
{
    TRY(context_check(ferry_buffer_context(view.buffer)));
    if (!view.buffer->wraps && !(view.buffer->shareable && why == FOR_WRAPPED))
        return fail(FERRY_INVALID_ARGUMENT, "the buffer does not wrap the program's memory");
    return operand_of_view(made, &view, queue ? queue->context : view.buffer->context, mode, why);
}

ferry_status ferry_declare_write(ferry_view view)
{
    REQUIRE(view.buffer);
    TRY(check_not_recording(__func__));
    operand wrapped;
    TRY(wrapped_operand(&wrapped, NULL, view, FERRY_WRITE, FOR_WRAPPED));
    OPERATION(op, SUBMISSION(NULL, NULL), &wrapped, 1);
    TRY(operation_begin(&op));
    TRY(operation_list_waits(&op, &op.waits));
    coherence_commit(op.accesses.items, op.accesses.count, (timepoint){0});
    return FERRY_OK;
}

ferry_status ferry_declare_write_on(ferry_queue *queue, ferry_view view)
{
    REQUIRE(queue);
    REQUIRE(view.buffer);
    TRY(queue_enter(queue, __func__));
    operand wrapped;
    TRY(wrapped_operand(&wrapped, queue, view, FERRY_WRITE, FOR_WRAPPED));
    OPERATION(op, SUBMISSION(queue, NULL), &wrapped, 1);
    TRY(operation_begin(&op));
    return operation_run(&op, &(command){.fenced = true});
}

ferry_status ferry_publish(ferry_view view)
{
    REQUIRE(view.buffer);
    TRY(check_not_recording(__func__));
    TRY(thread_check_may_block());
    if (!view.buffer->wraps) {
        ferry_lease *lease = NULL;
        TRY(ferry_map(view, FERRY_READ, &lease));
        ferry_lease_release(lease);
        return FERRY_OK;
    }
    operand wrapped;
    TRY(wrapped_operand(&wrapped, NULL, view, FERRY_READ, FOR_WRAPPED));
    OPERATION(op, SUBMISSION(NULL, NULL), &wrapped, 1);
    TRY(operation_begin(&op));
    TRY(operation_list_waits(&op, &op.waits));
    operation_unlock(&op);
    TRY(dependencies_wait(&op.waits, NEVER));
    if (view.buffer->tracker.watch && op.accesses.count) {
        LOCK_SCOPE(&view.buffer->tracker.lock);
        checks_watch_if_idle(op.accesses.items);
    }
    return FERRY_OK;
}

/* The buffer counts as detached during the wait, which bars further use. */
ferry_status ferry_buffer_detach(ferry_buffer *buffer)
{
    REQUIRE(buffer);
    TRY(thread_check_may_block());
    operand wrapped;
    TRY(wrapped_operand(&wrapped, NULL, ferry_whole(buffer), FERRY_READ, FOR_DETACH));
    OPERATION(op, SUBMISSION(NULL, NULL), &wrapped, 1);
    TRY(operation_begin(&op));
    TRY(operation_list_waits(&op, &op.waits));
    TRY(coherence_list_pending(&buffer->tracker.map, &op.waits));
    buffer->detached = true;
    operation_unlock(&op);

    ferry_status status = dependencies_wait(&op.waits, NEVER);
    LOCK_SCOPE(&buffer->tracker.lock);
    /* After a failure, only the other copies have the bytes. */
    buffer->detached = status == FERRY_OK;
    if (buffer->detached)
        replica_destroy_all(buffer);
    return status;
}
