#include "backends/backend.h"

extern const backend host_backend, cuda_backend, opencl_backend;

static const struct {
    const char *name;
    const backend *ops;
} backends[BACKEND_LIMIT] = {
    [FERRY_BACKEND_HOST] = {"host", &host_backend},
#if FERRY_HAVE_CUDA
    [FERRY_BACKEND_CUDA] = {"cuda", &cuda_backend},
#else
    [FERRY_BACKEND_CUDA] = {"cuda", NULL},
#endif
    [FERRY_BACKEND_OPENCL] = {"opencl", &opencl_backend},
};

const backend *backend_get(ferry_backend id)
{
    return backends[id].ops;
}

const char *ferry_backend_name(ferry_backend id)
{
    return (unsigned)id < BACKEND_LIMIT ? backends[id].name : NULL;
}
