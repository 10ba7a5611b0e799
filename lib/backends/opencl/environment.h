/*
 * Listing OpenCL devices changes the environment, which the program's children inherit. The Khronos
 * loader cuts OCL_ICD_FILENAMES and OPENCL_LAYERS at their colons, in place, and PoCL points
 * HWLOC_PLUGINS_PATH at /dev/null.
 */
#ifndef FERRY_OPENCL_ENVIRONMENT_H
#define FERRY_OPENCL_ENVIRONMENT_H

#include "base/error.h"

#define ENDANGERED_VARIABLES 3

typedef struct saved_environment {
    char *values[ENDANGERED_VARIABLES]; /* copies; NULL for a variable that is not set */
} saved_environment;

ferry_status environment_save(saved_environment *saved);

/* Also frees the copies. */
void environment_restore(saved_environment *saved);

#endif
