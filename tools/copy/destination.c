#include "tools/copy/destination.h"

#include "tools/copy/litter.h"
#include "tools/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define OWN_DESCRIPTORS "/proc/self/fd"
#define ACL_ATTRIBUTE "system.posix_acl_access"

static const char *last_component(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* As with cp, a folder stands for the source's name in it. */
static char *choose_path(const char *path, const copy_source *source)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode))
        return strdup(path);
    char *inside = NULL;
    const char *slash = *last_component(path) ? "/" : "";
    return asprintf(&inside, "%s%s%s", path, slash, last_component(source->path)) < 0 ? NULL
                                                                                      : inside;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Many descriptors may share a character device, such as /dev/null, to nobody's harm. */
static bool is_stdout(const struct stat *status)
{
    struct stat out;
    return fstat(STDOUT_FILENO, &out) == 0 && same_file(&out, status) && !S_ISCHR(out.st_mode);
}

static bool open_stream(copy_destination *destination)
{
    destination->descriptor = destination->is_stdout
                                  ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                  : open(destination->path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return destination->descriptor >= 0 || report_file_error("write", destination->path);
}

static int open_folder_of(const char *path)
{
    size_t length = (size_t)(last_component(path) - path);
    char *folder = length ? strndup(path, length) : strdup(".");
    int descriptor = folder ? open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    free(folder);
    return descriptor;
}

static int create_named(int folder, const char *name, int mode)
{
    return openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* A file without a name vanishes even after SIGKILL, but not every file system has them. */
static bool create_hidden(copy_destination *destination, mode_t mode)
{
    destination->folder = open_folder_of(destination->target);
    if (destination->folder < 0)
        return false;
    if (access(OWN_DESCRIPTORS, X_OK) == 0)
        destination->descriptor =
            openat(destination->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    destination->unnamed = destination->descriptor >= 0;
    if (!destination->unnamed)
        destination->descriptor = litter_create(destination->folder, create_named, (int)mode);
    return destination->descriptor >= 0;
}

/* As far as this user and file system allow. What cannot be kept errs towards less access. */
static void inherit_permissions(const copy_destination *destination, const struct stat *old)
{
    static char acl[XATTR_SIZE_MAX];
    int descriptor = destination->descriptor;
    bool same_group = fchown(descriptor, old->st_uid, old->st_gid) == 0 ||
                      fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
    fremovexattr(descriptor, ACL_ATTRIBUTE);
    fchmod(descriptor, old->st_mode & (same_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
    ssize_t bytes = getxattr(destination->target, ACL_ATTRIBUTE, acl, sizeof acl);
    if (same_group && bytes > 0)
        fsetxattr(descriptor, ACL_ATTRIBUTE, acl, (size_t)bytes, 0);
}

static bool prepare_replacement(copy_destination *destination, const struct stat *old)
{
    /* A rename would ignore that the file is write-protected. */
    if (faccessat(AT_FDCWD, destination->path, W_OK, AT_EACCESS) != 0)
        return report_file_error("write", destination->path);
    destination->target = realpath(destination->path, NULL);
    if (!destination->target || !create_hidden(destination, S_IRUSR | S_IWUSR))
        return report_file_error("create a file beside", destination->path);
    inherit_permissions(destination, old);
    return true;
}

static bool prepare_new(copy_destination *destination, const struct stat *source)
{
    const char *path = destination->path;
    struct stat link;
    if (lstat(path, &link) == 0)
        return report_error("'%s' is a link to nothing; remove it, or name its target", path);
    if (!*last_component(path))
        return report_error("there is no folder '%s'; create it first", path);
    mode_t mode = S_ISREG(source->st_mode) ? source->st_mode & ACCESSPERMS : DEFFILEMODE;
    destination->target = strdup(path);
    return (destination->target && create_hidden(destination, mode)) ||
           report_file_error("create", path);
}

/* Finds a full disk before the copy rather than near its end, where the file system can tell. */
static bool reserve(const copy_destination *destination, uint64_t bytes)
{
    if (!bytes || fallocate(destination->descriptor, 0, 0, (off_t)bytes) == 0)
        return true;
    bool no_room = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    return !no_room || report_file_error("write", destination->path);
}

bool destination_open(copy_destination *destination, ferry_context *context, const char *path,
                      const copy_source *source)
{
    *destination = COPY_DESTINATION_CLOSED;
    if (!(destination->path = choose_path(path, source)))
        return report_error("out of memory");
    path = destination->path;

    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (!exists && errno != ENOENT)
        return report_file_error("write", path);
    if (exists && S_ISDIR(old.st_mode))
        return report_error("'%s' is a folder; give the copy another name", path);
    destination->is_stdout = exists && is_stdout(&old) && !same_file(&old, &source->status);
    if (exists && (destination->is_stdout || !S_ISREG(old.st_mode)))
        return open_stream(destination);

    bool prepared =
        exists ? prepare_replacement(destination, &old) : prepare_new(destination, &source->status);
    return prepared && reserve(destination, source->bytes) &&
           succeeded(ferry_file_adopt(context, destination->descriptor, path, &destination->file));
}

bool destination_write(const copy_destination *destination, const void *from, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t count = write(destination->descriptor, (const char *)from + done, bytes - done);
        if (count >= 0)
            done += (size_t)count;
        else if (errno != EINTR)
            return report_file_error("write", destination->path);
    }
    return true;
}

static int link_descriptor(int folder, const char *name, int descriptor)
{
    char path[sizeof OWN_DESCRIPTORS + 16];
    snprintf(path, sizeof path, OWN_DESCRIPTORS "/%d", descriptor);
    return linkat(AT_FDCWD, path, folder, name, AT_SYMLINK_FOLLOW);
}

/* A link cannot replace a file, so that takes a temporary name for an instant. */
static bool publish(const copy_destination *destination)
{
    const char *name = last_component(destination->target);
    if (destination->unnamed) {
        if (link_descriptor(destination->folder, name, destination->descriptor) == 0)
            return true;
        if (errno != EEXIST ||
            litter_create(destination->folder, link_descriptor, destination->descriptor) < 0)
            return false;
    }
    return litter_rename(name);
}

/* The copy is whole by now, so a folder that cannot be read or synced is no failure. */
static void sync_folder(int folder)
{
    int readable = openat(folder, ".", O_RDONLY | O_CLOEXEC);
    if (readable >= 0) {
        fsync(readable);
        close(readable);
    }
}

bool destination_commit(const copy_destination *destination)
{
    /* EINVAL: a pipe or the like, which has nothing to sync. */
    if (fsync(destination->descriptor) != 0 && errno != EINVAL)
        return report_file_error("write", destination->path);
    if (!destination->file)
        return true;
    if (!publish(destination))
        return report_file_error("put the copy at", destination->path);
    sync_folder(destination->folder);
    return true;
}

void destination_close(copy_destination *destination)
{
    ferry_file_release(destination->file);
    if (destination->descriptor >= 0)
        close(destination->descriptor);
    litter_remove();
    if (destination->folder >= 0)
        close(destination->folder);
    free(destination->target);
    free(destination->path);
    *destination = COPY_DESTINATION_CLOSED;
}
