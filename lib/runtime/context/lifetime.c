/*
 * Creating and destroying a context. It ends when its last handle and its last event are released,
 * on the thread that releases that, or on one of its own if that thread may not wait.
 */
#include "runtime/context/deferred_free.h"

#include "runtime/context/exit_wait.h"
#include "runtime/context/tracing.h"
#include "runtime/submit/failed_writes.h"

#include <stdlib.h>

timepoint context_failed_timepoint(ferry_context *context)
{
    uint64_t number = ++context->unqueued_failure_count;
    failure *cause = failure_capture();
    timeline_fail(&context->unqueued_failures, number, number, cause, true);
    failure_release(cause);
    return (timepoint){&context->unqueued_failures, number};
}

static void release_user_pins(ferry_context *context)
{
    for (range *left = range_map_take_all(&context->pins), *next; left; left = next) {
        next = left->next;
        pin_release(((user_pin *)left)->held);
        free(left);
    }
}

static void *destroy(void *argument)
{
    ferry_context *context = argument;
    KEEP_LAST_ERROR();
    context_drain(context);
    exit_wait_remove(context);
    for (unsigned i = 0; i < context->device_count; i++)
        device_state_stop(context->devices[i]);
    failed_writes_print(context);
    free_queue_stop(&context->frees);
    free_leftovers(context);
    VECTOR_FREE(&context->leftovers);
    tracing_finish(context);
    if (context->tracer)
        tracer_destroy(context->tracer);
    transfer_manager_destroy(&context->transfers);
    release_user_pins(context);
    for (unsigned i = context->device_count; i-- > 0; free(context->devices[i]))
        device_state_close(context->devices[i]);
    numa_thread_pools_destroy(&context->thread_pools);
    for (int id = 0; id < BACKEND_LIMIT; id++)
        hardware_list_free(&context->catalogs[id].found);
    hardware_list_free(&context->adopted);
    timeline_destroy(&context->unqueued_failures);
    ferry_topology_release(context->machine);
    free(context);
    return NULL;
}

static ferry_status set_up(ferry_context *context, const ferry_context_options *options,
                           bool traced)
{
    settings *chosen = &context->settings;
    timeline_init(&context->unqueued_failures);
    context->unqueued_failures.done = UINT64_MAX;
    context->unqueued_failures.keeps_failures = true;
    TRY(topology_discover(false, NULL, 0, &context->machine));
    TRY(settings_read(options, context->machine, chosen));
    if (traced)
        TRY(tracing_start(context));
    numa_thread_pools_init(&context->thread_pools, context->machine, &chosen->worker_cpus,
                           chosen->worker_count);
    TRY(transfer_manager_init(&context->transfers, &context->thread_pools, chosen->engine,
                              chosen->staging_bytes));

    const ferry_backend_info *hosts = context_catalog(context, FERRY_BACKEND_HOST);
    if (hosts->unavailable)
        return fail_no_memory();
    device_state *host = NULL;
    return context_open_device(context, hardware_of(hosts->hardware[0]), &host);
}

ferry_status context_create(const ferry_context_options *options, bool traced,
                            ferry_context **context)
{
    process_watch_for_fork();
    ferry_context *made = shard_allocate(sizeof *made);
    if (!made)
        return fail_no_memory();
    made->generation = process_generation();
    atomic_init(&made->users, 1);
    atomic_init(&made->held_counters, SHARDS);
    for (size_t i = 0; i < SHARDS; i++)
        atomic_init(&made->events[i].holders, 1);
    pthread_mutex_init(&made->lock, NULL);
    free_queue_init(&made->frees);
    VECTOR_BORROW(&made->leftovers, made->first_leftovers);
    pthread_mutex_init(&made->pinned_buffers_lock, NULL);
    pthread_mutex_init(&made->snapshots.lock, NULL);
    pthread_cond_init(&made->snapshots.shrunk, NULL);
    pthread_mutex_init(&made->files.lock, NULL);
    pthread_mutex_init(&made->files.commit_lock, NULL);
    for (int id = 0; id < BACKEND_LIMIT; id++)
        pthread_mutex_init(&made->catalogs[id].lock, NULL);

    ferry_status status = set_up(made, options, traced);
    if (status == FERRY_OK)
        *context = made;
    else
        destroy(made);
    return status;
}

ferry_status ferry_context_create(const ferry_context_options *options, ferry_context **context)
{
    REQUIRE(context);
    return context_create(options, true, context);
}

void ferry_context_retain(ferry_context *context)
{
    if (!context || atomic_fetch_add(&context->users, 1))
        return;
    for (size_t i = 0; i < SHARDS; i++) /* Only events had kept it alive. */
        if (!atomic_fetch_add(&context->events[i].holders, 1))
            context->held_counters++;
}

event_counter *context_retain_for_event(ferry_context *context)
{
    event_counter *counter = &context->events[shard_of_thread()];
    /* Another thread is retaining the context again just now. */
    if (!atomic_fetch_add(&counter->holders, 1))
        context->held_counters++;
    return counter;
}

static void close_context(ferry_context *context)
{
    KEEP_LAST_ERROR();
    if (thread_may_block() && context_wait(context) == FERRY_OK) {
        destroy(context);
        return;
    }
    /*
     * A callback cannot wait for its own thread to end, nor any thread for its own capture. Without
     * another thread, the context stays.
     */
    pthread_t thread;
    if (thread_start(&thread, "ferry-close", NULL, destroy, context) == FERRY_OK)
        pthread_detach(thread);
}

void context_release_for_event(ferry_context *context, event_counter *counter)
{
    if (ref_drop(&counter->holders) && ref_drop(&context->held_counters))
        close_context(context);
}

void ferry_context_release(ferry_context *context)
{
    if (!context || context_is_inherited(context) || !ref_drop(&context->users))
        return;
    unsigned emptied = 0;
    for (size_t i = 0; i < SHARDS; i++)
        emptied += ref_drop(&context->events[i].holders);
    if (emptied && atomic_fetch_sub(&context->held_counters, emptied) == emptied)
        close_context(context);
}
