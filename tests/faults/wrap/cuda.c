/* Injects faults into the calls of CUDA and NVRTC. */
#include "drivers.h"

#include "../../double/double.h"
#include "backends/cuda/symbols.h"

#include <dlfcn.h>
#include <nvrtc.h>

static const struct double_control *control;

/* These have no way to fail while their context lives. */
static const char *const infallible[] = {"Destroy", "Release",     "Free",
                                         "Unload",  "Unregister",  "GetError",
                                         "Current", "CaptureMode", NULL};
/* These fail only once nothing runs any more. */
static const char *const waits[] = {"Synchronize", NULL};
static const char *const allocations[] = {"Alloc", "Register", "Create", NULL};

static word relay_cuda(const driver_call *call, const word *arguments, const void *caller);
static word relay_nvrtc(const driver_call *call, const word *arguments, const void *caller);

#define CUDA_RELAY(name, suffix, version, required) \
    DEFINE_RELAY(name##_, #name, #name suffix, relay_cuda)
#define NVRTC_RELAY(name) DEFINE_RELAY(name##_, #name, #name, relay_nvrtc)
CUDA_SYMBOLS(CUDA_RELAY)
NVRTC_SYMBOLS(NVRTC_RELAY)

#define CUDA_ENTRY(name, suffix, version, required) &call_##name##_,
#define NVRTC_ENTRY(name) &call_##name##_,
driver_call *const cuda_calls[] = {CUDA_SYMBOLS(CUDA_ENTRY) NVRTC_SYMBOLS(NVRTC_ENTRY) NULL};

/* -1 if no context is current. */
static int current_gpu(void)
{
    CUcontext current = NULL;
    driver_forward(&call_cuCtxGetCurrent_, (const word[WORD_COUNT]){(word)&current});
    for (int gpu = 0; current && gpu < 2; gpu++) {
        CUcontext primary = NULL;
        driver_forward(&call_cuDevicePrimaryCtxRetain_,
                       (const word[WORD_COUNT]){(word)&primary, (word)gpu});
        driver_forward(&call_cuDevicePrimaryCtxRelease_, (const word[WORD_COUNT]){(word)gpu});
        if (primary == current)
            return gpu;
    }
    return -1;
}

static word relay_cuda(const driver_call *call, const word *arguments, const void *caller)
{
    if (driver_call_is(call, infallible) || driver_repeats_poll(call))
        return driver_forward(call, arguments);
    if (injector_fails_call(FAULT_LOSS, call->name, 0, caller))
        control->lose(current_gpu() == 1, CUDA_ERROR_ECC_UNCORRECTABLE);
    int code = driver_call_is(call, allocations) ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN;
    if (!injector_fails_call(FAULT_DRIVER, call->name, code, caller))
        return driver_forward(call, arguments);
    if (driver_call_is(call, waits))
        driver_forward(call, arguments);
    return (word)code;
}

static word relay_nvrtc(const driver_call *call, const word *arguments, const void *caller)
{
    bool fails = !driver_call_is(call, infallible) &&
                 injector_fails_call(FAULT_DRIVER, call->name, NVRTC_ERROR_OUT_OF_MEMORY, caller);
    return fails ? NVRTC_ERROR_OUT_OF_MEMORY : driver_forward(call, arguments);
}

void cuda_note_library(void *library)
{
    if (!control)
        control = dlsym(library, DOUBLE_CONTROL_SYMBOL);
}

long cuda_count_objects(void)
{
    if (!control)
        return 0;
    struct double_object_counts alive = control->live_objects();
    return (long)(alive.allocations + alive.registrations + alive.streams + alive.events +
                  alive.modules + alive.graphs + alive.context_retains + alive.abandoned);
}
