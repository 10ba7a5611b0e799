/* A stream is a thread that runs queued work in order, after short, seeded delays. */
#ifndef FERRY_DOUBLE_STREAM_H
#define FERRY_DOUBLE_STREAM_H

#include "mark.h"
#include "resource.h"

/* The first member of one block from allocate, which the stream frees. Any part may be absent. */
struct work {
    struct mark *awaits;
    CUresult (*run)(struct work *work); /* without the lock; a failure loses the GPU */
    struct call_work *origin;           /* set by stream_submit */
    CUhostFn callback;
    void *user;
    struct mark *reaches;
    struct resource **uses;
    size_t use_count;
    struct work *next;
};

/* Keeps a resource from being destroyed until the work is over. */
void work_use(struct work *work, struct resource *resource);

/* A blocking stream and its context's legacy stream wait for each other. */
CUstream stream_open(CUcontext context, bool blocking);

/* Queued work goes on. May give up the lock. */
void stream_close(CUstream stream);

bool stream_is_default(CUstream handle);
bool stream_is_blocking(CUstream stream);

/* Checks that a handle is of the current context, and replaces one that stands for the default. */
CUresult stream_resolve(CUstream *stream);

void stream_submit(CUstream stream, struct work *work);

/* Queues a new mark, of which the caller gets a reference. */
struct mark *stream_mark(CUstream stream);

void stream_await(CUstream stream, struct mark *mark);

/* Waits for what is queued now. Gives up the lock. */
CUresult stream_finish(CUstream stream);

void streams_seed(unsigned long seed);
void streams_wake(void);

/* Lets go of what a lost GPU's waiting work would have used. */
void streams_drop_work(const struct gpu *gpu);

#endif
