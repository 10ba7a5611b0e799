#include "runtime/replica.h"

#include <stdlib.h>

typedef struct replica {
    struct replica *next;
    const site *site;
    range_map segments;
} replica;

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

range_map *replica_segments(ferry_buffer *buffer, const site *where)
{
    replica *found = find_replica(buffer, where);
    if (!found && (found = malloc(sizeof *found))) {
        *found = (replica){.next = buffer->replicas, .site = where};
        buffer->replicas = found;
    }
    return found ? &found->segments : NULL;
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

void segment_note_use(segment *part, const box *shape)
{
    bool first = part->used.begin >= part->used.end;
    part->used.begin = first ? shape->offset : min_size(part->used.begin, shape->offset);
    part->used.end = first ? box_end(shape) : max_size(part->used.end, box_end(shape));
}

region segment_region(const segment *part, const box *shape)
{
    region found = {part->memory.space, part->memory.handle, *shape};
    found.box.offset = part->memory.box.offset + (shape->offset - part->origin);
    return found;
}

void segment_destroy(void *part)
{
    pool_give(((segment *)part)->block);
    free(part);
}

ferry_status replica_wrap(ferry_buffer *buffer, const region *memory)
{
    if (!memory->space) {
        buffer->host.base = region_address(memory);
        return FERRY_OK;
    }
    range_map *segments = replica_segments(buffer, site_of(memory->space));
    segment *whole = segments ? malloc(sizeof *whole) : NULL;
    if (!whole)
        return fail_no_memory();
    range all = {.begin = 0, .end = buffer->size};
    *whole = (segment){.range = all, .used = all, .memory = *memory};
    range_map_insert(segments, &whole->range);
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
