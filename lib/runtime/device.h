#ifndef FERRY_RUNTIME_DEVICE_H
#define FERRY_RUNTIME_DEVICE_H

#include "runtime/context.h"

struct ferry_device {
    refcount users;
    site *site;
};

ferry_status device_create(site *where, ferry_device **device);

/* Refuses to mix handles of two contexts. `what` names the foreign one. */
ferry_status check_same_context(const ferry_context *context, const ferry_context *other,
                                const char *what);

#endif
