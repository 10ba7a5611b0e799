/*
 * Launches. The arguments are copied. For a compiled kernel, the device pointers among them are
 * turned into shadows; PTX finds the shadow at each access.
 */
#include "capture.h"
#include "context.h"
#include "memory.h"
#include "module.h"
#include "stream.h"

#include <string.h>

struct launch {
    struct work work;
    const struct kernel_entry *kernel;
    CUcontext context;
    unsigned grid[3], block[3];
    bool has_illegal_address;
    void *arguments[]; /* followed by the values that they point to */
};

static CUresult run_ptx(struct work *work)
{
    struct launch *launch = (struct launch *)work;
    return ptx_run(&(struct ptx_launch){launch->kernel, launch->grid, launch->block,
                                        launch->arguments, launch->context, work});
}

static CUresult run_compiled(struct work *work)
{
    struct launch *launch = (struct launch *)work;
    if (launch->has_illegal_address)
        return CUDA_ERROR_ILLEGAL_ADDRESS;
    enum kernel_outcome outcome =
        launch->kernel->run(launch->grid, launch->block, launch->arguments);
    if (outcome == KERNEL_FINISHED)
        return CUDA_SUCCESS;
    return outcome == KERNEL_ASSERTED ? CUDA_ERROR_ASSERT : CUDA_ERROR_LAUNCH_FAILED;
}

/* A word of a struct counts as a pointer only if it points into memory that the driver knows. */
static void translate(struct launch *launch, char *word, bool is_pointer)
{
    uintptr_t address;
    memcpy(&address, word, sizeof address);
    struct region *region = region_at(address);
    if (!region) {
        launch->has_illegal_address |= is_pointer && address != 0;
        return;
    }
    launch->has_illegal_address |= !region_is_reachable(region, launch->context);
    char *storage = region_storage(region, address);
    memcpy(word, &storage, sizeof storage);
    work_use(&launch->work, &region->resource);
}

static void take_compiled_argument(struct launch *launch, struct kernel_parameter parameter,
                                   char *value)
{
    if (parameter.kind == PARAMETER_SCALAR || parameter.alignment < sizeof(void *))
        return;
    for (size_t at = 0; at < parameter.size; at += sizeof(void *))
        translate(launch, value + at, parameter.kind == PARAMETER_POINTER);
}

/* PTX has no pointer types, so whatever points into known memory keeps it in use. */
static void take_ptx_argument(struct launch *launch, struct kernel_parameter parameter,
                              const char *value)
{
    uintptr_t address = 0;
    if (parameter.size == sizeof address)
        memcpy(&address, value, sizeof address);
    struct region *region = region_at(address);
    if (region)
        work_use(&launch->work, &region->resource);
}

static struct launch *create_launch(CUfunction function, void **given)
{
    const struct kernel_entry *kernel = function->entry;
    size_t count = kernel->parameter_count;
    struct launch *launch =
        allocate(sizeof *launch + count * sizeof(void *) + parameter_offset(kernel, count));
    launch->work.run = function->module->ptx ? run_ptx : run_compiled;
    launch->context = context_current();
    launch->kernel = kernel;
    char *values = (char *)&launch->arguments[count];
    for (size_t i = 0; i < count; i++) {
        launch->arguments[i] = values + parameter_offset(kernel, i);
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): submit_kernel has checked it */
        memcpy(launch->arguments[i], given[i], kernel->parameters[i].size);
        if (function->module->ptx)
            take_ptx_argument(launch, kernel->parameters[i], launch->arguments[i]);
        else
            take_compiled_argument(launch, kernel->parameters[i], launch->arguments[i]);
    }
    return launch;
}

static bool is_valid_shape(const unsigned grid[3], const unsigned block[3])
{
    for (int axis = 0; axis < 3; axis++)
        if (grid[axis] == 0 || grid[axis] > gpu_max_grid[axis] || block[axis] == 0 ||
            block[axis] > gpu_max_block[axis])
            return false;
    return block[0] * block[1] * block[2] <= GPU_MAX_THREADS;
}

CUresult submit_kernel(CUstream stream, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    CUfunction f = kernel->func;
    TRY(stream_resolve(&stream));
    TRY(resource_check_own(f, RESOURCE_FUNCTION));
    if (kernel->extra)
        abort_with("the `extra` of cuLaunchKernel is not modelled");
    if (kernel->sharedMemBytes > (unsigned)f->max_dynamic_shared_bytes)
        return CUDA_ERROR_INVALID_VALUE;
    const unsigned grid[3] = {kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ};
    const unsigned block[3] = {kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ};
    if (!is_valid_shape(grid, block) || (!kernel->kernelParams && f->entry->parameter_count))
        return CUDA_ERROR_INVALID_VALUE;
    if (capture_takes(stream, &(struct CUgraphNode_st){NODE_KERNEL, .kernel = *kernel}))
        return CUDA_SUCCESS;

    struct launch *launch = create_launch(f, kernel->kernelParams);
    memcpy(launch->grid, grid, sizeof grid);
    memcpy(launch->block, block, sizeof block);
    work_use(&launch->work, &f->module->resource);
    stream_submit(stream, &launch->work);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    ENTER(NEEDS_CONTEXT);
    return submit_kernel(hStream, &(CUDA_KERNEL_NODE_PARAMS_v1){
                                      f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY,
                                      blockDimZ, sharedMemBytes, kernelParams, extra});
}
