/* A program's list of copies: checked, with its pointers resolved and its neighbours merged. */
#ifndef FERRY_RUNTIME_COPY_COPY_LIST_H
#define FERRY_RUNTIME_COPY_COPY_LIST_H

#include "base/vector.h"
#include "runtime/buffer/pointer.h"

/* One end of a copy. In a buffer, `at` has only a box. */
typedef struct copy_end {
    endpoint at;
    ferry_buffer *buffer;
    pages *pages; /* if it is Ferry's own host memory */
    bool pageable;
} copy_end;

/* Its boxes have the same extents, and are not empty. */
typedef struct copy_entry {
    copy_end to, from;
    size_t index; /* in the program's list; of the first, if it is several merged */
} copy_entry;

/* What one item of the program's list reads from a buffer. */
typedef struct reading {
    ferry_buffer *buffer;
    box box;
    size_t index;
} reading;

/* It may point into itself, so it is never copied. Free it also after a failure. */
typedef struct copy_list {
    VECTOR(copy_entry) entries;
    copy_entry only[1];
    VECTOR(reading) readings; /* kept if merging has hidden them */
    const char *item; /* what the program's list has, if it has several: "piece" or "extent" */
} copy_list;

void copy_list_init(copy_list *list);
void copy_list_free(copy_list *list);

ferry_status copy_list_of_pieces(copy_list *list, ferry_context *context, const ferry_piece *pieces,
                                 size_t count);

/* In the file's order. */
ferry_status copy_list_of_extents(copy_list *list, ferry_context *context, open_file *file,
                                  bool writes, const ferry_extent *extents, size_t count);

/* Has this thread's error, which `status` is of, name an item of the program's list. */
ferry_status copy_list_blame(const copy_list *list, size_t index, ferry_status status);

size_t copy_list_bytes(const copy_list *list);
size_t copy_list_buffer_ends(const copy_list *list);

/* Where an end starts: two with the same owner can be compared by their positions. */
typedef struct memory_position {
    uintptr_t owner;
    size_t position;
} memory_position;

static inline memory_position copy_end_start(const copy_end *end)
{
    const region *memory = &end->at.memory;
    if (end->buffer || end->at.file)
        return (memory_position){(uintptr_t)end->buffer | (uintptr_t)end->at.file,
                                 memory->box.offset};
    if (memory->space && !memory->space->ops->has_pointers)
        return (memory_position){(uintptr_t)memory->handle, memory->box.offset};
    return (memory_position){0, (size_t)region_address(memory)};
}

/* From copy_list_overlap.c. Refuses a list in which a byte that is written is used twice. */
ferry_status copy_list_check_overlap(const copy_list *list);

/* From copy_list_merge.c. Sorts by the place in the file, or without one by destination. */
ferry_status copy_list_sort(copy_list *list);

/* Joins sorted entries that continue each other, or repeat at a regular stride. */
void copy_list_merge(copy_list *list);

#endif
