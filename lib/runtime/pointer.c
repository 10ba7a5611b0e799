#include "runtime/pointer.h"

#include "base/options.h"
#include "memory/addresses.h"

static ferry_status ask_drivers(ferry_context *context, const void *pointer, size_t bytes,
                                pointee *found)
{
    *found = (pointee){.memory = region_on_host(pointer, bytes), .pageable = true};
    for (ferry_backend id = FERRY_BACKEND_HOST; id < BACKEND_LIMIT; id++) {
        const catalog *known = &context->catalogs[id];
        if (!known->ready || !known->info.hardware_count || !backend_get(id)->locate)
            continue;
        location place = backend_get(id)->locate(pointer);
        found->pageable &= place.reach < bytes && place.kind != ON_DEVICE;
        if (place.kind != ON_DEVICE)
            continue;
        if (place.ordinal >= known->info.hardware_count)
            return fail(FERRY_NO_ROUTE, "%p is on a device that this context does not have",
                        pointer);
        site *where = NULL;
        TRY(context_site(context, hardware_of(known->info.hardware[place.ordinal]), &where));
        found->memory.space = &where->space;
    }
    return FERRY_OK;
}

ferry_status pointer_resolve(ferry_context *context, const void *pointer, size_t bytes,
                             pointee *found)
{
    if (bytes > SIZE_MAX - (size_t)pointer)
        return fail(FERRY_OUT_OF_RANGE, "%zu bytes at %p run past the end of all addresses", bytes,
                    pointer);
    address entry;
    if (!address_find(pointer, &entry))
        return ask_drivers(context, pointer, bytes, found);
    if (bytes > entry.memory.box.width)
        return fail(FERRY_OUT_OF_RANGE,
                    "%zu bytes at %p run past the end of the allocation, which has %zu from there",
                    bytes, pointer, entry.memory.box.width);

    space *holder = entry.memory.space;
    if (holder && site_of(holder)->context != context) {
        if (!holder->ops->has_pointers ||
            context_catalog(context, holder->hardware->info.backend)->unavailable)
            return fail(FERRY_NO_ROUTE,
                        "%p is device memory of another context, which this one cannot reach",
                        pointer);
        TRY(ask_drivers(context, pointer, bytes, found));
        found->pageable = true;
        return FERRY_OK;
    }
    bool foreign = entry.pages && entry.pages->machine != context->machine;
    *found = (pointee){.memory = entry.memory, .pages = entry.pages, .pageable = foreign};
    found->memory.box = box_range(entry.memory.box.offset, bytes);
    return FERRY_OK;
}

void pointer_meet(const pointee *end, space *device)
{
    if (end->pages && device)
        pages_try_pin(end->pages, device, (size_t)(region_address(&end->memory) - end->pages->base),
                      end->memory.box.width);
}

void pointer_bounce(ferry_queue *queue, pointee *from)
{
    size_t bytes = from->memory.box.width;
    if (!from->pageable || from->memory.space || bytes > SMALL_TRANSFER ||
        !queue->site->space.pin_domain)
        return;
    void *copy = bounce_begin(&queue->bounce, queue->site, region_address(&from->memory), bytes);
    if (copy)
        *from = (pointee){.memory = region_on_host(copy, bytes), .bounced = true};
}

transfer_task pointer_task(ferry_queue *queue, const transfer *move, const pointee *from)
{
    route way = route_of(move);
    if (from->bounced && move->to.memory.space)
        way.kind = FERRY_ROUTE_STAGED;
    return transfer_task_for(&queue->site->space, move, way);
}

void pointer_unbounce(ferry_queue *queue, const pointee *from, stamp reader)
{
    if (from->bounced)
        bounce_end(&queue->bounce, reader);
}

static ferry_status resolve_ends(ferry_queue *queue, const void *to, const void *from, size_t bytes,
                                 pointee *target, pointee *source)
{
    TRY(pointer_resolve(queue->context, to, bytes, target));
    TRY(pointer_resolve(queue->context, from, bytes, source));
    const region *a = &target->memory, *b = &source->memory;
    bool same_object = a->space == b->space && a->handle == b->handle;
    size_t first = same_object ? a->box.offset : (size_t)to,
           second = same_object ? b->box.offset : (size_t)from;
    if (first < second + bytes && second < first + bytes)
        return fail(FERRY_INVALID_ARGUMENT, "the %zu bytes at %p overlap those at %p", bytes, to,
                    from);
    pointer_meet(target, b->space);
    pointer_meet(source, a->space);
    return FERRY_OK;
}

ferry_status ferry_memcpy(ferry_queue *queue, void *to, const void *from, size_t bytes)
{
    REQUIRE(queue);
    TRY(queue_enter(queue));
    if (!bytes)
        return FERRY_OK;
    REQUIRE(to);
    REQUIRE(from);
    pointee target, source;
    TRY(resolve_ends(queue, to, from, bytes, &target, &source));
    if (target.pageable || source.pageable)
        TRY(thread_check_may_block());
    if (target.memory.space == &queue->site->space)
        pointer_bounce(queue, &source);

    transfer move = transfer_between(target.memory, source.memory);
    ticket entry = {.queue = queue, .waits = target.pageable || source.pageable};
    transfer_task work = pointer_task(queue, &move, &source);
    ferry_status status = ticket_submit(&entry, &work.task, NULL);
    pointer_unbounce(queue, &source, entry.at);
    return status == FERRY_OK ? ticket_finish(&entry) : status;
}

ferry_status ferry_memcpy_route(ferry_queue *queue, const void *to, const void *from, size_t bytes,
                                ferry_route_info *info)
{
    REQUIRE(queue);
    REQUIRE(to);
    REQUIRE(from);
    REQUIRE(info);
    TRY(process_check());
    pointee target, source;
    TRY(resolve_ends(queue, to, from, max_size(bytes, 1), &target, &source));
    transfer move = transfer_between(target.memory, source.memory);
    ferry_route_info found = hub_describe(&queue->context->hub, route_of(&move));
    return info_write(info, &found, sizeof found);
}
