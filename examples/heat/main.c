/*
 * Heat spreads through a 3-D grid that is split among MPI ranks. README.md walks through this file.
 *
 *     mpirun -n 4 --bind-to none ferry-heat
 */
#include "heat.h"

/* No product feeds a sum, so no compiler can fuse the two, and all devices agree bit for bit. */
FERRY_KERNEL(diffusion,
             (FERRY_ARRAY(double, next), FERRY_ARRAY(const double, now), FERRY_SCALAR(layout, box)),
             {
                 size_t i = index_of(box, ferry_x, ferry_y, ferry_z);
                 double sum = now[i] + now[i] + now[i - 1] + now[i + 1];
                 sum = sum + now[i - box.row] + now[i + box.row];
                 next[i] = (sum + now[i - box.slice] + now[i + box.slice]) / 8;
             });

typedef struct solver {
    block mine;
    ferry_queue *queue;
    ferry_kernel *diffuse;
    ferry_buffer *now, *next; /* a step reads one and writes the other */
    bool device_halos;        /* MPI gets pointers into the device's memory */
} solver;

/* All zero, which the ghost cells at the edge of the grid remain. */
static ferry_buffer *create_cells(const solver *self, ferry_context *context)
{
    const ferry_buffer_options how = {.size = sizeof how,
                                      .placement = FERRY_RESIDENT,
                                      .contiguous = self->device_halos,
                                      .name = "cells"};
    ferry_buffer *cells;
    check(
        ferry_buffer_create(context, cell_count(self->mine.stored) * sizeof(double), &how, &cells));
    check(ferry_fill(self->queue, ferry_whole(cells), &(double){0}, sizeof(double), NULL));
    return cells;
}

static solver open_solver(const options *asked)
{
    solver self = {.mine = split_grid(asked->grid)};
    ferry_device *device = open_device(asked->device);
    ferry_context *context = ferry_device_context(device);
    self.device_halos = use_device_halos(ferry_device_hardware(device), asked->halos);
    check(ferry_queue_create(device, NULL, &self.queue));
    check(ferry_kernel_create_portable(context, &diffusion, &self.diffuse));
    self.now = create_cells(&self, context);
    self.next = create_cells(&self, context);
    ferry_device_release(device);
    return self;
}

static void close_solver(solver *self)
{
    free_block(&self->mine);
    ferry_buffer_release(self->now);
    ferry_buffer_release(self->next);
    ferry_kernel_release(self->diffuse);
    ferry_queue_release(self->queue);
}

static void set_initial_heat(const solver *self)
{
    const block *mine = &self->mine;
    ferry_lease *lease;
    check(ferry_map(view_of(self->now, mine, mine->own), FERRY_WRITE, &lease));
    double *own = ferry_lease_pointer(lease);
    for (size_t z = 0; z < mine->own.count[Z]; z++)
        for (size_t y = 0; y < mine->own.count[Y]; y++)
            for (size_t x = 0; x < mine->own.count[X]; x++)
                own[index_of(mine->in_buffer, x, y, z)] =
                    initial_heat(index_of(mine->in_grid, x, y, z));
    ferry_lease_release(lease);
}

/* The kernel addresses both whole buffers, but declares only what it touches. */
static void diffuse(const solver *self, region written, region read)
{
    const block *mine = &self->mine;
    const layout box = layout_of(mine->stored.count, written.first);
    if (cell_count(written) > 0)
        check(FERRY_LAUNCH(
            self->queue, self->diffuse,
            ferry_grid3(written.count[X], written.count[Y], written.count[Z]),
            ferry_part(ferry_whole(self->next), view_of(self->next, mine, written), FERRY_WRITE),
            ferry_part(ferry_whole(self->now), view_of(self->now, mine, read), FERRY_READ),
            ferry_value(&box, sizeof box)));
}

/* Neither call blocks. A face without a neighbour is an empty view, which costs nothing. */
static ferry_lease *lease_face(const solver *self, region face, ferry_mode mode)
{
    ferry_view view = view_of(self->now, &self->mine, face);
    ferry_lease *lease;
    check(self->device_halos ? ferry_map_on(self->queue, view, mode, &lease)
                             : ferry_map_async(view, mode, &lease));
    return lease;
}

static void *when_ready(ferry_lease *lease)
{
    check(ferry_lease_wait(lease));
    return ferry_lease_pointer(lease);
}

static void step(solver *self, ferry_recording *shell)
{
    const block *mine = &self->mine;
    ferry_lease *sent[FACES], *ghosts[FACES];
    for (int face = 0; face < FACES; face++) {
        sent[face] = lease_face(self, mine->sent[face], FERRY_READ);
        ghosts[face] = lease_face(self, mine->ghosts[face], FERRY_WRITE);
    }

    diffuse(self, mine->interior, with_margin(mine->interior)); /* runs while MPI does */

    MPI_Request receives[FACES], sends[FACES];
    for (int face = 0; face < FACES; face++) {
        int peer = mine->neighbours[face], peers_face = face ^ 1;
        MPI_Irecv(when_ready(ghosts[face]), 1, mine->face_types[face], peer, peers_face,
                  MPI_COMM_WORLD, &receives[face]);
        MPI_Isend(when_ready(sent[face]), 1, mine->face_types[face], peer, face, MPI_COMM_WORLD,
                  &sends[face]);
    }
    MPI_Waitall(FACES, receives, MPI_STATUSES_IGNORE);
    MPI_Waitall(FACES, sends, MPI_STATUSES_IGNORE);
    for (int face = 0; face < FACES; face++) {
        ferry_lease_release(sent[face]);
        ferry_lease_release(ghosts[face]);
    }

    check(ferry_replay(shell, NULL)); /* Ferry brings the new ghosts to the device */
    check(ferry_recording_swap(shell, self->now, self->next));
    ferry_buffer *newer = self->next;
    self->next = self->now;
    self->now = newer;
}

static void run_steps(solver *self, const options *asked, size_t done)
{
    ferry_recording *shell; /* Its layers are thin, so their launches are most of their cost. */
    check(ferry_recording_begin(self->queue));
    for (int face = 0; face < FACES; face++)
        diffuse(self, self->mine.shell[face], self->mine.stored);
    check(ferry_recording_end(self->queue, &shell));

    checkpoint saving = {0};
    while (done < asked->steps) {
        step(self, shell);
        done++;
        if (asked->checkpoint && (done % asked->checkpoint_every == 0 || done == asked->steps)) {
            checkpoint_finish(&saving, self->queue, &self->mine); /* the one before */
            checkpoint_begin(&saving, self->queue, asked->checkpoint, &self->mine, self->now, done);
        }
    }
    checkpoint_finish(&saving, self->queue, &self->mine);
    check(ferry_queue_wait(self->queue));
    ferry_recording_release(shell);
}

static void report(const solver *self, size_t first_step, size_t last_step)
{
    const block *mine = &self->mine;
    printf("Steps %zu to %zu of %zux%zux%zu cells on %dx%dx%d ranks.\n", first_step, last_step,
           mine->grid[X], mine->grid[Y], mine->grid[Z], mine->ranks[X], mine->ranks[Y],
           mine->ranks[Z]);
    printf("Rank 0 ran on %s, and gave MPI %s pointers.\n",
           ferry_queue_hardware(self->queue)->selector, self->device_halos ? "device" : "host");
}

int main(int argc, char **argv)
{
    const options asked = parse_options(argc, argv);
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &(int){0}); /* Ferry has threads of its own */
    solver self = open_solver(&asked);

    size_t first_step = 0;
    if (asked.restart)
        first_step = checkpoint_load(self.queue, asked.restart, &self.mine, self.now);
    else
        set_initial_heat(&self);
    if (first_step > asked.steps)
        errx(EXIT_FAILURE, "%s is at step %zu already; raise --steps", asked.restart, first_step);

    run_steps(&self, &asked, first_step);
    if (self.mine.rank == 0)
        report(&self, first_step, asked.steps);
    bool right = !asked.verify || matches_serial_loop(&self.mine, self.now, asked.steps);

    close_solver(&self);
    MPI_Finalize();
    return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
