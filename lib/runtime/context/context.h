/*
 * The state of a context, which every other object of the runtime points to. lifetime.c creates and
 * destroys it, catalog.c discovers its backends, and open_devices.c opens its devices. Any thread
 * may use it, and each part says which lock guards it.
 */
#ifndef FERRY_RUNTIME_CONTEXT_CONTEXT_H
#define FERRY_RUNTIME_CONTEXT_CONTEXT_H

#include "base/process.h"
#include "base/shard.h"
#include "coherence/cell.h"
#include "runtime/context/device_state.h"
#include "runtime/context/free_queue.h"
#include "runtime/context/settings.h"

#include "transfer/manager.h"

#include <ferry/ferry.h>

/* Each device may need a storage, and SPILL_STORAGE belongs to none. */
#define MAX_DEVICES (MAX_STORAGES - 1)

/*
 * What one backend found. The lock is held while it is discovered, and it never changes once it is
 * ready.
 */
typedef struct catalog {
    pthread_mutex_t lock;
    atomic_bool ready;
    ferry_backend_info info;
    hardware_list found;
    char unavailable[512];
} catalog;

/* The bytes of the snapshots that wait for a disk. */
typedef struct snapshot_budget {
    pthread_mutex_t lock;
    pthread_cond_t shrunk;
    size_t bytes;
} snapshot_budget;

/* The files that have handles or queued work. */
typedef struct file_table {
    pthread_mutex_t lock;
    void *inodes; /* This is a tsearch tree; see inode.h. */
    pthread_mutex_t commit_lock;
    void *commits; /* So is this; see queued_commits.h. */
} file_table;

/* A pin that the program has asked for. */
typedef struct user_pin {
    range node; /* This comes first. It is an empty range at the address that was pinned. */
    const space *space;
    pin *held;
} user_pin;

/*
 * An object that a callback released when there was no memory or thread for a deferred free. A
 * callback cannot wait, so the object is destroyed later.
 */
typedef struct leftover {
    destructor destroy;
    void *object;
} leftover;

/* This many leftovers need no allocation. */
#define PREALLOCATED_LEFTOVERS 256

/*
 * Events keep their context alive. They are made so often that each thread counts its own, and no
 * cache line is shared.
 */
typedef struct event_counter {
    /* Each event holds a reference, and all of the context's `users` together hold one more. */
    alignas(SHARD_ALIGNMENT) refcount holders;
} event_counter;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): it keeps the threads' lines apart */
struct ferry_context {
    event_counter events[SHARDS];
    /* The program's other handles hold these. Queued work holds none. */
    alignas(SHARD_ALIGNMENT) refcount users;
    /* How many of `events` are not zero. The context ends when none is left. */
    refcount held_counters;

    alignas(SHARD_ALIGNMENT) topology *machine;
    unsigned generation; /* That of the process that made it. */
    settings settings;
    numa_thread_pools thread_pools;
    transfer_manager transfers;
    catalog catalogs[BACKEND_LIMIT];
    free_queue frees;
    VECTOR(leftover) leftovers; /* The lock of `frees` guards these. */
    leftover first_leftovers[PREALLOCATED_LEFTOVERS];

    tracer *tracer; /* This is NULL unless somebody listens. The next two are for tracing.c. */
    uint64_t created_at;
    bool stats_due;

    snapshot_budget snapshots;
    file_table files;

    /* The buffers whose host pages are pinned on demand, and can be unpinned when they are idle. */
    pthread_mutex_t pinned_buffers_lock;
    ferry_buffer *pinned_buffers;

    /* A failure that no lane could record gets a timepoint here. */
    timeline unqueued_failures;
    _Atomic uint64_t unqueued_failure_count;

    pthread_mutex_t lock;  /* It guards the next two, and the opening of devices. */
    hardware_list adopted; /* These describe the devices in the program's own driver contexts. */
    range_map pins;
    ferry_context *next_open; /* The lock in exit_wait.c guards this. */

    /* Every operation reads these, without a lock. They only ever grow. */
    alignas(SHARD_ALIGNMENT) atomic_uint device_count;
    device_state *devices[MAX_DEVICES]; /* The first is the whole host. */
};

/* Unless it is `traced`, it writes no trace and no statistics, whatever the variables say. */
ferry_status context_create(const ferry_context_options *options, bool traced,
                            ferry_context **context);

/* Whether this process is a forked child of the one that made the context. */
static inline bool context_is_inherited(const ferry_context *context)
{
    return context->generation != process_generation();
}

/* Every public call that could take a lock or reach a driver starts with this. NULL passes. */
static inline ferry_status context_check(const ferry_context *context)
{
    return context && context_is_inherited(context) ? process_check() : FERRY_OK;
}

static inline device_state *context_host(ferry_context *context)
{
    return context->devices[0];
}

/* The device that works in a storage's memory. */
static inline device_state *context_storage_device(ferry_context *context, unsigned storage)
{
    return context->devices[storage == SPILL_STORAGE ? HOST_STORAGE : storage];
}

/* Refuses to mix handles of two contexts. `what` names the foreign one. */
static inline ferry_status check_same_context(const ferry_context *context,
                                              const ferry_context *other, const char *what)
{
    if (context != other)
        return fail(FERRY_INVALID_ARGUMENT, "the %s belongs to another context", what);
    return FERRY_OK;
}

/* A reference for an event. The caller holds another, through a queue. */
event_counter *context_retain_for_event(ferry_context *context);
void context_release_for_event(ferry_context *context, event_counter *counter);

/* Discovers the backend on the first call. */
const ferry_backend_info *context_catalog(ferry_context *context, ferry_backend id);

/* The hardware's device, which is opened on the first call. */
ferry_status context_open_device(ferry_context *context, const hardware *item,
                                 device_state **found);
ferry_status context_adopt_device(ferry_context *context, ferry_backend id, void *owner,
                                  void *native, device_state **found);

/* Where host pages go that no device has asked for yet: near the first GPU opened, if any was. */
device_state *context_default_device(ferry_context *context);

/* The storages whose devices are lost. */
uint64_t context_lost_storages(ferry_context *context);

/* Adds everything submitted so far, with the program's own work on the streams that it shares. */
ferry_status context_list_pending(ferry_context *context, dependencies *waits);

/* Waits for all of that. The first fails if a capture hides some of it, and the second goes on. */
ferry_status context_wait(ferry_context *context);
void context_drain(ferry_context *context);

/* A finished operation that failed with this thread's error. */
timepoint context_failed_timepoint(ferry_context *context);

#endif
