/* Usage: fragments LINE SELECTOR */
#include "fragment.h"

ferry_context *context;
ferry_device *device;
ferry_queue *queue;
ferry_buffer *x, *y;
size_t n = 1024, bytes = 1024 * sizeof(float);

void expect(bool holds, const char *claim, const char *page, int line)
{
    if (holds)
        return;
    fprintf(stderr, "%s:%d: expected %s\n", page, line, claim);
    _Exit(EXIT_FAILURE);
}

float float_at(ferry_buffer *buffer, size_t index)
{
    float value = 0;
    ferry_copy_out(queue, &value, ferry_slice(buffer, index * sizeof value, sizeof value), NULL);
    return value;
}

uint64_t moved(ferry_route route)
{
    ferry_traffic traffic = {.size = sizeof traffic};
    ferry_queue_wait(queue);
    ferry_context_traffic(context, route, &traffic);
    return traffic.bytes;
}

static ferry_buffer *buffer_of(float value)
{
    ferry_buffer *buffer = NULL;
    ferry_lease *lease = NULL;
    ferry_buffer_create(context, bytes, NULL, &buffer);
    ferry_map(ferry_whole(buffer), FERRY_WRITE, &lease);
    float *values = ferry_lease_pointer(lease);
    for (size_t i = 0; i < n; i++)
        values[i] = value;
    ferry_lease_release(lease);
    return buffer;
}

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    ferry_context_create(NULL, &context);
    ferry_device_open(context, argv[2], &device);
    ferry_queue_create(device, NULL, &queue);
    x = buffer_of(1);
    y = buffer_of(2);

    run_fragment(strtol(argv[1], NULL, 10));
    ferry_queue_wait(queue);
    EXPECT(!failure_is_pending());
    return 0;
}
