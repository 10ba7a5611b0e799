/* Converting between floating types, with a portable kernel. */
#ifndef FERRY_TENSOR_CONVERT_H
#define FERRY_TENSOR_CONVERT_H

#include "tensor/tensor.h"

ferry_status convert_kernel_create(ferry_context *context, ferry_kernel **kernel);

/* The tensors have floating types, one shape, and the same strides without gaps. */
ferry_status convert_launch(ferry_queue *queue, ferry_kernel *kernel, const ferry_tensor *to,
                            const ferry_tensor *from, ferry_event **done);

#endif
