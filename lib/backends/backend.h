/*
 * The table of functions that each backend fills in, and the calls on a space that go through it. A
 * backend is mechanism only: it never decides where data goes or when.
 *
 * Any thread may call a slot. One that returns a status has described any failure with `fail` or
 * `fail_driver`. Memory, streams, fences, programs and kernels are the backend's own handles.
 */
#ifndef FERRY_BACKENDS_BACKEND_H
#define FERRY_BACKENDS_BACKEND_H

#include "backends/code.h"
#include "backends/hardware.h"
#include "backends/launch.h"
#include "backends/space.h"

#include <ferry/interop.h>
#include <ferry/memory.h>

/* A row of a gather kernel's table: addresses where the backend has pointers, else offsets. */
typedef struct gather_entry {
    uint64_t to, from, bytes;
} gather_entry;

/* The usual limit of an entry. Short entries spread a piece over the whole device. */
#define GATHER_ENTRY_BYTES KIB

/* What a driver knows of a pointer. */
typedef struct location {
    ferry_memory_kind kind;
    size_t ordinal;    /* of the hardware, unless it is pageable */
    size_t begin, end; /* the addresses of its allocation or registration; both 0 if unknown */
    const void *owner; /* the `driver` of the only spaces whose kernels reach it, or NULL */
    bool read_only;    /* it is pinned, but devices may not write it */
    /*
     * The program maps these addresses piece by piece, each with access rights of its own. `begin`
     * and `end` are then those of one mapping. Where nothing is mapped, the kind is pageable.
     */
    bool piecewise;
} location;

/* Stands in for a descriptor, to ask shareable_map for a new allocation. */
#define NEW_MEMORY (-1)

typedef enum capture_state {
    CAPTURE_NONE,
    CAPTURE_TAKES_WORK,  /* The stream's work goes into the program's graph, and does not run. */
    CAPTURE_BARS_STREAM, /* Work in this stream would ruin the capture of another. */
} capture_state;

struct backend {
    /* Work is done when its call returns, so callers keep it off the program's threads. */
    bool synchronous;
    /* Memory is addressed by pointers, so a handle plus an offset is an address. */
    bool has_pointers;
    /* Pinning leaves the contents alone, so pages that are in use can be pinned. */
    bool pins_in_place;
    /*
     * The language that portable kernels are compiled as, and the text that precedes them. Without
     * a prelude, the backend runs the C functions that the host's compiler made of them.
     */
    ferry_code_kind language;
    const char *prelude;

    /* Lists the hardware with hardware_add. A failure says why the backend is unavailable. */
    ferry_status (*discover)(const topology *machine, hardware_list *found);
    /*
     * Sets the fields that space.h leaves to the backend. `adopted` is a driver context that the
     * program made, or NULL. After a failure nothing is left to close.
     */
    ferry_status (*open)(space *on, void *adopted);
    /* Undoes `open`. The space's memory, streams and programs have been released by then. */
    void (*close)(space *on);
    /* Gives the number of bytes that could still be allocated, or an estimate of it. */
    ferry_status (*free_memory)(space *on, uint64_t *bytes);

    /* A backend whose spaces are host memory leaves out the next two. */

    /*
     * Gives FERRY_OUT_OF_MEMORY if the device is full, after which the caller may evict and retry.
     */
    ferry_status (*allocate)(space *on, size_t bytes, void **handle);
    /* Releases allocated, managed or adopted memory, which no queued work uses any more. */
    void (*deallocate)(space *on, void *handle);

    /* A synchronous backend leaves out the next five, and its streams are NULL. */

    /*
     * Makes a stream that runs its work in order. Several streams may use different bytes of one
     * allocation at once, so a backend whose API forbids that must order them itself. Only a
     * `timed` stream can have timed fences.
     */
    ferry_status (*stream_create)(space *on, bool timed, void **stream);
    /* Releases an idle stream. One that was `adopted` stays usable by the program. */
    void (*stream_release)(space *on, void *stream, bool adopted);
    /* Blocks until all that is queued in the stream has finished. */
    ferry_status (*stream_finish)(space *on, void *stream);
    /* Makes the stream's later work wait for the fence, without blocking the caller. */
    ferry_status (*stream_await)(space *on, void *stream, void *fence);
    /*
     * Waits for the fence if it may `block`. Otherwise it gives FERRY_NOT_READY while work remains,
     * and does not describe that as an error.
     */
    ferry_status (*fence_wait)(space *on, void *fence, bool block);

    /* Marks the current end of the stream or, on a synchronous backend, the present moment. */
    ferry_status (*fence_record)(space *on, void *stream, bool timed, void **fence);
    /* Gives the time between two timed fences that have both been reached. */
    ferry_status (*fence_elapsed)(space *on, void *start, void *end, double *seconds);
    /* Releases a fence, whether or not it has been reached. */
    void (*fence_release)(space *on, void *fence);

    /* Queues a copy of one range. Each end is in this space, a linked space or host memory. */
    ferry_status (*copy)(space *on, void *stream, const region *to, const region *from);
    /* Queues a fill of one range in this space, whose length is a multiple of the pattern's. */
    ferry_status (*fill)(space *on, void *stream, const region *to, const fill_pattern *pattern);

    /* Gives FERRY_BUILD_FAILED if the code is at fault. The spec outlives the program. */
    ferry_status (*program_build)(space *on, const program_spec *spec, void **program);
    /*
     * Gives FERRY_INVALID_ARGUMENT if the program has no such kernel. The name outlives the kernel.
     */
    ferry_status (*kernel_find)(space *on, void *program, const char *name, void **kernel);
    /* Fills in what the backend knows of the kernel. `info` starts out as zeros. */
    void (*kernel_describe)(void *kernel, ferry_kernel_info *info);
    /* Optional. Keeps blocks to `items`, before any launch. A CPU without it runs one at a time. */
    void (*kernel_limit_block)(void *kernel, size_t items);
    /* Refuses a launch that the kernel cannot take, and sets its block. It queues nothing. */
    ferry_status (*launch_check)(void *kernel, launch *call);
    /* Queues a launch that launch_check has accepted, and keeps no pointer into `call`. */
    ferry_status (*launch)(space *on, void *stream, void *kernel, launch *call);

    /* Each of the remaining slots may be NULL. */

    /* Releases a program, after all of its kernels. */
    void (*program_release)(space *on, void *program);
    /*
     * Gives code that program_build loads without compiling. Its data is in `memory`, or else lasts
     * as long as the program.
     */
    ferry_status (*program_binary)(space *on, void *program, arena *memory, ferry_code *binary);
    /* Releases what kernel_find gave. */
    void (*kernel_release)(void *kernel);
    /*
     * Puts the stream into `call` and calls the program's function, which may queue work of its own
     * on the `views`. Without this slot, the function is called with no stream.
     */
    ferry_status (*call_native)(space *on, void *stream, const launch *views,
                                ferry_native_function function, ferry_native_call *call,
                                int *result);
    /* Reads a device attribute by the driver's own number. A NULL `value` asks for its size. */
    ferry_status (*attribute)(const hardware *item, unsigned key, void *value, size_t capacity,
                              size_t *bytes);
    /* Queues a strided copy. It passes one that the driver cannot take to space_copy_in_parts. */
    ferry_status (*copy_box)(space *on, void *stream, const region *to, const region *from);
    /*
     * Pins host pages for the space's `pin_domain`. If the program has registered some of them
     * itself, this succeeds but pins nothing and leaves `*token` alone. A token may outlive its
     * space.
     */
    ferry_status (*pin)(space *on, void *pages, size_t bytes, void **token);
    /* Frees the token. Returns false if the driver may still regard the pages as pinned. */
    bool (*unpin)(void *token);
    /* Asks the driver about a pointer. One that the driver does not know counts as pageable. */
    location (*locate)(const void *pointer);
    /* Whether `user`, a space of this backend, may use a piecewise mapping in that mode. */
    bool (*may_access)(const space *user, const void *pointer, ferry_mode mode);
    /* Lets the two spaces copy to and from each other. A failure says why they cannot. */
    ferry_status (*link)(space *on, space *peer, peer_link *found);

    /*
     * Builds the kernels that copy, which gather.h explains. A backend has all three of these slots
     * or none.
     */
    ferry_status (*gather_build)(space *on, void **kernels);
    /* Releases them, when the space is closed. */
    void (*gather_release)(space *on, void *kernels);
    /*
     * Queues one kernel that copies the table's entries, which lie within `to` and `from`. An end
     * in host memory is in pages that are pinned for the space.
     */
    ferry_status (*gather)(space *on, void *stream, const region *to, const region *from,
                           const gather_entry *table, size_t count);
    /* Queues a strided copy as a kernel. It passes one that is too large to space_copy. */
    ferry_status (*gather_box)(space *on, void *stream, const region *to, const region *from);

    /*
     * Makes an empty graph. The slots that queue a copy within the space or with the host, a fill
     * or a kernel take it in place of a stream, and then add nodes that will run in that order. A
     * backend has all six of these slots or none. Only one thread at a time uses a graph.
     */
    ferry_status (*graph_create)(space *on, void **graph);
    /* How many nodes it has. `launch` adds exactly one. */
    size_t (*graph_length)(void *graph);
    /* Makes it ready to launch, after which no node can be added. */
    ferry_status (*graph_finish)(space *on, void *graph);
    /* Gives the node of a launch other values. Launches of the graph that are queued keep the old.
     */
    ferry_status (*graph_update)(space *on, void *graph, size_t node, void *kernel, launch *call);
    /* Queues all of its nodes. */
    ferry_status (*graph_launch)(space *on, void *stream, void *graph);
    /* Releases it, once its launches have finished. */
    void (*graph_release)(space *on, void *graph);

    /* Allocates memory that the host and all of the backend's spaces use in place. */
    ferry_status (*managed_allocate)(space *on, size_t bytes, void **pointer);
    /* Queues the migration of a range of managed memory to this space, or to the host. */
    ferry_status (*managed_prefetch)(space *on, void *stream, const region *range, bool to_host);

    /*
     * Maps the memory that a descriptor stands for, or new memory that is all zeros. `*shareable`
     * is for the next two slots. A backend has all three or none.
     */
    ferry_status (*shareable_map)(space *on, int descriptor, size_t bytes, void **handle,
                                  void **shareable);
    /* Ends this process's use of the memory, which no queued work uses any more. */
    void (*shareable_unmap)(space *on, void *shareable);
    /* Makes a descriptor, with FD_CLOEXEC, for memory that was mapped as new. */
    ferry_status (*shareable_export)(space *on, void *shareable, int *descriptor);

    /* Whether the vendor's profiling tool is attached to the process. It loads no driver. */
    bool (*tool_attached)(void);
    /* Begins a named range in that tool. A NULL name ends the thread's innermost range. */
    void (*tool_range)(const char *name);
    /* Tells the tool to start or stop collecting. */
    ferry_status (*profile)(space *on, bool collects);

    /* Describes a device that the program names by the driver's own handle. */
    ferry_status (*describe)(void *native, hardware *described);
    /* Checks that Ferry can use a stream that the program made, and retains it if the API can. */
    ferry_status (*stream_adopt)(space *on, void *stream, bool timed);
    /* How the program's capture of a graph, if any, bears on the stream. */
    capture_state (*stream_captures)(space *on, void *stream);
    /* Gives FERRY_NOT_READY while the stream has work, whoever queued it. */
    ferry_status (*stream_poll)(space *on, void *stream);
    /* Retains a memory object that the program made, and gives its size. */
    ferry_status (*memory_adopt)(space *on, void *handle, size_t *bytes);
    /*
     * From this call until external_use_end, the program may queue commands of its own on the
     * allocation, in that stream. A backend that orders commands by allocation needs to know.
     */
    ferry_status (*external_use_begin)(space *on, void *stream, void *handle, bool writes,
                                       void **use);
    void (*external_use_end)(space *on, void *use);
};

/* Declares a function with the type of a slot, so that the signature is written only above. */
#define BACKEND_SLOT(slot) __typeof__(*((backend *)0)->slot)

/* Returns NULL if this build leaves the backend out. */
const backend *backend_get(ferry_backend id);

/* Opens the hardware into a space that is all zeros. */
ferry_status space_open(space *on, const backend *ops, const hardware *item,
                        const topology *machine, void *adopted);
void space_close(space *on);

/* Gives the stream that all uploads, or all downloads, share if they depend on no other work. */
ferry_status space_side_stream(space *on, bool uploads, void **stream);

/*
 * Marks the device as lost because of this thread's last error. space_check reports it ever after.
 */
void space_lose(space *on);
ferry_status space_check(space *on);

/* How two spaces reach each other's memory. The first call for a pair enables peer access. */
peer_link space_link(space *on, space *peer);

/* After a failure of these waits the device is lost, and the stream touches no memory any more. */
ferry_status space_finish(space *on, void *stream);
ferry_status space_fence_wait(space *on, void *stream, void *fence, bool block);

#endif
