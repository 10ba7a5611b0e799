#include "coherence/atlas.h"

#include <stdlib.h>

/* A range along one axis. Along x it has a state; along the others, the next axis's ranges. */
typedef struct band {
    range range;
    range_map inner;
    cell state;
} band;

static const cuboid everything = {{0, 0, 0}, {SIZE_MAX, SIZE_MAX, SIZE_MAX}};

static band *band_of(range *node)
{
    return (band *)node;
}

static void free_bands(range *list)
{
    for (range *next; list; list = next) {
        next = list->next;
        free_bands(range_map_take_all(&band_of(list)->inner));
        cell_destroy(&band_of(list)->state);
        free(list);
    }
}

static void free_band(band *unlinked)
{
    unlinked->range.next = NULL;
    free_bands(&unlinked->range);
}

void atlas_destroy(atlas *map)
{
    free_bands(range_map_take_all(&map->slices));
}

typedef struct walk {
    frame grid;
    cell_visitor visit;
    void *argument;
    const range_map *slices;
} walk;

static ferry_status visit_axis(const walk *tour, const range_map *bands, int axis,
                               const cuboid *wanted, cuboid *common)
{
    RANGE_MAP_EACH (node, bands, wanted->begin[axis], wanted->end[axis]) {
        common->begin[axis] = max_size(node->begin, wanted->begin[axis]);
        common->end[axis] = min_size(node->end, wanted->end[axis]);
        if (axis == AXIS_X) {
            box part = frame_box(tour->grid, common);
            TRY(tour->visit(&band_of(node)->state, &part, tour->argument));
        } else {
            TRY(visit_axis(tour, &band_of(node)->inner, axis + 1, wanted, common));
        }
    }
    return FERRY_OK;
}

static ferry_status visit_cuboid(const cuboid *wanted, void *argument)
{
    const walk *tour = argument;
    cuboid common = *wanted;
    return visit_axis(tour, tour->slices, AXIS_Z, wanted, &common);
}

ferry_status atlas_visit(atlas *map, const box *shape, cell_visitor visit, void *argument)
{
    walk tour = {map->grid, visit, argument, &map->slices};
    return frame_cover(map->grid, *shape, visit_cuboid, &tour);
}

ferry_status atlas_visit_all(atlas *map, cell_visitor visit, void *argument)
{
    walk tour = {map->grid, visit, argument, &map->slices};
    return visit_cuboid(&everything, &tour);
}

static band *new_band(size_t begin, size_t end)
{
    band *made = calloc(1, sizeof *made);
    if (made)
        made->range = (range){.begin = begin, .end = end};
    return made;
}

static band *clone_band(band *original)
{
    band *copy = new_band(original->range.begin, original->range.end);
    if (!copy)
        return NULL;
    bool whole = cell_copy(&copy->state, &original->state) == FERRY_OK;
    for (range *node = range_map_from(&original->inner, 0); node && whole; node = node->next) {
        band *child = clone_band(band_of(node));
        whole = child != NULL;
        if (child)
            range_map_insert(&copy->inner, &child->range);
    }
    if (!whole)
        free_band(copy);
    return whole ? copy : NULL;
}

/* Returns the band's part from `point` on. */
static range *split(range_map *bands, range *node, size_t point)
{
    band *upper = clone_band(band_of(node));
    if (!upper)
        return NULL;
    node->end = upper->range.begin = point;
    range_map_insert(bands, &upper->range);
    return &upper->range;
}

/* The band that starts at `at` and ends by `end`, given the first that ends after `at`. */
static range *band_starting(range_map *bands, range *next, size_t at, size_t end)
{
    if (!next || next->begin > at) {
        band *blank = new_band(at, next ? min_size(next->begin, end) : end);
        if (blank)
            range_map_insert(bands, &blank->range);
        return blank ? &blank->range : NULL;
    }
    if (next->begin < at && !(next = split(bands, next, at)))
        return NULL;
    return next->end <= end || split(bands, next, end) ? next : NULL;
}

static ferry_status carve_axis(range_map *bands, int axis, const cuboid *wanted)
{
    size_t at = wanted->begin[axis], end = wanted->end[axis];
    for (range *node = range_map_from(bands, at); at < end; node = node->next) {
        if (!(node = band_starting(bands, node, at, end)))
            return fail_no_memory();
        if (axis != AXIS_X)
            TRY(carve_axis(&band_of(node)->inner, axis + 1, wanted));
        at = node->end;
    }
    return FERRY_OK;
}

static ferry_status carve_cuboid(const cuboid *wanted, void *slices)
{
    return carve_axis(slices, AXIS_Z, wanted);
}

ferry_status atlas_carve(atlas *map, const box *shape)
{
    return frame_cover(map->grid, *shape, carve_cuboid, &map->slices);
}

static bool same_contents(band *a, band *b)
{
    range *left = range_map_from(&a->inner, 0), *right = range_map_from(&b->inner, 0);
    for (; left && right; left = left->next, right = right->next)
        if (left->begin != right->begin || left->end != right->end ||
            !same_contents(band_of(left), band_of(right)))
            return false;
    return !left && !right && cell_same(&a->state, &b->state);
}

static void merge_axis(range_map *bands, int axis, const cuboid *around)
{
    size_t begin = around->begin[axis], end = around->end[axis];
    if (axis != AXIS_X)
        RANGE_MAP_EACH (node, bands, begin, end)
            merge_axis(&band_of(node)->inner, axis + 1, around);

    range *node = range_map_from(bands, begin - (begin > 0));
    while (node && node->next && node->end <= end) {
        range *next = node->next;
        if (next->begin != node->end || !same_contents(band_of(node), band_of(next))) {
            node = next;
            continue;
        }
        range_map_remove(bands, next);
        node->end = next->end;
        free_band(band_of(next));
    }
}

static ferry_status merge_cuboid(const cuboid *around, void *slices)
{
    merge_axis(slices, AXIS_Z, around);
    return FERRY_OK;
}

void atlas_merge(atlas *map, const box *shape)
{
    frame_cover(map->grid, *shape, merge_cuboid, &map->slices);
}

typedef struct estimate {
    frame grid;
    size_t allowance;
} estimate;

static ferry_status charge(cell *state, const box *part, void *argument)
{
    (void)state;
    estimate *bill = argument;
    size_t cost = frame_cost(bill->grid, *part);
    if (cost > bill->allowance)
        return FERRY_BUSY;
    bill->allowance -= cost;
    return FERRY_OK;
}

static ferry_status overwrite(cell *state, const box *part, void *original)
{
    (void)part;
    cell blank = *state;
    TRY(cell_copy(state, original));
    cell_destroy(&blank);
    return FERRY_OK;
}

static ferry_status transplant(cell *state, const box *part, void *map)
{
    TRY(atlas_carve(map, part));
    return atlas_visit(map, part, overwrite, state);
}

void atlas_adapt(atlas *map, const box *shape)
{
    const size_t few = 8;
    size_t cost = box_is_range(shape) || !box_bytes(shape) ? 1 : frame_cost(map->grid, *shape);
    if (cost <= few)
        return;
    estimate bill = {frame_suiting(map->grid, *shape), cost - 1};
    if (charge(NULL, shape, &bill) != FERRY_OK || atlas_visit_all(map, charge, &bill) != FERRY_OK)
        return;

    /* Without the memory for it the old frame stays, which is slower and just as right. */
    atlas adapted = {.grid = bill.grid, .walks = map->walks};
    bool moved = atlas_visit_all(map, transplant, &adapted) == FERRY_OK;
    atlas_destroy(moved ? map : &adapted);
    if (moved)
        *map = adapted;
}
