#include "runtime/queue/transfer_task.h"

#include "runtime/observe/span.h"

static ferry_status do_and_finish(stream_work work, const void *what, space *carrier, void *stream)
{
    ferry_status status = work(what, carrier, stream);
    ferry_status finished = space_finish(carrier, stream);
    return finished == FERRY_OK ? status : finished;
}

/* A lane of the carrier's could hold work that waits for this very task, so none is borrowed. */
static ferry_status do_on_own_stream(stream_work work, const void *what, space *carrier)
{
    void *stream = NULL;
    TRY(space_check(carrier));
    TRY(carrier->ops->stream_create(carrier, false, &stream));
    ferry_status status = do_and_finish(work, what, carrier, stream);
    carrier->ops->stream_release(carrier, stream, false);
    return status;
}

ferry_status task_delegate(const task *self, lane *on, space *carrier, stream_work work,
                           const void *what)
{
    site *here = site_of(on->space);
    if (!carrier)
        return work(what, site_is_host(here) ? on->space : &context_host(here->context)->space,
                    NULL);
    if (carrier != on->space)
        return do_on_own_stream(work, what, carrier);
    return self->blocks ? do_and_finish(work, what, carrier, on->stream)
                        : work(what, carrier, on->stream);
}

static ferry_status enqueue_stage(const void *part, space *carrier, void *stream)
{
    return stage_enqueue(part, carrier, stream);
}

/* Either of two peers can make the copy. */
static space *carrier_for(const route *way, const space *from, space *on)
{
    return way->kind == FERRY_ROUTE_PEER && from == on ? on : way->carrier;
}

static pool *pinned_pool(space *on)
{
    return site_of(on)->host_pool;
}

static ferry_status carry_stage(const task *self, lane *on, const stage *part)
{
    hub *center = &site_of(on->space)->context->hub;
    const route *way = &part->way;
    const transfer *moves = part->moves.items;
    if (way->by_engine)
        return hub_run(center,
                       &(voyage){.moves = moves, .count = part->moves.count, .kind = way->kind});
    if (way->kind == FERRY_ROUTE_STAGED && way->blocks)
        return hub_stage(center, moves, pinned_pool(way->carrier));
    if (way->kind == FERRY_ROUTE_PEER) {
        TRY(space_check(part->from));
        TRY(space_check(part->to));
    }
    TRY(task_delegate(self, on, carrier_for(way, part->from, on->space), enqueue_stage, part));
    hub_count(center, way->kind, part->bytes,
              way->kind == FERRY_ROUTE_GATHER ? 1 : part->moves.count);
    return FERRY_OK;
}

static ferry_status run_stage(const task *self, lane *on, const stage *part)
{
    span copied = copy_span(part->way.kind, part->to, part->from, part->bytes);
    span_begin(&copied, self, on);
    return span_end(&copied, carry_stage(self, on, part));
}

static ferry_status run_transfers(task *self, lane *on)
{
    transfer_task *work = (transfer_task *)self;
    if (!work->plan)
        return run_stage(self, on,
                         &(stage){.to = work->move.to.memory.space,
                                  .from = work->move.from.memory.space,
                                  .way = work->way,
                                  .moves = {.items = &work->move, .count = 1},
                                  .bytes = transfer_bytes(&work->move)});
    VECTOR_EACH (part, &work->plan->stages)
        TRY(run_stage(self, on, part));
    return FERRY_OK;
}

ferry_status transfer_task_add(transfer_task *work, const transfer *move)
{
    if (!work->count++ && !work->plan) {
        work->move = *move;
        return FERRY_OK;
    }
    if (!work->plan) {
        TRY(schedule_create(&work->plan));
        TRY(schedule_add(work->plan, work->move));
    }
    return schedule_add(work->plan, *move);
}

void transfer_task_route(transfer_task *work)
{
    if (!work->count)
        return;
    if (work->plan) {
        schedule_seal(work->plan, pinned_pool);
        work->way = schedule_route(work->plan);
    } else {
        box_simplify_pair(&work->move.to.memory.box, &work->move.from.memory.box);
        work->way = route_of(&work->move);
    }
}

void transfer_task_bind(transfer_task *work, space *on)
{
    const space *carrier =
        work->plan ? work->way.carrier : carrier_for(&work->way, work->move.from.memory.space, on);
    work->task = (task){.bytes = sizeof *work,
                        .run = work->count ? run_transfers : NULL,
                        .blocks = work->count && (work->way.blocks || carrier != on)};
}

void transfer_task_release(transfer_task *work, ferry_context *context, stamp at)
{
    if (work->plan)
        reap_after(context, at, schedule_destroy, work->plan);
    work->plan = NULL;
}

transfer_task transfer_task_for(space *on, const transfer *move)
{
    transfer_task work = {.count = 1, .move = *move};
    transfer_task_route(&work);
    transfer_task_bind(&work, on);
    return work;
}
