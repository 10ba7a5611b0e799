/* The layouts and numbers of the DLPack standard, version 1.1. */
#ifndef FERRY_TENSOR_DLPACK_H
#define FERRY_TENSOR_DLPACK_H

#include <stdint.h>

#define DLPACK_MAJOR 1
#define DLPACK_MINOR 1
#define DLPACK_READ_ONLY 1u

enum {
    DLPACK_ON_CPU = 1,
    DLPACK_ON_CUDA = 2,
    DLPACK_CUDA_PINNED = 3,
    DLPACK_ON_OPENCL = 4,
    DLPACK_CUDA_MANAGED = 13,
};

typedef struct dlpack_tensor {
    void *data; /* on OpenCL, the memory object */
    int32_t device_type, device_id;
    int32_t ndim;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides;
    uint64_t byte_offset;
} dlpack_tensor;

struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    dlpack_tensor tensor;
};

struct DLManagedTensor {
    dlpack_tensor tensor;
    void *manager;
    void (*deleter)(struct DLManagedTensor *self);
};

#endif
