/* Streams and fences, which are CUDA streams and events. */
#include "backends/cuda/parts.h"

ferry_status cuda_stream_create(space *on, bool timed, void **stream)
{
    (void)timed;
    CUDA_ENTER(on);
    CUstream created = NULL;
    TRY(CUDA(on, cuStreamCreate, &created, CU_STREAM_NON_BLOCKING));
    *stream = created;
    return FERRY_OK;
}

ferry_status cuda_stream_adopt(space *on, void *stream, bool timed)
{
    (void)timed;
    if (stream == CU_STREAM_PER_THREAD)
        return fail(FERRY_UNSUPPORTED, "the per-thread default stream cannot be adopted, because "
                                       "other threads cannot reach it; create a stream");
    CUDA_ENTER(on);
    CUcontext owner = NULL;
    TRY(CUDA(on, cuStreamGetCtx, stream, &owner));
    if (owner != on->driver)
        return fail(FERRY_INVALID_ARGUMENT, "the stream is not of the primary context of %s",
                    on->hardware->info.selector);
    return FERRY_OK;
}

void cuda_stream_release(space *on, void *stream, bool adopted)
{
    CUDA_SCOPE(on->driver);
    if (!adopted)
        cuda.cuStreamDestroy(stream);
}

/* The legacy stream cannot be captured, but it is unusable while a blocking stream is. */
capture_state cuda_stream_captures(space *on, void *stream)
{
    CUDA_SCOPE_WITH(on->driver, false);
    CUstreamCaptureStatus state = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = cuda.cuStreamIsCapturing(stream, &state);
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
        return CAPTURE_BARS_STREAM;
    return result == CUDA_SUCCESS && state != CU_STREAM_CAPTURE_STATUS_NONE ? CAPTURE_TAKES_WORK
                                                                            : CAPTURE_NONE;
}

ferry_status cuda_stream_finish(space *on, void *stream)
{
    CUDA_ENTER(on);
    return CUDA(on, cuStreamSynchronize, stream);
}

ferry_status cuda_stream_poll(space *on, void *stream)
{
    CUDA_ENTER(on);
    CUresult result = cuda.cuStreamQuery(stream);
    return result == CUDA_ERROR_NOT_READY ? fail(FERRY_NOT_READY, "the stream still has work")
                                          : cuda_check(on, "cuStreamQuery", result);
}

ferry_status cuda_stream_await(space *on, void *stream, void *fence)
{
    CUDA_ENTER_TO_QUEUE(on);
    return CUDA(on, cuStreamWaitEvent, stream, fence, 0);
}

ferry_status cuda_fence_record(space *on, void *stream, bool timed, void **fence)
{
    CUDA_ENTER_TO_QUEUE(on);
    CUevent event = NULL;
    TRY(CUDA(on, cuEventCreate, &event, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING));
    ferry_status status = CUDA(on, cuEventRecord, event, stream);
    if (status == FERRY_OK)
        *fence = event;
    else
        cuda.cuEventDestroy(event);
    return status;
}

ferry_status cuda_fence_wait(space *on, void *fence, bool block)
{
    CUDA_ENTER(on);
    if (block)
        return CUDA(on, cuEventSynchronize, fence);
    CUresult result = cuda.cuEventQuery(fence);
    return result == CUDA_ERROR_NOT_READY ? FERRY_NOT_READY
                                          : cuda_check(on, "cuEventQuery", result);
}

ferry_status cuda_fence_elapsed(space *on, void *start, void *end, double *seconds)
{
    CUDA_ENTER(on);
    float milliseconds = 0;
    TRY(CUDA(on, cuEventElapsedTime, &milliseconds, start, end));
    *seconds = milliseconds * 1e-3;
    return FERRY_OK;
}

void cuda_fence_release(space *on, void *fence)
{
    CUDA_SCOPE(on->driver);
    cuda.cuEventDestroy(fence);
}
