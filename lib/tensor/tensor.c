#include "tensor/tensor.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* This is a buffer's limit too, and small enough that no index times a stride overflows. */
#define LARGEST_TENSOR ((int64_t)1 << 56)

static bool multiply(int64_t *product, int64_t factor)
{
    return !__builtin_mul_overflow(*product, factor, product) && *product <= LARGEST_TENSOR;
}

static ferry_status check_shape(ferry_dtype dtype, size_t ndim, const int64_t *shape)
{
    if (!dtype_traits_of(dtype))
        return fail(FERRY_INVALID_ARGUMENT, "there is no dtype %d", (int)dtype);
    if (ndim > FERRY_MAX_NDIM)
        return fail(FERRY_OUT_OF_RANGE, "a tensor has at most %d axes, not %zu", FERRY_MAX_NDIM,
                    ndim);
    REQUIRE_ITEMS(shape, ndim);
    int64_t bytes = (int64_t)ferry_dtype_bytes(dtype);
    for (size_t i = 0; i < ndim; i++) {
        if (shape[i] < 0)
            return fail(FERRY_INVALID_ARGUMENT, "axis %zu has the extent %" PRId64, i, shape[i]);
        if (shape[i] && !multiply(&bytes, shape[i]))
            return fail(FERRY_OUT_OF_RANGE, "the shape is past the limit of 2^56 bytes");
    }
    return FERRY_OK;
}

/* An axis with one element never uses its stride, so any value is accepted there. */
ferry_status layout_make(layout *made, ferry_dtype dtype, size_t ndim, const int64_t *shape,
                         const int64_t *strides)
{
    TRY(check_shape(dtype, ndim, shape));
    made->dtype = dtype;
    made->ndim = ndim;
    made->count = 1;
    for (size_t i = 0; i < ndim; i++)
        made->count *= (size_t)shape[i];

    int64_t element = (int64_t)ferry_dtype_bytes(dtype), packed = 1, span = element;
    for (size_t i = ndim; i-- > 0;) {
        bool steps = made->count && shape[i] > 1;
        int64_t stride = strides && steps ? strides[i] : packed, reach = stride;
        if (stride < 0)
            return fail(FERRY_UNSUPPORTED, "axis %zu has the negative stride %" PRId64, i, stride);
        if (steps &&
            (!multiply(&reach, (shape[i] - 1) * element) || (span += reach) > LARGEST_TENSOR))
            return fail(FERRY_OUT_OF_RANGE, "the strides reach past the limit of 2^56 bytes");
        packed *= shape[i] ? shape[i] : 1;
        made->shape[i] = shape[i];
        made->strides[i] = stride;
    }
    made->span_bytes = made->count ? (size_t)span : 0;
    return FERRY_OK;
}

static bool is_contiguous(const layout *form)
{
    int64_t packed = 1;
    for (size_t i = form->ndim; form->count && i-- > 0; packed *= form->shape[i])
        if (form->strides[i] != packed)
            return false;
    return true;
}

ferry_status tensor_make(ferry_context *context, ferry_view start, const layout *form,
                         ferry_tensor **tensor)
{
    size_t ndim = form->ndim;
    ferry_tensor *made = malloc(sizeof *made + 2 * ndim * sizeof(int64_t));
    if (!made)
        return fail_no_memory();
    ferry_view span = ferry_slice(start.buffer, start.offset, form->span_bytes);
    span.plain = start.plain;
    *made = (ferry_tensor){1,
                           context,
                           {sizeof made->info, form->dtype, ndim, made->axes, made->axes + ndim,
                            form->count, is_contiguous(form), span}};
    memcpy(made->axes, form->shape, ndim * sizeof(int64_t));
    memcpy(made->axes + ndim, form->strides, ndim * sizeof(int64_t));
    ferry_buffer_retain(span.buffer);
    ferry_context_retain(context);
    *tensor = made;
    return FERRY_OK;
}

ferry_status tensor_allocate(ferry_context *context, const layout *form,
                             const ferry_buffer_options *options, ferry_tensor **tensor)
{
    ferry_buffer *buffer = NULL;
    TRY(ferry_buffer_create(context, form->span_bytes, options, &buffer));
    ferry_status status = tensor_make(context, ferry_whole(buffer), form, tensor);
    ferry_buffer_release(buffer);
    return status;
}

ferry_status check_same_form(const char *name, const ferry_tensor_info *source,
                             const ferry_tensor_info *destination)
{
    if (destination->dtype != source->dtype || destination->ndim != source->ndim)
        return fail(FERRY_INVALID_ARGUMENT,
                    "`%.200s` is %s with %zu axes, but its destination is %s with %zu", name,
                    ferry_dtype_name(source->dtype), source->ndim,
                    ferry_dtype_name(destination->dtype), destination->ndim);
    for (size_t i = 0; i < source->ndim; i++)
        if (destination->shape[i] != source->shape[i])
            return fail(FERRY_INVALID_ARGUMENT,
                        "`%.200s` has %" PRId64 " along axis %zu, but its destination has %" PRId64,
                        name, source->shape[i], i, destination->shape[i]);
    return FERRY_OK;
}

ferry_status ferry_tensor_create(ferry_context *context, ferry_dtype dtype, size_t ndim,
                                 const int64_t *shape, const ferry_buffer_options *options,
                                 ferry_tensor **tensor)
{
    REQUIRE(context);
    REQUIRE(tensor);
    layout form;
    TRY(layout_make(&form, dtype, ndim, shape, NULL));
    return tensor_allocate(context, &form, options, tensor);
}

static ferry_status check_room(ferry_context *context, ferry_view bytes, const layout *form)
{
    size_t size = bytes.buffer ? ferry_buffer_size(bytes.buffer) : LARGEST_TENSOR;
    if (bytes.height != 1 || bytes.depth != 1)
        return fail(FERRY_INVALID_ARGUMENT,
                    "a tensor lies in one range; its strides make the gaps");
    if (!bytes.buffer && !bytes.plain && bytes.width)
        return fail(FERRY_INVALID_ARGUMENT, "the view's buffer or pointer is NULL");
    if (bytes.buffer && ferry_buffer_context(bytes.buffer) != context)
        return fail(FERRY_INVALID_ARGUMENT, "the buffer belongs to another context");
    if (bytes.offset > size || bytes.width > size - bytes.offset)
        return fail(FERRY_OUT_OF_RANGE, "the view runs past the buffer's end");
    if (form->span_bytes > bytes.width)
        return fail(FERRY_OUT_OF_RANGE, "the tensor spans %zu bytes, but the view has %zu",
                    form->span_bytes, bytes.width);
    if (bytes.buffer && bytes.offset % ferry_dtype_bytes(form->dtype))
        return fail(FERRY_INVALID_ARGUMENT, "the offset %zu is not a multiple of the size of %s",
                    bytes.offset, ferry_dtype_name(form->dtype));
    return FERRY_OK;
}

ferry_status ferry_tensor_over(ferry_context *context, ferry_view bytes, ferry_dtype dtype,
                               size_t ndim, const int64_t *shape, const int64_t *strides,
                               ferry_tensor **tensor)
{
    REQUIRE(context);
    REQUIRE(tensor);
    TRY(tensor_context_check(context));
    layout form;
    TRY(layout_make(&form, dtype, ndim, shape, strides));
    TRY(check_room(context, bytes, &form));
    /*
     * Fills need an offset that is a multiple of the element's size, so for plain memory the
     * remainder moves into the address.
     */
    size_t odd = bytes.plain ? bytes.offset % ferry_dtype_bytes(dtype) : 0;
    if (odd) {
        bytes.plain = (const char *)bytes.plain + odd;
        bytes.offset -= odd;
    }
    return tensor_make(context, bytes, &form, tensor);
}

void ferry_tensor_retain(ferry_tensor *tensor)
{
    if (tensor)
        ref_take(&tensor->users);
}

void ferry_tensor_release(ferry_tensor *tensor)
{
    if (!tensor || !ref_drop(&tensor->users))
        return;
    ferry_buffer_release(tensor->info.span.buffer);
    ferry_context_release(tensor->context);
    free(tensor);
}

const ferry_tensor_info *ferry_tensor_describe(const ferry_tensor *tensor)
{
    return tensor ? &tensor->info : NULL;
}
