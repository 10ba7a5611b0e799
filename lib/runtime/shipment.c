#include "runtime/shipment.h"

#include "runtime/host_pins.h"

/* Pins Ferry's host memory for the devices that it meets, once for a run of parcels. */
typedef struct meeting {
    const pages *pages;
    const space *device;
    size_t begin, end;
} meeting;

static void meet_plain(meeting *last, const terminal *end, space *device)
{
    if (!end->pages || !device)
        return;
    size_t begin = (size_t)(region_address(&end->at.memory) - end->pages->base);
    size_t bytes = box_span(&end->at.memory.box).width;
    if (last->pages == end->pages && last->device == device && begin >= last->begin &&
        begin + bytes <= last->end)
        return;
    pointer_meet(end->pages, &end->at.memory, device);
    *last = end->pages->metered ? (meeting){end->pages, device, round_down(begin, GRANULE),
                                            round_up(begin + bytes, GRANULE)}
                                : (meeting){end->pages, device, 0, SIZE_MAX};
}

typedef struct loading {
    transfer_task *work;
    meeting met;
    const parcel *parcel;
    const claim *target, *source; /* of that parcel, where its ends are in buffers */
    endpoint to;
} loading;

/* Pins both ends of the current parcel for each other, given part of its source. */
static void meet(loading *load, const box *source_part, space *from)
{
    space *to = load->to.memory.space;
    if (!to == !from)
        return;
    const claim *on_host = to ? load->source : load->target;
    if (on_host)
        replica_pin_for_copy(on_host->buffer, site_of(to ? to : from),
                             to ? source_part : &on_host->accessed);
    else
        meet_plain(&load->met, to ? &load->parcel->from : &load->parcel->to, to ? to : from);
}

/* Adds a part of the source that has no gaps, for the ranks from `rank` on in the destination. */
static ferry_status add_run(loading *load, size_t rank, region from)
{
    piece pieces[BOX_MAX_PIECES];
    size_t count = box_cut(&load->to.memory.box, rank, rank + from.box.width, pieces);
    for (size_t i = 0; i < count; i++) {
        region to = region_part(&load->to.memory, &pieces[i]);
        from.box = box_packed(&to.box, from.box.offset);
        TRY(transfer_task_add(load->work, &(transfer){{to, load->to.file}, {from, NULL}}));
        from.box.offset += box_bytes(&to.box);
    }
    return FERRY_OK;
}

static bool same_layout(box a, box b)
{
    a = box_simplify(a);
    b = box_simplify(b);
    return box_same_extents(&a, &b) && a.row_pitch == b.row_pitch && a.slice_pitch == b.slice_pitch;
}

static ferry_status add_source_part(const box *part, region from, void *argument)
{
    loading *load = argument;
    const box *whole = &load->source->addressed;
    meet(load, part, from.space);
    if (same_layout(*whole, load->to.memory.box)) {
        endpoint to = load->to;
        to.memory.box = *part;
        to.memory.box.offset = load->to.memory.box.offset + (part->offset - whole->offset);
        return transfer_task_add(load->work, &(transfer){to, {from, NULL}});
    }
    for (size_t i = 0; i < part->height * part->depth; i++)
        TRY(add_run(load, box_rank(whole, box_row(part, i).offset),
                    (region){from.space, from.handle, box_row(&from.box, i)}));
    return FERRY_OK;
}

static ferry_status add_parcel(loading *load)
{
    const claim *source = load->source;
    load->to = load->target ? (endpoint){load->target->memory, NULL} : load->parcel->to.at;
    if (source && !source->holder) {
        VECTOR_EACH (part, &source->parts)
            TRY(replica_visit(source->buffer, part, add_source_part, load));
        return FERRY_OK;
    }
    transfer move = {load->to, source ? (endpoint){source->memory, NULL} : load->parcel->from.at};
    if (!transfer_file_end(&move)->file)
        meet(load, source ? &source->accessed : NULL, move.from.memory.space);
    return transfer_task_add(load->work, &move);
}

static ferry_status add_parcels(const manifest *list, const claim *next, transfer_task *work)
{
    loading load = {.work = work};
    VECTOR_EACH (each, &list->parcels) {
        load.parcel = each;
        load.target = each->to.buffer ? next++ : NULL;
        load.source = each->from.buffer ? next++ : NULL;
        TRY(add_parcel(&load));
    }
    transfer_task_route(work);
    return FERRY_OK;
}

ferry_status shipment_plan_plain(const manifest *list, transfer_task *work)
{
    return add_parcels(list, NULL, work);
}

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

static ferry_status blame(const manifest *list, size_t claim_index, ferry_status status)
{
    const parcel *each = list->parcels.items;
    for (size_t passed = 0;
         (passed += (size_t) !!each->to.buffer + !!each->from.buffer) <= claim_index;)
        each++;
    return manifest_blame(list, each->index, status);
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
    return load->op.culprit ? blame(list, (size_t)(load->op.culprit - load->claims.items), status)
                            : status;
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
        status = add_parcels(list, load->claims.items, &load->work);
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
