/* The table. Its columns have fixed widths, since it is printed before all rows are known. */
#include "tools/bench/labels.h"
#include "tools/bench/outputs.h"
#include "tools/size.h"
#include "tools/terminal.h"

#include <math.h>
#include <string.h>

#define FIGURES " %9s %8s %-10s %8s %-10s %7s  %s\n"

enum {
    LINE_COLUMNS = 110,
    ENDS_COLUMNS = 42,
    UNIT_COLUMNS = 16,
};

static void print_labelled(const char *title, short_text text)
{
    printf("%-8s", title);
    print_sanitized(stdout, text.text);
    putchar('\n');
}

void print_heading(const record *run)
{
    print_labelled("Host:", host_summary(run));
    print_labelled("Device:", device_summary(run));
    print_labelled("Ferry:", library_summary(run));
    puts("Medians of alternating repetitions, spread to the lowest and highest. "
         "Above 1x, Ferry is faster.\n");
}

static void print_titles(void)
{
    set_style(stdout, STYLE_BOLD);
    printf("%-*s" FIGURES, ENDS_COLUMNS + 2, "CASE", "SIZE", "FERRY", " SPREAD", "BASELINE",
           " SPREAD", "RATIO", "UNIT");
    set_style(stdout, STYLE_PLAIN);
}

static short_text spread_label(bench_spread spread)
{
    double below = 100 * (1 - spread.low / spread.median), above = spread.high / spread.median;
    short_text rise = above < 2 ? text_format("+%.0f%%", 100 * (above - 1))
                                : text_format("x%.*f", above < 9.95, above);
    return text_format("%4s %s", text_format("-%.0f%%", fmin(below, 99)).text, rise.text);
}

/* A long label takes a line of its own rather than lose its end or shift the figures. */
static void print_ends(const result_row *row)
{
    short_text ends = sanitized(ends_label(row).text, LINE_COLUMNS - 2);
    size_t columns = columns_of(ends.text);
    if (columns > ENDS_COLUMNS)
        printf("  %s\n  %*s", ends.text, ENDS_COLUMNS, "");
    else
        printf("  %s%*s", ends.text, (int)(ENDS_COLUMNS - columns), "");
}

static void print_row(const result_row *row)
{
    bool has_baseline = row->ratio > 0;
    print_ends(row);
    printf(FIGURES, row->bytes ? format_size(row->bytes).text : "-", figure(row->ferry.median).text,
           spread_label(row->ferry).text, has_baseline ? figure(row->baseline.median).text : "-",
           has_baseline ? spread_label(row->baseline).text : "", ratio_label(row).text,
           sanitized(row->unit, UNIT_COLUMNS).text);
}

static bool has_same_baseline(const result_row *row, const result_row *other)
{
    return (row->ratio > 0) == (other->ratio > 0) &&
           strcmp(row->baseline_name, other->baseline_name) == 0;
}

static bool differs_only_in_size(const result_row *row, const result_row *other)
{
    return has_same_baseline(row, other) && strcmp(row->variant, other->variant) == 0 &&
           strcmp(row->from, other->from) == 0 && strcmp(row->to, other->to) == 0;
}

static bool is_first_of_its_kind(const result_row *rows, size_t index,
                                 bool (*alike)(const result_row *, const result_row *))
{
    for (size_t i = 0; i < index; i++)
        if (alike(&rows[i], &rows[index]))
            return false;
    return true;
}

/* Prints the first row and those that differ from it only in size, which need not be adjacent. */
static void print_sizes(const result_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (differs_only_in_size(&rows[i], rows))
            print_row(&rows[i]);
}

/* Prints the rows that have the same baseline as the first. */
static void print_group(const result_row *rows, size_t count)
{
    short_text name = sanitized(rows->name, ENDS_COLUMNS);
    set_style(stdout, STYLE_BOLD);
    fputs(name.text, stdout);
    set_style(stdout, STYLE_PLAIN);
    printf(", %s\n",
           sanitized(baseline_label(rows).text, LINE_COLUMNS - 2 - columns_of(name.text)).text);
    for (size_t i = 0; i < count; i++)
        if (has_same_baseline(&rows[i], rows) &&
            is_first_of_its_kind(rows, i, differs_only_in_size))
            print_sizes(&rows[i], count - i);
}

static bool print_case(const result_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_first_of_its_kind(rows, i, has_same_baseline))
            print_group(&rows[i], count - i);
    return print_matrices(rows, count);
}

bool print_cases(const record *run, size_t first)
{
    if (first == 0 && run->row_count)
        print_titles();
    for (size_t end; first < run->row_count; first = end) {
        end = end_of_case(run, first);
        if (!print_case(&run->rows[first], end - first))
            return false;
    }
    return true;
}

void print_skips(FILE *stream, const record *run)
{
    for (size_t i = 0; i < json_array_size(run->skipped); i++) {
        const json_t *skip = json_array_get(run->skipped, i);
        print_sanitized(stream, text_at(skip, "case"));
        fputs(" was skipped", stream);
        if (stream == stderr && rank_of(run) >= 0)
            print_sanitized(stream, text_format(" on %s", run_label(run).text).text);
        fputs(": ", stream);
        print_sanitized(stream, text_at(skip, "reason"));
        fputc('\n', stream);
    }
}

void report_failed_case(const record *among_others, const char *name, const char *reason)
{
    if (among_others)
        report_error("%s failed on %s: %s", name, run_label(among_others).text, reason);
    else
        report_error("%s failed: %s", name, reason);
}
