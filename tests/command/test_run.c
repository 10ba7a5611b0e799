/* ferry run: its command line, and that the command runs as if ferry were not there. */
#include "shell.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

SUITE_WITH_SHELL(run);

Test(run, arguments_arrive_untouched)
{
    expect_line(
        FERRY("run", "--", "printf", "[%s][%s][%s][%s][%s]\n", "", "a  b", "--", "$HOME", "*"),
        "[][a  b][--][$HOME][*]");
}

Test(run, options_after_the_command_are_its_own)
{
    const outcome *result =
        FERRY("run", "-n", "1", "--rank=0", "echo", "x", "-h", "--help", "--report", "-n", "9");
    expect_line(result, "x -h --help --report -n 9");
    cr_assert_str_empty(result->err);
}

Test(run, help_before_the_command_is_ferrys)
{
    expect_mention(expect_success(FERRY("run", "--help"))->out, "--own-gpus");
    expect_mention(expect_success(FERRY("run", "-n", "2", "-h", "false"))->out, "--own-gpus");
}

Test(run, the_command_takes_over_the_process_and_its_streams)
{
    const outcome *result = shell(
        "echo in >file; exec ferry run sh -c \"test \\$\\$ = $$ && cat && echo err >&2\" <file");
    expect_line(result, "in");
    cr_assert_str_eq(result->err, "err\n");
}

Test(run, exit_status_and_fatal_signal_are_the_commands)
{
    cr_assert_eq(FERRY("run", "true")->status, 0);
    cr_assert_eq(FERRY("run", "sh", "-c", "exit 42")->status, 42);
    cr_assert_eq(FERRY("run", "sh", "-c", "kill -TERM $$")->status, -SIGTERM);
}

/* The command prints the same with ferry run before it as without. */
static void expect_no_trace(const char *preamble, const char *command)
{
    char *plain = strdup(expect_success(shell("%s %s", preamble, command))->out);
    cr_assert_str_not_empty(plain);
    cr_assert_str_eq(expect_success(shell("%s ferry run %s", preamble, command))->out, plain);
    free(plain);
}

Test(run, ignored_and_blocked_signals_stay_so)
{
    if (shell("env --block-signal=USR1 true")->status != 0)
        cr_skip_test("this env cannot block signals");
    const char *print_signals = "grep -E '^Sig(Ign|Blk)' /proc/self/status";
    expect_no_trace("", print_signals);
    expect_no_trace("trap '' INT TERM PIPE; env --block-signal=USR1", print_signals);
}

Test(run, descriptors_stay_open_or_closed)
{
    expect_no_trace("", "ls /proc/self/fd 7</dev/null");
    expect_no_trace("", "ls /proc/self/fd <&- 2>&-");
}

Test(run, a_command_that_cannot_run_gives_a_shells_status)
{
    write_text("data", "no program");
    expect_failure(FERRY("run", "no-such-program"), 127, "'no-such-program'");
    expect_failure(FERRY("run", "--", "--report"), 127, "'--report'");
    expect_failure(FERRY("run", "./data"), 126, "'./data'");
    expect_failure(shell("PATH=$PATH:. ferry run data"), 126, "'data'");
    expect_failure(shell("PATH=$PATH:./data ferry run no-such-program"), 127, "No such file");
}

Test(run, variables_meant_for_the_command_do_not_stop_it)
{
    expect_line(shell("FERRY_BACKENDS=opencl FERRY_ENGINE=newer FERRY_WORKER_CPUS=9999 "
                      "ferry run sh -c 'echo $FERRY_BACKENDS $FERRY_ENGINE $FERRY_WORKER_CPUS'"),
                "opencl newer 9999");
}

Test(run, mistakes_are_named_and_nothing_runs)
{
    const struct {
        const char *options, *cause;
    } mistakes[] = {
        {"-n 0 --rank 0", "'0'"},
        {"-n four --rank 0", "'four'"},
        {"-n 99999999999 --rank 0", "'99999999999'"},
        {"-n 2 --rank -1", "'-1'"},
        {"-n 2 --rank 2", "no rank 2 of 2"},
        {"-n 2", "needs --rank"},
        {"--rank 1", "needs -n"},
        {"--gpus-per-rank x", "--gpus-per-rank"},
        {"--all-gpus --own-gpus", "exclude"},
        {"--fast", "'--fast'"},
    };
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++)
        expect_failure(shell("ferry run %s echo ran", mistakes[i].options), 2, mistakes[i].cause);
    expect_failure(FERRY("run"), 2, "no command");
    expect_failure(FERRY("run", "--report", "--"), 2, "no command");
    expect_failure(FERRY("run", "-n"), 2, "needs a value");
    expect_failure(FERRY("run", "--reserved-cores", "60000", "echo", "ran"), 1, "60000");
}
