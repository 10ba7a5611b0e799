/*
 * The public calls on recordings. While one is being made, only its thread knows of it. Afterwards
 * its lock guards all of it, and is held throughout a replay, so it comes before every other lock.
 */
#include "runtime/buffer/buffer.h"
#include "runtime/recording/arrangement.h"

#include <ferry/ferry.h>
#include <string.h>

#define MOST_ARRANGEMENTS 8

struct ferry_recording {
    recorder recorder;
    refcount users;
    pthread_mutex_t lock;
    /* It retains these, and the next replay uses them. A swap changes nothing else. */
    buffer_list buffers;
    arrangement arrangements[MOST_ARRANGEMENTS]; /* The one that was replayed last comes first. */
    size_t arrangement_count;
};

static ferry_status record(recorder *base, const recorded_call *call)
{
    return arrangement_add(CONTAINER_OF(base, ferry_recording, recorder)->arrangements, call);
}

ferry_status ferry_recording_begin(ferry_queue *queue)
{
    REQUIRE(queue);
    TRY(context_check(queue->context));
    TRY(check_not_recording(__func__));
    ferry_recording *made = malloc(sizeof *made);
    if (!made)
        return fail_no_memory();
    *made = (ferry_recording){.recorder = {.queue = queue, .record = record},
                              .users = 1,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .arrangement_count = 1};
    ferry_queue_retain(queue);
    recorder_set(&made->recorder);
    return FERRY_OK;
}

bool ferry_is_recording(void)
{
    const recorder *open = recorder_current();
    return open && open->record;
}

static ferry_status seal(ferry_recording *self)
{
    arrangement_seal(self->arrangements);
    VECTOR_EACH (each, &self->arrangements->buffers) {
        TRY(VECTOR_PUSH(&self->buffers, *each));
        ferry_buffer_retain(*each);
    }
    return FERRY_OK;
}

ferry_status ferry_recording_end(ferry_queue *queue, ferry_recording **recording)
{
    REQUIRE(queue);
    TRY(context_check(queue->context));
    recorder *open = recorder_current();
    if (!open || !open->record || open->queue != queue)
        return fail(FERRY_INVALID_ARGUMENT, "this thread has not begun a recording on the queue");
    recorder_set(NULL);
    ferry_recording *made = CONTAINER_OF(open, ferry_recording, recorder);
    ferry_status status = recording ? seal(made) : FERRY_OK;
    if (status == FERRY_OK && recording)
        *recording = made;
    else
        ferry_recording_release(made);
    return status;
}

/* A callback must not wait for a replay, which may be waiting for that very callback. */
static ferry_status lock(ferry_recording *self)
{
    if (pthread_mutex_trylock(&self->lock)) {
        TRY(thread_check_may_block());
        pthread_mutex_lock(&self->lock);
    }
    return FERRY_OK;
}

static bool is_wanted(const ferry_recording *self, const arrangement *each)
{
    return !self->buffers.count || !memcmp((void *)each->buffers.items, (void *)self->buffers.items,
                                           self->buffers.count * sizeof(ferry_buffer *));
}

/* Puts the arrangement of the wanted buffers first. A new one may take the place of the oldest. */
static ferry_status arrange(ferry_recording *self)
{
    arrangement *all = self->arrangements, wanted = {0};
    ferry_context *context = self->recorder.queue->context;
    size_t at = 0;
    while (at < self->arrangement_count && !is_wanted(self, &all[at]))
        at++;
    if (at < self->arrangement_count) {
        wanted = all[at];
    } else {
        ferry_status status = arrangement_copy(&wanted, all, self->buffers.items);
        if (status != FERRY_OK) {
            arrangement_free(&wanted, context);
            return status;
        }
        if (at == MOST_ARRANGEMENTS)
            arrangement_free(&all[--at], context);
        self->arrangement_count = at + 1;
    }
    memmove(all + 1, all, at * sizeof *all);
    *all = wanted;
    return FERRY_OK;
}

ferry_status ferry_replay(ferry_recording *recording, ferry_event **done)
{
    REQUIRE(recording);
    ferry_queue *queue = recording->recorder.queue;
    TRY(queue_enter(queue, __func__));
    TRY(lock(recording));
    ferry_status status = arrange(recording);
    if (status == FERRY_OK)
        status = arrangement_replay(recording->arrangements, queue);
    pthread_mutex_unlock(&recording->lock);
    return status == FERRY_OK && done ? ferry_queue_record(queue, done) : status;
}

ferry_status ferry_recording_swap(ferry_recording *recording, ferry_buffer *a, ferry_buffer *b)
{
    REQUIRE(recording);
    REQUIRE(a);
    REQUIRE(b);
    TRY(context_check(recording->recorder.queue->context));
    TRY(check_same_context(recording->recorder.queue->context, a->context, "buffer"));
    TRY(check_same_context(a->context, b->context, "buffer"));
    if (a->size != b->size)
        return fail(FERRY_INVALID_ARGUMENT,
                    "a buffer of %zu bytes cannot be swapped with one of %zu", a->size, b->size);
    TRY(lock(recording));
    bool had_a = false, had_b = false, is_empty = !recording->arrangements->steps.count;
    VECTOR_EACH (each, &recording->buffers) {
        had_a |= *each == a;
        had_b |= *each == b;
        *each = *each == a ? b : *each == b ? a : *each;
    }
    if (had_a != had_b)
        ferry_buffer_retain(had_a ? b : a);
    pthread_mutex_unlock(&recording->lock);
    if (had_a != had_b)
        ferry_buffer_release(had_a ? a : b);
    if (!had_a && !had_b && !is_empty) /* A rank without neighbours may have nothing to record. */
        return fail(FERRY_INVALID_ARGUMENT, "the recording uses neither buffer");
    return FERRY_OK;
}

void ferry_recording_retain(ferry_recording *recording)
{
    if (recording)
        ref_take(&recording->users);
}

void ferry_recording_release(ferry_recording *recording)
{
    if (!recording || context_is_inherited(recording->recorder.queue->context) ||
        !ref_drop(&recording->users))
        return;
    for (size_t i = 0; i < recording->arrangement_count; i++)
        arrangement_free(&recording->arrangements[i], recording->recorder.queue->context);
    VECTOR_EACH (each, &recording->buffers)
        ferry_buffer_release(*each);
    VECTOR_FREE(&recording->buffers);
    ferry_queue_release(recording->recorder.queue);
    free(recording);
}
