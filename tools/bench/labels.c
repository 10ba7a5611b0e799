#include "tools/bench/labels.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

short_text figure(double value)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T", "P"};
    if (value < 1e-4)
        return text_format("%.2g", value);
    size_t power = 0;
    if (value >= 9999.5)
        for (; value >= 999.5 && power + 1 < sizeof suffixes / sizeof *suffixes; power++)
            value /= 1000;
    /* What rounds up to the next power of ten takes that power's decimals. */
    int decimals = 2 - (int)floor(log10(value / 0.9995));
    return text_format("%.*f%s", decimals > 0 ? decimals : 0, value, suffixes[power]);
}

short_text ratio_label(const result_row *row)
{
    if (row->ratio == 0)
        return text_format("-");
    if (row->ratio >= 0.1 && row->ratio < 1)
        return text_format("%.2fx", row->ratio);
    return text_format("%sx", figure(row->ratio).text);
}

short_text ends_label(const result_row *row)
{
    short_text ends = text_format("%s", row->from);
    text_append(&ends, " -> ", "%s", row->to);
    text_append(&ends, ", ", "%s", row->variant);
    return ends;
}

short_text baseline_label(const result_row *row)
{
    if (row->ratio == 0)
        return text_format("without a baseline");
    return text_format("against %s", *row->baseline_name ? row->baseline_name : "the baseline");
}

short_text machine_field(const record *run, const char *key)
{
    const json_t *value = json_object_get(run->machine, key);
    if (json_is_number(value))
        return text_format("%g", json_number_value(value));
    return text_format("%s", json_is_string(value) ? json_string_value(value) : "unknown");
}

short_text run_label(const record *run)
{
    short_text label = text_format("%s", text_at(run->machine, "name"));
    if (rank_of(run) >= 0)
        text_append(&label, " ", "rank %ld", rank_of(run));
    return label;
}

short_text run_file_label(const record *run)
{
    short_text label = text_format("%s", text_at(run->machine, "name"));
    for (char *at = label.text; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == label.text || !strchr("-.", *at)))
            *at = '_';
    if (rank_of(run) >= 0)
        text_append(&label, ".", "rank%ld", rank_of(run));
    return label;
}

short_text host_summary(const record *run)
{
    short_text label = run_label(run);
    if (rank_of(run) >= 0)
        text_append(&label, " ", "(%s at once)", machine_field(run, "rank_count").text);
    short_text count = machine_field(run, "cpu_count");
    text_append(&label, ", ", "%s, %s CPU%s, Linux %s", machine_field(run, "cpu_model").text,
                count.text, strcmp(count.text, "1") == 0 ? "" : "s",
                machine_field(run, "kernel").text);
    return label;
}

short_text device_summary(const record *run)
{
    return text_format("%s, %s (%s)", machine_field(run, "device").text,
                       machine_field(run, "device_name").text,
                       machine_field(run, "device_version").text);
}

short_text library_summary(const record *run)
{
    const char *engine = text_at(run->machine, "engine");
    return text_format("%s, engine %s%s", machine_field(run, "ferry_version").text,
                       *engine ? engine : "none",
                       run->quick ? "; a quick run, which says little about speed" : "");
}
