#include "archive_samples.h"

#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

sample new_sample(const char *name, const char *code, ferry_dtype dtype, size_t ndim,
                  const int64_t *shape)
{
    sample made = {name, code, dtype, .ndim = ndim, .bytes = ferry_dtype_bytes(dtype)};
    for (size_t i = 0; i < ndim; i++) {
        made.shape[i] = shape[i];
        made.bytes *= (size_t)shape[i];
    }
    made.data = new_random(made.bytes + 1);
    return made;
}

const char *new_directory(void)
{
    const char *path = new_path();
    CHECK(mkdir(path, 0700) == 0);
    return path;
}

const char *path_in(const char *directory, const char *name)
{
    return new_text("%s/%s", directory, name);
}

const char *write_text(const char *path, const char *text)
{
    unlink(path);
    write_file(path, 0, text, strlen(text));
    return path;
}

static const char *write_header(const char *path, const char *magic, size_t magic_bytes,
                                size_t length_bytes, const char *header, size_t data_bytes)
{
    uint8_t length[8];
    size_t header_at = magic_bytes + length_bytes;
    for (size_t i = 0; i < length_bytes; i++)
        length[i] = (uint8_t)(strlen(header) >> 8 * i);
    unlink(path);
    write_file(path, 0, magic, magic_bytes);
    write_file(path, magic_bytes, length, length_bytes);
    write_file(path, header_at, header, strlen(header));
    CHECK(truncate(path, (off_t)(header_at + strlen(header) + data_bytes)) == 0);
    return path;
}

const char *write_raw_npy(const char *path, int version, const char *header, size_t data_bytes)
{
    const char magic[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', (char)version, 0};
    return write_header(path, magic, sizeof magic, version == 1 ? 2 : 4, header, data_bytes);
}

const char *write_raw_safetensors(const char *path, const char *header, size_t data_bytes)
{
    return write_header(path, "", 0, 8, header, data_bytes);
}

static const char *extents_of(const sample *array)
{
    const char *text = "";
    for (size_t i = 0; i < array->ndim; i++)
        text = new_text("%s%s%" PRId64, text, i ? ", " : "", array->shape[i]);
    return text;
}

const char *write_npy(const char *path, int version, const sample *array)
{
    const char *header = new_text("{'descr': '%s', 'fortran_order': %s, 'shape': (%s%s), }  \n",
                                  array->code, array->fortran_order ? "True" : "False",
                                  extents_of(array), array->ndim == 1 ? "," : "");
    const char foreign = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<';
    size_t number_bytes = ferry_dtype_bytes(array->dtype) / (array->code[1] == 'c' ? 2 : 1);
    size_t flip = array->code[0] == foreign ? number_bytes - 1 : 0;
    uint8_t *stored = new_pageable(array->bytes + 1);
    for (size_t i = 0; i < array->bytes; i++)
        stored[i] = array->data[i ^ flip];
    write_raw_npy(path, version, header, 0);
    write_file(path, file_size(path), stored, array->bytes);
    return path;
}

const char *write_safetensors(const char *path, const sample *samples, size_t count,
                              const char *metadata)
{
    char *header = NULL;
    size_t length = 0, end = 0;
    FILE *stream = open_memstream(&header, &length);
    CHECK(stream != NULL);
    for (size_t i = 0; i < count; i++)
        end += samples[i].bytes;
    fputc('{', stream);
    if (metadata)
        fprintf(stream, "\"__metadata__\":%s%s", metadata, count ? "," : "");
    for (size_t i = count; i-- > 0; end -= samples[i].bytes)
        fprintf(stream, "\"%s\":{\"data_offsets\":[%zu,%zu],\"shape\":[%s],\"dtype\":\"%s\"}%s",
                samples[i].name, end - samples[i].bytes, end, extents_of(&samples[i]),
                samples[i].code, i ? "," : "");
    fputs(ftell(stream) % 2 ? "} " : "}", stream);
    CHECK(fclose(stream) == 0);
    write_raw_safetensors(path, own(header, free), 0);
    for (size_t i = 0; i < count; i++)
        write_file(path, file_size(path), samples[i].data, samples[i].bytes);
    return path;
}

ferry_tensor *new_holding(const target *on, const sample *contents)
{
    ferry_tensor *tensor = NULL;
    MUST(ferry_tensor_create(fixture_context(), contents->dtype, contents->ndim, contents->shape,
                             RESIDENT_BUFFERS, &tensor));
    MUST(ferry_copy_in(on->queue, ferry_tensor_describe(tensor)->span, contents->data, NULL));
    return own_tensor(tensor);
}

static void release_archive(void *archive)
{
    ferry_archive_release(archive);
}

ferry_archive *new_archive(const char *path)
{
    ferry_archive *archive = NULL;
    MUST(ferry_archive_open(fixture_context(), path, &archive));
    return own(archive, release_archive);
}

ferry_tensor **load_all(const target *on, ferry_archive *archive,
                        const ferry_archive_options *options)
{
    size_t count = ferry_archive_count(archive);
    ferry_tensor **tensors = (ferry_tensor **)new_pageable((count + 1) * sizeof *tensors);
    MUST(ferry_archive_load(on->queue, archive, NULL, count, options, tensors));
    for (size_t i = 0; i < count; i++)
        own_tensor(tensors[i]);
    return tensors;
}

void lay_out(uint8_t *first, const ferry_tensor *tensor, const sample *from, const int64_t *begin)
{
    const ferry_tensor_info *info = ferry_tensor_describe(tensor);
    size_t element = ferry_dtype_bytes(info->dtype);
    for (size_t n = 0; n < info->count; n++) {
        int64_t rest = (int64_t)n, in_memory = 0, in_file = 0, file_stride = 1;
        for (size_t i = 0; i < info->ndim; i++) {
            size_t axis = from->fortran_order ? i : info->ndim - 1 - i;
            int64_t index = rest % info->shape[axis];
            in_memory += index * info->strides[axis];
            in_file += (index + (begin ? begin[axis] : 0)) * file_stride;
            file_stride *= from->shape[axis];
            rest /= info->shape[axis];
        }
        memcpy(first + in_memory * element, from->data + in_file * element, element);
    }
}

void check_part(const target *on, const ferry_tensor *tensor, const sample *want,
                const int64_t *begin, const int64_t *end)
{
    const ferry_tensor_info *info = ferry_tensor_describe(tensor);
    CHECK_EQ(info->dtype, want->dtype);
    CHECK_EQ(info->ndim, want->ndim);
    for (size_t i = 0; i < want->ndim; i++)
        CHECK_EQ(info->shape[i], (end ? end : want->shape)[i] - (begin ? begin[i] : 0));
    size_t bytes = info->count * ferry_dtype_bytes(info->dtype), owned = owned_count();
    CHECK_EQ(info->span.width, bytes);
    CHECK_EQ(info->span.offset % 512, 0);
    uint8_t *got = new_pageable(bytes + 1), *expected = new_pageable(bytes + 1);
    MUST(ferry_copy_out(on->queue, got, info->span, NULL));
    lay_out(expected, tensor, want, begin);
    CHECK_BYTES(got, expected, bytes);
    release_down_to(owned);
}

void check_archive(const target *on, const char *path, const sample *samples, size_t count)
{
    ferry_archive *archive = new_archive(path);
    CHECK_EQ(ferry_archive_count(archive), count);
    ferry_tensor **tensors = load_all(on, archive, ARCHIVE(.buffers = RESIDENT_BUFFERS));
    for (size_t i = 0; i < count; i++) {
        const ferry_archive_entry *entry = ferry_archive_find(archive, samples[i].name);
        CHECK(entry != NULL);
        CHECK_EQ(entry->bytes, samples[i].bytes);
        size_t at = 0;
        while (ferry_archive_at(archive, at) != entry)
            CHECK(++at < count);
        check_part(on, tensors[at], &samples[i], NULL, NULL);
    }
}

void check_metadata(const ferry_archive *archive, size_t index, const char *key, const char *value)
{
    const ferry_metadata *pair = ferry_archive_metadata(archive, index);
    CHECK(pair != NULL);
    CHECK_TEXT(pair->key, key);
    CHECK_TEXT(pair->value, value);
}

void check_refused(const char *path, ferry_status status, const char *part)
{
    ferry_archive *archive = NULL;
    note_case("%s", part);
    REFUSES(status, ferry_archive_open(fixture_context(), path, &archive), part);
    CHECK(ferry_last_error()->path != NULL);
    CHECK_MENTIONS(ferry_last_error()->message, ferry_last_error()->path);
    CHECK(archive == NULL);
}

ferry_tensor *new_arranged(const target *on, area_kind kind, int arrangement, ferry_dtype dtype,
                           const int64_t *shape, ferry_view *area)
{
    const int64_t a = shape[0], b = shape[1], c = shape[2];
    const int64_t strides[ARRANGEMENTS][3] = {
        {b * c, c, 1},                         /* C's */
        {1, a, a * b},                         /* Fortran's */
        {(b + 1) * (c + 3), c + 3, 1},         /* padded */
        {(b + 1) * (2 * c + 1), 2 * c + 1, 2}, /* gaps along every axis */
        {c + 1, (a + 1) * (c + 1), 1},         /* permuted and padded */
    };
    size_t element = ferry_dtype_bytes(dtype);
    size_t bytes = (size_t)((a + 1) * (b + 1) * (2 * c + 3)) * element;
    ferry_tensor *tensor = NULL;
    *area = new_area(kind, on, bytes + element);
    MUST(ferry_tensor_over(fixture_context(), part_of(*area, element, bytes), dtype, 3, shape,
                           strides[arrangement], &tensor));
    return own_tensor(tensor);
}
