/*
 * A tour of Ferry: file -> a kernel on one device -> a kernel on another -> file, with no copy
 * written here. Each step says what it reads and writes, and Ferry moves what is missing.
 *
 *     ferry-pipeline [FIRST SECOND [INPUT OUTPUT]]
 *
 * FIRST and SECOND are selectors, such as cuda:0 and host. INPUT holds 32-bit floats, and OUTPUT
 * gets 2x + 1 for each. What is left out, the program picks or makes itself.
 */
#include "example.h"
#include "sample.h"

#include <math.h>
#include <time.h>

/* One kernel for the host, CUDA and OpenCL. */
FERRY_KERNEL(affine, (FERRY_ARRAY(float, x), FERRY_SCALAR(float, a), FERRY_SCALAR(float, b)),
             x[ferry_x] = a * x[ferry_x] + b;);

/* This puts the bytes in each device's own memory, even where it could share the host's. */
static const ferry_buffer_options resident = {
    .size = sizeof resident, .placement = FERRY_RESIDENT, .name = "x"};

static ferry_queue *open_queue(ferry_context *context, const char *selector)
{
    ferry_device *device;
    ferry_queue *queue;
    check(ferry_device_open(context, selector, &device));
    check(ferry_queue_create(device, NULL, &queue));
    const ferry_hardware *hardware = ferry_device_hardware(device);
    printf("%-9s is %s\n", hardware->selector, hardware->name);
    ferry_device_release(device); /* the queue keeps it */
    return queue;
}

static void launch_affine(ferry_queue *queue, ferry_kernel *kernel, ferry_view x, float a, float b)
{
    size_t n = ferry_view_bytes(x) / sizeof(float);
    check(FERRY_LAUNCH(queue, kernel, ferry_grid(n), ferry_inout(x), ferry_f32(a), ferry_f32(b)));
}

/* Waits for a queue, and returns the seconds since the last lap. */
static double lap(ferry_queue *queue)
{
    static struct timespec last;
    struct timespec start = last;
    check(ferry_queue_wait(queue));
    clock_gettime(CLOCK_MONOTONIC, &last);
    return (double)(last.tv_sec - start.tv_sec) + (double)(last.tv_nsec - start.tv_nsec) * 1e-9;
}

static const char *name_of(ferry_device *device)
{
    return device ? ferry_device_hardware(device)->selector : "file";
}

/* Ferry can tell how any transfer goes, and why. NULL stands for a file. */
static void print_leg(ferry_device *to, ferry_device *from, size_t bytes, double seconds)
{
    ferry_route_info way = {.size = sizeof way};
    check(ferry_buffer_route(to, from, bytes, &resident, &way));
    printf("  %-9s -> %-9s %-7s", name_of(from), name_of(to), ferry_route_name(way.route));
    if (way.route != FERRY_ROUTE_ALIAS)
        printf(" %6.2f GB/s", (double)bytes / seconds * 1e-9);
    printf("  %s\n", way.reason);
}

static void run_pipeline(ferry_context *context, ferry_queue *first, ferry_queue *second,
                         ferry_kernel *kernel, const char *input_path, const char *output_path)
{
    ferry_file *input, *output;
    uint64_t bytes;
    check(ferry_file_open(context, input_path, FERRY_READ, &input));
    check(ferry_file_size(input, &bytes));
    if (bytes == 0 || bytes % sizeof(float))
        errx(EXIT_FAILURE, "%s must hold one or more whole 32-bit floats", input_path);
    check(ferry_file_open(context, output_path, FERRY_WRITE, &output));

    ferry_buffer *buffer;
    check(ferry_buffer_create(context, bytes, &resident, &buffer));
    ferry_view x = ferry_whole(buffer);

    /* The laps and the prefetch only time the legs: without them, the result is the same. */
    lap(first);
    check(ferry_file_read(first, input, 0, x, NULL));
    double reading = lap(first);
    launch_affine(first, kernel, x, 2, 0);
    lap(first);
    check(ferry_prefetch(second, x, NULL));
    double crossing = lap(second);
    launch_affine(second, kernel, x, 1, 1);
    lap(second);
    check(ferry_file_write(second, output, 0, x, NULL));
    double writing = lap(second);

    printf("\n%.1f MB, with first-use allocation in the times:\n", (double)bytes * 1e-6);
    print_leg(ferry_queue_device(first), NULL, bytes, reading);
    print_leg(ferry_queue_device(second), ferry_queue_device(first), bytes, crossing);
    print_leg(NULL, ferry_queue_device(second), bytes, writing);

    ferry_buffer_release(buffer);
    ferry_file_release(output);
    ferry_file_release(input);
}

/* With plain C, so that Ferry does not vouch for itself. */
static void verify(const char *input_path, const char *output_path)
{
    FILE *input = fopen(input_path, "rb"), *output = fopen(output_path, "rb");
    if (!input || !output)
        err(EXIT_FAILURE, "cannot read %s", input ? output_path : input_path);
    size_t count = 0;
    for (float x, y; fread_unlocked(&x, sizeof x, 1, input); count++)
        if (!fread_unlocked(&y, sizeof y, 1, output) || (isnan(x) ? !isnan(y) : y != 2 * x + 1))
            errx(EXIT_FAILURE, "float %zu of %s is wrong", count, output_path);
    printf("\nVerified %zu floats.\n", count);
    fclose(output);
    fclose(input);
}

int main(int argc, char **argv)
{
    if (argc != 1 && argc != 3 && argc != 5)
        errx(2, "usage: ferry-pipeline [FIRST SECOND [INPUT OUTPUT]]");
    const char *input = argc == 5 ? argv[3] : sample_input();
    const char *output = argc == 5 ? argv[4] : sample_output();
    if (same_file(input, output))
        errx(2, "the output would overwrite the input; give it another name");

    ferry_context *context;
    ferry_kernel *kernel;
    check(ferry_context_create(NULL, &context));
    check(ferry_kernel_create_portable(context, &affine, &kernel));

    const char *selectors[2];
    choose_two_devices(context, argv + 1, selectors);
    ferry_queue *first = open_queue(context, selectors[0]);
    ferry_queue *second = open_queue(context, selectors[1]);

    run_pipeline(context, first, second, kernel, input, output);
    verify(input, output);

    ferry_queue_release(second);
    ferry_queue_release(first);
    ferry_kernel_release(kernel);
    ferry_context_release(context);
    return 0;
}
