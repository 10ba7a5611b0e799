/* Many small allocations with one lifetime. All zeros is an empty arena. */
#ifndef FERRY_BASE_ARENA_H
#define FERRY_BASE_ARENA_H

#include "base/error.h"

typedef struct arena {
    struct arena_block *blocks;
    bool failed;
} arena;

void arena_free(arena *memory);

/* Zeroed; NULL without memory. */
void *arena_array(arena *memory, size_t count, size_t size);

/* Allocates `count` of what `pointer` points to, or returns the failure. */
#define ARENA_NEW(memory, pointer, count)                                 \
    do {                                                                  \
        if (!((pointer) = arena_array(memory, count, sizeof *(pointer)))) \
            return fail_no_memory();                                      \
    } while (0)

/* Gives "" without memory, which arena_check then reports. */
const char *arena_text(arena *memory, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
ferry_status arena_check(const arena *memory);

#endif
