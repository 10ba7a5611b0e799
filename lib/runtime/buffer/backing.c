#include "runtime/buffer/backing.h"

#include "runtime/context/deferred_free.h"
#include "runtime/submit/copy_command.h"
#include "runtime/submit/submit.h"

#include <assert.h>
#include <stdlib.h>

/* A byte's address and its offset agree modulo this, so an aligned view is aligned everywhere. */
#define ALIGNMENT (4 * KIB)

enum {
    LOWER,
    UPPER
};

static range between(size_t begin, size_t end)
{
    return (range){.begin = begin, .end = end};
}

static range common(range a, range b)
{
    return between(max_size(a.begin, b.begin), min_size(a.end, b.end));
}

static ferry_status add_copy(copy_payload *copy, const segment *into, const segment *from,
                             range extent)
{
    if (!range_length(extent))
        return FERRY_OK;
    box kept = box_range(extent.begin, range_length(extent));
    name_stats_add(from->buffer->name_stats, kept.width);
    transfer move = transfer_between(segment_region(into, &kept), segment_region(from, &kept));
    return copy_payload_add(copy, &move);
}

/* If the driver refuses one of the copies at once, the old segments are still the good ones. */
static ferry_status submit_merge(ferry_buffer *buffer, command *work, lane *on,
                                 segment_merge *merge)
{
    device_state *where = device_state_of(merge->into->memory.space);
    if (!on)
        TRY(device_service_lane(where, client_of(NULL), &on));
    data_access moved = {&buffer->tracker.map, segment_box(merge->into), where->storage,
                         ACCESS_MOVE};
    work->accesses = &moved;
    work->access_count = 1;
    work->caller_commits = true;
    work->held_in = &buffer->tracker.failures;
    /* The plan stays unsealed, so that a merge never builds a gather kernel or pins a table. */
    work->copy.route = route_on_stream(FERRY_ROUTE_DIRECT, on->space, NULL);
    copy_command_bind(work, on->space);
    TRY(command_submit(on, work, NULL, &merge->done));

    bool failed = timepoint_failed(merge->done);
    moved.kind = failed ? ACCESS_ORDER_AS_WRITE : ACCESS_MOVE;
    coherence_commit(&moved, 1, merge->done);
    ferry_status status = failed ? lane_report(merge->done) : FERRY_OK;
    tracker_renew_holds(&buffer->tracker);
    return status;
}

/* Copies what is in use from the displaced segments into the new one. */
static ferry_status copy_displaced(ferry_buffer *buffer, const range_map *segments,
                                   const segment_request *need, segment_merge *merge)
{
    segment *into = merge->into;
    range discarded =
        need->tentative ? between(need->shape->offset, box_end(need->shape)) : between(0, 0);
    command work = {.label = need->why};
    ferry_status status = FERRY_OK;
    bool any = false;
    RANGE_MAP_EACH (node, segments, into->range.begin, into->range.end) {
        const segment *old = (segment *)node;
        range used = common(old->used, into->range);
        if (!range_length(used) || status != FERRY_OK)
            continue;
        any = true;
        segment_note_use(into, &(box){used.begin, range_length(used), 1, 1, 0, 0});
        status = add_copy(&work.copy, into, old, common(used, between(0, discarded.begin)));
        if (status == FERRY_OK)
            status =
                add_copy(&work.copy, into, old, common(used, between(discarded.end, SIZE_MAX)));
    }
    if (any && status == FERRY_OK)
        status = submit_merge(buffer, &work, need->on, merge);
    defer_free_plan(buffer->context, merge->done, &work.copy);
    return status;
}

/* The end of a neighbour that faces the new segment. */
static size_t *edge(range *extent, int neighbour)
{
    return neighbour == LOWER ? &extent->end : &extent->begin;
}

/* Puts the new segment in the replica, and notes in `merge` what it replaces or trims. */
static void displace(range_map *segments, segment_merge *merge)
{
    range taken = merge->into->range;
    for (range *node; (node = range_map_from(segments, taken.begin)) && node->begin < taken.end;) {
        segment *old = (segment *)node;
        if (node->begin >= taken.begin && node->end <= taken.end) {
            range_map_remove(segments, node);
            node->next = merge->replaced;
            merge->replaced = node;
            continue;
        }
        int side = node->begin < taken.begin ? LOWER : UPPER;
        merge->trimmed[side] = old;
        merge->edges[side] = *edge(node, side);
        merge->used_edges[side] = *edge(&old->used, side);
        *edge(node, side) = side == LOWER ? taken.begin : taken.end;
        range still_used = common(old->used, *node);
        *edge(&old->used, side) = *edge(&still_used, side);
        old->trimmed |= merge->done.line || old->zeroed;
    }
    assert(!range_map_at(segments, taken.begin) && !range_map_at(segments, taken.end - 1));
    range_map_insert(segments, &merge->into->range);
}

static void retire(ferry_buffer *buffer, segment *old, timepoint last_use)
{
    old->merged = true;
    segment_retire(old);
    buffer->merged_leased_segments += old->leases > 0;
    if (old->leases)
        return;
    if (old->trimmed)
        defer_free(buffer->context, NULL, segment_destroy, old);
    else
        defer_free_after(buffer->context, last_use, segment_destroy, old);
}

void replica_settle(ferry_buffer *buffer, segment_merge *merge, bool keep)
{
    range_map *segments = replica_segments(buffer, device_state_of(merge->into->memory.space));
    if (!keep) {
        range_map_remove(segments, &merge->into->range);
        retire(buffer, merge->into, merge->done);
    }
    for (int side = LOWER; !keep && side <= UPPER; side++) {
        if (merge->trimmed[side]) {
            *edge(&merge->trimmed[side]->range, side) = merge->edges[side];
            *edge(&merge->trimmed[side]->used, side) = merge->used_edges[side];
        }
    }
    for (range *node; (node = merge->replaced);) {
        merge->replaced = node->next;
        if (keep)
            retire(buffer, (segment *)node, merge->done);
        else
            range_map_insert(segments, node);
    }
}

/*
 * Views that overlap tend to come again, and would then take bytes from each other every time. So
 * a neighbour that is in use within the box is absorbed whole if it is no larger than the box, and
 * also if most of its memory would be left idle.
 */
static bool absorbs(const segment *neighbour, range wanted, const segment_request *need)
{
    size_t overlap = range_length(common(neighbour->used, wanted)),
           rest = range_length(neighbour->used) - overlap;
    bool wasteful = neighbour->memory.box.width > 2 * (rest + GRANULE);
    return overlap && (!rest || !need->may_split || wasteful ||
                       (!need->tentative && rest <= range_length(wanted)));
}

static range extent_for(const ferry_buffer *buffer, device_state *where, const range_map *segments,
                        const segment_request *need)
{
    size_t small = min_size(LARGEST_WHOLE_REPLICA, pool_budget(where->device_pool)->limit / 4);
    if (buffer->contiguous || buffer->size <= small)
        return between(0, buffer->size);
    range wanted = between(need->shape->offset, box_end(need->shape));
    range extent = between(round_down(wanted.begin, GRANULE),
                           min_size(round_up(wanted.end, GRANULE), buffer->size));

    /* The rounding reaches no further than to the next segment. */
    const range *lower = range_map_at(segments, wanted.begin),
                *upper = range_map_at(segments, wanted.end - 1);
    const range *before = range_map_before(segments, wanted.begin),
                *after = range_map_from(segments, wanted.end);
    if (lower)
        extent.begin = absorbs((segment *)lower, wanted, need) ? lower->begin : wanted.begin;
    else if (before)
        extent.begin = max_size(extent.begin, before->end);
    if (upper)
        extent.end = absorbs((segment *)upper, wanted, need) ? upper->end : wanted.end;
    else if (after)
        extent.end = min_size(extent.end, after->begin);
    return extent;
}

static ferry_status create_segment(ferry_buffer *buffer, device_state *where, range extent,
                                   size_t *refused, segment **created)
{
    block *memory = NULL;
    size_t origin = round_down(extent.begin, ALIGNMENT), bytes = extent.end - origin;
    ferry_status status = pool_take(where->device_pool, bytes, &memory);
    if (status == FERRY_OUT_OF_MEMORY)
        *refused = bytes;
    TRY(status);
    if (!(*created = malloc(sizeof **created))) {
        pool_give(memory);
        return fail_no_memory();
    }
    **created = (segment){.range = extent,
                          .origin = origin,
                          .memory = {&where->space, memory->handle, box_range(0, bytes)},
                          .block = memory,
                          .buffer = buffer,
                          .serial = ++buffer->segments_made,
                          .recycled = true};
    box all = segment_box(*created);
    coherence_forget_zeros(&buffer->tracker.map, &all, where->storage);
    if (!buffer->contiguous)
        lru_add(&where->lru, &(*created)->lru_entry, &buffer->tracker.lock);
    return FERRY_OK;
}

ferry_status replica_add_segment(ferry_buffer *buffer, device_state *where,
                                 const segment_request *need)
{
    range_map *segments = replica_segments(buffer, where);
    if (!segments)
        return fail_no_memory();
    segment_merge merge = {0};
    TRY(create_segment(buffer, where, extent_for(buffer, where, segments, need), need->refused,
                       &merge.into));
    ferry_status status = copy_displaced(buffer, segments, need, &merge);
    if (status != FERRY_OK) {
        retire(buffer, merge.into, merge.done);
        return status;
    }
    displace(segments, &merge);
    if (need->tentative)
        *need->tentative = merge;
    else
        replica_settle(buffer, &merge, true);
    return FERRY_OK;
}
