#include "tools/bench/labels.h"

#include <math.h>
#include <string.h>

phrase figure(double value)
{
    static const char *const suffixes[] = {"", "k", "M", "G", "T", "P"};
    if (value < 1e-4)
        return phrase_of("%.2g", value);
    size_t power = 0;
    if (value >= 9999.5)
        for (; value >= 999.5 && power + 1 < sizeof suffixes / sizeof *suffixes; power++)
            value /= 1000;
    /* What rounds up to the next power of ten takes that power's decimals. */
    int decimals = 2 - (int)floor(log10(value / 0.9995));
    return phrase_of("%.*f%s", decimals > 0 ? decimals : 0, value, suffixes[power]);
}

phrase ratio_label(const result_row *row)
{
    if (row->ratio == 0)
        return phrase_of("-");
    if (row->ratio >= 0.1 && row->ratio < 1)
        return phrase_of("%.2fx", row->ratio);
    return phrase_of("%sx", figure(row->ratio).text);
}

phrase way_label(const result_row *row)
{
    phrase way = phrase_of("%s", row->from);
    phrase_add(&way, " -> ", "%s", row->to);
    phrase_add(&way, ", ", "%s", row->variant);
    return way;
}

phrase baseline_label(const result_row *row)
{
    if (row->ratio == 0)
        return phrase_of("without a baseline");
    return phrase_of("against %s", *row->baseline_name ? row->baseline_name : "the baseline");
}

phrase machine_field(const record *run, const char *key)
{
    const json_t *value = json_object_get(run->machine, key);
    if (json_is_number(value))
        return phrase_of("%g", json_number_value(value));
    return phrase_of("%s", json_is_string(value) ? json_string_value(value) : "unknown");
}

phrase host_summary(const record *run)
{
    phrase label = phrase_of("%s", text_at(run->machine, "name"));
    phrase count = machine_field(run, "cpu_count");
    phrase_add(&label, ", ", "%s, %s CPU%s, Linux %s", machine_field(run, "cpu_model").text,
               count.text, strcmp(count.text, "1") == 0 ? "" : "s",
               machine_field(run, "kernel").text);
    return label;
}

phrase device_summary(const record *run)
{
    return phrase_of("%s, %s (%s)", machine_field(run, "device").text,
                     machine_field(run, "device_name").text,
                     machine_field(run, "device_version").text);
}

phrase library_summary(const record *run)
{
    const char *engine = text_at(run->machine, "engine");
    return phrase_of("%s, engine %s%s", machine_field(run, "ferry_version").text,
                     *engine ? engine : "none",
                     run->quick ? "; a quick run, which says little about speed" : "");
}
