/* What a launch needs if its kernel has sums, minima or maxima. */
#ifndef FERRY_RUNTIME_OPS_REDUCTION_H
#define FERRY_RUNTIME_OPS_REDUCTION_H

#include "runtime/program/signature.h"
#include "runtime/queue/queue.h"

/*
 * Makes `work` a launch that reduces, also if its grid is empty. Such a grid touches only the
 * results, so `*args` then becomes `spare`, a copy in which no other view is accessed. The first
 * call for a queue may block, so no lock may be held.
 */
ferry_status reduction_prepare(ferry_queue *queue, const signature *of, command *work,
                               const ferry_arg **args, ferry_arg *spare);

#endif
