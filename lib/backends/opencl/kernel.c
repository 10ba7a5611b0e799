#include "backends/opencl/binding.h"
#include "backends/opencl/parts.h"

#include <stdlib.h>
#include <string.h>

typedef struct opencl_kernel {
    cl_kernel handle;
    const char *name;
    cl_uint arg_count;
    size_t most_items;
    size_t accepted[FERRY_MAX_ARGS]; /* each argument's last good size; SIZE_MAX for a view */
    pthread_mutex_t lock; /* a kernel object holds its arguments, for one thread at a time */
} opencl_kernel;

static ferry_status fail_with_log(cl_program program, cl_device_id id, cl_int result)
{
    size_t bytes = 0;
    opencl.clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &bytes);
    char *log = calloc(1, bytes + 1);
    if (log)
        opencl.clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, bytes, log, NULL);
    (void)fail_driver(FERRY_BUILD_FAILED, FERRY_BACKEND_OPENCL, "clBuildProgram", result,
                      "the OpenCL code does not compile:\n%s", log ? log : "");
    free(log);
    return FERRY_BUILD_FAILED;
}

static ferry_status build_once(const opencl_device *device, const char *code, void **program)
{
    cl_program built = NULL;
    TRY(OPENCL_MAKE(built, clCreateProgramWithSource, device->context, 1, &code, NULL));
    cl_int result = opencl.clBuildProgram(built, 1, &device->id, "", NULL, NULL);
    ferry_status status = result == CL_BUILD_PROGRAM_FAILURE
                              ? fail_with_log(built, device->id, result)
                              : opencl_check("clBuildProgram", result);
    if (status == FERRY_OK)
        *program = built;
    else
        opencl.clReleaseProgram(built);
    return status;
}

/*
 * Ranks that build the same code at once can collide in a driver's cache on disk, as PoCL's do.
 * Such a build fails though its log has no error, and the next one succeeds.
 */
ferry_status opencl_program_build(space *on, const ferry_source *source, void **program)
{
    if (!source->opencl)
        return fail(FERRY_UNSUPPORTED, "the program has no OpenCL code");
    for (int attempts_left = 3;; attempts_left--) {
        ferry_status status = build_once(on->driver, source->opencl, program);
        if (status != FERRY_BUILD_FAILED || !attempts_left ||
            strcasestr(ferry_last_error()->message, "error"))
            return status;
    }
}

void opencl_program_release(space *on, void *program)
{
    (void)on;
    opencl.clReleaseProgram(program);
}

static ferry_status look_up(const opencl_device *device, cl_program program, opencl_kernel *found)
{
    cl_int result = CL_SUCCESS;
    found->handle = opencl.clCreateKernel(program, found->name, &result);
    if (result == CL_INVALID_KERNEL_NAME)
        return fail(FERRY_INVALID_ARGUMENT, "the OpenCL code has no kernel `%s`", found->name);
    TRY(opencl_check("clCreateKernel", result));
    TRY(OPENCL(clGetKernelInfo, found->handle, CL_KERNEL_NUM_ARGS, sizeof found->arg_count,
               &found->arg_count, NULL));
    return OPENCL(clGetKernelWorkGroupInfo, found->handle, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                  sizeof found->most_items, &found->most_items, NULL);
}

ferry_status opencl_kernel_find(space *on, void *program, const char *name, void **kernel)
{
    opencl_kernel *found = calloc(1, sizeof *found);
    if (!found)
        return fail_no_memory();
    found->name = name;
    pthread_mutex_init(&found->lock, NULL);
    ferry_status status = look_up(on->driver, program, found);
    if (status == FERRY_OK)
        *kernel = found;
    else
        opencl_kernel_release(found);
    return status;
}

void opencl_kernel_release(void *kernel)
{
    opencl_kernel *found = kernel;
    if (found->handle)
        opencl.clReleaseKernel(found->handle);
    free(found);
}

static ferry_status set_arg(const opencl_kernel *kernel, const launch *call, cl_uint index,
                            cl_mem object)
{
    const launch_arg *arg = &call->args[index];
    size_t bytes = arg->mode ? sizeof object : arg->value_bytes;
    const void *value = arg->mode ? (const void *)&object : call->values + arg->value_at;
    cl_int result = opencl.clSetKernelArg(kernel->handle, index, bytes, value);
    if (result == CL_INVALID_ARG_SIZE || result == CL_INVALID_ARG_VALUE ||
        result == CL_INVALID_MEM_OBJECT)
        return fail_driver(FERRY_INVALID_ARGUMENT, FERRY_BACKEND_OPENCL, "clSetKernelArg", result,
                           "argument %u of the kernel `%s` is no %s of %zu bytes", index,
                           kernel->name, arg->mode ? "pointer" : "value", bytes);
    return opencl_check("clSetKernelArg", result);
}

/* Only the driver knows the parameters' sizes, so each new size is tried on it. */
ferry_status opencl_launch_check(void *kernel, launch *call)
{
    opencl_kernel *entry = kernel;
    TRY(launch_check_count(call, entry->name, entry->arg_count));
    TRY(launch_choose_block(call, entry->name, entry->most_items));
    ferry_status status = FERRY_OK;
    pthread_mutex_lock(&entry->lock);
    for (cl_uint i = 0; i < entry->arg_count && status == FERRY_OK; i++) {
        size_t form = call->args[i].mode ? SIZE_MAX : call->args[i].value_bytes;
        if (entry->accepted[i] != form && (status = set_arg(entry, call, i, NULL)) == FERRY_OK)
            entry->accepted[i] = form;
    }
    pthread_mutex_unlock(&entry->lock);
    return status;
}

static ferry_status enqueue(opencl_kernel *kernel, const bindings *bound)
{
    const launch *call = bound->call;
    size_t items[3];
    for (int axis = 0; axis < 3; axis++)
        items[axis] = round_up(call->dims.items[axis], call->block[axis]);

    ferry_status status = FERRY_OK;
    pthread_mutex_lock(&kernel->lock);
    for (cl_uint i = 0; i < kernel->arg_count && status == FERRY_OK; i++)
        status = set_arg(kernel, call, i, bound->args[i].object);
    if (status == FERRY_OK)
        status = OPENCL(clEnqueueNDRangeKernel, bound->commands, kernel->handle, 3, NULL, items,
                        call->block, 0, NULL, NULL);
    pthread_mutex_unlock(&kernel->lock);
    return status;
}

static ferry_status run(opencl_kernel *kernel, bindings *bound)
{
    TRY(bindings_open(bound));
    TRY(space_queued(enqueue(kernel, bound)));
    return opencl_flush_after(bindings_hand_back(bound), bound->commands);
}

ferry_status opencl_launch(space *on, void *stream, void *kernel, launch *call)
{
    /* Two objects over the same host pages are undefined, so such launches take turns. */
    static pthread_mutex_t host_pages = PTHREAD_MUTEX_INITIALIZER;
    bindings bound = {.on = on, .commands = stream, .call = call};
    if (call->aliases)
        pthread_mutex_lock(&host_pages);
    ferry_status status = run(kernel, &bound);
    if (call->aliases && space_finish(on, stream) != FERRY_OK)
        status = space_check(on);
    bindings_close(&bound);
    if (call->aliases)
        pthread_mutex_unlock(&host_pages);
    return status;
}
