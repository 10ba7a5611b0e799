/* Filling a view with a pattern. */
#include "runtime/buffer/pointer.h"
#include "runtime/operation/operation.h"

#include <string.h>

static ferry_status check_pattern(const box *shape, size_t bytes)
{
    if (!bytes || bytes > MAX_PATTERN_BYTES || (bytes & (bytes - 1)))
        return fail(FERRY_INVALID_ARGUMENT, "a pattern has 1, 2, 4, 8 or 16 bytes, not %zu", bytes);
    if ((shape->offset | shape->width | shape->row_pitch | shape->slice_pitch) % bytes)
        return fail(FERRY_INVALID_ARGUMENT,
                    "the pattern's %zu bytes do not divide the view's offset, width and pitches",
                    bytes);
    return FERRY_OK;
}

ferry_status ferry_fill(ferry_queue *queue, ferry_view view, const void *pattern,
                        size_t pattern_bytes, ferry_event **done)
{
    REQUIRE(queue);
    REQUIRE(pattern);
    submission request = SUBMISSION(queue, done);
    TRY(submission_begin(&request));
    box shape;
    TRY(view_check_any(&view, queue->context, &shape));
    TRY(check_pattern(&shape, pattern_bytes));
    operand target = operand_of_box(view.buffer, &shape, FERRY_WRITE, FOR_WORK);
    if (!view.buffer)
        TRY(pointer_resolve_view(queue->context, &view, FERRY_WRITE, &(resolved_pointer){0},
                                 &target.memory));

    if (submission_is_recorded(&request)) {
        ferry_arg args[] = {ferry_out(view), ferry_value(pattern, pattern_bytes)};
        return submission_record(&request,
                                 &(recorded_call){.kind = CALL_FILL, .args = args, .arg_count = 2});
    }

    OPERATION(op, request, &target, view.buffer != NULL);
    TRY(operation_begin(&op));
    command work = {.kind = shape.width ? COMMAND_FILL : COMMAND_MARKER,
                    .blocks = shape.width && target.memory.space != &queue->device_state->space,
                    .data = &target.memory,
                    .data_bytes = sizeof target.memory,
                    .fill = {.pattern.size = pattern_bytes, .name = "fill"}};
    memcpy(work.fill.pattern.bytes, pattern, pattern_bytes);
    return operation_run(&op, &work);
}
