/* A launch or native call under FERRY_CHECK. */
#ifndef FERRY_RUNTIME_OPS_CHECKED_LAUNCH_H
#define FERRY_RUNTIME_OPS_CHECKED_LAUNCH_H

#include "runtime/ops/arguments.h"
#include "runtime/program/signature.h"

/* As arguments_run, and has the host check the work. `portable` may be NULL. */
ferry_status checked_launch_run(submission request, const command *work, const ferry_arg *args,
                                size_t count, const signature *portable);

#endif
