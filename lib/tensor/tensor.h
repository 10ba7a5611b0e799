/* Tensors are built on the public API alone. */
#ifndef FERRY_TENSOR_TENSOR_H
#define FERRY_TENSOR_TENSOR_H

#include "base/util.h"
#include "tensor/dtype.h"

#include <ferry/ferry.h>

struct ferry_tensor {
    refcount users;
    ferry_context *context;
    ferry_tensor_info info;
    int64_t axes[]; /* the shape, and then the strides */
};

/* A shape and strides on their way to becoming a tensor. */
typedef struct layout {
    ferry_dtype dtype;
    size_t ndim;
    int64_t shape[FERRY_MAX_NDIM], strides[FERRY_MAX_NDIM];
    size_t count, span_bytes;
} layout;

/* Checks and measures them. NULL strides are contiguous. */
ferry_status layout_make(layout *made, ferry_dtype dtype, size_t ndim, const int64_t *shape,
                         const int64_t *strides);

/* A tensor from the first byte of `start`, whose extents do not matter. It retains the buffer. */
ferry_status tensor_make(ferry_context *context, ferry_view start, const layout *form,
                         ferry_tensor **tensor);

#endif
