/*
 * A tensor gives a range of bytes a dtype, a shape and strides. It never changes once it is made.
 * This layer uses only the public API, lib/base and tensor_support.h.
 */
#ifndef FERRY_TENSOR_TENSOR_H
#define FERRY_TENSOR_TENSOR_H

#include "base/util.h"
#include "runtime/ops/tensor_support.h"
#include "tensor/dtype.h"

#include <ferry/ferry.h>

struct ferry_tensor {
    refcount users;
    ferry_context *context;
    ferry_tensor_info info;
    int64_t axes[]; /* the shape, and then the strides */
};

/* A dtype, a shape and strides that have been checked, but have no memory yet. */
typedef struct layout {
    ferry_dtype dtype;
    size_t ndim;
    int64_t shape[FERRY_MAX_NDIM], strides[FERRY_MAX_NDIM];
    size_t count, span_bytes;
} layout;

/* Checks and measures them. NULL strides mean C's order without gaps. */
ferry_status layout_make(layout *made, ferry_dtype dtype, size_t ndim, const int64_t *shape,
                         const int64_t *strides);

/* A tensor from the first byte of `start`, whose extents do not matter. It retains the buffer. */
ferry_status tensor_make(ferry_context *context, ferry_view start, const layout *form,
                         ferry_tensor **tensor);

/* Makes a tensor in a new buffer of its own. */
ferry_status tensor_allocate(ferry_context *context, const layout *form,
                             const ferry_buffer_options *options, ferry_tensor **tensor);

/* Refuses a destination whose dtype or shape is not the source's. `name` is the source's. */
ferry_status check_same_form(const char *name, const ferry_tensor_info *source,
                             const ferry_tensor_info *destination);

#endif
