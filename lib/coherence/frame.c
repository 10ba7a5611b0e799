#include "coherence/frame.h"

#include "base/util.h"

/* One row of a box, repeated at the frame's own pitches, and what is left to loop over. */
typedef struct covering {
    frame grid;
    size_t rows, slices;
    box rest;
    cuboid_visitor visit;
    void *argument;
} covering;

static covering plan(frame grid, box shape)
{
    covering cover = {.grid = grid, .rows = 1, .slices = 1, .rest = box_simplify(shape)};
    box *rest = &cover.rest;
    if (rest->depth > 1 && rest->slice_pitch == grid.slice) {
        cover.slices = rest->depth;
        rest->depth = 1;
    } else if (rest->depth == 1 && rest->row_pitch == grid.slice) {
        cover.slices = rest->height;
        rest->height = 1;
    }
    if (rest->row_pitch == grid.row) {
        cover.rows = rest->height;
        rest->height = 1;
    }
    return cover;
}

/* Columns x to x + width, of `count` rows that are numbered through all slices. */
static ferry_status cover_strip(const covering *cover, size_t x, size_t width, size_t row,
                                size_t count)
{
    frame grid = cover->grid;
    size_t per_slice = grid.row && grid.slice ? max_size(grid.slice / grid.row, 1) : SIZE_MAX;
    while (count) {
        size_t z = row / per_slice, y = row % per_slice;
        size_t height = min_size(count, per_slice - y);
        size_t depth = height == per_slice ? count / per_slice : 1;
        cuboid part = {{z, y, x}, {z + depth * cover->slices, y + height, x + width}};
        TRY(cover->visit(&part, cover->argument));
        row += height * depth;
        count -= height * depth;
    }
    return FERRY_OK;
}

static ferry_status cover_range(const covering *cover, size_t offset, size_t bytes)
{
    size_t pitch = cover->grid.row ? cover->grid.row : SIZE_MAX;
    while (bytes) {
        size_t x = offset % pitch, width = min_size(bytes, pitch - x);
        size_t rows = width == pitch ? bytes / pitch : 1;
        TRY(cover_strip(cover, x, width, offset / pitch, rows * cover->rows));
        offset += width * rows;
        bytes -= width * rows;
    }
    return FERRY_OK;
}

ferry_status frame_cover(frame grid, box shape, cuboid_visitor visit, void *argument)
{
    if (!box_bytes(&shape))
        return FERRY_OK;
    if (!grid.row && box_is_range(&shape))
        return visit(&(cuboid){{0, 0, shape.offset}, {1, 1, box_end(&shape)}}, argument);

    covering cover = plan(grid, shape);
    cover.visit = visit;
    cover.argument = argument;
    for (size_t i = 0; i < cover.rest.height * cover.rest.depth; i++)
        TRY(cover_range(&cover, box_row(&cover.rest, i).offset, cover.rest.width));
    return FERRY_OK;
}

size_t frame_cost(frame grid, box shape)
{
    box rest = plan(grid, shape).rest;
    return rest.height * rest.depth;
}

static frame nest(size_t row, size_t slice)
{
    return (frame){row, slice > row && slice % row == 0 ? slice : 0};
}

frame frame_suiting(frame current, box shape)
{
    shape = box_simplify(shape);
    size_t pitch = shape.row_pitch;
    if (shape.depth > 1)
        return nest(pitch, shape.slice_pitch);
    if (current.row && pitch % current.row == 0)
        return nest(current.row, pitch);
    return nest(pitch, current.slice ? current.slice : current.row);
}

box frame_box(frame grid, const cuboid *part)
{
    const size_t *begin = part->begin, *end = part->end;
    return (box){begin[AXIS_Z] * grid.slice + begin[AXIS_Y] * grid.row + begin[AXIS_X],
                 end[AXIS_X] - begin[AXIS_X],
                 end[AXIS_Y] - begin[AXIS_Y],
                 end[AXIS_Z] - begin[AXIS_Z],
                 grid.row,
                 grid.slice};
}
