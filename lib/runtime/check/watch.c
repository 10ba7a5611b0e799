#include "runtime/check/watch.h"

#include "base/thread.h"
#include "base/util.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE (4 * KIB)

struct watch {
    pthread_mutex_t lock;
    const uint8_t *memory;
    char buffer[CHECK_NAME_BYTES];
    uint64_t write_count;
    atomic_bool stopped;
    /* These three are one mapping, which costs memory only where operations have been. */
    uint8_t *copy, *is_watched;
    uint64_t *last_write; /* for each page */
    size_t mapped_bytes;
};

ferry_status watch_create(const void *memory, size_t bytes, const char *buffer, watch **made)
{
    size_t pages = divide_up(bytes, PAGE), mapped_bytes = pages * (2 * PAGE + sizeof(uint64_t));
    watch *self = calloc(1, sizeof *self);
    if (!self)
        return fail_no_memory();
    uint8_t *all = mmap(NULL, mapped_bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (all == MAP_FAILED) {
        free(self);
        return fail(FERRY_OUT_OF_MEMORY, "FERRY_CHECK has no room for a copy of %zu bytes", bytes);
    }
    pthread_mutex_init(&self->lock, NULL);
    snprintf(self->buffer, sizeof self->buffer, "%s", buffer);
    self->memory = memory;
    self->copy = all;
    self->is_watched = all + pages * PAGE;
    self->last_write = (void *)(all + 2 * pages * PAGE);
    self->mapped_bytes = mapped_bytes;
    *made = self;
    return FERRY_OK;
}

void watch_destroy(watch *gone)
{
    if (gone)
        munmap(gone->copy, gone->mapped_bytes);
    free(gone);
}

void watch_stop(watch *self)
{
    self->stopped = true;
}

/* A stretch of a box that lies within one row and one page. All zeros is before the first. */
typedef struct stretch {
    size_t at, bytes;
    size_t packed_end;
} stretch;

static bool next_stretch(const box *shape, stretch *part)
{
    if (part->packed_end == box_bytes(shape))
        return false;
    part->at = box_offset_of(shape, part->packed_end);
    part->bytes = min_size(shape->width - part->packed_end % shape->width, PAGE - part->at % PAGE);
    part->packed_end += part->bytes;
    return true;
}

/* It writes to `is_watched` only if it must, so that declaring a huge array costs no memory. */
uint64_t watch_forget(watch *self, const box *shape)
{
    LOCK_SCOPE(&self->lock);
    uint64_t write = ++self->write_count;
    for (stretch part = {0}; !self->stopped && next_stretch(shape, &part);) {
        self->last_write[part.at / PAGE] = write;
        if (memchr(self->is_watched + part.at, true, part.bytes))
            memset(self->is_watched + part.at, false, part.bytes);
    }
    return write;
}

void watch_remember(watch *self, const box *shape, uint64_t write)
{
    LOCK_SCOPE(&self->lock);
    for (stretch part = {0}; !self->stopped && next_stretch(shape, &part);) {
        uint8_t *is_watched = self->is_watched + part.at;
        if (self->last_write[part.at / PAGE] > write || !memchr(is_watched, false, part.bytes))
            continue;
        if (!memchr(is_watched, true, part.bytes))
            memcpy(self->copy + part.at, self->memory + part.at, part.bytes);
        else
            for (size_t i = part.at; i < part.at + part.bytes; i++)
                self->copy[i] = self->is_watched[i] ? self->copy[i] : self->memory[i];
        memset(is_watched, true, part.bytes);
    }
}

/* The bytes that are not watched are not even read, since Ferry may be writing them. */
ferry_status watch_compare(watch *self, const box *shape, const char *reader)
{
    LOCK_SCOPE(&self->lock);
    for (stretch part = {0}; !self->stopped && next_stretch(shape, &part);) {
        const uint8_t *is_watched = self->is_watched + part.at;
        if (!memchr(is_watched, true, part.bytes) ||
            (!memchr(is_watched, false, part.bytes) &&
             !memcmp(self->copy + part.at, self->memory + part.at, part.bytes)))
            continue;
        for (size_t i = part.at; i < part.at + part.bytes; i++)
            if (self->is_watched[i] && self->copy[i] != self->memory[i])
                return fail_check("%s reads wrapped memory that the program has written directly: "
                                  "byte %zu of %s; call ferry_declare_write after such a write",
                                  reader, i, self->buffer);
    }
    return FERRY_OK;
}
