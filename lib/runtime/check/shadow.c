#include "runtime/check/shadow.h"

#include <string.h>
#include <sys/mman.h>

#define PAGE (4 * KIB)
/* Writes are seen up to this far from a view, or as far as the view is long, if that is less. */
#define WIDEST_MARGIN (256 * KIB)
/* Writes beyond the margin, up to this far, are not seen but do no harm. */
#define SLACK (16 * MIB)
#define ARRAY_COUNT 6

/*
 * The top bits of each word of untyped poison, which the position and the seed complete. They make
 * a NaN, which survives being computed with, or an ordinary number, both as a float and as the
 * upper half of a double.
 */
#define NOT_A_NUMBER 0x7ff80000u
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
    self->first = all + 2 * self->size;
    self->before_first = all + 3 * self->size;
    self->modes = all + 4 * self->size;
    self->watched = all + 5 * self->size;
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
static void fill_untyped(shadow *self, size_t at, size_t length, uint64_t seed, bool is_output)
{
    uint32_t words[PAGE / 4], top = is_output ? NOT_A_NUMBER : ORDINARY_NUMBER;
    size_t first = at / 4, count = divide_up(at + length, 4) - first;
    for (size_t i = 0; i < count; i++)
        words[i] = top | ((uint32_t)hash_word(seed + first + i) & 0x7fffcu) | 1;
    memcpy(self->bytes + at, (uint8_t *)words + at % 4, length);
}

static void fill_with_elements(shadow *self, size_t at, size_t length, const poison *with,
                               bool is_output)
{
    const uint8_t *element = is_output ? with->of_outputs : with->of_outside;
    size_t phase = at + with->period - shadow_index(self, with->start) % with->period;
    uint8_t *to = self->bytes + at;
    for (size_t i = 0; i < min_size(length, with->period); i++)
        to[i] = element[(phase + i) % with->period];
    for (size_t done = with->period; done < length; done *= 2)
        memcpy(to + done, to, min_size(done, length - done));
}

void shadow_fill(shadow *self, const poison *with)
{
    EACH_WATCHED (page, self) {
        for (size_t at = page, length = 0; at < page + PAGE; at += length) {
            length = run_length(self, at);
            if (self->modes[at] & FERRY_READ)
                memcpy(self->bytes + at, (const void *)(self->origin + at), length);
            else if (with->period)
                fill_with_elements(self, at, length, with, self->modes[at]);
            else
                fill_untyped(self, at, length, with->seed, self->modes[at]);
        }
        memcpy(self->before + page, self->bytes + page, PAGE);
    }
}

void shadow_keep(shadow *self)
{
    EACH_WATCHED (page, self) {
        memcpy(self->first + page, self->bytes + page, PAGE);
        memcpy(self->before_first + page, self->before + page, PAGE);
    }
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
