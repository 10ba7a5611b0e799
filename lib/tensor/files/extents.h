/* The ranges of a file that a tensor's elements are read from or written to. */
#ifndef FERRY_TENSOR_FILES_EXTENTS_H
#define FERRY_TENSOR_FILES_EXTENTS_H

#include "base/vector.h"
#include "tensor/tensor.h"

typedef VECTOR(ferry_extent) extent_list;

/* Whether both step through their axes in one order, so that a file can meet memory directly. */
bool same_axis_order(const ferry_tensor_info *one, const ferry_tensor_info *other);

/* `in_file` has the file's offset as that of its span. */
ferry_status extents_add(extent_list *extents, const ferry_tensor_info *in_file,
                         const ferry_tensor_info *in_memory);

#endif
