/* Loads and launches the gather kernels of gather.ptx. */
#include "backends/cuda/parts.h"

#include "base/embed.h"

#include <stdlib.h>

#define BLOCK_THREADS 256
#define WARP_THREADS 32
#define MOST_THREADS ((size_t)1 << 31) /* the kernels count in 32 bits */

EMBED_TEXT(cuda_gather_ptx, "lib/backends/cuda/gather.ptx");

typedef struct gather_module {
    CUmodule module;
    CUfunction copy_entries, copy_box;
} gather_module;

static ferry_status load(space *on, gather_module *loaded)
{
    CUDA_ENTER(on);
    TRY(CUDA(on, cuModuleLoadData, &loaded->module, cuda_gather_ptx));
    TRY(CUDA(on, cuModuleGetFunction, &loaded->copy_entries, loaded->module, "copy_entries"));
    return CUDA(on, cuModuleGetFunction, &loaded->copy_box, loaded->module, "copy_box");
}

ferry_status cuda_gather_build(space *on, void **kernels)
{
    gather_module *made = calloc(1, sizeof *made);
    if (!made)
        return fail_no_memory();
    ferry_status status = load(on, made);
    if (status == FERRY_OK)
        *kernels = made;
    else
        cuda_gather_release(on, made);
    return status;
}

void cuda_gather_release(space *on, void *kernels)
{
    gather_module *loaded = kernels;
    CUDA_SCOPE(on->driver);
    if (loaded->module)
        cuda.cuModuleUnload(loaded->module);
    free(loaded);
}

static ferry_status launch_threads(space *on, void *stream, CUfunction kernel, size_t threads,
                                   void **args)
{
    CUDA_ENTER_TO_QUEUE(on);
    unsigned blocks = (unsigned)divide_up(threads, BLOCK_THREADS);
    return space_queued(cuda_queue_kernel(
        on, stream,
        &(CUDA_KERNEL_NODE_PARAMS_v1){kernel, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, args, NULL},
        false));
}

ferry_status cuda_gather(space *on, void *stream, const region *to, const region *from,
                         const gather_entry *table, size_t count)
{
    (void)to, (void)from;
    const gather_module *loaded = on->gather_kernels;
    for (uint32_t some = 0; count; table += some, count -= some) {
        some = (uint32_t)min_size(count, MOST_THREADS / WARP_THREADS);
        TRY(launch_threads(on, stream, loaded->copy_entries, (size_t)some * WARP_THREADS,
                           (void *[]){&table, &some}));
    }
    return FERRY_OK;
}

ferry_status cuda_gather_box(space *on, void *stream, const region *to, const region *from)
{
    const gather_module *loaded = on->gather_kernels;
    char *target = region_address(to), *source = region_address(from);
    box into = to->box, out_of = from->box;
    /* Each thread copies the largest power of two, up to 16 bytes, that divides all of these. */
    size_t bits = 16 | (size_t)target | (size_t)source | into.width | into.row_pitch |
                  into.slice_pitch | out_of.row_pitch | out_of.slice_pitch;
    uint32_t unit = (uint32_t)(bits & -bits);
    if (box_bytes(&into) / unit > MOST_THREADS)
        return space_copy(on, stream, *to, *from);

    uint32_t per_row = (uint32_t)(into.width / unit), rows = (uint32_t)into.height,
             count = (uint32_t)(box_bytes(&into) / unit);
    return launch_threads(on, stream, loaded->copy_box, count,
                          (void *[]){&target, &into.row_pitch, &into.slice_pitch, &source,
                                     &out_of.row_pitch, &out_of.slice_pitch, &unit, &per_row, &rows,
                                     &count});
}
