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
    const bench_rig *rig = memory->rig;
    if (!rig->driver->alloc_pinned(rig->raw, memory->bytes, &memory->raw))
        return false;
    memory->pointer = memory->raw.host;
    return true;
}

bool memory_alloc(bench_memory *memory, bench_rig *rig, memory_kind kind, size_t bytes)
{
    const ferry_buffer_options resident = {
        .size = sizeof resident, .placement = FERRY_RESIDENT, .name = "bench"};
    *memory = (bench_memory){.kind = kind, .rig = rig, .bytes = bytes};
    if (!memory_is_host(memory) && !rig_fit_windows(rig, bytes))
        return false;
    switch (kind) {
    case MEMORY_HEAP:
    case MEMORY_PAGES:
        return alloc_heap(memory);
    case MEMORY_FERRY_PINNED:
        return bench_ok(ferry_host_alloc(rig->device, bytes, NULL, &memory->pointer));
    case MEMORY_FERRY_DEVICE:
        return bench_ok(ferry_device_alloc(rig->device, bytes, &memory->pointer));
    case MEMORY_FERRY_BUFFER:
        return bench_ok(ferry_buffer_create(rig->context, bytes, &resident, &memory->buffer));
    case MEMORY_RAW_PINNED:
        return alloc_raw_pinned(memory);
    case MEMORY_RAW_DEVICE:
        return rig->driver->alloc_device(rig->raw, bytes, &memory->raw);
    }
    return false;
}

bool memory_pin_on_node(bench_memory *memory, bench_rig *rig, unsigned node, size_t bytes)
{
    const ferry_numa_options numa = {
        .size = sizeof numa, .policy = FERRY_NUMA_ON_NODE, .node = node, .strict = true};
    const ferry_host_options options = {.size = sizeof options, .numa = &numa};
    *memory = (bench_memory){.kind = MEMORY_FERRY_PINNED, .rig = rig, .bytes = bytes};
    return bench_ok(ferry_host_alloc(rig->device, bytes, &options, &memory->pointer));
}

void memory_free(bench_memory *memory)
{
    if (memory->raw.handle)
        memory->rig->driver->free(memory->rig->raw, memory->raw);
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

/* Where the host sees the memory: in place, or a piece at a time in the rig's window. */
static void *window_of(const bench_memory *memory)
{
    if (memory_is_host(memory))
        return memory->pointer;
    const bench_rig *rig = memory->rig;
    return memory->kind == MEMORY_RAW_DEVICE ? rig->raw_window.host : rig->ferry_window;
}

static size_t piece_at(const bench_memory *memory, size_t offset)
{
    size_t left = memory->bytes - offset, window = memory->rig->window_bytes;
    return memory_is_host(memory) || left < window ? left : window;
}

static bool store_window(const bench_memory *memory, size_t offset, size_t bytes)
{
    const bench_rig *rig = memory->rig;
    const void *window = window_of(memory);
    if (memory_is_host(memory))
        return true;
    if (memory->kind == MEMORY_RAW_DEVICE)
        return rig->driver->write(rig->raw, RAW_ASYNC, memory->raw, offset, window, bytes) &&
               rig->driver->finish(rig->raw, RAW_ASYNC);
    ferry_status status =
        memory->buffer
            ? ferry_copy_in(rig->queue, ferry_slice(memory->buffer, offset, bytes), window, NULL)
            : ferry_memcpy(rig->queue, (char *)memory->pointer + offset, window, bytes);
    return bench_ok(status) && bench_ok(ferry_queue_wait(rig->queue));
}

static bool load_window(const bench_memory *memory, size_t offset, size_t bytes)
{
    const bench_rig *rig = memory->rig;
    void *window = window_of(memory);
    if (memory_is_host(memory))
        return true;
    if (memory->kind == MEMORY_RAW_DEVICE)
        return rig->driver->read(rig->raw, RAW_ASYNC, window, memory->raw, offset, bytes) &&
               rig->driver->finish(rig->raw, RAW_ASYNC);
    ferry_status status =
        memory->buffer
            ? ferry_copy_out(rig->queue, window, ferry_slice(memory->buffer, offset, bytes), NULL)
            : ferry_memcpy(rig->queue, window, (char *)memory->pointer + offset, bytes);
    return bench_ok(status) && bench_ok(ferry_queue_wait(rig->queue));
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

/* In one piece: window by window, the buffer would be allocated in as many segments. */
static bool clear_buffer(const bench_memory *memory)
{
    const char zero = 0;
    ferry_queue *queue = memory->rig->queue;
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

bool memory_read_word(const bench_memory *memory, uint64_t *word)
{
    if (!load_window(memory, 0, sizeof *word))
        return false;
    memcpy(word, window_of(memory), sizeof *word);
    return true;
}

/* Checks and clears what lies of each piece in a window, which should leave all of it clear. */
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
