/* What the end of an export asks of the CUDA driver, which the library has loaded by then. */
#include "extension.h"

#if FERRY_HAVE_CUDA
#include <cuda.h>
#include <dlfcn.h>
#include <pthread.h>

/* cuda.h turns each name into that of its current version. */
#define FUNCTIONS(X)             \
    X(cuDeviceGet)               \
    X(cuDevicePrimaryCtxRetain)  \
    X(cuDevicePrimaryCtxRelease) \
    X(cuCtxPushCurrent)          \
    X(cuCtxPopCurrent)           \
    X(cuCtxSynchronize)          \
    X(cuEventCreate)             \
    X(cuEventDestroy)            \
    X(cuStreamWaitEvent)
#define TEXT_OF(name) #name
#define DECLARE(name) __typeof__(name) *(name);
#define LOOK_UP(name) is_loaded = is_loaded && (driver.name = dlsym(library, TEXT_OF(name)));

static struct {
    FUNCTIONS(DECLARE)
    CUresult (*record_context)(CUcontext context, CUevent event); /* NULL before CUDA 12.5 */
} driver;
static bool is_loaded;

static void load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    is_loaded = library != NULL;
    FUNCTIONS(LOOK_UP)
    driver.record_context = is_loaded ? dlsym(library, "cuCtxRecordEvent") : NULL;
}

/* Makes the legacy default stream wait instead of the caller. */
static bool queue_wait_for_all_streams(CUcontext context)
{
    CUevent event = NULL;
    if (!driver.record_context || driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING))
        return false;
    bool failed = driver.record_context(context, event) ||
                  driver.cuStreamWaitEvent(CU_STREAM_LEGACY, event, 0);
    driver.cuEventDestroy(event);
    return !failed;
}

/* A consumer may have used any stream, and PyTorch ignores record_stream on borrowed memory. */
void order_after_all_streams(int ordinal)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    CUdevice gpu = 0;
    CUcontext context = NULL;
    if (!is_loaded || driver.cuDeviceGet(&gpu, ordinal) ||
        driver.cuDevicePrimaryCtxRetain(&context, gpu))
        return;
    if (!driver.cuCtxPushCurrent(context)) {
        if (!queue_wait_for_all_streams(context))
            driver.cuCtxSynchronize();
        driver.cuCtxPopCurrent(&context);
    }
    driver.cuDevicePrimaryCtxRelease(gpu);
}
#else
void order_after_all_streams(int Py_UNUSED(ordinal))
{
}
#endif
