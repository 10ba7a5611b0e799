/*
 * An OpenCL kernel takes memory objects, not addresses, so each view argument needs an object that
 * starts at the view's first byte.
 */
#ifndef FERRY_OPENCL_BINDING_H
#define FERRY_OPENCL_BINDING_H

#include "backends/opencl/driver.h"

typedef struct binding {
    cl_mem parent; /* holds the view's bytes, at `origin` */
    size_t origin;
    cl_mem object;     /* what the kernel gets: the parent, a sub-buffer or a copy */
    size_t host_bytes; /* if this argument made `parent`, over host pages: its size */
    bool owns_object;  /* `object` was made for this argument */
    bool bounced;      /* it is a copy, since no sub-buffer would do */
} binding;

typedef struct bindings {
    space *on;
    cl_command_queue commands;
    launch *call;
    binding args[FERRY_MAX_ARGS];
} bindings;

/* Makes the objects, and queues the copies that the kernel needs first. */
ferry_status bindings_open(bindings *bound);

/* Queues the copies that bring the kernel's writes back to the views. */
ferry_status bindings_write_back(bindings *bound);

/* Follows that, and blocks until any views in host pages show those writes. */
ferry_status bindings_update_host_pages(bindings *bound);

/* Releases the objects, newest first. The driver keeps them until the queued commands are done. */
void bindings_close(bindings *bound);

#endif
