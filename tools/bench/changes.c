/* A comparison, for a person: the rows that changed, the worst first. */
#include "tools/bench/labels.h"
#include "tools/bench/outputs.h"
#include "tools/size.h"
#include "tools/table.h"
#include "tools/terminal.h"

enum {
    RESULT_COLUMNS = 60,
    UNIT_COLUMNS = 16,
};

void print_differences(FILE *stream, const comparison *found)
{
    for (const char *const *key = found->differences; *key; key++) {
        phrase note =
            phrase_of("The machines differ: %s was %s, and is %s", *key,
                      machine_field(found->old, *key).text, machine_field(found->now, *key).text);
        print_tamed(stream, note.text);
        fputc('\n', stream);
    }
    if (found->now->quick != found->old->quick)
        fputs("Only one of the runs is a quick one.\n", stream);
}

static phrase speed_label(double speedup)
{
    if (speedup == 0)
        return phrase_of("-");
    return speedup < 10 ? phrase_of("%+.0f%%", 100 * (speedup - 1))
                        : phrase_of("%sx", figure(speedup).text);
}

static void add_change(table *rows, const change *pair)
{
    const result_row *row = pair->now ? pair->now : pair->old;
    if (!row)
        return;
    phrase result = phrase_of("%s", row->name);
    phrase_add(&result, ", ", "%s", way_label(row).text);
    table_add(rows, "%s", verdict_name(pair->verdict));
    table_add(rows, "%s", tamed(result.text, RESULT_COLUMNS).text);
    table_add(rows, "%s", row->bytes ? format_size(row->bytes).text : "-");
    table_add(rows, "%s", pair->old ? figure(pair->old->ferry.median).text : "-");
    table_add(rows, "%s", pair->now ? figure(pair->now->ferry.median).text : "-");
    table_add(rows, "%s", tamed(row->unit, UNIT_COLUMNS).text);
    table_add(rows, "%s", speed_label(pair->speedup).text);
    table_add(rows, "%s", speed_label(pair->baseline_speedup).text);
}

static phrase summary_of(const comparison *found)
{
    phrase summary = {""};
    for (change_verdict verdict = 0; verdict < CHANGE_VERDICT_COUNT; verdict++)
        if (found->counts[verdict])
            phrase_add(&summary, ", ", "%zu %s", found->counts[verdict], verdict_name(verdict));
    return summary;
}

bool print_changes(const comparison *found)
{
    static const table_column columns[] = {
        {"VERDICT", false}, {"RESULT", false}, {"SIZE", true},     {"OLD", true}, {"NOW", true},
        {"UNIT", false},    {"SPEED", true},   {"BASELINE", true}, {0},
    };
    fputs("\nCompared with ", stdout);
    print_tamed(stdout, found->path);
    printf(": %s\n", summary_of(found).text);
    print_differences(stdout, found);
    table rows = {.columns = columns};
    for (change_verdict verdict = 0; verdict < CHANGE_UNCHANGED; verdict++)
        for (size_t i = 0; i < found->change_count; i++)
            if (found->changes[i].verdict == verdict)
                add_change(&rows, &found->changes[i]);
    return table_finish(&rows);
}
