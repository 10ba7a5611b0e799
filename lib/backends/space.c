#include "backends/backend.h"

#include "base/log.h"

static _Thread_local unsigned queued_count;

ferry_status space_open(space *on, const hardware *item, const topology *machine, void *adopted)
{
    int local = item->node;
    on->ops = backend_get(item->info.backend);
    on->hardware = item;
    on->machine = machine;
    on->node = topology_memory_near(machine, local);
    on->cpus = topology_cpus_near(machine, local, &machine->cpus);
    on->largest_allocation = item->info.memory_bytes;
    pthread_mutex_init(&on->gather_lock, NULL);
    return on->ops->open(on, adopted);
}

void space_close(space *on)
{
    if (on->gather_kernels)
        on->ops->gather_release(on, on->gather_kernels);
    for (size_t i = 0; i < COUNT_OF(on->side_streams); i++)
        if (on->side_streams[i])
            on->ops->stream_release(on, on->side_streams[i], false);
    on->ops->close(on);
    failure_release(on->lost);
}

ferry_status space_side_stream(space *on, bool uploads, void **stream)
{
    if ((*stream = on->side_streams[uploads]))
        return FERRY_OK;
    void *made = NULL;
    TRY(on->ops->stream_create(on, false, &made));
    if (atomic_compare_exchange_strong(&on->side_streams[uploads], stream, made))
        *stream = made;
    else
        on->ops->stream_release(on, made, false);
    return FERRY_OK;
}

void space_lose(space *on)
{
    if (on->lost)
        return;
    ferry_error facts = *ferry_last_error();
    if (facts.status != FERRY_DEVICE_ASSERT)
        facts.status = FERRY_DEVICE_LOST;
    error_describe(facts, "%s is lost: %s", on->hardware->info.selector, facts.message);

    failure *cause = failure_capture(), *none = NULL;
    if (!atomic_compare_exchange_strong(&on->lost, &none, cause))
        failure_release(cause);
}

ferry_status space_check(space *on)
{
    failure *cause = on->lost;
    return cause ? failure_raise(cause) : FERRY_OK;
}

peer_link space_link(space *on, space *peer)
{
    size_t ours = on->hardware->ordinal, theirs = peer->hardware->ordinal;
    if (on->ops != peer->ops || !on->ops->link || on->no_peers || ours >= MAX_PEERS ||
        theirs >= MAX_PEERS)
        return LINK_NONE;
    peer_link found = on->links[theirs];
    if (found != LINK_UNTRIED)
        return found;
    KEEP_LAST_ERROR();
    if (on->ops->link(on, peer, &found) != FERRY_OK) {
        log_note("relaying through the host: %s", ferry_last_error()->message);
        found = LINK_NONE;
    }
    on->links[theirs] = found;
    peer->links[ours] = found;
    return found;
}

ferry_status space_finish(space *on, void *stream)
{
    if (on->ops->stream_finish && on->ops->stream_finish(on, stream) != FERRY_OK)
        space_lose(on);
    return space_check(on);
}

ferry_status space_fence_wait(space *on, void *stream, void *fence, bool block)
{
    ferry_status status = on->ops->fence_wait(on, fence, block);
    if (status == FERRY_NOT_READY)
        return status;
    if (status == FERRY_OK)
        return space_check(on);
    space_lose(on);
    return space_finish(on, stream);
}

ferry_status space_queued(ferry_status status)
{
    queued_count += status == FERRY_OK;
    return status;
}

unsigned space_queued_count(void)
{
    return queued_count;
}

ferry_status space_copy(space *on, void *stream, region to, region from)
{
    box_simplify_pair(&to.box, &from.box);
    if (box_is_range(&to.box))
        return space_queued(on->ops->copy(on, stream, &to, &from));
    if (on->ops->copy_box) {
        ferry_status status = on->ops->copy_box(on, stream, &to, &from);
        if (status != FERRY_UNSUPPORTED)
            return space_queued(status);
    }

    bool by_slice = to.box.depth > 1;
    piece part = {0, 0, 0, to.box.width, by_slice ? to.box.height : 1, 1};
    size_t *index = by_slice ? &part.z : &part.y;
    for (; *index < (by_slice ? to.box.depth : to.box.height); ++*index)
        TRY(space_copy(on, stream, region_part(&to, &part), region_part(&from, &part)));
    return FERRY_OK;
}

bool space_gathers_rows(space *on, const box *shape)
{
    return on->ops->gather_box && gather_suits_rows(shape) && space_can_gather(on);
}

ferry_status space_copy_mapped(space *on, void *stream, region to, region from)
{
    box_simplify_pair(&to.box, &from.box);
    ferry_status status = space_gathers_rows(on, &to.box)
                              ? on->ops->gather_box(on, stream, &to, &from)
                              : FERRY_UNSUPPORTED;
    return status == FERRY_UNSUPPORTED ? space_copy(on, stream, to, from) : space_queued(status);
}

/* Doubles the part that is ready along one axis, until it spans `total`. */
static ferry_status spread(space *on, void *stream, const region *whole, piece ready, int axis,
                           size_t total)
{
    piece next = ready;
    size_t *origins[] = {&next.x, &next.y, &next.z};
    size_t *extents[] = {&next.width, &next.height, &next.depth};
    for (size_t done = *extents[axis]; done < total; done += *extents[axis]) {
        *extents[axis] = min_size(done, total - done);
        *origins[axis] = 0;
        region source = region_part(whole, &next);
        *origins[axis] = done;
        TRY(space_copy(on, stream, region_part(whole, &next), source));
    }
    return FERRY_OK;
}

ferry_status space_repeat(space *on, void *stream, region to, size_t ready)
{
    const box *all = &to.box;
    TRY(spread(on, stream, &to, (piece){0, 0, 0, ready, 1, 1}, 0, all->width));
    TRY(spread(on, stream, &to, (piece){0, 0, 0, all->width, 1, 1}, 1, all->height));
    return spread(on, stream, &to, (piece){0, 0, 0, all->width, all->height, 1}, 2, all->depth);
}

ferry_status space_fill(space *on, void *stream, region to, const fill_pattern *pattern)
{
    to.box = box_simplify(to.box);
    region first_row = {to.space, to.handle, box_row(&to.box, 0)};
    TRY(space_queued(on->ops->fill(on, stream, &first_row, pattern)));
    return space_repeat(on, stream, to, to.box.width);
}
