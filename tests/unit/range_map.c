#include "base/range_map.h"

#include "dice.h"

#include <criterion/criterion.h>
#include <stdlib.h>

#define SLOTS 300

Test(range_map, agrees_with_an_array)
{
    static range nodes[SLOTS];
    bool present[SLOTS] = {0};
    range_map map = {0};
    uint64_t seed = 4;
    for (int round = 0; round < 20000; round++) {
        size_t slot = roll(&seed, SLOTS), point = roll(&seed, (size_t)SLOTS * 10);
        if (present[slot]) {
            range_map_remove(&map, &nodes[slot]);
        } else {
            nodes[slot] =
                (range){.begin = slot * 10 + roll(&seed, 3), .end = slot * 10 + 8 + roll(&seed, 3)};
            range_map_insert(&map, &nodes[slot]);
        }
        present[slot] = !present[slot];

        const range *before = NULL, *walked = range_map_from(&map, point);
        bool agrees = true;
        for (size_t i = 0; i < SLOTS && agrees; i++) {
            if (present[i] && nodes[i].end <= point)
                before = &nodes[i];
            else if (present[i] && (agrees = walked == &nodes[i]))
                walked = nodes[i].next;
        }
        if (!agrees || walked || range_map_before(&map, point) != before)
            cr_assert_fail("round %d", round);
    }
}

static size_t depth_of(const range *node)
{
    if (!node)
        return 0;
    size_t left = depth_of(node->left), right = depth_of(node->right);
    return 1 + (left > right ? left : right);
}

Test(range_map, stays_shallow_when_filled_in_order)
{
    const size_t count = 100000;
    range *nodes = calloc(count, sizeof *nodes);
    range_map map = {0};
    for (size_t i = 0; i < count; i++) {
        nodes[i] = (range){.begin = i, .end = i + 1};
        range_map_insert(&map, &nodes[i]);
    }
    size_t depth = depth_of(map.root);
    free(nodes);
    cr_assert_lt(depth, 80);
}
