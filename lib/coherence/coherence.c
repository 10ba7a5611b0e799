#include "coherence/coherence.h"

#include <stdlib.h>

static ferry_status good_holders(const cell *state, const box *part, uint64_t lost, uint64_t *good)
{
    failure *why = NULL;
    *good = cell_good_holders(state, &why) & ~lost;
    if (*good)
        return FERRY_OK;
    if (why)
        return failure_raise(why);
    return fail(FERRY_DEVICE_LOST,
                "the buffer's bytes at offset %zu were only on a device that is lost",
                part->offset);
}

typedef struct survey {
    ferry_mode mode;
    uint64_t lost, current;
    bool any_written;
} survey;

static ferry_status check_cell(cell *state, const box *part, void *argument)
{
    survey *found = argument;
    if (state->write_leased || (state->read_leases && (found->mode & FERRY_WRITE)))
        return fail(FERRY_BUSY,
                    "the buffer's bytes at offset %zu are leased for %s; release that lease first",
                    part->offset, state->write_leased ? "writing" : "reading");
    if (!(found->mode & FERRY_READ) || !state->holders)
        return FERRY_OK;
    uint64_t good = 0;
    TRY(good_holders(state, part, found->lost, &good));
    found->current &= good;
    found->any_written = true;
    return FERRY_OK;
}

ferry_status coherence_check(atlas *map, const box *shape, ferry_mode mode, uint64_t lost,
                             uint64_t *current)
{
    survey found = {mode, lost, UINT64_MAX, false};
    atlas_adapt(map, shape);
    TRY(atlas_visit(map, shape, check_cell, &found));
    if ((mode & FERRY_READ) && !found.any_written && box_bytes(shape))
        return fail(FERRY_UNINITIALIZED,
                    "nothing was ever written to the %zu bytes read at offset %zu",
                    box_bytes(shape), shape->offset);
    *current = found.current;
    return FERRY_OK;
}

typedef struct listing {
    unsigned storage;
    uint64_t lost;
    stale_list *stale;
    size_t bytes;
    uint64_t sources;
} listing;

static bool well_formed(const box *shape)
{
    size_t slice = (shape->height - 1) * shape->row_pitch + shape->width;
    return (shape->height == 1 || shape->width <= shape->row_pitch) &&
           (shape->depth == 1 || slice <= shape->slice_pitch);
}

/* Extends `a` by `b`, which has the same pitches, if together they are a box. */
static bool join(box *a, const box *b)
{
    box both = *a, flat_a = box_simplify(*a), flat_b = box_simplify(*b);
    bool width = a->width == b->width, height = a->height == b->height,
         depth = a->depth == b->depth;
    if (height && depth && b->offset == a->offset + a->width)
        both.width += b->width;
    else if (width && depth && b->offset == a->offset + a->height * a->row_pitch)
        both.height += b->height;
    else if (width && height && b->offset == a->offset + a->depth * a->slice_pitch)
        both.depth += b->depth;
    else if (box_is_range(&flat_a) && box_is_range(&flat_b) && b->offset == box_end(a))
        both = (box){a->offset, flat_a.width + flat_b.width, 1, 1, a->row_pitch, a->slice_pitch};
    else
        return false;
    if (!well_formed(&both))
        return false;
    *a = both;
    return true;
}

static ferry_status append(stale_list *stale, stale_part added)
{
    for (stale_part *last; stale->count; stale->count--) {
        last = &stale->parts[stale->count - 1];
        if (last->source != added.source || !join(&last->box, &added.box))
            break;
        added = *last;
    }
    if (stale->count == stale->capacity) {
        stale_part *parts = reallocarray(stale->parts, 2 * stale->count + 4, sizeof *parts);
        if (!parts)
            return fail_no_memory();
        stale->parts = parts;
        stale->capacity = 2 * stale->count + 4;
    }
    stale->parts[stale->count++] = added;
    return FERRY_OK;
}

static ferry_status list_cell(cell *state, const box *part, void *argument)
{
    listing *list = argument;
    uint64_t good = 0;
    if (!state->holders)
        return FERRY_OK;
    TRY(good_holders(state, part, list->lost, &good));
    if (good & STORAGE_BIT(list->storage))
        return FERRY_OK;
    /* The lowest storage is the host's, which is one DMA away from every device. */
    unsigned source = (unsigned)__builtin_ctzll(good);
    list->bytes += box_bytes(part);
    list->sources |= STORAGE_BIT(source);
    return append(list->stale, (stale_part){*part, source});
}

ferry_status coherence_list_stale(atlas *map, const box *shape, unsigned storage, uint64_t lost,
                                  stale_list *stale)
{
    listing list = {.storage = storage, .lost = lost, .stale = stale};
    TRY(atlas_visit(map, shape, list_cell, &list));
    if (stale->count && list.bytes == box_bytes(shape) && __builtin_popcountll(list.sources) == 1) {
        stale->parts[0].box = *shape;
        stale->count = 1;
    }
    for (size_t i = 0; i < stale->count; i++)
        stale->parts[i].box = box_simplify(stale->parts[i].box);
    return FERRY_OK;
}

typedef struct step {
    const use *use;
    dependencies *waits;
    stamp by;
} step;

static ferry_status prepare_cell(cell *state, const box *part, void *argument)
{
    (void)part;
    const step *now = argument;
    return cell_prepare(state, now->use->storage, now->use->kind, now->waits);
}

ferry_status coherence_prepare(const use *uses, size_t count, dependencies *waits)
{
    for (const use *each = uses; each < uses + count; each++) {
        TRY(atlas_carve(each->map, &each->box));
        TRY(atlas_visit(each->map, &each->box, prepare_cell, &(step){.use = each, .waits = waits}));
    }
    return FERRY_OK;
}

static ferry_status commit_cell(cell *state, const box *part, void *argument)
{
    (void)part;
    const step *now = argument;
    cell_commit(state, now->use->storage, now->use->kind, now->by);
    return FERRY_OK;
}

void coherence_commit(const use *uses, size_t count, stamp by)
{
    for (const use *each = uses; each < uses + count; each++)
        atlas_visit(each->map, &each->box, commit_cell, &(step){.use = each, .by = by});
    for (const use *each = uses; each < uses + count; each++)
        atlas_merge(each->map, &each->box);
}

typedef struct lease_change {
    uint64_t walk;
    bool writes, begins;
} lease_change;

/* After a change of frame, one cell can come up for several of the lease's parts. */
static ferry_status change_lease(cell *state, const box *part, void *argument)
{
    (void)part;
    const lease_change *change = argument;
    if (state->visit == change->walk)
        return FERRY_OK;
    state->visit = change->walk;
    if (change->writes)
        state->write_leased = change->begins;
    else if (change->begins)
        state->read_leases++;
    else
        state->read_leases--;
    return FERRY_OK;
}

void coherence_begin_lease(atlas *map, const box *shape, ferry_mode mode)
{
    atlas_visit(map, shape, change_lease, &(lease_change){++map->walks, mode & FERRY_WRITE, true});
}

void coherence_end_lease(atlas *map, const box *shape, ferry_mode mode)
{
    atlas_visit(map, shape, change_lease, &(lease_change){++map->walks, mode & FERRY_WRITE, false});
    atlas_merge(map, shape);
}

static ferry_status list_marks(cell *state, const box *part, void *waits)
{
    (void)part;
    for (uint32_t i = 0; i < state->count; i++)
        TRY(dependencies_add(waits, state->marks[i].by, false));
    return FERRY_OK;
}

ferry_status coherence_list_pending(atlas *map, dependencies *waits)
{
    return atlas_visit_all(map, list_marks, waits);
}
