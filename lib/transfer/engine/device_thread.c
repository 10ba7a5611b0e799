#include "transfer/engine/device_thread.h"

#include "transfer/engine/engine_chunk.h"

#include <assert.h>

static void return_chunk(device_legs *legs, chunk *done)
{
    (void)legs;
    completion_queue_post(engine_chunk_of(done)->completions, done);
}

static void *serve(void *argument)
{
    device_thread *self = argument;
    for (unsigned turn = 0; !self->stopping;) {
        for (chunk *each = chunk_list_take(&self->queue.chunks), *next; each; each = next) {
            next = each->next;
            /* Uploads of a file's bytes were measured to be a tenth faster in one stream. */
            turn += !engine_chunk_of(each)->run->group->transfers.items->from.file;
            device_legs_start(&self->legs, each, self->streams[turn % DEVICE_THREAD_STREAMS]);
        }
        if (!device_legs_retire(&self->legs, true))
            completion_queue_sleep(&self->queue);
    }
    assert(!self->legs.oldest);
    return NULL;
}

static void release_resources(device_thread *self)
{
    space *device = self->legs.device;
    while (self->stream_count)
        device->ops->stream_release(device, self->streams[--self->stream_count], false);
    completion_queue_close(&self->queue);
}

ferry_status device_thread_start(device_thread *self, space *device, bool uploads,
                                 const cpu_mask *cpus)
{
    if (self->running)
        return FERRY_OK;
    self->legs = (device_legs){device, uploads, .finished = return_chunk};
    ferry_status status = completion_queue_open(&self->queue);
    while (status == FERRY_OK && self->stream_count < DEVICE_THREAD_STREAMS) {
        status = device->ops->stream_create(device, false, &self->streams[self->stream_count]);
        self->stream_count += status == FERRY_OK;
    }
    if (status == FERRY_OK)
        status = thread_start(&self->thread, "ferry-device", cpus, serve, self);
    self->running = status == FERRY_OK;
    if (!self->running)
        release_resources(self);
    return status;
}

void device_thread_stop(device_thread *self)
{
    if (!self->running)
        return;
    self->stopping = true;
    completion_queue_wake(&self->queue);
    pthread_join(self->thread, NULL);
    release_resources(self);
}
