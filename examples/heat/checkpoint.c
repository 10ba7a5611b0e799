/*
 * A checkpoint is a header and then the whole grid, row by row. Nothing in it depends on the ranks
 * or devices that wrote it, so any others can go on from there.
 */
#include "heat.h"

#include <inttypes.h>
#include <limits.h>
#include <string.h>

#define MAGIC "heat 1\n"

/* The block's own cells, and their place in the file. */
static ferry_extent extent_of(const block *mine, ferry_buffer *cells)
{
    return (ferry_extent){
        .offset = sizeof(checkpoint_header) + mine->in_grid.first * sizeof(double),
        .view = view_of(cells, mine, mine->own),
        .row_pitch = mine->in_grid.row * sizeof(double),
        .slice_pitch = mine->in_grid.slice * sizeof(double),
    };
}

/* Rank 0 makes a draft, and the others open it by its path. */
static ferry_file *open_draft(ferry_context *context, const char *path, int rank)
{
    ferry_file *draft = NULL;
    char shared_path[PATH_MAX] = "";
    if (rank == 0) {
        const char *draft_path;
        check(ferry_file_replace(context, path, &draft));
        check(ferry_file_draft_path(draft, &draft_path));
        snprintf(shared_path, sizeof shared_path, "%s", draft_path);
    }
    MPI_Bcast(shared_path, sizeof shared_path, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank != 0)
        check(ferry_file_open(context, shared_path, FERRY_READ_WRITE, &draft));
    return draft;
}

void checkpoint_begin(checkpoint *saving, ferry_queue *queue, const char *path, const block *mine,
                      ferry_buffer *cells, size_t step)
{
    const ferry_io_options snapshot = {.size = sizeof snapshot, .snapshot = true};
    saving->draft = open_draft(ferry_device_context(ferry_queue_device(queue)), path, mine->rank);
    saving->header =
        (checkpoint_header){MAGIC, {mine->grid[X], mine->grid[Y], mine->grid[Z]}, step};
    const ferry_extent parts[] = {
        extent_of(mine, cells),
        ferry_extent_at(0, ferry_plain(&saving->header, sizeof saving->header))};
    size_t count = mine->rank == 0 ? 2 : 1;
    check(ferry_file_write_extents(queue, saving->draft, parts, count, &snapshot, NULL));
}

void checkpoint_finish(checkpoint *saving, ferry_queue *queue, const block *mine)
{
    if (!saving->draft)
        return;
    check(ferry_file_sync(queue, saving->draft, NULL));
    check(ferry_queue_wait(queue));
    MPI_Barrier(MPI_COMM_WORLD); /* past it, every rank's rows are on the disk */
    if (mine->rank == 0) {
        check(ferry_file_commit(queue, saving->draft, NULL));
        check(ferry_queue_wait(queue));
    }
    ferry_file_release(saving->draft);
    saving->draft = NULL;
}

static checkpoint_header read_header(ferry_queue *queue, ferry_file *file, const char *path,
                                     const size_t grid[AXES])
{
    checkpoint_header header = {0};
    uint64_t bytes, expected = sizeof header + grid[X] * grid[Y] * grid[Z] * sizeof(double);
    check(ferry_file_size(file, &bytes));
    if (bytes < sizeof header)
        errx(EXIT_FAILURE, "%s is too short to be a checkpoint", path);
    check(ferry_file_read(queue, file, 0, ferry_plain(&header, sizeof header), NULL));
    check(ferry_queue_wait(queue));

    if (memcmp(header.magic, MAGIC, sizeof header.magic) != 0)
        errx(EXIT_FAILURE, "%s is not a checkpoint of this program", path);
    if (header.grid[X] != grid[X] || header.grid[Y] != grid[Y] || header.grid[Z] != grid[Z])
        errx(EXIT_FAILURE, "%s is of another grid; use --grid %" PRIu64 "x%" PRIu64 "x%" PRIu64,
             path, header.grid[X], header.grid[Y], header.grid[Z]);
    if (bytes != expected)
        errx(EXIT_FAILURE, "%s is %s: it has %" PRIu64 " bytes, and its grid needs %" PRIu64, path,
             bytes < expected ? "truncated" : "too long", bytes, expected);
    return header;
}

size_t checkpoint_load(ferry_queue *queue, const char *path, const block *mine, ferry_buffer *cells)
{
    ferry_file *file;
    check(
        ferry_file_open(ferry_device_context(ferry_queue_device(queue)), path, FERRY_READ, &file));
    size_t step = read_header(queue, file, path, mine->grid).step;
    const ferry_extent own = extent_of(mine, cells);
    check(ferry_file_read_extents(queue, file, &own, 1, NULL, NULL));
    ferry_file_release(file); /* the read goes on, and the first step waits for it */
    return step;
}
