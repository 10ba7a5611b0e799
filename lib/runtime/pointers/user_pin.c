/* Pins that the program asks for, on memory of its own. */
#include "runtime/buffer/pointer.h"
#include "runtime/context/device.h"

#include <stdlib.h>

ferry_status ferry_host_pin(ferry_device *device, void *pointer, size_t bytes)
{
    REQUIRE(device);
    REQUIRE(pointer);
    TRY(context_check(device->device_state->context));
    ferry_context *context = device->device_state->context;
    space *on = &device->device_state->space;
    resolved_pointer target;
    TRY(pointer_resolve(context, pointer, bytes, FERRY_READ, &target));
    if (target.memory.space)
        return fail(FERRY_INVALID_ARGUMENT, "%p is device memory, which cannot be pinned", pointer);
    user_pin *made = calloc(1, sizeof *made);
    if (!made)
        return fail_no_memory();
    ferry_status status =
        on->ops->pins_in_place ? pin_acquire(on, pointer, bytes, &made->held) : FERRY_OK;
    if (status != FERRY_OK) {
        free(made);
        return status;
    }
    LOCK_SCOPE(&context->lock);
    *made = (user_pin){{.begin = (size_t)pointer, .end = (size_t)pointer}, on, made->held};
    range_map_insert(&context->pins, &made->node);
    return FERRY_OK;
}

ferry_status ferry_host_unpin(ferry_device *device, void *pointer)
{
    REQUIRE(device);
    REQUIRE(pointer);
    TRY(context_check(device->device_state->context));
    TRY(thread_check_may_block());
    ferry_context *context = device->device_state->context;
    const space *on = &device->device_state->space;
    TRY(context_wait(context));
    pthread_mutex_lock(&context->lock);
    user_pin *ended = NULL;
    RANGE_MAP_EACH (node, &context->pins, (size_t)pointer - 1, (size_t)pointer + 1)
        if (((user_pin *)node)->space->ops == on->ops)
            ended = (user_pin *)node;
    if (ended)
        range_map_remove(&context->pins, &ended->node);
    pthread_mutex_unlock(&context->lock);
    if (!ended)
        return fail(FERRY_INVALID_ARGUMENT, "no pin for this device starts at %p", pointer);
    pin_release(ended->held);
    free(ended);
    return FERRY_OK;
}
