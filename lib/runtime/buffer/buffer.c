#include "runtime/buffer/buffer.h"

#include "base/options.h"
#include "runtime/context/device.h"

#include <stdio.h>
#include <stdlib.h>

ferry_status buffer_check_usable(const ferry_buffer *buffer)
{
    if (buffer->detached)
        return fail(FERRY_INVALID_ARGUMENT,
                    "the buffer is detached from its memory; it can only be released");
    return buffer->managed_by ? space_check(&buffer->managed_by->space) : FERRY_OK;
}

ferry_status buffer_check_not_leased(const ferry_buffer *buffer)
{
    return buffer->lease_count ? fail(FERRY_BUSY, "the buffer is leased; release its leases first")
                               : FERRY_OK;
}

ferry_status buffer_options_read(ferry_buffer_options *options, const ferry_buffer_options *given,
                                 const ferry_context *context)
{
    TRY(options_read(options, sizeof *options, given));
    if ((unsigned)options->placement > FERRY_MANAGED)
        return fail(FERRY_INVALID_ARGUMENT, "there is no placement %d", (int)options->placement);
    if (options->shareable && options->placement == FERRY_MANAGED)
        return fail(FERRY_INVALID_ARGUMENT, "a FERRY_MANAGED buffer cannot be shareable");
    return options->near
               ? check_same_context(context, options->near->device_state->context, "device")
               : FERRY_OK;
}

static ferry_status find_manager(ferry_context *context, ferry_device *near, device_state **manager)
{
    for (unsigned i = context->device_count; i-- > 0;)
        if (context->devices[i]->space.has_managed)
            *manager = context->devices[i];
    if (near && near->device_state->space.has_managed)
        *manager = near->device_state;
    return *manager ? FERRY_OK
                    : fail(FERRY_UNSUPPORTED, "a FERRY_MANAGED buffer needs an open CUDA GPU that "
                                              "can share managed memory with the host");
}

ferry_status buffer_create(ferry_context *context, size_t bytes,
                           const ferry_buffer_options *options, ferry_buffer **buffer)
{
    TRY(context_check(context));
    if (bytes > LARGEST_BUFFER)
        return fail(FERRY_OUT_OF_RANGE, "a buffer of %zu bytes is past the limit of 2^56", bytes);
    ferry_numa_options numa;
    TRY(numa_options_read(&numa, options->numa, context->machine));
    device_state *manager = NULL;
    if (options->placement == FERRY_MANAGED)
        TRY(find_manager(context, options->near, &manager));
    ferry_buffer *made = malloc(sizeof *made);
    if (!made)
        return fail_no_memory();
    *made = (ferry_buffer){.users = 1,
                           .context = context,
                           .size = bytes,
                           .placement = options->placement,
                           .contiguous = options->contiguous,
                           .shareable = options->shareable,
                           .managed_by = manager,
                           .home = options->shareable ? context_host(context) : NULL,
                           .numa = numa,
                           .near = options->near ? options->near->device_state : NULL};
    if (context->settings.checks &&
        (options->name
             ? asprintf(&made->check_label, "buffer `%s`", options->name)
             : asprintf(&made->check_label, "an unnamed buffer of %zu bytes", bytes)) < 0) {
        free(made);
        return fail_no_memory();
    }
    if (context->tracer)
        made->name_stats =
            name_table_get(&context->tracer->names, options->name ? options->name : "(unnamed)");
    pthread_mutex_init(&made->tracker.lock, NULL);
    ferry_context_retain(context);
    *buffer = made;
    return FERRY_OK;
}

ferry_status ferry_buffer_create(ferry_context *context, size_t bytes,
                                 const ferry_buffer_options *options, ferry_buffer **buffer)
{
    REQUIRE(context);
    REQUIRE(buffer);
    ferry_buffer_options chosen;
    TRY(buffer_options_read(&chosen, options, context));
    if (chosen.pin || chosen.read_only || chosen.released)
        return fail(FERRY_INVALID_ARGUMENT,
                    "the options pin, read_only and released are for ferry_buffer_wrap");
    return buffer_create(context, bytes, &chosen, buffer);
}

void ferry_buffer_retain(ferry_buffer *buffer)
{
    if (buffer)
        ref_take(&buffer->users);
}

size_t ferry_buffer_size(const ferry_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}

ferry_context *ferry_buffer_context(const ferry_buffer *buffer)
{
    return buffer ? buffer->context : NULL;
}
