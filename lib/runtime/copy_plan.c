#include "runtime/copy_plan.h"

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
    parcel_claims claims;
    endpoint to;
} loading;

/* Pins both ends of the current parcel for each other, given part of its source. */
static void meet(loading *load, const box *source_part, space *from)
{
    space *to = load->to.memory.space;
    if (!to == !from)
        return;
    const claim *on_host = to ? load->claims.source : load->claims.target;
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
    const box *whole = &load->claims.source->addressed;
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
    const claim *source = load->claims.source;
    load->to =
        load->claims.target ? (endpoint){load->claims.target->memory, NULL} : load->parcel->to.at;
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

ferry_status copy_plan(const manifest *list, const claim *claims, transfer_task *work)
{
    loading load = {.work = work};
    VECTOR_EACH (each, &list->parcels) {
        load.parcel = each;
        load.claims = parcel_take_claims(each, &claims);
        TRY(add_parcel(&load));
    }
    transfer_task_route(work);
    return FERRY_OK;
}
