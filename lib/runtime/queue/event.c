#include "runtime/queue/event.h"

#include "runtime/context/deferred_free.h"
#include "runtime/submit/fence.h"
#include "runtime/submit/submit.h"

#include <math.h>
#include <stdlib.h>

ferry_status event_create(ferry_context *context, ferry_event **event)
{
    ferry_event *made = malloc(sizeof *made);
    if (!made)
        return fail_no_memory();
    *made =
        (ferry_event){.users = 1, .context = context, .counter = context_retain_for_event(context)};
    *event = made;
    return FERRY_OK;
}

void event_bind(ferry_event *event, timepoint at, bool timed)
{
    event->at = at;

    if (timed)
        command_submit(lane_of(at),
                       &(command){.kind = COMMAND_TIMESTAMP,
                                  .runs_if_lost = true,
                                  .fenced = true,
                                  .timestamp = &event->time},
                       NULL, &event->timed_at);
}

void ferry_event_retain(ferry_event *event)
{
    if (event)
        ref_take(&event->users);
}

static void destroy(void *object)
{
    ferry_event *event = object;
    failure_holds_release(&event->held);
    if (event->time) {
        space *on = lane_of(event->at)->space;
        on->ops->fence_release(on, event->time);
    }
    progress_release(event->progress);
    free(event);
}

void ferry_event_release(ferry_event *event)
{
    if (!event || context_is_inherited(event->context) || !ref_drop(&event->users))
        return;
    ferry_context *context = event->context;
    event_counter *counter = event->counter;
    if (event->timed_at.line && !timepoint_wait_issued(event->timed_at, AT_ONCE))
        defer_free_after(context, event->timed_at, destroy, event);
    else
        destroy(event);
    context_release_for_event(context, counter);
}

ferry_status timepoint_report(timepoint at, uint64_t deadline)
{
    TRY(timepoint_wait_or_fail(at, deadline));
    return lane_report(at);
}

ferry_status deadline_in(const ferry_context *context, double seconds, uint64_t *deadline)
{
    TRY(context_check(context));
    if (isnan(seconds))
        return fail(FERRY_INVALID_ARGUMENT, "the time-out is not a number");
    *deadline = clock_deadline(seconds);
    return *deadline == AT_ONCE ? FERRY_OK : thread_check_may_block();
}

ferry_status ferry_event_wait_for(ferry_event *event, double seconds)
{
    REQUIRE(event);
    uint64_t deadline = NEVER;
    TRY(deadline_in(event->context, seconds, &deadline));
    return timepoint_report(event->at, deadline);
}

ferry_status ferry_event_wait(ferry_event *event)
{
    return ferry_event_wait_for(event, INFINITY);
}

bool ferry_event_settled(ferry_event *event, double seconds)
{
    KEEP_LAST_ERROR();
    uint64_t deadline = NEVER;
    return event && deadline_in(event->context, seconds, &deadline) == FERRY_OK &&
           timepoint_wait(event->at, deadline);
}

ferry_status ferry_event_cancel(ferry_event *event)
{
    REQUIRE(event);
    TRY(context_check(event->context));
    if (!event->progress)
        return fail(FERRY_UNSUPPORTED, "only the reading or writing of a file can be cancelled");
    event->progress->cancelled = true;
    return FERRY_OK;
}

static ferry_status wait_for_time(ferry_event *event)
{
    TRY(ferry_event_wait(event));
    TRY(timepoint_wait_or_fail(event->timed_at, NEVER));
    TRY(space_check(lane_of(event->at)->space));
    return event->time ? FERRY_OK
                       : fail(FERRY_DRIVER_ERROR, "the driver could not note the event's time");
}

ferry_status ferry_event_elapsed(ferry_event *start, ferry_event *end, double *seconds)
{
    REQUIRE(start);
    REQUIRE(end);
    REQUIRE(seconds);
    space *on = lane_of(start->at)->space;
    if (!start->timed_at.line || !end->timed_at.line)
        return fail(FERRY_INVALID_ARGUMENT, "the event has no time; create its queue with `timed`");
    if (on != lane_of(end->at)->space)
        return fail(FERRY_INVALID_ARGUMENT,
                    "the events are of different devices, whose clocks differ");
    TRY(wait_for_time(start));
    TRY(wait_for_time(end));
    return on->ops->fence_elapsed(on, start->time, end->time, seconds);
}
