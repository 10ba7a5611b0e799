/* Every CUDA entry point that Ferry calls. */
#ifndef FERRY_CUDA_SYMBOLS_H
#define FERRY_CUDA_SYMBOLS_H

#include <cuda.h>
#include <cudaTypedefs.h>

/* Their header comes in a package of its own. */
typedef CUresult (*PFN_cuProfilerStart_v4000)(void);
typedef CUresult (*PFN_cuProfilerStop_v4000)(void);

#if CUDA_VERSION < 12030
typedef struct CUgraphEdgeData_st {
    unsigned char from_port, to_port, type, reserved[5];
} CUgraphEdgeData;
#define CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC 1
#define CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC 1
typedef CUresult (*PFN_cuGraphAddDependencies_v12030)(CUgraph, const CUgraphNode *,
                                                      const CUgraphNode *, const CUgraphEdgeData *,
                                                      size_t);
#endif

#if CUDA_VERSION < 12040
typedef CUresult (*PFN_cuFuncGetParamInfo_v12040)(CUfunction, size_t, size_t *, size_t *);
#endif

/*
 * X(name, suffix of the exported symbol, CUDA version of that signature, required).
 * An exported symbol keeps its signature for good, whereas cuda.h moves the plain names on.
 */
#define CUDA_SYMBOLS(X)                                   \
    X(cuInit, "", 2000, true)                             \
    X(cuDriverGetVersion, "", 2020, true)                 \
    X(cuGetErrorName, "", 6000, true)                     \
    X(cuGetErrorString, "", 6000, true)                   \
    X(cuDeviceGetCount, "", 2000, true)                   \
    X(cuDeviceGet, "", 2000, true)                        \
    X(cuDeviceGetName, "", 2000, true)                    \
    X(cuDeviceGetAttribute, "", 2000, true)               \
    X(cuDeviceGetPCIBusId, "", 4010, true)                \
    X(cuDeviceGetUuid, "_v2", 11040, false)               \
    X(cuDeviceTotalMem, "_v2", 3020, true)                \
    X(cuDevicePrimaryCtxRetain, "", 7000, true)           \
    X(cuDevicePrimaryCtxRelease, "_v2", 11000, true)      \
    X(cuCtxGetCurrent, "", 4000, true)                    \
    X(cuCtxPushCurrent, "_v2", 4000, true)                \
    X(cuCtxPopCurrent, "_v2", 4000, true)                 \
    X(cuMemGetInfo, "_v2", 3020, true)                    \
    X(cuMemAlloc, "_v2", 3020, true)                      \
    X(cuMemFree, "_v2", 3020, true)                       \
    X(cuMemHostRegister, "_v2", 6050, true)               \
    X(cuMemHostUnregister, "", 4000, true)                \
    X(cuPointerGetAttributes, "", 7000, true)             \
    X(cuMemcpyHtoDAsync, "_v2", 3020, true)               \
    X(cuMemcpyDtoHAsync, "_v2", 3020, true)               \
    X(cuMemcpyDtoDAsync, "_v2", 3020, true)               \
    X(cuMemcpy3DAsync, "_v2", 3020, true)                 \
    X(cuMemAllocManaged, "", 6000, false)                 \
    X(cuMemPrefetchAsync, "", 8000, false)                \
    X(cuMemGetAllocationGranularity, "", 10020, false)    \
    X(cuMemCreate, "", 10020, false)                      \
    X(cuMemRelease, "", 10020, false)                     \
    X(cuMemAddressReserve, "", 10020, false)              \
    X(cuMemAddressFree, "", 10020, false)                 \
    X(cuMemMap, "", 10020, false)                         \
    X(cuMemUnmap, "", 10020, false)                       \
    X(cuMemSetAccess, "", 10020, false)                   \
    X(cuMemExportToShareableHandle, "", 10020, false)     \
    X(cuMemImportFromShareableHandle, "", 10020, false)   \
    X(cuDeviceCanAccessPeer, "", 4000, false)             \
    X(cuDeviceGetP2PAttribute, "", 8000, false)           \
    X(cuCtxEnablePeerAccess, "", 4000, false)             \
    X(cuMemcpyPeerAsync, "", 4000, false)                 \
    X(cuMemcpy3DPeerAsync, "", 4000, false)               \
    X(cuMemsetD8Async, "", 3020, true)                    \
    X(cuMemsetD16Async, "", 3020, true)                   \
    X(cuMemsetD32Async, "", 3020, true)                   \
    X(cuStreamCreate, "", 2000, true)                     \
    X(cuStreamDestroy, "_v2", 4000, true)                 \
    X(cuStreamGetCtx, "", 9020, true)                     \
    X(cuStreamIsCapturing, "", 10000, true)               \
    X(cuThreadExchangeStreamCaptureMode, "", 10010, true) \
    X(cuStreamQuery, "", 2000, true)                      \
    X(cuStreamSynchronize, "", 2000, true)                \
    X(cuStreamWaitEvent, "", 3020, true)                  \
    X(cuEventCreate, "", 2000, true)                      \
    X(cuEventDestroy, "_v2", 4000, true)                  \
    X(cuEventRecord, "", 2000, true)                      \
    X(cuEventQuery, "", 2000, true)                       \
    X(cuEventSynchronize, "", 2000, true)                 \
    X(cuEventElapsedTime, "", 2000, true)                 \
    X(cuModuleLoadData, "", 2000, true)                   \
    X(cuModuleLoadDataEx, "", 2010, true)                 \
    X(cuLinkCreate, "_v2", 6050, false)                   \
    X(cuLinkAddData, "_v2", 6050, false)                  \
    X(cuLinkComplete, "", 5050, false)                    \
    X(cuLinkDestroy, "", 5050, false)                     \
    X(cuFuncSetAttribute, "", 9000, false)                \
    X(cuProfilerStart, "", 4000, false)                   \
    X(cuProfilerStop, "", 4000, false)                    \
    X(cuModuleUnload, "", 2000, true)                     \
    X(cuModuleGetFunction, "", 2000, true)                \
    X(cuFuncGetAttribute, "", 2020, true)                 \
    X(cuFuncGetParamInfo, "", 12040, false)               \
    X(cuGraphCreate, "", 10000, true)                     \
    X(cuGraphDestroy, "", 10000, true)                    \
    X(cuGraphAddDependencies, "_v2", 12030, false)        \
    X(cuGraphAddKernelNode, "", 10000, true)              \
    X(cuGraphAddMemcpyNode, "", 10000, true)              \
    X(cuGraphAddMemsetNode, "", 10000, true)              \
    X(cuGraphInstantiateWithFlags, "", 11040, false)      \
    X(cuGraphExecKernelNodeSetParams, "", 10010, true)    \
    X(cuGraphExecDestroy, "", 10000, true)                \
    X(cuGraphLaunch, "", 10000, true)                     \
    X(cuLaunchKernel, "", 4000, true)

#define NVRTC_SYMBOLS(X)         \
    X(nvrtcGetErrorString)       \
    X(nvrtcCreateProgram)        \
    X(nvrtcDestroyProgram)       \
    X(nvrtcCompileProgram)       \
    X(nvrtcGetProgramLogSize)    \
    X(nvrtcGetProgramLog)        \
    X(nvrtcGetNumSupportedArchs) \
    X(nvrtcGetSupportedArchs)    \
    X(nvrtcGetCUBINSize)         \
    X(nvrtcGetCUBIN)             \
    X(nvrtcGetPTXSize)           \
    X(nvrtcGetPTX)

#endif
