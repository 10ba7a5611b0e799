#ifndef FERRY_RUNTIME_PROGRAM_H
#define FERRY_RUNTIME_PROGRAM_H

#include "runtime/context.h"

/* A kernel belongs to its program, and shares its count. */
struct ferry_kernel {
    ferry_program *program;
    struct ferry_kernel *next;
    _Atomic(void *) found[MAX_SITES]; /* each backend's own handle */
    char name[];
};

struct ferry_program {
    refcount users;
    ferry_context *context;
    ferry_source source;

    pthread_mutex_t lock;
    void *built[MAX_SITES];
    ferry_kernel *kernels;
};

/* The backend's handle. The first call for a site builds the program. */
ferry_status kernel_on(ferry_kernel *kernel, site *where, void **handle);

#endif
