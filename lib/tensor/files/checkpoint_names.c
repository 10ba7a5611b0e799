#include "tensor/files/checkpoint_names.h"

#include "tensor/files/file_names.h"
#include "tensor/files/json.h"

#include <ferry/file.h>
#include <inttypes.h>
#include <string.h>

#define ENDING ".safetensors"

bool is_checkpoint_path(const char *path)
{
    const char *name = basename(path);
    return strlen(name) > strlen(ENDING) && !strcmp(name + strlen(name) - strlen(ENDING), ENDING);
}

ferry_status checkpoint_names_make(checkpoint_names *names, arena *memory, const char *path,
                                   uint64_t save_id)
{
    if (!is_checkpoint_path(path) || !is_utf8(basename(path)))
        return fail_system(
            FERRY_INVALID_ARGUMENT, NULL, 0, path,
            "%s does not name a checkpoint's files, as DIRECTORY/model" ENDING " would", path);
    const char *absolute = absolute_path(memory, path), *single = basename(absolute);
    TRY(arena_check(memory));
    *names = (checkpoint_names){
        .directory = arena_text(memory, "%.*s", (int)(single - absolute), absolute),
        .single = single,
        .stem = arena_text(memory, "%.*s", (int)(strlen(single) - strlen(ENDING)), single),
        .index = arena_text(memory, "%s" INDEX_ENDING, single),
        .any_save = arena_text(memory, ".%s.save-", single),
        .own_save = arena_text(memory, ".%s.save-%016" PRIx64 "-", single, save_id)};
    return arena_check(memory);
}

/* transformers tells a shard's format by its ending, so the hidden name has that too. */
const char *shard_name(const checkpoint_names *names, arena *memory, size_t shard, bool hidden)
{
    return hidden ? arena_text(memory, "%s%05zu" ENDING, names->own_save, shard + 1)
                  : arena_text(memory, "%s-%05zu-of-%05zu" ENDING, names->stem, shard + 1,
                               names->shard_count);
}

const char *rank_mark_name(const checkpoint_names *names, arena *memory, unsigned rank)
{
    return arena_text(memory, "%srank-%u", names->own_save, rank);
}

const char *checkpoint_path(const checkpoint_names *names, arena *memory, const char *name)
{
    return name[0] ? arena_text(memory, "%s%s", names->directory, name) : "";
}

bool is_shard_name(const checkpoint_names *names, const char *name)
{
    size_t length = strlen(names->stem);
    shard_number number;
    return !strncmp(name, names->stem, length) && shard_number_find(name + length, &number) &&
           number.digits.start == name + length + 1 &&
           !strcmp(strchr(number.digits.start, '.'), ENDING);
}

/* The wait comes before ferry_file_wait looks for the index, which need not exist. */
ferry_status checkpoint_wait(ferry_context *context, const char *path)
{
    if (!is_checkpoint_path(path))
        return FERRY_OK;
    ON_SCOPE_EXIT(arena_free) arena scratch = {0};
    const char *index = arena_text(&scratch, "%s" INDEX_ENDING, path);
    TRY(arena_check(&scratch));
    ferry_status status = ferry_file_wait(context, index);
    return status == FERRY_FILE_NOT_FOUND || status == FERRY_FILE_ERROR ? FERRY_OK : status;
}
