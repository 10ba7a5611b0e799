#include "runtime/host_replica.h"

#include "runtime/fence.h"
#include "runtime/reaper.h"
#include "runtime/replica.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* Freed memory waits for all of the context's work, which may be stuck, so a wait is bounded. */
#define RECLAIM_SECONDS 10

site *host_pages_site(const ferry_buffer *buffer, site *user)
{
    if (buffer->near)
        return buffer->near;
    if (user != context_host(buffer->context))
        return user;
    site *latest = replica_latest_device(buffer);
    return latest ? latest : context_usual_site(buffer->context);
}

static ferry_status take_under_options(site *near, const ferry_numa_options *numa, size_t bytes,
                                       block **taken)
{
    if (numa_options_are_default(numa))
        return pool_take(near->host_pool, bytes, taken);
    page_policy policy;
    TRY(page_policy_for(near->space.machine, numa, near->space.hardware->node, &policy));
    return pool_take_single(near->host_pool, bytes, policy, taken);
}

ferry_status take_host_block(site *near, const ferry_numa_options *numa, size_t bytes, bool insists,
                             block **taken)
{
    ferry_status status = take_under_options(near, numa, bytes, taken);
    if (status != FERRY_OUT_OF_MEMORY || !insists)
        return status;
    host_replicas_unpin_idle(near);
    if (thread_may_block())
        pool_await(near->host_pool, bytes, clock_deadline(RECLAIM_SECONDS));
    return take_under_options(near, numa, bytes, taken);
}

/* Sealed, so that no importer can pull the pages from under another, as udmabuf also asks. */
static ferry_status obtain_shared(host_replica *host, size_t bytes, workforce *force,
                                  page_policy policy)
{
    int made = memfd_create("ferry", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    ferry_status status = FERRY_OK;
    if (made < 0 || ftruncate(made, (off_t)round_up(bytes, (size_t)sysconf(_SC_PAGESIZE))) ||
        fcntl(made, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
        status = fail_system(FERRY_OUT_OF_MEMORY, "memfd_create", errno, NULL,
                             "cannot get %zu bytes of shareable memory", bytes);
    else
        status = pages_share(force, policy, made, bytes, &host->pages);
    if (status != FERRY_OK && made >= 0)
        close(made);
    host->descriptor = made;
    return status;
}

static ferry_status obtain_pages(const ferry_buffer *buffer, host_replica *host, site *near,
                                 const ferry_numa_options *numa)
{
    workforce *force = &near->context->force;
    page_policy policy;
    TRY(page_policy_for(near->space.machine, numa, near->space.hardware->node, &policy));
    TRY(buffer->shareable ? obtain_shared(host, buffer->size, force, policy)
                          : pages_reserve(force, policy, buffer->size, &host->pages));
    host->pages->metered = true;
    host->base = host->pages->base;
    return FERRY_OK;
}

static ferry_status obtain(const ferry_buffer *buffer, host_replica *host, site *near,
                           const ferry_numa_options *numa)
{
    if (buffer->manager) {
        space *manager = &buffer->manager->space;
        TRY(manager->ops->managed_allocate(manager, buffer->size, (void **)&host->base));
        host->manager = manager;
        return FERRY_OK;
    }
    if (buffer->size > WHOLE_REPLICA || buffer->shareable)
        return obtain_pages(buffer, host, near, numa);
    ferry_status status = take_host_block(near, numa, buffer->size, false, &host->block);
    if (status == FERRY_OUT_OF_MEMORY &&
        pool_shortfall(near->host_pool, max_size(buffer->size, GRANULE)))
        return obtain_pages(buffer, host, near, numa);
    TRY(status);
    host->base = host->block->handle;
    host->pages = host->block->pages;
    return FERRY_OK;
}

static ferry_status publish(host_replica *host, size_t bytes)
{
    if (!(host->address = malloc(sizeof *host->address)))
        return fail_no_memory();
    *host->address = (address){.memory = {host->manager, host->base, box_range(0, bytes)},
                               .pages = host->pages,
                               .managed = host->manager};
    return address_publish(host->address, &(void *){NULL});
}

void host_replica_free(host_replica *host)
{
    pin_release(host->pins);
    if (host->address)
        address_withdraw(host->address);
    free(host->address);
    if (host->manager)
        host->manager->ops->deallocate(host->manager, host->base);
    if (host->mapped_bytes)
        munmap(host->base, host->mapped_bytes);
    if (host->pages && host->pages->shared)
        close(host->descriptor);
    if (host->block)
        pool_give(host->block);
    else
        pages_destroy(host->pages);
    *host = (host_replica){0};
}

static void enlist(ferry_buffer *buffer)
{
    ferry_context *context = buffer->context;
    if (buffer->enlisted)
        return;
    buffer->enlisted = true;
    pthread_mutex_lock(&context->metered_lock);
    if ((buffer->next_metered = context->metered))
        context->metered->metered_link = &buffer->next_metered;
    buffer->metered_link = &context->metered;
    context->metered = buffer;
    pthread_mutex_unlock(&context->metered_lock);
}

static void delist(ferry_buffer *buffer)
{
    if (!buffer->enlisted)
        return;
    pthread_mutex_lock(&buffer->context->metered_lock);
    if ((*buffer->metered_link = buffer->next_metered))
        buffer->next_metered->metered_link = buffer->metered_link;
    pthread_mutex_unlock(&buffer->context->metered_lock);
}

ferry_status host_replica_create(ferry_buffer *buffer, host_replica *host, site *near,
                                 const ferry_numa_options *numa)
{
    ferry_status status = obtain(buffer, host, near, numa);
    if (status == FERRY_OK)
        status = publish(host, buffer->size);
    if (status != FERRY_OK)
        host_replica_free(host);
    else if (host->pages && host->pages->metered)
        enlist(buffer);
    return status;
}

void host_replica_destroy(ferry_buffer *buffer)
{
    delist(buffer);
    host_replica_free(&buffer->host);
}

ferry_status host_replica_import(ferry_buffer *buffer, int descriptor, bool is_dma_buf)
{
    host_replica *host = &buffer->host;
    if (is_dma_buf) { /* its pages cannot be pinned, and are its driver's to back */
        buffer->tracker.is_dma_buf = true;
        buffer->tracker.dma_buf = descriptor;
        void *base = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        if (base == MAP_FAILED)
            return fail_system(FERRY_UNSUPPORTED, "mmap", errno, NULL,
                               "the dma-buf's driver does not let the CPU map it");
        *host = (host_replica){.base = base, .mapped_bytes = buffer->size};
        return FERRY_OK;
    }
    ferry_status status = pages_share(&buffer->context->force, prefer_node(NO_NODE), descriptor,
                                      buffer->size, &host->pages);
    if (status != FERRY_OK) {
        close(descriptor);
        return status;
    }
    host->descriptor = descriptor;
    host->base = host->pages->base;
    host->pages->metered = true;
    enlist(buffer);
    return publish(host, buffer->size);
}

ferry_status replica_back_host(ferry_buffer *buffer, site *user, const box *shape)
{
    host_replica *host = &buffer->host;
    if (!host->base)
        TRY(host_replica_create(buffer, host, host_pages_site(buffer, user), &buffer->numa));
    if (host->block || !host->pages || !shape->width)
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
    if (buffer->manager)
        return user->space.has_managed || !user->space.pin_domain;
    if (!host->pages)
        return hold_existing_pins(buffer, &user->space, start, bytes);
    return pages_try_pin(host->pages, &user->space, pool_budget(user->host_pool),
                         (size_t)(start - host->pages->base), bytes);
}

/* A buffer that the device cannot hold only passes through it, and pinning costs several passes. */
void replica_pin_for_copy(ferry_buffer *buffer, site *user, const box *shape)
{
    if (buffer->size <= site_capacity(user) || !buffer->host.pages)
        replica_pin_host(buffer, user, shape);
}

static void unpin_if_idle(ferry_buffer *buffer, const budget *payer)
{
    pages *memory = buffer->host.pages;
    dependencies waits;
    dependencies_init(&waits);
    if (memory && memory->metered && memory->payer == payer && !buffer->lease_count &&
        coherence_list_pending(&buffer->tracker.map, &waits) == FERRY_OK &&
        dependencies_wait(&waits, AT_ONCE) == FERRY_OK)
        pages_unpin(memory, 0, memory->bytes);
    dependencies_free(&waits);
}

void host_replicas_unpin_idle(site *payer)
{
    KEEP_LAST_ERROR();
    ferry_context *context = payer->context;
    pthread_mutex_lock(&context->metered_lock);
    for (ferry_buffer *each = context->metered; each; each = each->next_metered) {
        if (pthread_mutex_trylock(&each->tracker.lock))
            continue;
        unpin_if_idle(each, pool_budget(payer->host_pool));
        pthread_mutex_unlock(&each->tracker.lock);
    }
    pthread_mutex_unlock(&context->metered_lock);
}

region replica_host_region(const ferry_buffer *buffer, const box *shape)
{
    return (region){NULL, buffer->host.base, *shape};
}
