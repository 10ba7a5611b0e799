/* Sharing a buffer with other processes and drivers, as a memfd or a dma-buf. */
#include "base/descriptor.h"
#include "runtime/buffer/host_replica.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* These are the kernel's ABI. Its headers have them only from Linux 4.20 on. */
struct udmabuf_create {
    uint32_t memfd, flags;
    uint64_t offset, size;
};
#define UDMABUF_CREATE _IOW('u', 0x42, struct udmabuf_create)
#define UDMABUF_FLAGS_CLOEXEC 0x01

static ferry_status duplicate(int descriptor, int *copy)
{
    int made = descriptor_duplicate(descriptor), error = errno;
    if (made < 0)
        return fail_system(error == EBADF ? FERRY_INVALID_ARGUMENT : FERRY_OUT_OF_MEMORY, "fcntl",
                           error, NULL, "cannot duplicate descriptor %d", descriptor);
    *copy = made;
    return FERRY_OK;
}

static ferry_status make_udmabuf(ferry_buffer *buffer)
{
    int device = open("/dev/udmabuf", O_RDWR | O_CLOEXEC);
    if (device < 0)
        return fail_system(FERRY_UNSUPPORTED, "open", errno, "/dev/udmabuf",
                           "exporting a dma-buf needs access to /dev/udmabuf");
    struct udmabuf_create request = {(uint32_t)buffer->host.descriptor, UDMABUF_FLAGS_CLOEXEC, 0,
                                     buffer->host.pages->bytes};
    int made = ioctl(device, UDMABUF_CREATE, &request), error = errno;
    close(device);
    if (made < 0)
        return fail_system(FERRY_UNSUPPORTED, "UDMABUF_CREATE", error, "/dev/udmabuf",
                           "cannot export %zu bytes as a dma-buf (see the module's size_limit_mb)",
                           buffer->host.pages->bytes);
    buffer->tracker.dma_buf = made;
    buffer->tracker.is_dma_buf = true;
    return FERRY_OK;
}

ferry_status ferry_buffer_export(ferry_buffer *buffer, ferry_export_kind kind, int *descriptor)
{
    REQUIRE(buffer);
    REQUIRE(descriptor);
    TRY(context_check(buffer->context));
    if (kind != FERRY_EXPORT_MEMFD && kind != FERRY_EXPORT_DMA_BUF)
        return fail(FERRY_INVALID_ARGUMENT, "there is no kind of export %d", (int)kind);
    if (!buffer->shareable || !buffer->size)
        return fail(FERRY_INVALID_ARGUMENT, "the buffer %s",
                    buffer->shareable ? "is empty" : "was not created with the option shareable");
    LOCK_SCOPE(&buffer->tracker.lock);
    TRY(host_replica_back(buffer, context_host(buffer->context), &(box){0}));
    if (kind == FERRY_EXPORT_MEMFD && !buffer->host.pages)
        return fail(FERRY_UNSUPPORTED, "the buffer came as a dma-buf, and has no memfd");
    if (kind == FERRY_EXPORT_MEMFD)
        return duplicate(buffer->host.descriptor, descriptor);
    if (!buffer->tracker.is_dma_buf)
        TRY(make_udmabuf(buffer));
    return duplicate(buffer->tracker.dma_buf, descriptor);
}

static ferry_status measure(int descriptor, bool *is_dma_buf, size_t *bytes)
{
    struct stat facts;
    struct statfs system;
    if (fstat(descriptor, &facts) || fstatfs(descriptor, &system))
        return fail_system(FERRY_INVALID_ARGUMENT, "fstat", errno, NULL,
                           "cannot import descriptor %d", descriptor);
    *is_dma_buf = system.f_type == DMA_BUF_MAGIC;
    if (!*is_dma_buf && !S_ISREG(facts.st_mode))
        return fail(FERRY_INVALID_ARGUMENT,
                    "descriptor %d is no memfd, shared memory object or dma-buf", descriptor);
    if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDWR)
        return fail(FERRY_INVALID_ARGUMENT, "descriptor %d is not open for reading and writing",
                    descriptor);
    size_t size = (size_t)facts.st_size;
    if (!size)
        return fail(FERRY_INVALID_ARGUMENT, "descriptor %d is empty", descriptor);
    if (*bytes > size)
        return fail(FERRY_OUT_OF_RANGE, "cannot import %zu bytes: descriptor %d has %zu", *bytes,
                    descriptor, size);
    *bytes = *bytes ? *bytes : size;
    return FERRY_OK;
}

static ferry_status adopt_pages(ferry_buffer *buffer, int descriptor, bool is_dma_buf)
{
    if (buffer->placement == FERRY_MANAGED)
        return fail(FERRY_INVALID_ARGUMENT, "imported pages cannot be FERRY_MANAGED");
    int own = -1;
    TRY(duplicate(descriptor, &own));
    buffer->shareable = true;
    buffer->home = context_host(buffer->context);
    TRY(host_replica_import(buffer, own, is_dma_buf));
    return ferry_declare_write(ferry_whole(buffer));
}

ferry_status ferry_buffer_import(ferry_context *context, int descriptor, size_t bytes,
                                 const ferry_buffer_options *options, ferry_buffer **buffer)
{
    REQUIRE(context);
    REQUIRE(buffer);
    bool is_dma_buf = false;
    ferry_buffer *made = NULL;
    TRY(measure(descriptor, &is_dma_buf, &bytes));
    TRY(ferry_buffer_create(context, bytes, options, &made));
    ferry_status status = adopt_pages(made, descriptor, is_dma_buf);
    if (status == FERRY_OK)
        *buffer = made;
    else
        ferry_buffer_release(made);
    return status;
}
