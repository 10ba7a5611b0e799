/* Host kernels. The grid is cut into tiles, which the caller and the space's thread pool run. */
#include "backends/host/host.h"

#include "base/clock.h"
#include "base/thread_pool.h"

#include <stdlib.h>
#include <string.h>

/* Several tiles for each worker balance the load when a kernel's items differ in cost. */
#define TILES_PER_WORKER 4
#define MOST_SHARED_BYTES (16 * MIB)

/* The tiles of a reduction depend on its grid alone, so any number of CPUs gives the same bits. */
#define FEWEST_REDUCING_TILES 64
#define MOST_REDUCING_TILES 1024
#define ITEMS_PER_REDUCING_TILE 8192

/*
 * Each thread adds about this much to a launch, so the best number of them is the square root of
 * the work over it.
 */
#define NANOSECONDS_PER_THREAD 8000
/* If fewer than all threads take this many times as long as expected, the others join them. */
#define MOST_OVERRUN 4

typedef struct host_kernel {
    const ferry_host_kernel *code;
    _Atomic float nanoseconds_per_item; /* in its last launch, or 0 */
} host_kernel;

typedef struct tiling {
    host_kernel *kernel;
    void *args[FERRY_MAX_ARGS];
    const size_t *items;
    int axis;
    size_t step;
    const launch *call;
    atomic_bool out_of_memory; /* a tile got no scratch memory */
    uint64_t *results;         /* of each tile in turn, if the kernel reduces */
    size_t count;
    uint64_t deadline; /* after which a thread takes no more tiles */
    atomic_size_t next;
    _Atomic uint64_t busy_nanoseconds; /* of all threads together */
} tiling;

ferry_status host_program_build(space *on, const program_spec *spec, void **program)
{
    (void)on;
    *program = (void *)spec->functions;
    return FERRY_OK;
}

ferry_status host_kernel_find(space *on, void *program, const char *name, void **kernel)
{
    (void)on;
    const ferry_host_kernel *code = name_map_find(program, name);
    if (!code)
        return fail(FERRY_INVALID_ARGUMENT, "the program has no host kernel `%s`", name);
    host_kernel *found = malloc(sizeof *found);
    if (!found)
        return fail_no_memory();
    *found = (host_kernel){.code = code};
    *kernel = found;
    return FERRY_OK;
}

void host_kernel_describe(void *kernel, ferry_kernel_info *info)
{
    (void)kernel;
    info->max_dynamic_shared_bytes = MOST_SHARED_BYTES;
}

ferry_status host_launch_check(void *kernel, launch *call)
{
    return launch_check_shared(call, ((host_kernel *)kernel)->code->name, MOST_SHARED_BYTES);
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

static void call_kernel(const tiling *grid, const ferry_tile *tile, void *const *args)
{
    thread_forbid_blocking(true);
    grid->kernel->code->function(tile, args);
    thread_forbid_blocking(false);
}

static void call_with_scratch(tiling *grid, const ferry_tile *tile)
{
    const launch *call = grid->call;
    char *scratch = malloc(call->shared_bytes), *next = scratch;
    if (!scratch) {
        grid->out_of_memory = true;
        return;
    }
    void *args[FERRY_MAX_ARGS];
    for (size_t i = 0; i < call->arg_count; i++) {
        args[i] = call->args[i].shared ? next : grid->args[i];
        next += call->args[i].shared ? round_up(call->args[i].value_bytes, SHARED_ALIGNMENT) : 0;
    }
    call_kernel(grid, tile, args);
    free(scratch);
}

/* Gives the arguments with the tile's own results in place of the reductions' views. */
static void point_to_results(const tiling *grid, size_t tile, void **args)
{
    const reductions *list = grid->call->reduces;
    memcpy(args, grid->args, grid->call->arg_count * sizeof *args);
    for (size_t i = 0; i < list->count; i++)
        args[list->args[i].index] = &grid->results[tile * list->count + i];
}

static void start_results(const reductions *list, void *const *args)
{
    for (const struct reduced_arg *each = list->args; each < list->args + list->count; each++)
        memcpy(args[each->index], &each->start, each->bytes);
}

static void call_reducing(const tiling *grid, const ferry_tile *tile, size_t index)
{
    void *args[FERRY_MAX_ARGS];
    point_to_results(grid, index, args);
    start_results(grid->call->reduces, args);
    call_kernel(grid, tile, args);
}

static void run_tile(tiling *grid, size_t index)
{
    ferry_tile tile = {{0, 0, 0}, {grid->items[0], grid->items[1], grid->items[2]}};
    size_t begin = index * grid->step;
    tile.begin[grid->axis] = begin;
    tile.end[grid->axis] = begin + min_size(grid->step, grid->items[grid->axis] - begin);
    if (grid->call->reduces)
        call_reducing(grid, &tile, index);
    else if (grid->call->shared_bytes)
        call_with_scratch(grid, &tile);
    else
        call_kernel(grid, &tile, grid->args);
}

static void take_tiles(size_t thread, void *argument)
{
    (void)thread;
    tiling *grid = argument;
    uint64_t started = clock_now(), now = started;
    for (size_t i; now < grid->deadline && (i = grid->next++) < grid->count; now = clock_now())
        run_tile(grid, i);
    grid->busy_nanoseconds += now - started;
}

/* A kernel that was short the last time starts on few threads, since waking all would take longer.
 */
static void share_tiles(thread_pool *workers, tiling *grid)
{
    float items = (float)(grid->items[0] * grid->items[1] * grid->items[2]);
    float work = grid->kernel->nanoseconds_per_item * items;
    size_t all = min_size(grid->count, thread_pool_size(workers)), few = 1;
    while (few < all && (float)((few + 1) * few * NANOSECONDS_PER_THREAD) < work)
        few++;
    if (work > 0 && few < all) {
        grid->deadline = clock_now() + MOST_OVERRUN * (few + 1) * NANOSECONDS_PER_THREAD;
        thread_pool_for(workers, few, true, take_tiles, grid);
    }
    grid->deadline = NEVER;
    if (grid->next < grid->count)
        thread_pool_for(workers, all, true, take_tiles, grid);
    grid->kernel->nanoseconds_per_item = (float)grid->busy_nanoseconds / items;
}

static void run_tiles(space *on, tiling *grid, size_t count)
{
    bool is_shared = count > 1 && !grid->call->on_one_thread;
    grid->count = count;
    if (is_shared)
        share_tiles(on->driver, grid);
    for (size_t i = 0; !is_shared && i < count; i++)
        run_tile(grid, i);
}

/* Cuts the grid into at most `wanted` tiles, and gives their number. */
static size_t cut(tiling *grid, size_t wanted)
{
    grid->axis = axis_to_cut(grid->items, wanted);
    grid->step = divide_up(grid->items[grid->axis], wanted);
    return divide_up(grid->items[grid->axis], grid->step);
}

static ferry_status reduce(space *on, tiling *grid)
{
    const reductions *list = grid->call->reduces;
    size_t items = grid->items[0] * grid->items[1] * grid->items[2];
    size_t wanted = max_size(items / ITEMS_PER_REDUCING_TILE, FEWEST_REDUCING_TILES);
    size_t tiles = items ? cut(grid, min_size(wanted, MOST_REDUCING_TILES)) : 0;
    if (!(grid->results = malloc((tiles + 1) * list->count * sizeof *grid->results)))
        return fail_no_memory();
    run_tiles(on, grid, tiles);
    start_results(list, grid->args);
    for (size_t i = 0; i < tiles; i++) {
        void *of_tile[FERRY_MAX_ARGS];
        point_to_results(grid, i, of_tile);
        list->combine(grid->args, of_tile);
    }
    free(grid->results);
    return FERRY_OK;
}

ferry_status host_launch(space *on, void *stream, void *kernel, launch *call)
{
    (void)stream;
    tiling grid = {.kernel = kernel, .items = call->dims.items, .call = call};
    for (size_t i = 0; i < call->arg_count; i++) {
        const launch_arg *arg = &call->args[i];
        grid.args[i] = arg->mode ? launch_arg_pointer(arg) : (void *)(call->values + arg->value_at);
    }
    if (call->reduces)
        return reduce(on, &grid);
    size_t tiles = cut(&grid, (size_t)thread_pool_size(on->driver) * TILES_PER_WORKER);
    run_tiles(on, &grid, tiles);
    return grid.out_of_memory ? fail_no_memory() : FERRY_OK;
}
