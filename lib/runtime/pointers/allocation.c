#include "runtime/pointers/allocation.h"

#include "base/options.h"
#include "memory/addresses.h"
#include "runtime/buffer/eviction.h"
#include "runtime/context/deferred_free.h"
#include "runtime/context/device.h"
#include "runtime/queue/queue.h"
#include "runtime/submit/submit.h"

#include <fcntl.h>
#include <ferry/share.h>
#include <stdlib.h>

typedef struct allocation {
    address address; /* This comes first, so that an entry of the registry leads here. */
    block *block;    /* This is NULL if the memory is adopted or imported. */
} allocation;

static void release_memory(const allocation *gone)
{
    space *holder = gone->address.memory.space;
    if (gone->block)
        pool_give(gone->block);
    else if (gone->address.shareable)
        holder->ops->shareable_unmap(holder, gone->address.shareable);
    else
        holder->ops->deallocate(holder, gone->address.memory.handle);
}

static void destroy(void *object)
{
    release_memory(object);
    free(object);
}

/* Takes over the memory, also when it fails. */
static ferry_status publish(ferry_context *context, region memory, block *taken, void *shareable,
                            void **pointer)
{
    allocation fields = {{.memory = memory,
                          .pages = taken ? taken->pages : NULL,
                          .owner = context,
                          .shareable = shareable,
                          .adopted = !taken},
                         taken};
    allocation *made = malloc(sizeof *made);
    if (made)
        *made = fields;
    ferry_status status = made ? address_publish(&made->address, pointer) : fail_no_memory();
    if (status != FERRY_OK) {
        release_memory(&fields);
        free(made);
        return status;
    }
    ferry_context_retain(context);
    return FERRY_OK; /* NOLINT(clang-analyzer-unix.Malloc): the registry holds it */
}

ferry_status ferry_host_alloc(ferry_device *device, size_t bytes, const ferry_host_options *options,
                              void **pointer)
{
    REQUIRE(device);
    REQUIRE(pointer);
    TRY(context_check(device->device_state->context));
    ferry_host_options chosen;
    TRY(options_read(&chosen, sizeof chosen, options));
    device_state *where = device->device_state;
    block *taken = NULL;
    ferry_numa_options numa;
    TRY(numa_options_read(&numa, chosen.numa, where->space.machine));
    TRY(take_host_block(where, &numa, bytes, &taken));
    region memory = region_on_host(taken->handle, bytes);
    /* A single block has fresh pages, which are zero already. */
    if (chosen.zeroed && bytes && !taken->single)
        space_fill(&context_host(where->context)->space, NULL, memory, &(fill_pattern){.size = 1});
    return publish(where->context, memory, taken, NULL, pointer);
}

ferry_status ferry_device_alloc(ferry_device *device, size_t bytes, void **pointer)
{
    REQUIRE(device);
    REQUIRE(pointer);
    TRY(context_check(device->device_state->context));
    device_state *where = device->device_state;
    block *taken = NULL;
    TRY(space_check(&where->space));
    TRY(device_is_host(where) ? take_host_block(where, &(ferry_numa_options){0}, bytes, &taken)
                              : take_device_block(where, pool_take, bytes, &taken));
    region memory = {device_is_host(where) ? NULL : &where->space, taken->handle,
                     box_range(0, bytes)};
    return publish(where->context, memory, taken, NULL, pointer);
}

ferry_status allocation_adopt(device_state *where, void *handle, void **pointer)
{
    size_t bytes = 0;
    TRY(where->space.ops->memory_adopt(&where->space, handle, &bytes));
    return publish(where->context, (region){&where->space, handle, box_range(0, bytes)}, NULL, NULL,
                   pointer);
}

static ferry_status check_shareable(device_state *where, size_t bytes)
{
    TRY(context_check(where->context));
    if (!where->space.ops->shareable_map)
        return fail(FERRY_UNSUPPORTED,
                    "%s cannot share its memory with other processes; use a shareable buffer, "
                    "whose pages are the host's",
                    where->space.hardware->info.selector);
    if (!bytes)
        return fail(FERRY_INVALID_ARGUMENT, "memory that is shared cannot have 0 bytes");
    return space_check(&where->space);
}

/* Drivers map whole granules, so that is what a budget is charged. */
static size_t whole_granules(size_t bytes)
{
    return round_up(min_size(bytes, SIZE_MAX / 2), GRANULE);
}

ferry_status ferry_device_alloc_shareable(ferry_device *device, size_t bytes, void **pointer)
{
    REQUIRE(device);
    REQUIRE(pointer);
    device_state *where = device->device_state;
    block *taken = NULL;
    TRY(check_shareable(where, bytes));
    TRY(take_device_block(where, pool_take_shareable, whole_granules(bytes), &taken));
    region memory = {&where->space, taken->handle, box_range(0, bytes)};
    return publish(where->context, memory, taken, taken->shareable, pointer);
}

ferry_status ferry_memory_export(const void *pointer, int *descriptor)
{
    REQUIRE(descriptor);
    TRY(process_check());
    address entry;
    if (!address_find(pointer, &entry) || !entry.shareable || entry.adopted ||
        entry.range.begin != (size_t)pointer)
        return fail(FERRY_INVALID_ARGUMENT,
                    "%p is not the start of an allocation from ferry_device_alloc_shareable",
                    pointer);
    space *holder = entry.memory.space;
    TRY(space_check(holder));
    return holder->ops->shareable_export(holder, entry.shareable, descriptor);
}

ferry_status ferry_memory_import(ferry_device *device, int descriptor, size_t bytes, void **pointer)
{
    REQUIRE(device);
    REQUIRE(pointer);
    device_state *where = device->device_state;
    space *user = &where->space;
    TRY(check_shareable(where, bytes));
    if (fcntl(descriptor, F_GETFD) < 0)
        return fail_system(FERRY_INVALID_ARGUMENT, "fcntl", errno, NULL,
                           "cannot import descriptor %d", descriptor);
    if (bytes > SIZE_MAX / 2)
        return fail(FERRY_OUT_OF_RANGE, "cannot import %zu bytes: no memory has that many", bytes);
    region memory = {user, NULL, box_range(0, bytes)};
    void *shareable = NULL;
    TRY(user->ops->shareable_map(user, descriptor, whole_granules(bytes), &memory.handle,
                                 &shareable));
    return publish(where->context, memory, NULL, shareable, pointer);
}

/* Frees after the command `at` or, given the zero timepoint, after all of the context's work. */
static ferry_status free_after(void *pointer, timepoint at)
{
    allocation *gone = (allocation *)address_take(pointer);
    if (!gone) {
        TRY(process_check()); /* It may be the parent's. */
        return fail(FERRY_INVALID_ARGUMENT,
                    "%p is not the start of an allocation of Ferry's, or is freed already",
                    pointer);
    }
    ferry_context *owner = gone->address.owner;
    pool_expect(gone->block);
    if (at.line)
        defer_free_after(owner, at, destroy, gone);
    else
        defer_free(owner, NULL, destroy, gone);
    ferry_context_release(owner);
    return FERRY_OK;
}

ferry_status ferry_free(void *pointer)
{
    return pointer ? free_after(pointer, (timepoint){0}) : FERRY_OK;
}

ferry_status ferry_free_after(ferry_queue *queue, void *pointer)
{
    REQUIRE(queue);
    TRY(context_check(queue->context));
    address entry;
    if (!pointer)
        return FERRY_OK;
    if (address_find(pointer, &entry) && entry.owner)
        TRY(check_same_context(queue->context, entry.owner, "memory"));
    timepoint here;
    TRY(command_submit(queue->lane, &(command){.runs_if_lost = true, .fenced = true}, NULL, &here));
    return free_after(pointer, here);
}
