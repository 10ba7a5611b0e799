#include "mark.h"

#include <stdlib.h>
#include <time.h>

struct mark *mark_create(const struct gpu *gpu)
{
    struct mark *mark = allocate(sizeof *mark);
    *mark = (struct mark){.references = 1, .gpu = gpu};
    return mark;
}

struct mark *mark_retain(struct mark *mark)
{
    mark->references++;
    return mark;
}

void mark_release(struct mark *mark)
{
    if (mark && --mark->references == 0)
        free(mark);
}

void mark_reach(struct mark *mark)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    mark->milliseconds = (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
    mark->reached = true;
    driver_announce_progress();
}

bool mark_is_settled(const struct mark *mark)
{
    return mark->reached || mark->gpu->loss != CUDA_SUCCESS;
}

CUresult mark_wait(struct mark *mark)
{
    const struct gpu *gpu = mark->gpu;
    mark_retain(mark);
    while (!mark_is_settled(mark))
        driver_await_progress();
    mark_release(mark);
    return gpu_status(gpu);
}
