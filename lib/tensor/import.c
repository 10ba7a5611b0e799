/*
 * Importing a tensor through DLPack. Its memory is wrapped in a buffer, which calls the producer's
 * deleter when it is released.
 */
#include "tensor/dlpack.h"
#include "tensor/tensor.h"

#include <stdio.h>
#include <stdlib.h>

/*
 * The two structs stay NULL until the import has succeeded, since a refused tensor remains the
 * caller's.
 */
typedef struct imported_tensor {
    struct DLManagedTensorVersioned *versioned;
    struct DLManagedTensor *unversioned;
    void *opaque_address; /* for an OpenCL object */
} imported_tensor;

static void release_import(void *argument)
{
    imported_tensor *imported = argument;
    ferry_free(imported->opaque_address);
    if (imported->versioned && imported->versioned->deleter)
        imported->versioned->deleter(imported->versioned);
    if (imported->unversioned && imported->unversioned->deleter)
        imported->unversioned->deleter(imported->unversioned);
    free(imported);
}

static ferry_status read_layout(const dlpack_tensor *given, layout *form)
{
    if (given->ndim < 0)
        return fail(FERRY_INVALID_ARGUMENT, "the DLPack tensor has %d axes", (int)given->ndim);
    const dtype_traits *type = NULL;
    for (ferry_dtype dtype = FERRY_BOOL; (type = dtype_traits_of(dtype)); dtype++)
        if (type->dlpack_code == given->code && given->code != DLPACK_NONE &&
            given->lanes == dtype_lanes(dtype) && 8 * type->bytes == given->bits * given->lanes)
            return layout_make(form, dtype, (size_t)given->ndim, given->shape, given->strides);
    return fail(FERRY_UNSUPPORTED,
                "there is no dtype for DLPack's code %u with %u bits in %u lanes", given->code,
                given->bits, given->lanes);
}

/* The context recognizes the pointers of a GPU only once it has opened that GPU. */
static ferry_status open_owner(ferry_queue *queue, const dlpack_tensor *given, ferry_device **owner)
{
    int type = given->device_type;
    if (type == DLPACK_ON_CPU || type == DLPACK_CUDA_PINNED || type == DLPACK_ON_OPENCL) {
        ferry_device_retain(*owner = ferry_queue_device(queue));
        return FERRY_OK;
    }
    if (type != DLPACK_ON_CUDA && type != DLPACK_CUDA_MANAGED)
        return fail(FERRY_UNSUPPORTED, "there is no backend for DLPack's device type %d", type);
    char selector[32];
    snprintf(selector, sizeof selector, "cuda:%d", (int)given->device_id);
    return ferry_device_open(ferry_device_context(ferry_queue_device(queue)), selector, owner);
}

static ferry_status wrap(ferry_device *owner, const dlpack_tensor *given, size_t bytes,
                         ferry_buffer_options *options, ferry_buffer **buffer)
{
    static char nothing; /* an empty tensor may have no address */
    imported_tensor *imported = options->user;
    char *start = given->data;
    if (!bytes)
        return ferry_buffer_wrap(owner, &nothing, 0, options, buffer);
    if (!start)
        return fail(FERRY_INVALID_ARGUMENT, "the DLPack tensor has elements, but no data");
    if (given->byte_offset > UINTPTR_MAX - bytes ||
        given->byte_offset + bytes > UINTPTR_MAX - (uintptr_t)start)
        return fail(FERRY_OUT_OF_RANGE, "the DLPack tensor runs past the last address");
    if (given->device_type == DLPACK_ON_OPENCL) {
        TRY(ferry_opencl_adopt_memory(owner, given->data, &imported->opaque_address));
        ferry_pointer_info object = {.size = sizeof object};
        TRY(ferry_pointer_query(ferry_device_context(owner), imported->opaque_address, &object));
        if (given->byte_offset >= object.bytes)
            return fail(FERRY_OUT_OF_RANGE,
                        "the DLPack tensor starts past its memory object's end");
        start = imported->opaque_address;
    }
    options->placement =
        given->device_type == DLPACK_CUDA_MANAGED ? FERRY_MANAGED : FERRY_PLACEMENT_AUTO;
    return ferry_buffer_wrap(owner, start + given->byte_offset, bytes, options, buffer);
}

static ferry_status import(ferry_queue *queue, const dlpack_tensor *given, bool read_only,
                           imported_tensor managed, ferry_tensor **tensor)
{
    layout form;
    ferry_device *owner = NULL;
    ferry_buffer *buffer = NULL;
    TRY(read_layout(given, &form));
    TRY(open_owner(queue, given, &owner));
    imported_tensor *imported = calloc(1, sizeof *imported);
    ferry_buffer_options options = {.size = sizeof options,
                                    .read_only = read_only,
                                    .released = release_import,
                                    .user = imported};
    ferry_status status =
        imported ? wrap(owner, given, form.span_bytes, &options, &buffer) : fail_no_memory();
    if (status == FERRY_OK)
        status = ferry_buffer_keep_copies(buffer, false);
    if (status == FERRY_OK)
        status = ferry_declare_write_on(queue, ferry_whole(buffer));
    if (status == FERRY_OK)
        status = tensor_make(ferry_device_context(owner), ferry_whole(buffer), &form, tensor);

    KEEP_LAST_ERROR();
    if (status == FERRY_OK)
        *imported =
            (imported_tensor){managed.versioned, managed.unversioned, imported->opaque_address};
    else if (imported && !buffer)
        release_import(imported);
    ferry_buffer_release(buffer);
    ferry_device_release(owner);
    return status;
}

ferry_status ferry_tensor_from_dlpack(ferry_queue *queue, struct DLManagedTensorVersioned *managed,
                                      ferry_tensor **tensor)
{
    REQUIRE(queue);
    REQUIRE(managed);
    REQUIRE(tensor);
    TRY(tensor_call_enter(queue, __func__));
    if (managed->major != DLPACK_MAJOR)
        return fail(FERRY_UNSUPPORTED, "the tensor is of DLPack %u, and Ferry knows %d",
                    (unsigned)managed->major, DLPACK_MAJOR);
    return import(queue, &managed->tensor, managed->flags & DLPACK_READ_ONLY,
                  (imported_tensor){.versioned = managed}, tensor);
}

ferry_status ferry_tensor_from_dlpack_unversioned(ferry_queue *queue,
                                                  struct DLManagedTensor *managed,
                                                  ferry_tensor **tensor)
{
    REQUIRE(queue);
    REQUIRE(managed);
    REQUIRE(tensor);
    TRY(tensor_call_enter(queue, __func__));
    return import(queue, &managed->tensor, false, (imported_tensor){.unversioned = managed},
                  tensor);
}
