/* What a CUDA program would have made itself. */
static struct CUstream_st *stream;
static void *gpu_pointer, *malloced;

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static void set_up(void)
{
    ferry_lease *lease = NULL;
    ferry_map(ferry_slice(x, 7 * sizeof(float), sizeof(float)), FERRY_WRITE, &lease);
    *(float *)ferry_lease_pointer(lease) = 0; /* so that x is out of order */
    ferry_lease_release(lease);

    if (ferry_device_hardware(device)->backend != FERRY_BACKEND_CUDA)
        return;
    ferry_queue *owner = NULL;
    ferry_queue_create(device, NULL, &owner);
    ferry_cuda_stream(owner, &stream);
    ferry_device_alloc(device, bytes, &gpu_pointer);
    malloced = calloc(bytes, 1);
}
