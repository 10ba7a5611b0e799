/* The handles and small types that the other headers share. */
#ifndef FERRY_TYPES_H
#define FERRY_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define FERRY_API extern "C" __attribute__((visibility("default")))
#else
#define FERRY_API __attribute__((visibility("default")))
#endif

typedef struct ferry_context ferry_context;
typedef struct ferry_hardware ferry_hardware;
typedef struct ferry_device ferry_device;
typedef struct ferry_queue ferry_queue;
typedef struct ferry_event ferry_event;
typedef struct ferry_buffer ferry_buffer;
typedef struct ferry_lease ferry_lease;
typedef struct ferry_batch ferry_batch;
typedef struct ferry_recording ferry_recording;
typedef struct ferry_program ferry_program;
typedef struct ferry_kernel ferry_kernel;
typedef struct ferry_file ferry_file;
typedef struct ferry_tensor ferry_tensor;
typedef struct ferry_archive ferry_archive;
typedef struct ferry_tensor_stream ferry_tensor_stream;
typedef struct ferry_topology ferry_topology;
typedef struct ferry_plan ferry_plan;

/* Backends are numbered without gaps from FERRY_BACKEND_HOST. */
typedef enum ferry_backend {
    FERRY_BACKEND_NONE = 0,
    FERRY_BACKEND_HOST = 1,
    FERRY_BACKEND_CUDA = 2,
    FERRY_BACKEND_OPENCL = 3,
} ferry_backend;

/* What an operation does with a view. */
typedef enum ferry_mode {
    FERRY_READ = 1,
    FERRY_WRITE = 2, /* replaces the whole view: nothing moves in, the old contents are gone */
    FERRY_READ_WRITE = 3,
} ferry_mode;

/*
 * The name of a backend: "host", "cuda" or "opencl"; NULL past the last backend, which ends a loop
 * over them.
 *
 * Ownership: static text. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API const char *ferry_backend_name(ferry_backend id);

#endif
