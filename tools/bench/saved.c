/* Loads the runs that --json or --save saved. */
#include "tools/bench/json_file.h"
#include "tools/bench/sources.h"
#include "tools/json.h"
#include "tools/terminal.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static bool has_part(const char *path, bool has, const char *part)
{
    return has ||
           report_error("'%s' is not from 'ferry bench': it has no %s" SAVE_REMEDY, path, part);
}

static bool check_schema(const char *path, const json_t *document)
{
    const json_t *schema = json_object_get(document, "schema");
    return has_part(path, json_is_number(schema), "\"schema\" number") &&
           (json_number_value(schema) == SCHEMA_VERSION ||
            report_error("'%s' has schema %g, not %d; read it with the Ferry that wrote it", path,
                         json_number_value(schema), SCHEMA_VERSION));
}

static bool take_results(const bench_request *asked, const char *path, const json_t *results,
                         record *run)
{
    for (size_t i = 0; i < json_array_size(results); i++) {
        json_t *fields = json_array_get(results, i);
        short_text problem;
        if (wants_case(asked, text_at(fields, "case")) && !record_add(run, fields, &problem))
            return report_error("'%s', result %zu: %s" SAVE_REMEDY, path, i + 1, problem.text);
    }
    return true;
}

static bool take_reasons(const bench_request *asked, const json_t *saved, json_t *kept)
{
    for (size_t i = 0; i < json_array_size(saved); i++) {
        json_t *entry = json_array_get(saved, i);
        if (wants_case(asked, text_at(entry, "case")) && json_array_append(kept, entry) != 0)
            return report_error("out of memory");
    }
    return true;
}

static bool take_run(const bench_request *asked, const char *path, const json_t *saved,
                     run_list *list)
{
    json_t *machine = json_object_get(saved, "machine"),
           *results = json_object_get(saved, "results");
    if (!has_part(path, json_is_array(results), "\"results\" array") ||
        !has_part(path, json_is_object(machine), "\"machine\" object"))
        return false;
    record *run = run_list_add(list);
    return run &&
           record_open(run, json_incref(machine), json_is_true(json_object_get(saved, "quick"))) &&
           take_results(asked, path, results, run) &&
           take_reasons(asked, json_object_get(saved, "skipped"), run->skipped) &&
           take_reasons(asked, json_object_get(saved, "failed"), run->failed);
}

bool take_runs(const bench_request *asked, const char *path, json_t *document, run_list *list)
{
    const json_t *runs = json_object_get(document, "runs");
    size_t count = json_array_size(runs);
    bool taken = check_schema(path, document) && (count || take_run(asked, path, document, list));
    for (size_t i = 0; taken && i < count; i++)
        taken = take_run(asked, path, json_array_get(runs, i), list);
    json_decref(document);
    return taken;
}

static bool load_file(const bench_request *asked, const char *path, run_list *list)
{
    json_t *document = read_json_file(path);
    return document && take_runs(asked, path, document, list);
}

static int is_json(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');
    return entry->d_name[0] != '.' && suffix && strcmp(suffix, ".json") == 0;
}

static bool load_entry(const bench_request *asked, const char *directory, const char *name,
                       run_list *list)
{
    char *path = NULL;
    if (asprintf(&path, "%s/%s", directory, name) < 0)
        return report_error("out of memory");
    bool loaded = load_file(asked, path, list);
    free(path);
    return loaded;
}

static bool load_directory(const bench_request *asked, const char *path, run_list *list)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_json, versionsort);
    if (count < 0)
        return report_file_error("read", path);
    bool loaded = count || report_error("the directory '%s' has no .json file; fill it with "
                                        "'ferry bench --save'",
                                        path);
    for (int i = 0; i < count; i++) {
        loaded = loaded && load_entry(asked, path, entries[i]->d_name, list);
        free(entries[i]);
    }
    free(entries);
    return loaded;
}

static int by_machine_then_rank(const void *left, const void *right)
{
    const record *a = left, *b = right;
    int order = strverscmp(text_at(a->machine, "name"), text_at(b->machine, "name"));
    return order ? order : (int)(rank_of(a) - rank_of(b));
}

bool load_runs(const bench_request *asked, const char *path, run_list *list)
{
    struct stat facts;
    bool is_directory = strcmp(path, "-") != 0 && stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
    if (!(is_directory ? load_directory(asked, path, list) : load_file(asked, path, list)))
        return false;
    qsort(list->runs, list->count, sizeof *list->runs, by_machine_then_rank);
    return true;
}
