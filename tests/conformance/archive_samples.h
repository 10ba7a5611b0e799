/* Tensor files written without Ferry, and checks of what it loads from them. Steps own it all. */
#ifndef FERRY_TESTS_ARCHIVE_SAMPLES_H
#define FERRY_TESTS_ARCHIVE_SAMPLES_H

#include "tensor_helpers.h"

#define SAMPLE_RANK 5
#define SAMPLE_AXES(...) ((const int64_t[SAMPLE_RANK]){__VA_ARGS__})
#define ARCHIVE(...) (&(ferry_archive_options){.size = sizeof(ferry_archive_options), __VA_ARGS__})
#define RESIDENT_BUFFERS \
    (&(ferry_buffer_options){.size = sizeof(ferry_buffer_options), .placement = FERRY_RESIDENT})

typedef struct sample {
    const char *name;
    const char *code; /* the format's name for the dtype */
    ferry_dtype dtype;
    bool fortran_order;
    size_t ndim;
    int64_t shape[SAMPLE_RANK];
    uint8_t *data; /* in the file's order of elements, and the machine's of bytes */
    size_t bytes;
} sample;

/* Full of random bytes. */
sample new_sample(const char *name, const char *code, ferry_dtype dtype, size_t ndim,
                  const int64_t *shape);

const char *new_directory(void);
const char *path_in(const char *directory, const char *name);

/* These return the path. A raw file has any header, and zeros for data. */
const char *write_text(const char *path, const char *text);
const char *write_raw_npy(const char *path, int version, const char *header, size_t data_bytes);
const char *write_raw_safetensors(const char *path, const char *header, size_t data_bytes);
const char *write_npy(const char *path, int version, const sample *array);

/* The header has the last first, and the data starts at an odd offset. `metadata` may be NULL. */
const char *write_safetensors(const char *path, const sample *samples, size_t count,
                              const char *metadata);

/* A resident tensor with the sample's elements. */
ferry_tensor *new_holding(const target *on, const sample *contents);

ferry_archive *new_archive(const char *path);
ferry_tensor **load_all(const target *on, ferry_archive *archive,
                        const ferry_archive_options *options);

/* Puts the sample's elements from `begin` on into host memory that is laid out like `tensor`. */
void lay_out(uint8_t *first, const ferry_tensor *tensor, const sample *from, const int64_t *begin);

/* A tensor without gaps has the sample's dtype and its part from `begin` to `end`, or all. */
void check_part(const target *on, const ferry_tensor *tensor, const sample *want,
                const int64_t *begin, const int64_t *end);

/* The path holds just these, which are loaded and compared. */
void check_archive(const target *on, const char *path, const sample *samples, size_t count);

void check_metadata(const ferry_archive *archive, size_t index, const char *key, const char *value);

/* Opening fails with a message that has `part`, and gives no archive. */
void check_refused(const char *path, ferry_status status, const char *part);

#define ARRANGEMENTS 5

/* A tensor of 3 axes within random bytes that has a model, at one of several kinds of strides. */
ferry_tensor *new_arranged(const target *on, area_kind kind, int arrangement, ferry_dtype dtype,
                           const int64_t *shape, ferry_view *area);

#endif
