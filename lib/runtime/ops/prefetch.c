/* Bringing a view to a queue's device ahead of its use. */
#include "runtime/operation/operation.h"

/* The operation brings the bytes, so the command is a marker, unless a driver manages the pages. */
ferry_status ferry_prefetch(ferry_queue *queue, ferry_view view, ferry_event **done)
{
    REQUIRE(queue);
    TRY(queue_enter(queue, __func__));
    operand wanted;
    TRY(operand_of_view(&wanted, &view, queue->context, FERRY_READ, FOR_WORK));
    OPERATION(op, SUBMISSION(queue, done), &wanted, 1);
    TRY(operation_begin(&op));

    command work = {.kind = COMMAND_MARKER};
    device_state *manager = view.buffer->managed_by;
    if (manager && wanted.holder && device_is_host(wanted.holder)) {
        bool to_host = !wanted.memory.space;
        wanted.memory.box = box_span(&wanted.memory.box);
        work = (command){
            .kind = COMMAND_MIGRATE,
            .blocks = to_host,
            .migrate = {to_host ? &manager->space : wanted.memory.space, wanted.memory, to_host}};
    }
    return operation_run(&op, &work);
}
