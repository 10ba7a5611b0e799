#include "module.h"

#include "gpu.h"
#include "nvrtc/compiler.h"
#include "nvrtc/cubin.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t parameter_offset(const struct kernel_entry *kernel, size_t index)
{
    size_t offset = 0;
    for (size_t i = 0; i < kernel->parameter_count; i++) {
        size_t alignment = kernel->parameters[i].alignment;
        offset = (offset + alignment - 1) / alignment * alignment;
        if (i == index)
            break;
        offset += kernel->parameters[i].size;
    }
    return offset;
}

static bool consume(const char **text, const char *prefix)
{
    if (strncmp(*text, prefix, strlen(prefix)) != 0)
        return false;
    *text += strlen(prefix);
    return true;
}

/* A cubin runs within its own major architecture only; PTX on any later one too. */
CUresult image_path(const char *image, const char **path)
{
    if (image)
        image = cubin_text(image);
    if (!image || !consume(&image, IMAGE_MAGIC))
        return CUDA_ERROR_INVALID_IMAGE;
    bool portable = consume(&image, "compute_");
    if (!portable && !consume(&image, "sm_"))
        return CUDA_ERROR_INVALID_IMAGE;
    char *rest;
    long architecture = strtol(image, &rest, 10);
    if (*rest != ' ')
        return CUDA_ERROR_INVALID_IMAGE;
    if (architecture > gpu_architecture() ||
        (!portable && architecture / 10 != gpu_architecture() / 10))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    *path = rest + 1;
    return CUDA_SUCCESS;
}

static void dispose_function(struct resource *resource)
{
    CUfunction function = (CUfunction)resource;
    LIST_REMOVE(function, link);
    free(function);
}

static void dispose_module(struct resource *resource)
{
    CUmodule module = (CUmodule)resource;
    while (!LIST_EMPTY(&module->functions))
        resource_destroy(&LIST_FIRST(&module->functions)->resource);
    if (module->ptx)
        ptx_free(module->ptx);
    else
        dlclose(module->library);
    free(module);
}

static CUresult open_image(const char *image, struct CUmod_st *code, char log[PTX_LOG_BYTES])
{
    if (image && strstr(image, ".version")) {
        code->ptx = ptx_parse(image, log);
        return code->ptx ? CUDA_SUCCESS : CUDA_ERROR_INVALID_PTX;
    }
    const char *path;
    TRY(image_path(image, &path));
    if (is_relocatable(path))
        return CUDA_ERROR_INVALID_IMAGE;
    code->architecture = (int)strtol(strchr(cubin_text(image), '_') + 1, NULL, 10);
    code->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!code->library)
        abort_with("cannot load a module: %s", dlerror());
    return CUDA_SUCCESS;
}

static CUresult load(CUmodule *module, const char *image, char log[PTX_LOG_BYTES])
{
    struct CUmod_st code = {0};
    TRY(open_image(image, &code, log));
    *module = allocate(sizeof **module);
    **module = code;
    resource_add(&(*module)->resource, RESOURCE_MODULE, dispose_module);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER(NEEDS_CONTEXT);
    char log[PTX_LOG_BYTES];
    return load(module, image, log);
}

/* The option with the buffer's size comes back as the length of the log. */
void deliver_log(const char *log, unsigned count, const CUjit_option *options, void **values)
{
    char *buffer = NULL;
    void **size = NULL;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            buffer = values[i];
        else if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            size = &values[i];
        else
            abort_with("JIT option %d is not modelled", (int)options[i]);
    }
    if (!buffer || !size || !*size)
        return;
    snprintf(buffer, (unsigned)(uintptr_t)*size, "%s", log);
    *size = (void *)(uintptr_t)strlen(buffer);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned numOptions,
                            CUjit_option *options, void **optionValues)
{
    ENTER(NEEDS_CONTEXT);
    char log[PTX_LOG_BYTES] = "";
    CUresult result = load(module, image, log);
    deliver_log(log, numOptions, options, optionValues);
    return result;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER(NEEDS_CONTEXT);
    TRY(resource_check_own(hmod, RESOURCE_MODULE));
    resource_destroy(&hmod->resource);
    return CUDA_SUCCESS;
}

/* Without extern "C", a kernel's own name is mangled, and so not found. */
static const struct kernel_entry *find_entry(CUmodule module, const char *name)
{
    char symbol[512];
    snprintf(symbol, sizeof symbol, KERNEL_ENTRY_PREFIX "%s", name);
    return dlsym(module->library, name) ? dlsym(module->library, symbol) : NULL;
}

static CUfunction function_of(CUmodule module, const struct kernel_entry *kernel)
{
    for (CUfunction known = LIST_FIRST(&module->functions); known; known = LIST_NEXT(known, link))
        if (known->entry == kernel)
            return known;
    CUfunction function = allocate(sizeof *function);
    function->module = module;
    function->entry = kernel;
    function->max_dynamic_shared_bytes = GPU_USUAL_SHARED_BYTES;
    LIST_INSERT_HEAD(&module->functions, function, link);
    resource_add(&function->resource, RESOURCE_FUNCTION, dispose_function);
    return function;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    TRY(resource_check_own(hmod, RESOURCE_MODULE));
    const struct kernel_entry *kernel =
        hmod->ptx ? ptx_find(hmod->ptx, name) : find_entry(hmod, name);
    if (!kernel)
        return CUDA_ERROR_NOT_FOUND;
    *hfunc = function_of(hmod, kernel);
    return CUDA_SUCCESS;
}

static int function_attribute(CUfunction function, CUfunction_attribute attribute)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return GPU_MAX_THREADS;
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
        return 0;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
        return function->module->architecture;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return 16;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return function->max_dynamic_shared_bytes;
    default:
        abort_with("function attribute %d is not modelled", (int)attribute);
    }
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    ENTER(NEEDS_CONTEXT);
    TRY(resource_check_own(hfunc, RESOURCE_FUNCTION));
    *pi = function_attribute(hfunc, attrib);
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value)
{
    ENTER(NEEDS_CONTEXT);
    TRY(resource_check_own(hfunc, RESOURCE_FUNCTION));
    if (attrib != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        abort_with("setting function attribute %d is not modelled", (int)attrib);
    if (value < 0 || value > MAX_SHARED_BYTES)
        return CUDA_ERROR_INVALID_VALUE;
    hfunc->max_dynamic_shared_bytes = value;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction func, size_t paramIndex, size_t *paramOffset,
                            size_t *paramSize)
{
    ENTER(NEEDS_CONTEXT);
    TRY(resource_check_own(func, RESOURCE_FUNCTION));
    if (paramIndex >= func->entry->parameter_count || !paramOffset)
        return CUDA_ERROR_INVALID_VALUE;
    *paramOffset = parameter_offset(func->entry, paramIndex);
    if (paramSize)
        *paramSize = func->entry->parameters[paramIndex].size;
    return CUDA_SUCCESS;
}
