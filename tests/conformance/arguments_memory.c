/* NULL and nonsense for batches, routes, pools, pages, sharing and interop. */
#include "api_coverage.h"

#include <ferry/interop.h>

#define BYTES (4 * KiB)

static void null_recordings(const target *on)
{
    ferry_buffer *buffer = new_buffer(BYTES, FERRY_RESIDENT);
    ferry_recording *empty;
    ANSWERS(ferry_is_recording() == false);
    REFUSED(ferry_recording_begin(NULL));
    REFUSED(ferry_recording_end(NULL, &empty));
    REFUSED(ferry_recording_end(on->queue, &empty));
    MUST(ferry_recording_begin(on->queue));
    REFUSED(ferry_recording_end(on->reopened->queue, &empty));
    MUST(ferry_recording_end(on->queue, &empty));
    MUST(ferry_replay(empty, NULL));
    REFUSED(ferry_replay(NULL, NULL));
    REFUSED(ferry_recording_swap(NULL, buffer, buffer));
    REFUSED(ferry_recording_swap(empty, NULL, buffer));
    REFUSED(ferry_recording_swap(empty, buffer, NULL));
    IGNORED(ferry_recording_retain(NULL));
    IGNORED(ferry_recording_release(NULL));
    ferry_recording_release(empty);
}

void null_batches_and_routes(const target *on)
{
    uint8_t *array = new_pageable(2 * BYTES);
    const ferry_piece piece = {ferry_plain(array, BYTES), ferry_plain(array + BYTES, BYTES)};
    ferry_route_info info = {.size = sizeof info};
    ferry_batch *batch;
    REFUSED(ferry_copy_batch(NULL, &piece, 1, NULL));
    REFUSED(ferry_copy_batch(on->queue, NULL, 1, NULL));
    REFUSED(ferry_batch_create(NULL, &piece, 1, &batch));
    REFUSED(ferry_batch_create(fixture_context(), NULL, 1, &batch));
    REFUSED(ferry_batch_create(fixture_context(), &piece, 1, NULL));
    MUST(ferry_batch_create(fixture_context(), &piece, 1, &batch));
    REFUSED(ferry_batch_run(NULL, batch, NULL));
    REFUSED(ferry_batch_run(on->queue, NULL, NULL));
    ferry_batch_release(batch);
    REFUSED(ferry_batch_route(NULL, &piece, 1, &info));
    REFUSED(ferry_batch_route(on->queue, NULL, 1, &info));
    REFUSED(ferry_batch_route(on->queue, &piece, 1, NULL));
    REFUSED(ferry_memcpy_route(NULL, array, array + 1, 1, &info));
    REFUSED(ferry_memcpy_route(on->queue, NULL, array, 1, &info));
    REFUSED(ferry_memcpy_route(on->queue, array, NULL, 1, &info));

    null_recordings(on);

    ferry_file *file = new_file(fixture_context(), new_path(), FERRY_READ_WRITE);
    REFUSED(ferry_file_route(NULL, FERRY_READ, 0, 1, NULL, &info));
    REFUSED(ferry_file_route(file, (ferry_mode)0, 0, 1, NULL, &info));
    REFUSED(ferry_file_route(file, FERRY_READ, 0, 1, NULL, NULL));
}

static void null_sharing(void)
{
    const ferry_buffer_options shareable = {.size = sizeof shareable, .shareable = true};
    ferry_buffer *buffer = new_buffer_with(BYTES, &shareable);
    int descriptor;
    REFUSED(ferry_buffer_export(NULL, FERRY_EXPORT_MEMFD, &descriptor));
    REFUSED(ferry_buffer_export(buffer, (ferry_export_kind)99, &descriptor));
    REFUSED(ferry_buffer_export(buffer, FERRY_EXPORT_MEMFD, NULL));
    REFUSED(ferry_buffer_import(NULL, 0, 0, NULL, &buffer));
    REFUSED(ferry_buffer_import(fixture_context(), -1, 0, NULL, &buffer));
    REFUSED(ferry_buffer_import(fixture_context(), 0, 0, NULL, NULL));
    REFUSED(ferry_publish(ferry_slice(NULL, 0, BYTES)));
}

void null_pools_and_pages(const target *on)
{
    const ferry_pool_limits limits = {.size = sizeof limits};
    ferry_pool_info usage = {.size = sizeof usage};
    REFUSED(ferry_pool_set_limits(NULL, FERRY_POOL_DEVICE, &limits));
    REFUSED(ferry_pool_set_limits(on->device, (ferry_pool_kind)3, &limits));
    REFUSED(ferry_pool_trim(NULL, FERRY_POOL_DEVICE));
    REFUSED(ferry_pool_trim(on->device, (ferry_pool_kind)0));
    REFUSED(ferry_pool_query(NULL, FERRY_POOL_DEVICE, &usage));
    REFUSED(ferry_pool_query(on->device, (ferry_pool_kind)-1, &usage));
    REFUSED(ferry_pool_query(on->device, FERRY_POOL_DEVICE, NULL));

    const ferry_numa_options no_policy = {.size = sizeof no_policy, .policy = 99};
    const ferry_numa_options no_node = {sizeof no_node, FERRY_NUMA_ON_NODE, UINT32_MAX, false};
    ferry_pointer_info facts = {.size = sizeof facts};
    uint8_t *array = new_pageable(BYTES);
    size_t on_node[1];
    REFUSED(ferry_pointer_query(NULL, array, &facts));
    REFUSED(ferry_pointer_query(fixture_context(), array, NULL));
    REFUSED(ferry_device_alloc_shareable(NULL, 1, &(void *){NULL}));
    REFUSED(ferry_device_alloc_shareable(on->device, 1, NULL));
    REFUSED(ferry_memory_export(NULL, &(int){0}));
    REFUSED(ferry_memory_export(array, NULL));
    REFUSED(ferry_memory_import(NULL, 0, 1, &(void *){NULL}));
    REFUSED(ferry_memory_import(on->device, 0, 1, NULL));
    REFUSED(ferry_pages_locate(NULL, 1, on_node, 1));
    REFUSED(ferry_pages_locate(array, 1, NULL, 1));
    REFUSED(ferry_buffer_migrate(NULL, on->device, NULL));
    REFUSED(ferry_buffer_migrate(new_buffer(BYTES, FERRY_PLACEMENT_AUTO), on->device, &no_policy));
    REFUSED(ferry_buffer_migrate(new_buffer(BYTES, FERRY_PLACEMENT_AUTO), on->device, &no_node));
    REFUSED(ferry_thread_bind(NULL));
    REFUSED(ferry_free(array));
    ANSWERS(ferry_free(NULL) == FERRY_OK);
    null_sharing();
}

static int never_called(const ferry_native_call *call)
{
    (void)call;
    abort();
}

void null_interop(const target *on)
{
    const ferry_hardware *hardware = ferry_device_hardware(on->device);
    struct CUstream_st *stream;
    ferry_queue *queue;
    int value;
    REFUSED(ferry_cuda_attribute(NULL, 1, &value));
    REFUSED(ferry_cuda_attribute(hardware, 1, NULL));
    REFUSED(ferry_cuda_adopt_stream(NULL, NULL, NULL, &queue));
    REFUSED(ferry_cuda_adopt_stream(on->device, NULL, NULL, NULL));
    REFUSED(ferry_cuda_stream(NULL, &stream));
    REFUSED(ferry_cuda_stream(on->queue, NULL));

    struct _cl_command_queue *commands;
    struct _cl_mem *memory;
    ferry_device *device;
    void *pointer;
    size_t bytes;
    REFUSED(ferry_opencl_info(NULL, 1, NULL, 0, &bytes));
    REFUSED(ferry_opencl_adopt_device(NULL, NULL, NULL, &device));
    REFUSED(ferry_opencl_adopt_device(fixture_context(), NULL, NULL, &device));
    REFUSED(ferry_opencl_adopt_queue(NULL, NULL, NULL, &queue));
    REFUSED(ferry_opencl_adopt_queue(on->device, NULL, NULL, &queue));
    REFUSED(ferry_opencl_queue(NULL, &commands));
    REFUSED(ferry_opencl_queue(on->queue, NULL));
    REFUSED(ferry_opencl_adopt_memory(NULL, NULL, &pointer));
    REFUSED(ferry_opencl_adopt_memory(on->device, NULL, &pointer));
    REFUSED(ferry_opencl_memory(NULL, &memory, &bytes));
    REFUSED(ferry_opencl_memory(new_device_memory(on->device, 1), NULL, &bytes));
    REFUSED(ferry_opencl_memory(new_device_memory(on->device, 1), &memory, NULL));

    const ferry_arg arg = ferry_u32(0);
    REFUSED(ferry_launch_native(NULL, "f", never_called, NULL, NULL, 0, NULL));
    REFUSED(ferry_launch_native(on->queue, NULL, never_called, NULL, NULL, 0, NULL));
    REFUSED(ferry_launch_native(on->queue, "f", NULL, NULL, NULL, 0, NULL));
    REFUSED(ferry_launch_native(on->queue, "f", never_called, NULL, NULL, 1, NULL));
    REFUSED(ferry_launch_native(on->queue, "f", never_called, NULL, &arg, SIZE_MAX, NULL));
    REFUSED(ferry_launch_inline(NULL, "f", never_called, NULL, NULL, 0, NULL));
    REFUSED(ferry_launch_inline(on->queue, "f", NULL, NULL, NULL, 0, NULL));
    REFUSED(ferry_profiler_start(NULL));
    REFUSED(ferry_profiler_stop(NULL));
    IGNORED(ferry_trace_push(NULL, NULL));
    IGNORED(ferry_trace_pop(NULL));
    IGNORED(ferry_trace_pop(fixture_context()));
}
