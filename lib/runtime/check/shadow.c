#include "runtime/check/shadow.h"

#include <string.h>
#include <sys/mman.h>

#define PAGE (4 * KIB)
/* Writes are seen up to this far from a view, or as far as the view is long, if that is less. */
#define WIDEST_MARGIN (256 * KIB)
/* Writes beyond the margin, up to this far, are not seen but do no harm. */
#define SLACK (16 * MIB)
#define ARRAY_COUNT 5

/*
 * The top bits of each word of poison, which the position and the seed complete. They make a NaN,
 * a huge number or an ordinary one, both as a float and as the upper half of a double.
 */
#define NOT_A_NUMBER 0x7ff80000u
#define HUGE_NUMBER 0x7e500000u
#define ORDINARY_NUMBER 0x3fa00000u

/* Runs a statement with `page` at the index of each watched page. */
#define EACH_WATCHED(page, self)                                 \
    for (size_t page = 0; (page) < (self)->size; (page) += PAGE) \
        if ((self)->watched[(page) / PAGE])

static void watch(shadow *self, size_t begin, size_t end, size_t margin)
{
    size_t first = (shadow_index(self, begin) - margin) / PAGE;
    memset(self->watched + first, 1, divide_up(shadow_index(self, end) + margin, PAGE) - first);
}

/* Only the watched pages are touched, so a few rows of a huge buffer cost little. */
ferry_status shadow_open(shadow *self)
{
    self->origin = round_down(self->begin, PAGE) - SLACK;
    self->size = round_up(self->end - self->origin, PAGE) + SLACK;
    uint8_t *all = mmap(NULL, ARRAY_COUNT * self->size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (all == MAP_FAILED)
        return fail_system(FERRY_OUT_OF_MEMORY, "mmap", errno, NULL,
                           "FERRY_CHECK has no room for a copy of %zu bytes",
                           self->end - self->begin);
    madvise(all, ARRAY_COUNT * self->size, MADV_NOHUGEPAGE);
    self->bytes = all;
    self->before = all + self->size;
    self->earlier = all + 2 * self->size;
    self->modes = all + 3 * self->size;
    self->watched = all + 4 * self->size;
    size_t margin = min_size(max_size(self->end - self->begin, PAGE), WIDEST_MARGIN);
    watch(self, self->begin, self->begin, margin);
    watch(self, self->end, self->end, margin);
    return FERRY_OK;
}

void shadow_close(shadow *self)
{
    if (self->bytes)
        munmap(self->bytes, ARRAY_COUNT * self->size);
}

void shadow_declare(shadow *self, const box *accessed, unsigned mode)
{
    for (size_t i = 0; accessed->width && i < accessed->height * accessed->depth; i++) {
        box row = box_row(accessed, i);
        uint8_t *modes = self->modes + shadow_index(self, row.offset);
        for (size_t x = 0; x < row.width; x++)
            modes[x] |= (uint8_t)mode;
        watch(self, row.offset, row.offset + row.width, PAGE);
    }
}

/* The length of the run of one mode that starts a page's bytes from `at`. */
static size_t run_length(const shadow *self, size_t at)
{
    const uint8_t *modes = self->modes + at;
    size_t most = PAGE - at % PAGE, length = 1;
    if (most == PAGE && !memcmp(modes, modes + 1, PAGE - 1))
        return PAGE;
    while (length < most && modes[length] == *modes)
        length++;
    return length;
}

/* Its two lowest bits keep a word from being a usual NaN, or INT_MAX. */
static void fill_with_poison(shadow *self, size_t at, size_t length, poison with, bool is_output)
{
    uint32_t words[PAGE / 4], top = HUGE_NUMBER;
    if (with.for_single_run)
        top = is_output ? NOT_A_NUMBER : ORDINARY_NUMBER;
    uint32_t flip = with.flips & (is_output ? FLIP_OUTPUTS : FLIP_OUTSIDE) ? UINT32_MAX : 0;
    size_t first = at / 4, count = divide_up(at + length, 4) - first;
    for (size_t i = 0; i < count; i++)
        words[i] = (top | ((uint32_t)hash_word(with.seed + first + i) & 0x7fffcu) | 1) ^ flip;
    memcpy(self->bytes + at, (uint8_t *)words + at % 4, length);
}

void shadow_fill(shadow *self, poison with)
{
    EACH_WATCHED (page, self) {
        for (size_t at = page, length = 0; at < page + PAGE; at += length) {
            length = run_length(self, at);
            if (self->modes[at] & FERRY_READ)
                memcpy(self->bytes + at, (const void *)(self->origin + at), length);
            else
                fill_with_poison(self, at, length, with, self->modes[at]);
        }
        memcpy(self->before + page, self->bytes + page, PAGE);
    }
}

void shadow_keep(shadow *self)
{
    EACH_WATCHED (page, self)
        memcpy(self->earlier + page, self->bytes + page, PAGE);
}

void shadow_write_back(const shadow *self)
{
    EACH_WATCHED (page, self) {
        for (size_t at = page, length = 0; at < page + PAGE; at += length) {
            length = run_length(self, at);
            if (self->modes[at] == FERRY_WRITE ||
                (self->modes[at] == FERRY_READ_WRITE &&
                 memcmp(self->bytes + at, self->before + at, length) != 0))
                memcpy((void *)(self->origin + at), self->bytes + at, length);
        }
    }
}

size_t shadow_find_stray_write(const shadow *self)
{
    EACH_WATCHED (page, self) {
        for (size_t at = page, length = 0; at < page + PAGE; at += length) {
            length = run_length(self, at);
            if ((self->modes[at] & FERRY_WRITE) ||
                !memcmp(self->bytes + at, self->before + at, length))
                continue;
            while (self->bytes[at] == self->before[at])
                at++;
            return self->origin + at;
        }
    }
    return NOWHERE;
}
