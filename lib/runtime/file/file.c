#include "runtime/file/file.h"

#include "runtime/buffer/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* Takes over the descriptor, also when it fails. */
static ferry_status create(ferry_context *context, int descriptor, const char *path,
                           ferry_file **file)
{
    size_t path_size = strlen(path) + 1;
    ferry_file *made = malloc(sizeof *made + path_size);
    if (!made) {
        close(descriptor);
        return fail_no_memory();
    }
    *made = (ferry_file){.users = 1, .references = 1, .context = context};
    memcpy(made->path, path, path_size);
    ferry_status status = open_file_init(&made->opened, descriptor, made->path);
    if (status != FERRY_OK) {
        free(made);
        return status;
    }
    pthread_mutex_init(&made->tracker.lock, NULL);
    ferry_context_retain(context);
    *file = made;
    return FERRY_OK;
}

static ferry_status refuse_path(const char *path, int error)
{
    if (error == ENXIO) /* a pipe with no reader, or a socket */
        return fail_system(FERRY_FILE_ERROR, "open", 0, path,
                           "cannot use %s: a pipe or socket has no offsets", path);
    return fail_system(path_status(error), "open", error, path, "cannot open %s", path);
}

ferry_status ferry_file_open(ferry_context *context, const char *path, ferry_mode mode,
                             ferry_file **file)
{
    static const int flags[] = {[FERRY_READ] = O_RDONLY,
                                [FERRY_WRITE] = O_WRONLY | O_CREAT | O_TRUNC,
                                [FERRY_READ_WRITE] = O_RDWR | O_CREAT};
    REQUIRE(context);
    REQUIRE(path);
    REQUIRE(file);
    TRY(process_check());
    TRY(mode_check(mode));
    int descriptor;
    do /* without O_NONBLOCK, opening a pipe would wait for its other end */
        descriptor = open(path, flags[mode] | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    while (descriptor < 0 && errno == EINTR);
    if (descriptor < 0)
        return refuse_path(path, errno);
    fcntl(descriptor, F_SETFL, 0);
    return create(context, descriptor, path, file);
}

ferry_status ferry_file_adopt(ferry_context *context, int descriptor, const char *name,
                              ferry_file **file)
{
    REQUIRE(context);
    REQUIRE(name);
    REQUIRE(file);
    TRY(process_check());
    int own = fcntl(descriptor, F_DUPFD_CLOEXEC, 0), error = errno;
    if (own < 0)
        return fail_system(error == EBADF ? FERRY_INVALID_ARGUMENT : FERRY_FILE_ERROR, "fcntl",
                           error, name, "cannot use descriptor %d for %s", descriptor, name);
    return create(context, own, name, file);
}

static void free_draft(draft *unused)
{
    if (unused)
        draft_close(unused);
    free(unused);
}

ferry_status ferry_file_replace(ferry_context *context, const char *path, ferry_file **file)
{
    REQUIRE(context);
    REQUIRE(path);
    REQUIRE(file);
    TRY(process_check());
    draft *made = malloc(sizeof *made);
    if (!made)
        return fail_no_memory();
    int descriptor = -1;
    ferry_status status = draft_open(made, path, &descriptor);
    if (status == FERRY_OK)
        status = create(context, descriptor, path, file);
    if (status == FERRY_OK)
        (*file)->draft = made;
    else
        free_draft(made);
    return status;
}

ferry_status file_check_draft(const ferry_file *file)
{
    if (!file->draft || file->committed)
        return fail_system(FERRY_INVALID_ARGUMENT, NULL, 0, file->path, "%s %s", file->path,
                           file->draft ? "is committed already" : "is not from ferry_file_replace");
    return FERRY_OK;
}

ferry_status ferry_file_draft_path(ferry_file *file, const char **path)
{
    REQUIRE(file);
    REQUIRE(path);
    TRY(process_check());
    TRY(file_check_draft(file));
    pthread_mutex_lock(&file->opened.lock);
    ferry_status status = draft_name(file->draft, file->opened.cached);
    pthread_mutex_unlock(&file->opened.lock);
    if (status == FERRY_OK)
        *path = file->draft->name;
    return status;
}

void file_drop_reference(ferry_file *file)
{
    if (!ref_drop(&file->references))
        return;
    free_draft(file->draft);
    open_file_close(&file->opened);
    cell_map_destroy(&file->tracker.map);
    free(file);
}

void ferry_file_retain(ferry_file *file)
{
    if (file)
        ref_take(&file->users);
}

void ferry_file_release(ferry_file *file)
{
    if (!file || process_is_forked() || !ref_drop(&file->users))
        return;
    ferry_context *context = file->context;
    file_drop_reference(file);
    ferry_context_release(context);
}

ferry_status ferry_file_size(ferry_file *file, uint64_t *bytes)
{
    REQUIRE(file);
    REQUIRE(bytes);
    return open_file_size(&file->opened, bytes);
}

ferry_status ferry_file_reserve(ferry_file *file, uint64_t bytes)
{
    REQUIRE(file);
    TRY(file_check_access(file, true));
    return bytes ? open_file_reserve(&file->opened, 0, min_size(bytes, INT64_MAX)) : FERRY_OK;
}

ferry_status file_check_access(const ferry_file *file, bool writes)
{
    const char *path = file->path;
    if (!(file->opened.mode & (writes ? FERRY_WRITE : FERRY_READ)))
        return fail_system(FERRY_INVALID_ARGUMENT, NULL, 0, path, "%s is not open for %s", path,
                           writes ? "writing" : "reading");
    return writes && file->committed ? file_check_draft(file) : FERRY_OK;
}
