/*
 * A 2-D stencil split into a left and a right half on two devices. After every step each half
 * sends its edge column to the other's ghost column. A column is a strided view, so there is no
 * packing code, and no wait either: the buffers order the two queues.
 *
 *     ferry-halo [LEFT RIGHT]
 */
#include "example.h"

#include <inttypes.h>
#include <string.h>

typedef uint32_t cell; /* integers, so that every device gives the same result */

enum {
    ROWS = 256,
    OWN_COLUMNS = 256, /* of one half */
    STEPS = 50,
    HEIGHT = ROWS + 2, /* with a border that never changes */
    GRID_WIDTH = 2 * OWN_COLUMNS + 2,
    HALF_WIDTH = OWN_COLUMNS + 2, /* with the border on one side and the ghosts on the other */
};

/* A macro, so that the serial loop below can share it with the kernel. */
#define MEAN_AROUND(cells, i, width) \
    (((cells)[(i)-1] + (cells)[(i) + 1] + (cells)[(i) - (width)] + (cells)[(i) + (width)]) / 4)

FERRY_KERNEL(relax,
             (FERRY_ARRAY(uint32_t, next), FERRY_ARRAY(const uint32_t, now),
              FERRY_SCALAR(uint32_t, width)),
             {
                 size_t i = (ferry_y + 1) * width + ferry_x + 1;
                 next[i] = MEAN_AROUND(now, i, width);
             });

typedef struct half {
    ferry_queue *queue;
    ferry_buffer *cells[2]; /* a step reads one and writes the other */
} half;

static ferry_view as_grid(ferry_buffer *cells, size_t width)
{
    return ferry_rows(cells, 0, width * sizeof(cell), HEIGHT, width * sizeof(cell));
}

/* `count` columns from `first` on, of a grid `width` cells wide, without its border rows. */
static ferry_view columns(ferry_buffer *cells, size_t width, size_t first, size_t count)
{
    return ferry_subview(as_grid(cells, width), first * sizeof(cell), 1, 0, count * sizeof(cell),
                         ROWS, 1);
}

static half open_half(ferry_context *context, const char *selector, ferry_buffer *grid, size_t side)
{
    half self;
    ferry_device *device;
    check(ferry_device_open(context, selector, &device));
    check(ferry_queue_create(device, NULL, &self.queue));
    ferry_device_release(device);

    const ferry_buffer_options options = {.size = sizeof options,
                                          .placement = FERRY_RESIDENT,
                                          .name = side ? "right half" : "left half"};
    ferry_view share = ferry_subview(as_grid(grid, GRID_WIDTH), side * OWN_COLUMNS * sizeof(cell),
                                     0, 0, HALF_WIDTH * sizeof(cell), HEIGHT, 1);
    for (size_t i = 0; i < 2; i++) {
        check(ferry_buffer_create(context, ferry_view_bytes(share), &options, &self.cells[i]));
        check(ferry_copy(self.queue, ferry_whole(self.cells[i]), share, NULL));
    }
    check(ferry_queue_wait(self.queue));
    return self;
}

static void close_half(half self)
{
    ferry_buffer_release(self.cells[0]);
    ferry_buffer_release(self.cells[1]);
    ferry_queue_release(self.queue);
}

static void step(const half halves[2], ferry_kernel *kernel, size_t now)
{
    for (size_t side = 0; side < 2; side++) {
        ferry_buffer *next = halves[side].cells[!now];
        ferry_arg args[] = {
            ferry_part(ferry_whole(next), columns(next, HALF_WIDTH, 1, OWN_COLUMNS), FERRY_WRITE),
            ferry_in(ferry_whole(halves[side].cells[now])),
            ferry_u32(HALF_WIDTH),
        };
        check(ferry_launch(halves[side].queue, kernel, ferry_grid2(OWN_COLUMNS, ROWS), args,
                           COUNT(args), NULL));
    }
    ferry_buffer *left = halves[0].cells[!now], *right = halves[1].cells[!now];
    check(ferry_copy(halves[0].queue, columns(left, HALF_WIDTH, HALF_WIDTH - 1, 1),
                     columns(right, HALF_WIDTH, 1, 1), NULL));
    check(ferry_copy(halves[1].queue, columns(right, HALF_WIDTH, 0, 1),
                     columns(left, HALF_WIDTH, OWN_COLUMNS, 1), NULL));
}

static ferry_traffic traffic_so_far(ferry_context *context)
{
    ferry_traffic traffic = {.size = sizeof traffic};
    check(ferry_context_traffic(context, FERRY_ROUTE_ANY, &traffic));
    return traffic;
}

static void run_steps(ferry_context *context, const half halves[2], ferry_kernel *kernel)
{
    ferry_traffic before = traffic_so_far(context);
    for (size_t i = 0; i < STEPS; i++)
        step(halves, kernel, i % 2);
    check(ferry_queue_wait(halves[0].queue));
    check(ferry_queue_wait(halves[1].queue));
    ferry_traffic after = traffic_so_far(context);
    printf("%d steps moved %" PRIu64 " bytes in %" PRIu64 " transfers; the faces hold %zu.\n",
           STEPS, after.bytes - before.bytes, after.transfers - before.transfers,
           sizeof(cell) * ROWS * 2 * STEPS);
}

static void relax_with_ferry(ferry_context *context, const char *selectors[2], cell *cells)
{
    const ferry_buffer_options named = {.size = sizeof named, .name = "grid"};
    ferry_kernel *kernel;
    ferry_device *host;
    ferry_buffer *grid;
    check(ferry_kernel_create_portable(context, &relax, &kernel));
    check(ferry_device_open(context, "host", &host));
    check(ferry_buffer_wrap(host, cells, sizeof(cell) * HEIGHT * GRID_WIDTH, &named, &grid));

    const half halves[2] = {open_half(context, selectors[0], grid, 0),
                            open_half(context, selectors[1], grid, 1)};
    run_steps(context, halves, kernel);
    for (size_t side = 0; side < 2; side++) {
        check(ferry_copy(halves[side].queue,
                         columns(grid, GRID_WIDTH, 1 + side * OWN_COLUMNS, OWN_COLUMNS),
                         columns(halves[side].cells[STEPS % 2], HALF_WIDTH, 1, OWN_COLUMNS), NULL));
        close_half(halves[side]);
    }
    check(ferry_buffer_detach(grid)); /* brings the result home to `cells` */

    ferry_buffer_release(grid);
    ferry_device_release(host);
    ferry_kernel_release(kernel);
}

static void relax_serially(cell grids[2][HEIGHT * GRID_WIDTH])
{
    for (size_t i = 0; i < STEPS; i++)
        for (size_t y = 1; y <= ROWS; y++)
            for (size_t at = y * GRID_WIDTH + 1; at < (y + 1) * GRID_WIDTH - 1; at++)
                grids[(i + 1) % 2][at] = MEAN_AROUND(grids[i % 2], at, GRID_WIDTH);
}

int main(int argc, char **argv)
{
    if (argc != 1 && argc != 3)
        errx(2, "usage: ferry-halo [LEFT RIGHT]");
    static cell cells[HEIGHT * GRID_WIDTH], serial[2][HEIGHT * GRID_WIDTH];
    for (cell i = 0; i < COUNT(cells); i++)
        cells[i] = serial[0][i] = serial[1][i] = i * i * 2654435761U >> 4;

    ferry_context *context;
    const char *selectors[2];
    check(ferry_context_create(NULL, &context));
    choose_two_devices(context, argv + 1, selectors);
    printf("%d x %d cells: the left half on %s, the right on %s.\n", 2 * OWN_COLUMNS, ROWS,
           selectors[0], selectors[1]);
    relax_with_ferry(context, selectors, cells);
    ferry_context_release(context);

    relax_serially(serial);
    if (memcmp(cells, serial[STEPS % 2], sizeof cells) != 0)
        errx(EXIT_FAILURE, "the result differs from the serial loop's");
    puts("Verified against the serial loop.");
    return 0;
}
