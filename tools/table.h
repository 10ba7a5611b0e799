/* A table on stdout, with columns as wide as their contents. */
#ifndef TOOLS_TABLE_H
#define TOOLS_TABLE_H

#include <stdbool.h>
#include <stddef.h>

#define TABLE_MAX_COLUMNS 16

typedef struct table_column {
    const char *title;
    bool numeric; /* aligned to the right */
} table_column;

/* Start with `columns` set, which end with a zeroed one, and the rest zero. */
typedef struct table {
    const table_column *columns;
    char **cells;
    size_t cell_count;
    bool out_of_memory;
} table;

/* Adds the next cell, left to right and then down. */
void table_add(table *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the table, unless it has no row, and frees it. */
bool table_finish(table *self);

#endif
