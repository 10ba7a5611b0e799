/* A buffer's memory on the host. Every call needs the buffer's lock. */
#ifndef FERRY_RUNTIME_HOST_REPLICA_H
#define FERRY_RUNTIME_HOST_REPLICA_H

#include "runtime/buffer.h"

/* Backs the box with host memory. `user` is the device that needs it, or the host. */
ferry_status replica_back_host(ferry_buffer *buffer, site *user, const box *shape);

/* Pins the box's host memory for the device, where that is possible, and tells whether it is. */
bool replica_pin_host(ferry_buffer *buffer, site *user, const box *shape);

region replica_host_region(const ferry_buffer *buffer, const box *shape);

void host_replica_destroy(host_replica *host);

#endif
