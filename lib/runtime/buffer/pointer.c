#include "runtime/buffer/pointer.h"

#include "memory/addresses.h"
#include "runtime/buffer/buffer.h"

#define PAGE (4 * KIB)

static pointee found_in(space *holder, size_t begin, size_t end, const void *pointer, size_t bytes)
{
    region memory = {holder, (void *)begin, box_range((size_t)pointer - begin, bytes)};
    return (pointee){.memory = memory, .begin = begin, .end = end, .origin = begin};
}

static ferry_status refuse_overrun(const void *pointer, size_t bytes, size_t left)
{
    return fail(FERRY_OUT_OF_RANGE,
                "%zu bytes at %p run past the end of the allocation, which has %zu from there",
                bytes, pointer, left);
}

/* A driver would refuse such a copy, but a kernel would fault. Mappings may continue each other. */
static ferry_status check_end(const backend *ops, const location *place, const char *pointer,
                              size_t bytes)
{
    if (place->end && (size_t)pointer + bytes > place->end &&
        ops->locate(pointer + bytes - 1).kind != place->kind)
        return refuse_overrun(pointer, bytes, place->end - (size_t)pointer);
    return FERRY_OK;
}

static ferry_status ask_driver(ferry_context *context, ferry_backend id, const void *pointer,
                               size_t bytes, pointee *found)
{
    const ferry_backend_info *listed = &context->catalogs[id].info;
    location place = backend_get(id)->locate(pointer);
    if (place.kind == FERRY_MEMORY_PAGEABLE)
        return FERRY_OK;
    size_t begin = place.end ? place.begin : (size_t)pointer, end = max_size(place.end, begin);
    if (place.kind == FERRY_MEMORY_PINNED) {
        *found = found_in(NULL, begin, end, pointer, bytes);
        found->pageable = (size_t)pointer + bytes > end;
        return FERRY_OK;
    }
    if (place.ordinal >= listed->hardware_count)
        return fail(FERRY_NO_ROUTE, "%p is on a device that this context does not have", pointer);
    site *where = NULL;
    TRY(check_end(backend_get(id), &place, pointer, bytes));
    TRY(context_site(context, hardware_of(listed->hardware[place.ordinal]), &where));
    if (place.owner && place.owner != where->space.driver)
        return fail(FERRY_NO_ROUTE,
                    "%p is of a driver context of the program's own, where Ferry's kernels would "
                    "fault; allocate it in the primary context",
                    pointer);
    *found = found_in(&where->space, begin, end, pointer, bytes);
    found->managed = place.kind == FERRY_MEMORY_MANAGED;
    return FERRY_OK;
}

static ferry_status ask_drivers(ferry_context *context, const void *pointer, size_t bytes,
                                pointee *found)
{
    size_t at = (size_t)pointer;
    *found = found_in(NULL, at, round_down(at, PAGE) + PAGE, pointer, bytes);
    found->pageable = true;
    for (ferry_backend id = FERRY_BACKEND_HOST; id < BACKEND_LIMIT; id++) {
        const catalog *known = &context->catalogs[id];
        if (known->ready && known->info.hardware_count && backend_get(id)->locate)
            TRY(ask_driver(context, id, pointer, bytes, found));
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
        return refuse_overrun(pointer, bytes, entry.memory.box.width);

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
    *found = (pointee){.memory = entry.memory,
                       .pages = entry.pages,
                       .pageable = entry.pages && entry.pages->machine != context->machine,
                       .managed = entry.managed,
                       .begin = entry.range.begin,
                       .end = (size_t)pointer + entry.memory.box.width,
                       .origin = (size_t)pointer - entry.memory.box.offset};
    found->memory.box = box_range(entry.memory.box.offset, bytes);
    return FERRY_OK;
}

ferry_status pointer_resolve_view(ferry_context *context, const ferry_view *view, pointee *last,
                                  region *memory)
{
    box shape;
    TRY(view_check_any(view, context, &shape));
    *memory = (region){0};
    if (!shape.width)
        return FERRY_OK;
    size_t start = (size_t)view->plain + shape.offset, bytes = box_span(&shape).width;
    if (start < last->begin || start >= last->end || bytes > last->end - start)
        TRY(pointer_resolve(context, (const void *)start, bytes, last));
    shape.offset = start - last->origin;
    *memory = (region){last->memory.space, last->memory.handle, shape};
    return FERRY_OK;
}
