/* Looking kernels up, checking their arguments and launching them. */
#include "backends/cuda/parts.h"

#include <stdlib.h>

/* A kernel gets more shared memory than this only after cuFuncSetAttribute has allowed it. */
#define DEFAULT_SHARED_LIMIT (48 * KIB)

typedef struct cuda_kernel {
    CUfunction function;
    const char *name;
    ferry_kernel_info info;
    size_t resident_blocks;
    bool may_start_early; /* It begins with the wait of FERRY_START in portable.cuh. */
    bool signature_known; /* drivers before 12.4 cannot tell */
    size_t arg_bytes[FERRY_MAX_ARGS + 1];
} cuda_kernel;

/* The driver gives no count of parameters, so this asks for each until the index is invalid. */
static ferry_status read_signature(space *on, cuda_kernel *found)
{
    found->signature_known = cuda.cuFuncGetParamInfo != NULL;
    for (size_t offset = 0; found->signature_known && found->info.arg_count <= FERRY_MAX_ARGS;) {
        CUresult result = cuda.cuFuncGetParamInfo(found->function, found->info.arg_count, &offset,
                                                  &found->arg_bytes[found->info.arg_count]);
        if (result == CUDA_ERROR_INVALID_VALUE)
            break;
        TRY(cuda_check(on, "cuFuncGetParamInfo", result));
        found->info.arg_count++;
    }
    return FERRY_OK;
}

static ferry_status read_attribute(space *on, CUfunction function, CUfunction_attribute key,
                                   size_t *value)
{
    int answer = 0;
    TRY(CUDA(on, cuFuncGetAttribute, &answer, key, function));
    *value = (size_t)answer;
    return FERRY_OK;
}

static ferry_status read_attributes(space *on, CUfunction function, ferry_kernel_info *info)
{
    TRY(read_attribute(on, function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                       &info->max_block_items));
    TRY(read_attribute(on, function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                       &info->static_shared_bytes));
    TRY(read_attribute(on, function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &info->private_bytes));
    TRY(read_attribute(on, function, CU_FUNC_ATTRIBUTE_NUM_REGS, &info->registers));
    CUdevice device = cuda_device(on);
    size_t on_request =
        cuda.cuFuncSetAttribute
            ? (size_t)cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
            : 0;
    info->max_dynamic_shared_bytes =
        max_size(on_request, DEFAULT_SHARED_LIMIT) - info->static_shared_bytes;
    info->block_multiple = (size_t)cuda_attribute(device, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
    return FERRY_OK;
}

/* Threads and registers are what limits a portable kernel. A thread gets registers in eights. */
static size_t count_resident_blocks(const space *on, size_t registers)
{
    CUdevice device = cuda_device(on);
    int threads = cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    int pool = cuda_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
    size_t fitting = min_size((size_t)threads, (size_t)pool / round_up(max_size(registers, 1), 8));
    return max_size(fitting / REDUCTION_BLOCK, 1) * on->hardware->info.compute_units;
}

ferry_status cuda_kernel_find(space *on, void *program, const char *name, void **kernel)
{
    CUDA_ENTER(on);
    cuda_kernel found = {.name = name};
    CUresult result =
        cuda.cuModuleGetFunction(&found.function, ((cuda_program *)program)->module, name);
    if (result == CUDA_ERROR_NOT_FOUND)
        return fail(FERRY_INVALID_ARGUMENT, "the CUDA code has no extern \"C\" kernel `%s`", name);
    TRY(cuda_check(on, "cuModuleGetFunction", result));

    TRY(read_attributes(on, found.function, &found.info));
    TRY(read_signature(on, &found));
    size_t compiled_for = 0;
    TRY(read_attribute(on, found.function, CU_FUNC_ATTRIBUTE_PTX_VERSION, &compiled_for));
    found.may_start_early = ((cuda_program *)program)->is_portable && compiled_for >= 90;
    found.resident_blocks = count_resident_blocks(on, found.info.registers);

    cuda_kernel *kept = malloc(sizeof *kept);
    if (!kept)
        return fail_no_memory();
    *kept = found;
    *kernel = kept;
    return FERRY_OK;
}

void cuda_kernel_describe(void *kernel, ferry_kernel_info *info)
{
    *info = ((const cuda_kernel *)kernel)->info;
}

static ferry_status check_arg_sizes(const cuda_kernel *kernel, const launch *call)
{
    if (!kernel->signature_known)
        return FERRY_OK;
    size_t count = call->arg_count + (call->reduces != NULL);
    for (size_t i = 0; call->shared_bytes && i < call->arg_count; i++)
        count -= call->args[i].shared;
    TRY(launch_check_count(count, kernel->name, kernel->info.arg_count));
    const size_t *expected = kernel->arg_bytes;
    for (size_t i = 0; i < call->arg_count; expected += !call->args[i++].shared) {
        size_t given = call->args[i].mode ? sizeof(CUdeviceptr) : call->args[i].value_bytes;
        if (!call->args[i].shared && given != *expected)
            return fail(FERRY_INVALID_ARGUMENT,
                        "argument %zu of the kernel `%s` has %zu bytes, not %zu", i, kernel->name,
                        *expected, given);
    }
    return FERRY_OK;
}

ferry_status cuda_launch_check(void *kernel, launch *call)
{
    const cuda_kernel *entry = kernel;
    /* These are the same for every compute capability since 3.0. */
    const block_limits most = {entry->info.max_block_items,
                               {1024, 1024, 64},
                               {INT32_MAX, UINT16_MAX, UINT16_MAX},
                               entry->resident_blocks};
    TRY(check_arg_sizes(entry, call));
    TRY(launch_choose_block(call, entry->name, &most));
    if (call->reduces)
        call->shared_bytes = REDUCTION_BLOCK * sizeof(uint64_t);
    return launch_check_shared(call, entry->name, entry->info.max_dynamic_shared_bytes);
}

ferry_status cuda_launch(space *on, void *stream, void *kernel, launch *call)
{
    void *pointers[FERRY_MAX_ARGS], *parameters[FERRY_MAX_ARGS], **next = parameters;
    for (size_t i = 0; i < call->arg_count; i++) {
        const launch_arg *arg = &call->args[i];
        if (arg->mode) {
            pointers[i] = launch_arg_pointer(arg);
            *next++ = &pointers[i];
        } else if (!arg->shared) {
            *next++ = (void *)(call->values + arg->value_at);
        }
    }
    if (call->reduces)
        *next = &call->scratch;
    const cuda_kernel *entry = kernel;
    CUDA_ENTER_TO_QUEUE(on);
    if (call->shared_bytes + entry->info.static_shared_bytes > DEFAULT_SHARED_LIMIT)
        TRY(CUDA(on, cuFuncSetAttribute, entry->function,
                 CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                 (int)entry->info.max_dynamic_shared_bytes));
    return cuda_queue_kernel(
        on, stream,
        &(CUDA_KERNEL_NODE_PARAMS_v1){
            entry->function, (unsigned)call->blocks[0], (unsigned)call->blocks[1],
            (unsigned)call->blocks[2], (unsigned)call->block[0], (unsigned)call->block[1],
            (unsigned)call->block[2], (unsigned)call->shared_bytes, parameters, NULL},
        entry->may_start_early);
}

ferry_status cuda_call_native(space *on, void *stream, const launch *views,
                              ferry_native_function function, ferry_native_call *call, int *result)
{
    /* The program's own thread keeps the capture mode that the program gave it. */
    CUDA_SCOPE_WITH(on->driver, !views->on_callers_thread);
    TRY(cuda_check(on, "cuCtxPushCurrent", scope_.result));
    call->cuda_stream = stream;
    *result = function(call);
    return FERRY_OK;
}
