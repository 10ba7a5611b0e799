/* An event names the mark that was last recorded in it. */
#include "capture.h"
#include "context.h"
#include "stream.h"

#include <stdlib.h>

struct CUevent_st {
    struct resource resource;
    bool timed;
    bool captured;     /* last recorded in a capture, so it stands for no work */
    struct mark *mark; /* NULL until it is recorded */
};

/* cuda.h moves this name on to a later version. */
#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);

static void dispose_event(struct resource *resource)
{
    CUevent event = (CUevent)resource;
    mark_release(event->mark);
    free(event);
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    ENTER(NEEDS_CONTEXT);
    if (Flags & ~(unsigned)(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING))
        return CUDA_ERROR_INVALID_VALUE;
    CUevent event = allocate(sizeof *event);
    event->timed = !(Flags & CU_EVENT_DISABLE_TIMING);
    resource_add(&event->resource, RESOURCE_EVENT, dispose_event);
    *phEvent = event;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent hEvent)
{
    ENTER(NEEDS_CONTEXT);
    TRY(resource_check_own(hEvent, RESOURCE_EVENT));
    resource_destroy(&hEvent->resource);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    ENTER(NEEDS_CONTEXT);
    TRY(stream_resolve(&hStream));
    TRY(resource_check_own(hEvent, RESOURCE_EVENT));
    mark_release(hEvent->mark);
    hEvent->captured = capture_is_on(hStream);
    hEvent->mark = hEvent->captured ? NULL : stream_mark(hStream);
    return CUDA_SUCCESS;
}

/* The three calls that follow are documented to take an event of any context. */
static CUresult check_any_event(CUevent event)
{
    TRY(resource_check_alive(event, RESOURCE_EVENT));
    return event->captured ? CUDA_ERROR_CAPTURED_EVENT : context_status(event->resource.context);
}

CUresult cuEventQuery(CUevent hEvent)
{
    ENTER(NEEDS_INIT);
    TRY(check_any_event(hEvent));
    return !hEvent->mark || hEvent->mark->reached ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    ENTER(NEEDS_INIT);
    TRY(check_any_event(hEvent));
    return hEvent->mark ? mark_wait(hEvent->mark) : CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    ENTER(NEEDS_CONTEXT);
    TRY(stream_resolve(&hStream));
    TRY(check_any_event(hEvent));
    if (Flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (hEvent->mark)
        stream_await(hStream, hEvent->mark);
    return CUDA_SUCCESS;
}

static CUresult check_timed(CUevent event)
{
    TRY(resource_check_own(event, RESOURCE_EVENT));
    return event->timed && event->mark ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    ENTER(NEEDS_CONTEXT);
    TRY(check_timed(hStart));
    TRY(check_timed(hEnd));
    if (!hStart->mark->reached || !hEnd->mark->reached)
        return CUDA_ERROR_NOT_READY;
    *pMilliseconds = (float)(hEnd->mark->milliseconds - hStart->mark->milliseconds);
    return CUDA_SUCCESS;
}
