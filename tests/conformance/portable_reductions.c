/* Sums, minima and maxima as parameters of portable kernels. */
#include "portable_reductions.h"

#include "portable_launch.h"
#include "support/support.h"

#include <math.h>

FERRY_KERNEL(dot,
             (FERRY_SUM(float, total), FERRY_ARRAY(const float, a), FERRY_ARRAY(const float, b)),
             { total += a[ferry_x] * b[ferry_x]; });

/* What `survey` gives. Each result has a view of its own, and most start at odd places. */
typedef struct results {
    double sum, least;
    float most;
    uint32_t count;
    int64_t most_long;
    uint64_t first;
    int32_t least_int;
    uint32_t last;
} results;

#define RESULT(field) ferry_out(part_of(out, offsetof(results, field), sizeof got.field))

static results survey_serially(const double *values, size_t count)
{
    results all = {0, INFINITY, -INFINITY, 0, INT64_MIN, UINT64_MAX, INT32_MAX, 0};
    for (size_t i = 0; i < count; i++) {
        if (values[i] == 0)
            continue;
        all.sum += values[i];
        all.least = fmin(all.least, values[i]);
        all.most = fmaxf(all.most, (float)values[i]);
        all.first = all.count++ ? all.first : i + 0x8000000000000000;
        all.last = (uint32_t)i + 0x7fffffff;
    }
    all.least_int = all.count ? (int32_t)all.least : all.least_int;
    all.most_long = all.count ? (int64_t)all.most * 0x100000000 : all.most_long;
    return all;
}

static results run_survey(const target *on, ferry_kernel *kernel, ferry_dims dims,
                          const double *values)
{
    const size_t *items = dims.items, count = items[0] * items[1] * items[2];
    note_case("%zu x %zu x %zu", items[0], items[1], items[2]);
    results got;
    ferry_view out = new_generated(on, sizeof got, FERRY_RESIDENT),
               visits = new_generated(on, count + 1, FERRY_RESIDENT);
    MUST(FERRY_LAUNCH(on->queue, kernel, dims, RESULT(sum), RESULT(least), RESULT(most),
                      RESULT(count), RESULT(least_int), RESULT(most_long), RESULT(first),
                      RESULT(last), ferry_inout(visits),
                      new_input(on, values, (count + 1) * sizeof *values), ferry_u64(items[0]),
                      ferry_u64(items[0] * items[1])));
    for (size_t i = 0; i < count; i++)
        model_of(visits)[i]++;
    CHECK_CONTENTS(visits);
    MUST(ferry_copy_out(on->queue, &got, out, NULL));
    return got;
}

/* They are whole numbers, so any order gives the exact sum. One more follows, as a margin. */
static double *new_values(size_t count, double sign)
{
    double *values = (double *)new_pageable((count + 1) * sizeof *values);
    for (size_t i = 0; i <= count; i++)
        values[i] = i % 7 == 3 ? 0 : sign * (double)(1 + (i + 1) * 7919 % 100003);
    return values;
}

static void check_grid(const target *on, ferry_kernel *kernel, ferry_dims dims, double sign)
{
    size_t count = dims.items[0] * dims.items[1] * dims.items[2];
    const double *values = new_values(count, sign);
    results got = run_survey(on, kernel, dims, values), want = survey_serially(values, count);
    CHECK_BYTES(&got, &want, sizeof got);
}

static void every_item_has_its_share(const target *on)
{
    if (lacks_doubles(on))
        return;
    ferry_kernel *kernel = new_portable(&survey, NULL);
    check_grid(on, kernel, ferry_grid(1), -1);
    check_grid(on, kernel, ferry_grid3(7, 0, 3), 1);
    check_grid(on, kernel, ferry_grid(200), 1);
    check_grid(on, kernel, (ferry_dims){{257, 1, 1}, {5000, 1, 1}}, -1);
    check_grid(on, kernel, ferry_grid(is_real_gpu(on) ? 3000017 : 70001), 1);
    check_grid(on, kernel, ferry_grid2(1031, 77), -1);
    check_grid(on, kernel, ferry_grid3(35, 43, 29), 1);
    if (on->backend != FERRY_BACKEND_OPENCL || is_gpu(on)) { /* PoCL compiles for each block. */
        check_grid(on, kernel, ferry_grid(13), 1);
        check_grid(on, kernel, ferry_grid3(2, 1, 70001), -1);
    }
    check_grid(on, new_portable(cplusplus_survey, NULL), ferry_grid(5003), -1);

    for (size_t place = 0; place < 5003; place += 2501) {
        double *values = new_values(5003, 1);
        values[place] = NAN;
        results got = run_survey(on, kernel, ferry_grid(5003), values);
        CHECK(isnan(got.sum) && isnan(got.least) && isnan(got.most));
    }
}

TEST(reduction, results_are_those_of_a_serial_loop)
{
    ON_EACH_SAMPLE(every_item_has_its_share);
}

#define ITEMS ((size_t)300007)
#define RUNS 8

static ferry_arg new_rough_input(const target *on, double *squares)
{
    float *values = (float *)new_pageable(ITEMS * sizeof *values);
    for (size_t i = 0; i < ITEMS; i++) {
        values[i] = 1 / (float)(1 + i * 7919 % 1009);
        *squares += (double)values[i] * values[i];
    }
    return new_input(on, values, ITEMS * sizeof *values);
}

/* Two queues run at once, so they compete for the device, and must not share scratch memory. */
static void runs_give_the_same_bits(const target *on)
{
    double exact = 0;
    ferry_kernel *kernel = new_portable(&dot, NULL);
    ferry_arg input = new_rough_input(on, &exact);
    ferry_view out[RUNS];
    for (size_t i = 0; i < RUNS; i++) {
        out[i] = ferry_whole(new_buffer(sizeof(float), FERRY_RESIDENT));
        MUST(FERRY_LAUNCH(i % 3 ? on->queue : on->reopened->queue, kernel, ferry_grid(ITEMS),
                          ferry_out(out[i]), input, input));
    }
    const float *first = ferry_lease_pointer(new_map(out[0], FERRY_READ));
    CHECK(fabs(*first - exact) < 1e-4 * exact);
    for (size_t i = 1; i < RUNS; i++)
        CHECK_BYTES(ferry_lease_pointer(new_map(out[i], FERRY_READ)), first, sizeof *first);
}

/* A launch that took the array for written would lose what the host holds of it. */
static void an_empty_grid_touches_only_the_results(const target *on)
{
    if (lacks_doubles(on))
        return;
    results got;
    ferry_view out = ferry_whole(new_buffer(sizeof got, FERRY_RESIDENT)),
               spared = ferry_whole(new_buffer(KiB, FERRY_RESIDENT));
    MUST(host_write(spared));
    MUST(FERRY_LAUNCH(on->queue, new_portable(&survey, NULL), ferry_grid(0), RESULT(sum),
                      RESULT(least), RESULT(most), RESULT(count), RESULT(least_int),
                      RESULT(most_long), RESULT(first), RESULT(last), ferry_out(spared),
                      ferry_in(part_of(spared, 0, 0)), ferry_u64(0), ferry_u64(0)));
    CHECK_CONTENTS(spared);
}

static void a_result_is_one_element_that_is_written(const target *on)
{
    ferry_kernel *kernel = new_portable(&dot, NULL);
    ferry_view all = new_generated(on, KiB, FERRY_RESIDENT), one = part_of(all, 0, 4);
    const ferry_arg unfit[] = {ferry_inout(one), ferry_in(one), ferry_out(all),
                               ferry_out(part_of(all, 0, 0)), ferry_part(all, one, FERRY_WRITE)};
    for (size_t i = 0; i < COUNT(unfit); i++)
        REFUSES(
            FERRY_INVALID_ARGUMENT,
            FERRY_LAUNCH(on->queue, kernel, ferry_grid(1), unfit[i], ferry_in(all), ferry_in(all)),
            "give one element with ferry_out");
    CHECK_CONTENTS(all);
}

FERRY_KERNEL(narrow, (FERRY_MAX(int16_t, most)), most = 1;);

static void only_wide_numbers_are_reduced(const target *host)
{
    (void)host;
    ferry_kernel *kernel;
    REFUSES(FERRY_INVALID_ARGUMENT,
            ferry_kernel_create_portable(fixture_context(), &narrow, &kernel), "`int16_t most`");
}

FERRY_KERNEL(repeat, (FERRY_SUM(uint64_t, total), FERRY_SCALAR(uint64_t, times)), {
    for (volatile uint64_t i = 0; i < times; i = i + 1)
        total += ferry_x;
});

/* The host chooses its threads by the last launch's time, which here misleads it. */
static void a_long_launch_after_short_ones_covers_its_grid(const target *on)
{
    ferry_kernel *kernel;
    MUST(ferry_kernel_create_portable(fixture_context(), &repeat, &kernel));
    for (int i = 1; i <= 8; i++) {
        uint64_t total = 0, times = i % 4 ? 1 : 5000;
        MUST(FERRY_LAUNCH(on->queue, kernel, ferry_grid(256),
                          ferry_out(ferry_plain(&total, sizeof total)), ferry_u64(times)));
        MUST(ferry_queue_wait(on->queue));
        cr_assert_eq(total, times * 255 * 128);
    }
    ferry_kernel_release(kernel);
}

TEST(reduction, launches_repeat_and_are_checked)
{
    ON_EACH_SAMPLE(runs_give_the_same_bits);
    ON_EACH_SAMPLE(an_empty_grid_touches_only_the_results);
    ON_EACH_SAMPLE(a_result_is_one_element_that_is_written);
    ON_HOST(only_wide_numbers_are_reduced);
    ON_HOST(a_long_launch_after_short_ones_covers_its_grid);
}
