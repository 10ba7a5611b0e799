/*
 * Marks of the program's own, for Ferry's trace and for Nsight. The context's options `trace` and
 * `stats` switch Ferry's records on. Under a tool that takes NVTX ranges, Ferry also puts one
 * around each copy and kernel that it hands to a driver.
 */
#ifndef FERRY_TRACE_H
#define FERRY_TRACE_H

#include <ferry/status.h>

/*
 * Begins or ends a named range of time on the calling thread. Ranges nest. Without a listener they
 * do nothing.
 *
 * Ownership: none. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API void ferry_trace_push(ferry_context *context, const char *name);
FERRY_API void ferry_trace_pop(ferry_context *context);

/*
 * Has a profiler start or stop collecting on the device. It is for one that waits to be told, such
 * as `nsys profile --capture-range=cudaProfilerApi`. A backend without such a call does nothing.
 *
 * Ownership: none. Blocking: no. Threads: safe. Errors: the common ones.
 */
FERRY_API ferry_status ferry_profiler_start(ferry_device *device);
FERRY_API ferry_status ferry_profiler_stop(ferry_device *device);

#endif
