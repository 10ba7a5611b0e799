/* cublasDdot. The few calls are declared here, since a build may have only the driver's headers. */
#include "bench/raw_dot.h"

#include <dlfcn.h>
#include <limits.h>

#define POINTER_MODE_DEVICE 1

static struct {
    int (*cublasCreate_v2)(void **handle);
    int (*cublasDestroy_v2)(void *handle);
    int (*cublasSetStream_v2)(void *handle, void *stream);
    int (*cublasSetPointerMode_v2)(void *handle, int mode);
    int (*cublasDdot_v2)(void *handle, int count, const double *a, int a_step, const double *b,
                         int b_step, double *result);
} api;

static void *handle;

#define FIND(name) (api.name = dlsym(library, #name))

static bool open_from(void *library, void *stream)
{
    if (!library || !FIND(cublasCreate_v2) || !FIND(cublasDestroy_v2) ||
        !FIND(cublasSetStream_v2) || !FIND(cublasSetPointerMode_v2) || !FIND(cublasDdot_v2) ||
        api.cublasCreate_v2(&handle) != 0)
        return false;
    if (api.cublasSetStream_v2(handle, stream) == 0 &&
        api.cublasSetPointerMode_v2(handle, POINTER_MODE_DEVICE) == 0)
        return true;
    api.cublasDestroy_v2(handle);
    return false;
}

/*
 * One that is newer than the driver does not start, so an older one is tried. The real one works
 * only on a real driver, so the test double brings its own.
 */
static bool open_cublas(const bench_target *target)
{
    void *stream = target->driver->stream(target->raw);
    const char *name = target->driver->is_double() ? "cublas-double" : "cublas";
    for (int major = RAW_NEWEST_TOOLKIT; major >= RAW_OLDEST_TOOLKIT; major--)
        if (open_from(raw_toolkit_library(name, major), stream))
            return true;
    return false;
}

static void close_cublas(void)
{
    api.cublasDestroy_v2(handle);
}

static bool run(raw_block result, raw_block a, raw_block b, size_t count)
{
    if (count > INT_MAX)
        return bench_fail("that is too many numbers for cublasDdot; try a smaller --size");
    return RAW_CALL(cublasDdot_v2, handle, (int)count, a.handle, 1, b.handle, 1, result.handle);
}

const raw_dot raw_cublas_dot = {
    .name = "cublasDdot",
    .needs = "it needs a cuBLAS that works with this driver; set CUDA_HOME to its toolkit",
    .open = open_cublas,
    .close = close_cublas,
    .run = run,
};
