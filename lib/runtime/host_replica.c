#include "runtime/host_replica.h"

#include "runtime/device.h"
#include "runtime/fence.h"
#include "runtime/reaper.h"
#include "runtime/replica.h"

#include <stdlib.h>

static site *host_pages_site(const ferry_buffer *buffer, site *user)
{
    if (buffer->near)
        return buffer->near;
    if (user != context_host(buffer->context))
        return user;
    site *latest = replica_latest_device(buffer);
    return latest ? latest : context_usual_site(buffer->context);
}

static ferry_status obtain(host_replica *host, size_t bytes, site *near,
                           const ferry_numa_options *numa)
{
    if (bytes > WHOLE_REPLICA) {
        page_policy policy;
        TRY(page_policy_for(near->space.machine, numa, near->space.hardware->node, &policy));
        TRY(pages_reserve(&near->context->force, policy, bytes, &host->pages));
        host->base = host->pages->base;
    } else {
        TRY(take_host_block(near, numa, bytes, &host->block));
        host->base = host->block->handle;
        host->pages = host->block->pages;
    }
    if (!(host->address = malloc(sizeof *host->address)))
        return fail_no_memory();
    *host->address = (address){.memory = region_on_host(host->base, bytes), .pages = host->pages};
    return address_publish(host->address, &(void *){NULL});
}

static ferry_status create(host_replica *host, size_t bytes, site *near,
                           const ferry_numa_options *numa)
{
    ferry_status status = obtain(host, bytes, near, numa);
    if (status != FERRY_OK)
        host_replica_destroy(host);
    return status;
}

void host_replica_destroy(host_replica *host)
{
    pin_release(host->pins);
    if (host->address)
        address_withdraw(host->address);
    free(host->address);
    if (host->block)
        pool_give(host->block);
    else
        pages_destroy(host->pages);
    *host = (host_replica){0};
}

ferry_status replica_back_host(ferry_buffer *buffer, site *user, const box *shape)
{
    host_replica *host = &buffer->host;
    if (!host->base)
        TRY(create(host, buffer->size, host_pages_site(buffer, user), &buffer->numa));
    if (host->block || !host->pages)
        return FERRY_OK;
    return pages_prepare(host->pages, shape->offset, box_span(shape).width);
}

/* The program's memory is never pinned unasked; but whoever did pin it may let go before we do. */
static bool hold_existing_pins(ferry_buffer *buffer, space *device, char *start, size_t bytes)
{
    host_replica *host = &buffer->host;
    if (pin_holds(host->pins, device, start, bytes))
        return true;
    return pin_covers(device, start, bytes) &&
           pin_acquire(device, start, bytes, &host->pins) == FERRY_OK;
}

bool replica_pin_host(ferry_buffer *buffer, site *user, const box *shape)
{
    const host_replica *host = &buffer->host;
    char *start = host->base + shape->offset;
    size_t bytes = box_span(shape).width;
    if (!host->pages)
        return hold_existing_pins(buffer, &user->space, start, bytes);
    return pages_try_pin(host->pages, &user->space, (size_t)(start - host->pages->base), bytes);
}

region replica_host_region(const ferry_buffer *buffer, const box *shape)
{
    return (region){NULL, buffer->host.base, *shape};
}

typedef struct relocation {
    ferry_buffer *buffer;
    host_replica fresh;
} relocation;

static ferry_status carry_over(cell *state, const box *part, void *argument)
{
    relocation *move = argument;
    if (!(state->holders & STORAGE_BIT(HOST_STORAGE)))
        return FERRY_OK;
    if (!move->fresh.block)
        TRY(pages_prepare(move->fresh.pages, part->offset, box_span(part).width));
    return space_copy(&context_host(move->buffer->context)->space, NULL,
                      (region){NULL, move->fresh.base, *part},
                      replica_host_region(move->buffer, part));
}

/* The kernel cannot move pinned pages, and a pool's are shared, so the bytes go to new ones. */
static ferry_status relocate(ferry_buffer *buffer, site *near, const ferry_numa_options *numa)
{
    if (buffer->host.base) {
        relocation move = {.buffer = buffer};
        TRY(create(&move.fresh, buffer->size,
                   near ? near : host_pages_site(buffer, context_host(buffer->context)), numa));
        ferry_status status = atlas_visit_all(&buffer->tracker.map, carry_over, &move);
        host_replica_destroy(status == FERRY_OK ? &buffer->host : &move.fresh);
        TRY(status);
        buffer->host = move.fresh;
    }
    buffer->near = near ? near : buffer->near;
    buffer->numa = *numa;
    return FERRY_OK;
}

/* Under the lock. FERRY_NOT_READY leaves in `waits` what is to finish first. */
static ferry_status try_to_migrate(ferry_buffer *buffer, site *near, const ferry_numa_options *numa,
                                   dependencies *waits)
{
    if (buffer->detached)
        return fail(FERRY_INVALID_ARGUMENT,
                    "the buffer is detached from its memory; it can only be released");
    if (buffer->wraps && site_is_host(buffer->home))
        return fail(FERRY_UNSUPPORTED,
                    "the buffer wraps the program's own host memory, which Ferry cannot move");
    if (buffer->lease_count)
        return fail(FERRY_BUSY, "the buffer is leased; release its leases first");
    TRY(coherence_list_pending(&buffer->tracker.map, waits));
    return waits->count ? FERRY_NOT_READY : relocate(buffer, near, numa);
}

ferry_status ferry_buffer_migrate(ferry_buffer *buffer, ferry_device *near,
                                  const ferry_numa_options *options)
{
    REQUIRE(buffer);
    TRY(process_check());
    TRY(thread_check_may_block());
    ferry_numa_options numa;
    TRY(numa_options_read(&numa, options, buffer->context->machine));
    if (numa.policy == FERRY_NUMA_NEAR)
        REQUIRE(near);
    if (near)
        TRY(check_same_context(buffer->context, near->site->context, "device"));

    ferry_status status = FERRY_NOT_READY;
    while (status == FERRY_NOT_READY) {
        dependencies waits;
        dependencies_init(&waits);
        pthread_mutex_lock(&buffer->tracker.lock);
        status = try_to_migrate(buffer, near ? near->site : NULL, &numa, &waits);
        pthread_mutex_unlock(&buffer->tracker.lock);
        if (status == FERRY_NOT_READY)
            dependencies_wait(&waits, NEVER);
        dependencies_free(&waits);
    }
    return status;
}
