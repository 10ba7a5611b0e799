/* Reading files on the calling thread: code, headers and descriptions, but never bulk data. */
#ifndef FERRY_BASE_INPUT_FILE_H
#define FERRY_BASE_INPUT_FILE_H

#include "base/arena.h"
#include "base/text.h"

#include <sys/stat.h>

/* As an offset, this continues where the last such read ended. A pipe can only be read that way. */
#define INPUT_ONWARDS ((off_t)-1)

/* The byte order mark that some editors put before UTF-8. */
#define BOM "\xef\xbb\xbf"

/* Reports what is wrong with a file's contents. `file` is any struct with a `path`. */
#define fail_format(file, format, ...) \
    fail_system(FERRY_BAD_FORMAT, NULL, 0, (file)->path, "%s " format, (file)->path, ##__VA_ARGS__)

typedef struct input_file {
    const char *path; /* borrowed */
    int descriptor;
    struct stat facts;          /* from when it was opened */
    ferry_status if_unreadable; /* what a failed read returns; at first FERRY_FILE_ERROR */
} input_file;

/* Does not wait for a FIFO's writer, which may never come. Close the file after a failure too. */
ferry_status input_file_open(const char *path, input_file *opened);
void input_file_close(input_file *file);

/* Gets fewer than `bytes` only at the file's end. */
ferry_status input_file_read(const input_file *file, off_t offset, void *to, size_t bytes,
                             size_t *got);

/*
 * Reads the whole file, and puts a NUL after it. A longer one than `limit` gives limit + 1 bytes.
 */
ferry_status input_file_read_all(const input_file *file, size_t limit, arena *memory,
                                 text *contents);

/* A copy of the path that stays valid if the working directory changes. */
const char *absolute_path(arena *memory, const char *path);

#endif
