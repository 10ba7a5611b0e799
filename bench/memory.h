/* The ends of a measured transfer, and the untimed work on them. */
#ifndef BENCH_MEMORY_H
#define BENCH_MEMORY_H

#include "bench/target.h"

typedef enum memory_kind {
    MEMORY_HEAP,  /* from malloc: touched, and never registered */
    MEMORY_PAGES, /* the same in huge pages, and aligned for O_DIRECT */
    MEMORY_FERRY_PINNED,
    MEMORY_FERRY_DEVICE,
    MEMORY_FERRY_BUFFER, /* resident on the device */
    MEMORY_RAW_PINNED,
    MEMORY_RAW_DEVICE,
} memory_kind;

typedef struct bench_memory {
    memory_kind kind;
    bench_target *target;
    size_t bytes;
    void *pointer; /* for every kind but a buffer and raw device memory */
    ferry_buffer *buffer;
    raw_block raw;
} bench_memory;

/* Pieces of one size that do not overlap in the destination. */
typedef struct bench_pieces {
    size_t count, bytes;
    size_t *to, *from; /* offsets: multiples of 8 */
} bench_pieces;

/* Leaves the offsets to the caller. Call pieces_free afterwards, whether this succeeds or not. */
bool pieces_alloc(bench_pieces *pieces, size_t count, size_t bytes);
void pieces_free(bench_pieces *pieces);

/* Call memory_free afterwards, whether these succeed or not. */
bool memory_alloc(bench_memory *memory, bench_target *target, memory_kind kind, size_t bytes);
bool memory_pin_on_node(bench_memory *memory, bench_target *target, unsigned node, size_t bytes);
void memory_free(bench_memory *memory);

bool memory_is_host(const bench_memory *memory);

/* Its first bytes, borrowed. */
bench_memory memory_front(const bench_memory *memory, size_t bytes);

/* These block, and cover every byte. */
bool memory_write_pattern(const bench_memory *memory);
bool memory_clear(const bench_memory *memory);
bool memory_holds_pattern(const bench_memory *memory, bool *holds);

/* These copy all of a device's memory from and to `data`. */
bool memory_store(const bench_memory *memory, const void *data);
bool memory_load(const bench_memory *memory, void *data);

/* Whether it holds those pieces of the pattern, and zeros between. Host memory ends up cleared. */
bool memory_holds_pieces(const bench_memory *memory, const bench_pieces *pieces, bool *holds);

#endif
