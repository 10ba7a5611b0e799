/*
 * Exporting a tensor through DLPack. The export holds a lease until the consumer calls the deleter.
 */
#include "tensor/boxes.h"
#include "tensor/dlpack.h"

#include <stdlib.h>
#include <string.h>

typedef struct exported_tensor {
    struct DLManagedTensorVersioned versioned;
    struct DLManagedTensor unversioned;
    ferry_tensor *tensor;
    ferry_lease *lease;
} exported_tensor;

static void release_export(exported_tensor *export)
{
    ferry_lease_release(export->lease);
    ferry_tensor_release(export->tensor);
    free(export);
}

static void delete_versioned(struct DLManagedTensorVersioned *self)
{
    release_export(self->manager);
}

static void delete_unversioned(struct DLManagedTensor *self)
{
    release_export(self->manager);
}

/* `owner` is NULL for host memory. */
static ferry_status set_location(dlpack_tensor *described, void *pointer,
                                 const ferry_hardware *owner)
{
    static const int32_t types[] = {[FERRY_BACKEND_HOST] = DLPACK_ON_CPU,
                                    [FERRY_BACKEND_CUDA] = DLPACK_ON_CUDA,
                                    [FERRY_BACKEND_OPENCL] = DLPACK_ON_OPENCL};
    ferry_backend id = owner ? owner->backend : FERRY_BACKEND_HOST;
    if ((size_t)id >= COUNT_OF(types))
        return fail(FERRY_UNSUPPORTED, "DLPack has no device type for %s", owner->selector);
    described->device_type = types[id];
    described->data = pointer;
    if (owner && described->device_type != DLPACK_ON_CPU) {
        const char *number = strchr(owner->selector, ':');
        described->device_id = number ? (int32_t)strtol(number + 1, NULL, 10) : 0;
    }
    if (described->device_type != DLPACK_ON_OPENCL || !pointer)
        return FERRY_OK;
    struct _cl_mem *memory = NULL;
    size_t offset = 0;
    TRY(ferry_opencl_memory(pointer, &memory, &offset));
    described->data = memory;
    described->byte_offset = offset;
    return FERRY_OK;
}

static ferry_status export_plain(const ferry_tensor *tensor, dlpack_tensor *described)
{
    const ferry_view *span = &tensor->info.span;
    void *pointer = span->width ? (char *)span->plain + span->offset : NULL;
    ferry_pointer_info found = {.size = sizeof found};
    TRY(ferry_pointer_query(tensor->context, pointer, &found));
    bool on_device = found.kind == FERRY_MEMORY_DEVICE || found.kind == FERRY_MEMORY_MANAGED;
    return set_location(described, pointer, on_device ? found.hardware : NULL);
}

static ferry_status lease(ferry_queue *queue, ferry_view view, ferry_mode mode,
                          exported_tensor *export)
{
    return queue ? ferry_map_on(queue, view, mode, &export->lease)
                 : ferry_map(view, mode, &export->lease);
}

/* The consumer will not write the gaps, which must not show what the memory held before. */
static ferry_status lease_zeroed(ferry_queue *queue, ferry_view span, exported_tensor *export)
{
    if (queue) {
        TRY(ferry_fill(queue, span, "", 1, NULL));
        return lease(queue, span, FERRY_READ_WRITE, export);
    }
    TRY(lease(NULL, span, FERRY_WRITE, export));
    memset(ferry_lease_pointer(export->lease), 0, span.width);
    return FERRY_OK;
}

/* Without a view of exactly its bytes, the gaps are leased too, and what they hold must be kept. */
static ferry_status lease_elements(ferry_queue *queue, ferry_mode mode, exported_tensor *export)
{
    const ferry_tensor_info *info = &export->tensor->info;
    box_pairs pairs;
    box_pairs_cover(&pairs, info);
    if (pairs.count == 1)
        return lease(queue, pairs.first[0], mode, export);
    if (mode != FERRY_WRITE)
        return lease(queue, info->span, mode, export);
    ferry_status status = lease(queue, info->span, FERRY_READ_WRITE, export);
    return status == FERRY_UNINITIALIZED ? lease_zeroed(queue, info->span, export) : status;
}

static ferry_status export_leased(ferry_queue *queue, ferry_mode mode, exported_tensor *export,
                                  dlpack_tensor *described)
{
    TRY(lease_elements(queue, mode, export));
    const ferry_hardware *owner = ferry_queue_hardware(queue);
    if (owner && owner->backend == FERRY_BACKEND_HOST) /* it has no stream to share */
        TRY(ferry_lease_wait(export->lease));
    return set_location(described, ferry_lease_pointer(export->lease), owner);
}

static dlpack_tensor describe_elements(const ferry_tensor_info *info)
{
    const dtype_traits *type = dtype_traits_of(info->dtype);
    return (dlpack_tensor){.ndim = (int32_t)info->ndim,
                           .code = type->dlpack_code,
                           .bits = (uint8_t)(8 * type->bytes / dtype_lanes(info->dtype)),
                           .lanes = (uint16_t)dtype_lanes(info->dtype),
                           .shape = (int64_t *)info->shape,
                           .strides = (int64_t *)info->strides};
}

static ferry_status make_export(ferry_queue *queue, const ferry_tensor *tensor, ferry_mode mode,
                                exported_tensor **made)
{
    if (mode < FERRY_READ || mode > FERRY_READ_WRITE)
        return fail(FERRY_INVALID_ARGUMENT, "there is no mode %d", (int)mode);
    if (dtype_traits_of(tensor->info.dtype)->dlpack_code == DLPACK_NONE)
        return fail(FERRY_UNSUPPORTED, "DLPack has no %s", ferry_dtype_name(tensor->info.dtype));
    exported_tensor *export = calloc(1, sizeof *export);
    if (!export)
        return fail_no_memory();
    export->tensor = (ferry_tensor *)tensor;
    ferry_tensor_retain(export->tensor);

    dlpack_tensor described = describe_elements(&tensor->info);
    ferry_status status = tensor->info.span.buffer ? export_leased(queue, mode, export, &described)
                                                   : export_plain(tensor, &described);
    if (status != FERRY_OK) {
        release_export(export);
        return status;
    }
    export->versioned = (struct DLManagedTensorVersioned){DLPACK_MAJOR,
                                                          DLPACK_MINOR,
                                                          export,
                                                          delete_versioned,
                                                          mode == FERRY_READ ? DLPACK_READ_ONLY : 0,
                                                          described};
    export->unversioned = (struct DLManagedTensor){described, export, delete_unversioned};
    *made = export;
    return FERRY_OK;
}

ferry_status ferry_tensor_to_dlpack(ferry_queue *queue, const ferry_tensor *tensor, ferry_mode mode,
                                    struct DLManagedTensorVersioned **exported)
{
    REQUIRE(tensor);
    REQUIRE(exported);
    TRY(tensor_call_enter(queue, __func__));
    exported_tensor *export = NULL;
    TRY(make_export(queue, tensor, mode, &export));
    *exported = &export->versioned;
    return FERRY_OK;
}

ferry_status ferry_tensor_to_dlpack_unversioned(ferry_queue *queue, const ferry_tensor *tensor,
                                                ferry_mode mode, struct DLManagedTensor **exported)
{
    REQUIRE(tensor);
    REQUIRE(exported);
    TRY(tensor_call_enter(queue, __func__));
    exported_tensor *export = NULL;
    TRY(make_export(queue, tensor, mode, &export));
    *exported = &export->unversioned;
    return FERRY_OK;
}
