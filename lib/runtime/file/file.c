#include "runtime/file/file.h"

#include "base/descriptor.h"
#include "runtime/submit/failed_writes.h"

#include <string.h>

ferry_status file_create(ferry_context *context, int descriptor, const char *path,
                         ferry_file **file)
{
    size_t path_size = strlen(path) + 1;
    ferry_file *made = malloc(sizeof *made + path_size);
    if (!made) {
        descriptor_close(descriptor);
        return fail_no_memory();
    }
    *made = (ferry_file){.users = 1, .references = 1, .context = context};
    memcpy(made->path, path, path_size);
    ferry_status status = open_file_init(&made->opened, descriptor, made->path);
    if (status == FERRY_OK &&
        (status = inode_acquire(context, &made->opened, &made->node)) != FERRY_OK)
        open_file_close(&made->opened);
    if (status != FERRY_OK) {
        free(made);
        return status;
    }
    ferry_context_retain(context);
    *file = made;
    return FERRY_OK;
}

static void free_replacement(replacement *unused)
{
    if (unused)
        draft_close(&unused->draft);
    free(unused);
}

ferry_status ferry_file_replace(ferry_context *context, const char *path, ferry_file **file)
{
    REQUIRE(context);
    REQUIRE(path);
    REQUIRE(file);
    TRY(context_check(context));
    replacement *made = calloc(1, sizeof *made);
    if (!made)
        return fail_no_memory();
    int descriptor = -1;
    ferry_status status = draft_open(&made->draft, path, &descriptor);
    if (status == FERRY_OK)
        status = file_create(context, descriptor, path, file);
    if (status != FERRY_OK) {
        free_replacement(made);
        return status;
    }
    made->file = *file;
    (*file)->replacement = made;
    return FERRY_OK;
}

ferry_status file_check_draft(const ferry_file *file)
{
    if (!file->replacement || file->committed)
        return fail_system(FERRY_INVALID_ARGUMENT, NULL, 0, file->path, "%s %s", file->path,
                           file->replacement ? "is committed already"
                                             : "is not from ferry_file_replace");
    return FERRY_OK;
}

ferry_status ferry_file_draft_path(ferry_file *file, const char **path)
{
    REQUIRE(file);
    REQUIRE(path);
    TRY(context_check(file->context));
    TRY(file_check_draft(file));
    LOCK_SCOPE(&file->opened.lock);
    TRY(draft_name(&file->replacement->draft, file->opened.cached));
    *path = file->replacement->draft.name;
    return FERRY_OK;
}

/* NFS may fail a write only now, when no call is left to report it. */
static void note_failed_close(const ferry_file *file, int error)
{
    KEEP_LAST_ERROR();
    (void)fail_system(FERRY_TRANSFER_FAILED, "close", error, file->path, "cannot close %s",
                      file->path);
    failure *cause = failure_capture();
    failed_writes_add(file->context, file->path, cause);
    failure_release(cause);
}

void file_drop_reference(ferry_file *file)
{
    if (!ref_drop(&file->references))
        return;
    failure_holds_release(&file->held);
    free_replacement(file->replacement);
    /* This goes first, since a closed file's inode number is reused. */
    inode_release(file->context, file->node);
    int error = open_file_close(&file->opened);
    if (error && (file->opened.mode & FERRY_WRITE))
        note_failed_close(file, error);
    free(file);
}

void ferry_file_retain(ferry_file *file)
{
    if (file)
        ref_take(&file->users);
}

void ferry_file_release(ferry_file *file)
{
    if (!file || context_is_inherited(file->context) || !ref_drop(&file->users))
        return;
    ferry_context *context = file->context;
    file_drop_reference(file);
    ferry_context_release(context);
}

ferry_status file_check_access(const ferry_file *file, bool writes)
{
    const char *path = file->path;
    if (!(file->opened.mode & (writes ? FERRY_WRITE : FERRY_READ)))
        return fail_system(FERRY_INVALID_ARGUMENT, NULL, 0, path, "%s is not open for %s", path,
                           writes ? "writing" : "reading");
    return writes && file->committed ? file_check_draft(file) : FERRY_OK;
}
