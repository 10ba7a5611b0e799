#include "coherence/use_order.h"

#include "base/sort.h"

/* Copies alternate between a source and a destination, so each use follows the last but one. */
static bool mostly_one_way(const use *uses, size_t count)
{
    size_t turns = 0;
    for (size_t i = 4; i < count; i++)
        turns += (uses[i].box.offset > uses[i - 2].box.offset) !=
                 (uses[i - 2].box.offset > uses[i - 4].box.offset);
    return turns < count / 16;
}

use *use_order_sort(const use *uses, size_t count)
{
    if (mostly_one_way(uses, count))
        return NULL;
    sort_key *keys = reallocarray(NULL, 2 * count, sizeof *keys);
    use *sorted = keys ? reallocarray(NULL, count, sizeof *sorted) : NULL;
    if (sorted) {
        for (size_t i = 0; i < count; i++)
            keys[i] = (sort_key){{uses[i].box.offset, (uintptr_t)uses[i].map}, i};
        const sort_key *order = sort_keys(keys, keys + count, count);
        for (size_t i = 0; i < count; i++)
            sorted[i] = uses[order[i].index];
    }
    free(keys);
    return sorted;
}
