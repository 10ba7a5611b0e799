/* The baselines reach a device through plain driver calls, behind one table for each driver. */
#ifndef BENCH_RAW_H
#define BENCH_RAW_H

#include "bench/failure.h"

#include <ferry/ferry.h>

typedef struct raw_device raw_device;

typedef struct raw_block {
    void *handle; /* the driver's name for it */
    void *host;   /* where pinned memory is; NULL for device memory */
} raw_block;

typedef enum raw_call {
    RAW_BLOCKING, /* returns once the host memory is free: for a write, maybe before the end */
    RAW_ASYNC,
} raw_call;

/* Pieces to write, as three arrays, which is how CUDA takes them. */
typedef struct raw_list {
    size_t count;
    uintptr_t *to, *from; /* what the driver's `address_in` gives, and host addresses */
    size_t *bytes;
} raw_list;

/* The same part of two grids that are laid out alike. The slice pitch is a whole number of rows. */
typedef struct raw_box {
    size_t origin[3], extent[3]; /* in bytes, rows and slices */
    size_t row_pitch, slice_pitch;
} raw_box;

typedef struct raw_driver {
    const char *pinned_name, *pageable_name, *file_name, *box_name; /* of the baselines */
    const char *alloc_name, *alloc_free_name, *copy_name;

    /* Opens the hardware under `probe`, a queue that serves no other purpose. */
    raw_device *(*open)(ferry_queue *probe);
    raw_device *(*open_beside)(raw_device *first); /* a second stream; NULL for the host */
    void (*close)(raw_device *device);
    bool (*is_double)(void); /* NULL if the driver has no test double */

    bool (*alloc_device)(raw_device *device, size_t bytes, raw_block *block);
    bool (*alloc_pinned)(raw_device *device, size_t bytes, raw_block *block);
    void (*free)(raw_device *device, raw_block block);

    bool (*write)(raw_device *device, raw_call call, raw_block to, size_t offset, const void *from,
                  size_t bytes);
    bool (*read)(raw_device *device, raw_call call, void *to, raw_block from, size_t offset,
                 size_t bytes);

    /* Gives the device access to a peer's memory. NULL if the driver has no copies between devices.
     */
    bool (*link)(raw_device *device, raw_device *peer);

    /* These are RAW_ASYNC. */
    bool (*copy)(raw_device *device, raw_block to, raw_block from, size_t bytes);
    bool (*write_box)(raw_device *device, raw_block to, const void *from, const raw_box *box);
    bool (*read_box)(raw_device *device, void *to, raw_block from, const raw_box *box);
    bool (*write_list)(raw_device *device, raw_block to, const raw_list *list);
    uintptr_t (*address_in)(raw_block block, size_t offset);
    const char *(*list_name)(void); /* of that baseline, once a device is open */

    /* The stream of RAW_ASYNC calls, ready for use on this thread. The host has none. */
    void *(*stream)(raw_device *device);

    /* Starts the RAW_ASYNC calls made so far. NULL if they start by themselves. */
    bool (*flush)(raw_device *device);

    /* Waits for the end of the calls made in that manner. */
    bool (*finish)(raw_device *device, raw_call call);
} raw_driver;

/* NULL in a build without that backend. */
extern const raw_driver *const raw_cuda;
extern const raw_driver *const raw_opencl;
extern const raw_driver *const raw_memcpy; /* for the host */

/* For a driver whose memory has addresses. */
uintptr_t raw_address_in(raw_block block, size_t offset);

/* Untouched memory for free(), in huge pages where the kernel has them. NULL without memory. */
void *raw_huge_pages(size_t bytes);

/* Expands first, so that a name which the header redirects finds the symbol that it declares. */
#define RAW_SYMBOL_NAME(name) RAW_QUOTE(name)
#define RAW_QUOTE(name) #name

/* For a driver's list of symbols: a field each, and a term of a condition that loads them all. */
#define RAW_DECLARE(name) __typeof__(name) *(name);
#define RAW_LOAD(name) &&(api.name = raw_symbol(library, RAW_SYMBOL_NAME(name)))

/* Calls a function of that list, whose result is 0 on success. */
#define RAW_CALL(name, ...) raw_succeeded(#name, (int)api.name(__VA_ARGS__))

static inline bool raw_succeeded(const char *call, int code)
{
    return code == 0 || bench_fail("the baseline's %s failed with code %d", call, code);
}

/* The library stays loaded, since drivers do not survive dlclose. */
void *raw_library(const char *name);

/* One of the CUDA toolkit's, from the loader's path or CUDA_HOME. NULL is no failure here. */
#define RAW_NEWEST_TOOLKIT 13
#define RAW_OLDEST_TOOLKIT 11
void *raw_toolkit_library(const char *name, int major);

void *raw_symbol(void *library, const char *name);

#endif
