/* These fault the GPU on purpose. Under compute-sanitizer, leave the suite `fault` out. */
#include "program.h"

GPU_TEST(fault, a_failed_assertion_is_reported_as_such)
{
    ferry_view view = new_buffer(KIB);
    ferry_event *done;
    OK(fail_assertion(rig.queue, view, &done));
    GIVES(ferry_event_wait(done), FERRY_DEVICE_ASSERT);
    cr_assert_eq(ferry_last_error()->backend, FERRY_BACKEND_CUDA);
    cr_assert_eq(ferry_last_error()->code, CUDA_ERROR_ASSERT);
    GIVES(ferry_event_query(done), FERRY_DEVICE_ASSERT);
    ferry_event_release(done);
    GIVES(try_reading(view), FERRY_DEVICE_ASSERT);
}

static void lose_gpu_to_an_assertion(void)
{
    OK(fail_assertion(rig.queue, new_buffer(KIB), NULL));
    GIVES(ferry_queue_wait(rig.queue), FERRY_DEVICE_ASSERT);
}

static bool says_gpu_is_gone(ferry_status status)
{
    return status == FERRY_DEVICE_ASSERT || status == FERRY_DEVICE_LOST;
}

GPU_TEST(fault, later_calls_fail_at_once)
{
    ferry_queue *other = new_queue(rig.gpu);
    ferry_view view = new_buffer_holding(KIB, 1);
    void *device = new_device_memory(rig.gpu, KIB), *pinned = new_host_memory(rig.gpu, KIB), *more;
    lose_gpu_to_an_assertion();
    cr_assert(says_gpu_is_gone(increment(rig.queue, view, NULL)));
    cr_assert(says_gpu_is_gone(ferry_memcpy(other, device, pinned, KIB)));
    cr_assert(says_gpu_is_gone(ferry_device_alloc(rig.gpu, KIB, &more)));
    VIEW_HOLDS(view, 1);
}

GPU_TEST(fault, the_host_goes_on)
{
    ferry_view shared = new_buffer_holding(MIB, 1);
    OK(ferry_prefetch(rig.queue, shared, NULL));
    lose_gpu_to_an_assertion();

    ferry_queue *host = queue_on("host");
    ferry_view copy = new_buffer(MIB);
    OK(ferry_copy(host, copy, shared, NULL));
    VIEW_HOLDS(copy, 1);
    OK(ferry_file_read(host, new_file_holding(MIB, 2), 0, copy, NULL));
    VIEW_HOLDS(copy, 2);
    OK(ferry_queue_wait(host));
}
