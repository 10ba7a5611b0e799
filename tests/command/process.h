/* Runs the programs that lie beside this one, as a user would. */
#ifndef TESTS_COMMAND_PROCESS_H
#define TESTS_COMMAND_PROCESS_H

#include <criterion/criterion.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

/* With this an example says that the machine lacks what it needs. */
#define EXIT_SKIPPED 77

/* A program's name, or the absolute path of one that lies elsewhere, and its arguments. */
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RUN(...) run((launch){.words = WORDS(__VA_ARGS__)})
#define FERRY(...) RUN("ferry", __VA_ARGS__)

typedef struct launch {
    const char *const *words;
    const char *variable; /* NAME=VALUE, added to the environment */
    const char *output;   /* a path that takes stdout and stderr instead of the outcome */
    rlim_t file_size_limit;
} launch;

typedef struct process {
    pid_t id;
    int out, err;
    char line[512];
} process;

typedef struct outcome {
    int status; /* the exit code, or minus the signal that ended it */
    long peak_kib;
    char line[512]; /* the command, for messages */
    char out[1 << 19], err[1 << 14];
} outcome;

bool program_exists(const char *name);

process start(launch how);

/* These wait for the program. The outcome lasts until the next one. */
const outcome *finish(process running);
const outcome *run(launch how);

const outcome *expect_success(const outcome *result);

/* Also that stdout is empty, and that stderr mentions `cause`. */
void expect_failure(const outcome *result, int status, const char *cause);

void expect_mention(const char *text, const char *part);

#endif
