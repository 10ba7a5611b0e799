/* A hash table with linear probing, which is at most half full. */
#include "base/name_map.h"

#include "base/util.h"

#include <stdlib.h>
#include <string.h>

#define LEAST_CAPACITY 16

typedef struct named_value {
    size_t hash;
    const char *name; /* This is NULL in a free slot. */
    const void *value;
} named_value;

/* The seed is an address that differs in each process, so no file can choose names that collide. */
static size_t hash_of(const char *name)
{
    uint64_t hash = (uintptr_t)hash_of;
    for (; *name; name++) {
        hash = (hash ^ (unsigned char)*name) * 0x9E3779B97F4A7C15u;
        hash ^= hash >> 32;
    }
    return (size_t)hash;
}

/* The slot that has the name, or else the free one where it belongs. */
static named_value *find_slot(const name_map *map, size_t hash, const char *name)
{
    for (size_t i = hash;; i++) {
        named_value *slot = &map->slots[i & (map->capacity - 1)];
        if (!slot->name || (slot->hash == hash && !strcmp(slot->name, name)))
            return slot;
    }
}

static ferry_status grow(name_map *map)
{
    name_map larger = {.count = map->count,
                       .capacity = max_size(2 * map->capacity, LEAST_CAPACITY)};
    if (!(larger.slots = calloc(larger.capacity, sizeof *larger.slots)))
        return fail_no_memory();
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].name)
            *find_slot(&larger, map->slots[i].hash, map->slots[i].name) = map->slots[i];
    name_map_free(map);
    *map = larger;
    return FERRY_OK;
}

ferry_status name_map_add(name_map *map, const char *name, const void *value)
{
    if (2 * map->count >= map->capacity)
        TRY(grow(map));
    size_t hash = hash_of(name);
    named_value *slot = find_slot(map, hash, name);
    if (!slot->name) {
        *slot = (named_value){hash, name, value};
        map->count++;
    }
    return FERRY_OK;
}

void *name_map_find(const name_map *map, const char *name)
{
    return map->count ? (void *)find_slot(map, hash_of(name), name)->value : NULL;
}

void name_map_free(name_map *map)
{
    free(map->slots);
}
