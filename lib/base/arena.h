/* Many small allocations with one lifetime. All zeros is an empty arena. */
#ifndef FERRY_BASE_ARENA_H
#define FERRY_BASE_ARENA_H

#include "base/error.h"
#include "base/util.h"

typedef struct arena {
    struct arena_block *blocks;
    bool failed; /* an allocation has failed */
} arena;

void arena_free(arena *memory);

/* Returns zeroed memory, or NULL if there is none. */
void *arena_array(arena *memory, size_t count, size_t size);

/* Returns a copy, or NULL if there is no memory. */
void *arena_copy(arena *memory, const void *data, size_t bytes);

/* Allocates `count` of what `pointer` points to, or returns the failure. */
#define ARENA_NEW(memory, pointer, count)                                 \
    do {                                                                  \
        if (!((pointer) = arena_array(memory, count, sizeof *(pointer)))) \
            return fail_no_memory();                                      \
    } while (0)

/*
 * The calls on text below never fail by themselves, so that their results can be used at once.
 * Without memory they give "" or add nothing, and arena_check reports that later.
 */
ferry_status arena_check(const arena *memory);

const char *arena_text(arena *memory, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* A string that grows in an arena, in time and memory proportional to its final length. */
typedef struct text_builder {
    arena *memory;
    char *string; /* always ends with a NUL */
    size_t length, capacity;
} text_builder;

#define TEXT_BUILDER(memory) ((text_builder){memory, "", 0, 0})

void text_append(text_builder *to, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
