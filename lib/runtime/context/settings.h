/* A context's options, merged with the environment and checked. */
#ifndef FERRY_RUNTIME_CONTEXT_SETTINGS_H
#define FERRY_RUNTIME_CONTEXT_SETTINGS_H

#include "backends/backend.h"

#include <ferry/context.h>
#include <limits.h>

typedef struct settings {
    bool allowed[BACKEND_LIMIT];
    ferry_engine engine;
    cpu_mask worker_cpus;
    unsigned worker_count;
    size_t staging_bytes; /* This is 0 for the default. */
    size_t snapshot_bytes;
    bool no_peers, stats, checks;
    char trace[PATH_MAX]; /* This is empty if no trace is written. */
} settings;

ferry_status settings_read(const ferry_context_options *given, const topology *machine,
                           settings *read);

/* FERRY_BACKEND_NONE if no backend has that name. */
ferry_backend backend_named(text name);

#endif
