/* Strings and small files. The caller frees what these return; running out of memory aborts. */
#ifndef FERRY_DOUBLE_TEXT_H
#define FERRY_DOUBLE_TEXT_H

#include <stdbool.h>

char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* Empty if the file cannot be read. */
char *text_read(const char *path) __attribute__((returns_nonnull));

bool text_write(const char *path, const char *text);

#endif
