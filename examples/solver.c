/*
 * Conjugate gradients for Poisson's equation on a square, matrix-free: `solver [SELECTOR]`.
 *
 * An iteration is three kernels, which are recorded once. Its dot products are reductions that stay
 * on the device, so only the answer moves, and one double now and then to test convergence.
 */
#include "example.h"

#include <inttypes.h>
#include <math.h>

#define N ((size_t)64)  /* unknowns along a side */
#define TOLERANCE 1e-10 /* of the residual, relative to the right-hand side */
#define ROUND 16        /* iterations between two looks at it, since a look drains the queue */

FERRY_DEFINITIONS(
    /* The right-hand side is rough, since a sine is an eigenvector, which one iteration solves. */
    static inline double source(size_t i) { return 1 + (double)(i * 7919 % 101) / 101; }

    /* The residual may reach zero in the middle of a round. */
    static inline double ratio(double a, double b) { return b > 0 ? a / b : 0; });

/* From x = 0, the first residual and the first direction are the right-hand side. */
FERRY_KERNEL(start,
             (FERRY_SUM(double, rr), FERRY_ARRAY(double, x), FERRY_ARRAY(double, r),
              FERRY_ARRAY(double, p)),
             {
                 x[ferry_x] = 0;
                 p[ferry_x] = r[ferry_x] = source(ferry_x);
                 rr += r[ferry_x] * r[ferry_x];
             });

/* The five-point Laplacian, with zeros around the square. */
FERRY_KERNEL(laplace, (FERRY_SUM(double, pq), FERRY_ARRAY(double, q), FERRY_ARRAY(const double, p)),
             {
                 size_t i = ferry_y * N + ferry_x;
                 q[i] = 4 * p[i] - (ferry_x > 0 ? p[i - 1] : 0) - (ferry_x + 1 < N ? p[i + 1] : 0) -
                        (ferry_y > 0 ? p[i - N] : 0) - (ferry_y + 1 < N ? p[i + N] : 0);
                 pq += p[i] * q[i];
             });

FERRY_KERNEL(descend,
             (FERRY_SUM(double, next_rr), FERRY_ARRAY(double, x), FERRY_ARRAY(double, r),
              FERRY_ARRAY(const double, p), FERRY_ARRAY(const double, q),
              FERRY_ARRAY(const double, rr), FERRY_ARRAY(const double, pq)),
             {
                 double alpha = ratio(*rr, *pq);
                 x[ferry_x] += alpha * p[ferry_x];
                 r[ferry_x] -= alpha * q[ferry_x];
                 next_rr += r[ferry_x] * r[ferry_x];
             });

FERRY_KERNEL(turn,
             (FERRY_ARRAY(double, p), FERRY_ARRAY(const double, r),
              FERRY_ARRAY(const double, next_rr), FERRY_ARRAY(const double, rr)),
             { p[ferry_x] = r[ferry_x] + ratio(*next_rr, *rr) * p[ferry_x]; });

typedef struct solver {
    ferry_queue *queue;
    ferry_kernel *start, *laplace, *descend, *turn;
    ferry_view x, r, p, q, rr, next_rr, pq;
} solver;

static ferry_view doubles(ferry_context *context, size_t count)
{
    ferry_buffer *buffer;
    check(ferry_buffer_create(context, count * sizeof(double), NULL, &buffer));
    return ferry_whole(buffer);
}

static solver create(ferry_device *device)
{
    ferry_context *context = ferry_device_context(device);
    solver s;
    check(ferry_queue_create(device, NULL, &s.queue));
    check(ferry_kernel_create_portable(context, &start, &s.start));
    check(ferry_kernel_create_portable(context, &laplace, &s.laplace));
    check(ferry_kernel_create_portable(context, &descend, &s.descend));
    check(ferry_kernel_create_portable(context, &turn, &s.turn));
    s.x = doubles(context, N * N), s.r = doubles(context, N * N);
    s.p = doubles(context, N * N), s.q = doubles(context, N * N);
    s.rr = doubles(context, 1), s.next_rr = doubles(context, 1), s.pq = doubles(context, 1);
    return s;
}

static void destroy(solver *s)
{
    ferry_view views[] = {s->x, s->r, s->p, s->q, s->rr, s->next_rr, s->pq};
    ferry_kernel *kernels[] = {s->start, s->laplace, s->descend, s->turn};
    for (size_t i = 0; i < COUNT(views); i++)
        ferry_buffer_release(views[i].buffer);
    for (size_t i = 0; i < COUNT(kernels); i++)
        ferry_kernel_release(kernels[i]);
    ferry_queue_release(s->queue);
}

static ferry_recording *record_iteration(const solver *s)
{
    ferry_recording *iteration;
    check(ferry_recording_begin(s->queue));
    check(FERRY_LAUNCH(s->queue, s->laplace, ferry_grid2(N, N), ferry_out(s->pq), ferry_out(s->q),
                       ferry_in(s->p)));
    check(FERRY_LAUNCH(s->queue, s->descend, ferry_grid(N * N), ferry_out(s->next_rr),
                       ferry_inout(s->x), ferry_inout(s->r), ferry_in(s->p), ferry_in(s->q),
                       ferry_in(s->rr), ferry_in(s->pq)));
    check(FERRY_LAUNCH(s->queue, s->turn, ferry_grid(N * N), ferry_inout(s->p), ferry_in(s->r),
                       ferry_in(s->next_rr), ferry_in(s->rr)));
    check(ferry_recording_end(s->queue, &iteration));
    return iteration;
}

/* The map waits for the kernels that the value depends on, and reports their failure. */
static double value_of(ferry_view scalar)
{
    ferry_lease *lease;
    check(ferry_map(scalar, FERRY_READ, &lease));
    double value = *(const double *)ferry_lease_pointer(lease);
    ferry_lease_release(lease);
    return value;
}

static size_t solve(solver *s)
{
    check(FERRY_LAUNCH(s->queue, s->start, ferry_grid(N * N), ferry_out(s->rr), ferry_out(s->x),
                       ferry_out(s->r), ferry_out(s->p)));
    double goal = TOLERANCE * TOLERANCE * value_of(s->rr);
    ferry_recording *iteration = record_iteration(s);
    size_t iterations = 0;
    do {
        check(ferry_replay(iteration, NULL));
        check(ferry_recording_swap(iteration, s->rr.buffer, s->next_rr.buffer));
        ferry_view newer = s->next_rr;
        s->next_rr = s->rr, s->rr = newer;
    } while (++iterations % ROUND != 0 || (value_of(s->rr) > goal && iterations < 10 * N));
    ferry_recording_release(iteration);
    return iterations;
}

/* |b - Ax| / |b| from x alone, so that a wrong kernel cannot vouch for itself. */
static double true_residual(const solver *s)
{
    ferry_lease *lease;
    check(ferry_map(s->x, FERRY_READ, &lease));
    const double *x = ferry_lease_pointer(lease);
    double rr = 0, bb = 0;
    for (size_t i = 0; i < N * N; i++) {
        double across = (i % N > 0 ? x[i - 1] : 0) + (i % N < N - 1 ? x[i + 1] : 0);
        double along = (i >= N ? x[i - N] : 0) + (i + N < N * N ? x[i + N] : 0);
        rr += pow(source(i) + across + along - 4 * x[i], 2);
        bb += pow(source(i), 2);
    }
    ferry_lease_release(lease);
    return sqrt(rr / bb);
}

int main(int argc, char **argv)
{
    ferry_context *context;
    ferry_device *device;
    check(ferry_context_create(NULL, &context));
    check(ferry_device_open(context, argc > 1 ? argv[1] : "auto", &device));

    solver s = create(device);
    size_t iterations = solve(&s);
    double residual = true_residual(&s);
    bool right = residual < 100 * TOLERANCE; /* the recurrence drifts from the true residual */

    ferry_traffic moved = {.size = sizeof moved};
    check(ferry_context_traffic(context, FERRY_ROUTE_ANY, &moved));
    printf("%s, %zu x %zu: %zu iterations, residual %.1e, %" PRIu64 " bytes moved. %s.\n",
           ferry_device_hardware(device)->selector, N, N, iterations, residual, moved.bytes,
           right ? "Verified" : "WRONG");

    destroy(&s);
    ferry_device_release(device);
    ferry_context_release(context);
    return right ? 0 : 1;
}
