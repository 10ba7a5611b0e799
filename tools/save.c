#include "tools/save.h"

#include "tools/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_TEMPLATE ".ferry-XXXXXX"

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_stdout(const char *path)
{
    struct stat file, out;
    if (!path)
        return false;
    return strcmp(path, "-") == 0 ||
           (stat(path, &file) == 0 && fstat(STDOUT_FILENO, &out) == 0 &&
            is_same_inode(&file, &out) && (!S_ISCHR(out.st_mode) || isatty(STDOUT_FILENO)));
}

bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    if (!path || !other)
        return false;
    return strcmp(path, other) == 0 ||
           (stat(path, &a) == 0 && stat(other, &b) == 0 && is_same_inode(&a, &b));
}

bool would_overwrite(const char *output, const char *input)
{
    return is_same_file(output, input) && strcmp(output, "-") != 0;
}

/* The static functions from here on leave the cause of a failure in errno. */
static bool write_durably(int descriptor, const char *text)
{
    /* EINVAL: a pipe or the like, which has nothing to sync. */
    return dprintf(descriptor, "%s", text) >= 0 && (fsync(descriptor) == 0 || errno == EINVAL);
}

static bool close_after(int descriptor, bool written)
{
    int cause = errno;
    if (close(descriptor) != 0 && written)
        return false;
    errno = cause;
    return written;
}

static bool write_and_close(int descriptor, const char *text)
{
    return descriptor >= 0 && close_after(descriptor, write_durably(descriptor, text));
}

static char *path_beside(const char *path, const char *last)
{
    char *name;
    int folder_length = (int)(basename(path) - path);
    return asprintf(&name, "%.*s%s", folder_length, path, last) < 0 ? NULL : name;
}

static bool rename_or_remove(const char *draft, const char *path, bool written)
{
    if (written && rename(draft, path) == 0)
        return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

/* The draft has no name until it is whole, so a signal on the way leaves nothing behind. */
static bool replace_by_unnamed(const char *path, mode_t mode, const char *text)
{
    char last[32], self[32];
    snprintf(last, sizeof last, ".ferry-%d", (int)getpid());
    char *folder = path_beside(path, "."), *draft = path_beside(path, last);
    int descriptor = folder && draft ? open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0600) : -1;
    bool replaced = false;
    if (descriptor >= 0) {
        snprintf(self, sizeof self, "/proc/self/fd/%d", descriptor);
        fchmod(descriptor, mode);
        bool named = write_durably(descriptor, text) &&
                     linkat(AT_FDCWD, self, AT_FDCWD, draft, AT_SYMLINK_FOLLOW) == 0;
        bool closed = close_after(descriptor, named);
        replaced = named && rename_or_remove(draft, path, closed);
    }
    free(folder);
    free(draft);
    return replaced;
}

static bool replace_by_named(const char *path, mode_t mode, const char *text)
{
    char *draft = path_beside(path, DRAFT_TEMPLATE);
    int descriptor = draft ? mkostemp(draft, O_CLOEXEC) : -1;
    if (descriptor >= 0)
        fchmod(descriptor, mode); /* not every file system has modes */
    bool replaced =
        descriptor >= 0 && rename_or_remove(draft, path, write_and_close(descriptor, text));
    free(draft);
    return replaced;
}

/* NFS has no unnamed files, and only /proc can name one. Any other failure just recurs. */
static bool replace(const char *path, mode_t mode, const char *text)
{
    signal(SIGXFSZ, SIG_IGN); /* so that a size limit is an error, and the draft is removed */
    return replace_by_unnamed(path, mode, text) || replace_by_named(path, mode, text);
}

static mode_t mode_of_new_files(void)
{
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

bool save_text(const char *path, const char *text)
{
    struct stat old;
    if (is_stdout(path))
        return fputs(text, stdout) >= 0;
    if (stat(path, &old) != 0)
        return (errno == ENOENT && replace(path, mode_of_new_files(), text)) ||
               report_file_error("create", path);
    if (!S_ISREG(old.st_mode))
        return write_and_close(open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY), text) ||
               report_file_error("write", path);

    /* A rename would replace a symbolic link, and ignore that the file is write-protected. */
    char *target = realpath(path, NULL);
    bool saved = (target && faccessat(AT_FDCWD, target, W_OK, AT_EACCESS) == 0 &&
                  replace(target, old.st_mode & ACCESSPERMS, text)) ||
                 report_file_error("write", path);
    free(target);
    return saved;
}

static bool can_create_beside(const char *path)
{
    char *temporary = path_beside(path, DRAFT_TEMPLATE);
    int descriptor = temporary ? mkostemp(temporary, O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        unlink(temporary);
        close(descriptor);
    }
    free(temporary);
    return descriptor >= 0;
}

bool check_savable(const char *path)
{
    struct stat old;
    if (is_stdout(path))
        return true;
    if (stat(path, &old) != 0)
        return (errno == ENOENT && can_create_beside(path)) || report_file_error("create", path);
    if (S_ISDIR(old.st_mode))
        return report_error("'%s' is a folder; name a file", path);
    if (faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return report_file_error("write", path);
    if (!S_ISREG(old.st_mode))
        return true;
    char *target = realpath(path, NULL);
    bool savable = (target && can_create_beside(target)) || report_file_error("write", path);
    free(target);
    return savable;
}
