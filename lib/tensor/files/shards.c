/* Checkpoints of several files: by their index, or by their folder. */
#include "tensor/files/archive.h"
#include "tensor/files/json.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

typedef VECTOR(const char *) name_list;

static int by_text(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void sort_distinct(name_list *names)
{
    size_t count = names->count;
    if (count)
        qsort((void *)names->items, count, sizeof *names->items, by_text);
    names->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!i || strcmp(names->items[i], names->items[names->count - 1]) != 0)
            names->items[names->count++] = names->items[i];
}

/* By the name alone: the file may be a link to anywhere, as in a Hugging Face cache. */
static bool stays_in_folder(const char *name)
{
    for (const char *part = name; part; part = strchr(part, '/') ? strchr(part, '/') + 1 : NULL)
        if (!strncmp(part, "..", 2) && (!part[2] || part[2] == '/'))
            return false;
    return name[0] != '/';
}

static ferry_status list_shards(const tensor_file *index, json_t *map, name_list *shards)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (map, name, value) {
        const char *shard = json_string_value(value);
        if (!shard || !shard[0])
            return fail_format(index, "names no file for `%.*s`", NAME_ARGS(name));
        if (!stays_in_folder(shard))
            return fail_format(index, "names the shard \"%.*s\", which is outside its folder",
                               NAME_ARGS(shard));
        TRY(VECTOR_PUSH(shards, shard));
    }
    sort_distinct(shards);
    return FERRY_OK;
}

/* Keeps the tensors that the map puts in this shard, and crosses them off. */
static ferry_status add_shard(ferry_archive *archive, const tensor_file *index, json_t *map,
                              const char *shard)
{
    listing *found = &archive->found;
    const char *slash = strrchr(index->path, '/');
    int folder_length = slash ? (int)(slash + 1 - index->path) : 0;
    size_t kept = found->tensors.count;
    TRY(archive_add_file(
        archive, arena_text(&found->memory, "%.*s%s", folder_length, index->path, shard), false));
    for (size_t i = kept; i < found->tensors.count; i++) {
        const char *name = found->tensors.items[i].entry.name;
        const char *mapped = json_string_value(json_object_get(map, name));
        if (mapped && !strcmp(mapped, shard)) {
            json_object_del(map, name);
            found->tensors.items[kept++] = found->tensors.items[i];
        }
    }
    found->tensors.count = kept;
    return FERRY_OK;
}

static ferry_status follow_index(ferry_archive *archive, const tensor_file *index, json_t *object,
                                 json_t *unfound, name_list *shards)
{
    json_t *map = json_object_get(object, "weight_map");
    if (!json_is_object(map))
        return fail_format(index, "is JSON, but no checkpoint's index: it has no weight_map");
    if (json_object_update(unfound, map))
        return fail_no_memory();
    TRY(json_list_metadata(index, json_object_get(object, "metadata"), &archive->found));
    TRY(list_shards(index, map, shards));
    VECTOR_EACH (shard, shards)
        TRY(add_shard(archive, index, unfound, *shard));
    void *missing = json_object_iter(unfound);
    if (missing)
        return fail_format(index, "puts `%.*s` in %.*s, which lacks it",
                           NAME_ARGS(json_object_iter_key(missing)),
                           NAME_ARGS(json_string_value(json_object_iter_value(missing))));
    return FERRY_OK;
}

ferry_status archive_add_index(ferry_archive *archive, const tensor_file *index, text source)
{
    json_t *object = NULL;
    TRY(json_parse_object(index, source, &object));
    json_t *unfound = json_object();
    name_list shards = {0};
    ferry_status status = follow_index(archive, index, object, unfound, &shards);
    VECTOR_FREE(&shards);
    json_decref(unfound);
    json_decref(object);
    return status;
}

static bool ends_with(const char *name, const char *suffix)
{
    size_t length = strlen(name), tail = strlen(suffix);
    return length >= tail && text_is(text_of(name + length - tail), suffix);
}

/* Hidden files are left out: drafts, and what macOS puts beside each file. */
static ferry_status list_folder(const char *path, const char *suffix, arena *memory,
                                name_list *paths)
{
    DIR *folder = opendir(path);
    if (!folder)
        return fail_system(FERRY_FILE_ERROR, "opendir", errno, path, "cannot list %s", path);
    const char *slash = ends_with(path, "/") ? "" : "/";
    ferry_status status = FERRY_OK;
    for (const struct dirent *each; status == FERRY_OK && (errno = 0, each = readdir(folder));)
        if (each->d_name[0] != '.' && ends_with(each->d_name, suffix))
            status = VECTOR_PUSH(paths, arena_text(memory, "%s%s%s", path, slash, each->d_name));
    if (status == FERRY_OK && errno) /* or half a checkpoint would pass for all of it */
        status = fail_system(FERRY_FILE_ERROR, "readdir", errno, path, "cannot list %s", path);
    closedir(folder);
    sort_distinct(paths);
    return status == FERRY_OK ? arena_check(memory) : status;
}

/* Without an index, only names like model-00001-of-00003.safetensors show that a shard is absent.
 */
static ferry_status check_siblings(const tensor_file *folder, const char *path,
                                   const name_list *paths, arena *memory)
{
    static const char ending[] = "-00001-of-00003.safetensors";
    size_t length = strlen(path), stem = length - min_size(length, strlen(ending));
    char own[6], all[6];
    if (sscanf(path + stem, "-%5[0-9]-of-%5[0-9].", own, all) != 2 ||
        strlen(own) + strlen(all) != 10)
        return FERRY_OK;
    long number = strtol(own, NULL, 10), last = strtol(all, NULL, 10);
    for (long each = number - 1; each <= number + 1; each++) {
        const char *sibling =
            arena_text(memory, "%.*s-%05ld%s", (int)stem, path, each, strstr(path + stem, "-of-"));
        /* Some writers count from 0, and then end one short. */
        bool may_end_here = each == last && number < last && strstr(paths->items[0], "-00000-of-");
        if (each >= 1 && each <= last && !may_end_here &&
            !bsearch((const void *)&sibling, (const void *)paths->items, paths->count,
                     sizeof sibling, by_text))
            return fail_system(FERRY_FILE_NOT_FOUND, NULL, ENOENT, folder->path,
                               "%s is incomplete: it lacks the shard %s", folder->path, sibling);
    }
    return FERRY_OK;
}

static ferry_status add_first_kind(ferry_archive *archive, const char *path, name_list *paths)
{
    static const char *const kinds[] = {".safetensors.index.json", ".safetensors", ".npy",
                                        ".index.json"};
    size_t kind = 0;
    for (; kind < COUNT_OF(kinds) && !paths->count; kind++)
        TRY(list_folder(path, kinds[kind], &archive->found.memory, paths));
    const tensor_file folder = {.path = path};
    bool indexed = ends_with(kinds[kind - 1], ".json");
    if (!paths->count)
        return fail_format(&folder, "is a folder with no *.index.json, *.safetensors or *.npy");
    if (indexed && paths->count > 1)
        return fail_format(&folder, "has several indexes, such as %s and %s; open one of them",
                           paths->items[0], paths->items[1]);
    VECTOR_EACH (each, paths)
        TRY(check_siblings(&folder, *each, paths, &archive->found.memory));
    VECTOR_EACH (each, paths)
        TRY(archive_add_file(archive, *each, indexed));
    return FERRY_OK;
}

ferry_status archive_add_folder(ferry_archive *archive, const char *path)
{
    name_list paths = {0};
    ferry_status status = add_first_kind(archive, path, &paths);
    VECTOR_FREE(&paths);
    return status;
}
