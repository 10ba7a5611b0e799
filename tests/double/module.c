#include "module.h"

#include "gpu.h"

#include <dlfcn.h>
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
static CUresult parse_image(const char *image, const char **path)
{
    if (!image || !consume(&image, IMAGE_MAGIC))
        return CUDA_ERROR_INVALID_IMAGE;
    bool portable = consume(&image, "compute_");
    if (!portable && !consume(&image, "sm_"))
        return CUDA_ERROR_INVALID_IMAGE;
    char *rest;
    long architecture = strtol(image, &rest, 10);
    if (*rest != ' ')
        return CUDA_ERROR_INVALID_IMAGE;
    if (architecture > GPU_ARCHITECTURE ||
        (!portable && architecture / 10 != GPU_ARCHITECTURE / 10))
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
    dlclose(module->library);
    free(module);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER(NEEDS_CONTEXT);
    const char *path;
    TRY(parse_image(image, &path));
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        die("cannot load a module: %s", dlerror());
    *module = allocate(sizeof **module);
    (*module)->library = library;
    resource_add(&(*module)->resource, RESOURCE_MODULE, dispose_module);
    return CUDA_SUCCESS;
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
    LIST_INSERT_HEAD(&module->functions, function, link);
    resource_add(&function->resource, RESOURCE_FUNCTION, dispose_function);
    return function;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    TRY(resource_check_own(hmod, RESOURCE_MODULE));
    const struct kernel_entry *kernel = find_entry(hmod, name);
    if (!kernel)
        return CUDA_ERROR_NOT_FOUND;
    *hfunc = function_of(hmod, kernel);
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    ENTER(NEEDS_CONTEXT);
    TRY(resource_check_own(hfunc, RESOURCE_FUNCTION));
    if (attrib != CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        die("function attribute %d is not modelled", (int)attrib);
    *pi = GPU_MAX_THREADS;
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
