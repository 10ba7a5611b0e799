/* The baselines' launches through the CUDA driver API. */
#include "bench/raw_launch.h"

#include "bench/failure.h"

#include <cuda.h>

#define SYMBOLS(X)         \
    X(cuModuleLoadData)    \
    X(cuModuleGetFunction) \
    X(cuModuleUnload)      \
    X(cuLaunchKernel)

static struct {
    SYMBOLS(RAW_DECLARE)
} api;

static bool load(raw_kernel *kernel, const char *text, const char *name)
{
    void *library = raw_library("libcuda.so.1");
    CUmodule module = NULL;
    CUfunction function = NULL;
    bool loaded = library SYMBOLS(RAW_LOAD) && RAW_CALL(cuModuleLoadData, &module, text) &&
                  RAW_CALL(cuModuleGetFunction, &function, module, name);
    kernel->program = module;
    kernel->function = function;
    return loaded;
}

static void unload(raw_kernel *kernel)
{
    if (kernel->program)
        api.cuModuleUnload(kernel->program);
}

static bool launch(raw_kernel *kernel, uint32_t count)
{
    uint32_t index = 0;
    void *args[RAW_KERNEL_BLOCKS + 1];
    for (unsigned i = 0; i < kernel->block_count; i++)
        args[i] = &kernel->blocks[i];
    args[kernel->block_count] = &index; /* the driver reads only what the kernel takes */
    for (; index < count; index++)
        if (!RAW_CALL(cuLaunchKernel, kernel->function, kernel->groups, 1, 1, kernel->group_items,
                      1, 1, 0, kernel->stream, args, NULL))
            return false;
    return true;
}

static int launch_native(const ferry_native_call *call)
{
    const raw_kernel *kernel = call->user;
    void *args[RAW_KERNEL_BLOCKS + 1];
    for (size_t i = 0; i < call->arg_count; i++)
        args[i] = i < kernel->block_count ? (void *)&call->args[i].pointer : call->args[i].pointer;
    return (int)api.cuLaunchKernel(kernel->function, kernel->groups, 1, 1, kernel->group_items, 1,
                                   1, 0, call->cuda_stream, args, NULL);
}

const raw_launcher *const raw_cuda_launcher = &(const raw_launcher){.name = "cuLaunchKernel",
                                                                    .load = load,
                                                                    .unload = unload,
                                                                    .launch = launch,
                                                                    .launch_native = launch_native};
