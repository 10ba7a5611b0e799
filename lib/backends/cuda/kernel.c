#include "backends/cuda/parts.h"

#include <stdlib.h>

typedef struct cuda_kernel {
    CUfunction function;
    const char *name;
    size_t most_threads;
    bool signature_known; /* drivers before 12.4 cannot tell */
    size_t arg_count;
    size_t arg_bytes[FERRY_MAX_ARGS + 1];
} cuda_kernel;

ferry_status cuda_program_build(space *on, const ferry_source *source, void **program)
{
    if (!source->cuda)
        return fail(FERRY_UNSUPPORTED, "the program has no CUDA code");
    CUDA_ENTER(on);
    char *image = NULL;
    TRY(cuda_compile(cuda_device(on), source->cuda, &image));
    CUmodule module = NULL;
    ferry_status status = CUDA(on, cuModuleLoadData, &module, image);
    free(image);
    if (status == FERRY_OK)
        *program = module;
    return status;
}

void cuda_program_release(space *on, void *program)
{
    CUDA_SCOPE(on->driver);
    cuda.cuModuleUnload(program);
}

/* The driver has no count of parameters: they end where it calls the index invalid. */
static ferry_status read_signature(space *on, cuda_kernel *found)
{
    found->signature_known = cuda.cuFuncGetParamInfo != NULL;
    for (size_t offset = 0; found->signature_known && found->arg_count <= FERRY_MAX_ARGS;) {
        CUresult result = cuda.cuFuncGetParamInfo(found->function, found->arg_count, &offset,
                                                  &found->arg_bytes[found->arg_count]);
        if (result == CUDA_ERROR_INVALID_VALUE)
            break;
        TRY(cuda_check(on, "cuFuncGetParamInfo", result));
        found->arg_count++;
    }
    return FERRY_OK;
}

ferry_status cuda_kernel_find(space *on, void *program, const char *name, void **kernel)
{
    CUDA_ENTER(on);
    cuda_kernel found = {.name = name};
    CUresult result = cuda.cuModuleGetFunction(&found.function, program, name);
    if (result == CUDA_ERROR_NOT_FOUND)
        return fail(FERRY_INVALID_ARGUMENT, "the CUDA code has no extern \"C\" kernel `%s`", name);
    TRY(cuda_check(on, "cuModuleGetFunction", result));

    int threads = 0;
    TRY(CUDA(on, cuFuncGetAttribute, &threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
             found.function));
    found.most_threads = (size_t)threads;
    TRY(read_signature(on, &found));

    cuda_kernel *kept = malloc(sizeof *kept);
    if (!kept)
        return fail_no_memory();
    *kept = found;
    *kernel = kept;
    return FERRY_OK;
}

static ferry_status check_signature(const cuda_kernel *kernel, const launch *call)
{
    if (!kernel->signature_known)
        return FERRY_OK;
    TRY(launch_check_count(call, kernel->name, kernel->arg_count));
    for (size_t i = 0; i < call->arg_count; i++) {
        size_t given = call->args[i].mode ? sizeof(CUdeviceptr) : call->args[i].value_bytes;
        if (given != kernel->arg_bytes[i])
            return fail(FERRY_INVALID_ARGUMENT,
                        "argument %zu of the kernel `%s` has %zu bytes, not %zu", i, kernel->name,
                        kernel->arg_bytes[i], given);
    }
    return FERRY_OK;
}

static size_t blocks_along(const launch *call, int axis)
{
    return divide_up(call->dims.items[axis], call->block[axis]);
}

ferry_status cuda_launch_check(void *kernel, launch *call)
{
    static const size_t most_blocks[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
    const cuda_kernel *entry = kernel;
    TRY(check_signature(entry, call));
    TRY(launch_choose_block(call, entry->name, entry->most_threads));
    for (int axis = 0; axis < 3; axis++)
        if (blocks_along(call, axis) > most_blocks[axis])
            return fail(FERRY_INVALID_ARGUMENT, "the grid needs %zu blocks in %c; CUDA allows %zu",
                        blocks_along(call, axis), "xyz"[axis], most_blocks[axis]);
    return FERRY_OK;
}

ferry_status cuda_launch(space *on, void *stream, void *kernel, launch *call)
{
    void *pointers[FERRY_MAX_ARGS], *parameters[FERRY_MAX_ARGS];
    for (size_t i = 0; i < call->arg_count; i++) {
        const launch_arg *arg = &call->args[i];
        pointers[i] = launch_arg_pointer(arg);
        parameters[i] = arg->mode ? &pointers[i] : (void *)(call->values + arg->value_at);
    }
    CUDA_ENTER(on);
    return CUDA(on, cuLaunchKernel, ((cuda_kernel *)kernel)->function,
                (unsigned)blocks_along(call, 0), (unsigned)blocks_along(call, 1),
                (unsigned)blocks_along(call, 2), (unsigned)call->block[0], (unsigned)call->block[1],
                (unsigned)call->block[2], 0, stream, parameters, NULL);
}
