#include "runtime/recording/arrangement.h"

#include <ferry/buffer.h>

static ferry_status add_step(arrangement *self, const recorded_call *call,
                             const buffer_map *replaced)
{
    TRY(VECTOR_RESERVE(&self->steps, self->steps.count + 1));
    step added = {0};
    TRY(call_copy(&added.call, call, replaced, &self->memory));
    self->steps.items[self->steps.count++] = added;
    return FERRY_OK;
}

ferry_status arrangement_add(arrangement *self, const recorded_call *call)
{
    size_t known = self->buffers.count;
    ferry_status status = call_list_buffers(call, &self->buffers);
    if (status == FERRY_OK)
        status = add_step(self, call, NULL);
    if (status != FERRY_OK)
        self->buffers.count = known;
    for (size_t i = known; i < self->buffers.count; i++)
        ferry_buffer_retain(self->buffers.items[i]);
    return status;
}

void arrangement_seal(arrangement *self)
{
    ferry_buffer **all = self->buffers.items;
    size_t count = self->buffers.count, kept = 0;
    if (count)
        qsort((void *)all, count, sizeof *all, buffer_compare);
    for (size_t i = 0; i < count; i++) {
        if (kept && all[kept - 1] == all[i])
            ferry_buffer_release(all[i]);
        else
            all[kept++] = all[i];
    }
    self->buffers.count = kept;
}

ferry_status arrangement_copy(arrangement *self, const arrangement *original,
                              ferry_buffer *const *buffers)
{
    ON_SCOPE_EXIT(vector_free) buffer_map replaced = {0};
    for (size_t i = 0; i < original->buffers.count; i++) {
        TRY(VECTOR_PUSH(&replaced, (buffer_pair){original->buffers.items[i], buffers[i]}));
        TRY(VECTOR_PUSH(&self->buffers, buffers[i]));
        ferry_buffer_retain(buffers[i]);
    }
    if (replaced.count)
        qsort(replaced.items, replaced.count, sizeof *replaced.items, buffer_compare);
    VECTOR_EACH (each, &original->steps)
        TRY(add_step(self, &each->call, &replaced));
    return FERRY_OK;
}

/* Makes graphs of the commands that a replay's calls submit. */
typedef struct observer {
    recorder recorder;
    step *head; /* The next call's command joins this step's graph. */
    const step *current;
    uint64_t pin_epoch;
    bool added;
} observer;

static void observe(recorder *base, const command *work)
{
    observer *self = CONTAINER_OF(base, observer, recorder);
    self->added = recorded_graph_add(&self->head->graph, base->queue, &self->current->call, work,
                                     self->pin_epoch);
}

/* If `watcher` is not NULL, the call's command joins its graph, or else that graph ends. */
static ferry_status make_call(const arrangement *self, step *each, ferry_queue *queue,
                              observer *watcher)
{
    bool observed = watcher && !each->call.function && queue->device_state->space.ops->graph_create;
    if (observed) {
        *watcher = (observer){watcher->recorder, watcher->head ? watcher->head : each, each,
                              pin_epoch(), false};
        recorder_set(&watcher->recorder);
    }
    ferry_status status = call_make(&each->call, queue);
    if (observed)
        recorder_set(NULL);
    if (watcher && !(observed && watcher->added))
        watcher->head = NULL;
    if (status != FERRY_OK)
        error_describe(*ferry_last_error(), "call %td of the recording, `%s`: %s",
                       each - self->steps.items, call_name(&each->call),
                       ferry_last_error()->message);
    return status;
}

ferry_status arrangement_replay(arrangement *self, ferry_queue *queue)
{
    observer watcher = {.recorder = {.queue = queue, .observe = observe}};
    for (size_t at = 0, count = 0; at < self->steps.count; at += count) {
        step *first = &self->steps.items[at];
        graph_outcome outcome = GRAPH_OUTDATED;
        if (first->graph)
            TRY(recorded_graph_launch(first->graph, queue, &outcome));
        if (outcome == GRAPH_OUTDATED) {
            recorded_graph_release(first->graph, queue->context);
            first->graph = NULL;
            count = 1;
            TRY(make_call(self, first, queue, &watcher));
            continue;
        }
        watcher.head = NULL;
        count = recorded_graph_length(first->graph);
        for (size_t i = 0; outcome == GRAPH_DECLINED && i < count; i++)
            TRY(make_call(self, first + i, queue, NULL));
    }
    return FERRY_OK;
}

void arrangement_free(arrangement *self, ferry_context *context)
{
    VECTOR_EACH (each, &self->steps) {
        recorded_graph_release(each->graph, context);
        call_release(&each->call);
    }
    VECTOR_EACH (each, &self->buffers)
        ferry_buffer_release(*each);
    VECTOR_FREE(&self->steps);
    VECTOR_FREE(&self->buffers);
    arena_free(&self->memory);
}
