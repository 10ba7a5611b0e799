/* When a replay launches a graph, and when it builds one. */
#include "injection.h"

#define BYTES (64 * KIB)
#define LAUNCHES 5

static void release_recording(void *recording)
{
    ferry_recording_release(recording);
}

static ferry_recording *end(void)
{
    ferry_recording *recording;
    OK(ferry_recording_end(fixture.queue, &recording));
    at_end(release_recording, recording);
    return recording;
}

/* Makes `to` the pattern that comes LAUNCHES after that of `from`.  */
static ferry_recording *record_step(ferry_view to, ferry_view from)
{
    OK(ferry_recording_begin(fixture.queue));
    OK(increment_into(fixture.queue, to, from, NULL));
    for (int i = 1; i < LAUNCHES; i++)
        OK(increment(fixture.queue, to, NULL));
    return end();
}

static void replay(ferry_recording *step, int times)
{
    while (times--)
        OK(ferry_replay(step, NULL));
}

static void check_calls(size_t kernels, size_t builds, size_t graphs)
{
    cr_assert_eq(calls_to("cuLaunchKernel"), kernels, "%zu kernels", calls_to("cuLaunchKernel"));
    cr_assert_eq(calls_to("cuGraphInstantiateWithFlags"), builds);
    cr_assert_eq(calls_to("cuGraphLaunch"), graphs);
}

DOUBLE_TEST(graphs, swapped_buffers_have_a_graph_each)
{
    ferry_view a = new_buffer_holding(BYTES, 0), b = new_buffer(BYTES);
    ferry_recording *step = record_step(b, a);
    for (int i = 0; i < 10; i++) {
        replay(step, 1);
        OK(ferry_recording_swap(step, a.buffer, b.buffer));
    }
    check_calls((size_t)2 * LAUNCHES, 2, 8);
    VIEW_HOLDS(a, 10 * LAUNCHES);
}

DOUBLE_TEST(graphs, an_input_that_the_host_wrote_is_brought_before_the_graph)
{
    ferry_view from = new_buffer(BYTES), to = new_buffer(BYTES);
    ferry_recording *step = record_step(to, from);
    for (int pattern = 1; pattern <= 4; pattern++) {
        write_view(from, pattern);
        replay(step, 1);
        VIEW_HOLDS(to, pattern + LAUNCHES);
    }
    check_calls(LAUNCHES, 1, 3);
}

DOUBLE_TEST(graphs, evicted_memory_gets_a_new_graph)
{
    ferry_view from = new_buffer_holding(BYTES, 1), to = new_buffer(BYTES);
    ferry_recording *step = record_step(to, from);
    replay(step, 2);
    OK(ferry_pool_set_limits(fixture.gpu, FERRY_POOL_DEVICE,
                             &(ferry_pool_limits){.size = sizeof(ferry_pool_limits), .bytes = 1}));
    OK(ferry_pool_set_limits(fixture.gpu, FERRY_POOL_DEVICE,
                             &(ferry_pool_limits){.size = sizeof(ferry_pool_limits)}));
    write_view(from, 2);
    replay(step, 3);
    check_calls((size_t)2 * LAUNCHES, 2, 3);
    VIEW_HOLDS(to, 2 + LAUNCHES);
}

DOUBLE_TEST(graphs, a_graph_that_cannot_be_built_is_tried_once)
{
    ferry_view from = new_buffer_holding(BYTES, 1), to = new_buffer(BYTES);
    fail_always("cuGraphInstantiateWithFlags", CUDA_ERROR_OUT_OF_MEMORY);
    replay(record_step(to, from), 4);
    check_calls((size_t)4 * LAUNCHES, 1, 0);
    VIEW_HOLDS(to, 1 + LAUNCHES);
}

DOUBLE_TEST(graphs, fills_and_pinned_copies_are_part_of_it_and_count_as_traffic)
{
    ferry_view data = new_buffer(BYTES);
    char *in = new_host_memory(fixture.gpu, BYTES), *out = new_host_memory(fixture.gpu, BYTES);
    OK(ferry_recording_begin(fixture.queue));
    OK(ferry_fill(fixture.queue, data, "12345678", 8, NULL));
    OK(ferry_copy_in(fixture.queue, data, in, NULL));
    OK(increment(fixture.queue, data, NULL));
    OK(ferry_copy_out(fixture.queue, out, data, NULL));
    ferry_recording *step = end();
    write_pattern(in, BYTES, 0);
    replay(step, 1);
    size_t copies = copying_calls();
    for (int pattern = 1; pattern <= 3; pattern++) {
        OK(ferry_queue_wait(fixture.queue));
        write_pattern(in, BYTES, pattern);
        replay(step, 1);
        OK(ferry_queue_wait(fixture.queue));
        HOLDS(out, BYTES, pattern + 1);
    }
    cr_assert_eq(copying_calls(), copies);
    cr_assert_eq(bytes_moved(FERRY_ROUTE_DIRECT), BYTES * 2 * 4);
}

static int do_nothing(const ferry_native_call *call)
{
    (void)call;
    return 0;
}

DOUBLE_TEST(graphs, a_function_comes_between_two_graphs)
{
    ferry_view data = new_buffer_holding(BYTES, 0);
    OK(ferry_recording_begin(fixture.queue));
    for (int i = 0; i < 4; i++) {
        if (i == 2)
            OK(ferry_launch_inline(fixture.queue, "nothing", do_nothing, NULL, NULL, 0, NULL));
        OK(increment(fixture.queue, data, NULL));
    }
    replay(end(), 3);
    check_calls(4, 2, 4);
    VIEW_HOLDS(data, 12);
}

FERRY_KERNEL(add_to_each, (FERRY_ARRAY(unsigned char, x), FERRY_SCALAR(int, more)),
             { x[ferry_x] = (unsigned char)(x[ferry_x] + more); });

DOUBLE_TEST(graphs, only_a_changed_variable_costs_an_update)
{
    ferry_view data = new_buffer_holding(BYTES, 0);
    ferry_kernel *kernel;
    int steady = 1, changing = 2;
    OK(ferry_kernel_create_portable(fixture.context, &add_to_each, &kernel));
    OK(ferry_recording_begin(fixture.queue));
    OK(FERRY_LAUNCH(fixture.queue, kernel, ferry_grid(BYTES), ferry_inout(data),
                    ferry_variable(&steady, sizeof steady)));
    OK(FERRY_LAUNCH(fixture.queue, kernel, ferry_grid(BYTES), ferry_inout(data),
                    ferry_variable(&changing, sizeof changing)));
    ferry_recording *step = end();
    ferry_kernel_release(kernel);
    replay(step, 2);
    changing = 10;
    fail_next("cuGraphExecKernelNodeSetParams", PASSING_ERROR);
    GIVES(ferry_replay(step, NULL), FERRY_DRIVER_ERROR);
    replay(step, 2);
    cr_assert_eq(calls_to("cuGraphExecKernelNodeSetParams"), 2);
    VIEW_HOLDS(data, 2 * 3 + 2 * 11);
}

DOUBLE_TEST(graphs, only_a_portable_kernel_after_a_kernel_starts_early)
{
    ferry_view data = new_buffer(BYTES);
    ferry_kernel *kernel;
    OK(ferry_kernel_create_portable(fixture.context, &add_to_each, &kernel));
    OK(ferry_recording_begin(fixture.queue));
    OK(ferry_fill(fixture.queue, data, "", 1, NULL));
    for (int i = 0; i < 3; i++) {
        OK(FERRY_LAUNCH(fixture.queue, kernel, ferry_grid(BYTES), ferry_inout(data), ferry_i32(1)));
        OK(increment(fixture.queue, data, NULL));
    }
    ferry_kernel_release(kernel);
    replay(end(), 2);
    cr_assert_eq(calls_to("cuGraphAddDependencies"), 2);
}

DOUBLE_TEST(graphs, memory_that_is_no_longer_pinned_leaves_the_graph)
{
    ferry_view data = new_buffer(BYTES);
    char *in = aligned_alloc(BYTES, BYTES);
    at_end(free, in);
    write_pattern(in, BYTES, 1);
    OK(ferry_host_pin(fixture.gpu, in, BYTES));
    OK(ferry_recording_begin(fixture.queue));
    OK(ferry_copy_in(fixture.queue, data, in, NULL));
    OK(increment(fixture.queue, data, NULL));
    ferry_recording *step = end();
    replay(step, 2);
    OK(ferry_queue_wait(fixture.queue));
    OK(ferry_host_unpin(fixture.gpu, in));
    write_pattern(in, BYTES, 5);
    replay(step, 2);
    check_calls(3, 1, 1);
    VIEW_HOLDS(data, 6);
}
