#include "bench/disk.h"

#include "bench/failure.h"

#include <errno.h>
#include <liburing.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEPTH 32
#define REQUEST_BYTES ((size_t)2 << 20)

typedef struct transfer {
    struct io_uring *ring;
    int opcode, descriptor;
    char *memory;
    size_t bytes;
    unsigned in_flight;
    int error; /* the first */
} transfer;

static int set_up(struct io_uring *ring)
{
    int error = -io_uring_queue_init(DEPTH, ring, 0);
    if (error || (ring->features & IORING_FEAT_RW_CUR_POS)) /* it came with IORING_OP_READ */
        return error;
    io_uring_queue_exit(ring);
    return ENOSYS;
}

const char *disk_open_ring(struct io_uring **ring)
{
    *ring = malloc(sizeof **ring);
    int error = *ring ? set_up(*ring) : ENOMEM;
    if (!error)
        return NULL;
    free(*ring);
    return strerror(error);
}

void disk_close_ring(struct io_uring *ring)
{
    io_uring_queue_exit(ring);
    free(ring);
}

static size_t end_of_request(const transfer *job, size_t offset)
{
    size_t end = (offset / REQUEST_BYTES + 1) * REQUEST_BYTES;
    return end < job->bytes ? end : job->bytes;
}

static void request(transfer *job, size_t offset)
{
    struct io_uring_sqe *entry = io_uring_get_sqe(job->ring);
    io_uring_prep_rw(job->opcode, entry, job->descriptor, job->memory + offset,
                     (unsigned)(end_of_request(job, offset) - offset), offset);
    entry->user_data = offset;
    job->in_flight++;
}

/* Asks again for what a short read or write left. */
static void reap(transfer *job)
{
    for (struct io_uring_cqe *entry; io_uring_peek_cqe(job->ring, &entry) == 0;) {
        size_t offset = entry->user_data;
        int result = entry->res;
        io_uring_cqe_seen(job->ring, entry);
        job->in_flight--;
        if (result <= 0 && !job->error)
            job->error = result ? -result : ENODATA;
        if (!job->error && offset + (size_t)result < end_of_request(job, offset))
            request(job, offset + (size_t)result);
    }
}

/* After a request has failed, it still waits for the others, which hold the memory. */
static int run(transfer job)
{
    for (size_t next = 0; job.in_flight || (!job.error && next < job.bytes); reap(&job)) {
        for (; !job.error && next < job.bytes && job.in_flight < DEPTH; next += REQUEST_BYTES)
            request(&job, next);
        int result = io_uring_submit_and_wait(job.ring, 1);
        if (result < 0 && result != -EINTR && result != -EAGAIN)
            return -result;
    }
    return job.error;
}

bool disk_read(struct io_uring *ring, int descriptor, void *to, size_t bytes)
{
    int error = run((transfer){ring, IORING_OP_READ, descriptor, to, .bytes = bytes});
    return !error || bench_fail("the baseline's direct read failed: %s", strerror(error));
}

bool disk_write(struct io_uring *ring, int descriptor, const void *from, size_t bytes)
{
    int error = run((transfer){ring, IORING_OP_WRITE, descriptor, (char *)from, .bytes = bytes});
    if (!error && fdatasync(descriptor) != 0)
        error = errno;
    return !error || bench_fail("the baseline's direct write failed: %s", strerror(error));
}
