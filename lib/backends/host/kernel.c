#include "backends/host/host.h"

#include "base/team.h"

#include <string.h>

/* Several tiles a worker even out kernels whose items differ in cost. */
#define TILES_PER_WORKER 4

typedef struct tiling {
    ferry_host_function function;
    void *args[FERRY_MAX_ARGS];
    const size_t *items;
    int axis;
    size_t step;
} tiling;

ferry_status host_program_build(space *on, const ferry_source *source, void **program)
{
    (void)on;
    if (!source->host_count)
        return fail(FERRY_UNSUPPORTED, "the program has no host kernels");
    *program = (void *)source;
    return FERRY_OK;
}

ferry_status host_kernel_find(space *on, void *program, const char *name, void **kernel)
{
    (void)on;
    const ferry_source *source = program;
    for (size_t i = 0; i < source->host_count; i++) {
        if (!strcmp(source->host[i].name, name)) {
            *kernel = (void *)&source->host[i];
            return FERRY_OK;
        }
    }
    return fail(FERRY_INVALID_ARGUMENT, "the program has no host kernel `%s`", name);
}

/* The outermost axis that yields enough tiles, which keeps them contiguous; else the longest. */
static int axis_to_cut(const size_t items[3], size_t tiles)
{
    int longest = 2;
    for (int axis = 2; axis >= 0; axis--) {
        if (items[axis] >= tiles)
            return axis;
        if (items[axis] > items[longest])
            longest = axis;
    }
    return longest;
}

static void run_tile(size_t index, void *argument)
{
    const tiling *grid = argument;
    ferry_tile tile = {{0, 0, 0}, {grid->items[0], grid->items[1], grid->items[2]}};
    size_t begin = index * grid->step;
    tile.begin[grid->axis] = begin;
    tile.end[grid->axis] = begin + min_size(grid->step, grid->items[grid->axis] - begin);
    thread_forbid_blocking(true);
    grid->function(&tile, grid->args);
    thread_forbid_blocking(false);
}

ferry_status host_launch(space *on, void *stream, void *kernel, launch *call)
{
    (void)stream;
    tiling grid = {.function = ((ferry_host_kernel *)kernel)->function, .items = call->dims.items};
    for (size_t i = 0; i < call->arg_count; i++) {
        const launch_arg *arg = &call->args[i];
        grid.args[i] = arg->mode ? launch_arg_pointer(arg) : (void *)(call->values + arg->value_at);
    }
    size_t tiles = (size_t)team_size(on->driver) * TILES_PER_WORKER;
    grid.axis = axis_to_cut(grid.items, tiles);
    grid.step = divide_up(grid.items[grid.axis], tiles);
    team_for(on->driver, divide_up(grid.items[grid.axis], grid.step), true, run_tile, &grid);
    return FERRY_OK;
}
