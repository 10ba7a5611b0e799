/*
 * A shadow is a copy of some views of host memory, on which a kernel runs so that its mistakes show
 * and do no harm. Every byte that the kernel has not declared as an input holds poison there.
 *
 * Positions in a shadow are the addresses of the real bytes that they stand for.
 */
#ifndef FERRY_RUNTIME_CHECK_SHADOW_H
#define FERRY_RUNTIME_CHECK_SHADOW_H

#include "base/box.h"
#include "base/error.h"
#include "base/util.h"

#include <ferry/types.h>

#define NOWHERE SIZE_MAX

typedef struct shadow {
    size_t begin, end; /* The range that the kernel may address. */
    size_t origin;     /* This position has index 0 in the arrays, which are `size` bytes each. */
    size_t size;
    uint8_t *bytes;                /* The kernel works on these. */
    uint8_t *before;               /* What `bytes` held before the latest run. */
    uint8_t *first, *before_first; /* What the two held when shadow_keep was called. */
    uint8_t *modes;                /* The ferry_mode that was declared for each byte, or 0. */
    uint8_t *watched;              /* For each page, whether it is filled and examined. */
} shadow;

/* Without a period it is made from the seed, for a function whose types are unknown. */
typedef struct poison {
    uint64_t seed;
    uint8_t *of_outputs,
        *of_outside; /* Each repeats, and one copy starts at the position `start`. */
    size_t period, start;
} poison;

/* `begin` and `end` are set, and the rest is zeros. A failure leaves nothing to close. */
ferry_status shadow_open(shadow *self);
void shadow_close(shadow *self);

/* The box's offset is an address. */
void shadow_declare(shadow *self, const box *accessed, unsigned mode);

void shadow_fill(shadow *self, const poison *with);
void shadow_keep(shadow *self);

/* Copies the bytes that the kernel may have written to the real memory. */
void shadow_write_back(const shadow *self);

static inline size_t shadow_index(const shadow *self, size_t position)
{
    return position - self->origin;
}

/* The first byte that has changed, though it was not declared as written, or NOWHERE. */
size_t shadow_find_stray_write(const shadow *self);

#endif
