/* A second process, which owns a block of GPU memory for each side and works on them on request. */
#ifndef BENCH_EXPORTER_H
#define BENCH_EXPORTER_H

#include "bench/copies.h"

#include <sys/types.h>

typedef enum exporter_task {
    EXPORTER_OPEN,   /* the device */
    EXPORTER_EXPORT, /* a new block */
    EXPORTER_FILL,   /* with the pattern */
    EXPORTER_CLEAR,
    EXPORTER_CHECK, /* that it holds the pattern */
} exporter_task;

typedef struct exporter {
    pid_t process;
    int socket;
    const char *selector;
    size_t bytes; /* of each block */
} exporter;

/* Call exporter_stop afterwards, unless this fails. */
bool exporter_start(exporter *self, const char *selector, size_t bytes);
void exporter_stop(exporter *self);

/* Returns once the task is done. Only EXPORTER_EXPORT takes `descriptor`, for the caller to close.
 */
bool exporter_ask(const exporter *self, exporter_task task, copies_api api, int *descriptor);

#endif
