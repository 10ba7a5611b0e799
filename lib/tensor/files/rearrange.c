#include "tensor/files/rearrange.h"

#include "tensor/convert.h"

/* Each read ends with a pause in which the engine is idle, so they should not be short. */
#define READ_BYTES (256 * MIB)

static bool is_converted(const load_part *part)
{
    return part->dtype != part->in_file.dtype;
}

bool needs_rearranging(const load_part *part)
{
    return part->bytes && (is_converted(part) || part->stored->entry.byte_swapped ||
                           (part->target && !same_axis_order(&part->in_file, &part->target->info)));
}

temporaries temporaries_for(const load_part *parts, size_t count)
{
    size_t total = 0, largest = 0, converted = 0;
    for (const load_part *each = parts; each < parts + count; each++) {
        if (!needs_rearranging(each))
            continue;
        total = min_size(round_up(total, TENSOR_ALIGNMENT) + each->bytes, READ_BYTES);
        largest = max_size(largest, each->bytes);
        converted = max_size(converted, load_part_target_bytes(each));
    }
    return (temporaries){.bytes = {max_size(total, largest), largest, converted}};
}

void temporaries_release(temporaries *spare)
{
    for (int kind = 0; kind < TEMPORARY_KINDS; kind++)
        ferry_buffer_release(spare->buffers[kind]);
}

/* A temporary is allocated whole, since windows that overlap would have to be merged by copying. */
ferry_status temporary_tensor(archive_io *io, temporaries *spare, temporary_kind kind,
                              size_t offset, const load_part *part, ferry_tensor **made)
{
    const ferry_buffer_options whole = {
        .size = sizeof whole, .contiguous = true, .name = "(temporary of a load)"};
    if (!spare->buffers[kind])
        TRY(ferry_buffer_create(io->context, spare->bytes[kind], &whole, &spare->buffers[kind]));
    layout form;
    TRY(layout_make(&form, kind == CONVERTED ? part->dtype : part->in_file.dtype,
                    part->in_file.ndim, part->in_file.shape, part->packed));
    TRY(VECTOR_RESERVE(&io->scratch, io->scratch.count + 1));
    TRY(tensor_make(io->context, ferry_slice(spare->buffers[kind], offset, 0), &form, made));
    return VECTOR_PUSH(&io->scratch, *made);
}

/* Whether the target is laid out as a temporary would be, so that the last step can write it. */
static bool target_is_packed(const load_part *part)
{
    const ferry_tensor_info *target = &part->target->info;
    for (size_t i = 0; i < target->ndim; i++)
        if (target->shape[i] > 1 && target->strides[i] != part->packed[i])
            return false;
    return (uintptr_t)target->span.plain % ferry_dtype_bytes(target->dtype) == 0;
}

static ferry_view byte_column(const ferry_tensor *tensor, size_t column, size_t unit)
{
    ferry_view span = tensor->info.span;
    ferry_view rows = ferry_rows(span.buffer, span.offset + column, 1, span.width / unit, unit);
    rows.plain = span.plain;
    return rows;
}

/*
 * Reverses the bytes of each number. With the numbers as rows, each column of bytes is one strided
 * copy to the opposite column. Both tensors have the same layout, without gaps.
 */
static ferry_status swap_bytes(archive_io *io, const ferry_tensor *to, const ferry_tensor *from)
{
    size_t unit =
        ferry_dtype_bytes(from->info.dtype) / (dtype_is_complex(from->info.dtype) ? 2 : 1);
    ferry_piece columns[FERRY_MAX_ELEMENT_BYTES];
    for (size_t i = 0; i < unit; i++)
        columns[i] = (ferry_piece){byte_column(to, i, unit), byte_column(from, unit - 1 - i, unit)};
    ferry_event **done = NULL;
    TRY(archive_io_next_event(io, &done));
    return ferry_copy_batch(io->queue, columns, unit, done);
}

/* The archive keeps the kernel, so that it is built once however many loads there are. */
static ferry_status find_kernel(ferry_archive *archive, ferry_kernel **kernel)
{
    ferry_kernel *made = NULL, *none = NULL;
    if (!archive->converter)
        TRY(convert_kernel_create(archive->context, &made));
    if (made && !atomic_compare_exchange_strong(&archive->converter, &none, made))
        ferry_kernel_release(made);
    *kernel = archive->converter;
    return FERRY_OK;
}

/*
 * Replaces `*tensor` with the converted one. That is the target if a kernel can write it. The host
 * converts for a device that has no compiler.
 */
static ferry_status convert(archive_io *io, ferry_archive *archive, temporaries *spare,
                            const load_part *part, ferry_tensor **tensor)
{
    const ferry_tensor *from = *tensor;
    ferry_kernel *kernel = NULL;
    ferry_event **done = NULL;
    TRY(find_kernel(archive, &kernel));
    TRY(archive_io_next_event(io, &done));
    if (target_is_packed(part)) {
        ferry_status status = convert_launch(io->queue, kernel, *tensor = part->target, from, done);
        if (status != FERRY_INVALID_ARGUMENT && status != FERRY_UNSUPPORTED)
            return status;
    }
    TRY(temporary_tensor(io, spare, CONVERTED, 0, part, tensor));
    ferry_status status = convert_launch(io->queue, kernel, *tensor, from, done);
    if (status != FERRY_UNSUPPORTED)
        return status;
    if (!io->aside)
        TRY(archive_io_make_aside(io));
    return convert_launch(io->aside, kernel, *tensor, from, done);
}

ferry_status rearrange(archive_io *io, ferry_archive *archive, temporaries *spare, size_t offset,
                       const load_part *part)
{
    ferry_tensor *current = NULL;
    TRY(temporary_tensor(io, spare, AS_READ, offset, part, &current));
    if (part->stored->entry.byte_swapped) {
        ferry_tensor *native = part->target;
        if (is_converted(part) || !target_is_packed(part))
            TRY(temporary_tensor(io, spare, SWAPPED, 0, part, &native));
        TRY(swap_bytes(io, native, current));
        current = native;
    }
    if (is_converted(part))
        TRY(convert(io, archive, spare, part, &current));
    return current == part->target ? FERRY_OK : archive_io_copy(io, part->target, current);
}
