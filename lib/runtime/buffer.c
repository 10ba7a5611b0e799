#include "runtime/buffer.h"

#include "base/options.h"
#include "runtime/device.h"
#include "runtime/fence.h"
#include "runtime/operation.h"
#include "runtime/pointer.h"
#include "runtime/reaper.h"

#include <stdlib.h>

/* Far past any memory, and small enough that no sum of offsets overflows. */
#define LARGEST_BUFFER ((size_t)1 << 56)

ferry_status buffer_options_read(ferry_buffer_options *options, const ferry_buffer_options *given,
                                 const ferry_context *context)
{
    TRY(options_read(options, sizeof *options, given));
    if ((unsigned)options->placement > FERRY_ZERO_COPY)
        return fail(FERRY_INVALID_ARGUMENT, "there is no placement %d", (int)options->placement);
    return options->near ? check_same_context(context, options->near->site->context, "device")
                         : FERRY_OK;
}

static ferry_status create(ferry_context *context, size_t bytes, const ferry_buffer_options *given,
                           ferry_buffer_options *options, ferry_buffer **buffer)
{
    TRY(process_check());
    TRY(buffer_options_read(options, given, context));
    if (bytes > LARGEST_BUFFER)
        return fail(FERRY_OUT_OF_RANGE, "a buffer of %zu bytes is past the limit of 2^56", bytes);
    ferry_numa_options numa;
    TRY(numa_options_read(&numa, options->numa, context->machine));
    ferry_buffer *made = malloc(sizeof *made);
    if (!made)
        return fail_no_memory();
    *made = (ferry_buffer){.users = 1,
                           .context = context,
                           .size = bytes,
                           .placement = options->placement,
                           .contiguous = options->contiguous,
                           .numa = numa,
                           .near = options->near ? options->near->site : NULL};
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
    return create(context, bytes, options, &chosen, buffer);
}

static ferry_status borrow(ferry_buffer *buffer, space *device, void *pointer, bool pinned)
{
    pointee lent;
    TRY(pointer_resolve(buffer->context, pointer, buffer->size, &lent));
    buffer->wraps = true;
    buffer->home = lent.memory.space ? site_of(lent.memory.space) : context_host(buffer->context);
    if (!buffer->size)
        return FERRY_OK;
    TRY(replica_wrap(buffer, &lent.memory));
    pointer_meet(&lent, device);
    if (pinned && !lent.memory.space && device->ops->pins_in_place)
        TRY(pin_acquire(device, pointer, buffer->size, &buffer->host.pins));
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
    TRY(create(device->site->context, bytes, options, &chosen, &made));
    ferry_status status = borrow(made, &device->site->space, pointer, chosen.pin);
    if (status == FERRY_OK)
        *buffer = made;
    else
        ferry_buffer_release(made);
    return status;
}

static ferry_status begin_on_wrapped(operation *op, claim *wrapped, ferry_view view,
                                     ferry_mode mode)
{
    TRY(process_check());
    if (!view.buffer->wraps)
        return fail(FERRY_INVALID_ARGUMENT, "the buffer does not wrap the program's memory");
    TRY(claim_view(wrapped, &view, view.buffer->context, mode, FOR_WRAPPED));
    operation_init(op, (ticket){0}, wrapped, 1);
    return operation_begin(op);
}

ferry_status ferry_declare_write(ferry_view view)
{
    REQUIRE(view.buffer);
    operation op;
    claim wrapped;
    TRY(begin_on_wrapped(&op, &wrapped, view, FERRY_WRITE));
    coherence_commit(op.uses, op.use_count, (stamp){0});
    operation_end(&op);
    return FERRY_OK;
}

/* Queues the write-back and bars further use. `waits` receives all that is still unfinished. */
static ferry_status begin_detach(ferry_buffer *buffer, dependencies *waits)
{
    operation op;
    claim wrapped;
    TRY(begin_on_wrapped(&op, &wrapped, ferry_whole(buffer), FERRY_READ));
    ferry_status status = coherence_prepare(op.uses, op.use_count, waits);
    if (status == FERRY_OK)
        status = coherence_list_pending(&buffer->tracker.map, waits);
    buffer->detached = status == FERRY_OK;
    operation_end(&op);
    return status;
}

ferry_status ferry_buffer_detach(ferry_buffer *buffer)
{
    REQUIRE(buffer);
    TRY(thread_check_may_block());
    dependencies waits;
    dependencies_init(&waits);
    ferry_status status = begin_detach(buffer, &waits);
    if (status == FERRY_OK) {
        status = dependencies_wait(&waits, NEVER);
        pthread_mutex_lock(&buffer->tracker.lock);
        buffer->detached = status == FERRY_OK; /* else the other replicas are all there is */
        if (buffer->detached)
            replica_destroy_all(buffer);
        pthread_mutex_unlock(&buffer->tracker.lock);
    }
    dependencies_free(&waits);
    return status;
}

void ferry_buffer_retain(ferry_buffer *buffer)
{
    if (buffer)
        ref_take(&buffer->users);
}

static void destroy(void *object)
{
    ferry_buffer *buffer = object;
    replica_destroy_all(buffer);
    atlas_destroy(&buffer->tracker.map);
    free(buffer);
}

void ferry_buffer_release(ferry_buffer *buffer)
{
    if (!buffer || process_is_forked() || !ref_drop(&buffer->users))
        return;
    KEEP_LAST_ERROR();
    ferry_context *context = buffer->context;
    dependencies waits;
    dependencies_init(&waits);
    bool listed = coherence_list_pending(&buffer->tracker.map, &waits) == FERRY_OK;
    if (buffer->wraps && thread_may_block()) { /* the program may free that memory next */
        if (listed)
            dependencies_wait(&waits, NEVER);
        else
            context_drain(context);
    }
    reap(context, listed ? &waits : NULL, destroy, buffer);
    dependencies_free(&waits);
    ferry_context_release(context);
}

size_t ferry_buffer_size(const ferry_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}
