/* Contexts, and each thread's stack of them. */
#ifndef FERRY_DOUBLE_CONTEXT_H
#define FERRY_DOUBLE_CONTEXT_H

#include "gpu.h"
#include "resource.h"

struct CUctx_st {
    struct gpu *gpu;
    size_t retains;
    bool ending;
    CUstream legacy_stream;
    size_t unfinished_work;
    struct resource_list resources;
};

/* NULL if this thread has none. */
CUcontext context_current(void);

/* Whether `context`, which may be NULL, can take work. */
CUresult context_status(CUcontext context);

size_t context_retains(void);

#endif
