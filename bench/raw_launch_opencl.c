/* The baselines' launches through OpenCL. */
#include "bench/raw_launch.h"

#include "bench/failure.h"

#include <CL/cl.h>

#define SYMBOLS(X)               \
    X(clGetCommandQueueInfo)     \
    X(clCreateProgramWithSource) \
    X(clBuildProgram)            \
    X(clReleaseProgram)          \
    X(clCreateKernel)            \
    X(clReleaseKernel)           \
    X(clSetKernelArg)            \
    X(clEnqueueNDRangeKernel)

static struct {
    SYMBOLS(RAW_DECLARE)
} api;

static bool build(raw_kernel *kernel, const char *text, const char *name)
{
    cl_context context = NULL;
    cl_int code = CL_SUCCESS;
    if (!RAW_CALL(clGetCommandQueueInfo, kernel->stream, CL_QUEUE_CONTEXT, sizeof context, &context,
                  NULL))
        return false;
    kernel->program = api.clCreateProgramWithSource(context, 1, &text, NULL, &code);
    if (!raw_succeeded("clCreateProgramWithSource", code) ||
        !RAW_CALL(clBuildProgram, kernel->program, 0, NULL, "", NULL, NULL))
        return false;
    kernel->function = api.clCreateKernel(kernel->program, name, &code);
    return raw_succeeded("clCreateKernel", code);
}

/* A kernel keeps its arguments, so the blocks are set once. */
static bool load(raw_kernel *kernel, const char *text, const char *name)
{
    void *library = raw_library("libOpenCL.so.1");
    bool loaded = library SYMBOLS(RAW_LOAD) && build(kernel, text, name);
    for (cl_uint i = 0; loaded && i < kernel->block_count; i++)
        loaded = RAW_CALL(clSetKernelArg, kernel->function, i, sizeof(cl_mem), &kernel->blocks[i]);
    return loaded;
}

static void unload(raw_kernel *kernel)
{
    if (kernel->function)
        api.clReleaseKernel(kernel->function);
    if (kernel->program)
        api.clReleaseProgram(kernel->program);
}

static bool launch(raw_kernel *kernel, uint32_t count)
{
    const size_t group_items = kernel->group_items, items = kernel->groups * group_items;
    for (uint32_t index = 0; index < count; index++)
        if ((kernel->indexed && !RAW_CALL(clSetKernelArg, kernel->function, kernel->block_count,
                                          sizeof index, &index)) ||
            !RAW_CALL(clEnqueueNDRangeKernel, kernel->stream, kernel->function, 1, NULL, &items,
                      &group_items, 0, NULL, NULL))
            return false;
    return true;
}

const raw_launcher *const raw_opencl_launcher = &(const raw_launcher){
    .name = "clEnqueueNDRangeKernel", .load = load, .unload = unload, .launch = launch};
