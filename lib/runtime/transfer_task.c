#include "runtime/transfer_task.h"

static ferry_status copy_and_finish(const transfer *move, space *carrier, void *stream)
{
    ferry_status status = transfer_enqueue(move, carrier, stream);
    ferry_status finished = space_finish(carrier, stream);
    return finished == FERRY_OK ? status : finished;
}

/* A lane of the carrier's could hold work that waits for this very task, so none is borrowed. */
static ferry_status copy_on_own_stream(const transfer *move, space *carrier)
{
    void *stream = NULL;
    TRY(space_check(carrier));
    TRY(carrier->ops->stream_create(carrier, false, &stream));
    ferry_status status = copy_and_finish(move, carrier, stream);
    carrier->ops->stream_release(carrier, stream, false);
    return status;
}

static ferry_status copy_without_engine(const transfer_task *work, lane *on)
{
    space *carrier = work->way.carrier;
    site *here = site_of(on->space);
    if (!carrier)
        return transfer_enqueue(
            &work->move, site_is_host(here) ? on->space : &context_host(here->context)->space,
            NULL);
    if (carrier != on->space)
        return copy_on_own_stream(&work->move, carrier);
    return work->task.blocks ? copy_and_finish(&work->move, carrier, on->stream)
                             : transfer_enqueue(&work->move, carrier, on->stream);
}

static ferry_status run_transfer(task *self, lane *on)
{
    const transfer_task *work = (transfer_task *)self;
    hub *center = &site_of(on->space)->context->hub;
    if (work->way.by_engine)
        return hub_run(center, &work->move, work->way.kind);
    TRY(copy_without_engine(work, on));
    hub_count(center, work->way.kind, box_bytes(&work->move.to.memory.box));
    return FERRY_OK;
}

transfer_task transfer_task_for(const space *on, const transfer *move, route way)
{
    task head = {.bytes = sizeof(transfer_task),
                 .run = run_transfer,
                 .blocks = way.blocks || way.carrier != on};
    return (transfer_task){head, *move, way};
}
