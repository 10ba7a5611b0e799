/* Says which buffer takes the place of each of some others. */
#ifndef FERRY_RUNTIME_BUFFER_BUFFER_MAP_H
#define FERRY_RUNTIME_BUFFER_BUFFER_MAP_H

#include "base/vector.h"

typedef struct buffer_pair {
    ferry_buffer *old, *replacement;
} buffer_pair;

/* It must be sorted with buffer_compare. */
typedef VECTOR(buffer_pair) buffer_map;

/* Orders items that start with a pointer to a buffer, for qsort and bsearch. */
static inline int buffer_compare(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t) * (ferry_buffer *const *)left,
              b = (uintptr_t) * (ferry_buffer *const *)right;
    return (a > b) - (a < b);
}

/* A buffer that the map lacks stays as it is, as does any if the map is NULL. */
static inline ferry_buffer *buffer_map_get(const buffer_map *map, ferry_buffer *old)
{
    const buffer_pair *found = map && map->count ? bsearch((void *)&old, map->items, map->count,
                                                           sizeof *found, buffer_compare)
                                                 : NULL;
    return found ? found->replacement : old;
}

#endif
