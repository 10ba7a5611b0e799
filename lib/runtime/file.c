#include "runtime/device.h"
#include "runtime/operation.h"
#include "runtime/transfer_task.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct ferry_file {
    open_file opened; /* first, so that a transfer's end leads here */
    refcount users;
    refcount references; /* one for all users, and one for each queued transfer */
    ferry_context *context;
    unsigned mode;
    tracker tracker;
    char path[];
};

/* Appending would ignore the offsets, and direct I/O would refuse most of them. */
static ferry_status check_kind(int descriptor, const char *path, unsigned *mode)
{
    struct stat facts;
    int flags = fcntl(descriptor, F_GETFL);
    if (flags < 0 || fstat(descriptor, &facts))
        return fail_system(FERRY_FILE_ERROR, "fstat", errno, path, "cannot use %s", path);
    if (S_ISDIR(facts.st_mode))
        return fail_system(FERRY_FILE_ERROR, "open", EISDIR, path, "cannot use %s", path);
    if (lseek(descriptor, 0, SEEK_CUR) < 0)
        return fail_system(FERRY_NO_ROUTE, "lseek", 0, path,
                           "cannot use %s: a pipe, socket or terminal has no offsets", path);
    if (flags & (O_APPEND | O_DIRECT))
        return fail_system(FERRY_UNSUPPORTED, "fcntl", 0, path, "cannot use %s: it is open with %s",
                           path, flags & O_APPEND ? "O_APPEND" : "O_DIRECT");
    int access_mode = flags & O_ACCMODE;
    *mode =
        (access_mode != O_WRONLY ? FERRY_READ : 0) | (access_mode != O_RDONLY ? FERRY_WRITE : 0);
    return FERRY_OK;
}

/* Takes over the descriptor, also when it fails. */
static ferry_status create(ferry_context *context, int descriptor, const char *path,
                           ferry_file **file)
{
    unsigned mode = 0;
    size_t path_size = strlen(path) + 1;
    ferry_file *made = NULL;
    ferry_status status = check_kind(descriptor, path, &mode);
    if (status == FERRY_OK && !(made = malloc(sizeof *made + path_size)))
        status = fail_no_memory();
    if (status != FERRY_OK) {
        close(descriptor);
        return status;
    }
    *made = (ferry_file){.opened = {descriptor, made->path},
                         .users = 1,
                         .references = 1,
                         .context = context,
                         .mode = mode};
    memcpy(made->path, path, path_size);
    pthread_mutex_init(&made->tracker.lock, NULL);
    ferry_context_retain(context);
    *file = made;
    return FERRY_OK;
}

static ferry_status refuse_path(const char *path, int error)
{
    if (error == ENXIO) /* a pipe with no reader, or a socket */
        return fail_system(FERRY_NO_ROUTE, "open", 0, path,
                           "cannot use %s: a pipe or socket has no offsets", path);
    if (error == ENOENT || error == ENOTDIR)
        return fail_system(FERRY_FILE_NOT_FOUND, "open", error, path, "cannot open %s", path);
    return fail_system(FERRY_FILE_ERROR, "open", error, path, "cannot open %s", path);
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

static void drop_reference(ferry_file *file)
{
    if (!ref_drop(&file->references))
        return;
    close(file->opened.descriptor);
    atlas_destroy(&file->tracker.map);
    free(file);
}

void ferry_file_retain(ferry_file *file)
{
    if (file)
        ref_take(&file->users);
}

void ferry_file_release(ferry_file *file)
{
    if (!file || !ref_drop(&file->users))
        return;
    ferry_context *context = file->context;
    drop_reference(file);
    ferry_context_release(context);
}

ferry_status ferry_file_size(ferry_file *file, uint64_t *bytes)
{
    REQUIRE(file);
    REQUIRE(bytes);
    struct stat facts;
    int descriptor = file->opened.descriptor;
    if (fstat(descriptor, &facts) ||
        (S_ISBLK(facts.st_mode) && ioctl(descriptor, BLKGETSIZE64, &facts.st_size)))
        return fail_system(FERRY_FILE_ERROR, "fstat", errno, file->path,
                           "cannot get the size of %s", file->path);
    *bytes = (uint64_t)facts.st_size;
    return FERRY_OK;
}

static void dispose(task *self)
{
    const transfer *move = &((transfer_task *)self)->move;
    drop_reference((ferry_file *)(move->to.file ? move->to.file : move->from.file));
}

static ferry_status check_access(const ferry_file *file, bool writes, uint64_t offset, size_t bytes)
{
    const char *path = file->path;
    if (!(file->mode & (writes ? FERRY_WRITE : FERRY_READ)))
        return fail_system(FERRY_INVALID_ARGUMENT, NULL, 0, path, "%s is not open for %s", path,
                           writes ? "writing" : "reading");
    if (offset > INT64_MAX - bytes)
        return fail_system(FERRY_OUT_OF_RANGE, NULL, 0, path,
                           "offset %" PRIu64 " in %s is past any file's end", offset, path);
    return FERRY_OK;
}

static ferry_status transfer_file(ferry_queue *queue, ferry_file *file, bool writes,
                                  uint64_t offset, const ferry_view *view, ferry_event **done)
{
    TRY(check_same_context(queue->context, file->context, "file"));
    TRY(queue_enter(queue));
    claim end;
    TRY(claim_view(&end, view, queue->context, writes ? FERRY_READ : FERRY_WRITE,
                   writes ? FOR_SOURCE : FOR_WORK));
    size_t bytes = box_bytes(&end.accessed);
    TRY(check_access(file, writes, offset, bytes));

    operation op;
    operation_init(&op, (ticket){.queue = queue, .done = done}, &end, 1);
    op.file = &file->tracker;
    op.file_use = (use){&file->tracker.map, box_range(offset, bytes), HOST_STORAGE,
                        writes ? USE_WRITE : USE_READ};
    TRY(operation_begin(&op));
    if (!bytes)
        return operation_run(&op, &(task){.bytes = sizeof(task)});

    endpoint in_file = {{.box = box_packed(&end.accessed, offset)}, &file->opened},
             in_memory = {end.memory, NULL};
    transfer move = {writes ? in_file : in_memory, writes ? in_memory : in_file};
    transfer_task work = transfer_task_for(&queue->site->space, &move, route_of(&move));
    work.task.dispose = dispose;
    ref_take(&file->references);
    ferry_status status = operation_submit(&op, &work.task);
    if (status != FERRY_OK)
        dispose(&work.task);
    return status == FERRY_OK ? ticket_finish(&op.ticket) : status;
}

ferry_status ferry_file_read(ferry_queue *queue, ferry_file *file, uint64_t offset, ferry_view to,
                             ferry_event **done)
{
    REQUIRE(queue);
    REQUIRE(file);
    return transfer_file(queue, file, false, offset, &to, done);
}

ferry_status ferry_file_write(ferry_queue *queue, ferry_file *file, uint64_t offset,
                              ferry_view from, ferry_event **done)
{
    REQUIRE(queue);
    REQUIRE(file);
    return transfer_file(queue, file, true, offset, &from, done);
}
