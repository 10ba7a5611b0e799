/* The baselines' way to a device: plain driver calls, behind one table for each driver. */
#ifndef BENCH_RAW_H
#define BENCH_RAW_H

#include <ferry/ferry.h>

typedef struct raw_device raw_device;

typedef struct raw_block {
    void *handle; /* the driver's name for it */
    void *host;   /* where pinned memory is; NULL for device memory */
} raw_block;

typedef enum raw_call {
    RAW_BLOCKING, /* returns once the host memory is free, which may be before the end */
    RAW_ASYNC,
} raw_call;

typedef struct raw_driver {
    const char *pinned_name, *pageable_name, *file_name; /* of the baselines */

    /* Opens the hardware under `probe`, a queue that serves no other purpose. */
    raw_device *(*open)(ferry_queue *probe);
    void (*close)(raw_device *device);

    bool (*alloc_device)(raw_device *device, size_t bytes, raw_block *block);
    bool (*alloc_pinned)(raw_device *device, size_t bytes, raw_block *block);
    void (*free)(raw_device *device, raw_block block);

    bool (*write)(raw_device *device, raw_call call, raw_block to, size_t offset, const void *from,
                  size_t bytes);
    bool (*read)(raw_device *device, raw_call call, void *to, raw_block from, size_t offset,
                 size_t bytes);
    /* Waits for the end of the calls made in that manner. */
    bool (*finish)(raw_device *device, raw_call call);
} raw_driver;

/* NULL in a build without the toolkit's headers. */
extern const raw_driver *const raw_cuda;
extern const raw_driver *const raw_opencl;

/* Expands first, so that a name which the header redirects finds the symbol that it declares. */
#define RAW_SYMBOL_NAME(name) RAW_QUOTE(name)
#define RAW_QUOTE(name) #name

/* For a driver's list of symbols: a field each, and a term of a condition that loads them all. */
#define RAW_DECLARE(name) __typeof__(name) *(name);
#define RAW_LOAD(name) &&(api.name = raw_symbol(library, RAW_SYMBOL_NAME(name)))

/* The library stays loaded, since drivers do not survive dlclose. */
void *raw_library(const char *name);
void *raw_symbol(void *library, const char *name);

#endif
