/*
 * Fills a CUDA array from a tile of a buffer, and reads it through a texture. The array is the
 * program's own, so only the queue's order keeps the two calls apart. Exits with 77 without a GPU.
 */
#include "example.h"

#include <cuda_runtime.h>

static const int EXIT_SKIPPED = 77;
static const unsigned WIDTH = 640, HEIGHT = 480, LEFT = 100, TOP = 50, TILE = 256;

static float image[HEIGHT][WIDTH], turned[TILE][TILE];

static void check(cudaError_t error)
{
    if (error != cudaSuccess)
        errx(EXIT_FAILURE, "CUDA: %s", cudaGetErrorString(error));
}

/* The argument points to the tile's first pixel, and its rows keep the image's pitch. */
static int fill_array(const ferry_native_call *call)
{
    return cudaMemcpy2DToArrayAsync((cudaArray_t)call->user, 0, 0, call->args[0].pointer,
                                    sizeof *image, sizeof *turned, TILE, cudaMemcpyDeviceToDevice,
                                    call->cuda_stream);
}

static __global__ void transpose(float *to, cudaTextureObject_t from)
{
    to[blockIdx.x * TILE + threadIdx.x] = tex2D<float>(from, blockIdx.x + 0.5f, threadIdx.x + 0.5f);
}

static int start_transpose(const ferry_native_call *call)
{
    transpose<<<TILE, TILE, 0, call->cuda_stream>>>((float *)call->args[0].pointer,
                                                    *(cudaTextureObject_t *)call->user);
    return cudaGetLastError();
}

static cudaTextureObject_t create_texture(cudaArray_t array)
{
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    cudaTextureDesc sampling = {};
    sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeClamp;
    cudaTextureObject_t texture;
    check(cudaCreateTextureObject(&texture, &resource, &sampling, NULL));
    return texture;
}

static void verify()
{
    for (unsigned y = 0; y < TILE; y++)
        for (unsigned x = 0; x < TILE; x++)
            if (turned[y][x] != image[TOP + x][LEFT + y])
                errx(EXIT_FAILURE, "pixel (%u, %u) is %g, not %g", x, y, turned[y][x],
                     image[TOP + x][LEFT + y]);
    printf("Verified %u x %u pixels.\n", TILE, TILE);
}

int main()
{
    ferry_context *context;
    ferry_device *device;
    ferry_queue *queue;
    check(ferry_context_create(NULL, &context));
    if (ferry_device_open(context, "cuda:0", &device) != FERRY_OK)
        errx(EXIT_SKIPPED, "this needs a CUDA GPU: %s", ferry_last_error()->message);
    check(ferry_queue_create(device, NULL, &queue));

    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    check(cudaMallocArray(&array, &format, TILE, TILE));
    cudaTextureObject_t texture = create_texture(array);

    for (unsigned i = 0; i < WIDTH * HEIGHT; i++)
        image[i / WIDTH][i % WIDTH] = (float)i;
    ferry_buffer *source, *result;
    check(ferry_buffer_wrap(device, image, sizeof image, NULL, &source));
    check(ferry_buffer_wrap(device, turned, sizeof turned, NULL, &result));

    /* Only the tile moves to the GPU. */
    ferry_arg tile = ferry_in(ferry_rows(source, TOP * sizeof *image + LEFT * sizeof(float),
                                         sizeof *turned, TILE, sizeof *image));
    ferry_arg output = ferry_out(ferry_whole(result));
    check(ferry_launch_inline(queue, "fill_array", fill_array, array, &tile, 1, NULL));
    check(ferry_launch_inline(queue, "transpose", start_transpose, &texture, &output, 1, NULL));
    check(ferry_publish(ferry_whole(result))); /* waits for both */
    verify();

    check(cudaDestroyTextureObject(texture));
    check(cudaFreeArray(array));
    ferry_buffer_release(result);
    ferry_buffer_release(source);
    ferry_queue_release(queue);
    ferry_device_release(device);
    ferry_context_release(context);
    return 0;
}
