#include "tools/topo/files.h"

#include "tools/terminal.h"
#include "tools/topo/views.h"

#include <errno.h>
#include <fcntl.h>
#include <ferry/context.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_inode(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_stdout(const char *path)
{
    struct stat file, out;
    if (!path)
        return false;
    return strcmp(path, "-") == 0 ||
           (stat(path, &file) == 0 && fstat(STDOUT_FILENO, &out) == 0 &&
            is_same_inode(&file, &out) && (!S_ISCHR(out.st_mode) || isatty(STDOUT_FILENO)));
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat a, b;
    if (!path || !other)
        return false;
    return strcmp(path, other) == 0 ||
           (stat(path, &a) == 0 && stat(other, &b) == 0 && is_same_inode(&a, &b));
}

bool files_take_stdout(const topo_files *files)
{
    return is_stdout(files->svg) || is_stdout(files->export);
}

static const char *find_mistake(const topo_files *files, bool json)
{
    if (files->input && !*files->input)
        return "--input is empty; name an XML file, or leave it out for this machine";
    if (files->svg && !*files->svg)
        return "--svg is empty; name the file to write";
    if (files->export && !*files->export)
        return "--export is empty; name the file to write";
    if (is_same_file(files->svg, files->input))
        return "--svg would overwrite the input; name another file";
    if (is_stdout(files->svg) + is_stdout(files->export) + json > 1)
        return "only one output can go to standard output; name a file";
    if (is_same_file(files->svg, files->export))
        return "--svg and --export name the same file";
    return NULL;
}

bool check_files(const command *self, const topo_files *files, bool json)
{
    const char *mistake = find_mistake(files, json);
    if (mistake)
        usage_error(self, "%s", mistake);
    return !mistake;
}

bool read_topology(const topo_files *files, ferry_topology **topology)
{
    if (files->input)
        return succeeded(ferry_topology_load(files->input, topology));
    ferry_context *context = NULL;
    bool surveyed = succeeded(ferry_context_create(NULL, &context)) &&
                    succeeded(ferry_topology_survey(context, topology));
    ferry_context_release(context);
    return surveyed;
}

/* This and the next leave the cause of a failure in errno. */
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

static bool replace(const char *path, mode_t mode, const char *text)
{
    char *temporary;
    int folder_length = (int)(basename(path) - path);
    if (asprintf(&temporary, "%.*s.ferry-XXXXXX", folder_length, path) < 0)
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

static bool save(const char *path, const char *text)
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

bool write_files(const topo_files *files, const ferry_topology *topology, const ferry_plan *plan)
{
    char *svg = files->svg ? draw_picture(topology, plan) : NULL, *xml = NULL;
    bool written = !files->svg || (svg && save(files->svg, svg));
    if (written && files->export)
        written = succeeded(ferry_topology_export(topology, &xml)) && save(files->export, xml);
    free(xml);
    free(svg);
    return written;
}
