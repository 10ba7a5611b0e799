/* A transfer as a task for any lane. */
#ifndef FERRY_RUNTIME_TRANSFER_TASK_H
#define FERRY_RUNTIME_TRANSFER_TASK_H

#include "runtime/context.h"

typedef struct transfer_task {
    task task;
    transfer move;
    route way;
} transfer_task;

static inline transfer transfer_between(region to, region from)
{
    return (transfer){{to, NULL}, {from, NULL}};
}

/* For a lane of `on`. Unless the route is a plain copy on that space's stream, the task blocks. */
transfer_task transfer_task_for(const space *on, const transfer *move, route way);

#endif
