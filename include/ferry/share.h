/*
 * Buffers whose host pages other processes and drivers use too, with no copy.
 *
 * Each process orders only its own work, and knows only its own replicas. To hand bytes over, the
 * writer calls ferry_publish and then tells the reader, which calls ferry_declare_write. Before the
 * writer changes them again, the reader's work on them must have finished.
 *
 * Ferry puts DMA_BUF_IOCTL_SYNC around its own use of a dma-buf's pages, and around leases of them.
 * That waits for the fences of other drivers, so taking such a lease can block.
 */
#ifndef FERRY_SHARE_H
#define FERRY_SHARE_H

#include <ferry/buffer.h>

typedef enum ferry_export_kind {
    FERRY_EXPORT_MEMFD = 1,
    FERRY_EXPORT_DMA_BUF, /* FERRY_UNSUPPORTED without access to /dev/udmabuf */
} ferry_export_kind;

/*
 * Makes a new descriptor, with FD_CLOEXEC, for a buffer's host pages. For a `shareable` buffer, its
 * size is rounded up to whole pages.
 *
 * Ownership: the caller closes `*descriptor`; the pages last as long as any descriptor or buffer of
 * them.
 * Blocking: no. Threads: safe.
 * Errors: FERRY_INVALID_ARGUMENT for a buffer that is empty, or neither `shareable` nor imported;
 * FERRY_UNSUPPORTED for a memfd of an imported dma-buf, or a dma-buf that the kernel will not make.
 */
FERRY_API ferry_status ferry_buffer_export(ferry_buffer *buffer, ferry_export_kind kind,
                                           int *descriptor);

/*
 * Makes a buffer on a memfd, shared memory object or dma-buf. That may be one from
 * drmPrimeHandleToFD with DRM_RDWR. The buffer has the first `bytes` of it, or with 0 all. The
 * descriptor's pages are the first valid replica, and it must not shrink.
 *
 * Ownership: the caller releases `*buffer`, and keeps the descriptor, which Ferry duplicates.
 * Blocking: no. Threads: safe.
 * Errors: FERRY_INVALID_ARGUMENT for a descriptor that is empty, of another kind, or not open for
 * reading and writing, or for FERRY_MANAGED; FERRY_OUT_OF_RANGE if it has fewer bytes;
 * FERRY_UNSUPPORTED for a dma-buf that the CPU cannot map.
 */
FERRY_API ferry_status ferry_buffer_import(ferry_context *context, int descriptor, size_t bytes,
                                           const ferry_buffer_options *options,
                                           ferry_buffer **buffer);

#endif
