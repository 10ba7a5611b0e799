/* A program's list of copies: checked, with its pointers resolved and its neighbours merged. */
#ifndef FERRY_RUNTIME_MANIFEST_H
#define FERRY_RUNTIME_MANIFEST_H

#include "base/vector.h"
#include "runtime/pointer.h"

/* One end of a copy. In a buffer, `at` has only a box. */
typedef struct terminal {
    endpoint at;
    ferry_buffer *buffer;
    pages *pages; /* if it is Ferry's own host memory */
    bool pageable;
} terminal;

/* Its boxes have the same extents, and are not empty. */
typedef struct parcel {
    terminal to, from;
    size_t index; /* in the program's list; of the first, if it is several merged */
} parcel;

/* What one item of the program's list reads from a buffer. */
typedef struct reading {
    ferry_buffer *buffer;
    box box;
    size_t index;
} reading;

/* It may point into itself, so it is never copied. Free it also after a failure. */
typedef struct manifest {
    VECTOR(parcel) parcels;
    parcel only[1];
    VECTOR(reading) readings; /* kept if merging has hidden them */
    const char *item; /* what the program's list has, if it has several: "piece" or "extent" */
} manifest;

void manifest_init(manifest *list);
void manifest_free(manifest *list);

ferry_status manifest_of_pieces(manifest *list, ferry_context *context, const ferry_piece *pieces,
                                size_t count);

/* In the file's order. */
ferry_status manifest_of_extents(manifest *list, ferry_context *context, open_file *file,
                                 bool writes, const ferry_extent *extents, size_t count);

/* Has this thread's error, which `status` is of, name an item of the program's list. */
ferry_status manifest_blame(const manifest *list, size_t index, ferry_status status);

size_t manifest_bytes(const manifest *list);
size_t manifest_buffer_ends(const manifest *list);

/* Where a terminal starts: two with the same owner can be compared by their positions. */
typedef struct whereabouts {
    uintptr_t owner;
    size_t position;
} whereabouts;

static inline whereabouts terminal_whereabouts(const terminal *end)
{
    const region *memory = &end->at.memory;
    if (end->buffer || end->at.file)
        return (whereabouts){(uintptr_t)end->buffer | (uintptr_t)end->at.file, memory->box.offset};
    if (memory->space && !memory->space->ops->has_pointers)
        return (whereabouts){(uintptr_t)memory->handle, memory->box.offset};
    return (whereabouts){0, (size_t)region_address(memory)};
}

/* From overlap.c. Refuses a list in which a byte that is written is used twice. */
ferry_status manifest_check_overlap(const manifest *list);

/* From neighbours.c. Sorts by the place in the file if there is one, and else by destination. */
ferry_status manifest_sort(manifest *list);

/* Joins sorted parcels that continue each other, or repeat at a regular stride. */
void manifest_merge(manifest *list);

#endif
