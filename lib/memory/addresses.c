#include "memory/addresses.h"

#include <errno.h>
#include <sys/mman.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static range_map entries;

static bool needs_stand_in(const region *memory)
{
    return memory->space && !memory->space->ops->has_pointers;
}

ferry_status address_publish(address *entry, void **pointer)
{
    size_t bytes = max_size(entry->memory.box.width, 1);
    void *start =
        needs_stand_in(&entry->memory)
            ? mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)
            : region_address(&entry->memory);
    if (start == MAP_FAILED)
        return fail_system(FERRY_OUT_OF_MEMORY, "mmap", errno, NULL, "cannot reserve %zu addresses",
                           bytes);
    entry->range = (range){.begin = (size_t)start, .end = (size_t)start + bytes};
    pthread_rwlock_wrlock(&lock);
    range_map_insert(&entries, &entry->range);
    pthread_rwlock_unlock(&lock);
    *pointer = start;
    return FERRY_OK;
}

static void remove_entry(address *entry)
{
    range_map_remove(&entries, &entry->range);
    if (needs_stand_in(&entry->memory))
        munmap((void *)entry->range.begin, entry->range.end - entry->range.begin);
}

void address_withdraw(address *entry)
{
    pthread_rwlock_wrlock(&lock);
    remove_entry(entry);
    pthread_rwlock_unlock(&lock);
}

address *address_take(const void *pointer)
{
    pthread_rwlock_wrlock(&lock);
    address *entry = (address *)range_map_at(&entries, (size_t)pointer);
    if (entry && entry->owner && entry->range.begin == (size_t)pointer)
        remove_entry(entry);
    else
        entry = NULL;
    pthread_rwlock_unlock(&lock);
    return entry;
}

bool address_find(const void *pointer, address *found)
{
    pthread_rwlock_rdlock(&lock);
    const address *entry = (address *)range_map_at(&entries, (size_t)pointer);
    if (entry) {
        const box *whole = &entry->memory.box;
        size_t skipped = (size_t)pointer - entry->range.begin;
        *found = *entry;
        found->memory.box = box_range(whole->offset + skipped, whole->width - skipped);
    }
    pthread_rwlock_unlock(&lock);
    return entry != NULL;
}
