/* The names and descriptions of the codes that the double returns, or that tests inject. */
#include "entry.h"

struct error {
    CUresult code;
    const char *name, *description;
};

#define NAMED(code) code, #code

static const struct error errors[] = {
    {NAMED(CUDA_SUCCESS), "no error"},
    {NAMED(CUDA_ERROR_INVALID_VALUE), "invalid argument"},
    {NAMED(CUDA_ERROR_OUT_OF_MEMORY), "out of memory"},
    {NAMED(CUDA_ERROR_NOT_INITIALIZED), "initialization error"},
    {NAMED(CUDA_ERROR_DEINITIALIZED), "driver shutting down"},
    {NAMED(CUDA_ERROR_NO_DEVICE), "no CUDA-capable device is detected"},
    {NAMED(CUDA_ERROR_INVALID_DEVICE), "invalid device ordinal"},
    {NAMED(CUDA_ERROR_INVALID_IMAGE), "device kernel image is invalid"},
    {NAMED(CUDA_ERROR_INVALID_CONTEXT), "invalid device context"},
    {NAMED(CUDA_ERROR_NO_BINARY_FOR_GPU), "no kernel image is available for the device"},
    {NAMED(CUDA_ERROR_ECC_UNCORRECTABLE), "uncorrectable ECC error encountered"},
    {NAMED(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED), "peer access is not supported between the two"},
    {NAMED(CUDA_ERROR_INVALID_PTX), "a PTX JIT compilation failed"},
    {NAMED(CUDA_ERROR_JIT_COMPILER_NOT_FOUND), "PTX JIT compiler library not found"},
    {NAMED(CUDA_ERROR_OPERATING_SYSTEM), "OS call failed"},
    {NAMED(CUDA_ERROR_INVALID_HANDLE), "invalid resource handle"},
    {NAMED(CUDA_ERROR_NOT_FOUND), "named symbol not found"},
    {NAMED(CUDA_ERROR_NOT_READY), "device not ready"},
    {NAMED(CUDA_ERROR_ILLEGAL_ADDRESS), "an illegal memory access was encountered"},
    {NAMED(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES), "too many resources requested for launch"},
    {NAMED(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED), "peer access is already enabled"},
    {NAMED(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED), "peer access has not been enabled"},
    {NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED), "context is destroyed"},
    {NAMED(CUDA_ERROR_ASSERT), "device-side assert triggered"},
    {NAMED(CUDA_ERROR_TOO_MANY_PEERS), "peer mapping resources exhausted"},
    {NAMED(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED), "part of the range is already mapped"},
    {NAMED(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED), "the pointer is in no registered region"},
    {NAMED(CUDA_ERROR_MISALIGNED_ADDRESS), "misaligned address"},
    {NAMED(CUDA_ERROR_LAUNCH_FAILED), "unspecified launch failure"},
    {NAMED(CUDA_ERROR_NOT_PERMITTED), "operation not permitted"},
    {NAMED(CUDA_ERROR_NOT_SUPPORTED), "operation not supported"},
    {NAMED(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH), "unsupported display driver / cuda driver pair"},
    {NAMED(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED), "not permitted when stream is capturing"},
    {NAMED(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED), "a previous error during capture"},
    {NAMED(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT), "the legacy stream would depend on a capture"},
    {NAMED(CUDA_ERROR_CAPTURED_EVENT), "the event was last recorded in a capturing stream"},
    {NAMED(CUDA_ERROR_UNKNOWN), "unknown error"},
};

static struct error error_of(CUresult code)
{
    for (size_t i = 0; i < sizeof errors / sizeof *errors; i++)
        if (errors[i].code == code)
            return errors[i];
    return (struct error){code, NULL, NULL};
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
    ENTER(NEEDS_NOTHING);
    *pStr = error_of(error).name;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **pStr)
{
    ENTER(NEEDS_NOTHING);
    *pStr = error_of(error).description;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
