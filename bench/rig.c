#include "bench/rig.h"

#include "bench/failure.h"

/* CUDA pins this much at once, and would serve the baseline of `pool` from what was left over. */
#define MIN_WINDOW_BYTES ((size_t)2 << 20)
#define MAX_WINDOW_BYTES ((size_t)256 << 20)

const raw_driver *rig_driver_for(const ferry_hardware *hardware)
{
    switch (hardware->backend) {
    case FERRY_BACKEND_CUDA:
        return raw_cuda;
    case FERRY_BACKEND_OPENCL:
        return raw_opencl;
    case FERRY_BACKEND_HOST:
        return raw_memcpy;
    default:
        return NULL;
    }
}

/* A queue whose stream was handed out behaves differently, so the measured one is not used. */
static raw_device *open_raw(const bench_rig *rig)
{
    ferry_queue *probe = NULL;
    if (!bench_ok(ferry_queue_create(rig->device, NULL, &probe)))
        return NULL;
    raw_device *raw = rig->driver->open(probe);
    ferry_queue_release(probe);
    return raw;
}

static bool open_rig(bench_rig *rig, ferry_device *device, const bench_rig *first)
{
    const ferry_hardware *hardware = ferry_device_hardware(device);
    const raw_driver *driver = rig_driver_for(hardware);
    if (!driver)
        return bench_fail("%s has no baseline", hardware->selector);
    ferry_device_retain(device);
    *rig = (bench_rig){.context = ferry_device_context(device),
                       .hardware = hardware,
                       .device = device,
                       .driver = driver};
    if (bench_ok(ferry_queue_create(device, NULL, &rig->queue)))
        rig->raw = first ? driver->open_beside(first->raw) : open_raw(rig);
    if (!rig->raw)
        rig_close(rig);
    return rig->raw != NULL;
}

bool rig_open(bench_rig *rig, ferry_device *device)
{
    return open_rig(rig, device, NULL);
}

bool rig_open_beside(bench_rig *rig, const bench_rig *first)
{
    return open_rig(rig, first->device, first);
}

static void free_windows(bench_rig *rig)
{
    ferry_free(rig->ferry_window);
    if (rig->raw_window.handle)
        rig->driver->free(rig->raw, rig->raw_window);
    rig->ferry_window = NULL;
    rig->raw_window = (raw_block){0};
    rig->window_bytes = 0;
}

void rig_close(bench_rig *rig)
{
    free_windows(rig);
    if (rig->raw)
        rig->driver->close(rig->raw);
    ferry_queue_release(rig->queue);
    ferry_device_release(rig->device);
    *rig = (bench_rig){0};
}

bool rig_fit_windows(bench_rig *rig, size_t bytes)
{
    size_t wanted = bytes < MAX_WINDOW_BYTES ? bytes : MAX_WINDOW_BYTES;
    wanted = wanted < MIN_WINDOW_BYTES ? MIN_WINDOW_BYTES : wanted;
    if (wanted <= rig->window_bytes)
        return true;
    free_windows(rig);
    if (!bench_ok(ferry_host_alloc(rig->device, wanted, NULL, &rig->ferry_window)) ||
        !rig->driver->alloc_pinned(rig->raw, wanted, &rig->raw_window))
        return false;
    rig->window_bytes = wanted;
    return true;
}
