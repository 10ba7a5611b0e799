/*
 * The source of the kernels of kernels.h. It needs no Criterion, since the model test compiles it
 * too.
 */
#include "support/kernels.h"

/*
 * Jobs up to its square run on a grid of this width: PoCL 5 can abort when a kernel starts on a
 * wider grid while it still runs on a narrower one.
 */
#define GRID_WIDTH ((size_t)512)
/* Some drivers, such as rusticl, allow no larger block. */
#define BLOCK_ITEMS 32

/* clang-format off */
#define PLACE(side)                                                                      \
    side "[job." side "_lead + (i < job.width ? i : i % job.width"                       \
    " + i / job.width % job.height * job." side "_row_pitch"                             \
    " + i / job.width / job.height * job." side "_slice_pitch)]"

#define FOR_EACH_BYTE(index, statement)                                                  \
    "{\n"                                                                                \
    "    unsigned long i = " index ";\n"                                                 \
    "    if (i < job.count)\n"                                                           \
    "        " statement ";\n"                                                           \
    "}\n"

#define DEVICE_CODE(kernel, global, index)                                               \
    "struct kernel_job {\n"                                                              \
    "    unsigned long count, width, height, seed;\n"                                    \
    "    unsigned long to_lead, to_row_pitch, to_slice_pitch;\n"                         \
    "    unsigned long from_lead, from_row_pitch, from_slice_pitch;\n"                   \
    "};\n"                                                                               \
    kernel " void generate(" global "unsigned char *to, struct kernel_job job)\n"           \
    FOR_EACH_BYTE(index, PLACE("to") " = (unsigned)(job.seed + i) * 2654435761U >> 24")  \
    kernel " void scramble(" global "unsigned char *to, struct kernel_job job)\n"        \
    FOR_EACH_BYTE(index, PLACE("to") " = " PLACE("to") " * 3 + job.seed")                \
    kernel " void derive(" global "unsigned char *to, "                                  \
                           global "const unsigned char *from, struct kernel_job job)\n"  \
    FOR_EACH_BYTE(index, PLACE("to") " = " PLACE("from") " * 3 + job.seed")
/* clang-format on */

static size_t place(const kernel_job *job, size_t i, size_t row_pitch, size_t slice_pitch)
{
    if (i < job->width)
        return i;
    size_t row = i / job->width;
    return i % job->width + row % job->height * row_pitch + row / job->height * slice_pitch;
}

static uint8_t *destination(uint8_t *to, const kernel_job *job, size_t i)
{
    return to + job->to_lead + place(job, i, job->to_row_pitch, job->to_slice_pitch);
}

/* The bytes of a job that lie in a tile. */
#define EACH_BYTE(i, tile, job)                                                                    \
    for (size_t row_ = (tile)->begin[1] * GRID_WIDTH; row_ < (tile)->end[1] * GRID_WIDTH;          \
         row_ += GRID_WIDTH)                                                                       \
        for (size_t i = row_ + (tile)->begin[0]; (i) < row_ + (tile)->end[0] && (i) < (job).count; \
             (i)++)

static void generate_on_host(const ferry_tile *tile, void *const *args)
{
    const kernel_job job = *(const kernel_job *)args[1];
    EACH_BYTE (i, tile, job)
        *destination(args[0], &job, i) = generated(job.seed, i);
}

static void scramble_on_host(const ferry_tile *tile, void *const *args)
{
    const kernel_job job = *(const kernel_job *)args[1];
    EACH_BYTE (i, tile, job) {
        uint8_t *byte = destination(args[0], &job, i);
        *byte = scrambled(*byte, job.seed);
    }
}

static void derive_on_host(const ferry_tile *tile, void *const *args)
{
    const kernel_job job = *(const kernel_job *)args[2];
    const uint8_t *from = (const uint8_t *)args[1] + job.from_lead;
    EACH_BYTE (i, tile, job) {
        uint8_t byte = from[place(&job, i, job.from_row_pitch, job.from_slice_pitch)];
        *destination(args[0], &job, i) = scrambled(byte, job.seed);
    }
}

static const ferry_host_kernel host_kernels[] = {
    {"generate", generate_on_host},
    {"scramble", scramble_on_host},
    {"derive", derive_on_host},
};

const ferry_source kernel_source = {
    .size = sizeof kernel_source,
    .host = host_kernels,
    .host_count = sizeof host_kernels / sizeof host_kernels[0],
    .cuda = DEVICE_CODE(
        "extern \"C\" __global__", "",
        "((unsigned long)blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x"),
    .opencl = DEVICE_CODE("__kernel", "__global ",
                          "get_global_id(1) * get_global_size(0) + get_global_id(0)"),
};

kernel_job job_with_seed(ferry_arg to, ferry_arg from, uint64_t seed)
{
    return (kernel_job){
        .count = ferry_view_bytes(to.accessed),
        .width = to.accessed.width,
        .height = to.accessed.height,
        .seed = seed,
        .to_lead = to.accessed.offset - to.view.offset,
        .to_row_pitch = to.accessed.row_pitch,
        .to_slice_pitch = to.accessed.slice_pitch,
        .from_lead = from.accessed.offset - from.view.offset,
        .from_row_pitch = from.accessed.row_pitch,
        .from_slice_pitch = from.accessed.slice_pitch,
    };
}

ferry_dims job_grid(const kernel_job *job)
{
    if (job->count && job->count <= GRID_WIDTH * GRID_WIDTH)
        return (ferry_dims){.items = {GRID_WIDTH, (job->count - 1) / GRID_WIDTH + 1, 1},
                            .block = {BLOCK_ITEMS, 1, 1}};
    return (ferry_dims){.items = {job->count, 1, 1}, .block = {BLOCK_ITEMS, 1, 1}};
}
