/* Completions are read from shared memory, so requests are tampered with on their way in. */
#include "wrap.h"

#include "../report.h"

#include <liburing.h>

#define MOST_FORGERIES 4096

typedef struct forgery {
    uint64_t request;
    int result;
} forgery;

FAILING(io_uring_queue_init, FAULT_SYSTEM, EMFILE, -EMFILE, int, (entries, ring, flags),
        unsigned entries, struct io_uring *ring, unsigned flags)
FAILING(io_uring_register_buffers, FAULT_SYSTEM, ENOMEM, -ENOMEM, int, (ring, buffers, count),
        struct io_uring *ring, const struct iovec *buffers, unsigned count)
FAILING(io_uring_register_iowq_aff, FAULT_SYSTEM, EINVAL, -EINVAL, int, (ring, bytes, cpus),
        struct io_uring *ring, size_t bytes, const cpu_set_t *cpus)

/* The error that the request is to end with, or 0. It may also shorten the request. */
static int tamper(struct io_uring_sqe *request, const void *caller)
{
    bool writes = request->opcode == IORING_OP_WRITE || request->opcode == IORING_OP_WRITE_FIXED;
    const char *call = writes ? "a ring's write" : "a ring's read";
    int error = writes ? ENOSPC : EIO;
    if (request->opcode == IORING_OP_NOP)
        return 0;
    if (injector_strikes(FAULT_SYSTEM, call, error, caller))
        return error;
    if (injector_strikes(FAULT_INTERRUPT, call, EINTR, caller))
        return EINTR;
    if (request->len > sizeof(uint64_t) && injector_strikes(FAULT_SHORT, call, 0, caller))
        request->len = (unsigned)shortened(request->len);
    return 0;
}

static void forge(struct io_uring *ring, forgery wanted)
{
    unsigned head = 0;
    struct io_uring_cqe *completion = NULL;
    io_uring_for_each_cqe(ring, head, completion)
    {
        if (completion->user_data == wanted.request) {
            completion->res = wanted.result;
            return;
        }
    }
    complain("a request that does nothing was not completed at once");
}

WRAP(io_uring_submit_and_wait, int, struct io_uring *ring, unsigned wanted)
{
    if (STRIKES(FAULT_SYSTEM, "io_uring_enter", EPERM) ||
        STRIKES(FAULT_INTERRUPT, "io_uring_enter", EINTR))
        return -errno;
    forgery forgeries[MOST_FORGERIES];
    size_t count = 0;
    for (unsigned i = ring->sq.sqe_head; i != ring->sq.sqe_tail && count < MOST_FORGERIES; i++) {
        struct io_uring_sqe *request = &ring->sq.sqes[i & *ring->sq.kring_mask];
        forgery made = {request->user_data, -tamper(request, CALLER)};
        if (made.result) {
            *request = (struct io_uring_sqe){.opcode = IORING_OP_NOP, .user_data = made.request};
            forgeries[count++] = made;
        }
    }
    int result = REAL(io_uring_submit_and_wait)(ring, wanted);
    while (count)
        forge(ring, forgeries[--count]);
    return result;
}
