/*
 * An event is a timepoint that the program holds. It never changes once it is handed out, so it
 * needs no lock.
 */
#ifndef FERRY_RUNTIME_QUEUE_EVENT_H
#define FERRY_RUNTIME_QUEUE_EVENT_H

#include "runtime/context/context.h"

struct ferry_event {
    refcount users;
    ferry_context *context;
    event_counter *counter; /* The event keeps its context alive through this counter. */
    timepoint at;
    failure_holds held;
    transfer_progress *progress; /* This is NULL unless it can be cancelled. */

    /* On a timed queue, a second command notes the time. */
    timepoint timed_at;
    void *time;
};

ferry_status event_create(ferry_context *context, ferry_event **event);

/* Makes the event stand for a command that was just submitted. */
void event_bind(ferry_event *event, timepoint at, bool timed);

/* Waits for a command and returns its failure, which its queue has then reported. */
ferry_status timepoint_report(timepoint at, uint64_t deadline);

/* Checks a time-out, and whether this thread may wait that long. */
ferry_status deadline_in(const ferry_context *context, double seconds, uint64_t *deadline);

#endif
