/* Seeded random input. */
#ifndef FERRY_TESTS_DICE_H
#define FERRY_TESTS_DICE_H

#include "base/box.h"

#include <stdint.h>

static inline size_t roll(uint64_t *seed, size_t sides)
{
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(*seed >> 33) % sides;
}

/* A box within `limit` bytes. Its pitches are often those of one grid, and often not. */
static inline box roll_box(uint64_t *seed, size_t limit)
{
    static const size_t rows[] = {8, 8, 8, 12, 64, 7}, rows_per_slice[] = {8, 8, 8, 4, 3};
    for (;;) {
        size_t row = rows[roll(seed, 6)], per_slice = rows_per_slice[roll(seed, 5)];
        size_t slice = row * per_slice + (roll(seed, 8) ? 0 : 3);
        box shape = {roll(seed, limit),
                     1 + roll(seed, row),
                     1 + roll(seed, per_slice),
                     1 + roll(seed, 12),
                     row,
                     slice};
        size_t dimensions = roll(seed, 4);
        if (dimensions == 0)
            shape = box_range(shape.offset, 1 + roll(seed, limit / 3));
        if (dimensions == 1)
            shape = (box){shape.offset, shape.width, 1 + roll(seed, 40), 1, row, 0};
        if (box_end(&shape) <= limit)
            return shape;
    }
}

/* The offset of the byte with this rank. */
static inline size_t offset_at(const box *shape, size_t rank)
{
    size_t row = rank / shape->width;
    return shape->offset + row / shape->height * shape->slice_pitch +
           row % shape->height * shape->row_pitch + rank % shape->width;
}

#endif
