/* Splits the grid into a block for each rank, and a block into faces, shell and interior. */
#include "heat.h"

size_t cell_count(region cells)
{
    return cells.count[X] * cells.count[Y] * cells.count[Z];
}

region with_margin(region cells)
{
    for (int axis = 0; axis < AXES; axis++) {
        cells.first[axis] -= 1;
        cells.count[axis] += 2;
    }
    return cells;
}

layout layout_of(const size_t array[AXES], const size_t first[AXES])
{
    size_t row = array[X], slice = row * array[Y];
    return (layout){first[Z] * slice + first[Y] * row + first[X], row, slice};
}

ferry_view view_of(ferry_buffer *buffer, const block *mine, region cells)
{
    const layout box = layout_of(mine->stored.count, cells.first);
    const size_t *count = cells.count, cell = sizeof(double);
    return ferry_box(buffer, box.first * cell, count[X] * cell, count[Y], count[Z], box.row * cell,
                     box.slice * cell);
}

/* A lease keeps its view's pitches, so the same numbers describe it to MPI. */
static MPI_Datatype datatype_of(ferry_view view)
{
    MPI_Datatype slice, box;
    MPI_Type_create_hvector((int)view.height, (int)(view.width / sizeof(double)),
                            (MPI_Aint)view.row_pitch, MPI_DOUBLE, &slice);
    MPI_Type_create_hvector((int)view.depth, 1, (MPI_Aint)view.slice_pitch, slice, &box);
    MPI_Type_commit(&box);
    MPI_Type_free(&slice);
    return box;
}

/* Takes the outermost layer on one face off `cells`, and returns it. */
static region peel(region *cells, int face)
{
    int axis = face / 2;
    region layer = *cells;
    if (cells->count[axis] == 0)
        return layer;
    layer.count[axis] = 1;
    cells->count[axis]--;
    if (face % 2)
        layer.first[axis] += cells->count[axis];
    else
        cells->first[axis]++;
    return layer;
}

static void lay_out_face(block *mine, int face)
{
    region own = mine->own;
    mine->sent[face] = mine->ghosts[face] = peel(&own, face);
    mine->ghosts[face].first[face / 2] += face % 2 ? 1 : -1;
    mine->shell[face] = peel(&mine->interior, face);
}

/* The first rank along each axis is at place 0, and X varies fastest. */
static void take_share(block *mine, int axis, int rank_stride, size_t origin[AXES])
{
    int ranks = mine->ranks[axis], place = mine->rank / rank_stride % ranks, low = 2 * axis;
    size_t cells = mine->grid[axis];
    if (cells < (size_t)ranks)
        errx(EXIT_FAILURE, "%d ranks cannot share %zu cells along %c; use a larger --grid", ranks,
             cells, "xyz"[axis]);
    origin[axis] = cells * place / ranks;
    mine->own.first[axis] = 1;
    mine->own.count[axis] = cells * (place + 1) / ranks - origin[axis];
    mine->neighbours[low] = place > 0 ? mine->rank - rank_stride : MPI_PROC_NULL;
    mine->neighbours[low + 1] = place + 1 < ranks ? mine->rank + rank_stride : MPI_PROC_NULL;
}

block split_grid(const size_t grid[AXES])
{
    block mine = {.grid = {grid[X], grid[Y], grid[Z]}};
    size_t origin[AXES];
    int ranks;
    MPI_Comm_rank(MPI_COMM_WORLD, &mine.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, AXES, mine.ranks);
    for (int axis = 0, stride = 1; axis < AXES; stride *= mine.ranks[axis++])
        take_share(&mine, axis, stride, origin);

    mine.stored = with_margin(mine.own);
    mine.in_buffer = layout_of(mine.stored.count, mine.stored.first);
    mine.in_grid = layout_of(grid, origin);
    mine.interior = mine.own;
    for (int face = 0; face < FACES; face++) {
        if (mine.neighbours[face] != MPI_PROC_NULL)
            lay_out_face(&mine, face);
        mine.face_types[face] = datatype_of(view_of(NULL, &mine, mine.sent[face]));
    }
    return mine;
}

void free_block(block *mine)
{
    for (int face = 0; face < FACES; face++)
        MPI_Type_free(&mine->face_types[face]);
}
