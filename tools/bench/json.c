/* Runs and their comparisons as one JSON object. */
#include "tools/json.h"
#include "tools/bench/outputs.h"

#include <string.h>

static json_t *field_or_null(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return value ? json_incref(value) : json_null();
}

static json_t *change_json(const change *pair)
{
    const result_row *old = pair->old;
    return json_object_of((json_field[]){
        {"verdict", json_text(verdict_name(pair->verdict))},
        {"old_ferry", json_measure(old ? old->ferry.median : 0)},
        {"old_baseline", json_measure(old ? old->baseline.median : 0)},
        {"old_ratio", json_measure(old ? old->ratio : 0)},
        {"speedup", json_measure(pair->speedup)},
        {"baseline_speedup", json_measure(pair->baseline_speedup)},
        {0},
    });
}

/* A saved result may carry the change of an earlier comparison, which no longer applies. */
static json_t *result_json(const result_row *row, const change *pair)
{
    json_t *fields = json_copy(row->fields);
    if (json_object_set_new(fields, "change", pair ? change_json(pair) : json_null()) != 0) {
        json_decref(fields);
        return NULL;
    }
    return fields;
}

static json_t *vanished_json(const change *pair)
{
    const json_t *old = pair->old->fields;
    return json_object_of((json_field[]){
        {"case", field_or_null(old, "case")},
        {"variant", field_or_null(old, "variant")},
        {"from", field_or_null(old, "from")},
        {"to", field_or_null(old, "to")},
        {"bytes", field_or_null(old, "bytes")},
        {"unit", field_or_null(old, "unit")},
        {"change", change_json(pair)},
        {0},
    });
}

static json_t *suspects_on(const record *run, json_t *suspects)
{
    json_t *own = json_array();
    for (size_t i = 0; i < json_array_size(suspects); i++) {
        json_t *suspect = json_array_get(suspects, i);
        if (strcmp(text_at(suspect, "machine"), text_at(run->machine, "name")) == 0)
            json_push(&own, json_incref(suspect));
    }
    return own;
}

static json_t *comparison_json(const comparison *found, json_t *suspects)
{
    json_t *differences = json_array(), *vanished = json_array();
    for (const char *const *key = found->differences; *key; key++)
        json_push(&differences, json_text(*key));
    for (size_t i = found->now->row_count; i < found->change_count; i++)
        json_push(&vanished, vanished_json(&found->changes[i]));
    return json_object_of((json_field[]){
        {"file", json_text(found->path)},
        {"machine", json_incref(found->old->machine)},
        {"differences", differences},
        {"match_count", json_integer((json_int_t)count_matches(found))},
        {"regression_count", json_integer((json_int_t)count_regressions(found))},
        {"vanished", vanished},
        {"suspects", suspects_on(found->now, suspects)},
        {0},
    });
}

json_t *run_json(const record *run, const comparison *found, json_t *suspects)
{
    json_t *results = json_array();
    for (size_t i = 0; i < run->row_count; i++)
        json_push(&results, result_json(&run->rows[i], found ? &found->changes[i] : NULL));
    return json_object_of((json_field[]){
        {"machine", json_incref(run->machine)},
        {"quick", json_boolean(run->quick)},
        {"results", results},
        {"skipped", json_incref(run->skipped)},
        {"failed", json_incref(run->failed)},
        {"comparison", found ? comparison_json(found, suspects) : json_null()},
        {0},
    });
}

json_t *runs_json(const run_list *list, const comparison *found, json_t *suspects)
{
    if (list->count == 1)
        return run_json(list->runs, found, suspects);
    json_t *runs = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_push(&runs, run_json(&list->runs[i], found ? &found[i] : NULL, suspects));
    return json_object_of((json_field[]){
        {"runs", runs},
        {"suspects", found ? json_incref(suspects) : json_null()},
        {0},
    });
}
