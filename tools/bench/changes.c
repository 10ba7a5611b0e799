/* Comparisons, for a person: the rows that changed, the worst first, and what would explain them.
 */
#include "tools/bench/labels.h"
#include "tools/bench/outputs.h"
#include "tools/size.h"
#include "tools/table.h"
#include "tools/terminal.h"

enum {
    RUN_COLUMNS = 80,
    RESULT_COLUMNS = 60,
    UNIT_COLUMNS = 16,
};

void print_differences(FILE *stream, const comparison *found, size_t count)
{
    for (const comparison *run = found; run < found + count; run++) {
        short_text who = count > 1 ? text_format("%s differs", run_label(run->now).text)
                                   : text_format("The machines differ");
        for (const char *const *key = run->differences; *key; key++) {
            short_text note =
                text_format("%s: %s was %s, and is %s", who.text, *key,
                            machine_field(run->old, *key).text, machine_field(run->now, *key).text);
            print_sanitized(stream, note.text);
            fputc('\n', stream);
        }
        if (run->now->quick != run->old->quick) {
            print_sanitized(stream, count > 1 ? text_format("%s: ", who.text).text : "");
            fputs("Only one of the runs is a quick one.\n", stream);
        }
    }
}

static short_text speed_label(double speedup)
{
    if (speedup == 0)
        return text_format("-");
    return speedup < 10 ? text_format("%+.0f%%", 100 * (speedup - 1))
                        : text_format("%sx", figure(speedup).text);
}

static void add_change(table *rows, const change *pair)
{
    const result_row *row = pair->now ? pair->now : pair->old;
    if (!row)
        return;
    short_text result = text_format("%s", row->name);
    text_append(&result, ", ", "%s", ends_label(row).text);
    table_add(rows, "%s", verdict_name(pair->verdict));
    table_add(rows, "%s", sanitized(result.text, RESULT_COLUMNS).text);
    table_add(rows, "%s", row->bytes ? format_size(row->bytes).text : "-");
    table_add(rows, "%s", pair->old ? figure(pair->old->ferry.median).text : "-");
    table_add(rows, "%s", pair->now ? figure(pair->now->ferry.median).text : "-");
    table_add(rows, "%s", sanitized(row->unit, UNIT_COLUMNS).text);
    table_add(rows, "%s", speed_label(pair->speedup).text);
    table_add(rows, "%s", speed_label(pair->baseline_speedup).text);
}

static short_text summary_of(const comparison *found, size_t count)
{
    short_text summary = {""};
    for (change_verdict verdict = 0; verdict < CHANGE_VERDICT_COUNT; verdict++) {
        size_t total = 0;
        for (size_t i = 0; i < count; i++)
            total += found[i].counts[verdict];
        if (total)
            text_append(&summary, ", ", "%zu %s", total, verdict_name(verdict));
    }
    return summary;
}

static void add_changes(table *rows, const comparison *run, bool among_many)
{
    for (change_verdict verdict = 0; verdict < CHANGE_UNCHANGED; verdict++) {
        if (among_many && !is_regression(verdict) && verdict != CHANGE_VANISHED)
            continue;
        for (const change *pair = run->changes; pair < run->changes + run->change_count; pair++) {
            if (pair->verdict != verdict)
                continue;
            if (among_many)
                table_add(rows, "%s", sanitized(run_label(run->now).text, RUN_COLUMNS).text);
            add_change(rows, pair);
        }
    }
}

bool print_changes(const comparison *found, size_t count, size_t old_count)
{
    static const table_column columns[] = {
        {"RUN", false}, {"VERDICT", false}, {"RESULT", false}, {"SIZE", true},     {"OLD", true},
        {"NOW", true},  {"UNIT", false},    {"SPEED", true},   {"BASELINE", true}, {0},
    };
    printf("\nCompared %swith ", count > 1 ? text_format("%zu runs ", count).text : "");
    if (old_count > 1)
        printf("the %s of %zu in ", old_count == 2 ? "faster" : "median", old_count);
    print_sanitized(stdout, found->path);
    printf(": %s\n", summary_of(found, count).text);
    print_differences(stdout, found, count);
    table rows = {.columns = count > 1 ? columns : columns + 1};
    for (size_t i = 0; i < count; i++)
        add_changes(&rows, &found[i], count > 1);
    return table_finish(&rows);
}

static short_text devices_label(const json_t *devices)
{
    short_text label = {""};
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        text_append(&label, " - ", "%s", text_at(device, "selector"));
        text_append(&label, " at ", "%s", text_at(device, "pci"));
    }
    return label;
}

bool print_suspects(const json_t *suspects)
{
    static const table_column columns[] = {
        {"SLOW", false}, {"MACHINE", false}, {"DEVICES", false}, {"WORST", true}, {0}};
    table rows = {.columns = columns};
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        const json_t *suspect = json_array_get(suspects, i);
        short_text devices = devices_label(json_object_get(suspect, "devices"));
        table_add(&rows, "%s", text_at(suspect, "kind"));
        table_add(&rows, "%s", sanitized(text_at(suspect, "machine"), RUN_COLUMNS).text);
        table_add(&rows, "%s", *devices.text ? sanitized(devices.text, RUN_COLUMNS).text : "-");
        table_add(&rows, "%s",
                  speed_label(json_number_value(json_object_get(suspect, "speedup"))).text);
    }
    fputs(json_array_size(suspects) ? "\n" : "", stdout);
    return table_finish(&rows);
}
