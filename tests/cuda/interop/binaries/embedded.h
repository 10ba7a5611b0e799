/* Code that nvcc compiled when the tests were built. The cubins are for sm_90. */
#ifndef FERRY_TESTS_CUDA_EMBEDDED_H
#define FERRY_TESTS_CUDA_EMBEDDED_H

#include <ferry/launch.h>

/* By its name in CMakeLists.txt. It has no data if there was no nvcc. */
ferry_code embedded_code(const char *name);

#endif
