#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Blocks double up to this size. A sanitizer sees overruns only if each allocation has its own. */
#ifdef __SANITIZE_ADDRESS__
#define MOST_SHARED 0
#else
#define MOST_SHARED (64 * KIB)
#endif

typedef struct arena_block {
    struct arena_block *next;
    size_t used, capacity;
    alignas(max_align_t) char bytes[];
} arena_block;

void arena_free(arena *memory)
{
    for (arena_block *block; (block = memory->blocks); free(block))
        memory->blocks = block->next;
}

void *arena_array(arena *memory, size_t count, size_t size)
{
    arena_block *block = memory->blocks;
    size_t bytes = count < SIZE_MAX / 2 / size ? count * size : SIZE_MAX / 2;
    if (!block || block->used + bytes > block->capacity) {
        size_t capacity = max_size(bytes, block ? min_size(2 * block->capacity, MOST_SHARED) : 0);
        if (bytes == SIZE_MAX / 2 || !(block = calloc(1, sizeof *block + capacity))) {
            memory->failed = true;
            return NULL;
        }
        block->next = memory->blocks;
        block->capacity = capacity;
        memory->blocks = block;
    }
    block->used += round_up(bytes, alignof(max_align_t));
    return block->bytes + block->used - round_up(bytes, alignof(max_align_t));
}

void *arena_copy(arena *memory, const void *data, size_t bytes)
{
    void *copy = arena_array(memory, bytes, 1);
    return copy && bytes ? memcpy(copy, data, bytes) : copy;
}

__attribute__((format(printf, 2, 0))) static void append(text_builder *to, const char *format,
                                                         va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    size_t length = to->length + (size_t)vsnprintf(NULL, 0, format, measured);
    va_end(measured);
    if (length >= to->capacity) {
        size_t capacity = max_size(length + 1, 2 * to->capacity);
        char *larger = arena_array(to->memory, capacity, 1);
        if (!larger)
            return;
        to->string = memcpy(larger, to->string, to->length);
        to->capacity = capacity;
    }
    vsnprintf(to->string + to->length, to->capacity - to->length, format, arguments);
    to->length = length;
}

void text_append(text_builder *to, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append(to, format, arguments);
    va_end(arguments);
}

const char *arena_text(arena *memory, const char *format, ...)
{
    text_builder built = TEXT_BUILDER(memory);
    va_list arguments;
    va_start(arguments, format);
    append(&built, format, arguments);
    va_end(arguments);
    return built.string;
}

ferry_status arena_check(const arena *memory)
{
    return memory->failed ? fail_no_memory() : FERRY_OK;
}
