#include "self_test.h"

CASE(the_nth_call_fails_once_or_for_good)
{
    use_gpu(0);
    cuda.control->fail("cuStreamQuery", 2, CUDA_ERROR_UNKNOWN, DOUBLE_ONCE);
    OK(cuda.cuStreamQuery(NULL));
    EQUAL(cuda.cuStreamQuery(NULL), CUDA_ERROR_UNKNOWN);
    OK(cuda.cuStreamQuery(NULL));
    cuda.control->fail("cuStreamQuery", 1, CUDA_ERROR_UNKNOWN, DOUBLE_FOR_GOOD);
    EQUAL(cuda.cuStreamQuery(NULL), CUDA_ERROR_UNKNOWN);
    EQUAL(cuda.cuStreamQuery(NULL), CUDA_ERROR_UNKNOWN);
    cuda.control->stop_failing();
    OK(cuda.cuStreamQuery(NULL));
    EQUAL(cuda.control->calls("cuStreamQuery"), 6);
}

CASE(a_lost_gpu_drops_its_work_and_spares_the_others)
{
    use_gpu(0);
    unsigned *pinned = new_pinned(4);
    *pinned = 1;
    CUevent copied = new_event(0);
    cuda.control->hold(0);
    OK(cuda.cuMemcpyDtoHAsync(pinned, new_memory(4), 4, NULL));
    OK(cuda.cuEventRecord(copied, NULL));
    cuda.control->lose(0, CUDA_ERROR_ECC_UNCORRECTABLE);
    EQUAL(cuda.cuEventSynchronize(copied), CUDA_ERROR_ECC_UNCORRECTABLE);
    EQUAL(cuda.cuMemFreeHost(pinned), CUDA_ERROR_ECC_UNCORRECTABLE);
    EQUAL(*pinned, 1);
    use_gpu(1);
    OK(cuda.cuMemFreeHost(pinned));
    OK(cuda.cuDevicePrimaryCtxRelease(0));
}

CASE(a_call_can_lose_its_gpu)
{
    use_gpu(1);
    CUdeviceptr memory;
    cuda.control->fail("cuMemAlloc", 1, CUDA_ERROR_LAUNCH_FAILED, DOUBLE_LOSE_DEVICE);
    EQUAL(cuda.cuMemAlloc(&memory, 4), CUDA_ERROR_LAUNCH_FAILED);
    EQUAL(cuda.cuStreamQuery(NULL), CUDA_ERROR_LAUNCH_FAILED);
}

ABORTING_CASE(a_misspelt_call_aborts, "no call named cuMalloc")
{
    cuda.control->calls("cuMalloc");
}
