/* Saving: the bytes that are written, round trips, and saves that must leave the old file. */
#include "archive_samples.h"
#include "file_faults.h"

#include <dirent.h>

#define OLD_TEXT "what was here before"

static void the_bytes_of_both_formats(const target *on)
{
    const sample narrow = new_sample("é", "U8", FERRY_UINT8, 1, SAMPLE_AXES(3));
    const sample wide = new_sample("w", "F32", FERRY_FLOAT32, 2, SAMPLE_AXES(2, 5));
    const ferry_save_item items[] = {{"é", new_holding(on, &narrow)},
                                     {"w", new_holding(on, &wide)}};
    const char *path = new_path();
    MUST(ferry_save_safetensors(on->queue, path, items, 2, &(ferry_metadata){"k", "\""}, 1, NULL));
    CHECK_FILE(path, 0, "\x90\0\0\0\0\0\0\0", 8);
    CHECK_FILE(path, 8,
               new_text("%-144s",
                        "{\"__metadata__\":{\"k\":\"\\\"\"},"
                        "\"w\":{\"dtype\":\"F32\",\"shape\":[2,5],\"data_offsets\":[0,40]},"
                        "\"é\":{\"dtype\":\"U8\",\"shape\":[3],\"data_offsets\":[40,43]}}"),
               144);
    CHECK_FILE(path, 152, wide.data, 40);
    CHECK_FILE(path, 192, narrow.data, 3);
    CHECK_EQ(file_size(path), 195);

    MUST(ferry_save_npy(on->queue, path, items[1].tensor, NULL));
    CHECK_FILE(path, 0, "\x93NUMPY\1\0\x76\0", 10);
    CHECK_FILE(
        path, 10,
        new_text("%-117s\n", "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 5, ), }"), 118);
    CHECK_FILE(path, 128, wide.data, 40);
    CHECK_EQ(file_size(path), 168);
}

static bool fits_safetensors(ferry_dtype dtype)
{
    return ferry_dtype_bytes(dtype) <= 8;
}

static void every_dtype_comes_back(const target *on)
{
    sample samples[64] = {new_sample("", NULL, FERRY_INT64, 0, NULL),
                          new_sample("empty", NULL, FERRY_INT16, 2, SAMPLE_AXES(3, 0))};
    ferry_save_item items[COUNT(samples)];
    size_t count = 2;
    for (ferry_dtype dtype = FERRY_BOOL; ferry_dtype_name(dtype); dtype++)
        if (fits_safetensors(dtype))
            samples[count++] =
                new_sample(ferry_dtype_name(dtype), NULL, dtype, 2, SAMPLE_AXES(5, 3));
    for (size_t i = 0; i < count; i++)
        items[i] = (ferry_save_item){samples[i].name, new_holding(on, &samples[i])};
    const char *path = new_path();
    MUST(ferry_save_safetensors(on->queue, path, items, count, NULL, 0, NULL));
    check_archive(on, path, samples, count);
    MUST(ferry_save_safetensors(on->queue, path, NULL, 0, NULL, 0, NULL));
    check_archive(on, path, NULL, 0);
}

static void arrays_come_back(const target *on)
{
    const sample arrays[] = {new_sample("a", NULL, FERRY_COMPLEX128, 0, NULL),
                             new_sample("a", NULL, FERRY_BOOL, 1, SAMPLE_AXES(100001)),
                             new_sample("a", NULL, FERRY_FLOAT16, 2, SAMPLE_AXES(0, 4))};
    const char *path = path_in(new_directory(), "a.npy");
    for (size_t i = 0; i < COUNT(arrays); i++) {
        MUST(ferry_save_npy(on->queue, path, new_holding(on, &arrays[i]), NULL));
        check_archive(on, path, &arrays[i], 1);
    }
}

static void from_any_memory_at_any_strides(const target *on)
{
    sample samples[AREA_KINDS * ARRANGEMENTS];
    ferry_save_item items[COUNT(samples)];
    for (int i = 0; i < (int)COUNT(samples); i++) {
        const char *name = new_text("%s %d", area_kind_name(i % AREA_KINDS), i / AREA_KINDS);
        samples[i] = new_sample(name, NULL, FERRY_INT16, 3, SAMPLE_AXES(3, 4, 5));
        ferry_view area;
        ferry_tensor *tensor =
            new_arranged(on, i % AREA_KINDS, i / AREA_KINDS, FERRY_INT16, samples[i].shape, &area);
        lay_out(model_of(ferry_tensor_describe(tensor)->span), tensor, &samples[i], NULL);
        MUST(ferry_copy_in(on->queue, area, model_of(area), NULL));
        items[i] = (ferry_save_item){name, tensor};
    }
    const char *path = new_path();
    MUST(ferry_save_safetensors(on->queue, path, items, COUNT(items), NULL, 0, NULL));
    check_archive(on, path, samples, COUNT(samples));
}

static void a_broadcast_is_written_out(const target *on)
{
    sample want = new_sample("a", NULL, FERRY_UINT8, 2, SAMPLE_AXES(3, 4));
    ferry_view area = new_area(BUFFER_AREA, on, 4);
    const char *path = path_in(new_directory(), "a.npy");
    for (int64_t along_rows = 0; along_rows < 2; along_rows++) {
        ferry_tensor *tensor = NULL;
        MUST(ferry_tensor_over(fixture_context(), area, FERRY_UINT8, 2, want.shape,
                               SAMPLE_AXES(along_rows, !along_rows), &tensor));
        for (size_t i = 0; i < want.bytes; i++)
            want.data[i] = model_of(area)[along_rows ? i / 4 : i % 4];
        MUST(ferry_save_npy(on->queue, path, own_tensor(tensor), NULL));
        check_archive(on, path, &want, 1);
    }
}

static const char *new_old_file(const char *directory)
{
    return write_text(path_in(directory, "old"), OLD_TEXT);
}

static void check_untouched(const char *directory)
{
    const char *path = path_in(directory, "old");
    CHECK_EQ(file_size(path), strlen(OLD_TEXT));
    CHECK_FILE(path, 0, OLD_TEXT, strlen(OLD_TEXT));
    DIR *listing = opendir(directory);
    CHECK(listing != NULL);
    size_t entries = 0;
    while (readdir(listing))
        entries++;
    closedir(listing);
    CHECK_EQ(entries, 3); /* with . and .. */
}

static bool cancel(uint64_t done, uint64_t total, void *holds_queue)
{
    if (holds_queue)
        resume_queue();
    return !holds_queue && done < total;
}

static void an_unfinished_save_leaves_the_old_file(const target *on)
{
    const char *directory = new_directory(), *path = new_old_file(directory);
    const sample array = new_sample("a", NULL, FERRY_FLOAT32, 1, SAMPLE_AXES(1000));
    ferry_tensor *tensor = new_holding(on, &array), *unwritten = NULL;
    GIVES(FERRY_CANCELLED, ferry_save_npy(on->queue, path, tensor, ARCHIVE(.progress = cancel)));
    check_untouched(directory);

    pause_queue(on->queue);
    GIVES(FERRY_CANCELLED,
          ferry_save_npy(on->queue, path, tensor, ARCHIVE(.progress = cancel, .user = tensor)));
    check_untouched(directory);

    MUST(ferry_tensor_create(fixture_context(), FERRY_INT8, 1, SAMPLE_AXES(9), NULL, &unwritten));
    const ferry_save_item items[] = {{"a", tensor}, {"b", own_tensor(unwritten)}};
    GIVES(FERRY_UNINITIALIZED, ferry_save_safetensors(on->queue, path, items, 2, NULL, 0, NULL));
    check_untouched(directory);

    queue_failing_read(on->reopened->queue, ferry_tensor_describe(tensor)->span, NULL);
    GIVES(FERRY_OUT_OF_RANGE, ferry_save_npy(on->queue, path, tensor, NULL));
    GIVES(FERRY_OUT_OF_RANGE, finish(on->reopened));
    check_untouched(directory);
}

static void a_full_disk_leaves_the_old_file(const target *on)
{
    const char *directory = new_directory(), *path = new_old_file(directory);
    ferry_tensor *tensor = NULL;
    MUST(ferry_tensor_over(fixture_context(), new_endless_memory(), FERRY_UINT8, 1,
                           SAMPLE_AXES(FULL_AT), NULL, &tensor));
    limit_file_size();
    GIVES(FERRY_TRANSFER_FAILED, ferry_save_npy(on->queue, path, own_tensor(tensor), NULL));
    check_untouched(directory);
}

static ferry_tensor *new_pair_of(const target *on, ferry_dtype dtype)
{
    const sample pair = new_sample("", NULL, dtype, 1, SAMPLE_AXES(2));
    return new_holding(on, &pair);
}

static void what_cannot_be_saved(const target *on)
{
    const char *directory = new_directory(), *path = new_old_file(directory);
    const ferry_tensor *fine = new_pair_of(on, FERRY_BFLOAT16);
    const struct {
        ferry_save_item item;
        ferry_metadata pair;
        ferry_status status;
        const char *says;
    } cases[] = {
        {{"a", fine}, {"l", ""}, FERRY_INVALID_ARGUMENT, "`a` comes twice"},
        {{"\xff", fine}, {"l", ""}, FERRY_INVALID_ARGUMENT, "not UTF-8"},
        {{"\xed\xa0\x80", fine}, {"l", ""}, FERRY_INVALID_ARGUMENT, "not UTF-8"},
        {{"__metadata__", fine}, {"l", ""}, FERRY_INVALID_ARGUMENT, "for itself"},
        {{NULL, fine}, {"l", ""}, FERRY_INVALID_ARGUMENT, "item 1"},
        {{"b", NULL}, {"l", ""}, FERRY_INVALID_ARGUMENT, "item 1"},
        {{"b", fine}, {"k", ""}, FERRY_INVALID_ARGUMENT, "`k` comes twice"},
        {{"b", fine}, {"l", "\xff"}, FERRY_INVALID_ARGUMENT, "metadata 1"},
        {{"b", fine}, {"l", NULL}, FERRY_INVALID_ARGUMENT, "metadata 1"},
        {{"b", new_pair_of(on, FERRY_COMPLEX128)}, {"l", ""}, FERRY_UNSUPPORTED, "complex128"},
        {{"b", new_pair_of(on, FERRY_FLOAT6_E2M3FN_PACKED)},
         {"l", ""},
         FERRY_INVALID_ARGUMENT,
         "whole elements"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        note_case("case %zu", i);
        const ferry_save_item items[] = {{"a", fine}, cases[i].item};
        const ferry_metadata pairs[] = {{"k", "v"}, cases[i].pair};
        REFUSES(cases[i].status, ferry_save_safetensors(on->queue, path, items, 2, pairs, 2, NULL),
                cases[i].says);
    }
    REFUSES(FERRY_UNSUPPORTED, ferry_save_npy(on->queue, path, fine, NULL), "bfloat16");
    REFUSES(
        FERRY_FILE_NOT_FOUND,
        ferry_save_npy(on->queue, path_in(directory, "none/a"), new_pair_of(on, FERRY_INT8), NULL),
        "none/a");
    check_untouched(directory);
}

TEST(archive, saving)
{
    ON_EACH_DEVICE(the_bytes_of_both_formats);
    ON_EACH_DEVICE(every_dtype_comes_back);
    ON_EACH_DEVICE(arrays_come_back);
    ON_EACH_DEVICE(from_any_memory_at_any_strides);
    ON_EACH_DEVICE(a_broadcast_is_written_out);
    ON_EACH_DEVICE(an_unfinished_save_leaves_the_old_file);
    ON_HOST(a_full_disk_leaves_the_old_file);
    ON_HOST(what_cannot_be_saved);
}
