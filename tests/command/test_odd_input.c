/* Every input, option and variable of every command, given what it cannot take. */
#include "confinement.h"
#include "machine_file.h"
#include "shell.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void prepare(void)
{
    prepare_shell();
    setenv("FERRY_BACKENDS", "host", 1);
    write_text("in", "x");
}

TestSuite(odd_input, .init = prepare, .fini = leave_scratch, .timeout = 600);

/* The shell passes the value on untouched, as $odd. */
static const outcome *ferry_with(const char *odd, const char *arguments)
{
    setenv("odd", odd, 1);
    return shell("exec ferry %s", arguments);
}

static void expect_refused_by_all(const char *path, const char *cause, const char *other_cause)
{
    const char *const *readers =
        WORDS("copy $odd out --via host", "load $odd", "load --list $odd", "topo --input $odd",
              "plan -n 1 --input $odd", "bench --input $odd", "bench --quick --compare $odd");
    for (; *readers; readers++) {
        const outcome *result = ferry_with(path, *readers);
        expect_failure(result, 1, path);
        cr_assert(strstr(result->err, cause) || strstr(result->err, other_cause), "'%s' said: %s",
                  result->line, result->err);
    }
    expect_entries(".", 2);
}

Test(odd_input, a_directory_is_refused)
{
    cr_assert_eq(mkdir("shelf", 0700), 0);
    expect_refused_by_all("shelf", "directory", "folder");
}

Test(odd_input, a_fifo_without_a_writer_is_refused)
{
    cr_assert_eq(mkfifo("tube", 0600), 0);
    expect_refused_by_all("tube", "pipe", "FIFO");
}

Test(odd_input, an_unreadable_file_is_refused)
{
    write_text("sealed", "x");
    cr_assert_eq(chmod("sealed", 0), 0);
    drop_the_right_to_read_anything();
    if (shell("cat sealed")->status == 0)
        cr_skip_test("this user may read any file");
    expect_refused_by_all("sealed", strerror(EACCES), strerror(EACCES));
}

/* The writer is there from the start, and silent for longer than ferry waits for one to come. */
Test(odd_input, a_pipe_with_a_slow_writer_is_read)
{
    write_machine((machine_traits){0});
    expect_success(shell("(sleep 1.5; cat in) | ferry copy /dev/stdin out --via host"));
    expect_text("out", "x");
    expect_success(shell("(sleep 0.2; cat " MACHINE ") | ferry topo --input /dev/stdin"));
}

#define NUMBERS WORDS("", "-1", "1x", "1.5", "0x1", "4294967297")
#define SIZES WORDS("", "0", "-1", "1q", "8EiB")
#define SELECTORS WORDS("", "abacus", "cuda:-1", "host:1x", "host,,host", "00:00.8")
#define PATHS WORDS("", "nowhere/x")

static const struct option {
    const char *command, *name, *others;
    const char *const *odd_values; /* NULL if it takes no value */
} options[] = {
    {"devices", "--json", "", NULL},
    {"doctor", "--json", "", NULL},
    {"copy", "--via", "in out", SELECTORS},
    {"copy", "--window", "in out --via host", SIZES},
    {"copy", "--json", "", NULL},
    {"load", "--device", "t.npy", SELECTORS},
    {"load", "--checksum", "", NULL},
    {"load", "--list", "", NULL},
    {"load", "--json", "", NULL},
    {"bench", "--device", "", SELECTORS},
    {"bench", "--size", "", SIZES},
    {"bench", "--save", "", PATHS},
    {"bench", "--input", "", PATHS},
    {"bench", "--compare", "", PATHS},
    {"bench", "--svg", "", PATHS},
    {"bench", "--quick", "", NULL},
    {"bench", "--json", "", NULL},
    {"bench", "--csv", "", NULL},
    {"topo", "--input", "", PATHS},
    {"topo", "--svg", "", PATHS},
    {"topo", "--export", "", PATHS},
    {"topo", "--matrix", "", NULL},
    {"topo", "--json", "", NULL},
    {"plan", "-n", "", NUMBERS},
    {"plan", "--input", "-n 1", PATHS},
    {"plan", "--svg", "-n 1", PATHS},
    {"plan", "--gpus-per-rank", "-n 1", NUMBERS},
    {"plan", "--threads-per-core", "-n 1", NUMBERS},
    {"plan", "--reserved-cores", "-n 1", NUMBERS},
    {"plan", "--all-cores", "-n 1", NULL},
    {"plan", "--json", "", NULL},
    {"run", "-n", "true", NUMBERS},
    {"run", "--rank", "-n 2 true", NUMBERS},
    {"run", "--gpus-per-rank", "true", NUMBERS},
    {"run", "--threads-per-core", "true", NUMBERS},
    {"run", "--reserved-cores", "true", NUMBERS},
    {"run", "--all-cores", "true", NULL},
    {"run", "--nic-variables", "true", NULL},
    {"run", "--all-gpus", "true", NULL},
    {"run", "--own-gpus", "true", NULL},
    {"run", "--pin-threads", "true", NULL},
    {"run", "--report", "true", NULL},
};

/* The usage line that follows names every option, so only the first line counts. */
static void expect_named(const outcome *result, int status, const char *name)
{
    expect_failure(result, status, name);
    cr_assert_lt(strstr(result->err, name), result->err + strcspn(result->err, "\n"),
                 "'%s' with '%s' does not name %s:\n%s", result->line, getenv("odd"), name,
                 result->err);
}

static void try_odd_values(const struct option *option)
{
    char arguments[128];
    snprintf(arguments, sizeof arguments, "%s %s=\"$odd\" %s", option->command, option->name,
             option->others);
    if (!option->odd_values)
        expect_named(ferry_with("maybe", arguments), 2, option->name);
    for (const char *const *odd = option->odd_values; odd && *odd; odd++) {
        const outcome *result = ferry_with(*odd, arguments);
        bool is_missing_file = strchr(*odd, '/');
        expect_named(result, is_missing_file ? 1 : 2, **odd ? *odd : option->name);
    }
}

Test(odd_input, an_odd_value_of_any_option_is_named)
{
    expect_success(RUN("ferry-early-exit", "save", "host", "t.npy"));
    for (size_t i = 0; i < COUNT(options); i++)
        try_odd_values(&options[i]);
    expect_entries(".", 2);
}

#define COMMANDS WORDS("devices", "doctor", "copy", "load", "bench", "topo", "plan", "run")

static bool is_in_the_table(const char *command, const char *name)
{
    for (size_t i = 0; i < COUNT(options); i++)
        if (strcmp(options[i].command, command) == 0 && strcmp(options[i].name, name) == 0)
            return true;
    return false;
}

Test(odd_input, the_table_has_every_option_of_the_help)
{
    for (const char *const *command = COMMANDS; *command; command++) {
        const char *help = expect_success(FERRY(*command, "--help"))->out;
        char name[32];
        size_t seen = 0;
        for (; (help = strstr(help, "\n  -")) && sscanf(help, "%31s", name) == 1; help++, seen++)
            cr_assert(is_in_the_table(*command, name), "no test for %s %s", *command, name);
        cr_assert_gt(seen, 0, "%s lists no option", *command);
    }
}

static void expect_variable_named(const char *name, const char *odd, const char *arguments)
{
    setenv(name, odd, 1);
    const outcome *result = ferry_with(odd, arguments);
    expect_named(result, 1, name);
    expect_named(result, 1, odd);
    unsetenv(name);
}

Test(odd_input, an_odd_value_of_any_variable_is_named)
{
    const struct {
        const char *name, *arguments, *const *odd_values;
    } variables[] = {
        {"FERRY_ENGINE", "devices", WORDS("fastest", "io_uring,threads")},
        {"FERRY_WORKERS", "devices", WORDS("-1", "257", "2x", "18446744073709551617")},
        {"FERRY_WORKER_CPUS", "devices", WORDS("7-3", "0,", "0-x", "8191", "4294967296")},
        {"FERRY_PEERS", "devices", WORDS("maybe", "2")},
        {"FERRY_STATS", "devices", WORDS("maybe", "-1")},
        {"FERRY_CHECK", "devices", WORDS("maybe", "2")},
        {"FERRY_LOG", "devices", WORDS("loud", "2")},
        {"FERRY_TRACE", "devices", WORDS("nowhere/x", "/proc")},
        {"FERRY_PLACED", "run true", WORDS("yes", "1/1", "0/0", "0/1,cpus", "0/1/2")},
        {"FERRY_BACKENDS", "devices", WORDS("vulkan", "host,,cuda", "cuda:0")},
    };
    for (size_t i = 0; i < COUNT(variables); i++)
        for (const char *const *odd = variables[i].odd_values; *odd; odd++)
            expect_variable_named(variables[i].name, *odd, variables[i].arguments);
}

/* ferry run leaves these to its command. */
Test(odd_input, every_command_names_an_odd_variable)
{
    const char *const *commands = WORDS("devices", "doctor", "copy in out --via host", "load in",
                                        "bench --quick", "topo", "plan -n 1");
    for (; *commands; commands++)
        expect_variable_named("FERRY_WORKERS", "some", *commands);
}

Test(odd_input, a_dash_is_standard_input_or_output)
{
    write_machine((machine_traits){0});
    expect_line(shell("echo cargo | ferry copy - - --via host"), "cargo");
    expect_mention(expect_success(shell("cat " MACHINE " | ferry topo --input -"))->out, "testbed");
    expect_svg(expect_success(shell("ferry plan -n 2 --input - --svg - <" MACHINE))->out);
    expect_failure(shell("ferry load - <" MACHINE), 1, "/dev/stdin");
    expect_entries(".", 2);
}
