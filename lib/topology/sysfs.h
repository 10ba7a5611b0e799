/* The kernel's small files. Like hwloc, this looks under HWLOC_FSROOT if that is set. */
#ifndef FERRY_TOPOLOGY_SYSFS_H
#define FERRY_TOPOLOGY_SYSFS_H

#include "base/text.h"

#include <limits.h>

typedef struct sysfs_file {
    char path[PATH_MAX];
    char contents[8192];
} sysfs_file;

const char *sysfs_path(sysfs_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The trimmed contents of the file that sysfs_path named; NULL if it cannot be read. */
const char *sysfs_contents(sysfs_file *file);

#define sysfs_read(file, ...) (sysfs_path(file, __VA_ARGS__), sysfs_contents(file))

/* The rest of the line after the word `key`; empty if there is none, or no contents. */
text sysfs_field(const char *contents, const char *key);

/* The decimal number that such a field starts with, or 0. */
uint64_t sysfs_number(const char *contents, const char *key);

/* Free memory, and what the kernel can free at once: on a node, or on all of them for -1. */
bool sysfs_available_memory(int node, uint64_t *bytes);

#endif
