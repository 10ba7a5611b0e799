/* What the double exports: all that Ferry calls, and what tests need to act as a CUDA program. */
#ifndef FERRY_DOUBLE_SYMBOLS_H
#define FERRY_DOUBLE_SYMBOLS_H

#include "../../lib/backends/cuda/symbols.h"

#define DOUBLE_SYMBOLS(X)                          \
    CUDA_SYMBOLS(X)                                \
    X(cuCtxCreate, "_v2", 3020, true)              \
    X(cuCtxDestroy, "_v2", 4000, true)             \
    X(cuCtxGetDevice, "", 2000, true)              \
    X(cuDevicePrimaryCtxGetState, "", 7000, true)  \
    X(cuDevicePrimaryCtxReset, "_v2", 11000, true) \
    X(cuMemcpy, "", 4000, true)                    \
    X(cuCtxSetCurrent, "", 4000, true)             \
    X(cuCtxSynchronize, "", 2000, true)            \
    X(cuLaunchHostFunc, "", 10000, true)           \
    X(cuMemAllocAsync, "", 11020, false)           \
    X(cuMemFreeHost, "", 2000, true)               \
    X(cuMemGetAccess, "", 10020, false)            \
    X(cuMemHostAlloc, "", 2020, true)              \
    X(cuMemRangeGetAttribute, "", 8000, false)     \
    X(cuStreamBeginCapture, "_v2", 10010, true)    \
    X(cuStreamEndCapture, "", 10000, true)         \
    X(cuGraphGetNodes, "", 10000, true)

#endif
