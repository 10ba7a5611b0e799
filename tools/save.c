#include "tools/save.h"

#include "tools/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

/* The static functions from here on leave the cause of a failure in errno. */
static bool write_and_close(int descriptor, const char *text)
{
    if (descriptor < 0)
        return false;
    /* EINVAL: a pipe or the like, which has nothing to sync. */
    bool written =
        dprintf(descriptor, "%s", text) >= 0 && (fsync(descriptor) == 0 || errno == EINVAL);
    int cause = errno;
    if (close(descriptor) != 0 && written)
        return false;
    errno = cause;
    return written;
}

static char *template_beside(const char *path)
{
    char *name;
    int folder_length = (int)(basename(path) - path);
    return asprintf(&name, "%.*s.ferry-XXXXXX", folder_length, path) < 0 ? NULL : name;
}

static bool replace(const char *path, mode_t mode, const char *text)
{
    char *temporary = template_beside(path);
    if (!temporary)
        return false;
    signal(SIGXFSZ, SIG_IGN); /* so that a size limit is an error, and the file is removed */
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    if (descriptor >= 0)
        fchmod(descriptor, mode); /* not every file system has modes */
    bool replaced = write_and_close(descriptor, text) && rename(temporary, path) == 0;
    int cause = errno;
    if (!replaced && descriptor >= 0)
        unlink(temporary);
    free(temporary);
    errno = cause;
    return replaced;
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
    char *temporary = template_beside(path);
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
