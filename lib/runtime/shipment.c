#include "runtime/shipment.h"

#include "runtime/copy_plan.h"

/* In the order that parcel_take_claims expects. */
static ferry_status claim_parcel(shipment *load, const parcel *each, site *user, tracker *file)
{
    const box *to = &each->to.at.memory.box, *from = &each->from.at.memory.box;
    space *device = each->to.at.memory.space;
    if (each->to.buffer)
        TRY(VECTOR_PUSH(&load->claims, claim_box(each->to.buffer, to, FERRY_WRITE, FOR_WORK)));
    if (each->from.buffer) {
        claim source = claim_box(each->from.buffer, from, FERRY_READ, FOR_SOURCE);
        source.toward = each->to.buffer ? user
                        : device        ? site_of(device)
                                        : context_host(user->context);
        TRY(VECTOR_PUSH(&load->claims, source));
    }
    if (!file)
        return FERRY_OK;
    bool writes = each->to.at.file;
    return VECTOR_PUSH(&load->file_uses, (use){&file->map, box_simplify(writes ? *to : *from),
                                               HOST_STORAGE, writes ? USE_WRITE : USE_READ});
}

static ferry_status blame(const manifest *list, const operation *op, ferry_status status)
{
    const claim *next = op->claims;
    VECTOR_EACH (each, &list->parcels) {
        parcel_claims own = parcel_take_claims(each, &next);
        if (op->culprit == own.target || op->culprit == own.source)
            return manifest_blame(list, each->index, status);
    }
    return status;
}

static bool reads_unwritten_bytes(const manifest *list)
{
    VECTOR_EACH (each, &list->parcels) {
        const terminal *from = &each->from;
        if (from->buffer &&
            coherence_written_bytes(&from->buffer->tracker.map, &from->at.memory.box) <
                box_bytes(&from->at.memory.box))
            return true;
    }
    return false;
}

/* Unwritten padding is fine within an item, but an item must not pass for its neighbours' padding.
 */
static ferry_status check_merged_readings(const manifest *list)
{
    if (!list->readings.count || !reads_unwritten_bytes(list))
        return FERRY_OK;
    VECTOR_EACH (each, &list->readings)
        if (!coherence_written_bytes(&each->buffer->tracker.map, &each->box))
            return manifest_blame(list, each->index, coherence_refuse_unwritten(&each->box));
    return FERRY_OK;
}

static ferry_status begin_operation(shipment *load, ticket entry, const manifest *list,
                                    tracker *file)
{
    if (file)
        TRY(schedule_create(&load->work.plan));
    TRY(VECTOR_RESERVE(&load->claims, manifest_buffer_ends(list)));
    VECTOR_EACH (each, &list->parcels)
        TRY(claim_parcel(load, each, entry.queue->site, file));
    operation_init(&load->op, entry, load->claims.items, load->claims.count);
    load->op.file = file;
    load->op.file_uses = load->file_uses.items;
    load->op.file_use_count = load->file_uses.count;
    ferry_status status = operation_begin(&load->op);
    return load->op.culprit ? blame(list, &load->op, status) : status;
}

static void free_shipment(shipment *load, ferry_context *context, stamp at)
{
    transfer_task_release(&load->work, context, at);
    VECTOR_FREE(&load->claims);
    VECTOR_FREE(&load->file_uses);
}

ferry_status shipment_begin(shipment *load, ticket entry, const manifest *list, tracker *file)
{
    load->work = (transfer_task){0};
    load->file_uses = (use_list){0};
    VECTOR_BORROW(&load->claims, load->few_claims);
    ferry_status status = begin_operation(load, entry, list, file);
    if (status != FERRY_OK) {
        free_shipment(load, entry.queue->context, (stamp){0});
        return status;
    }
    status = check_merged_readings(list);
    if (status == FERRY_OK)
        status = copy_plan(list, load->claims.items, &load->work);
    if (status == FERRY_OK)
        transfer_task_bind(&load->work, ticket_lane(&entry)->space);
    else
        shipment_end(load);
    return status;
}

ferry_status shipment_submit(shipment *load, task *work)
{
    for (size_t i = 0; load->op.site->context->observer && i < load->claims.count; i++) {
        const claim *each = &load->claims.items[i];
        account_charge(each->buffer->account, box_bytes(&each->accessed));
    }
    ferry_status status = operation_submit(&load->op, work ? work : &load->work.task);
    free_shipment(load, load->op.site->context, load->op.ticket.at);
    return status;
}

void shipment_end(shipment *load)
{
    operation_end(&load->op);
    free_shipment(load, load->op.site->context, (stamp){0});
}

ferry_status shipment_run(ticket entry, const manifest *list)
{
    shipment load;
    TRY(shipment_begin(&load, entry, list, NULL));
    TRY(shipment_submit(&load, NULL));
    return ticket_finish(&load.op.ticket);
}

ferry_status shipment_run_pieces(ticket entry, const ferry_piece *pieces, size_t count)
{
    manifest list;
    manifest_init(&list);
    ferry_status status = manifest_of_pieces(&list, entry.queue->context, pieces, count);
    if (status == FERRY_OK)
        status = shipment_run(entry, &list);
    manifest_free(&list);
    return status;
}
