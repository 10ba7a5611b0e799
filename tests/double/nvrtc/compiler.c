#include "compiler.h"

#include "text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LANGUAGE_FLAGS "-x", "c++", "-std=c++17", "-nostdinc", "-w", "-D__CUDACC__"
#define OUTPUT_FLAGS                                                                     \
    "-O1", "-fPIC", "-shared", "-fvisibility=hidden", "-fno-builtin", "-fno-exceptions", \
        "-fno-strict-aliasing", "-nodefaultlibs", "-Wl,-Bsymbolic,-z,defs"

static const char prelude[] = KERNEL_FOLDER "/prelude.cuh";

/* The files of one build, in a folder of its own so that only a finished result is ever seen. */
struct scratch {
    char *folder, *source, *expanded, *object, *log;
};

static uint64_t fnv1a(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

static bool run_compiler(const char *const *arguments, const char *log)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC,
                                     0644);
    pid_t child;
    int error =
        posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error) {
        text_write(log, "cannot run " HOST_CXX ", which compiles kernels for the test double");
        return false;
    }
    int status;
    return TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && status == 0;
}

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* The name before the next parenthesis in `declaration`, or NULL. */
static char *declared_name(const char *declaration)
{
    const char *end = strchr(declaration, '(');
    if (!end)
        return NULL;
    while (end > declaration && isspace((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > declaration && is_in_name(start[-1]))
        start--;
    return text_format("%.*s", (int)(end - start), start);
}

/* The source, then a line that exports each kernel that its preprocessed form declares. */
static char *with_exports(const char *source, const char *expanded)
{
    char *text = text_format("%s\n", source);
    for (const char *at = expanded; (at = strstr(at, "__global__")); at++) {
        char *name = declared_name(at);
        if (!name)
            break;
        char *line = text_format("FERRY_DOUBLE_EXPORT(%s)\n", name);
        char *longer = text_format("%s%s", text, strstr(text, line) ? "" : line);
        free(line);
        free(name);
        free(text);
        text = longer;
    }
    return text;
}

/* Kernels are looked for after preprocessing, because macros may declare them. */
static bool build(const struct scratch *files, const char *source)
{
    const char *preprocess[] = {HOST_CXX,
                                LANGUAGE_FLAGS,
                                "-D__launch_bounds__(...)=",
                                "-E",
                                "-P",
                                files->source,
                                "-o",
                                files->expanded,
                                NULL};
    if (!text_write(files->source, source) || !run_compiler(preprocess, files->log))
        return false;

    char *expanded = text_read(files->expanded);
    char *complete = with_exports(source, expanded);
    bool written = text_write(files->source, complete);
    free(complete);
    free(expanded);
    const char *compile[] = {HOST_CXX, LANGUAGE_FLAGS, OUTPUT_FLAGS, "-include",
                             prelude,  files->source,  "-o",         files->object,
                             "-lm",    "-lc",          "-lgcc",      NULL};
    return written && run_compiler(compile, files->log);
}

static void discard(char *path)
{
    remove(path);
    free(path);
}

static bool build_into(const char *path, const char *source, char **log)
{
    struct scratch files = {.folder = text_format("%s.XXXXXX", path)};
    if (!mkdtemp(files.folder)) {
        *log = text_format("cannot create %s: %s", files.folder, strerror(errno));
        free(files.folder);
        return false;
    }
    files.source = text_format("%s/source.cu", files.folder);
    files.expanded = text_format("%s/source.ii", files.folder);
    files.object = text_format("%s/kernels.so", files.folder);
    files.log = text_format("%s/log", files.folder);
    bool built = build(&files, source) && rename(files.object, path) == 0;
    if (!built)
        *log = text_read(files.log);
    discard(files.source);
    discard(files.expanded);
    discard(files.object);
    discard(files.log);
    discard(files.folder);
    return built;
}

char *compile_kernels(const char *source, char **log)
{
    uint64_t hash = fnv1a(fnv1a(0xcbf29ce484222325, TOOLCHAIN_HASH), source);
    char *path = text_format(KERNEL_FOLDER "/%016" PRIx64 ".so", hash);
    if (access(path, R_OK) == 0 || build_into(path, source, log))
        return path;
    free(path);
    return NULL;
}
