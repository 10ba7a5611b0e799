#include "runtime/operation.h"
#include "runtime/pointer.h"

#include <string.h>

typedef struct fill_task {
    task task;
    region to;
    fill_pattern pattern;
} fill_task;

static ferry_status begin(operation *op, ferry_queue *queue, ferry_event **done, claim *claims,
                          size_t count)
{
    operation_init(op, (ticket){.queue = queue, .done = done}, claims, count);
    return operation_begin(op);
}

/* The operation has no work of its own, and only takes its place in the queue. */
static ferry_status run_idle(operation *op)
{
    return operation_run(op, &(task){.bytes = sizeof(task)});
}

static bool same_extents(const box *a, const box *b)
{
    return a->width == b->width && a->height == b->height && a->depth == b->depth;
}

/* Gives two boxes of the same size the same extents, if one of them has no gaps. */
static bool match_extents(box *a, box *b)
{
    if (same_extents(a, b))
        return true;
    *a = box_simplify(*a);
    *b = box_simplify(*b);
    if (box_bytes(a) == box_bytes(b) && box_is_range(a))
        *a = box_packed(b, a->offset);
    else if (box_bytes(a) == box_bytes(b) && box_is_range(b))
        *b = box_packed(a, b->offset);
    return same_extents(a, b);
}

/* Pins a claim's host pages for the device at the transfer's other end. */
static void meet(const claim *end, space *device)
{
    if (!end->memory.space && device)
        replica_pin_host(end->buffer, site_of(device), &end->accessed);
}

ferry_status ferry_copy(ferry_queue *queue, ferry_view to, ferry_view from, ferry_event **done)
{
    REQUIRE(queue);
    TRY(queue_enter(queue));
    claim ends[2];
    TRY(claim_view(&ends[0], &to, queue->context, FERRY_WRITE, FOR_WORK));
    TRY(claim_view(&ends[1], &from, queue->context, FERRY_READ, FOR_SOURCE));
    box *target = &ends[0].addressed, *source = &ends[1].addressed;
    if (!match_extents(target, source))
        return fail(FERRY_INVALID_ARGUMENT,
                    "cannot copy %zu x %zu x %zu bytes to a view of %zu x %zu x %zu", from.width,
                    from.height, from.depth, to.width, to.height, to.depth);
    if (to.buffer == from.buffer && target->width &&
        box_overlaps(&ends[0].accessed, &ends[1].accessed))
        return fail(FERRY_INVALID_ARGUMENT, "the source and the destination of the copy overlap");

    operation op;
    TRY(begin(&op, queue, done, ends, 2));
    if (!target->width)
        return run_idle(&op);
    meet(&ends[0], ends[1].memory.space);
    meet(&ends[1], ends[0].memory.space);
    transfer move = transfer_between(ends[0].memory, ends[1].memory);
    transfer_task work = transfer_task_for(&queue->site->space, &move, route_of(&move));
    return operation_run(&op, &work.task);
}

static ferry_status resolve_plain(ferry_queue *queue, const void *pointer, const claim *view,
                                  pointee *plain)
{
    *plain = (pointee){0};
    if (!view->accessed.width)
        return FERRY_OK;
    REQUIRE(pointer);
    TRY(pointer_resolve(queue->context, pointer, box_bytes(&view->accessed), plain));
    return plain->pageable ? thread_check_may_block() : FERRY_OK;
}

static ferry_status submit_plain(operation *op, const pointee *plain)
{
    const claim *view = op->claims;
    if (!view->accessed.width)
        return operation_submit(op, &(task){.bytes = sizeof(task)});
    meet(view, plain->memory.space);
    pointer_meet(plain, view->memory.space);
    region packed = plain->memory;
    packed.box = box_packed(&view->accessed, packed.box.offset);
    transfer move = view->mode == FERRY_WRITE ? transfer_between(view->memory, packed)
                                              : transfer_between(packed, view->memory);
    transfer_task work = pointer_task(op->ticket.queue, &move, plain);
    op->ticket.waits = plain->pageable;
    return operation_submit(op, &work.task);
}

static ferry_status copy_plain(ferry_queue *queue, const ferry_view *view, ferry_mode mode,
                               const void *pointer, ferry_event **done)
{
    TRY(queue_enter(queue));
    claim end;
    pointee plain;
    TRY(claim_view(&end, view, queue->context, mode, mode == FERRY_WRITE ? FOR_WORK : FOR_SOURCE));
    TRY(resolve_plain(queue, pointer, &end, &plain));
    if (mode == FERRY_WRITE)
        pointer_bounce(queue, &plain);

    operation op;
    ferry_status status = begin(&op, queue, done, &end, 1);
    if (status == FERRY_OK)
        status = submit_plain(&op, &plain);
    pointer_unbounce(queue, &plain, op.ticket.at);
    return status == FERRY_OK ? ticket_finish(&op.ticket) : status;
}

ferry_status ferry_copy_in(ferry_queue *queue, ferry_view to, const void *from, ferry_event **done)
{
    REQUIRE(queue);
    return copy_plain(queue, &to, FERRY_WRITE, from, done);
}

ferry_status ferry_copy_out(ferry_queue *queue, void *to, ferry_view from, ferry_event **done)
{
    REQUIRE(queue);
    return copy_plain(queue, &from, FERRY_READ, to, done);
}

/* Host pages are filled by the CPUs, whichever device asks. */
static ferry_status run_fill(task *self, lane *on)
{
    const fill_task *work = (fill_task *)self;
    site *here = site_of(on->space);
    site *filler = work->to.space || site_is_host(here) ? here : context_host(here->context);
    return space_fill(&filler->space, on->stream, work->to, &work->pattern);
}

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
    TRY(queue_enter(queue));
    claim target;
    TRY(claim_view(&target, &view, queue->context, FERRY_WRITE, FOR_WORK));
    TRY(check_pattern(&target.accessed, pattern_bytes));

    operation op;
    TRY(begin(&op, queue, done, &target, 1));
    if (!target.accessed.width)
        return run_idle(&op);
    fill_task work = {{.bytes = sizeof work, .run = run_fill, .blocks = !target.memory.space},
                      target.memory,
                      {.size = pattern_bytes}};
    memcpy(work.pattern.bytes, pattern, pattern_bytes);
    return operation_run(&op, &work.task);
}

ferry_status ferry_prefetch(ferry_queue *queue, ferry_view view, ferry_event **done)
{
    REQUIRE(queue);
    TRY(queue_enter(queue));
    claim wanted;
    operation op;
    TRY(claim_view(&wanted, &view, queue->context, FERRY_READ, FOR_WORK));
    TRY(begin(&op, queue, done, &wanted, 1));
    return run_idle(&op);
}
