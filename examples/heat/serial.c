/* The same problem as a plain loop, without ranks or ghost cells, to check the solver against. */
#include "heat.h"

#include <inttypes.h>

/* Rough, so that a misplaced cell shows. */
double initial_heat(size_t index_in_grid)
{
    return (double)((index_in_grid + 1) * UINT64_C(0x9e3779b97f4a7c15) >> 44) / 1000;
}

/* Outside the grid, the heat is zero. */
static void serial_step(double *next, const double *now, const size_t grid[AXES])
{
    size_t i = 0, row = grid[X], slice = grid[X] * grid[Y];
    for (size_t z = 0; z < grid[Z]; z++) {
        for (size_t y = 0; y < grid[Y]; y++) {
            for (size_t x = 0; x < grid[X]; x++, i++) {
                double sum = now[i] + now[i];
                sum += x > 0 ? now[i - 1] : 0;
                sum += x + 1 < grid[X] ? now[i + 1] : 0;
                sum += y > 0 ? now[i - row] : 0;
                sum += y + 1 < grid[Y] ? now[i + row] : 0;
                sum += z > 0 ? now[i - slice] : 0;
                sum += z + 1 < grid[Z] ? now[i + slice] : 0;
                next[i] = sum / 8;
            }
        }
    }
}

static double *solve_serially(const size_t grid[AXES], size_t steps)
{
    size_t count = grid[X] * grid[Y] * grid[Z];
    double *cells[2] = {calloc(count, sizeof(double)), calloc(count, sizeof(double))};
    if (!cells[0] || !cells[1])
        errx(EXIT_FAILURE, "the serial loop does not fit in memory; use --no-verify");
    for (size_t i = 0; i < count; i++)
        cells[0][i] = initial_heat(i);
    for (size_t step = 0; step < steps; step++)
        serial_step(cells[(step + 1) % 2], cells[step % 2], grid);
    free(cells[(steps + 1) % 2]);
    return cells[steps % 2];
}

static uint64_t count_wrong_cells(const block *mine, const double *own, const double *serial)
{
    uint64_t wrong = 0;
    for (size_t z = 0; z < mine->own.count[Z]; z++)
        for (size_t y = 0; y < mine->own.count[Y]; y++)
            for (size_t x = 0; x < mine->own.count[X]; x++)
                wrong += own[index_of(mine->in_buffer, x, y, z)] !=
                         serial[index_of(mine->in_grid, x, y, z)];
    return wrong;
}

bool matches_serial_loop(const block *mine, ferry_buffer *cells, size_t steps)
{
    double *serial = solve_serially(mine->grid, steps);
    ferry_lease *lease;
    check(ferry_map(view_of(cells, mine, mine->own), FERRY_READ, &lease));
    uint64_t wrong = count_wrong_cells(mine, ferry_lease_pointer(lease), serial);
    ferry_lease_release(lease);
    free(serial);

    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (mine->rank == 0 && wrong)
        warnx("%" PRIu64 " cells differ from the serial loop's", wrong);
    else if (mine->rank == 0)
        puts("Verified against the serial loop, bit for bit.");
    return wrong == 0;
}
