/* Sizes as people write and read them. */
#ifndef TOOLS_SIZE_H
#define TOOLS_SIZE_H

#include "tools/command.h"

#include <stddef.h>
#include <stdint.h>

#define SIZE_HELP \
    "A SIZE is like 4096, 64k, 1.5GiB or '2 GB': k and KiB are 1024 bytes, kB is 1000.\n"

/* From 1 byte to under 8 EiB. What a unit leaves of a byte is dropped. */
bool parse_size(const char *text, size_t *bytes);

/* Reads the value of `--option`, at least one byte, or reports a usage error. */
bool parse_size_option(const command *self, const char *option, const char *text, size_t *bytes);

typedef struct size_text {
    char text[24];
} size_text;

/* As in "512 B", "64 KiB" or "1.5 GiB". */
size_text format_size(uint64_t bytes);

#endif
