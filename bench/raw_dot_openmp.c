/*
 * `#pragma omp parallel for simd reduction(+ : sum)`, as the calls that GCC makes of it. The
 * runtime cannot be linked, since under OMP_PROC_BIND it would bind every `ferry` command as it
 * starts.
 */
#include "bench/raw_dot.h"

#include <dlfcn.h>
#include <sched.h>
#include <string.h>

static struct {
    void (*GOMP_parallel)(void (*region)(void *), void *data, unsigned threads, unsigned flags);
    void (*GOMP_atomic_start)(void), (*GOMP_atomic_end)(void);
    int (*omp_get_thread_num)(void), (*omp_get_num_threads)(void);
} api;

static cpu_set_t cpus_before;

#define FIND(name) (api.name = dlsym(library, #name))

static bool open_openmp(const bench_target *target)
{
    (void)target;
    sched_getaffinity(0, sizeof cpus_before, &cpus_before);
    void *library = dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL);
    return library && FIND(GOMP_parallel) && FIND(GOMP_atomic_start) && FIND(GOMP_atomic_end) &&
           FIND(omp_get_thread_num) && FIND(omp_get_num_threads);
}

static void close_openmp(void)
{
    sched_setaffinity(0, sizeof cpus_before, &cpus_before);
}

typedef struct loop {
    double *a, *b;
    size_t count;
    double sum;
} loop;

/* Where the static schedule starts this thread's part, or with 1 the next thread's. */
static size_t part_start(const loop *self, size_t ahead)
{
    return self->count * ((size_t)api.omp_get_thread_num() + ahead) /
           (size_t)api.omp_get_num_threads();
}

static void touch_part(void *data)
{
    const loop *self = data;
    size_t begin = part_start(self, 0);
    memset(self->a + begin, 0, (part_start(self, 1) - begin) * sizeof *self->a);
}

static void first_touch(raw_block array, size_t count)
{
    api.GOMP_parallel(touch_part, &(loop){.a = array.handle, .count = count}, 0, 0);
}

static void sum_part(void *data)
{
    loop *self = data;
    const double *a = self->a, *b = self->b;
    const size_t begin = part_start(self, 0), end = part_start(self, 1);
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = begin; i < end; i++)
        sum += a[i] * b[i];
    api.GOMP_atomic_start();
    self->sum += sum;
    api.GOMP_atomic_end();
}

static bool run(raw_block result, raw_block a, raw_block b, size_t count)
{
    loop self = {a.handle, b.handle, count, 0};
    api.GOMP_parallel(sum_part, &self, 0, 0);
    *(double *)result.handle = self.sum;
    return true;
}

const raw_dot raw_openmp_dot = {
    .name = "an OpenMP loop",
    .needs = "it needs GCC's OpenMP runtime, libgomp.so.1",
    .open = open_openmp,
    .close = close_openmp,
    .first_touch = first_touch,
    .run = run,
};
