/* Opening an archive, from a tensor file, an index or a directory. Only headers are read. */
#include "base/file_changes.h"
#include "tensor/files/archive_io.h"
#include "tensor/files/checkpoint_names.h"
#include "tensor/files/directory.h"
#include "tensor/files/index.h"

#include <unistd.h>

static ferry_status map_names(ferry_archive *archive)
{
    VECTOR_EACH (each, &archive->found.tensors) {
        const ferry_archive_entry *earlier = ferry_archive_find(archive, each->entry.name);
        if (earlier)
            return fail_system(FERRY_BAD_FORMAT, NULL, 0, archive->path,
                               "the duplicate name `%.*s` is in both %s and %s; open one of them",
                               NAME_ARGS(earlier->name), earlier->path, each->entry.path);
        TRY(name_map_add(&archive->by_name, each->entry.name, each));
    }
    return FERRY_OK;
}

/* A checkpoint opens by the path that it was saved to, although only its index exists. */
static ferry_status wait_for_file_or_index(ferry_archive *archive)
{
    TRY(checkpoint_wait(archive->context, archive->path));
    ferry_status status = ferry_file_wait(archive->context, archive->path);
    if (status != FERRY_FILE_NOT_FOUND || !is_checkpoint_path(archive->path))
        return status;
    const char *index = arena_text(&archive->found.memory, "%s" INDEX_ENDING, archive->path);
    TRY(arena_check(&archive->found.memory));
    if (access(index, F_OK))
        return errno == ENOENT || errno == ENOTDIR ? status : fail_to_open("access", errno, index);
    archive->path = index;
    return FERRY_OK;
}

/* A save replaces the index before any shard, so this finds a mixture of two saves. */
static ferry_status check_index_unchanged(const input_file *index)
{
    ON_SCOPE_EXIT(input_file_close) input_file again;
    TRY(input_file_open(index->path, &again));
    return check_file_unchanged(again.descriptor, index->path, &index->facts);
}

static ferry_status read_headers(ferry_archive *archive, const char *path)
{
    struct stat facts;
    archive->path = arena_text(&archive->found.memory, "%s", path);
    TRY(arena_check(&archive->found.memory));
    TRY(wait_for_file_or_index(archive));
    if (stat(archive->path, &facts))
        return fail_to_open("open", errno, archive->path);
    TRY(S_ISDIR(facts.st_mode) ? archive_add_directory(archive, archive->path)
                               : archive_add_file_or_index(archive, archive->path));
    TRY(arena_check(&archive->found.memory));
    if (archive->index.path)
        TRY(check_index_unchanged(&archive->index));
    return map_names(archive);
}

ferry_status ferry_archive_open(ferry_context *context, const char *path, ferry_archive **archive)
{
    REQUIRE(context);
    REQUIRE(path);
    REQUIRE(archive);
    TRY(tensor_context_check(context));
    ferry_archive *made = malloc(sizeof *made);
    if (!made)
        return fail_no_memory();
    *made = (ferry_archive){.users = 1, .context = context, .open_limit = open_file_limit()};
    ferry_context_retain(context);
    ferry_status status = read_headers(made, path);
    if (status == FERRY_OK)
        *archive = made;
    else
        ferry_archive_release(made);
    return status;
}
