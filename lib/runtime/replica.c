#include "runtime/replica.h"

#include "runtime/reaper.h"

#include <stdlib.h>

typedef struct replica {
    struct replica *next;
    const site *site;
    range_map segments;
} replica;

/* Copies a list of segments into the one that replaces them. */
typedef struct merge_task {
    task task;
    segment into;
    size_t count;
    segment parts[];
} merge_task;

/* Host pages that the host uses first are probably meant for the context's first GPU. */
static site *host_pages_site(const ferry_buffer *buffer, site *user)
{
    ferry_context *context = buffer->context;
    if (buffer->near)
        return buffer->near;
    for (unsigned i = 1; user == context_host(context) && i < context->site_count; i++)
        if (context->sites[i]->space.pin_domain && !context->sites[i]->space.lost)
            return context->sites[i];
    return user;
}

static ferry_status create_host(ferry_buffer *buffer, site *near)
{
    host_replica *host = &buffer->host;
    if (buffer->size > WHOLE_REPLICA) {
        TRY(pages_reserve(&buffer->context->force, near->space.node, buffer->size, &host->pages));
        host->base = host->pages->base;
    } else {
        TRY(take_block(buffer->context, near->host_pool, buffer->size, &host->block));
        host->base = host->block->handle;
        host->pages = host->block->pages;
    }
    return FERRY_OK;
}

ferry_status replica_back_host(ferry_buffer *buffer, site *user, const box *shape)
{
    const host_replica *host = &buffer->host;
    if (!host->base)
        TRY(create_host(buffer, host_pages_site(buffer, user)));
    if (host->block || !host->pages)
        return FERRY_OK;
    return pages_commit(host->pages, shape->offset, box_span(shape).width);
}

bool replica_pin_host(ferry_buffer *buffer, site *user, const box *shape)
{
    const host_replica *host = &buffer->host;
    char *start = host->base + shape->offset;
    size_t bytes = box_span(shape).width;
    if (!host->pages)
        return pin_covers(&user->space, start, bytes);
    return pages_try_pin(host->pages, &user->space, (size_t)(start - host->pages->base), bytes);
}

region replica_host_region(const ferry_buffer *buffer, const box *shape)
{
    return (region){NULL, buffer->host.base, *shape};
}

static replica *find_replica(ferry_buffer *buffer, const site *where)
{
    replica *found = buffer->replicas;
    while (found && found->site != where)
        found = found->next;
    return found;
}

static ferry_status find_or_add_replica(ferry_buffer *buffer, const site *where, replica **found)
{
    if ((*found = find_replica(buffer, where)))
        return FERRY_OK;
    if (!(*found = malloc(sizeof **found)))
        return fail_no_memory();
    **found = (replica){.next = buffer->replicas, .site = where};
    buffer->replicas = *found;
    return FERRY_OK;
}

segment *replica_segment_from(ferry_buffer *buffer, const site *where, size_t offset)
{
    const replica *found = find_replica(buffer, where);
    return found ? (segment *)range_map_from(&found->segments, offset) : NULL;
}

segment *replica_segment_over(ferry_buffer *buffer, const site *where, const box *shape)
{
    segment *part = replica_segment_from(buffer, where, shape->offset);
    return part && part->range.begin <= shape->offset && part->range.end >= box_end(shape) ? part
                                                                                           : NULL;
}

region segment_region(const segment *part, const box *shape)
{
    region found = {part->memory.space, part->memory.handle, *shape};
    found.box.offset = part->memory.box.offset + (shape->offset - part->range.begin);
    return found;
}

void segment_destroy(void *part)
{
    pool_give(((segment *)part)->block);
    free(part);
}

static ferry_status create_segment(site *where, range extent, segment **created)
{
    block *backing = NULL;
    size_t bytes = extent.end - extent.begin;
    TRY(take_block(where->context, where->device_pool, bytes, &backing));
    if (!(*created = malloc(sizeof **created))) {
        pool_give(backing);
        return fail_no_memory();
    }
    **created = (segment){.range = extent,
                          .memory = {&where->space, backing->handle, box_range(0, bytes)},
                          .block = backing};
    return FERRY_OK;
}

static ferry_status run_merge(task *self, lane *on)
{
    const merge_task *work = (merge_task *)self;
    for (const segment *part = work->parts; part < work->parts + work->count; part++) {
        box extent = box_range(part->range.begin, part->memory.box.width);
        TRY(space_copy(on->space, on->stream, segment_region(&work->into, &extent), part->memory));
        hub_count(&site_of(on->space)->context->hub, FERRY_ROUTE_DIRECT, extent.width);
    }
    return FERRY_OK;
}

static ferry_status submit_merge(ferry_buffer *buffer, const replica *copy, const segment *into,
                                 size_t count, lane *on, stamp *merged)
{
    size_t bytes = sizeof(merge_task) + count * sizeof(segment);
    merge_task *work = malloc(bytes);
    if (!work)
        return fail_no_memory();
    *work = (merge_task){.task = {.bytes = bytes, .run = run_merge}, .into = *into};
    RANGE_MAP_EACH (node, &copy->segments, into->range.begin, into->range.end)
        work->parts[work->count++] = *(segment *)node;

    use moved = {&buffer->tracker.map, box_range(into->range.begin, into->memory.box.width),
                 copy->site->storage, USE_MOVE};
    ferry_status status = submit_uses(on, &work->task, &moved, 1, merged);
    free(work);
    return status;
}

static void retire_segments(ferry_buffer *buffer, replica *copy, range extent, stamp merged)
{
    for (range *node;
         (node = range_map_from(&copy->segments, extent.begin)) && node->begin < extent.end;) {
        segment *old = (segment *)node;
        range_map_remove(&copy->segments, node);
        old->merged = true;
        if (!old->leases)
            reap_after(buffer->context, merged, segment_destroy, old);
    }
}

static range window_for(const ferry_buffer *buffer, const box *shape)
{
    if (buffer->contiguous || buffer->size <= WHOLE_REPLICA)
        return (range){.begin = 0, .end = buffer->size};
    return (range){.begin = round_down(shape->offset, GRANULE),
                   .end = min_size(round_up(box_end(shape), GRANULE), buffer->size)};
}

ferry_status replica_back_device(ferry_buffer *buffer, site *where, const box *shape, lane *on)
{
    if (replica_segment_over(buffer, where, shape))
        return FERRY_OK;
    replica *copy = NULL;
    TRY(find_or_add_replica(buffer, where, &copy));
    range window = window_for(buffer, shape), extent = window;
    size_t in_the_way = 0;
    RANGE_MAP_EACH (node, &copy->segments, window.begin, window.end) {
        extent.begin = min_size(extent.begin, node->begin);
        extent.end = max_size(extent.end, node->end);
        in_the_way++;
    }

    if (in_the_way && !on)
        TRY(site_service_lane(where, &on));
    segment *made = NULL;
    stamp merged = {0};
    TRY(create_segment(where, extent, &made));
    ferry_status status =
        in_the_way ? submit_merge(buffer, copy, made, in_the_way, on, &merged) : FERRY_OK;
    if (status != FERRY_OK) {
        segment_destroy(made);
        return status;
    }
    retire_segments(buffer, copy, extent, merged);
    range_map_insert(&copy->segments, &made->range);
    return FERRY_OK;
}

ferry_status replica_wrap(ferry_buffer *buffer, const region *memory)
{
    if (!memory->space) {
        buffer->host.base = region_address(memory);
        return FERRY_OK;
    }
    replica *copy = NULL;
    TRY(find_or_add_replica(buffer, site_of(memory->space), &copy));
    segment *whole = malloc(sizeof *whole);
    if (!whole)
        return fail_no_memory();
    *whole = (segment){.range = {.begin = 0, .end = buffer->size}, .memory = *memory};
    range_map_insert(&copy->segments, &whole->range);
    return FERRY_OK; /* NOLINT(clang-analyzer-unix.Malloc): the map holds it */
}

void replica_destroy_all(ferry_buffer *buffer)
{
    for (replica *copy; (copy = buffer->replicas);) {
        buffer->replicas = copy->next;
        for (range *node = range_map_take_all(&copy->segments), *next; node; node = next) {
            next = node->next;
            segment_destroy(node);
        }
        free(copy);
    }
    pin_release(buffer->host.pins);
    if (buffer->host.block)
        pool_give(buffer->host.block);
    else
        pages_destroy(buffer->host.pages);
    buffer->host = (host_replica){0};
}
