/* A callback releases what unfinished work still uses, and may not wait for that work. */
#include "scenarios.h"

#include <string.h>

#include <sched.h>

#define BYTES (16 * KIB)

static atomic_bool queued, called;

static void release_when_queued(ferry_status status, void *buffer)
{
    (void)status;
    while (!queued)
        sched_yield();
    ferry_buffer_release(buffer);
    called = true;
}

void run_callback(void)
{
    checked_buffer *data = checked_create_random(fixture.queue, BYTES);
    ferry_buffer *passing = NULL;
    NEED(data && WORKS(ferry_buffer_create(fixture.context, BYTES, NULL, &passing)));
    queued = called = false;
    if (!WORKS(ferry_queue_call(fixture.queue, release_when_queued, passing))) {
        ferry_buffer_release(passing);
        return;
    }
    if (WORKS(ferry_copy(fixture.queue, ferry_whole(passing), data->all, NULL)))
        WORKS(ferry_copy(fixture.other, data->all, ferry_whole(passing), NULL));
    queued = true;
    WORKS(ferry_queue_wait(fixture.queue));
    if (!called)
        fail_trial("the queue finished without its callback");
    checked_check_by_lease(data, 0, BYTES);
}

static void release_recording(void *recording)
{
    ferry_recording_release(recording);
}

/* Its calls all copy `from` to `to`, so a replay that stops after the first has done the same. */
static bool record_copies(checked_buffer *to, const checked_buffer *from, ferry_recording **step)
{
    if (!WORKS(ferry_recording_begin(fixture.queue)))
        return false;
    bool whole =
        WORKS(ferry_copy(fixture.queue, to->all, from->all, NULL)) &&
        WORKS(ferry_copy_batch(fixture.queue, &(ferry_piece){to->all, from->all}, 1, NULL));
    return WORKS(ferry_recording_end(fixture.queue, whole ? step : NULL)) && whole;
}

/* Each of the two arrangements is replayed as calls, and then as a graph. */
void run_recording(void)
{
    checked_buffer *from = checked_create_random(fixture.queue, 64 * KIB);
    checked_buffer *to = from ? checked_create_random(fixture.queue, 64 * KIB) : NULL;
    ferry_recording *step = NULL;
    NEED(to && record_copies(to, from, &step));
    trial_keep(release_recording, step);
    for (int i = 0; i < 4; i++) {
        NEED(checked_advance(fixture.queue, from));
        ferry_status status = ferry_replay(step, NULL);
        if (status == FERRY_OK || strstr(ferry_last_error()->message, "call 1 of"))
            checked_set(to, from->bytes);
        NEED(WORKS(status));
        NEED(WORKS(ferry_recording_swap(step, to->buffer, from->buffer)));
        checked_buffer *written = to;
        to = from;
        from = written;
    }
    checked_check_by_copy(fixture.queue, from);
}
