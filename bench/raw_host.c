/* The host as a device: its memory is ordinary pages, and its driver is memcpy. */
#include "bench/raw.h"

#include "bench/failure.h"

#include <stdlib.h>
#include <string.h>

struct raw_device {
    char unused;
};

static raw_device *open_device(ferry_queue *probe)
{
    static raw_device host;
    (void)probe;
    return &host;
}

static void close_device(raw_device *device)
{
    (void)device;
}

static bool alloc_device(raw_device *device, size_t bytes, raw_block *block)
{
    (void)device;
    *block = (raw_block){.handle = raw_huge_pages(bytes)};
    return block->handle || bench_fail("cannot allocate %zu bytes; try a smaller --size", bytes);
}

static bool alloc_pinned(raw_device *device, size_t bytes, raw_block *block)
{
    if (!alloc_device(device, bytes, block))
        return false;
    block->host = block->handle;
    return true;
}

static void free_block(raw_device *device, raw_block block)
{
    (void)device;
    free(block.handle);
}

static bool write_block(raw_device *device, raw_call call, raw_block to, size_t offset,
                        const void *from, size_t bytes)
{
    (void)device, (void)call;
    memcpy((char *)to.handle + offset, from, bytes);
    return true;
}

static bool read_block(raw_device *device, raw_call call, void *to, raw_block from, size_t offset,
                       size_t bytes)
{
    (void)device, (void)call;
    memcpy(to, (const char *)from.handle + offset, bytes);
    return true;
}

static bool copy_block(raw_device *device, raw_block to, raw_block from, size_t bytes)
{
    return write_block(device, RAW_ASYNC, to, 0, from.handle, bytes);
}

static void copy_box(char *to, const char *from, const raw_box *box)
{
    for (size_t z = box->origin[2]; z < box->origin[2] + box->extent[2]; z++) {
        for (size_t y = box->origin[1]; y < box->origin[1] + box->extent[1]; y++) {
            size_t row = z * box->slice_pitch + y * box->row_pitch + box->origin[0];
            memcpy(to + row, from + row, box->extent[0]);
        }
    }
}

static bool write_box(raw_device *device, raw_block to, const void *from, const raw_box *box)
{
    (void)device;
    copy_box(to.handle, from, box);
    return true;
}

static bool read_box(raw_device *device, void *to, raw_block from, const raw_box *box)
{
    (void)device;
    copy_box(to, from.handle, box);
    return true;
}

static bool write_list(raw_device *device, raw_block to, const raw_list *list)
{
    (void)device, (void)to;
    for (size_t i = 0; i < list->count; i++)
        memcpy((void *)list->to[i], (const void *)list->from[i], list->bytes[i]);
    return true;
}

static const char *list_name(void)
{
    return "a loop of memcpy";
}

static bool finish(raw_device *device, raw_call call)
{
    (void)device, (void)call;
    return true;
}

const raw_driver *const raw_memcpy = &(const raw_driver){
    .pinned_name = "memcpy",
    .pageable_name = "memcpy",
    .file_name = "pread + memcpy",
    .box_name = "a loop of memcpy",
    .alloc_name = "posix_memalign",
    .alloc_free_name = "posix_memalign + free",
    .copy_name = "memcpy",
    .open = open_device,
    .close = close_device,
    .alloc_device = alloc_device,
    .alloc_pinned = alloc_pinned,
    .free = free_block,
    .write = write_block,
    .read = read_block,
    .copy = copy_block,
    .write_box = write_box,
    .read_box = read_box,
    .write_list = write_list,
    .address_in = raw_address_in,
    .list_name = list_name,
    .finish = finish,
};
