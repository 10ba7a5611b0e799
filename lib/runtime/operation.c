#include "runtime/operation.h"

#include "runtime/placement.h"
#include "runtime/refresh.h"

/* A buffer that has crossed queues is fenced for this many operations, unless it crosses again. */
#define EAGER_OPERATIONS 8

ferry_status claim_view(claim *made, const ferry_view *view, const ferry_context *context,
                        ferry_mode mode, purpose why)
{
    box shape;
    TRY(view_check(view, context, &shape));
    *made = (claim){.buffer = view->buffer,
                    .addressed = shape,
                    .accessed = shape,
                    .mode = mode,
                    .purpose = why};
    return FERRY_OK;
}

void operation_init(operation *op, ticket entry, claim *claims, size_t count)
{
    op->ticket = entry;
    op->claims = claims;
    op->claim_count = count;
    op->file = NULL;
    op->accepted = false;
    op->site = entry.queue ? entry.queue->site : context_host(claims[0].buffer->context);
    op->lock_count = op->use_count = 0;
    dependencies_init(&op->waits);
}

static lane *lane_for(const operation *op)
{
    return op->ticket.queue ? op->ticket.queue->lane : NULL;
}

/* Keeps the locks in the order of their addresses, in which every operation takes them. */
static void add_lock(operation *op, tracker *added)
{
    for (size_t i = 0; i < op->lock_count; i++)
        if (op->locks[i] == added)
            return;
    size_t at = op->lock_count++;
    for (; at > 0 && (uintptr_t)op->locks[at - 1] > (uintptr_t)added; at--)
        op->locks[at] = op->locks[at - 1];
    op->locks[at] = added;
}

static void lock_all(operation *op)
{
    for (size_t i = 0; i < op->claim_count; i++)
        add_lock(op, &op->claims[i].buffer->tracker);
    if (op->file)
        add_lock(op, op->file);
    for (size_t i = 0; i < op->lock_count; i++)
        pthread_mutex_lock(&op->locks[i]->lock);
}

void operation_end(operation *op)
{
    for (claim *each = op->claims; each < op->claims + op->claim_count; each++)
        if (each->merge.into)
            replica_settle(each->buffer, &each->merge, op->accepted);
    while (op->lock_count)
        pthread_mutex_unlock(&op->locks[--op->lock_count]->lock);
    dependencies_free(&op->waits);
}

static ferry_status check(claim *each, uint64_t lost)
{
    if (each->buffer->detached)
        return fail(FERRY_INVALID_ARGUMENT,
                    "the buffer is detached from its memory; it can only be released");
    if (each->purpose == FOR_WRAPPED && each->mode == FERRY_READ && each->buffer->lease_count)
        return fail(FERRY_BUSY, "the buffer is leased; release its leases first");
    return coherence_check(&each->buffer->tracker.map, &each->accessed, each->mode, lost,
                           &each->current);
}

static bool is_current_in(const claim *each, site *where)
{
    return (each->current & STORAGE_BIT(where->storage)) &&
           (site_is_host(where) || replica_segment_over(each->buffer, where, &each->addressed));
}

/* The device's own memory if it will do, since a copy within it is the fastest. */
static site *current_source(const operation *op, const claim *each)
{
    ferry_context *context = op->site->context;
    if (!site_is_host(op->site) && is_current_in(each, op->site))
        return op->site;
    for (unsigned i = 0; i < context->site_count; i++)
        if (is_current_in(each, context->sites[i]))
            return context->sites[i];
    return NULL;
}

static ferry_status choose_holder(const operation *op, claim *each)
{
    ferry_buffer *buffer = each->buffer;
    site *user = op->site;
    each->holder = each->purpose == FOR_WRAPPED  ? buffer->home
                   : each->purpose == FOR_SOURCE ? current_source(op, each)
                                                 : NULL;
    if (each->holder)
        return FERRY_OK;

    each->holder = user;
    bool can_point = each->purpose != FOR_LEASE || user->space.ops->has_pointers;
    if (can_point && placement_prefers_alias(buffer, user, box_bytes(&each->addressed))) {
        TRY(replica_back_host(buffer, user, &each->addressed));
        if (replica_pin_host(buffer, user, &each->addressed))
            each->holder = context_host(user->context);
    }
    return FERRY_OK;
}

static bool is_sole_claim(const operation *op, const claim *each)
{
    for (const claim *other = op->claims; other < op->claims + op->claim_count; other++)
        if (other != each && other->buffer == each->buffer)
            return false;
    return true;
}

static ferry_status make_segment(const operation *op, claim *each)
{
    bool sole = is_sole_claim(op, each);
    bool overwrites =
        each->mode == FERRY_WRITE && box_bytes(&each->accessed) == box_span(&each->addressed).width;
    backing need = {.shape = &each->addressed,
                    .on = each->holder == op->site ? lane_for(op) : NULL,
                    .may_split = sole && !each->buffer->lease_count,
                    .tentative = sole && overwrites ? &each->merge : NULL};
    return replica_back_device(each->buffer, each->holder, &need);
}

static ferry_status find_memory(const operation *op, claim *each)
{
    TRY(choose_holder(op, each));
    if (site_is_host(each->holder))
        return replica_back_host(each->buffer, op->site, &each->addressed);
    if (!replica_segment_over(each->buffer, each->holder, &each->addressed))
        TRY(make_segment(op, each));
    segment_note_use(replica_segment_over(each->buffer, each->holder, &each->addressed),
                     &each->addressed);
    return FERRY_OK;
}

/* A backend may need the whole allocation to itself when a kernel uses a part of it. */
static void add_uses(operation *op, claim *each)
{
    atlas *map = &each->buffer->tracker.map;
    unsigned storage = each->holder->storage;
    op->uses[op->use_count++] = (use){map, each->accessed, storage, (use_kind)each->mode};
    if (each->purpose == FOR_KERNEL && each->segment && each->memory.box.offset &&
        op->site->space.ops->kernels_claim_allocations)
        op->uses[op->use_count++] =
            (use){map, box_range(each->segment->origin, each->segment->memory.box.width), storage,
                  each->mode & FERRY_WRITE ? USE_CLAIM : USE_OBSERVE};
}

static ferry_status make_current(operation *op, claim *each)
{
    ferry_buffer *buffer = each->buffer;
    if (!(each->current & STORAGE_BIT(each->holder->storage))) {
        buffer->tracker.eager = EAGER_OPERATIONS;
        TRY(refresh(buffer, each->holder, &each->accessed, lane_for(op)));
    }
    each->segment = site_is_host(each->holder)
                        ? NULL
                        : replica_segment_over(buffer, each->holder, &each->addressed);
    each->memory = each->segment ? segment_region(each->segment, &each->addressed)
                                 : replica_host_region(buffer, &each->addressed);
    add_uses(op, each);
    return FERRY_OK;
}

/* All claims take each step before any takes the next: one's memory may be merged for another. */
static ferry_status stage(operation *op)
{
    claim *first = op->claims, *end = first + op->claim_count;
    uint64_t lost = context_lost(op->site->context);
    TRY(space_check(&op->site->space));
    for (claim *each = first; each < end; each++)
        TRY(check(each, lost));
    for (claim *each = first; each < end; each++)
        if (each->addressed.width)
            TRY(find_memory(op, each));
    for (claim *each = first; each < end; each++)
        if (each->addressed.width)
            TRY(make_current(op, each));
    if (op->file)
        op->uses[op->use_count++] = op->file_use;
    return coherence_prepare(op->uses, op->use_count, &op->waits);
}

static void notice_crossing(operation *op)
{
    bool crosses = false;
    for (size_t i = 0; i < op->waits.count; i++)
        crosses |= lane_of(op->waits.items[i].on) != lane_for(op);
    for (size_t i = 0; crosses && i < op->lock_count; i++)
        op->locks[i]->eager = EAGER_OPERATIONS;
}

ferry_status operation_begin(operation *op)
{
    lock_all(op);
    ferry_status status = stage(op);
    if (status == FERRY_OK)
        notice_crossing(op);
    else
        operation_end(op);
    return status;
}

void operation_accept(operation *op)
{
    op->accepted = true;
    for (const claim *each = op->claims; each < op->claims + op->claim_count; each++) {
        if (each->purpose == FOR_SOURCE || !each->holder)
            continue;
        placement_note_use(each->buffer, op->site);
        if (site_is_host(each->holder) && !site_is_host(op->site))
            hub_count(&op->site->context->hub, FERRY_ROUTE_ALIAS, 0);
    }
}

ferry_status operation_submit(operation *op, task *work)
{
    for (size_t i = 0; i < op->lock_count; i++) {
        work->fenced |= op->locks[i]->eager > 0;
        op->locks[i]->eager -= op->locks[i]->eager > 0;
    }
    ferry_status status = ticket_submit(&op->ticket, work, &op->waits);
    if (status == FERRY_OK) {
        coherence_commit(op->uses, op->use_count, op->ticket.at);
        operation_accept(op);
    }
    operation_end(op);
    return status;
}

ferry_status operation_run(operation *op, task *work)
{
    TRY(operation_submit(op, work));
    return ticket_finish(&op->ticket);
}
