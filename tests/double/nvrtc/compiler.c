#include "compiler.h"

#include "exports.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LANGUAGE_FLAGS \
    "-x", "c++", "-std=c++17", "-nostdinc", "-w", "-D__CUDACC__", "-D__CUDA_ARCH__=900"
#define CODE_FLAGS \
    "-O1", "-fPIC", "-fvisibility=hidden", "-fno-builtin", "-fno-exceptions", "-fno-strict-aliasing"
#define LINK_FLAGS "-shared", "-nodefaultlibs", "-Wl,-Bsymbolic,-z,defs", "-lm", "-lc", "-lgcc"

#define ADD(command, ...) add_words(command, (const char *[]){__VA_ARGS__, NULL})

struct command {
    const char *words[MAX_FLAGS + MAX_OBJECTS + 40];
    size_t count;
};

static const char prelude[] = KERNEL_DIRECTORY "/prelude.cuh";

/* The files of one build, in a directory of its own so that only a finished result is ever seen. */
struct scratch {
    char *directory, *source, *expanded, *object, *log;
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

static void add_words(struct command *command, const char *const *words)
{
    while (*words)
        command->words[command->count++] = *words++;
}

static struct command command_for(const struct unit *unit, const struct scratch *files)
{
    struct command command = {0};
    ADD(&command, HOST_CXX, LANGUAGE_FLAGS, "-iquote", unit->directory, files->source);
    add_words(&command, unit->flags);
    return command;
}

/* NULL on a failure. */
static char *preprocess(const struct unit *unit, const struct scratch *files)
{
    struct command command = command_for(unit, files);
    ADD(&command, "-D__launch_bounds__(...)=", "-E", "-P", "-o", files->expanded);
    bool done = text_write(files->source, unit->source) && run_compiler(command.words, files->log);
    return done ? text_read(files->expanded) : NULL;
}

static bool compile(const struct unit *unit, const struct scratch *files, const char *expanded)
{
    char *complete = with_exports(unit->source, expanded);
    bool written = text_write(files->source, complete);
    free(complete);
    struct command command = command_for(unit, files);
    ADD(&command, CODE_FLAGS, "-include", prelude, "-o", files->object);
    if (unit->relocatable)
        ADD(&command, "-c");
    else
        ADD(&command, LINK_FLAGS);
    return written && run_compiler(command.words, files->log);
}

static bool open_scratch(struct scratch *files, char **log)
{
    files->directory = text_format(KERNEL_DIRECTORY "/build.XXXXXX");
    if (!mkdtemp(files->directory)) {
        *log = text_format("cannot create %s: %s", files->directory, strerror(errno));
        free(files->directory);
        return false;
    }
    files->source = text_format("%s/source.cu", files->directory);
    files->expanded = text_format("%s/source.ii", files->directory);
    files->object = text_format("%s/kernels", files->directory);
    files->log = text_format("%s/log", files->directory);
    return true;
}

static void discard(char *path)
{
    remove(path);
    free(path);
}

/* Returns `path` if it was built. Otherwise it is freed, and there is a log. */
static char *close_scratch(const struct scratch *files, char *path, bool built, char **log)
{
    if (!built) {
        *log = text_read(files->log);
        free(path);
    }
    discard(files->source);
    discard(files->expanded);
    discard(files->object);
    discard(files->log);
    discard(files->directory);
    return built ? path : NULL;
}

static char *cache_path(const char *text, const char *const *words, bool relocatable)
{
    uint64_t hash = fnv1a(fnv1a(0xcbf29ce484222325, TOOLCHAIN_HASH), text);
    for (; *words; words++)
        hash = fnv1a(fnv1a(hash, "\n"), *words);
    return text_format(KERNEL_DIRECTORY "/%016" PRIx64 "%s", hash, relocatable ? ".o" : ".so");
}

static bool is_cached(const char *path)
{
    return access(path, R_OK) == 0;
}

bool is_relocatable(const char *path)
{
    const char *suffix = strrchr(path, '.');
    return suffix && !strcmp(suffix, ".o");
}

/* Source with includes is known by its preprocessed form, because the files may change. */
char *compile_kernels(const struct unit *unit, char **log)
{
    char *path = cache_path(unit->source, unit->flags, unit->relocatable);
    if (is_cached(path))
        return path;
    struct scratch files;
    if (!open_scratch(&files, log)) {
        free(path);
        return NULL;
    }
    char *expanded = preprocess(unit, &files);
    if (expanded && strstr(unit->source, "include")) {
        free(path);
        path = cache_path(expanded, unit->flags, unit->relocatable);
    }
    bool built = expanded && (is_cached(path) ||
                              (compile(unit, &files, expanded) && !rename(files.object, path)));
    free(expanded);
    return close_scratch(&files, path, built, log);
}

char *link_kernels(const char *const *objects, char **log)
{
    struct scratch files;
    if (!open_scratch(&files, log))
        return NULL;
    char *path = cache_path("", objects, false);
    struct command command = {0};
    ADD(&command, HOST_CXX, "-o", files.object);
    add_words(&command, objects);
    ADD(&command, LINK_FLAGS);
    bool built =
        is_cached(path) || (run_compiler(command.words, files.log) && !rename(files.object, path));
    return close_scratch(&files, path, built, log);
}
