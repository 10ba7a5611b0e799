/*
 * The last release of a buffer. It brings the results back to wrapped memory, and has the buffer
 * destroyed once its work has finished, which may be on the thread that frees things.
 */
#include "runtime/buffer/refresh.h"
#include "runtime/check/watch.h"
#include "runtime/context/deferred_free.h"
#include "runtime/submit/fence.h"

#include <unistd.h>

/* A release cannot report that its copy failed, so it tries again. That is free if it did not. */
#define RETURN_ATTEMPTS 2

static void destroy(void *object)
{
    ferry_buffer *buffer = object;
    replica_destroy_all(buffer);
    if (buffer->tracker.is_dma_buf)
        close(buffer->tracker.dma_buf);
    watch_destroy(buffer->tracker.watch);
    free(buffer->check_label);
    tracker_destroy(&buffer->tracker);
    if (buffer->released) {
        thread_forbid_blocking(true);
        buffer->released(buffer->user);
        thread_forbid_blocking(false);
    }
    free(buffer);
}

/* False if a capture hides the buffer's work. Without the memory to list that, it waits for all. */
static bool await_work(ferry_buffer *buffer)
{
    DEPENDENCIES(waits);
    pthread_mutex_lock(&buffer->tracker.lock);
    bool listed = coherence_list_pending(&buffer->tracker.map, &waits) == FERRY_OK;
    pthread_mutex_unlock(&buffer->tracker.lock);
    return (listed ? dependencies_wait(&waits, NEVER) : context_wait(buffer->context)) == FERRY_OK;
}

/*
 * The first wait shows which writers failed, so that the other bytes still come back. After the
 * second the program may free its memory. A callback cannot wait, and only queues the copies.
 */
static void return_results(ferry_buffer *buffer)
{
    bool waits = thread_may_block();
    if (waits && !await_work(buffer))
        return; /* A copy that ran after the capture could land in freed memory. */
    for (int attempt = 0; attempt < (waits ? RETURN_ATTEMPTS : 1); attempt++) {
        pthread_mutex_lock(&buffer->tracker.lock);
        if (buffer->size && buffer_check_usable(buffer) == FERRY_OK)
            refresh_home(buffer, (trace_label){.call = "ferry_buffer_release"});
        pthread_mutex_unlock(&buffer->tracker.lock);
        if (waits)
            await_work(buffer);
    }
}

void ferry_buffer_release(ferry_buffer *buffer)
{
    if (!buffer || context_is_inherited(buffer->context) || !ref_drop(&buffer->users))
        return;
    KEEP_LAST_ERROR();
    ferry_context *context = buffer->context;
    if (buffer->wraps)
        return_results(buffer);
    DEPENDENCIES(waits);
    pthread_mutex_lock(&buffer->tracker.lock); /* An eviction may be adding work. */
    replica_retire_all(buffer);
    bool listed = coherence_list_pending(&buffer->tracker.map, &waits) == FERRY_OK;
    pthread_mutex_unlock(&buffer->tracker.lock);
    defer_free(context, listed ? &waits : NULL, destroy, buffer);
    ferry_context_release(context);
}
