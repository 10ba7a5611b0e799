#include "runtime/observe/span.h"
#include "runtime/shipment.h"

#include <string.h>

typedef struct fill_task {
    task task;
    region to;
    fill_pattern pattern;
} fill_task;

typedef struct migration_task {
    task task;
    space *manager;
    region range;
    bool to_host;
} migration_task;

ferry_status ferry_copy(ferry_queue *queue, ferry_view to, ferry_view from, ferry_event **done)
{
    REQUIRE(queue);
    TRY(queue_enter(queue));
    return shipment_run_pieces(TICKET(queue, done), &(ferry_piece){to, from}, 1);
}

/* Pageable memory may be reused when the call returns, so it is bounced or waited for. */
static ferry_status ship_packed(ticket entry, manifest *list, terminal *plain, bool inwards)
{
    ferry_queue *queue = entry.queue;
    pointee source = {.memory = plain->at.memory, .pageable = plain->pageable};
    if (source.pageable)
        TRY(thread_check_may_block());
    if (inwards)
        pointer_bounce(queue, &source);
    if (source.bounced)
        *plain = (terminal){.at.memory = source.memory};
    entry.waits = source.pageable;

    shipment load;
    ferry_status status = shipment_begin(&load, entry, list, NULL);
    if (status == FERRY_OK) {
        pointer_name_route(&source, &load.work);
        status = shipment_submit(&load, NULL);
    }
    pointer_unbounce(queue, &source, status == FERRY_OK ? load.op.ticket.at : (stamp){0});
    return status == FERRY_OK ? ticket_finish(&load.op.ticket) : status;
}

static ferry_status copy_packed(ticket entry, ferry_view view, const void *pointer, bool inwards)
{
    ferry_queue *queue = entry.queue;
    TRY(queue_enter(queue));
    box shape;
    TRY(view_check_any(&view, queue->context, &shape));
    if (shape.width)
        REQUIRE(pointer);
    ferry_view packed = ferry_plain(pointer, box_bytes(&shape));
    ferry_piece only = {inwards ? view : packed, inwards ? packed : view};
    manifest list;
    manifest_init(&list);
    ferry_status status = manifest_of_pieces(&list, queue->context, &only, 1);
    if (status == FERRY_OK)
        status = shape.width ? ship_packed(entry, &list,
                                           inwards ? &list.only->from : &list.only->to, inwards)
                             : shipment_run(entry, &list);
    manifest_free(&list);
    return status;
}

ferry_status ferry_copy_in(ferry_queue *queue, ferry_view to, const void *from, ferry_event **done)
{
    REQUIRE(queue);
    return copy_packed(TICKET(queue, done), to, from, true);
}

ferry_status ferry_copy_out(ferry_queue *queue, void *to, ferry_view from, ferry_event **done)
{
    REQUIRE(queue);
    return copy_packed(TICKET(queue, done), from, to, false);
}

static ferry_status enqueue_fill(const void *what, space *carrier, void *stream)
{
    const fill_task *work = what;
    return space_fill(carrier, stream, work->to, &work->pattern);
}

/* Host pages are filled by the CPUs, whichever device asks. */
static ferry_status run_fill(task *self, lane *on)
{
    const region *to = &((fill_task *)self)->to;
    span filled = {.category = "fill",
                   .name = "fill",
                   .to = memory_name(to->space),
                   .bytes = box_bytes(&to->box)};
    span_begin(&filled, self, on);
    return span_end(&filled, task_delegate(self, on, to->space, enqueue_fill, self));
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
    box shape;
    TRY(view_check_any(&view, queue->context, &shape));
    TRY(check_pattern(&shape, pattern_bytes));
    claim target = claim_box(view.buffer, &shape, FERRY_WRITE, FOR_WORK);
    if (!view.buffer)
        TRY(pointer_resolve_view(queue->context, &view, &(pointee){0}, &target.memory));

    operation op;
    operation_init(&op, TICKET(queue, done), &target, view.buffer != NULL);
    TRY(operation_begin(&op));
    fill_task work = {{.bytes = sizeof work}, target.memory, {.size = pattern_bytes}};
    memcpy(work.pattern.bytes, pattern, pattern_bytes);
    if (shape.width) {
        work.task.run = run_fill;
        work.task.blocks = target.memory.space != &queue->site->space;
    }
    return operation_run(&op, &work.task);
}

static ferry_status enqueue_migration(const void *what, space *carrier, void *stream)
{
    const migration_task *work = what;
    return carrier->ops->managed_prefetch(carrier, stream, &work->range, work->to_host);
}

static ferry_status run_migration(task *self, lane *on)
{
    return task_delegate(self, on, ((migration_task *)self)->manager, enqueue_migration, self);
}

/* The claim brings the bytes, so the task only takes a place in the queue, unless a driver must. */
ferry_status ferry_prefetch(ferry_queue *queue, ferry_view view, ferry_event **done)
{
    REQUIRE(queue);
    TRY(queue_enter(queue));
    claim wanted;
    TRY(claim_view(&wanted, &view, queue->context, FERRY_READ, FOR_WORK));
    operation op;
    operation_init(&op, TICKET(queue, done), &wanted, 1);
    TRY(operation_begin(&op));

    migration_task work = {.task = {.bytes = sizeof work}, .range = wanted.memory};
    site *manager = view.buffer->manager;
    if (manager && wanted.holder && site_is_host(wanted.holder)) {
        work.to_host = work.task.blocks = !wanted.memory.space;
        work.manager = work.to_host ? &manager->space : wanted.memory.space;
        work.range.box = box_span(&wanted.memory.box);
        work.task.run = run_migration;
    }
    return operation_run(&op, &work.task);
}
