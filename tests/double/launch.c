/* Launches: the arguments are copied, and the device pointers among them turned into shadows. */
#include "memory.h"
#include "module.h"
#include "stream.h"

#include <string.h>

struct launch {
    struct work work;
    const struct kernel_entry *kernel;
    unsigned grid[3], block[3];
    bool has_illegal_address;
    void *arguments[]; /* followed by the values that they point to */
};

static CUresult run_launch(struct work *work)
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
    launch->has_illegal_address |= !region_is_reachable(region);
    char *storage = region_storage(region, address);
    memcpy(word, &storage, sizeof storage);
    work_use(&launch->work, &region->resource);
}

static void take_argument(struct launch *launch, struct kernel_parameter parameter, char *value,
                          const void *given)
{
    memcpy(value, given, parameter.size);
    if (parameter.kind == PARAMETER_SCALAR || parameter.alignment < sizeof(void *))
        return;
    for (size_t at = 0; at < parameter.size; at += sizeof(void *))
        translate(launch, value + at, parameter.kind == PARAMETER_POINTER);
}

static struct launch *create_launch(const struct kernel_entry *kernel, void **given)
{
    size_t count = kernel->parameter_count;
    struct launch *launch =
        allocate(sizeof *launch + count * sizeof(void *) + parameter_offset(kernel, count));
    launch->work.run = run_launch;
    launch->kernel = kernel;
    char *values = (char *)&launch->arguments[count];
    for (size_t i = 0; i < count; i++) {
        launch->arguments[i] = values + parameter_offset(kernel, i);
        take_argument(launch, kernel->parameters[i], launch->arguments[i], given[i]);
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

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    ENTER(NEEDS_CONTEXT);
    TRY(stream_resolve(&hStream));
    TRY(resource_check_own(f, RESOURCE_FUNCTION));
    if (sharedMemBytes || extra)
        die("shared memory and the `extra` of cuLaunchKernel are not modelled");
    const unsigned grid[3] = {gridDimX, gridDimY, gridDimZ};
    const unsigned block[3] = {blockDimX, blockDimY, blockDimZ};
    if (!is_valid_shape(grid, block) || (!kernelParams && f->entry->parameter_count))
        return CUDA_ERROR_INVALID_VALUE;

    struct launch *launch = create_launch(f->entry, kernelParams);
    memcpy(launch->grid, grid, sizeof grid);
    memcpy(launch->block, block, sizeof block);
    work_use(&launch->work, &f->module->resource);
    stream_submit(hStream, &launch->work);
    return CUDA_SUCCESS;
}
