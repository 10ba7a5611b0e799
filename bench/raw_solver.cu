/*
 * The baseline of `solver`: a conjugate-gradient step as it is written by hand. The loops are fused
 * into three kernels, the scalars stay on the GPU, and each sum costs one atomic for each block.
 * Each kernel zeroes a sum that a later one adds to, so a step needs no memset.
 */

#define WARP 32

static __device__ double warp_sum(double value)
{
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        value += __shfl_down_sync(0xffffffff, value, distance);
    return value;
}

/* It needs a double of shared memory for each warp. */
static __device__ void add_block_sum(double *total, double value)
{
    extern __shared__ double of_warp[];
    value = warp_sum(value);
    if (threadIdx.x % WARP == 0)
        of_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    value = warp_sum(threadIdx.x < blockDim.x / WARP ? of_warp[threadIdx.x] : 0);
    if (threadIdx.x == 0)
        atomicAdd(total, value);
}

extern "C" __global__ void apply(double *__restrict__ q, const double *__restrict__ p, int edge,
                                 double *pq, double *next_rr)
{
    double sum = 0;
    for (int y = blockIdx.x; y < edge; y += gridDim.x) {
        for (int x = threadIdx.x; x < edge; x += blockDim.x) {
            int i = y * edge + x;
            double value = 4 * p[i] - (x > 0 ? p[i - 1] : 0) - (x + 1 < edge ? p[i + 1] : 0) -
                           (y > 0 ? p[i - edge] : 0) - (y + 1 < edge ? p[i + edge] : 0);
            q[i] = value;
            sum += p[i] * value;
        }
    }
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *next_rr = 0;
    add_block_sum(pq, sum);
}

extern "C" __global__ void advance(double *__restrict__ x, double *__restrict__ r,
                                   const double *__restrict__ p, const double *__restrict__ q,
                                   int count, const double *rr, const double *pq, double *next_rr)
{
    double alpha = *rr / *pq, sum = 0;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
        double residual = r[i] - alpha * q[i];
        x[i] += alpha * p[i];
        r[i] = residual;
        sum += residual * residual;
    }
    add_block_sum(next_rr, sum);
}

extern "C" __global__ void turn(double *__restrict__ p, const double *__restrict__ r, int count,
                                const double *rr, const double *next_rr, double *pq)
{
    double beta = *next_rr / *rr;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        p[i] = r[i] + beta * p[i];
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *pq = 0;
}
