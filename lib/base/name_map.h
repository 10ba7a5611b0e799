/* Finds values by name in constant time. All zeros is an empty map. */
#ifndef FERRY_BASE_NAME_MAP_H
#define FERRY_BASE_NAME_MAP_H

#include "base/error.h"

typedef struct name_map {
    struct named_value *slots;
    size_t count, capacity;
} name_map;

/* The map keeps the pointers, not copies. A name that it has already keeps its first value. */
ferry_status name_map_add(name_map *map, const char *name, const void *value);

/* Returns NULL for a name that was never added. Several threads may look up at once. */
void *name_map_find(const name_map *map, const char *name);
void name_map_free(name_map *map);

#endif
