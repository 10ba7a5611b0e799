/* Loaded modules and their kernels. */
#ifndef FERRY_DOUBLE_MODULE_H
#define FERRY_DOUBLE_MODULE_H

#include "image.h"
#include "ptx/ptx.h"
#include "resource.h"

struct CUmod_st {
    struct resource resource;
    void *library;          /* from the NVRTC double */
    struct ptx_module *ptx; /* or from text */
    int architecture;       /* what the library was compiled for, as 90 in sm_90 */
    LIST_HEAD(, CUfunc_st) functions;
};

struct CUfunc_st {
    struct resource resource;
    CUmodule module;
    const struct kernel_entry *entry;
    int max_dynamic_shared_bytes;
    LIST_ENTRY(CUfunc_st) link;
};

/* Where a parameter lies when all are laid out as a struct; past the last, where they end. */
size_t parameter_offset(const struct kernel_entry *kernel, size_t index);

/* The file that an image of the NVRTC double's names, if the GPU can run it. */
CUresult image_path(const char *image, const char **path);

/* Copies a log to where the options ask. Aborts on any other option. */
void deliver_log(const char *log, unsigned count, const CUjit_option *options, void **values);

#endif
