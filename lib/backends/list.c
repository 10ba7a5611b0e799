#include "backends/backend.h"

extern const backend host_backend, cuda_backend, opencl_backend;

static const struct {
    const char *name;
    const backend *ops;
} backends[BACKEND_LIMIT] = {
    [FERRY_BACKEND_HOST] = {"host", &host_backend},
    [FERRY_BACKEND_CUDA] = {"cuda", FERRY_HAVE_CUDA ? &cuda_backend : NULL},
    [FERRY_BACKEND_OPENCL] = {"opencl", FERRY_HAVE_OPENCL ? &opencl_backend : NULL},
};

const backend *backend_get(ferry_backend id)
{
    return backends[id].ops;
}

const char *ferry_backend_name(ferry_backend id)
{
    return (unsigned)id < BACKEND_LIMIT ? backends[id].name : NULL;
}
