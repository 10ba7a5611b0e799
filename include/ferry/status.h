/* Errors: a status to branch on, and a record that explains it. */
#ifndef FERRY_STATUS_H
#define FERRY_STATUS_H

#include <ferry/types.h>

/* A later release may add more. */
typedef enum ferry_status {
    FERRY_OK = 0,
    FERRY_NOT_READY = 1, /* no failure: the work has not finished yet */
    FERRY_INVALID_ARGUMENT = 2,
    FERRY_OUT_OF_RANGE = 3, /* past the end of a buffer, an allocation or a file */
    FERRY_OUT_OF_MEMORY = 4,
    FERRY_UNSUPPORTED = 5,
    FERRY_BUSY = 6,             /* conflicts with a lease */
    FERRY_WOULD_BLOCK = 7,      /* a call that could wait for work, in a callback or host kernel */
    FERRY_UNINITIALIZED = 8,    /* a read of a view of which nothing was ever written */
    FERRY_NO_ROUTE = 9,         /* nothing can carry bytes between the two ends */
    FERRY_TRANSFER_FAILED = 10, /* a file could not be read, written or put in its place */
    FERRY_FILE_NOT_FOUND = 11,
    FERRY_FILE_ERROR = 12, /* a file cannot be opened or made, or is of the wrong kind */
    FERRY_DEVICE_NOT_FOUND = 13,
    FERRY_DEVICE_ASSERT = 14, /* the device is lost to a kernel's failed assertion */
    FERRY_DEVICE_LOST = 15,
    FERRY_BUILD_FAILED = 16, /* the message holds the compiler's log */
    FERRY_DRIVER_ERROR = 17,
    FERRY_CANCELLED = 18,
    FERRY_BAD_FORMAT = 19, /* a file is damaged, or is something else */
} ferry_status;

typedef struct ferry_error {
    size_t size;
    ferry_status status;
    const char *message;   /* names the cause; never NULL */
    ferry_backend backend; /* whose driver failed, or FERRY_BACKEND_NONE */
    const char *call;      /* the driver or system call that failed, or NULL */
    int code;              /* that call's own code: a CUresult, a cl_int or an errno */
    const char *path;      /* the file concerned, or NULL */
    int64_t index;         /* FERRY_DEVICE_NOT_FOUND: the index asked for, or -1 if none was */
    size_t count;          /* FERRY_DEVICE_NOT_FOUND: how many there are to choose from */
} ferry_error;

/*
 * A few words for a status, such as "out of memory".
 *
 * Ownership: static text. Blocking: no. Threads: safe. Errors: none.
 */
FERRY_API const char *ferry_status_name(ferry_status status);

/*
 * Explains the failure that this thread's latest call returned, also when the work failed on
 * another thread. Never NULL.
 *
 * Ownership: Ferry's, and valid until this thread's next call that returns a status. Blocking: no.
 * Threads: each has its own. Errors: none.
 */
FERRY_API const ferry_error *ferry_last_error(void);

#endif
