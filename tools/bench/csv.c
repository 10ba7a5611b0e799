/* The results of the JSON as RFC 4180 CSV, under the same names. */
#include "tools/bench/outputs.h"
#include "tools/terminal.h"

#include <string.h>

#define END_OF_RECORD "\r\n"

typedef enum origin {
    OF_RESULT,
    OF_MACHINE,
    OF_CHANGE, /* only in a comparison */
    OF_RANK,   /* of the machine too, but only for ranks or several runs */
    ORIGIN_COUNT,
} origin;

typedef struct csv_column {
    const char *key;
    origin source;
} csv_column;

static const csv_column columns[] = {
    {"case", OF_RESULT},         {"variant", OF_RESULT},    {"device", OF_RESULT},
    {"from", OF_RESULT},         {"to", OF_RESULT},         {"bytes", OF_RESULT},
    {"unit", OF_RESULT},         {"ferry", OF_RESULT},      {"ferry_min", OF_RESULT},
    {"ferry_max", OF_RESULT},    {"baseline", OF_RESULT},   {"baseline_min", OF_RESULT},
    {"baseline_max", OF_RESULT}, {"ratio", OF_RESULT},      {"baseline_name", OF_RESULT},
    {"pair_count", OF_RESULT},   {"route", OF_RESULT},      {"engine", OF_RESULT},
    {"name", OF_MACHINE},        {"cpu_model", OF_MACHINE}, {"device_name", OF_MACHINE},
    {"verdict", OF_CHANGE},      {"old_ferry", OF_CHANGE},  {"old_baseline", OF_CHANGE},
    {"old_ratio", OF_CHANGE},    {"speedup", OF_CHANGE},    {"baseline_speedup", OF_CHANGE},
    {"rank", OF_RANK},           {"device_pci", OF_RANK},
};

#define COLUMN_COUNT (sizeof columns / sizeof *columns)

/* A spreadsheet evaluates such text even if it is quoted. */
static bool looks_like_formula(const char *text)
{
    char first = text[strspn(text, " \t\r\n")];
    return first && strchr("=+-@", first);
}

static void print_text(const char *text)
{
    const char *quote = strpbrk(text, "\",;\t\r\n") ? "\"" : "";
    printf("%s%s", quote, looks_like_formula(text) ? "'" : "");
    for (; *text; text++) {
        if (*text == '"')
            putchar('"');
        putchar(*text);
    }
    fputs(quote, stdout);
}

static void print_value(const json_t *value)
{
    if (json_is_string(value))
        print_text(json_string_value(value));
    else if (json_is_integer(value))
        printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        printf("%.9g", json_real_value(value));
}

static void print_header(const bool shown[ORIGIN_COUNT])
{
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        origin source = columns[i].source;
        if (shown[source])
            printf("%s%s%s", i ? "," : "",
                   source == OF_MACHINE || source == OF_RANK ? "machine_" : "", columns[i].key);
    }
    fputs(END_OF_RECORD, stdout);
}

static void print_records(const json_t *results, const json_t *machine,
                          const bool shown[ORIGIN_COUNT])
{
    for (size_t row = 0; row < json_array_size(results); row++) {
        const json_t *result = json_array_get(results, row);
        const json_t *sources[] = {[OF_RESULT] = result,
                                   [OF_MACHINE] = machine,
                                   [OF_CHANGE] = json_object_get(result, "change"),
                                   [OF_RANK] = machine};
        for (size_t i = 0; i < COLUMN_COUNT; i++) {
            if (!shown[columns[i].source])
                continue;
            fputs(i ? "," : "", stdout);
            print_value(json_object_get(sources[columns[i].source], columns[i].key));
        }
        fputs(END_OF_RECORD, stdout);
    }
}

bool print_csv(json_t *document)
{
    if (!document)
        return report_error("out of memory");
    const json_t *runs = json_object_get(document, "runs");
    for (size_t i = 0; i < (runs ? json_array_size(runs) : 1); i++) {
        const json_t *run = runs ? json_array_get(runs, i) : document;
        const json_t *machine = json_object_get(run, "machine");
        const json_t *compared = json_object_get(run, "comparison");
        const bool shown[] = {[OF_RESULT] = true,
                              [OF_MACHINE] = true,
                              [OF_CHANGE] = json_is_object(compared),
                              [OF_RANK] = runs || json_is_number(json_object_get(machine, "rank"))};
        if (i == 0)
            print_header(shown);
        print_records(json_object_get(run, "results"), machine, shown);
        print_records(json_object_get(compared, "vanished"), machine, shown);
    }
    json_decref(document);
    return true;
}
