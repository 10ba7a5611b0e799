/* The calls that make one copy: between pointers, between views, and between one of each. */
#include "base/options.h"
#include "runtime/copy/copy_operation.h"

/* On an idle queue, a larger upload gains more from a DMA that starts before all is copied. */
#define MOST_BOUNCED_IF_IDLE (128 * KIB)

/*
 * Replaces a small pageable source by a copy in the queue's bounce buffer, so that the call need
 * not wait. If it does, the bounce buffer stays locked until end_bounce.
 */
static void bounce_source(const submission *request, resolved_pointer *from)
{
    ferry_queue *queue = request->queue;
    box shape = from->memory.box;
    bool idle = !queue->lane->shared && timepoint_done(lane_tail(queue->lane));
    if (!from->pageable || from->memory.space || box_span(&shape).width != box_bytes(&shape) ||
        box_bytes(&shape) > (idle ? MOST_BOUNCED_IF_IDLE : MOST_BOUNCED) ||
        !queue->device_state->space.pin_domain || request->captured)
        return;
    if (!timepoint_done((timepoint){&queue->lane->line, queue->lane->host_writer}))
        return; /* Earlier work may have yet to write the source. */
    void *copy = bounce_begin(&queue->bounce, queue->device_state, region_address(&from->memory),
                              box_bytes(&shape));
    if (copy)
        *from = (resolved_pointer){.memory = {NULL, copy, box_packed(&shape, 0)},
                                   .pages = queue->bounce.memory->pages,
                                   .bounced = true};
}

/* A transfer out of the bounce buffer is a direct copy, but the statistics call it staged. */
static void note_bounce(const resolved_pointer *from, copy_payload *work)
{
    work->bounced = from->bounced;
    if (from->bounced && work->only.to.memory.space && work->route.kind == FERRY_ROUTE_DIRECT)
        work->route.kind = FERRY_ROUTE_STAGED;
}

/* Unlocks the bounce buffer, if `from` is in it. `reader` is zero if nothing was queued. */
static void end_bounce(ferry_queue *queue, const resolved_pointer *from, timepoint reader)
{
    if (from->bounced)
        bounce_end(&queue->bounce, reader);
}

static ferry_status resolve_ends(ferry_queue *queue, const void *to, const void *from, size_t bytes,
                                 resolved_pointer *target, resolved_pointer *source)
{
    TRY(pointer_resolve(queue->context, to, bytes, FERRY_WRITE, target));
    TRY(pointer_resolve(queue->context, from, bytes, FERRY_READ, source));
    const region *a = &target->memory, *b = &source->memory;
    bool same_object = a->space == b->space && a->handle == b->handle;
    size_t first = same_object ? a->box.offset : (size_t)to,
           second = same_object ? b->box.offset : (size_t)from;
    if (first < second + bytes && second < first + bytes)
        return fail(FERRY_INVALID_ARGUMENT, "the %zu bytes at %p overlap those at %p", bytes, to,
                    from);
    pointer_pin_for(target->pages, a, b->space);
    pointer_pin_for(source->pages, b, a->space);
    return FERRY_OK;
}

/* As route_of, but Ferry's own pinned memory needs no look-up in the registry of pins. */
static route route_between(const transfer *move, const resolved_pointer *to,
                           const resolved_pointer *from)
{
    const space *device = to->memory.space ? to->memory.space : from->memory.space;
    const resolved_pointer *other = to->memory.space ? from : to;
    return device && pages_pinned_when_made(other->pages, device) ? route_choose(move, PINNED)
                                                                  : route_of(move);
}

static ferry_status record_copy(const submission *request, call_kind kind, ferry_piece only)
{
    ferry_arg args[] = {ferry_out(only.to), ferry_in(only.from)};
    return submission_record(request, &(recorded_call){.kind = kind, .args = args, .arg_count = 2});
}

ferry_status ferry_memcpy(ferry_queue *queue, void *to, const void *from, size_t bytes)
{
    REQUIRE(queue);
    submission request = SUBMISSION(queue, NULL);
    TRY(submission_begin(&request));
    if (!bytes)
        return FERRY_OK;
    REQUIRE(to);
    REQUIRE(from);
    resolved_pointer target, source;
    TRY(resolve_ends(queue, to, from, bytes, &target, &source));
    if (submission_is_recorded(&request))
        return record_copy(&request, CALL_MEMCPY,
                           (ferry_piece){ferry_plain(to, bytes), ferry_plain(from, bytes)});
    if (target.pageable || source.pageable)
        TRY(thread_check_may_block());
    if (target.memory.space == &queue->device_state->space)
        bounce_source(&request, &source);

    transfer move = transfer_between(target.memory, source.memory);
    request.synchronous = target.pageable || source.pageable;
    command work = {
        .copy = {.count = 1, .only = move, .route = route_between(&move, &target, &source)}};
    copy_command_bind(&work, &queue->device_state->space);
    note_bounce(&source, &work.copy);
    ferry_status status = submission_enqueue(&request, &work, NULL);
    end_bounce(queue, &source, request.at);
    return status == FERRY_OK ? submission_finish(&request) : status;
}

ferry_status ferry_memcpy_route(ferry_queue *queue, const void *to, const void *from, size_t bytes,
                                ferry_route_info *info)
{
    REQUIRE(queue);
    REQUIRE(to);
    REQUIRE(from);
    REQUIRE(info);
    TRY(context_check(queue->context));
    resolved_pointer target, source;
    TRY(resolve_ends(queue, to, from, max_size(bytes, 1), &target, &source));
    transfer move = transfer_between(target.memory, source.memory);
    ferry_route_info found = transfer_manager_describe(&queue->context->transfers, route_of(&move));
    return info_write(info, &found, sizeof found);
}

ferry_status ferry_copy(ferry_queue *queue, ferry_view to, ferry_view from, ferry_event **done)
{
    REQUIRE(queue);
    submission request = SUBMISSION(queue, done);
    TRY(submission_begin(&request));
    COPY_LIST(list);
    ferry_piece only = {to, from};
    TRY(copy_list_of_pieces(&list, queue->context, &only, 1));
    return submission_is_recorded(&request) ? record_copy(&request, CALL_COPY, only)
                                            : copy_operation_run(request, &list);
}

/* Pageable memory may be reused when the call returns, so it is bounced or waited for. */
static ferry_status copy_like_memcpy(submission request, ferry_piece only)
{
    ferry_queue *queue = request.queue;
    TRY(submission_begin(&request));
    COPY_LIST(list);
    TRY(copy_list_of_pieces(&list, queue->context, &only, 1));
    if (submission_is_recorded(&request))
        return record_copy(&request, CALL_MEMCPY, only);
    if (!list.entries.count)
        return copy_operation_run(request, &list);
    copy_end *from = &list.only->from;
    bool fills_pageable = list.only->to.pageable;
    resolved_pointer source = {.memory = from->at.memory, .pageable = from->pageable};
    if (source.pageable || fills_pageable)
        TRY(thread_check_may_block());
    if (!fills_pageable)
        bounce_source(&request, &source);
    if (source.bounced)
        *from = (copy_end){.at.memory = source.memory};
    request.synchronous = source.pageable || fills_pageable;

    COPY_OPERATION(copy, request);
    ferry_status status = copy_operation_begin(&copy, &list, NULL);
    if (status == FERRY_OK) {
        note_bounce(&source, &copy.work.copy);
        status = copy_operation_submit(&copy, &copy.work);
    }
    end_bounce(queue, &source, copy.op.submission.at);
    return status == FERRY_OK ? submission_finish(&copy.op.submission) : status;
}

ferry_status ferry_memcpy_3d(ferry_queue *queue, ferry_view to, ferry_view from)
{
    REQUIRE(queue);
    return copy_like_memcpy(SUBMISSION(queue, NULL), (ferry_piece){to, from});
}

static ferry_status copy_packed(submission request, ferry_view view, const void *pointer,
                                bool inwards)
{
    ferry_queue *queue = request.queue;
    box shape;
    TRY(view_check_any(&view, queue->context, &shape));
    if (shape.width)
        REQUIRE(pointer);
    ferry_view packed = ferry_plain(pointer, box_bytes(&shape));
    return copy_like_memcpy(request,
                            (ferry_piece){inwards ? view : packed, inwards ? packed : view});
}

ferry_status ferry_copy_in(ferry_queue *queue, ferry_view to, const void *from, ferry_event **done)
{
    REQUIRE(queue);
    return copy_packed(SUBMISSION(queue, done), to, from, true);
}

ferry_status ferry_copy_out(ferry_queue *queue, void *to, ferry_view from, ferry_event **done)
{
    REQUIRE(queue);
    return copy_packed(SUBMISSION(queue, done), from, to, false);
}
