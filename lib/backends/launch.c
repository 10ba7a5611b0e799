#include "backends/launch.h"

#define USUAL_BLOCK 256

static size_t items_in(const size_t block[3])
{
    return block[0] * block[1] * block[2];
}

static void widen(size_t block[3], int axis, size_t wanted, size_t most_items)
{
    while (block[axis] < wanted && items_in(block) * 2 <= most_items)
        block[axis] *= 2;
}

static void choose_block(size_t block[3], const size_t items[3], const block_limits *most,
                         size_t usual)
{
    block[0] = block[1] = block[2] = 1;
    for (int axis = 0; axis < 3; axis++) /* first, enough to keep the grid within its limits */
        if (items[axis] > most->blocks[axis])
            widen(block, axis,
                  min_size(divide_up(items[axis], most->blocks[axis]), most->extent[axis]),
                  most->items);
    for (int axis = 0; axis < 3; axis++) {
        if (items[axis] <= 1)
            continue;
        /* A warp along x keeps accesses coalesced; what is left goes to the other axes. */
        bool has_more_axes = axis == 0 && (items[1] > 1 || items[2] > 1);
        size_t widest = min_size(axis == 2 || has_more_axes ? 32 : SIZE_MAX, most->extent[axis]);
        widen(block, axis, min_size(items[axis], widest), min_size(most->items, usual));
    }
}

static ferry_status check_given_block(size_t block[3], const unsigned given[3], const char *kernel,
                                      const block_limits *most)
{
    size_t items = 1;
    for (int axis = 0; axis < 3; axis++) {
        block[axis] = max_size(given[axis], 1);
        items *= block[axis];
        if (items > most->items || block[axis] > most->extent[axis])
            return fail(FERRY_INVALID_ARGUMENT,
                        "a block of %u x %u x %u is too large: the kernel `%s` takes %zu items, "
                        "within %zu x %zu x %zu",
                        given[0], given[1], given[2], kernel, most->items, most->extent[0],
                        most->extent[1], most->extent[2]);
    }
    return FERRY_OK;
}

static void choose_reducing_blocks(launch *call, const block_limits *most)
{
    const size_t *given = call->dims.items, one[3] = {1, 1, 1};
    const size_t *items = given[0] && given[1] && given[2] ? given : one;
    block_limits looping = *most;
    looping.items = min_size(most->items, REDUCTION_BLOCK);
    looping.blocks[0] = looping.blocks[1] = looping.blocks[2] = SIZE_MAX;
    choose_block(call->block, items, &looping, REDUCTION_BLOCK);

    size_t slots = (REDUCTION_SCRATCH_BYTES - REDUCTION_COUNTER_BYTES) / REDUCTION_SLOT_BYTES;
    size_t room = max_size(min_size(most->resident, slots / call->reduces->count), 1);
    for (int axis = 0; axis < 3; axis++) {
        size_t later = 1;
        for (int other = axis + 1; other < 3; other++)
            later *= divide_up(items[other], call->block[other]);
        /* An axis leaves a factor of 8 to later ones that can use it, so little room is lost. */
        size_t limit = max_size(room / min_size(later, 8), 1);
        size_t needed = divide_up(items[axis], call->block[axis]);
        call->blocks[axis] = divide_up(needed, divide_up(needed, limit)); /* with equal shares */
        room /= call->blocks[axis];
    }
}

ferry_status launch_choose_block(launch *call, const char *kernel, const block_limits *most)
{
    const ferry_dims *dims = &call->dims;
    if (call->reduces) {
        choose_reducing_blocks(call, most);
        return FERRY_OK;
    }
    if (dims->block[0] || dims->block[1] || dims->block[2])
        TRY(check_given_block(call->block, dims->block, kernel, most));
    else
        choose_block(call->block, dims->items, most, USUAL_BLOCK);
    for (int axis = 0; axis < 3; axis++) {
        size_t items = dims->items[axis], extent = call->block[axis];
        size_t limit = most->blocks[axis];
        call->blocks[axis] = extent == 1 ? items : divide_up(items, extent);
        if (call->blocks[axis] > limit)
            return fail(FERRY_INVALID_ARGUMENT,
                        "the grid needs %zu blocks in %c; the device allows %zu",
                        call->blocks[axis], "xyz"[axis], limit);
    }
    return FERRY_OK;
}

ferry_status launch_check_count(size_t given, const char *kernel, size_t expected)
{
    if (given != expected)
        return fail(FERRY_INVALID_ARGUMENT, "the kernel `%s` takes %zu arguments, not %zu", kernel,
                    expected, given);
    return FERRY_OK;
}

ferry_status launch_check_shared(const launch *call, const char *kernel, size_t most_bytes)
{
    if (call->shared_bytes > most_bytes)
        return fail(FERRY_INVALID_ARGUMENT,
                    "the kernel `%s` can have %zu bytes of shared memory, not %zu", kernel,
                    most_bytes, call->shared_bytes);
    return FERRY_OK;
}
