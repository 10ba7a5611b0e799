#include "runtime/context.h"

#include "runtime/allocation.h"
#include "runtime/farewell.h"
#include "runtime/fence.h"
#include "runtime/observe/observer.h"

#include <stdio.h>
#include <stdlib.h>

static site *find_site(ferry_context *context, const hardware *item, const void *owner,
                       const void *native)
{
    for (unsigned i = 0; i < context->site_count; i++) {
        site *each = context->sites[i];
        const hardware *its = each->space.hardware;
        if (owner ? each->adopted == owner && its->native == native : its == item)
            return each;
    }
    return NULL;
}

/* Under the lock. */
static ferry_status add_site(ferry_context *context, const hardware *item, void *owner,
                             site **added)
{
    unsigned index = context->site_count;
    if (index == MAX_SITES)
        return fail(FERRY_UNSUPPORTED, "a context opens at most %d devices", MAX_SITES);
    TRY(site_open(context, item, owner, index, added));
    if (context->observer)
        observer_add_site(context->observer, *added);
    context->sites[index] = *added;
    context->site_count = index + 1;
    farewell_watch(context, item->info.backend);
    context->hub.device_count += !site_is_host(*added);
    return FERRY_OK;
}

ferry_status context_site(ferry_context *context, const hardware *item, site **found)
{
    if ((*found = find_site(context, item, NULL, NULL)))
        return FERRY_OK;
    pthread_mutex_lock(&context->lock);
    *found = find_site(context, item, NULL, NULL);
    ferry_status status = *found ? FERRY_OK : add_site(context, item, NULL, found);
    pthread_mutex_unlock(&context->lock);
    return status;
}

/* It takes the selector of the listed hardware that it is, unless it is a sub-device. */
static ferry_status add_adopted_site(ferry_context *context, ferry_backend id, void *owner,
                                     void *native, site **added)
{
    const ferry_backend_info *listed = context_catalog(context, id);
    if (listed->unavailable)
        return fail(FERRY_UNSUPPORTED, "%s is unavailable: %s", ferry_backend_name(id),
                    listed->unavailable);
    hardware *item = NULL;
    TRY(hardware_add(&context->adopted, id, &item));
    TRY(backend_get(id)->describe(native, item));
    hardware_locate(item, context->machine);
    snprintf(item->selector, sizeof item->selector, "%s", ferry_backend_name(id));
    for (size_t i = 0; i < listed->hardware_count; i++)
        if (hardware_of(listed->hardware[i])->native == native)
            item->info.selector = listed->hardware[i]->selector;
    return add_site(context, item, owner, added);
}

ferry_status context_adopted_site(ferry_context *context, ferry_backend id, void *owner,
                                  void *native, site **found)
{
    pthread_mutex_lock(&context->lock);
    *found = find_site(context, NULL, owner, native);
    ferry_status status = *found ? FERRY_OK : add_adopted_site(context, id, owner, native, found);
    pthread_mutex_unlock(&context->lock);
    return status;
}

site *context_usual_site(ferry_context *context)
{
    for (unsigned i = 1; i < context->site_count; i++)
        if (context->sites[i]->space.pin_domain && !context->sites[i]->space.lost)
            return context->sites[i];
    return context_host(context);
}

uint64_t context_lost(ferry_context *context)
{
    uint64_t lost = 0;
    for (unsigned i = 1, count = context->site_count; i < count; i++)
        if (context->sites[i]->space.lost)
            lost |= STORAGE_BIT(i);
    return lost;
}

ferry_status context_list_pending(ferry_context *context, dependencies *waits)
{
    for (unsigned i = 0; i < context->site_count; i++)
        TRY(site_list_pending(context->sites[i], waits));
    return FERRY_OK;
}

void context_drain(ferry_context *context)
{
    for (unsigned i = 0; i < context->site_count; i++)
        for (site_lane *entry = context->sites[i]->lanes; entry; entry = entry->next)
            stamp_wait(lane_tail(&entry->lane), NEVER);
}

stamp context_mishap(ferry_context *context)
{
    uint64_t number = ++context->mishap_count;
    failure *cause = failure_capture();
    timeline_fail(&context->mishaps, number, number, cause);
    failure_release(cause);
    return (stamp){&context->mishaps, number};
}

static void *destroy(void *argument)
{
    ferry_context *context = argument;
    KEEP_LAST_ERROR();
    context_drain(context);
    farewell_forget(context);
    for (unsigned i = 0; i < context->site_count; i++)
        site_stop(context->sites[i]);
    reaper_stop(&context->reaper);
    observer_stop(context->observer);
    ledger_destroy(&context->accounts);
    hub_destroy(&context->hub);
    user_pins_release(context);
    for (unsigned i = context->site_count; i-- > 0;)
        site_close(context->sites[i]);
    workforce_destroy(&context->force);
    for (int id = 0; id < BACKEND_LIMIT; id++)
        hardware_list_free(&context->catalogs[id].found);
    hardware_list_free(&context->adopted);
    timeline_destroy(&context->mishaps);
    ferry_topology_release(context->machine);
    free(context);
    return NULL;
}

static ferry_status set_up(ferry_context *context, const ferry_context_options *options)
{
    settings *chosen = &context->settings;
    TRY(timeline_init(&context->mishaps));
    context->mishaps.done = UINT64_MAX;
    TRY(topology_discover(false, NULL, 0, &context->machine));
    TRY(settings_read(options, context->machine, chosen));
    TRY(observer_start(context));
    workforce_init(&context->force, context->machine, &chosen->worker_cpus, chosen->worker_count);
    TRY(hub_init(&context->hub, &context->force, chosen->engine, chosen->staging_bytes));

    const ferry_backend_info *hosts = context_catalog(context, FERRY_BACKEND_HOST);
    if (hosts->unavailable)
        return fail_no_memory();
    site *host = NULL;
    return context_site(context, hardware_of(hosts->hardware[0]), &host);
}

ferry_status ferry_context_create(const ferry_context_options *options, ferry_context **context)
{
    REQUIRE(context);
    TRY(process_check());
    process_watch_for_fork();
    ferry_context *made = shard_allocate(sizeof *made);
    if (!made)
        return fail_no_memory();
    atomic_init(&made->users, 1);
    atomic_init(&made->held_tallies, SHARDS);
    for (size_t i = 0; i < SHARDS; i++)
        atomic_init(&made->events[i].holders, 1);
    pthread_mutex_init(&made->lock, NULL);
    reaper_init(&made->reaper);
    pthread_mutex_init(&made->accounts.lock, NULL);
    pthread_mutex_init(&made->metered_lock, NULL);
    pthread_mutex_init(&made->snapshots.lock, NULL);
    pthread_cond_init(&made->snapshots.shrunk, NULL);
    for (int id = 0; id < BACKEND_LIMIT; id++)
        pthread_mutex_init(&made->catalogs[id].lock, NULL);

    ferry_status status = set_up(made, options);
    if (status == FERRY_OK)
        *context = made;
    else
        destroy(made);
    return status;
}

void ferry_context_retain(ferry_context *context)
{
    if (!context || atomic_fetch_add(&context->users, 1))
        return;
    for (size_t i = 0; i < SHARDS; i++) /* only events kept it alive */
        if (!atomic_fetch_add(&context->events[i].holders, 1))
            context->held_tallies++;
}

event_tally *context_retain_for_event(ferry_context *context)
{
    event_tally *tally = &context->events[shard_of_thread()];
    if (!atomic_fetch_add(&tally->holders, 1)) /* a retain is reviving the context just now */
        context->held_tallies++;
    return tally;
}

static void close_context(ferry_context *context)
{
    if (thread_may_block()) {
        destroy(context);
        return;
    }
    /* A callback cannot wait for its own thread to end. Without another, the context stays. */
    KEEP_LAST_ERROR();
    pthread_t thread;
    if (thread_start(&thread, "ferry-close", NULL, destroy, context) == FERRY_OK)
        pthread_detach(thread);
}

void context_release_for_event(ferry_context *context, event_tally *tally)
{
    if (ref_drop(&tally->holders) && ref_drop(&context->held_tallies))
        close_context(context);
}

void ferry_context_release(ferry_context *context)
{
    if (!context || process_is_forked() || !ref_drop(&context->users))
        return;
    unsigned emptied = 0;
    for (size_t i = 0; i < SHARDS; i++)
        emptied += ref_drop(&context->events[i].holders);
    if (emptied && atomic_fetch_sub(&context->held_tallies, emptied) == emptied)
        close_context(context);
}
