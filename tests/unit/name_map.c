/* The map of names, as it grows. Its names and values lie in an arena, which this tests too. */
#include "base/name_map.h"

#include "base/arena.h"

#include <criterion/criterion.h>
#include <stdalign.h>

Test(name_map, keeps_the_first_value_of_each_name)
{
    enum {
        COUNT = 5000
    };
    ON_SCOPE_EXIT(arena_free) arena memory = {0};
    ON_SCOPE_EXIT(name_map_free) name_map map = {0};
    for (int i = 0; i < COUNT; i++) {
        const char *name = arena_text(&memory, "%.*d", i % 50, i); /* The first is empty. */
        cr_assert_null(name_map_find(&map, name));
        cr_assert_eq(name_map_add(&map, name, arena_copy(&memory, &i, sizeof i)), FERRY_OK);
        cr_assert_eq(name_map_add(&map, name, &map), FERRY_OK);
    }
    for (int i = 0; i < COUNT; i++) {
        const int *value = name_map_find(&map, arena_text(&memory, "%.*d", i % 50, i));
        cr_assert(value && (uintptr_t)value % alignof(max_align_t) == 0 && *value == i);
    }
    cr_assert_eq(arena_check(&memory), FERRY_OK);
    cr_assert_null(arena_array(&memory, SIZE_MAX / 4, 8));
    cr_assert_eq(arena_check(&memory), FERRY_OUT_OF_MEMORY);
}
