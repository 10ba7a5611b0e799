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
    range discarded; /* is not copied */
    size_t count;
    segment parts[];
} merge_task;

site *replica_latest_device(const ferry_buffer *buffer)
{
    return buffer->replicas ? (site *)buffer->replicas->site : NULL;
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

static ferry_status carry_over(lane *on, const segment *into, const segment *from, size_t begin,
                               size_t end)
{
    if (begin >= end)
        return FERRY_OK;
    box kept = box_range(begin, end - begin);
    TRY(space_copy(on->space, on->stream, segment_region(into, &kept),
                   segment_region(from, &kept)));
    hub_count(&site_of(on->space)->context->hub, FERRY_ROUTE_DIRECT, kept.width);
    return FERRY_OK;
}

static ferry_status run_merge(task *self, lane *on)
{
    const merge_task *work = (merge_task *)self;
    for (const segment *part = work->parts; part < work->parts + work->count; part++) {
        const range *all = &part->range, *skip = &work->discarded;
        TRY(carry_over(on, &work->into, part, all->begin, min_size(all->end, skip->begin)));
        TRY(carry_over(on, &work->into, part, max_size(all->begin, skip->end), all->end));
    }
    return FERRY_OK;
}

/* Takes the segments in the new one's way out of the replica, and queues their copy into it. */
static ferry_status merge_into(ferry_buffer *buffer, replica *copy, size_t count, range discarded,
                               lane *on, merger *merge)
{
    const segment *into = merge->into;
    size_t bytes = sizeof(merge_task) + count * sizeof(segment);
    merge_task *work = malloc(bytes);
    if (!work)
        return fail_no_memory();
    *work = (merge_task){
        .task = {.bytes = bytes, .run = run_merge}, .into = *into, .discarded = discarded};
    while (work->count < count) {
        range *node = range_map_from(&copy->segments, into->range.begin);
        range_map_remove(&copy->segments, node);
        node->next = merge->replaced;
        merge->replaced = node;
        work->parts[work->count++] = *(segment *)node;
    }
    use moved = {&buffer->tracker.map, box_range(into->range.begin, into->memory.box.width),
                 copy->site->storage, USE_MOVE};
    ferry_status status = submit_uses(on, &work->task, &moved, 1, &merge->done);
    free(work);
    return status;
}

static void retire(ferry_buffer *buffer, segment *old, stamp last_use)
{
    old->merged = true;
    if (!old->leases)
        reap_after(buffer->context, last_use, segment_destroy, old);
}

void replica_settle(ferry_buffer *buffer, merger *merge, bool keep)
{
    range_map *segments = &find_replica(buffer, site_of(merge->into->memory.space))->segments;
    if (!keep) {
        if (range_map_at(segments, merge->into->range.begin) == &merge->into->range)
            range_map_remove(segments, &merge->into->range);
        retire(buffer, merge->into, merge->done);
    }
    for (range *node; (node = merge->replaced);) {
        merge->replaced = node->next;
        if (keep)
            retire(buffer, (segment *)node, merge->done);
        else
            range_map_insert(segments, node);
    }
}

static range window_for(const ferry_buffer *buffer, const box *shape)
{
    if (buffer->contiguous || buffer->size <= WHOLE_REPLICA)
        return (range){.begin = 0, .end = buffer->size};
    return (range){.begin = round_down(shape->offset, GRANULE),
                   .end = min_size(round_up(box_end(shape), GRANULE), buffer->size)};
}

ferry_status replica_back_device(ferry_buffer *buffer, site *where, const box *shape, lane *on,
                                 merger *tentative)
{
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
    merger merge = {0};
    range discarded = {.begin = tentative ? shape->offset : 0,
                       .end = tentative ? box_end(shape) : 0};
    TRY(create_segment(where, extent, &merge.into));
    ferry_status status =
        in_the_way ? merge_into(buffer, copy, in_the_way, discarded, on, &merge) : FERRY_OK;
    if (status == FERRY_OK)
        range_map_insert(&copy->segments, &merge.into->range);
    if (status == FERRY_OK && tentative)
        *tentative = merge;
    else
        replica_settle(buffer, &merge, status == FERRY_OK);
    return status;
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
    host_replica_destroy(&buffer->host);
}
