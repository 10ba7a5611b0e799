/* For a build without FERRY_WITH_URING. No ring opens, so the cases that need one are skipped. */
#include "bench/disk.h"

const char *disk_open_ring(struct io_uring **ring)
{
    (void)ring;
    return "this build of Ferry has no liburing";
}

void disk_close_ring(struct io_uring *ring)
{
    (void)ring;
    __builtin_trap();
}

bool disk_read(struct io_uring *ring, int descriptor, void *to, size_t bytes)
{
    (void)ring, (void)descriptor, (void)to, (void)bytes;
    __builtin_trap();
}

bool disk_write(struct io_uring *ring, int descriptor, const void *from, size_t bytes)
{
    (void)ring, (void)descriptor, (void)from, (void)bytes;
    __builtin_trap();
}
