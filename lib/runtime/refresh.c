#include "runtime/refresh.h"

#include "runtime/transfer_task.h"

#include <stdlib.h>

typedef struct refreshing {
    ferry_buffer *buffer;
    site *holder;
    lane *near;
    lane *service; /* the last one chosen, which the following copies share if they can */
} refreshing;

/* The user's own stream saves a fence and a wait. Anything else overlaps with it instead. */
static ferry_status choose_lane(refreshing *job, const route *way, lane **chosen)
{
    if (job->near && job->near->space == way->carrier && !way->blocks) {
        *chosen = job->near;
        return FERRY_OK;
    }
    site *where = way->carrier ? site_of(way->carrier) : context_host(job->buffer->context);
    if (!job->service || job->service->space != &where->space)
        TRY(site_service_lane(where, &job->service));
    *chosen = job->service;
    return FERRY_OK;
}

static ferry_status submit_uses(lane *on, task *work, const use *uses, size_t count)
{
    stamp submitted;
    dependencies waits;
    dependencies_init(&waits);
    ferry_status status = coherence_prepare(uses, count, &waits);
    if (status == FERRY_OK && (status = lane_submit(on, work, &waits, &submitted)) == FERRY_OK)
        coherence_commit(uses, count, submitted);
    dependencies_free(&waits);
    return status;
}

static ferry_status copy_part(refreshing *job, const box *shape, site *source, region from)
{
    ferry_buffer *buffer = job->buffer;
    region to = site_is_host(job->holder)
                    ? replica_host_region(buffer, shape)
                    : segment_region(replica_segment_over(buffer, job->holder, shape), shape);
    if (!to.space != !from.space)
        replica_pin_host(buffer, to.space ? job->holder : source, shape);

    transfer move = transfer_between(to, from);
    route way = route_of(&move);
    lane *on = NULL;
    TRY(choose_lane(job, &way, &on));
    transfer_task work = transfer_task_for(on->space, &move, way);
    work.task.fenced = true;

    atlas *map = &buffer->tracker.map;
    use uses[] = {{map, *shape, source->storage, USE_READ},
                  {map, *shape, job->holder->storage, USE_REPLICATE}};
    return submit_uses(on, &work.task, uses, COUNT_OF(uses));
}

/* On a device, the stale bytes may lie in several segments. */
static ferry_status copy_stale(refreshing *job, const stale_part *stale)
{
    ferry_buffer *buffer = job->buffer;
    site *source = buffer->context->sites[stale->source];
    const box *shape = &stale->box;
    if (stale->source == HOST_STORAGE)
        return copy_part(job, shape, source, replica_host_region(buffer, shape));

    for (const segment *each = replica_segment_from(buffer, source, shape->offset);
         each && each->range.begin < box_end(shape); each = (segment *)each->range.next) {
        piece pieces[BOX_MAX_PIECES];
        size_t count = box_cut(shape, box_rank(shape, each->range.begin),
                               box_rank(shape, each->range.end), pieces);
        for (size_t i = 0; i < count; i++) {
            box part = box_part(shape, &pieces[i]);
            TRY(copy_part(job, &part, source, segment_region(each, &part)));
        }
    }
    return FERRY_OK;
}

ferry_status refresh(ferry_buffer *buffer, site *holder, const box *shape, lane *near)
{
    refreshing job = {buffer, holder, near, NULL};
    stale_list stale = {0};
    ferry_status status = coherence_list_stale(&buffer->tracker.map, shape, holder->storage,
                                               context_lost(buffer->context), &stale);
    for (size_t i = 0; i < stale.count && status == FERRY_OK; i++)
        status = copy_stale(&job, &stale.parts[i]);
    free(stale.parts);
    return status;
}
