#include "tools/bench/median.h"

#include "tools/bench/labels.h"
#include "tools/terminal.h"

#include <stdlib.h>
#include <string.h>

static json_t *commonest(const run_list *all, const char *key)
{
    json_t *counts = json_object(), *best = NULL;
    json_int_t most = 0;
    for (const record *run = all->runs; run < all->runs + all->count; run++) {
        short_text value = machine_field(run, key);
        json_int_t count = json_integer_value(json_object_get(counts, value.text)) + 1;
        json_object_set_new_nocheck(counts, value.text, json_integer(count));
        if (count > most) {
            most = count;
            best = json_object_get(run->machine, key);
        }
    }
    json_decref(counts);
    return best ? best : json_null();
}

static json_t *typical_machine(const run_list *all)
{
    json_t *machine = json_object();
    for (const record *run = all->runs; run < all->runs + all->count; run++) {
        for (void *at = json_object_iter(run->machine); at;
             at = json_object_iter_next(run->machine, at)) {
            const char *key = json_object_iter_key(at);
            if (!json_object_get(machine, key))
                json_object_set(machine, key, commonest(all, key));
        }
    }
    return machine;
}

static int by_identity_then_speed(const void *left, const void *right)
{
    const result_row *a = *(const result_row *const *)left, *b = *(const result_row *const *)right;
    int order = strcmp(a->identity, b->identity);
    int larger = (a->ferry.median > b->ferry.median) - (a->ferry.median < b->ferry.median);
    return order ? order : is_duration(a) ? -larger : larger;
}

static size_t count_runs_with(const run_list *all, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++)
        count += has_results_of(&all->runs[i], name);
    return count;
}

/*
 * Of two in the middle it takes the faster, so that the slower of two runs is found. A result that
 * most runs of its case lack is left out, or all of those would be said to have lost it.
 */
static bool add_medians(const run_list *all, const result_row **sorted, size_t count,
                        record *median)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && strcmp(sorted[end]->identity, sorted[first]->identity) == 0)
            end++;
        if (2 * (end - first) < count_runs_with(all, sorted[first]->name))
            continue;
        result_row row = *sorted[(first + end) / 2];
        if (!(row.identity = strdup(row.identity)))
            return false;
        json_incref(row.fields);
        median->rows[median->row_count++] = row;
    }
    return true;
}

bool median_of_runs(const run_list *all, record *median)
{
    size_t count = 0, quick = 0;
    for (size_t i = 0; i < all->count; i++) {
        count += all->runs[i].row_count;
        quick += all->runs[i].quick;
    }
    if (!record_open(median, typical_machine(all), 2 * quick > all->count))
        return false;
    const result_row **sorted = calloc(count + 1, sizeof *sorted), **next = sorted;
    median->rows = calloc(count + 1, sizeof *median->rows);
    bool made = sorted && median->rows;
    if (made) {
        for (const record *run = all->runs; run < all->runs + all->count; run++)
            for (size_t i = 0; i < run->row_count; i++)
                *next++ = &run->rows[i];
        qsort(sorted, count, sizeof *sorted, by_identity_then_speed);
        made = add_medians(all, sorted, count, median);
    }
    free(sorted);
    return made || report_error("out of memory");
}
