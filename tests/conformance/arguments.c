/* NULL, nonsense and overflowing arguments are refused, and change nothing. */
#include "support/support.h"

#include <math.h>

#define BYTES (4 * KiB)

static void null_contexts_and_devices(const target *on)
{
    ferry_context *context = rig_context();
    const ferry_backend_info *listing;
    ferry_route_info info = {.size = sizeof info};
    ferry_traffic traffic = {.size = sizeof traffic};
    ferry_device *device;
    uint64_t bytes;
    INVALID(ferry_context_create(NULL, NULL));
    INVALID(ferry_backend_query(NULL, FERRY_BACKEND_HOST, &listing));
    INVALID(ferry_backend_query(context, FERRY_BACKEND_HOST, NULL));
    INVALID(ferry_backend_query(context, FERRY_BACKEND_NONE, &listing));
    INVALID(ferry_backend_query(context, (ferry_backend)99, &listing));
    INVALID(ferry_device_open(NULL, "host", &device));
    INVALID(ferry_device_open(context, NULL, &device));
    INVALID(ferry_device_open(context, "host", NULL));
    INVALID(ferry_device_free_memory(NULL, &bytes));
    INVALID(ferry_device_free_memory(on->device, NULL));
    INVALID(ferry_device_wait(NULL));
    INVALID(ferry_context_traffic(NULL, FERRY_ROUTE_ANY, &traffic));
    INVALID(ferry_context_traffic(context, FERRY_ROUTE_ANY, NULL));
    INVALID(ferry_context_traffic(context, (ferry_route)99, &traffic));
    INVALID(ferry_buffer_route(on->device, NULL, 1, NULL, NULL));
    ferry_buffer_options nowhere = {.size = sizeof nowhere, .placement = (ferry_placement)99};
    INVALID(ferry_buffer_route(on->device, NULL, 1, &nowhere, &info));
}

static void null_queues_and_events(const target *on)
{
    ferry_event *event = new_event(on->queue);
    ferry_queue *queue;
    double seconds;
    INVALID(ferry_queue_create(NULL, NULL, &queue));
    INVALID(ferry_queue_create(on->device, NULL, NULL));
    INVALID(ferry_queue_wait(NULL));
    INVALID(ferry_queue_wait_for(NULL, 0));
    INVALID(ferry_queue_wait_for(on->queue, NAN));
    INVALID(ferry_queue_query(NULL));
    INVALID(ferry_queue_record(NULL, &event));
    INVALID(ferry_queue_record(on->queue, NULL));
    INVALID(ferry_queue_after(NULL, event));
    INVALID(ferry_queue_after(on->queue, NULL));
    INVALID(ferry_queue_call(on->queue, NULL, NULL));
    INVALID(ferry_event_wait(NULL));
    INVALID(ferry_event_wait_for(NULL, 0));
    INVALID(ferry_event_query(NULL));
    INVALID(ferry_event_elapsed(NULL, event, &seconds));
    INVALID(ferry_event_elapsed(event, NULL, &seconds));
}

static void null_pointers(const target *on)
{
    uint8_t *array = new_pageable(BYTES);
    void *pointer;
    INVALID(ferry_host_alloc(NULL, 1, NULL, &pointer));
    INVALID(ferry_host_alloc(on->device, 1, NULL, NULL));
    INVALID(ferry_device_alloc(NULL, 1, &pointer));
    INVALID(ferry_device_alloc(on->device, 1, NULL));
    INVALID(ferry_free_after(NULL, new_pinned(on->device, 1)));
    INVALID(ferry_host_pin(NULL, array, 1));
    INVALID(ferry_host_pin(on->device, NULL, 1));
    INVALID(ferry_host_unpin(NULL, array));
    INVALID(ferry_memcpy(NULL, array, array + 1, 1));
    INVALID(ferry_memcpy(on->queue, NULL, array, 1));
    INVALID(ferry_memcpy(on->queue, array, NULL, 1));
    INVALID(ferry_memcpy_route(on->queue, array, array + 1, 1, NULL));
}

static void null_buffers_and_leases(const target *on)
{
    ferry_view data = new_stamped(on, BYTES, FERRY_AUTO);
    ferry_view nothing = ferry_slice(NULL, 0, BYTES);
    ferry_buffer_options nowhere = {.size = sizeof nowhere, .placement = (ferry_placement)99};
    uint8_t *array = new_pageable(BYTES);
    ferry_buffer *buffer;
    ferry_lease *lease;
    INVALID(ferry_buffer_create(NULL, 1, NULL, &buffer));
    INVALID(ferry_buffer_create(rig_context(), 1, NULL, NULL));
    INVALID(ferry_buffer_create(rig_context(), 1, &nowhere, &buffer));
    INVALID(ferry_buffer_wrap(NULL, array, 1, NULL, &buffer));
    INVALID(ferry_buffer_wrap(on->device, NULL, 1, NULL, &buffer));
    INVALID(ferry_buffer_wrap(on->device, array, 1, NULL, NULL));
    INVALID(ferry_buffer_detach(NULL));
    INVALID(ferry_declare_write(nothing));
    INVALID(ferry_copy(on->queue, data, nothing, NULL));
    INVALID(ferry_copy(on->queue, nothing, data, NULL));
    INVALID(ferry_copy_in(NULL, data, array, NULL));
    INVALID(ferry_copy_in(on->queue, data, NULL, NULL));
    INVALID(ferry_copy_out(NULL, array, data, NULL));
    INVALID(ferry_copy_out(on->queue, NULL, data, NULL));
    INVALID(ferry_fill(NULL, data, array, 1, NULL));
    INVALID(ferry_fill(on->queue, data, NULL, 1, NULL));
    INVALID(ferry_prefetch(NULL, data, NULL));
    INVALID(ferry_map(nothing, FERRY_READ, &lease));
    INVALID(ferry_map(data, FERRY_READ, NULL));
    INVALID(ferry_map(data, (ferry_mode)0, &lease));
    INVALID(ferry_map_async(data, (ferry_mode)4, &lease));
    INVALID(ferry_map_on(NULL, data, FERRY_READ, &lease));
    INVALID(ferry_lease_wait(NULL));
    INVALID(ferry_lease_query(NULL));
    CHECK_CONTENTS(data);
}

static void null_files(const target *on)
{
    const char *path = new_path();
    ferry_file *file = new_file(rig_context(), path, FERRY_READ_WRITE);
    ferry_view data = new_stamped(on, BYTES, FERRY_AUTO);
    uint64_t bytes;
    INVALID(ferry_file_open(NULL, path, FERRY_READ, &file));
    INVALID(ferry_file_open(rig_context(), NULL, FERRY_READ, &file));
    INVALID(ferry_file_open(rig_context(), path, (ferry_mode)0, &file));
    INVALID(ferry_file_open(rig_context(), path, FERRY_READ, NULL));
    GIVES_EITHER(FERRY_INVALID_ARGUMENT, FERRY_FILE_ERROR,
                 ferry_file_adopt(rig_context(), -1, "nothing", &file));
    INVALID(ferry_file_size(NULL, &bytes));
    INVALID(ferry_file_size(file, NULL));
    INVALID(ferry_file_read(NULL, file, 0, data, NULL));
    INVALID(ferry_file_read(on->queue, NULL, 0, data, NULL));
    INVALID(ferry_file_write(NULL, file, 0, data, NULL));
    INVALID(ferry_file_write(on->queue, NULL, 0, data, NULL));
    CHECK_CONTENTS(data);
}

static void bad_programs_and_launches(const target *on)
{
    ferry_program *program = new_program(rig_context(), &kernel_source);
    ferry_kernel *kernel = kernels.stamp;
    ferry_source no_table = {.size = sizeof no_table, .host_count = 1};
    INVALID(ferry_program_create(NULL, &kernel_source, &program));
    INVALID(ferry_program_create(rig_context(), NULL, &program));
    INVALID(ferry_program_create(rig_context(), &no_table, &program));
    INVALID(ferry_program_create(rig_context(), &kernel_source, NULL));
    INVALID(ferry_program_build(NULL, on->device));
    INVALID(ferry_program_build(program, NULL));
    INVALID(ferry_kernel_create(NULL, "stamp", &kernel));
    INVALID(ferry_kernel_create(program, NULL, &kernel));
    INVALID(ferry_kernel_create(program, "stamp", NULL));

    ferry_view data = new_stamped(on, BYTES, FERRY_AUTO);
    ferry_dims one = ferry_grid(1);
    ferry_arg args[FERRY_MAX_ARGS + 1];
    for (size_t i = 0; i < COUNT(args); i++)
        args[i] = ferry_u32(0);
    INVALID(ferry_launch(NULL, kernel, one, args, 2, NULL));
    INVALID(ferry_launch(on->queue, NULL, one, args, 2, NULL));
    INVALID(ferry_launch(on->queue, kernel, one, NULL, 2, NULL));
    INVALID(ferry_launch(on->queue, kernel, one, args, COUNT(args), NULL));
    args[0] = ferry_part(data, data, (ferry_mode)4);
    INVALID(ferry_launch(on->queue, kernel, one, args, 2, NULL));

    args[0] = ferry_out(data);
    const ferry_arg values[] = {ferry_value(NULL, 80),
                                ferry_value(new_pageable(2 * BYTES), FERRY_MAX_VALUE_BYTES + 1),
                                ferry_value(args, SIZE_MAX)};
    for (size_t i = 0; i < COUNT(values); i++) {
        note_case("value %zu", i);
        args[1] = values[i];
        INVALID(ferry_launch(on->queue, kernel, one, args, 2, NULL));
    }
    CHECK_CONTENTS(data);
}

TEST(arguments, null_and_nonsense_are_refused)
{
    ferry_context_release(NULL);
    ferry_device_release(NULL);
    ferry_queue_release(NULL);
    ferry_event_release(NULL);
    ferry_buffer_release(NULL);
    ferry_lease_release(NULL);
    ferry_program_release(NULL);
    ferry_kernel_release(NULL);
    ferry_file_release(NULL);
    CHECK(ferry_last_error() != NULL && ferry_last_error()->message != NULL);

    ON_HOST(null_contexts_and_devices);
    ON_EACH_DEVICE(null_queues_and_events);
    ON_EACH_DEVICE(null_pointers);
    ON_EACH_DEVICE(null_buffers_and_leases);
    ON_EACH_DEVICE(null_files);
    ON_EACH_DEVICE(bad_programs_and_launches);
}

static void check_view_refused(const target *on, ferry_view view, ferry_status status)
{
    ferry_file *file = new_file(rig_context(), new_path(), FERRY_READ_WRITE);
    uint8_t *array = new_pageable(2 * BYTES);
    kernel_job job = {.count = 1, .width = 1, .height = 1};
    ferry_arg args[] = {ferry_out(view), ferry_value(&job, sizeof job)};
    ferry_event *done = NULL;
    ferry_lease *lease = NULL;
    GIVES(status, ferry_launch(on->queue, kernels.stamp, job_grid(&job), args, 2, &done));
    GIVES(status, ferry_fill(on->queue, view, array, 1, &done));
    GIVES(status, ferry_prefetch(on->queue, view, &done));
    GIVES(status, ferry_copy_in(on->queue, view, array, &done));
    GIVES(status, ferry_copy_out(on->queue, array, view, &done));
    GIVES(status, ferry_file_read(on->queue, file, 0, view, &done));
    GIVES(status, ferry_file_write(on->queue, file, 0, view, &done));
    GIVES(status, ferry_map(view, FERRY_WRITE, &lease));
    GIVES(status, ferry_map_on(on->queue, view, FERRY_WRITE, &lease));
    CHECK(done == NULL && lease == NULL);
}

static void views_must_lie_in_their_buffer(const target *on)
{
    const size_t half = SIZE_MAX / 2 + 1;
    ferry_view data = new_stamped(on, BYTES, FERRY_RESIDENT);
    ferry_buffer *buffer = data.buffer;
    const ferry_view outside[] = {
        ferry_slice(buffer, 0, BYTES + 1),
        ferry_slice(buffer, BYTES, 1),
        ferry_rows(buffer, 1, 64, 2, BYTES - 64),
        ferry_box(buffer, 0, 1, 2, 2, 1, BYTES - 1),
        /* The ends of these wrap around to the inside. */
        ferry_slice(buffer, SIZE_MAX, 2),
        ferry_slice(buffer, 2, SIZE_MAX),
        ferry_rows(buffer, 0, 1, 3, half),
        ferry_rows(buffer, 0, 2, half + 1, 2),
        ferry_box(buffer, 0, 1, 2, 3, 1, half),
    };
    for (size_t i = 0; i < COUNT(outside); i++) {
        note_case("view %zu", i);
        check_view_refused(on, outside[i], FERRY_OUT_OF_RANGE);
    }
    note_case("rows that overlap");
    check_view_refused(on, ferry_rows(buffer, 0, 16, 2, 15), FERRY_INVALID_ARGUMENT);
    note_case("slices that overlap");
    check_view_refused(on, ferry_box(buffer, 0, 16, 2, 2, 32, 47), FERRY_INVALID_ARGUMENT);
    CHECK_READ_MOVES(on, data, 0);
}

#define TOO_LARGE(call) GIVES_EITHER(FERRY_OUT_OF_RANGE, FERRY_INVALID_ARGUMENT, call)

static void sizes_must_not_wrap_around(const target *on)
{
    ferry_view data = new_stamped(on, BYTES, FERRY_RESIDENT);
    ferry_file *file = new_file(rig_context(), new_path(), FERRY_READ_WRITE);
    uint8_t *array = new_pageable(BYTES);
    uint8_t *remote = new_device_memory(on->device, BYTES);
    ferry_buffer *buffer;
    TOO_LARGE(ferry_memcpy(on->queue, remote + 1, array, SIZE_MAX));
    TOO_LARGE(ferry_host_pin(on->device, array, SIZE_MAX));
    TOO_LARGE(ferry_buffer_wrap(on->device, array, SIZE_MAX, NULL, &buffer));
    TOO_LARGE(ferry_file_read(on->queue, file, UINT64_MAX - 1, data, NULL));
    TOO_LARGE(ferry_file_write(on->queue, file, UINT64_MAX - 1, data, NULL));
    TOO_LARGE(ferry_file_write(on->queue, file, INT64_MAX, data, NULL));

    kernel_job job = job_for(ferry_out(data), ferry_out(data));
    ferry_arg args[] = {ferry_out(data), ferry_value(&job, sizeof job)};
    ferry_dims too_many = ferry_grid3(SIZE_MAX, SIZE_MAX, SIZE_MAX);
    TOO_LARGE(ferry_launch(on->queue, kernels.stamp, too_many, args, COUNT(args), NULL));
    CHECK_CONTENTS(data);
}

TEST(arguments, overflow_is_caught)
{
    ON_EACH_DEVICE(views_must_lie_in_their_buffer);
    ON_EACH_DEVICE(sizes_must_not_wrap_around);
}
