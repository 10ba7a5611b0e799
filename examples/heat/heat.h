/* What the files of the heat solver share. README.md walks through them. */
#ifndef HEAT_H
#define HEAT_H

#include "../example.h"

#include <mpi.h>

enum {
    X, /* neighbours along it are neighbours in memory */
    Y,
    Z,
    AXES,
    FACES = 2 * AXES, /* face 2a is the low side of axis a, and face 2a + 1 the high one */
};

/* options.c */

typedef enum halo_memory {
    HALOS_AUTO,
    HALOS_HOST,
    HALOS_DEVICE,
} halo_memory;

typedef struct options {
    size_t grid[AXES];
    size_t steps, checkpoint_every;
    const char *device, *checkpoint, *restart; /* NULL unless given */
    halo_memory halos;
    bool verify;
} options;

options parse_options(int argc, char **argv);

/* device.c */

/* Places the rank, and opens its GPU unless another device is asked for. */
ferry_device *open_device(const char *asked);

bool use_device_halos(const ferry_hardware *hardware, halo_memory asked);

/* block.c */

/* Where a box lies in an array, counted in cells. The kernel uses these too. */
FERRY_DEFINITIONS(
    typedef struct layout { size_t first, row, slice; } layout;
    static inline size_t index_of(layout box, size_t x, size_t y, size_t z) {
        return box.first + z * box.slice + y * box.row + x;
    });

typedef struct region {
    size_t first[AXES], count[AXES];
} region;

/* A rank's part of the grid. It is stored inside one layer of ghost cells. */
typedef struct block {
    int rank;
    int ranks[AXES];
    int neighbours[FACES]; /* MPI_PROC_NULL at the edge of the grid */
    size_t grid[AXES];
    layout in_buffer, in_grid; /* of its stored cells, and of its own among the whole grid's */

    /* These count from the first ghost cell. A face without a neighbour has empty ones. */
    region stored, own;
    region sent[FACES], ghosts[FACES];
    region interior, shell[FACES]; /* `own`, split by whether a cell needs a neighbour's */

    MPI_Datatype face_types[FACES]; /* the shape of `sent` and `ghosts`, from their first cell */
} block;

block split_grid(const size_t grid[AXES]);
void free_block(block *mine);

size_t cell_count(region cells);
region with_margin(region cells);
layout layout_of(const size_t array[AXES], const size_t first[AXES]);
ferry_view view_of(ferry_buffer *buffer, const block *mine, region cells);

/* serial.c */

double initial_heat(size_t index_in_grid);

/* All ranks call it together, and rank 0 prints the verdict. */
bool matches_serial_loop(const block *mine, ferry_buffer *cells, size_t steps);

/* checkpoint.c */

typedef struct checkpoint_header {
    char magic[8];
    uint64_t grid[AXES], step;
} checkpoint_header;

typedef struct checkpoint {
    ferry_file *draft; /* NULL while none is on its way to the disk */
    checkpoint_header header;
} checkpoint;

/* All ranks call these two together. The first does not wait for the disk. */
void checkpoint_begin(checkpoint *saving, ferry_queue *queue, const char *path, const block *mine,
                      ferry_buffer *cells, size_t step);
void checkpoint_finish(checkpoint *saving, ferry_queue *queue, const block *mine);

/* Returns the step at which it was taken. */
size_t checkpoint_load(ferry_queue *queue, const char *path, const block *mine,
                       ferry_buffer *cells);

#endif
