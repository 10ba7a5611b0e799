/*
 * The host backend's table. It is synchronous, so it has no streams, and a fence's handle is simply
 * the time at which it was recorded.
 */
#include "backends/host/host.h"

#include "base/clock.h"
#include "base/thread_pool.h"

static ferry_status open_host(space *on, void *adopted)
{
    (void)adopted;
    thread_pool *workers = NULL;
    TRY(thread_pool_create("ferry-kernel", &on->cpus, cpu_mask_count(&on->cpus), &workers));
    on->driver = workers;
    on->shares_host_memory = on->can_alias = true;
    return FERRY_OK;
}

static void close_host(space *on)
{
    thread_pool_destroy(on->driver);
}

_Static_assert(sizeof(void *) >= sizeof(uint64_t), "a handle holds a time");

static ferry_status fence_record(space *on, void *stream, bool timed, void **fence)
{
    (void)on, (void)stream, (void)timed;
    *fence = (void *)(uintptr_t)clock_now();
    return FERRY_OK;
}

static ferry_status fence_elapsed(space *on, void *start, void *end, double *seconds)
{
    (void)on;
    *seconds = (double)((intptr_t)end - (intptr_t)start) * 1e-9;
    return FERRY_OK;
}

static void fence_release(space *on, void *fence)
{
    (void)on, (void)fence;
}

const backend host_backend = {
    .synchronous = true,
    .has_pointers = true,
    .discover = host_discover,
    .open = open_host,
    .close = close_host,
    .free_memory = host_free_memory,
    .fence_record = fence_record,
    .fence_elapsed = fence_elapsed,
    .fence_release = fence_release,
    .copy = host_copy,
    .copy_box = host_copy,
    .fill = host_fill,
    .program_build = host_program_build,
    .kernel_find = host_kernel_find,
    .kernel_release = free,
    .kernel_describe = host_kernel_describe,
    .launch_check = host_launch_check,
    .launch = host_launch,
};
