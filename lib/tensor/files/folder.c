/* Choosing the files of a checkpoint from its folder. */
#include "tensor/files/archive.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define SHARD_DIGITS 5

/* A path that ends like -00001-of-00003.safetensors. */
typedef struct shard_name {
    text before, after; /* its own number */
    uint64_t number, total;
} shard_name;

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
    names_sort_distinct(paths);
    return status == FERRY_OK ? arena_check(memory) : status;
}

static bool take_digits(text *rest, uint64_t *number)
{
    text digits = {rest->start, SHARD_DIGITS};
    *rest = (text){rest->start + SHARD_DIGITS, rest->length - SHARD_DIGITS};
    return text_number(digits, 10, UINT32_MAX, number);
}

static bool parse_shard_name(const char *path, shard_name *name)
{
    const size_t length = strlen(path), ending = strlen("-00001-of-00003.safetensors");
    if (length < ending)
        return false;
    text rest = {path + length - ending, ending};
    name->before = (text){path, length - ending + 1};
    name->after = text_of(rest.start + 1 + SHARD_DIGITS);
    return text_skip(&rest, "-") && take_digits(&rest, &name->number) && text_skip(&rest, "-of-") &&
           take_digits(&rest, &name->total);
}

static const char *sibling_of(const shard_name *name, uint64_t number, arena *memory)
{
    return arena_text(memory, "%.*s%0*" PRIu64 "%s", (int)name->before.length, name->before.start,
                      SHARD_DIGITS, number, name->after.start);
}

/* Without an index, only the numbers in the names show that a shard is absent. */
static ferry_status check_neighbours(const char *folder, const char *path, const name_list *paths,
                                     arena *memory)
{
    shard_name name;
    if (!parse_shard_name(path, &name))
        return FERRY_OK;
    /* Some writers count from 0, and then end one short. */
    bool from_zero = names_contain(paths, sibling_of(&name, 0, memory));
    const uint64_t neighbours[] = {name.number - 1, name.number + 1};
    for (size_t i = 0; i < COUNT_OF(neighbours); i++) {
        if (!neighbours[i] || neighbours[i] > name.total - (from_zero && name.total))
            continue;
        const char *neighbour = sibling_of(&name, neighbours[i], memory);
        TRY(arena_check(memory));
        if (!names_contain(paths, neighbour))
            return fail_system(FERRY_FILE_NOT_FOUND, NULL, ENOENT, folder,
                               "%s is incomplete: it lacks the shard %s", folder, neighbour);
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
        TRY(check_neighbours(path, *each, paths, &archive->found.memory));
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
