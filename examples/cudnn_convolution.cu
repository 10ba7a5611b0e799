/*
 * A cuDNN convolution on coherent buffers. Ferry moves the image and the filters to the GPU, and
 * the result back. Exits with 77 without a GPU.
 */
#include "example.h"

#include <cudnn.h>

static const int EXIT_SKIPPED = 77;
static const int CHANNELS = 3, FILTERS = 8, SIDE = 64, TAPS = 3, OUT_SIDE = SIDE - TAPS + 1;

static float image[CHANNELS][SIDE][SIDE], weights[FILTERS][CHANNELS][TAPS][TAPS];
static float result[FILTERS][OUT_SIDE][OUT_SIDE];

struct layer {
    cudnnHandle_t handle;
    cudnnTensorDescriptor_t input, output;
    cudnnFilterDescriptor_t filter;
    cudnnConvolutionDescriptor_t convolution;
};

static void check(cudnnStatus_t status)
{
    if (status != CUDNN_STATUS_SUCCESS)
        errx(EXIT_FAILURE, "cuDNN: %s", cudnnGetErrorString(status));
}

static layer create_layer()
{
    layer made;
    check(cudnnCreate(&made.handle));
    check(cudnnCreateTensorDescriptor(&made.input));
    check(cudnnCreateTensorDescriptor(&made.output));
    check(cudnnCreateFilterDescriptor(&made.filter));
    check(cudnnCreateConvolutionDescriptor(&made.convolution));
    check(cudnnSetTensor4dDescriptor(made.input, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, CHANNELS,
                                     SIDE, SIDE));
    check(cudnnSetTensor4dDescriptor(made.output, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, FILTERS,
                                     OUT_SIDE, OUT_SIDE));
    check(cudnnSetFilter4dDescriptor(made.filter, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, FILTERS,
                                     CHANNELS, TAPS, TAPS));
    check(cudnnSetConvolution2dDescriptor(made.convolution, 0, 0, 1, 1, 1, 1,
                                          CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    return made;
}

static void destroy_layer(const layer &gone)
{
    check(cudnnDestroyConvolutionDescriptor(gone.convolution));
    check(cudnnDestroyFilterDescriptor(gone.filter));
    check(cudnnDestroyTensorDescriptor(gone.output));
    check(cudnnDestroyTensorDescriptor(gone.input));
    check(cudnnDestroy(gone.handle));
}

/* This algorithm needs no workspace. For one that does, pass a further buffer. */
static int convolve(const ferry_native_call *call)
{
    const layer *with = (const layer *)call->user;
    const float one = 1, zero = 0;
    cudnnStatus_t status = cudnnSetStream(with->handle, call->cuda_stream);
    if (status != CUDNN_STATUS_SUCCESS)
        return status;
    return cudnnConvolutionForward(with->handle, &one, with->input, call->args[1].pointer,
                                   with->filter, call->args[2].pointer, with->convolution,
                                   CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, NULL, 0, &zero,
                                   with->output, call->args[0].pointer);
}

/* Small whole numbers make every sum exact, in any order and on tensor cores too. */
static void write_numbers(float *values, size_t bytes, int period)
{
    for (int i = 0; i < (int)(bytes / sizeof *values); i++)
        values[i] = (float)(i % period - period / 2);
}

static float expected_at(int filter, int y, int x)
{
    float sum = 0;
    for (int channel = 0; channel < CHANNELS; channel++)
        for (int dy = 0; dy < TAPS; dy++)
            for (int dx = 0; dx < TAPS; dx++)
                sum += weights[filter][channel][dy][dx] * image[channel][y + dy][x + dx];
    return sum;
}

static void verify()
{
    for (int filter = 0; filter < FILTERS; filter++)
        for (int y = 0; y < OUT_SIDE; y++)
            for (int x = 0; x < OUT_SIDE; x++)
                if (result[filter][y][x] != expected_at(filter, y, x))
                    errx(EXIT_FAILURE, "filter %d gives %g at (%d, %d), not %g", filter,
                         result[filter][y][x], x, y, expected_at(filter, y, x));
    printf("Verified %d maps of %d x %d.\n", FILTERS, OUT_SIDE, OUT_SIDE);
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
    layer first = create_layer(); /* The runtime's GPU 0 has the context that Ferry uses. */

    write_numbers(&image[0][0][0], sizeof image, 13);
    write_numbers(&weights[0][0][0][0], sizeof weights, 7);
    ferry_buffer *x, *w, *y;
    check(ferry_buffer_wrap(device, image, sizeof image, NULL, &x));
    check(ferry_buffer_wrap(device, weights, sizeof weights, NULL, &w));
    check(ferry_buffer_wrap(device, result, sizeof result, NULL, &y));

    const ferry_arg args[] = {ferry_out(ferry_whole(y)), ferry_in(ferry_whole(x)),
                              ferry_in(ferry_whole(w))};
    check(ferry_launch_inline(queue, "convolve", convolve, &first, args, COUNT(args), NULL));
    check(ferry_publish(ferry_whole(y))); /* waits for cuDNN */
    verify();

    destroy_layer(first);
    ferry_buffer_release(y);
    ferry_buffer_release(w);
    ferry_buffer_release(x);
    ferry_queue_release(queue);
    ferry_device_release(device);
    ferry_context_release(context);
    return 0;
}
