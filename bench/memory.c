#include "bench/memory.h"

#include "bench/failure.h"
#include "bench/pattern.h"

#include <stdlib.h>
#include <string.h>

bool pieces_alloc(bench_pieces *pieces, size_t count, size_t bytes)
{
    *pieces =
        (bench_pieces){count, bytes, calloc(count, sizeof(size_t)), calloc(count, sizeof(size_t))};
    return (pieces->to && pieces->from) || bench_fail("out of memory; try a smaller --size");
}

void pieces_free(bench_pieces *pieces)
{
    free(pieces->to);
    free(pieces->from);
}

static bool alloc_heap(bench_memory *memory)
{
    memory->pointer =
        memory->kind == MEMORY_PAGES ? raw_huge_pages(memory->bytes) : malloc(memory->bytes);
    if (!memory->pointer)
        return bench_fail("cannot allocate %zu bytes; try a smaller --size", memory->bytes);
    pattern_write(memory->pointer, 0, memory->bytes);
    return true;
}

static bool alloc_raw_pinned(bench_memory *memory)
{
    const bench_target *target = memory->target;
    if (!target->driver->alloc_pinned(target->raw, memory->bytes, &memory->raw))
        return false;
    memory->pointer = memory->raw.host;
    return true;
}

bool memory_alloc(bench_memory *memory, bench_target *target, memory_kind kind, size_t bytes)
{
    const ferry_buffer_options resident = {
        .size = sizeof resident, .placement = FERRY_RESIDENT, .name = "bench"};
    *memory = (bench_memory){.kind = kind, .target = target, .bytes = bytes};
    if (!memory_is_host(memory) && !target_fit_windows(target, bytes))
        return false;
    switch (kind) {
    case MEMORY_HEAP:
    case MEMORY_PAGES:
        return alloc_heap(memory);
    case MEMORY_FERRY_PINNED:
        return bench_ok(ferry_host_alloc(target->device, bytes, NULL, &memory->pointer));
    case MEMORY_FERRY_DEVICE:
        return bench_ok(ferry_device_alloc(target->device, bytes, &memory->pointer));
    case MEMORY_FERRY_BUFFER:
        return bench_ok(ferry_buffer_create(target->context, bytes, &resident, &memory->buffer));
    case MEMORY_RAW_PINNED:
        return alloc_raw_pinned(memory);
    case MEMORY_RAW_DEVICE:
        return target->driver->alloc_device(target->raw, bytes, &memory->raw);
    }
    return false;
}

bool memory_pin_on_node(bench_memory *memory, bench_target *target, unsigned node, size_t bytes)
{
    const ferry_numa_options numa = {
        .size = sizeof numa, .policy = FERRY_NUMA_ON_NODE, .node = node, .strict = true};
    const ferry_host_options options = {.size = sizeof options, .numa = &numa};
    *memory = (bench_memory){.kind = MEMORY_FERRY_PINNED, .target = target, .bytes = bytes};
    return bench_ok(ferry_host_alloc(target->device, bytes, &options, &memory->pointer));
}

void memory_free(bench_memory *memory)
{
    if (memory->raw.handle)
        memory->target->driver->free(memory->target->raw, memory->raw);
    else if (memory->kind == MEMORY_HEAP || memory->kind == MEMORY_PAGES)
        free(memory->pointer);
    else
        ferry_free(memory->pointer);
    ferry_buffer_release(memory->buffer);
}

bool memory_is_host(const bench_memory *memory)
{
    return memory->kind == MEMORY_HEAP || memory->kind == MEMORY_PAGES ||
           memory->kind == MEMORY_FERRY_PINNED || memory->kind == MEMORY_RAW_PINNED;
}

bench_memory memory_front(const bench_memory *memory, size_t bytes)
{
    bench_memory front = *memory;
    front.bytes = bytes;
    return front;
}

/* Where the host sees the memory: in place, or a piece at a time in the target's window. */
static void *window_of(const bench_memory *memory)
{
    if (memory_is_host(memory))
        return memory->pointer;
    const bench_target *target = memory->target;
    return memory->kind == MEMORY_RAW_DEVICE ? target->raw_window.host : target->ferry_window;
}

static size_t piece_at(const bench_memory *memory, size_t offset)
{
    size_t left = memory->bytes - offset, window = memory->target->window_bytes;
    return memory_is_host(memory) || left < window ? left : window;
}

static bool store_window(const bench_memory *memory, size_t offset, size_t bytes)
{
    const bench_target *target = memory->target;
    const void *window = window_of(memory);
    if (memory_is_host(memory))
        return true;
    if (memory->kind == MEMORY_RAW_DEVICE)
        return target->driver->write(target->raw, RAW_ASYNC, memory->raw, offset, window, bytes) &&
               target->driver->finish(target->raw, RAW_ASYNC);
    ferry_status status =
        memory->buffer
            ? ferry_copy_in(target->queue, ferry_slice(memory->buffer, offset, bytes), window, NULL)
            : ferry_memcpy(target->queue, (char *)memory->pointer + offset, window, bytes);
    return bench_ok(status) && bench_ok(ferry_queue_wait(target->queue));
}

static bool load_window(const bench_memory *memory, size_t offset, size_t bytes)
{
    const bench_target *target = memory->target;
    void *window = window_of(memory);
    if (memory_is_host(memory))
        return true;
    if (memory->kind == MEMORY_RAW_DEVICE)
        return target->driver->read(target->raw, RAW_ASYNC, window, memory->raw, offset, bytes) &&
               target->driver->finish(target->raw, RAW_ASYNC);
    ferry_status status =
        memory->buffer
            ? ferry_copy_out(target->queue, window, ferry_slice(memory->buffer, offset, bytes),
                             NULL)
            : ferry_memcpy(target->queue, window, (char *)memory->pointer + offset, bytes);
    return bench_ok(status) && bench_ok(ferry_queue_wait(target->queue));
}

bool memory_write_pattern(const bench_memory *memory)
{
    for (size_t offset = 0, bytes; (bytes = piece_at(memory, offset)); offset += bytes) {
        pattern_write(window_of(memory), offset, bytes);
        if (!store_window(memory, offset, bytes))
            return false;
    }
    return true;
}

/* A buffer is cleared in one call, since clearing it by windows would allocate it in segments. */
static bool clear_buffer(const bench_memory *memory)
{
    const char zero = 0;
    ferry_queue *queue = memory->target->queue;
    return bench_ok(ferry_fill(queue, ferry_whole(memory->buffer), &zero, sizeof zero, NULL)) &&
           bench_ok(ferry_queue_wait(queue));
}

bool memory_clear(const bench_memory *memory)
{
    pattern_clear(window_of(memory), piece_at(memory, 0));
    if (memory->buffer)
        return clear_buffer(memory);
    for (size_t offset = 0, bytes; (bytes = piece_at(memory, offset)); offset += bytes)
        if (!store_window(memory, offset, bytes))
            return false;
    return true;
}

bool memory_holds_pattern(const bench_memory *memory, bool *holds)
{
    *holds = true;
    for (size_t offset = 0, bytes; *holds && (bytes = piece_at(memory, offset)); offset += bytes) {
        if (!load_window(memory, offset, bytes))
            return false;
        *holds = pattern_matches(window_of(memory), offset, bytes);
    }
    return true;
}

bool memory_store(const bench_memory *memory, const void *data)
{
    if (memory->buffer && !clear_buffer(memory))
        return false;
    for (size_t offset = 0, bytes; (bytes = piece_at(memory, offset)); offset += bytes) {
        memcpy(window_of(memory), (const char *)data + offset, bytes);
        if (!store_window(memory, offset, bytes))
            return false;
    }
    return true;
}

bool memory_load(const bench_memory *memory, void *data)
{
    for (size_t offset = 0, bytes; (bytes = piece_at(memory, offset)); offset += bytes) {
        if (!load_window(memory, offset, bytes))
            return false;
        memcpy((char *)data + offset, window_of(memory), bytes);
    }
    return true;
}

/*
 * Checks and then zeroes the part of each piece that lies in the window. Only zeros should remain.
 */
static bool erase_pieces(char *window, size_t offset, size_t bytes, const bench_pieces *pieces)
{
    for (size_t i = 0; i < pieces->count; i++) {
        size_t start = pieces->to[i], stop = start + pieces->bytes;
        size_t begin = start > offset ? start : offset;
        size_t end = stop < offset + bytes ? stop : offset + bytes;
        if (begin >= end)
            continue;
        char *part = window + (begin - offset);
        if (!pattern_matches(part, pieces->from[i] + (begin - start), end - begin))
            return false;
        pattern_clear(part, end - begin);
    }
    return true;
}

bool memory_holds_pieces(const bench_memory *memory, const bench_pieces *pieces, bool *holds)
{
    *holds = true;
    for (size_t offset = 0, bytes; *holds && (bytes = piece_at(memory, offset)); offset += bytes) {
        if (!load_window(memory, offset, bytes))
            return false;
        *holds = erase_pieces(window_of(memory), offset, bytes, pieces) &&
                 pattern_is_clear(window_of(memory), bytes);
    }
    return true;
}
