/*
 * Multiplies two tensors with the device's own BLAS: cuBLAS, CLBlast or CBLAS. A portable kernel
 * fills them before, and another sums the product's rows after. Ferry orders all three alike.
 *
 *     ferry-gemm [DEVICE [M N K]]
 *
 * Exits with 77 if the device's library is missing. GEMM_LIBRARY names another file for it.
 */
#include "gemm.h"

enum {
    MAX_EXTENT = 4096,
    SEED_A = 1,
    SEED_B = 2,
};

/* Whole numbers from -6 to 6. Their sums are exact in any order, so no tolerance is needed. */
#define ELEMENT(index, seed) \
    ((int32_t)((((uint32_t)(index) + 7919U * (seed)) * 2654435761U >> 16) % 13) - 6)

FERRY_KERNEL(generate, (FERRY_ARRAY(float, matrix), FERRY_SCALAR(uint32_t, seed)),
             matrix[ferry_x] = (float)ELEMENT(ferry_x, seed););

FERRY_KERNEL(sum_rows,
             (FERRY_ARRAY(int32_t, sums), FERRY_ARRAY(const float, matrix),
              FERRY_SCALAR(uint32_t, columns)),
             {
                 int32_t sum = 0;
                 for (uint32_t column = 0; column < columns; column++)
                     sum += (int32_t)matrix[ferry_x * columns + column];
                 sums[ferry_x] = sum;
             });

static ferry_context *context_of(ferry_queue *queue)
{
    return ferry_device_context(ferry_queue_device(queue));
}

static ferry_tensor *create_matrix(ferry_queue *queue, const char *name, ferry_dtype dtype,
                                   int rows, int columns)
{
    const ferry_buffer_options named = {.size = sizeof named, .name = name};
    ferry_tensor *matrix;
    check(ferry_tensor_create(context_of(queue), dtype, 2, (int64_t[]){rows, columns}, &named,
                              &matrix));
    return matrix;
}

static ferry_view elements(const ferry_tensor *matrix)
{
    ferry_view view;
    check(ferry_tensor_view(matrix, &view));
    return view;
}

static int extent(const ferry_tensor *matrix, size_t axis)
{
    return (int)ferry_tensor_describe(matrix)->shape[axis];
}

static void launch(ferry_queue *queue, const ferry_portable *code, size_t items,
                   const ferry_arg *args, size_t arg_count)
{
    ferry_kernel *kernel;
    check(ferry_kernel_create_portable(context_of(queue), code, &kernel));
    check(ferry_launch(queue, kernel, ferry_grid(items), args, arg_count, NULL));
    ferry_kernel_release(kernel); /* queued work goes on */
}

static ferry_tensor *factor(ferry_queue *queue, const char *name, int rows, int columns,
                            uint32_t seed)
{
    ferry_tensor *matrix = create_matrix(queue, name, FERRY_FLOAT32, rows, columns);
    const ferry_arg args[] = {ferry_out(elements(matrix)), ferry_u32(seed)};
    launch(queue, &generate, ferry_tensor_describe(matrix)->count, args, COUNT(args));
    return matrix;
}

/* The library's call is declared like a kernel: what it reads, what it writes, and its values. */
static ferry_tensor *product(ferry_queue *queue, const blas *library, const ferry_tensor *a,
                             const ferry_tensor *b)
{
    const gemm_shape shape = {.m = extent(a, 0), .n = extent(b, 1), .k = extent(a, 1)};
    ferry_tensor *c = create_matrix(queue, "C", FERRY_FLOAT32, shape.m, shape.n);
    const ferry_arg args[] = {
        [ARG_C] = ferry_out(elements(c)),
        [ARG_A] = ferry_in(elements(a)),
        [ARG_B] = ferry_in(elements(b)),
        [ARG_SHAPE] = ferry_value(&shape, sizeof shape),
    };
    check(ferry_launch_native(queue, library->name, library->multiply, NULL, args, COUNT(args),
                              NULL));
    return c;
}

static ferry_tensor *row_sums(ferry_queue *queue, const ferry_tensor *matrix)
{
    ferry_tensor *sums = create_matrix(queue, "row sums", FERRY_INT32, extent(matrix, 0), 1);
    const ferry_arg args[] = {ferry_out(elements(sums)), ferry_in(elements(matrix)),
                              ferry_u32(extent(matrix, 1))};
    launch(queue, &sum_rows, extent(matrix, 0), args, COUNT(args));
    return sums;
}

static void verify_row(gemm_shape shape, int row, const float *values, int32_t sum)
{
    int32_t total = 0;
    for (int column = 0; column < shape.n; column++) {
        int32_t expected = 0;
        for (int i = 0; i < shape.k; i++)
            expected += ELEMENT(row * shape.k + i, SEED_A) * ELEMENT(i * shape.n + column, SEED_B);
        if (values[column] != (float)expected)
            errx(EXIT_FAILURE, "C[%d][%d] is %g, not %d", row, column, values[column], expected);
        total += expected;
    }
    if (sum != total)
        errx(EXIT_FAILURE, "the sum of row %d is %d, not %d", row, sum, total);
}

static void verify(gemm_shape shape, const ferry_tensor *c, const ferry_tensor *sums)
{
    ferry_lease *of_c, *of_sums;
    check(ferry_map(elements(c), FERRY_READ, &of_c));
    check(ferry_map(elements(sums), FERRY_READ, &of_sums));
    const float *values = ferry_lease_pointer(of_c);
    const int32_t *totals = ferry_lease_pointer(of_sums);
    for (int row = 0; row < shape.m; row++)
        verify_row(shape, row, values + (size_t)row * shape.n, totals[row]);
    ferry_lease_release(of_sums);
    ferry_lease_release(of_c);
}

static void compute(ferry_queue *queue, const blas *library, gemm_shape shape)
{
    ferry_tensor *a = factor(queue, "A", shape.m, shape.k, SEED_A);
    ferry_tensor *b = factor(queue, "B", shape.k, shape.n, SEED_B);
    ferry_tensor *c = product(queue, library, a, b);
    ferry_tensor *sums = row_sums(queue, c);
    verify(shape, c, sums); /* the first wait */

    if (library->close)
        check(ferry_launch_native(queue, "close", library->close, NULL, NULL, 0, NULL));
    check(ferry_queue_wait(queue));
    ferry_tensor_release(sums);
    ferry_tensor_release(c);
    ferry_tensor_release(b);
    ferry_tensor_release(a);
}

static const blas *load_library_for(const ferry_hardware *hardware)
{
    const blas *library = hardware->backend == FERRY_BACKEND_CUDA     ? &with_cublas
                          : hardware->backend == FERRY_BACKEND_OPENCL ? &with_clblast
                                                                      : &with_cblas;
    if (!library->load)
        errx(EXIT_NO_LIBRARY, "this device needs %s; install %s and build again", library->name,
             library->package);
    library->load(library);
    return library;
}

static int parse_extent(const char *text)
{
    char *end;
    long value = strtol(text, &end, 10);
    if (*end || value < 1 || value > MAX_EXTENT)
        errx(2, "'%s' is no extent; give a number from 1 to %d", text, MAX_EXTENT);
    return (int)value;
}

int main(int argc, char **argv)
{
    if (argc != 1 && argc != 2 && argc != 5)
        errx(2, "usage: ferry-gemm [DEVICE [M N K]]");
    gemm_shape shape = {.m = 300, .n = 200, .k = 100};
    if (argc == 5)
        shape = (gemm_shape){parse_extent(argv[2]), parse_extent(argv[3]), parse_extent(argv[4])};

    ferry_context *context;
    ferry_device *device;
    ferry_queue *queue;
    check(ferry_context_create(NULL, &context));
    check(ferry_device_open(context, argc > 1 ? argv[1] : "auto", &device));
    check(ferry_queue_create(device, NULL, &queue));
    const ferry_hardware *hardware = ferry_queue_hardware(queue);
    const blas *library = load_library_for(hardware);

    compute(queue, library, shape);
    printf("Verified %d x %d times %d x %d, by %s on %s.\n", shape.m, shape.k, shape.k, shape.n,
           library->name, hardware->selector);

    ferry_queue_release(queue);
    ferry_device_release(device);
    ferry_context_release(context);
    return 0;
}
