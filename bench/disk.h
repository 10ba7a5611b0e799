/* The disk alone: O_DIRECT between a file and host memory, with a deep io_uring queue. */
#ifndef BENCH_DISK_H
#define BENCH_DISK_H

#include <stdbool.h>
#include <stddef.h>

/* Memory and sizes must be multiples of this. */
#define DISK_ALIGNMENT ((size_t)4096)

struct io_uring;

/* Returns NULL, or why there can be no ring. */
const char *disk_open_ring(struct io_uring **ring);
void disk_close_ring(struct io_uring *ring);

/* Both start at the file's first byte. A write ends with fdatasync. */
bool disk_read(struct io_uring *ring, int descriptor, void *to, size_t bytes);
bool disk_write(struct io_uring *ring, int descriptor, const void *from, size_t bytes);

#endif
