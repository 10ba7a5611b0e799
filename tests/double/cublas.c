/* What `ferry bench` calls of cuBLAS, since the real one works only on a real driver. */
#include <cuda.h>
#include <stdlib.h>

enum {
    SUCCESS = 0,
    NOT_INITIALIZED = 1,
    EXECUTION_FAILED = 13,
    NOT_SUPPORTED = 15,
    POINTER_MODE_DEVICE = 1,
};

struct handle {
    CUstream stream;
    int pointer_mode;
};

int cublasCreate_v2(struct handle **made);
int cublasDestroy_v2(struct handle *gone);
int cublasSetStream_v2(struct handle *self, CUstream stream);
int cublasSetPointerMode_v2(struct handle *self, int mode);
int cublasDdot_v2(struct handle *self, int count, CUdeviceptr a, int a_step, CUdeviceptr b,
                  int b_step, CUdeviceptr result);

int cublasCreate_v2(struct handle **made)
{
    CUcontext current = NULL;
    cuCtxGetCurrent(&current);
    *made = current ? calloc(1, sizeof **made) : NULL;
    return *made ? SUCCESS : NOT_INITIALIZED;
}

int cublasDestroy_v2(struct handle *gone)
{
    free(gone);
    return SUCCESS;
}

int cublasSetStream_v2(struct handle *self, CUstream stream)
{
    self->stream = stream;
    return SUCCESS;
}

int cublasSetPointerMode_v2(struct handle *self, int mode)
{
    self->pointer_mode = mode;
    return SUCCESS;
}

/* A copy to pageable memory has ended when it returns, and one from it has taken its source. */
int cublasDdot_v2(struct handle *self, int count, CUdeviceptr a, int a_step, CUdeviceptr b,
                  int b_step, CUdeviceptr result)
{
    if (self->pointer_mode != POINTER_MODE_DEVICE || a_step != 1 || b_step != 1)
        return NOT_SUPPORTED;
    size_t bytes = (size_t)count * sizeof(double);
    double *both = malloc(2 * bytes), sum = 0;
    int failed = !both || cuMemcpyDtoHAsync(both, a, bytes, self->stream) ||
                 cuMemcpyDtoHAsync(both + count, b, bytes, self->stream);
    for (int i = 0; !failed && i < count; i++)
        sum += both[i] * both[count + i];
    free(both);
    return failed || cuMemcpyHtoDAsync(result, &sum, sizeof sum, self->stream) ? EXECUTION_FAILED
                                                                               : SUCCESS;
}
