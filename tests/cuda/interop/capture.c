/* Ferry in a program that captures CUDA graphs. */
#include "program.h"

#include <pthread.h>

static void *use_ferry_from_scratch(void *unused)
{
    const size_t bytes = 3 * MIB;
    ferry_queue *queue = new_queue(open_device(new_context(), "cuda:0"));
    void *device = new_device_memory(ferry_queue_device(queue), bytes), *back = new_pages(bytes);
    OK(ferry_memcpy(queue, device, write_pattern(new_pages(bytes), bytes, 1), bytes));
    OK(ferry_memcpy(queue, back, device, bytes));
    HOLDS(back, bytes, 1);

    ferry_view view = new_buffer_holding(MIB, 1);
    OK(increment(rig.queue, view, NULL));
    VIEW_HOLDS(view, 2);
    release_everything();
    return unused;
}

GPU_TEST(capture, ferry_works_on_the_thread_that_captures)
{
    CUstream stream = begin_capture(own_stream());
    use_ferry_from_scratch(NULL);
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CU_OK(driver.cuThreadExchangeStreamCaptureMode(&mode));
    cr_assert_eq(mode, CU_STREAM_CAPTURE_MODE_GLOBAL, "Ferry left the thread's mode changed");
    cr_assert_eq(end_capture(stream), 0);
}

GPU_TEST(capture, ferry_works_while_another_thread_captures)
{
    CUstream stream = begin_capture(own_stream());
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, use_ferry_from_scratch, NULL), 0);
    pthread_join(thread, NULL);
    cr_assert_eq(end_capture(stream), 0);
}
