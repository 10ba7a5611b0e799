/* The program's own driver calls on buffers, through ferry_launch_native. */
#include "../code.h"
#include "program.h"

/* The functions run on a thread of Ferry's, so they report by their result and assert nothing. */
static int launch_own_kernel(const ferry_native_call *call)
{
    void *data = call->args[0].pointer, *parameters[] = {&data, call->args[1].pointer};
    unsigned blocks = (unsigned)(*(const uint64_t *)call->args[1].pointer + 63) / 64;
    return (int)driver.cuLaunchKernel(call->user, blocks, 1, 1, 64, 1, 1, 0, call->cuda_stream,
                                      parameters, NULL);
}

static int copy_slowly(const ferry_native_call *call)
{
    CUresult result = driver.cuLaunchHostFunc(call->cuda_stream, sleep_briefly, NULL);
    if (result != CUDA_SUCCESS)
        return (int)result;
    return (int)driver.cuMemcpyDtoDAsync(
        (CUdeviceptr)call->args[0].pointer, (CUdeviceptr)call->args[1].pointer,
        *(const uint64_t *)call->args[2].pointer, call->cuda_stream);
}

GPU_TEST(native, an_own_kernel_runs_between_ferrys)
{
    CUfunction advance = own_function(new_cuda_program(ADVANCE_BY("4"), NULL), "advance");
    ferry_view view = new_buffer_holding(MIB + 1, 1);
    ferry_arg args[] = {ferry_inout(view), ferry_u64(view.width)};
    OK(increment(fixture.queue, view, NULL));
    OK(ferry_launch_native(fixture.queue, "advance", launch_own_kernel, advance, args, 2, NULL));
    OK(increment(fixture.queue, view, NULL));
    VIEW_HOLDS(view, 7);
    OK(ferry_queue_wait(fixture.queue));
}

GPU_TEST(native, readers_elsewhere_wait_for_what_it_put_in_the_stream)
{
    ferry_view from = new_buffer_holding(MIB, 1), to = new_buffer_holding(MIB, 8);
    ferry_view result = new_buffer(MIB);
    ferry_queue *other = new_queue(fixture.gpu);
    OK(outcome(increment(other, to, NULL), other));
    ferry_arg args[] = {ferry_out(to), ferry_in(from), ferry_u64(MIB)};
    OK(ferry_launch_native(fixture.queue, "copy", copy_slowly, NULL, args, 3, NULL));
    OK(increment_into(other, result, to, NULL));
    VIEW_HOLDS(to, 1);
    VIEW_HOLDS(result, 2);
}

struct setting {
    CUcontext context;
    CUstream stream;
    const ferry_hardware *hardware;
};

static int note_setting(const ferry_native_call *call)
{
    struct setting *seen = call->user;
    seen->stream = call->cuda_stream;
    seen->hardware = call->hardware;
    return (int)driver.cuCtxGetCurrent(&seen->context);
}

GPU_TEST(native, it_gets_the_queues_stream_with_the_primary_context_current)
{
    CUstream stream = own_stream();
    ferry_queue *queue = adopt(stream);
    struct setting seen = {0};
    CU_OK(driver.cuCtxSetCurrent(NULL));
    OK(outcome(ferry_launch_native(queue, "look", note_setting, &seen, NULL, 0, NULL), queue));
    cr_assert_eq(seen.context, primary_context);
    cr_assert_eq(seen.stream, stream);
    cr_assert_eq(seen.hardware, ferry_device_hardware(fixture.gpu));
    cr_assert_null(current_context());
}

GPU_TEST(native, its_work_is_in_an_adopted_stream_when_the_call_returns)
{
    CUstream stream = own_stream();
    void *from = own_device_memory(MIB), *to = own_device_memory(MIB);
    ferry_arg args[] = {ferry_out(ferry_plain(to, MIB)), ferry_in(ferry_plain(from, MIB)),
                        ferry_u64(MIB)};
    ferry_queue *queue = adopt(stream);
    own_slow_upload(stream, from, MIB, 3);
    OK(ferry_launch_native(queue, "copy", copy_slowly, NULL, args, 3, NULL));
    GPU_HOLDS(stream, to, MIB, 3);
}

static int refuse(const ferry_native_call *call)
{
    (void)call;
    return 13;
}

GPU_TEST(native, a_failure_has_its_code_and_name_and_spares_the_gpu)
{
    ferry_arg output = ferry_out(new_buffer(KIB));
    GIVES(outcome(ferry_launch_native(fixture.queue, "sgemm", refuse, NULL, &output, 1, NULL),
                  fixture.queue),
          FERRY_DRIVER_ERROR);
    cr_assert_eq(ferry_last_error()->code, 13);
    ERROR_SAYS("sgemm");
    check_round_trip(new_pages(KIB), KIB);
}

static int read_capture_mode(const ferry_native_call *call)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUresult result = driver.cuThreadExchangeStreamCaptureMode(&mode);
    *(CUstreamCaptureMode *)call->user = mode;
    return (int)(result ? result : driver.cuThreadExchangeStreamCaptureMode(&mode));
}

GPU_TEST(native, only_ferrys_own_thread_has_the_relaxed_capture_mode)
{
    CUstreamCaptureMode on_ferrys = 0, on_own = 0;
    OK(ferry_launch_native(fixture.queue, "read", read_capture_mode, &on_ferrys, NULL, 0, NULL));
    OK(ferry_launch_inline(fixture.queue, "read", read_capture_mode, &on_own, NULL, 0, NULL));
    cr_assert_eq(on_ferrys, CU_STREAM_CAPTURE_MODE_RELAXED);
    cr_assert_eq(on_own, CU_STREAM_CAPTURE_MODE_GLOBAL);
}
