/* Leases on the host and on devices. One that lasts is used and ended by whichever thread comes. */
#include "model/step.h"

#include <stdlib.h>

static ferry_status map(step *now, loan *made)
{
    if (made->queue)
        return ferry_map_on(made->queue, made->view, made->mode, &made->lease);
    return (one_in(&now->luck, 2) ? ferry_map : ferry_map_async)(made->view, made->mode,
                                                                 &made->lease);
}

/* OpenCL has no address for host pages, so a lease there is always in the device's own memory. */
static memory_set memory_of(const step *now, const loan *made)
{
    const station *on = now->slot->on;
    if (!made->queue)
        return HOST_MEMORY;
    return on->hardware->backend == FERRY_BACKEND_OPENCL ? on->own
                                                         : on->works_in[now->to.store->placement];
}

/* Nothing else may use the bytes meanwhile, so the model can count them as written at once. */
static bool begin_loan(step *now, loan *place)
{
    loan made = {.view = now->to.view, .mode = (ferry_mode)one_to(&now->luck, FERRY_READ_WRITE)};
    made.queue = one_in(&now->luck, 2) ? now->queue : NULL;
    now->world->leases_begun++;
    now->leases_ended++; /* its own is no excuse for a lack of memory */
    if (!accepted(now, refusals_of(&now->to, made.mode), map(now, &made))) {
        now->world->leases_ended++;
        return false;
    }
    note_use_in(now, &now->to, made.mode, memory_of(now, &made));
    ferry_queue_retain(made.queue);
    *place = made;
    return true;
}

static void use_on_host(step *now, shadow *model, const loan *held)
{
    MUST(ferry_lease_wait(held->lease));
    uint8_t *first = ferry_lease_pointer(held->lease);
    if ((held->mode & FERRY_READ) || held->used)
        shadow_compare(model, held->view, first, held->view);
    if (!(held->mode & FERRY_WRITE))
        return;
    for (size_t row = 0; row < row_count(held->view); row++)
        any_bytes(&now->luck, first + row_start(held->view, row), held->view.width);
    shadow_set(model, held->view, first, held->view);
}

static void use_on_device(step *now, shadow *model, const loan *held)
{
    ferry_view view = held->view;
    ferry_view leased = ferry_plain_box(ferry_lease_pointer(held->lease), view.width, view.height,
                                        view.depth, view.row_pitch, view.slice_pitch);
    size_t bytes = ferry_view_bytes(view);
    uint8_t *packed = allocate(bytes, 1);
    if ((held->mode & FERRY_READ) || held->used) {
        MUST(ferry_copy_out(held->queue, packed, leased, NULL));
        shadow_compare(model, view, packed, packed_like(view));
        count_up(&now->world->due_bytes, bytes);
    }
    if (held->mode & FERRY_WRITE) {
        any_bytes(&now->luck, packed, bytes);
        MUST(ferry_copy_in(held->queue, leased, packed, NULL));
        shadow_set(model, view, packed, packed_like(view));
        count_up(&now->world->due_bytes, bytes);
        /* If its window was merged into another meanwhile, the bytes follow it. */
        count_up(&now->world->excused_bytes, now->world->is.windowed ? bytes : 0);
    }
    free(packed);
}

static void use_loan(step *now, store *lender, loan *held)
{
    (held->queue ? use_on_device : use_on_host)(now, &lender->model, held);
    held->used = true;
}

/* A reader may leave without a look, and so before its bytes have come. */
static void end_loan(step *now, store *lender, loan *held)
{
    if (held->mode != FERRY_READ || !one_in(&now->luck, 4))
        use_loan(now, lender, held);
    ferry_queue_release(held->queue);
    ferry_lease_release(held->lease);
    now->world->leases_ended++;
    *held = (loan){0};
}

void end_loans(step *now, zone *lent)
{
    for (size_t i = 0; i < COUNT(lent->loans); i++)
        if (lent->loans[i].lease)
            end_loan(now, lent->store, &lent->loans[i]);
}

/* It ends the zone's lasting leases too, so that most zones have none. */
void do_brief_lease(step *now)
{
    loan brief;
    if (begin_loan(now, &brief))
        end_loan(now, now->to.store, &brief);
    end_loans(now, now->to.zone);
}

void do_lasting_lease(step *now)
{
    loan *place = &now->to.zone->loans[below(&now->luck, COUNT(now->to.zone->loans))];
    if (place->lease)
        end_loan(now, now->to.store, place);
    else if (begin_loan(now, place) && one_in(&now->luck, 2))
        use_loan(now, now->to.store, place);
}
