/* Counts Ferry's driver calls: few on the fast path, and no object left alive at the end. */
#include "injection.h"

enum {
    OPERATIONS_PER_FENCE = 256,
};

static size_t allocating_calls(void)
{
    return calls_to("cuMemAlloc") + calls_to("cuMemFree") + calls_to("cuMemHostRegister") +
           calls_to("cuMemHostUnregister");
}

static size_t waiting_calls(void)
{
    return calls_to("cuStreamSynchronize") + calls_to("cuStreamWaitEvent");
}

DOUBLE_TEST(call_counts, a_launch_with_its_data_in_place_is_one_driver_call_and_rarely_a_fence)
{
    const size_t count = 4 * (size_t)OPERATIONS_PER_FENCE;
    ferry_view view = new_buffer_on(fixture.queue, 64, 1);
    /* A buffer that has just come from the host is fenced eagerly for a while. */
    for (int i = 0; i < OPERATIONS_PER_FENCE; i++)
        OK(increment(fixture.queue, view, NULL));
    size_t launches = calls_to("cuLaunchKernel"), allocating = allocating_calls();
    size_t created = calls_to("cuEventCreate"), recorded = calls_to("cuEventRecord");
    size_t waiting = waiting_calls();
    uint64_t moved = bytes_moved(FERRY_ROUTE_ANY);

    for (size_t i = 1; i <= count; i++) {
        OK(increment(fixture.queue, view, NULL));
        if (calls_to("cuLaunchKernel") != launches + i)
            cr_assert_fail("launch %zu had not reached the driver when its call returned", i);
    }
    cr_assert_leq(calls_to("cuEventCreate") - created, count / OPERATIONS_PER_FENCE);
    cr_assert_leq(calls_to("cuEventRecord") - recorded, count / OPERATIONS_PER_FENCE);
    cr_assert_eq(allocating_calls(), allocating);
    cr_assert_eq(waiting_calls(), waiting);
    cr_assert_eq(bytes_moved(FERRY_ROUTE_ANY), moved);
    VIEW_HOLDS(view, 1 + OPERATIONS_PER_FENCE + (int)count);
}

DOUBLE_TEST(call_counts, the_driver_itself_orders_two_queues_of_one_gpu)
{
    ferry_queue *other = new_queue(fixture.gpu);
    ferry_view view = new_buffer_on(fixture.queue, KIB, 1);
    size_t launches = calls_to("cuLaunchKernel");
    driver.control->hold(0);
    OK(increment(fixture.queue, view, NULL));
    OK(increment(other, view, NULL));
    size_t launched = calls_to("cuLaunchKernel") - launches;
    driver.control->resume(0);
    cr_assert_eq(launched, 2);
    VIEW_HOLDS(view, 3);
}

DOUBLE_TEST(call_counts, a_pinned_copy_is_one_dma)
{
    void *device = new_device_memory(fixture.gpu, 64 * MIB),
         *host = new_host_memory(fixture.gpu, 64 * MIB);
    size_t copies = calls_to("cuMemcpyHtoDAsync"), allocating = allocating_calls();
    OK(outcome(ferry_memcpy(fixture.queue, device, host, 64 * MIB), fixture.queue));
    cr_assert_eq(calls_to("cuMemcpyHtoDAsync") - copies, 1);
    cr_assert_eq(allocating_calls(), allocating);
}

/* The driver would refuse it if another thread pinned its start at that moment. */
DOUBLE_TEST(call_counts, the_driver_never_gets_pageable_memory)
{
    size_t before = driver.control->pageable_copies();
    char *pageable = calloc(4, MIB);
    ferry_view device = new_buffer(4 * MIB);
    OK(ferry_copy_in(fixture.queue, device, pageable, NULL));
    for (size_t rows = 1; rows <= 2048; rows *= 2) {
        ferry_view near = ferry_plain_rows(pageable, 1000, rows, 1024);
        ferry_view far = ferry_slice(device.buffer, 0, 1000 * rows);
        OK(outcome(ferry_copy(fixture.queue, far, near, NULL), fixture.queue));
        OK(outcome(ferry_copy(fixture.queue, near, far, NULL), fixture.queue));
    }
    free(pageable);
    cr_assert_eq(driver.control->pageable_copies(), before);
}

static void cycle_through_odd_sizes(size_t round)
{
    for (size_t bytes = 1001; bytes < 8 * MIB; bytes = bytes * 7 / 3) {
        void *host, *device;
        OK(ferry_host_alloc(fixture.gpu, bytes - round, NULL, &host));
        OK(ferry_device_alloc(fixture.gpu, bytes - round, &device));
        OK(outcome(ferry_memcpy(fixture.queue, device, host, bytes - round), fixture.queue));
        OK(ferry_free(host));
        OK(ferry_free(device));
    }
}

/* A few rounds fill the pools; later ones must be served from them. */
static void check_driver_is_not_called(void (*play)(size_t round))
{
    size_t round = 0;
    while (round < 3)
        play(round++);
    size_t allocating = allocating_calls();
    while (round < 12)
        play(round++);
    cr_assert_eq(allocating_calls(), allocating, "%zu more calls", allocating_calls() - allocating);
}

DOUBLE_TEST(call_counts, pools_stop_calling_the_driver_for_odd_sizes)
{
    check_driver_is_not_called(cycle_through_odd_sizes);
}

static void use_a_short_lived_buffer(size_t round)
{
    ferry_buffer *buffer;
    OK(ferry_buffer_create(fixture.context, MIB - round, NULL, &buffer));
    write_view(ferry_whole(buffer), 1);
    OK(outcome(increment(fixture.queue, ferry_whole(buffer), NULL), fixture.queue));
    VIEW_HOLDS(ferry_whole(buffer), 2);
    ferry_buffer_release(buffer);
}

DOUBLE_TEST(call_counts, pools_stop_calling_the_driver_for_short_lived_buffers)
{
    check_driver_is_not_called(use_a_short_lived_buffer);
}

DOUBLE_TEST(call_counts, a_window_of_a_huge_buffer_costs_about_that_window)
{
    ferry_view huge = new_buffer(4096 * MIB), window = ferry_slice(huge.buffer, 3000 * MIB, MIB);
    write_view(window, 1);
    OK(increment(fixture.queue, window, NULL));
    VIEW_HOLDS(window, 2);
    cr_assert_leq(driver.control->live_objects().allocated_bytes, 64 * MIB);
    cr_assert_leq(driver.control->live_objects().registered_bytes, 64 * MIB);
}

DOUBLE_TEST(call_counts, nothing_is_left_alive_after_the_last_release)
{
    CUcontext kept[2];
    for (int gpu = 0; gpu < 2; gpu++) /* so that nothing goes merely because its context does */
        CU_OK(driver.cuDevicePrimaryCtxRetain(&kept[gpu], gpu));
    ferry_view view = new_buffer(8 * MIB);
    ferry_file *file = new_file_holding(view.width, 1);
    OK(ferry_file_read(fixture.queue, file, 0, view, NULL));
    OK(increment(fixture.queue, view, NULL));
    OK(increment(queue_on("cuda:1"), view, NULL));
    OK(ferry_copy_out(fixture.queue, new_host_memory(fixture.gpu, view.width), view, NULL));
    OK(ferry_file_write(fixture.queue, file, 0, view, NULL));
    struct double_object_counts busy = driver.control->live_objects();
    cr_assert(busy.allocations && busy.registrations && busy.streams && busy.modules);

    release_everything();
    struct double_object_counts left = driver.control->live_objects();
    cr_assert_eq(left.allocations, 0);
    cr_assert_eq(left.registrations, 0);
    cr_assert_eq(left.streams, 0);
    cr_assert_eq(left.events, 0);
    cr_assert_eq(left.modules + left.graphs, 0);
    cr_assert_eq(left.context_retains, 2);
    for (int gpu = 0; gpu < 2; gpu++)
        CU_OK(driver.cuDevicePrimaryCtxRelease(gpu));
}
