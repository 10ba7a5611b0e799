/* A buffer's bytes divided into cells: ranges of slices, of rows in those, and of columns in those.
 */
#ifndef FERRY_COHERENCE_ATLAS_H
#define FERRY_COHERENCE_ATLAS_H

#include "base/range_map.h"
#include "coherence/cell.h"
#include "coherence/frame.h"

/* All zeros is an empty atlas. Bytes without a cell have never been used. */
typedef struct atlas {
    frame grid;
    range_map slices;
    uint64_t walks;
} atlas;

void atlas_destroy(atlas *map);

/* `part` is what the cell and the box have in common; its pitches are the frame's. */
typedef ferry_status (*cell_visitor)(cell *state, const box *part, void *argument);

/* Visits the cells that overlap the box; one may be visited for several parts. */
ferry_status atlas_visit(atlas *map, const box *shape, cell_visitor visit, void *argument);
ferry_status atlas_visit_all(atlas *map, cell_visitor visit, void *argument);

/* Adds and splits cells until some make up the box exactly. No byte's state changes. */
ferry_status atlas_carve(atlas *map, const box *shape);

/* Joins equal cells in and around the box. */
void atlas_merge(atlas *map, const box *shape);

/* Changes to a frame that suits the box, if that costs less than covering it row by row. */
void atlas_adapt(atlas *map, const box *shape);

#endif
