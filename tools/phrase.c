#include "tools/phrase.h"

#include "tools/cpu_lists.h"
#include "tools/utf8.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ELLIPSIS "..."

enum {
    NAME_COLUMNS = 24,
    SHORTEST_FOLDED_STEPS = 5,
    SHORTEST_FOLDED_NAMES = 3,
};

__attribute__((format(printf, 2, 0))) static void format_into(phrase *self, const char *format,
                                                              va_list arguments)
{
    if (vsnprintf(self->text, sizeof self->text, format, arguments) >= (int)sizeof self->text)
        memcpy(self->text + sizeof self->text - sizeof ELLIPSIS, ELLIPSIS, sizeof ELLIPSIS);
}

phrase phrase_of(const char *format, ...)
{
    phrase result;
    va_list arguments;
    va_start(arguments, format);
    format_into(&result, format, arguments);
    va_end(arguments);
    return result;
}

void phrase_add(phrase *self, const char *separator, const char *format, ...)
{
    phrase addition;
    va_list arguments;
    va_start(arguments, format);
    format_into(&addition, format, arguments);
    va_end(arguments);
    if (addition.text[0])
        *self = phrase_of("%s%s%s", self->text, self->text[0] ? separator : "", addition.text);
}

static bool is_plain(uint32_t point)
{
    bool control = point < ' ' || (point >= 0x7f && point < 0xa0);
    bool breaks_or_reorders = point == 0x200e || point == 0x200f ||
                              (point >= 0x2028 && point <= 0x202e) ||
                              (point >= 0x2066 && point <= 0x2069);
    return !control && !breaks_or_reorders && point != 0xfffe && point != 0xffff;
}

typedef struct glyph {
    const char *shown;
    size_t shown_bytes, source_bytes, columns;
} glyph;

static glyph glyph_at(const char *text)
{
    enum {
        FIRST_WIDE_POINT = 0x1100
    };
    uint32_t point;
    size_t bytes = utf8_decode(text, &point);
    if (!bytes || !is_plain(point))
        return (glyph){"?", 1, bytes ? bytes : 1, 1};
    return (glyph){text, bytes, bytes, point < FIRST_WIDE_POINT ? 1 : 2};
}

size_t columns_of(const char *text)
{
    size_t columns = 0;
    while (*text) {
        glyph next = glyph_at(text);
        columns += next.columns;
        text += next.source_bytes;
    }
    return columns;
}

phrase tamed(const char *text, size_t columns)
{
    phrase result = {""};
    const size_t dots = strlen(ELLIPSIS);
    size_t room = columns_of(text) <= columns ? columns : columns > dots ? columns - dots : 0;
    char *end = result.text, *limit = result.text + sizeof result.text - sizeof ELLIPSIS;
    while (*text) {
        glyph next = glyph_at(text);
        if (next.columns > room || next.shown_bytes > (size_t)(limit - end)) {
            memcpy(end, ELLIPSIS, sizeof ELLIPSIS);
            break;
        }
        end = mempcpy(end, next.shown, next.shown_bytes);
        room -= next.columns;
        text += next.source_bytes;
    }
    return result;
}

phrase counted(size_t count, const char *noun)
{
    return phrase_of("%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static void add_range(phrase *list, unsigned first, unsigned last)
{
    if (first == last)
        phrase_add(list, ",", "%u", first);
    else
        phrase_add(list, ",", "%u-%u", first, last);
}

phrase number_list_text(const number_list *self)
{
    phrase text = self->closed;
    if (self->count)
        add_range(&text, self->first, self->last);
    return text;
}

void number_list_add(number_list *self, unsigned number)
{
    if (!self->count || number != self->last + 1) {
        self->closed = number_list_text(self);
        self->first = number;
    }
    self->last = number;
    self->count++;
}

phrase number_list_named(const number_list *self, const char *noun)
{
    return phrase_of("%s%s %s", noun, self->count == 1 ? "" : "s",
                     folded_cpus(number_list_text(self).text).text);
}

/* Takes the single numbers that follow `first` in even steps, if there are enough of them. */
static bool fold_steps(const char **list, unsigned first, phrase *folded)
{
    const char *taken = *list, *ahead = *list;
    unsigned last = first, step = 0, count = 1;
    for (unsigned from, to; next_range(&ahead, &from, &to) && from == to; count++) {
        if (step && from - last != step)
            break;
        step = from - last;
        last = from;
        taken = ahead;
    }
    if (count < SHORTEST_FOLDED_STEPS)
        return false;
    phrase_add(folded, ",", "%u,%u," ELLIPSIS ",%u", first, first + step, last);
    *list = taken;
    return true;
}

phrase folded_cpus(const char *cpus)
{
    phrase folded = {""};
    for (unsigned first, last; next_range(&cpus, &first, &last);)
        if (first != last || !fold_steps(&cpus, first, &folded))
            add_range(&folded, first, last);
    phrase_add(&folded, ",", "%s", *cpus ? ELLIPSIS : "");
    return folded;
}

static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    while (length && isdigit((unsigned char)name[length - 1]))
        length--;
    return length;
}

static bool follows(const char *name, const char *previous)
{
    size_t stem = stem_length(name);
    return stem == stem_length(previous) && strncmp(name, previous, stem) == 0 && previous[stem] &&
           strtoull(name + stem, NULL, 10) == strtoull(previous + stem, NULL, 10) + 1;
}

phrase folded_names(const char *const *names, size_t count)
{
    phrase folded = {""};
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && follows(names[end], names[end - 1]);)
            end++;
        phrase_add(&folded, " ", "%s", tamed(names[first], NAME_COLUMNS).text);
        const char *last = names[end - 1];
        if (end - first >= SHORTEST_FOLDED_NAMES)
            phrase_add(&folded, "-", "%.10s", last + stem_length(last));
        else
            end = first + 1;
    }
    return folded;
}
