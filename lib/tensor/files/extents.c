#include "tensor/files/extents.h"

#include "tensor/boxes.h"

bool same_axis_order(const ferry_tensor_info *one, const ferry_tensor_info *other)
{
    for (size_t i = 0; one->count && i < one->ndim; i++)
        for (size_t j = 0; one->shape[i] > 1 && j < one->ndim; j++)
            if (one->shape[j] > 1 && one->strides[i] < one->strides[j] &&
                (!other->strides[i] || other->strides[i] >= other->strides[j]))
                return false;
    return true;
}

ferry_status extents_add(extent_list *extents, const ferry_tensor_info *in_file,
                         const ferry_tensor_info *in_memory)
{
    box_pairs pairs;
    box_pairs_find(&pairs, in_file, in_memory);
    for (size_t i = 0; in_file->count && i < pairs.count; i++) {
        ferry_piece pair = box_pairs_at(&pairs, i);
        TRY(VECTOR_PUSH(extents, (ferry_extent){pair.to.offset, pair.from, pair.to.row_pitch,
                                                pair.to.slice_pitch}));
    }
    return FERRY_OK;
}
