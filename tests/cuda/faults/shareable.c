/* Shareable memory on several GPUs, and under a driver that fails. */
#include "injection.h"

#include <unistd.h>

/* The descriptor alone keeps the memory, which is on cuda:0 and holds pattern 1. */
static int new_descriptor(void)
{
    void *memory = NULL;
    int descriptor = -1;
    OK(ferry_device_alloc_shareable(fixture.gpu, MIB, &memory));
    OK(ferry_memory_export(put_pattern(memory, MIB, 1), &descriptor));
    OK(ferry_free(memory));
    return descriptor;
}

EARLY_DOUBLE_TEST(shareable, a_peer_works_in_the_exporters_memory)
{
    open_peers("0-1");
    ferry_device *peer = open_device(fixture.context, "cuda:1");
    ferry_queue *queue = new_queue(peer);
    int descriptor = new_descriptor();
    void *here = NULL, *there = NULL;
    OK(ferry_memory_import(fixture.gpu, descriptor, MIB, &here));
    OK(ferry_memory_import(peer, descriptor, MIB, &there));
    OK(outcome(increment(queue, ferry_plain(there, MIB), NULL), queue));
    MEMORY_HOLDS(here, MIB, 2);
    close(descriptor);
    OK(ferry_free(here));
    OK(ferry_free(there));
}

DOUBLE_TEST(shareable, a_gpu_that_is_no_peer_has_no_route)
{
    void *memory = NULL;
    GIVES(
        ferry_memory_import(open_device(fixture.context, "cuda:1"), new_descriptor(), MIB, &memory),
        FERRY_NO_ROUTE);
}

DOUBLE_TEST(shareable, a_driver_without_descriptors_is_unsupported)
{
    void *memory = NULL;
    int descriptor = new_descriptor();
    fail_always("cuDeviceGetAttribute", CUDA_ERROR_INVALID_VALUE);
    GIVES(ferry_device_alloc_shareable(fixture.gpu, MIB, &memory), FERRY_UNSUPPORTED);
    GIVES(ferry_memory_import(fixture.gpu, descriptor, MIB, &memory), FERRY_UNSUPPORTED);
}

DOUBLE_TEST(shareable, a_failure_at_any_step_leaves_nothing_behind)
{
    const char *calls[] = {"cuMemGetAllocationGranularity",
                           "cuMemAddressReserve",
                           "cuMemCreate",
                           "cuMemMap",
                           "cuMemSetAccess",
                           "cuStreamCreate",
                           "cuMemsetD32Async"};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
        void *memory = NULL;
        fail_next(calls[i], PASSING_ERROR);
        GIVES(ferry_device_alloc_shareable(fixture.gpu, MIB, &memory), FERRY_DRIVER_ERROR);
        check_driver_error(calls[i], PASSING_ERROR);
        ferry_pool_info info = {.size = sizeof info};
        OK(ferry_pool_query(fixture.gpu, FERRY_POOL_DEVICE, &info));
        cr_assert_eq(info.used_bytes, 0);
    }
}

EARLY_DOUBLE_TEST(shareable, a_full_gpu_evicts_buffers_for_it)
{
    open_small_gpus(16 * MIB);
    ferry_view evicted = new_buffer_on(fixture.queue, 4 * MIB, 1);
    void *memory = NULL;
    OK(ferry_device_alloc_shareable(fixture.gpu, 14 * MIB, &memory));
    VIEW_HOLDS(evicted, 1);
    OK(ferry_free(memory));
}
