/*
 * Conjugate gradients for Poisson's equation on a square, matrix-free: `solver [SELECTOR]`.
 *
 * It writes no copy. The vectors and the scalars stay on the device, so the only bytes that need to
 * move are the right-hand side, one double now and then to test convergence, and the answer.
 */
#include <ferry/ferry.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define N ((size_t)64)  /* unknowns along a side */
#define TOLERANCE 1e-10 /* of the residual, relative to the right-hand side */
#define ROUND 16        /* iterations between two looks at it, since a look drains the queue */

/* The five-point Laplacian, with zeros around the square. */
FERRY_KERNEL(laplace, (FERRY_ARRAY(double, q), FERRY_ARRAY(const double, p)), {
    size_t i = ferry_y * N + ferry_x;
    q[i] = 4 * p[i] - (ferry_x > 0 ? p[i - 1] : 0) - (ferry_x + 1 < N ? p[i + 1] : 0) -
           (ferry_y > 0 ? p[i - N] : 0) - (ferry_y + 1 < N ? p[i + N] : 0);
});

/* Portable kernels have no atomics, so a dot product is two: one item a column, then the total. */
FERRY_KERNEL(column_dots,
             (FERRY_ARRAY(double, sums), FERRY_ARRAY(const double, a),
              FERRY_ARRAY(const double, b)),
             {
                 double sum = 0;
                 for (size_t i = ferry_x; i < N * N; i += N)
                     sum += a[i] * b[i];
                 sums[ferry_x] = sum;
             });

FERRY_KERNEL(total, (FERRY_ARRAY(double, result), FERRY_ARRAY(const double, sums)), {
    result[0] = 0;
    for (size_t i = 0; i < N; i++)
        result[0] += sums[i];
});

/* These two guard their divisions, since the residual may reach zero in the middle of a round. */
FERRY_KERNEL(descend,
             (FERRY_ARRAY(double, x), FERRY_ARRAY(double, r), FERRY_ARRAY(const double, p),
              FERRY_ARRAY(const double, q), FERRY_ARRAY(const double, rr),
              FERRY_ARRAY(const double, pq)),
             {
                 double alpha = pq[0] > 0 ? rr[0] / pq[0] : 0;
                 x[ferry_x] += alpha * p[ferry_x];
                 r[ferry_x] -= alpha * q[ferry_x];
             });

FERRY_KERNEL(turn,
             (FERRY_ARRAY(double, p), FERRY_ARRAY(const double, r), FERRY_ARRAY(const double, rr),
              FERRY_ARRAY(const double, old_rr)),
             { p[ferry_x] = r[ferry_x] + (old_rr[0] > 0 ? rr[0] / old_rr[0] : 0) * p[ferry_x]; });

typedef struct solver {
    ferry_queue *queue;
    ferry_kernel *laplace, *column_dots, *total, *descend, *turn;
    ferry_view x, r, p, q, sums, rr, old_rr, pq;
} solver;

static void check(ferry_status status)
{
    if (status == FERRY_OK)
        return;
    fprintf(stderr, "solver: %s\n", ferry_last_error()->message);
    exit(1);
}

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
    check(ferry_kernel_create_portable(context, &laplace, &s.laplace));
    check(ferry_kernel_create_portable(context, &column_dots, &s.column_dots));
    check(ferry_kernel_create_portable(context, &total, &s.total));
    check(ferry_kernel_create_portable(context, &descend, &s.descend));
    check(ferry_kernel_create_portable(context, &turn, &s.turn));
    s.x = doubles(context, N * N), s.r = doubles(context, N * N);
    s.p = doubles(context, N * N), s.q = doubles(context, N * N);
    s.sums = doubles(context, N);
    s.rr = doubles(context, 1), s.old_rr = doubles(context, 1), s.pq = doubles(context, 1);
    return s;
}

static void destroy(solver *s)
{
    ferry_view views[] = {s->x, s->r, s->p, s->q, s->sums, s->rr, s->old_rr, s->pq};
    ferry_kernel *kernels[] = {s->laplace, s->column_dots, s->total, s->descend, s->turn};
    for (size_t i = 0; i < sizeof views / sizeof views[0]; i++)
        ferry_buffer_release(views[i].buffer);
    for (size_t i = 0; i < sizeof kernels / sizeof kernels[0]; i++)
        ferry_kernel_release(kernels[i]);
    ferry_queue_release(s->queue);
}

static void dot(solver *s, ferry_view result, ferry_view a, ferry_view b)
{
    check(FERRY_LAUNCH(s->queue, s->column_dots, ferry_grid(N), ferry_out(s->sums), ferry_in(a),
                       ferry_in(b)));
    check(FERRY_LAUNCH(s->queue, s->total, ferry_grid(1), ferry_out(result), ferry_in(s->sums)));
}

/* Rough on purpose: a sine would be an eigenvector, which one iteration solves. */
static double source(size_t i)
{
    return 1 + (double)(i * 7919 % 101) / 101;
}

/* From x = 0, the first residual is the right-hand side. */
static void start(solver *s)
{
    ferry_lease *lease;
    check(ferry_map(s->r, FERRY_WRITE, &lease));
    double *r = ferry_lease_pointer(lease);
    for (size_t i = 0; i < N * N; i++)
        r[i] = source(i);
    ferry_lease_release(lease);

    const double zero = 0;
    check(ferry_fill(s->queue, s->x, &zero, sizeof zero, NULL));
    check(ferry_fill(s->queue, s->p, &zero, sizeof zero, NULL));
    check(ferry_fill(s->queue, s->old_rr, &zero, sizeof zero, NULL));
    dot(s, s->rr, s->r, s->r);
}

static void iterate(solver *s)
{
    ferry_dims all = ferry_grid(N * N), square = ferry_grid2(N, N);
    check(FERRY_LAUNCH(s->queue, s->turn, all, ferry_inout(s->p), ferry_in(s->r), ferry_in(s->rr),
                       ferry_in(s->old_rr)));
    check(FERRY_LAUNCH(s->queue, s->laplace, square, ferry_out(s->q), ferry_in(s->p)));
    dot(s, s->pq, s->p, s->q);
    check(FERRY_LAUNCH(s->queue, s->descend, all, ferry_inout(s->x), ferry_inout(s->r),
                       ferry_in(s->p), ferry_in(s->q), ferry_in(s->rr), ferry_in(s->pq)));

    ferry_view spare = s->old_rr;
    s->old_rr = s->rr, s->rr = spare;
    dot(s, s->rr, s->r, s->r);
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
    start(s);
    double goal = TOLERANCE * TOLERANCE * value_of(s->rr);
    size_t iterations = 0;
    do
        iterate(s);
    while (++iterations % ROUND != 0 || (value_of(s->rr) > goal && iterations < 10 * N));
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
