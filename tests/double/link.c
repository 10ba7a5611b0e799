/* Links relocatable images of the NVRTC double, with the host's linker. */
#include "gpu.h"
#include "module.h"
#include "nvrtc/compiler.h"
#include "nvrtc/cubin.h"
#include "nvrtc/text.h"

#include <stdlib.h>

struct CUlinkState_st {
    unsigned option_count;
    CUjit_option *options; /* like the values, the caller's until the state is destroyed */
    void **values;
    char *objects[MAX_OBJECTS + 1];
    size_t object_count;
    char *cubin;
};

static CUresult refuse(CUlinkState state, CUresult code, const char *log)
{
    deliver_log(log, state->option_count, state->options, state->values);
    return code;
}

CUresult cuLinkCreate_v2(unsigned numOptions, CUjit_option *options, void **optionValues,
                         CUlinkState *stateOut)
{
    ENTER(NEEDS_CONTEXT);
    CUlinkState state = allocate(sizeof *state);
    state->option_count = numOptions;
    state->options = options;
    state->values = optionValues;
    *stateOut = state;
    return CUDA_SUCCESS;
}

/* NOLINTBEGIN(readability-non-const-parameter): the signature is NVIDIA's */
CUresult cuLinkAddData_v2(CUlinkState state, CUjitInputType type, void *data, size_t size,
                          const char *name, unsigned numOptions, CUjit_option *options,
                          void **optionValues)
/* NOLINTEND(readability-non-const-parameter) */
{
    ENTER(NEEDS_CONTEXT);
    (void)name, (void)options, (void)optionValues;
    if (numOptions || state->object_count == MAX_OBJECTS)
        abort_with("options for one input, and more than %d inputs, are not modelled", MAX_OBJECTS);
    if (!data || !size || state->cubin)
        return CUDA_ERROR_INVALID_VALUE;
    const char *path;
    CUresult found = image_path(data, &path);
    if (found != CUDA_SUCCESS)
        return refuse(state, found, "the double links only what its NVRTC made for this GPU");
    if (type != (cubin_text(data) == data ? CU_JIT_INPUT_PTX : CU_JIT_INPUT_CUBIN))
        return refuse(state, CUDA_ERROR_INVALID_IMAGE, "the input is of another type");
    if (!is_relocatable(path))
        return refuse(state, CUDA_ERROR_INVALID_IMAGE, "the input is not relocatable");
    state->objects[state->object_count++] = text_format("%s", path);
    return CUDA_SUCCESS;
}

CUresult cuLinkComplete(CUlinkState state, void **cubinOut, size_t *sizeOut)
{
    ENTER(NEEDS_CONTEXT);
    if (state->cubin)
        return CUDA_ERROR_INVALID_VALUE;
    char *log = NULL, *path = link_kernels((const char *const *)state->objects, &log);
    CUresult result = path ? CUDA_SUCCESS : refuse(state, CUDA_ERROR_UNKNOWN, log);
    if (path)
        *cubinOut = state->cubin = cubin_create(gpu_architecture(), path, sizeOut);
    free(path);
    free(log);
    return result;
}

CUresult cuLinkDestroy(CUlinkState state)
{
    ENTER(NEEDS_INIT);
    for (size_t i = 0; i < state->object_count; i++)
        free(state->objects[i]);
    free(state->cubin);
    free(state);
    return CUDA_SUCCESS;
}
