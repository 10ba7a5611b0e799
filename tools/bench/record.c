#include "tools/bench/record.h"

#include "tools/terminal.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* These limits are far beyond any real run. They keep logarithms finite and matching quick. */
#define SMALLEST_VALUE 1e-12
#define LARGEST_VALUE 1e15
#define MAX_ROWS 4096

bool record_open(record *run, json_t *machine, bool quick)
{
    *run = (record){
        .machine = machine, .skipped = json_array(), .failed = json_array(), .quick = quick};
    return (machine && run->skipped && run->failed) || report_error("out of memory");
}

void record_close(record *run)
{
    for (size_t i = 0; i < run->row_count; i++) {
        json_decref(run->rows[i].fields);
        free(run->rows[i].identity);
    }
    free(run->rows);
    json_decref(run->machine);
    json_decref(run->skipped);
    json_decref(run->failed);
}

record *run_list_add(run_list *list)
{
    record *runs = reallocarray(list->runs, list->count + 1, sizeof *runs);
    if (!runs) {
        report_error("out of memory");
        return NULL;
    }
    list->runs = runs;
    runs[list->count] = (record){0};
    return &runs[list->count++];
}

void run_list_close(run_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        record_close(&list->runs[i]);
    free(list->runs);
}

bool has_results_of(const record *run, const char *name)
{
    for (size_t i = 0; i < run->row_count; i++)
        if (strcasecmp(run->rows[i].name, name) == 0)
            return true;
    return false;
}

long rank_of(const record *run)
{
    const json_t *rank = json_object_get(run->machine, "rank");
    double number = json_number_value(rank);
    return json_is_number(rank) && number >= 0 && number < FERRY_MAX_RANKS ? (long)number : -1;
}

const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

typedef struct reader {
    json_t *fields;
    short_text *problem;
} reader;

static bool refuse(reader from, const char *key, const char *wanted)
{
    *from.problem = json_object_get(from.fields, key) ? text_format("\"%s\" is not %s", key, wanted)
                                                      : text_format("\"%s\" is missing", key);
    return false;
}

static bool is_absent(const json_t *value)
{
    return !value || json_is_null(value);
}

static bool read_name(reader from, const char *key, const char **text)
{
    *text = text_at(from.fields, key);
    return **text || refuse(from, key, "a name");
}

static bool read_optional_text(reader from, const char *key, const char **text)
{
    const json_t *value = json_object_get(from.fields, key);
    *text = text_at(from.fields, key);
    return is_absent(value) || json_is_string(value) || refuse(from, key, "text");
}

static bool read_value(reader from, const char *key, double *number)
{
    *number = json_number_value(json_object_get(from.fields, key));
    return (*number >= SMALLEST_VALUE && *number <= LARGEST_VALUE) ||
           refuse(from, key, "a positive number of a plausible size");
}

/* Some programs that rewrite JSON spell every number as a real. */
static bool read_bytes(reader from, uint64_t *bytes)
{
    const json_t *value = json_object_get(from.fields, "bytes");
    double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number > LARGEST_VALUE || number != floor(number))
        return refuse(from, "bytes", "a count of bytes");
    *bytes = (uint64_t)number;
    json_object_set_new(from.fields, "bytes", json_integer((json_int_t)*bytes));
    return true;
}

static bool read_spread(reader from, const char *side, bench_spread *spread)
{
    if (!read_value(from, side, &spread->median) ||
        !read_value(from, text_format("%s_min", side).text, &spread->low) ||
        !read_value(from, text_format("%s_max", side).text, &spread->high))
        return false;
    return (spread->low <= spread->median && spread->median <= spread->high) ||
           refuse(from, side, "between its _min and its _max");
}

static bool read_baseline(reader from, result_row *row)
{
    const json_t *median = json_object_get(from.fields, "baseline");
    if (is_absent(median) || (json_is_number(median) && json_number_value(median) == 0))
        return true;
    return read_spread(from, "baseline", &row->baseline) && read_value(from, "ratio", &row->ratio);
}

static bool read_row(reader from, result_row *row)
{
    return read_name(from, "case", &row->name) && read_name(from, "unit", &row->unit) &&
           read_optional_text(from, "variant", &row->variant) &&
           read_optional_text(from, "from", &row->from) &&
           read_optional_text(from, "to", &row->to) &&
           read_optional_text(from, "baseline_name", &row->baseline_name) &&
           read_bytes(from, &row->bytes) && read_spread(from, "ferry", &row->ferry) &&
           read_baseline(from, row);
}

/*
 * One run's device stands for another's, and so does the other end of its relay. In a case that
 * takes all devices, each stands for the one with its number.
 */
static short_text role_of(const record *run, const result_row *row, const char *end)
{
    const bench_case *known = bench_find_case(row->name);
    const char *number = strchr(end, ':');
    if (known && known->whole_machine && number)
        return text_format("%s", number);
    if (!number)
        return text_format("%s", end);
    if (strcmp(end, text_at(run->machine, "device")) == 0)
        return text_format(":own");
    return text_format("%.*s:", (int)(number - end), end);
}

static char *identity_of(const record *run, const result_row *row)
{
    char *identity = NULL;
    int length =
        asprintf(&identity, "%" PRIu64 "\n%s\n%s\n%s\n%s\n%s", row->bytes, row->name, row->variant,
                 row->unit, role_of(run, row, row->from).text, role_of(run, row, row->to).text);
    return length < 0 ? NULL : identity;
}

bool record_add(record *run, json_t *fields, short_text *problem)
{
    result_row row = {.fields = fields};
    if (run->row_count == MAX_ROWS) {
        *problem = text_format("a run has at most %d results", MAX_ROWS);
        return false;
    }
    if (!read_row((reader){fields, problem}, &row))
        return false;
    row.identity = identity_of(run, &row);
    result_row *rows =
        row.identity ? reallocarray(run->rows, run->row_count + 1, sizeof *rows) : NULL;
    if (!rows) {
        free(row.identity);
        *problem = text_format("out of memory");
        return false;
    }
    json_incref(fields);
    run->rows = rows;
    rows[run->row_count++] = row;
    return true;
}

bool is_duration(const result_row *row)
{
    return strcmp(row->unit, "us") == 0;
}

size_t end_of_case(const record *run, size_t first)
{
    size_t end = first;
    while (end < run->row_count && strcmp(run->rows[end].name, run->rows[first].name) == 0)
        end++;
    return end;
}
