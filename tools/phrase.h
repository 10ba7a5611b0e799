/* Short texts for people, passed by value. What does not fit ends in "...". */
#ifndef TOOLS_PHRASE_H
#define TOOLS_PHRASE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct phrase {
    char text[512];
} phrase;

phrase phrase_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Appends, after `separator` unless the phrase is empty. An empty addition adds nothing. */
void phrase_add(phrase *self, const char *separator, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Text from outside in at most `columns`, with '?' for all that a terminal or XML would obey. */
phrase tamed(const char *text, size_t columns);

/* How wide a terminal shows tamed text, at most. */
size_t columns_of(const char *text);

/* "1 core" or "2 cores". */
phrase counted(size_t count, const char *noun);

/* Collects numbers as "0-3,8". Start it zeroed. */
typedef struct number_list {
    phrase closed; /* the runs before the one that may still grow */
    unsigned first, last;
    size_t count;
} number_list;

void number_list_add(number_list *self, unsigned number);
phrase number_list_text(const number_list *self);

/* "node 1" or "nodes 0-3". */
phrase number_list_named(const number_list *self, const char *noun);

/* A list of CPUs with "0,2,...,46" for even steps. */
phrase folded_cpus(const char *cpus);

/* Names between spaces, with "mlx5_0-3" for a numbered run. */
phrase folded_names(const char *const *names, size_t count);

#endif
