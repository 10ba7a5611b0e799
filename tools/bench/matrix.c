/* Ferry's figures for the cases that measure all pairs: a table for each kind of result. */
#include "tools/bench/labels.h"
#include "tools/bench/outputs.h"
#include "tools/table.h"

#include <string.h>

enum {
    COLUMNS_PER_TABLE = 8,
    NAME_COLUMNS = 12,
};

/* Where a result goes. */
typedef struct place {
    const char *matrix, *line, *column;
} place;

typedef struct matrix {
    const result_row *rows, *end;
    place (*place_of)(const result_row *row); /* a NULL `matrix` leaves the row out */
    const char *name;
} matrix;

static place place_by_node(const result_row *row)
{
    bool leaves_host = strncmp(row->from, "host", strlen("host")) == 0;
    return (place){leaves_host ? "to" : "from", row->variant, leaves_host ? row->to : row->from};
}

static place place_by_pair(const result_row *row)
{
    bool is_pair = !strchr(row->from, '*') && !strchr(row->to, '*');
    return (place){is_pair ? row->variant : NULL, row->from, row->to};
}

/* The first row at that line and column. NULL stands for any. */
static const result_row *find(const matrix *self, const char *line, const char *column)
{
    for (const result_row *row = self->rows; row < self->end; row++) {
        place at = self->place_of(row);
        if (at.matrix && strcmp(at.matrix, self->name) == 0 &&
            (!line || strcmp(at.line, line) == 0) && (!column || strcmp(at.column, column) == 0))
            return row;
    }
    return NULL;
}

static bool is_relayed(const result_row *row)
{
    return strcmp(text_at(row->fields, "route"), "relay") == 0;
}

static void add_line(table *cells, const matrix *self, const char *line, const char **columns,
                     size_t column_count)
{
    table_add(cells, "  %s", sanitized(line, NAME_COLUMNS).text);
    for (size_t i = 0; i < column_count; i++) {
        const result_row *cell = find(self, line, columns[i]);
        table_add(cells, "%s%s", cell && is_relayed(cell) ? "*" : "",
                  cell ? figure(cell->ferry.median).text : "-");
    }
}

static bool print_table(const matrix *self, const char **names, size_t count)
{
    const result_row *first = find(self, NULL, NULL);
    short_text corner = text_format("  %s %s", sanitized(first->unit, NAME_COLUMNS).text,
                                    sanitized(self->name, NAME_COLUMNS).text);
    short_text titles[COLUMNS_PER_TABLE];
    table_column columns[COLUMNS_PER_TABLE + 2] = {{corner.text, false}};
    for (size_t i = 0; i < count; i++) {
        titles[i] = sanitized(names[i], NAME_COLUMNS);
        columns[i + 1] = (table_column){titles[i].text, true};
    }
    table cells = {.columns = columns};
    for (const result_row *row = first; row < self->end; row++)
        if (find(self, self->place_of(row).line, NULL) == row)
            add_line(&cells, self, self->place_of(row).line, names, count);
    putchar('\n');
    return table_finish(&cells);
}

/* The least column above `last`, in the order in which cuda:10 follows cuda:9. */
static const char *next_column(const matrix *self, const char *last)
{
    const char *next = NULL;
    for (const result_row *row = self->rows; row < self->end; row++) {
        place at = self->place_of(row);
        if (at.matrix && strcmp(at.matrix, self->name) == 0 &&
            (!last || strverscmp(at.column, last) > 0) &&
            (!next || strverscmp(at.column, next) < 0))
            next = at.column;
    }
    return next;
}

static bool print_matrix(const matrix *self)
{
    for (const char *next = next_column(self, NULL); next;) {
        const char *columns[COLUMNS_PER_TABLE];
        size_t count = 0;
        for (; next && count < COLUMNS_PER_TABLE; next = next_column(self, next))
            columns[count++] = next;
        if (!print_table(self, columns, count))
            return false;
    }
    return true;
}

bool print_matrices(const result_row *rows, size_t count)
{
    bool by_node = strcmp(rows->name, "numa") == 0;
    if (!by_node && strcmp(rows->name, "peers") != 0)
        return true;
    matrix self = {rows, rows + count, by_node ? place_by_node : place_by_pair, NULL};
    if (!by_node)
        puts("\n  From the GPU on the left to the one on top:");
    for (const result_row *row = rows; row < self.end; row++) {
        self.name = self.place_of(row).matrix;
        if (self.name && find(&self, NULL, NULL) == row && !print_matrix(&self))
            return false;
    }
    while (rows < self.end && !is_relayed(rows))
        rows++;
    puts(rows < self.end ? "\n  * relayed through host memory; `ferry doctor` says why\n" : "");
    return true;
}
