/* Streams of tensors: their order, their bound on memory, and how they end. */
#include "archive_samples.h"

#include <unistd.h>

#define SAMPLES 24

static void release_stream(void *stream)
{
    ferry_tensor_stream_release(stream);
}

static ferry_tensor_stream *new_stream(const target *on, ferry_archive *archive,
                                       const ferry_load_item *items, size_t count, size_t bound,
                                       const ferry_archive_options *options)
{
    ferry_tensor_stream *stream = NULL;
    MUST(ferry_archive_stream(on->queue, archive, items, count, bound, options, &stream));
    return own(stream, release_stream);
}

static ferry_tensor *next_tensor(ferry_tensor_stream *stream, size_t expected_item)
{
    size_t item = SIZE_MAX;
    ferry_tensor *tensor = NULL;
    MUST(ferry_tensor_stream_next(stream, &item, &tensor));
    CHECK_EQ(item, expected_item);
    return tensor ? own_tensor(tensor) : NULL;
}

/* Three files, with one tensor that is larger than any bound here and one that is empty. */
static const char *write_samples(sample *samples)
{
    const char *directory = new_directory();
    for (int i = 0; i < SAMPLES; i++) {
        int64_t rows = i == 10 ? 900 : i * 7 % 20;
        samples[i] = new_sample(new_text("t%d", i), "U8", FERRY_UINT8, SHAPE(rows, 10));
    }
    for (size_t i = 0; i < 3; i++)
        write_safetensors(path_in(directory, new_text("%zu.safetensors", i)), samples + 8 * i, 8,
                          NULL);
    return directory;
}

static void tensors_come_in_the_order_of_the_files(const target *on)
{
    sample samples[SAMPLES];
    ferry_archive *archive = new_archive(write_samples(samples));
    const int64_t begin[SAMPLE_RANK] = {0, 3};
    ferry_load_item items[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++)
        items[SAMPLES - 1 - i] = (ferry_load_item){samples[i].name, .begin = begin};
    const size_t bounds[] = {1, 1000, 0};
    for (size_t b = 0; b < COUNT(bounds); b++) {
        ferry_tensor_stream *stream = new_stream(on, archive, items, SAMPLES, bounds[b], NULL);
        for (size_t i = 0; i < SAMPLES; i++)
            check_part(on, next_tensor(stream, SAMPLES - 1 - i), &samples[i], begin, NULL);
        CHECK(next_tensor(stream, SAMPLES) == NULL && next_tensor(stream, SAMPLES) == NULL);
    }

    ferry_tensor *first = NULL;
    MUST(ferry_tensor_stream_next(new_stream(on, archive, items, 1, 0, NULL), NULL, &first));
    check_part(on, own_tensor(first), &samples[SAMPLES - 1], begin, NULL);
    CHECK(next_tensor(new_stream(on, archive, NULL, 0, 0, NULL), 0) == NULL);
}

typedef struct allocator {
    const target *on;
    size_t calls, bytes, fails_at;
    uint8_t *memory;
} allocator;

static ferry_tensor *allocate(size_t item, const ferry_tensor_info *form, void *user)
{
    allocator *self = user;
    ferry_tensor *made = NULL;
    CHECK_EQ(item, self->calls++);
    if (self->calls == self->fails_at)
        return NULL;
    MUST(ferry_tensor_over(fixture_context(), ferry_plain(self->memory + self->bytes, form->count),
                           form->dtype, form->ndim, form->shape, form->strides, &made));
    self->bytes += form->count;
    return made;
}

static void it_reads_ahead_up_to_the_bound(const target *on)
{
    sample samples[SAMPLES];
    ferry_archive *archive = new_archive(write_samples(samples));
    allocator memory = {on, .memory = new_device_memory(on->device, 64 * KiB)};
    const size_t bound = 800;
    ferry_tensor_stream *stream = new_stream(on, archive, NULL, SAMPLES, bound,
                                             ARCHIVE(.allocate = allocate, .user = &memory));
    for (size_t i = 0, handed_out = 0; i < SAMPLES; i++) {
        ferry_tensor *tensor = next_tensor(stream, i);
        CHECK_BYTES(read_tensor(on, tensor), samples[i].data, samples[i].bytes);
        handed_out += samples[i].bytes;
        CHECK(memory.bytes - handed_out <= bound);
        if (memory.calls < SAMPLES && memory.calls != 10)
            CHECK(memory.bytes - handed_out > bound - bound / 4);
    }
}

static void a_load_need_not_hand_out_what_the_program_allocated(const target *on)
{
    sample array = new_sample("a", "U8", FERRY_UINT8, SHAPE(1000));
    ferry_archive *archive = new_archive(write_safetensors(new_path(), &array, 1, NULL));
    allocator memory = {on, .memory = new_device_memory(on->device, array.bytes)};
    REFUSES(FERRY_INVALID_ARGUMENT, ferry_archive_load(on->queue, archive, NULL, 1, NULL, NULL),
            "`loaded` is NULL");
    MUST(ferry_archive_load(on->queue, archive, NULL, 1,
                            ARCHIVE(.allocate = allocate, .user = &memory), NULL));
    uint8_t seen[1000];
    MUST(ferry_memcpy(on->queue, seen, memory.memory, sizeof seen));
    CHECK_BYTES(seen, array.data, sizeof seen);
}

static void plain_memory_waits_for_the_queue(const target *on)
{
    sample array = new_sample("a", "U8", FERRY_UINT8, SHAPE(1000));
    ferry_archive *archive = new_archive(write_safetensors(new_path(), &array, 1, NULL));
    ferry_tensor *into =
        new_tensor_over(new_area(DEVICE_AREA, on, 1000), FERRY_UINT8, SHAPE(1000), NULL);
    pause_queue(on->queue);
    MUST(ferry_tensor_fill(on->queue, into, 1, NULL));
    ferry_tensor_stream *stream =
        new_stream(on, archive, &(ferry_load_item){"a", .into = into}, 1, 0, NULL);
    usleep(20000); /* A read that did not wait would be over by now. */
    resume_queue();
    size_t item = 0;
    ferry_tensor *tensor = NULL;
    MUST(ferry_tensor_stream_next(stream, &item, &tensor));
    CHECK(tensor == into);
    ferry_tensor_release(tensor);
    CHECK_BYTES(read_tensor(on, into), array.data, array.bytes);
}

static void a_failure_ends_the_stream(const target *on)
{
    sample samples[SAMPLES];
    const char *directory = write_samples(samples);
    ferry_archive *archive = new_archive(directory);
    allocator memory = {on, .fails_at = 5, .memory = new_device_memory(on->device, 64 * KiB)};
    ferry_tensor_stream *streams[] = {
        new_stream(on, archive, NULL, SAMPLES, 1, ARCHIVE(.allocate = allocate, .user = &memory)),
        new_stream(on, archive, NULL, SAMPLES, 1, NULL)};
    release_now(new_stream(on, archive, NULL, SAMPLES, 0, NULL));
    CHECK(truncate(path_in(directory, "1.safetensors"), 100) == 0);
    for (size_t s = 0; s < COUNT(streams); s++) {
        for (size_t i = 0; i < (s ? 8 : 4); i++)
            next_tensor(streams[s], i);
        ferry_tensor *tensor = NULL;
        for (int again = 0; again < 2; again++)
            REFUSES(s ? FERRY_OUT_OF_RANGE : FERRY_OUT_OF_MEMORY,
                    ferry_tensor_stream_next(streams[s], &(size_t){0}, &tensor),
                    s ? "1.safetensors has shrunk" : "`t4`");
    }
}

TEST(archive, streams)
{
    ON_EACH_SAMPLE(tensors_come_in_the_order_of_the_files);
    ON_EACH_SAMPLE(it_reads_ahead_up_to_the_bound);
    ON_EACH_SAMPLE(a_load_need_not_hand_out_what_the_program_allocated);
    ON_EACH_SAMPLE(plain_memory_waits_for_the_queue);
    ON_EACH_SAMPLE(a_failure_ends_the_stream);
}
