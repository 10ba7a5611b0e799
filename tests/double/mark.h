/* A mark is a point in a stream. Events, waits between streams and synchronisation rest on it. */
#ifndef FERRY_DOUBLE_MARK_H
#define FERRY_DOUBLE_MARK_H

#include "gpu.h"

struct mark {
    size_t references;
    const struct gpu *gpu;
    bool reached;
    double milliseconds; /* when it was reached */
};

struct mark *mark_create(const struct gpu *gpu);
struct mark *mark_retain(struct mark *mark);

/* NULL is fine. */
void mark_release(struct mark *mark);

void mark_reach(struct mark *mark);

/* Reached, or never to be because its GPU is lost. */
bool mark_is_settled(const struct mark *mark);

/* Gives up the lock until the mark settles, and returns its GPU's status. */
CUresult mark_wait(struct mark *mark);

#endif
