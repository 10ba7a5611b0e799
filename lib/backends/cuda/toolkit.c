/* Finds the CUDA toolkit's libraries, and the architecture that they are to make code for. */
#include "backends/cuda/parts.h"

#include "base/library.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

/* NVIDIA's packages put each major version of the toolkit in a directory of its own. */
void *cuda_toolkit_open(const char *name, int major)
{
    KEEP_LAST_ERROR();
    const char *home = getenv("CUDA_HOME");
    char versioned[32], file[64], path[PATH_MAX];
    snprintf(versioned, sizeof versioned, "/usr/local/cuda-%d", major);
    snprintf(file, sizeof file, "lib%s.so.%d%s", name, major, major == 11 ? ".2" : "");
    const char *directories[] = {"", home ? home : "/usr/local/cuda", versioned};
    void *library = NULL;
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        snprintf(path, sizeof path, "%s%s%s", directories[i], i ? "/lib64/" : "", file);
        if (library_open(path, name, &library) == FERRY_OK)
            break;
    }
    return library;
}

ferry_status cuda_architecture(CUdevice device, int *architecture)
{
    int major = 0, minor = 0;
    TRY(CUDA(NULL, cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
             device));
    TRY(CUDA(NULL, cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
             device));
    *architecture = 10 * major + minor;
    return FERRY_OK;
}
