#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct arena_block {
    struct arena_block *next;
    alignas(max_align_t) char bytes[];
} arena_block;

void arena_free(arena *memory)
{
    for (arena_block *block; (block = memory->blocks); free(block))
        memory->blocks = block->next;
}

void *arena_array(arena *memory, size_t count, size_t size)
{
    arena_block *block =
        count < SIZE_MAX / 2 / size ? calloc(1, sizeof *block + count * size) : NULL;
    if (!block) {
        memory->failed = true;
        return NULL;
    }
    block->next = memory->blocks;
    memory->blocks = block;
    return block->bytes;
}

const char *arena_text(arena *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *string = arena_array(memory, size, 1);
    if (!string)
        return "";
    va_start(arguments, format);
    vsnprintf(string, size, format, arguments);
    va_end(arguments);
    return string;
}

ferry_status arena_check(const arena *memory)
{
    return memory->failed ? fail_no_memory() : FERRY_OK;
}
