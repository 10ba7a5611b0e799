/* A rig is one piece of hardware opened twice: through Ferry, and through its driver. */
#ifndef BENCH_RIG_H
#define BENCH_RIG_H

#include "bench/raw.h"

typedef struct bench_rig {
    ferry_context *context;
    const ferry_hardware *hardware;
    ferry_device *device;
    ferry_queue *queue;
    const raw_driver *driver;
    raw_device *raw;

    /* Pinned memory through which each side's device memory is set and checked, untimed. */
    size_t window_bytes;
    void *ferry_window;
    raw_block raw_window;
} bench_rig;

/* NULL for a backend that has no baseline. */
const raw_driver *rig_driver_for(const ferry_hardware *hardware);

/* These leave the rig closed on failure. The second gives another queue and stream on a GPU. */
bool rig_open(bench_rig *rig, ferry_device *device);
bool rig_open_beside(bench_rig *rig, const bench_rig *first);

/* A zeroed rig is closed. */
void rig_close(bench_rig *rig);

/* Sizes the windows for memory of `bytes`, which passes through them in one piece or several. */
bool rig_fit_windows(bench_rig *rig, size_t bytes);

#endif
