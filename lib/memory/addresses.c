#include "memory/addresses.h"

#include "base/process.h"
#include "base/read_mostly.h"

#include <errno.h>
#include <sys/mman.h>

static read_mostly guard = READ_MOSTLY_INITIALIZER;
static range_map entries;

static void forget_parent(void)
{
    guard = (read_mostly)READ_MOSTLY_INITIALIZER;
    entries = (range_map){0};
}
RUN_IN_FORKED_CHILD(forget_parent)

static bool needs_opaque_address(const region *memory)
{
    return memory->space && !memory->space->ops->has_pointers;
}

ferry_status address_publish(address *entry, void **pointer)
{
    size_t bytes = max_size(entry->memory.box.width, 1);
    void *start =
        needs_opaque_address(&entry->memory)
            ? mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
            : region_address(&entry->memory);
    if (start == MAP_FAILED)
        return fail_system(FERRY_OUT_OF_MEMORY, "mmap", errno, NULL, "cannot reserve %zu addresses",
                           bytes);
    entry->range = (range){.begin = (size_t)start, .end = (size_t)start + bytes};
    read_mostly_begin_write(&guard);
    range_map_insert(&entries, &entry->range);
    read_mostly_end_write(&guard);
    *pointer = start;
    return FERRY_OK;
}

static void remove_entry(address *entry)
{
    range_map_remove(&entries, &entry->range);
    if (needs_opaque_address(&entry->memory))
        munmap((void *)entry->range.begin, entry->range.end - entry->range.begin);
}

void address_withdraw(address *entry)
{
    read_mostly_begin_write(&guard);
    remove_entry(entry);
    read_mostly_end_write(&guard);
}

address *address_take(const void *pointer)
{
    read_mostly_begin_write(&guard);
    address *entry = (address *)range_map_seek(&entries, (size_t)pointer);
    if (entry && entry->owner && entry->range.begin == (size_t)pointer)
        remove_entry(entry);
    else
        entry = NULL;
    read_mostly_end_write(&guard);
    return entry;
}

bool address_find(const void *pointer, address *found)
{
    reader_shard *shard = read_mostly_begin_read(&guard);
    const address *entry = (address *)range_map_at(&entries, (size_t)pointer);
    if (entry) {
        const box *whole = &entry->memory.box;
        size_t skipped = (size_t)pointer - entry->range.begin;
        *found = *entry;
        found->memory.box = box_range(whole->offset + skipped, whole->width - skipped);
    }
    read_mostly_end_read(shard);
    return entry != NULL;
}
