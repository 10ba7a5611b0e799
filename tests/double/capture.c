#include "capture.h"

#include "context.h"
#include "stream.h"

#include <stdlib.h>
#include <string.h>

struct capture {
    CUstream stream;
    CUcontext context;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool invalidated;
    CUgraph graph;
    struct capture *next;
};

static struct capture *captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static struct capture **link_of(CUstream stream)
{
    struct capture **link = &captures;
    while (*link && (*link)->stream != stream)
        link = &(*link)->next;
    return link;
}

static CUresult invalidate(struct capture *capture, CUresult code)
{
    if (!capture)
        return CUDA_SUCCESS;
    capture->invalidated = true;
    return code;
}

bool capture_is_on(CUstream stream)
{
    return *link_of(stream) != NULL;
}

bool capture_takes(CUstream stream, const struct CUgraphNode_st *node)
{
    struct capture *capture = *link_of(stream);
    if (capture)
        graph_append(capture->graph, node);
    return capture != NULL;
}

CUresult capture_permits_wait(CUstream stream)
{
    return invalidate(*link_of(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

static struct capture *blocking_capture(void)
{
    struct capture *each = captures;
    while (each && !(each->context == context_current() && stream_is_blocking(each->stream)))
        each = each->next;
    return each;
}

CUresult captures_permit_legacy_stream(void)
{
    return invalidate(blocking_capture(), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

/* NVIDIA gives no list, so this has all that allocates, frees or waits. */
static bool is_unsafe(const char *call)
{
    static const char *const unsafe[] = {
        "cuMemAlloc",         "cuMemAllocManaged",  "cuMemFree",           "cuMemHostAlloc",
        "cuMemFreeHost",      "cuMemHostRegister",  "cuMemHostUnregister", "cuEventQuery",
        "cuEventSynchronize", "cuStreamQuery",      "cuStreamSynchronize", "cuCtxSynchronize",
        "cuModuleLoadData",   "cuModuleLoadDataEx", "cuModuleUnload"};
    for (size_t i = 0; i < sizeof unsafe / sizeof *unsafe; i++)
        if (strcmp(call, unsafe[i]) == 0)
            return true;
    return false;
}

static bool binds_this_thread(struct capture *capture)
{
    if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED ||
        capture->mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    return pthread_equal(capture->thread, pthread_self()) ||
           (thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && capture->mode == thread_mode);
}

CUresult captures_permit(const char *call)
{
    for (struct capture *each = captures; each; each = each->next)
        if (binds_this_thread(each) && is_unsafe(call))
            return invalidate(each, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return CUDA_SUCCESS;
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER(NEEDS_INIT);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream hStream, CUstreamCaptureMode mode)
{
    ENTER(NEEDS_CONTEXT);
    if (stream_is_default(hStream))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    TRY(stream_resolve(&hStream));
    if (capture_is_on(hStream))
        return CUDA_ERROR_ILLEGAL_STATE;
    struct capture *made = allocate(sizeof *made);
    *made = (struct capture){hStream,        context_current(),       mode,
                             pthread_self(), .graph = graph_create(), .next = captures};
    captures = made;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    ENTER(NEEDS_CONTEXT);
    struct capture **link = link_of(hStream), *capture = *link;
    if (!capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    *link = capture->next;
    *phGraph = capture->invalidated ? NULL : capture->graph;
    if (capture->invalidated)
        graph_destroy(capture->graph);
    free(capture);
    return *phGraph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    ENTER(NEEDS_CONTEXT);
    if (stream_is_default(hStream) && hStream != CU_STREAM_PER_THREAD && blocking_capture())
        return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    TRY(stream_resolve(&hStream));
    struct capture *capture = *link_of(hStream);
    *captureStatus = !capture               ? CU_STREAM_CAPTURE_STATUS_NONE
                     : capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                            : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}
