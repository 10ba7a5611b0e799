/* Ferry in a program that captures CUDA graphs. */
#include "program.h"

#include <pthread.h>
#include <string.h>

static void *use_ferry_from_scratch(void *unused)
{
    const size_t bytes = 3 * MIB;
    ferry_queue *queue = new_queue(open_device(new_context(), "cuda:0"));
    void *device = new_device_memory(ferry_queue_device(queue), bytes), *back = new_pages(bytes);
    OK(ferry_memcpy(queue, device, write_pattern(new_pages(bytes), bytes, 1), bytes));
    OK(ferry_memcpy(queue, back, device, bytes));
    HOLDS(back, bytes, 1);

    ferry_view view = new_buffer_holding(MIB, 1);
    OK(increment(fixture.queue, view, NULL));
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

static void check_refused_during_capture(ferry_queue *queue, CUstream captured)
{
    void *device = own_device_memory(MIB), *pinned = new_host_memory(fixture.gpu, MIB);
    ferry_view view = new_buffer_holding(MIB, 1);
    ferry_event *event;
    OK(ferry_prefetch(queue, view, NULL));
    OK(ferry_queue_wait(queue));
    begin_capture(captured);
    GIVES(ferry_copy(queue, ferry_plain(device, MIB), ferry_plain(pinned, MIB), &event),
          FERRY_UNSUPPORTED);
    GIVES(ferry_copy_out(queue, pinned, view, NULL), FERRY_UNSUPPORTED);
    GIVES(ferry_fill(queue, ferry_plain(pinned, MIB), "", 1, NULL), FERRY_UNSUPPORTED);
    GIVES(increment(queue, view, NULL), FERRY_UNSUPPORTED);
    GIVES(ferry_queue_record(queue, &event), FERRY_UNSUPPORTED);
    GIVES(ferry_queue_wait(queue), FERRY_UNSUPPORTED);
    cr_assert_eq(end_capture(captured), 0);
    OK(increment(queue, view, NULL));
    VIEW_HOLDS(view, 2);
}

GPU_TEST(capture, a_captured_stream_refuses_buffers_events_and_waits)
{
    CUstream stream = own_stream();
    check_refused_during_capture(adopt(stream), stream);
}

GPU_TEST(capture, the_null_stream_refuses_work_while_a_blocking_stream_is_captured)
{
    CUstream blocking;
    CU_OK(driver.cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    check_refused_during_capture(adopt(NULL), blocking);
    void *device = own_device_memory(MIB);
    ferry_queue *queue = adopt(NULL);
    begin_capture(blocking);
    GIVES(increment(queue, ferry_plain(device, MIB), NULL), FERRY_UNSUPPORTED);
    cr_assert_eq(end_capture(blocking), 0);
}

FERRY_KERNEL(count_items, (FERRY_SUM(int, total)), { total++; });

GPU_TEST(capture, a_reduction_is_refused)
{
    CUstream stream = own_stream();
    ferry_queue *queue = adopt(stream);
    ferry_view total = ferry_plain(own_device_memory(sizeof(int)), sizeof(int));
    ferry_kernel *kernel;
    OK(ferry_kernel_create_portable(fixture.context, &count_items, &kernel));
    begin_capture(stream);
    GIVES(FERRY_LAUNCH(queue, kernel, ferry_grid(9), ferry_out(total)), FERRY_UNSUPPORTED);
    cr_assert_eq(end_capture(stream), 0);
    ferry_kernel_release(kernel);
}

/* Each copy takes another route outside a capture: bounced, gathered, staged or by the CPUs. */
GPU_TEST(capture, plain_copies_fills_and_launches_become_the_programs_graph)
{
    enum {
        PIECES = 512,
        PIECE = 16,
        BYTES = PIECES * PIECE
    };
    CUstream stream = own_stream();
    ferry_queue *queue = adopt(stream);
    char *in = new_pages(BYTES), *out = new_pages(BYTES), *last = new_pages(BYTES);
    char *first = own_device_memory(BYTES), *second = own_device_memory(BYTES);
    ferry_piece pieces[PIECES];
    for (size_t i = 0; i < PIECES; i++) {
        size_t at = i * 7 % PIECES * PIECE;
        pieces[i] = (ferry_piece){ferry_plain(second + at, PIECE), ferry_plain(first + at, PIECE)};
    }
    CUgraph graph;
    CUgraphExec executable;
    begin_capture(stream);
    OK(ferry_fill(queue, ferry_plain(second, BYTES), "", 1, NULL));
    OK(ferry_memcpy(queue, first, in, BYTES));
    OK(increment(queue, ferry_plain(first, BYTES), NULL));
    OK(ferry_copy_batch(queue, pieces, PIECES, NULL));
    OK(ferry_memcpy_3d(queue, ferry_plain_rows(out, 4, BYTES / 8, 8),
                       ferry_plain_rows(second, 4, BYTES / 8, 8)));
    OK(ferry_memcpy_3d(queue, ferry_plain_rows(out + 4, 4, BYTES / 8, 8),
                       ferry_plain_rows(second + 4, 4, BYTES / 8, 8)));
    OK(ferry_memcpy(queue, last, out, BYTES));
    CU_OK(driver.cuStreamEndCapture(stream, &graph));
    CU_OK(driver.cuGraphInstantiateWithFlags(&executable, graph, 0));
    cr_assert_eq(bytes_moved(FERRY_ROUTE_ANY), 0);
    for (int pattern = 1; pattern <= 3; pattern++) {
        write_pattern(in, BYTES, pattern);
        CU_OK(driver.cuGraphLaunch(executable, stream));
        OK(ferry_queue_wait(queue));
        HOLDS(last, BYTES, pattern + 1);
    }
    CU_OK(driver.cuGraphExecDestroy(executable));
    CU_OK(driver.cuGraphDestroy(graph));
}

GPU_TEST(capture, a_lease_that_ends_during_a_capture_holds_others_up_until_that_is_over)
{
    CUstream stream = own_stream();
    ferry_view view = new_buffer(MIB);
    ferry_lease *lease;
    OK(ferry_map_on(adopt(stream), view, FERRY_WRITE, &lease));
    own_slow_upload(stream, ferry_lease_pointer(lease), MIB, 1);
    begin_capture(stream);
    ferry_lease_release(lease);
    OK(increment(fixture.queue, view, NULL));
    GIVES(ferry_queue_wait_for(fixture.queue, 0.05), FERRY_NOT_READY);
    cr_assert_eq(end_capture(stream), 0);
    VIEW_HOLDS(view, 2);
}

GPU_TEST(capture, work_on_buffers_before_a_capture_is_not_hidden_by_it)
{
    CUstream stream = own_stream();
    ferry_view view = new_buffer_holding(MIB, 1);
    delay_stream(stream);
    OK(increment(adopt(stream), view, NULL));
    begin_capture(stream);
    OK(increment(fixture.queue, view, NULL));
    VIEW_HOLDS(view, 3);
    cr_assert_eq(end_capture(stream), 0);
}

/* The reader waits behind a kernel, which waits behind the lease that the capture hides. */
GPU_TEST(capture, a_wait_for_the_threads_own_capture_fails_and_loses_nothing)
{
    CUstream stream = own_stream();
    ferry_view view = new_buffer(MIB), unrelated = new_buffer_holding(MIB, 5);
    ferry_lease *lease;
    OK(increment(fixture.queue, unrelated, NULL));
    OK(ferry_map_on(adopt(stream), view, FERRY_WRITE, &lease));
    own_slow_upload(stream, ferry_lease_pointer(lease), MIB, 1);
    begin_capture(stream);
    ferry_lease_release(lease);
    OK(increment(fixture.queue, view, NULL));
    GIVES(ferry_copy_out(new_queue(fixture.gpu), new_pages(MIB), view, NULL), FERRY_UNSUPPORTED);
    GIVES(ferry_map(view, FERRY_READ, &lease), FERRY_UNSUPPORTED);
    cr_assert(strstr(ferry_last_error()->message, "capture"), "%s", ferry_last_error()->message);
    cr_assert_eq(end_capture(stream), 0);
    VIEW_HOLDS(view, 2);
    VIEW_HOLDS(unrelated, 6);
}
