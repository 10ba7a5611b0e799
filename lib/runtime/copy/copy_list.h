/* A program's list of copies: checked, with its pointers resolved and its neighbours merged. */
#ifndef FERRY_RUNTIME_COPY_COPY_LIST_H
#define FERRY_RUNTIME_COPY_COPY_LIST_H

#include "runtime/buffer/buffer_map.h"
#include "runtime/copy/copy_entry.h"

/* What one item of the program's list reads from a buffer. */
typedef struct buffer_read {
    ferry_buffer *buffer;
    box box;
    size_t index;
} buffer_read;

/* It may point into itself, so it is never copied. Free it also after a failure. */
typedef struct copy_list {
    copy_entries entries; /* They are sorted by their place in the file, or else by destination. */
    copy_entry only[1];
    /* What each item read from a buffer. This is empty if no items were merged. */
    VECTOR(buffer_read) unmerged_reads;
    /* What messages call an item: "piece" or "extent", or NULL if there is only one. */
    const char *item;
    /* The bytes of all entries, and how many of their ends are in buffers. */
    size_t bytes, buffer_ends;
} copy_list;

void copy_list_init(copy_list *list);
void copy_list_free(copy_list *list);

/* Declares an empty list, which is freed at the end of the block. */
#define COPY_LIST(name)                           \
    ON_SCOPE_EXIT(copy_list_free) copy_list name; \
    copy_list_init(&(name))

ferry_status copy_list_of_pieces(copy_list *list, ferry_context *context, const ferry_piece *pieces,
                                 size_t count);
ferry_status copy_list_of_extents(copy_list *list, ferry_context *context, open_file *file,
                                  bool writes, const ferry_extent *extents, size_t count);

/* Starts `list` as a copy of `original` on other buffers. No two of them may become the same one.
 */
ferry_status copy_list_with_buffers(copy_list *list, const copy_list *original,
                                    const buffer_map *replaced);

/* Adds to this thread's error which item of the program's list caused it. Returns `status`. */
ferry_status copy_list_name_item(const copy_list *list, size_t index, ferry_status status);

#endif
