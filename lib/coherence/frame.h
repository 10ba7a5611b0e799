/*
 * A frame lays a buffer's bytes out as a grid, so that a strided view with the grid's pitches is a
 * few cuboids however many rows it has. Any other view falls back to cuboids for each row.
 */
#ifndef FERRY_COHERENCE_FRAME_H
#define FERRY_COHERENCE_FRAME_H

#include "base/box.h"
#include "base/error.h"

enum {
    AXIS_Z,
    AXIS_Y,
    AXIS_X,
    AXES
};

/* A pitch of 0 is endless. A slice is a whole number of rows. */
typedef struct frame {
    size_t row, slice;
} frame;

typedef struct cuboid {
    size_t begin[AXES], end[AXES];
} cuboid;

typedef ferry_status (*cuboid_visitor)(const cuboid *part, void *argument);

/* Covers the box exactly, with cuboids that do not overlap. */
ferry_status frame_cover(frame grid, box shape, cuboid_visitor visit, void *argument);

/* About how many cuboids that takes. */
size_t frame_cost(frame grid, box shape);

/* A frame that suits the box and, if both can be had, also what suits `current`. */
frame frame_suiting(frame current, box shape);

box frame_box(frame grid, const cuboid *part);

#endif
