#include "file/file_mapping.h"

#include <string.h>
#include <sys/mman.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

/* This many bytes are unmapped at once, when the reads are far enough past them to be over. */
#define UNMAPPED_BYTES (32 * MIB)
#define UNMAPPED_BEHIND (3 * UNMAPPED_BYTES)

static size_t size_or_zero(const open_file *file)
{
    KEEP_LAST_ERROR();
    uint64_t bytes = 0;
    return open_file_size(file, &bytes) == FERRY_OK ? bytes : 0;
}

file_mapping file_mapping_open(const open_file *file)
{
    size_t bytes = size_or_zero(file);
    void *base = mmap(NULL, bytes, PROT_READ, MAP_SHARED, file->cached, 0);
    return base == MAP_FAILED ? (file_mapping){0} : (file_mapping){file, base, bytes};
}

void file_mapping_close(file_mapping *mapping)
{
    if (mapping->base)
        munmap(mapping->base, mapping->bytes);
}

/*
 * The readers share the work of unmapping, which munmap would do on one thread. Unmapping just what
 * was read would interrupt every CPU each time, and take huge pages away from the other readers.
 */
static void unmap_behind(const file_mapping *mapping, uint64_t offset, size_t bytes)
{
    size_t reached = round_down(offset + bytes, UNMAPPED_BYTES);
    if (reached > offset && reached >= UNMAPPED_BEHIND)
        madvise(mapping->base + reached - UNMAPPED_BEHIND, UNMAPPED_BYTES, MADV_DONTNEED);
}

bool file_mapping_read(const file_mapping *mapping, void *to, uint64_t offset, size_t bytes)
{
    if (offset + bytes > mapping->bytes)
        return false;
    char *from = mapping->base + offset;
    size_t in_page = offset % page_size();
    /* One call does the work of many page faults, and fails where they would raise SIGBUS. */
    if (madvise(from - in_page, in_page + bytes, MADV_POPULATE_READ))
        return false;
    memcpy(to, from, bytes);
    unmap_behind(mapping, offset, bytes);
    /* A file that has shrunk shows zeros in the rest of its last page. */
    return offset + bytes <= size_or_zero(mapping->file);
}
