/* The commands, flags and JSON fields are exactly those of abi/command.txt, on any machine. */
#include "frozen_interface.h"
#include "machine_file.h"
#include "output.h"
#include "shell.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The first of two ranks, which does not wait for the other. */
#define AS_RANK "MPI_LOCALRANKID=0 MPI_LOCALNRANKS=2 FERRY_PLACE_TIMEOUT=0 "

static json_t *frozen, *facts;

static void prepare(void)
{
    prepare_shell();
    setenv("FERRY_BACKENDS", "host", 1);
    setenv("TMPDIR", ".", 1);
    facts = json_object();
}

static void clean_up(void)
{
    json_decref(frozen);
    json_decref(facts);
    leave_scratch();
}

TestSuite(compatibility, .init = prepare, .fini = clean_up, .timeout = 600);

static void expect_kept(void)
{
    const char *broken = interface_differences(frozen, facts);
    cr_assert_str_empty(broken, "the command and abi/command.txt differ:\n%s", broken);
}

/* The command's name is the word after "ferry " in the script. */
static void observe(const char *script)
{
    char command[16];
    cr_assert_eq(sscanf(strstr(script, "ferry "), "ferry %15s", command), 1);
    add_fields(facts, frozen, command, json_of(shell("%s", script)));
}

/* Adds each line that the script prints. */
static void add_lines(const char *script)
{
    const char *line = expect_success(shell("%s", script))->out;
    for (; *line; line = strchr(line, '\n') + 1)
        add_fact(facts, "%.*s", (int)strcspn(line, "\n"), line);
}

/* The parser is asked too: it refuses a value for a switch, and the lack of one for the others. */
static void add_flag(const char *command, const char *flag, bool takes_value)
{
    add_fact(facts, "flag %s %s%s", command, flag, takes_value ? " VALUE" : "");
    expect_failure(shell("ferry %s %s%s", command, flag, takes_value ? "" : "=1"), 2,
                   takes_value ? "needs a value" : "takes no value");
}

static void add_flags(const char *command)
{
    char *help = strdup(expect_success(FERRY(command, "--help"))->out), flag[32];
    for (const char *line = help; (line = strstr(line + 1, "\n  -"));) {
        int end = 0;
        sscanf(line, "%31s%n", flag, &end);
        add_flag(command, flag, line[end + 1] != ' ');
    }
    free(help);
}

Test(compatibility, flags)
{
    frozen = frozen_facts("flag ", false);
    char *names = strdup(shell("ferry --help | sed -n 's/^  \\([a-z]\\+\\) .*/\\1/p'")->out);
    for (char *rest = names, *name; *(name = strsep(&rest, "\n"));)
        add_flags(name);
    free(names);
    expect_kept();
}

Test(compatibility, bench_cases)
{
    frozen = frozen_facts("case ", false);
    add_lines("ferry bench --help | sed -n 's/^  \\([a-z][^ ]*\\) .*/case \\1/p'");
    expect_kept();
}

Test(compatibility, csv_columns)
{
    frozen = frozen_facts("column ", false);
    add_lines(AS_RANK "ferry bench pinned --quick --size 4k --json >run.json &&"
                      "ferry bench --input run.json --compare run.json --csv |"
                      "head -n 1 | tr -d '\\r' | tr , '\\n' | awk '{ print \"column\", NR, $0 }'");
    expect_kept();
}

/* Only a GPU has an address. The test double is one, where it is at hand. */
Test(compatibility, fields_of_devices)
{
    bool with_gpu = program_exists("../double/libcuda.so.1");
    frozen = frozen_facts("devices .", with_gpu);
    observe("env -u FERRY_BACKENDS ferry devices --json");
    write_machine((machine_traits){.detailed = true});
    setenv("HWLOC_XMLFILE", MACHINE, 1);
    observe("ferry devices --json");
    if (with_gpu)
        observe("LD_LIBRARY_PATH='$ORIGIN/../double' FERRY_BACKENDS=cuda "
                "FERRY_DOUBLE_PCI_BUSES=10,20 ferry devices --json");
    expect_kept();
}

Test(compatibility, fields_of_topo)
{
    frozen = frozen_facts("topo .", false);
    write_machine((machine_traits){.detailed = true});
    observe("ferry topo --input " MACHINE " --matrix --json");
    write_machine((machine_traits){.unplaced = true, .name = ""});
    observe("ferry topo --input " MACHINE " --json");
    expect_kept();
}

Test(compatibility, fields_of_plan)
{
    frozen = frozen_facts("plan .", false);
    write_machine((machine_traits){.detailed = true});
    observe("ferry plan -n 4 --input " MACHINE " --json");
    write_machine((machine_traits){.restricted = true});
    observe("ferry plan -n 4 --input " MACHINE " --json");
    expect_kept();
}

Test(compatibility, fields_of_copy)
{
    frozen = frozen_facts("copy .", false);
    write_random("in", MIB);
    observe("ferry copy in out --via host,host --json");
    expect_kept();
}

Test(compatibility, fields_of_load)
{
    static const char tensors[] =
        "\x52\0\0\0\0\0\0\0"
        "{\"__metadata__\":{\"a\":\"b\"},\"x\":{\"dtype\":\"U8\",\"shape\":[1],"
        "\"data_offsets\":[0,1]}}    1";
    frozen = frozen_facts("load .", false);
    write_bytes("model", tensors, sizeof tensors - 1);
    observe("ferry load model --checksum --json");
    observe("ferry load model --list --json");
    expect_kept();
}

/* Saves two runs of one rank in runs/. In the first, a link is slow. */
static void save_slow_and_fast_run(void)
{
    expect_success(
        shell(AS_RANK
              "ferry bench pinned --quick --size 4k --save runs &&"
              "sed 's/\"host device\"/\"cuda:0\"/; s/\"device\": \"host\"/\"device\": \"cuda:0\"/;"
              "s/\\(\"ferry[_minax]*\": \\)[^,]*/\\19.5/' runs/*.json >fast && rm runs/* &&"
              "sed '/\"ferry/s/9.5,/1.5,/' fast >runs/slow.json && mv fast runs/fast.json"));
}

Test(compatibility, fields_of_several_runs)
{
    frozen = frozen_facts("runs .", false);
    save_slow_and_fast_run();
    for (const char *const *option = WORDS("", "--compare runs"); *option; option++) {
        json_t *report = json_of(shell("ferry bench --input runs %s --json || true", *option));
        json_array_clear(array_field(report, "runs"));
        add_fields(facts, frozen, "runs", report);
    }
    expect_kept();
}

/* Without a GPU `duplex` is skipped, and without a directory `file-cached` fails. */
Test(compatibility, fields_of_bench)
{
    frozen = frozen_facts("bench .", false);
    observe("ferry bench latency file-cached duplex --quick --size 4k --json | tee run.json");
    observe("TMPDIR=absent ferry bench file-cached --quick --size 4k --json || true");
    expect_success(shell("sed 's/\"kernel\": \"/&old-/; s/\"latency\"/\"former\"/;"
                         "s/\"cpu_model\": null/\"cpu_model\": \"Abacus\"/' run.json >old.json"));
    observe("ferry bench --input old.json --compare run.json --json");
    observe("ferry bench --input run.json --compare old.json --json");
    save_slow_and_fast_run();
    observe("ferry bench --input runs/slow.json --compare runs --json || true");
    expect_kept();
}

Test(compatibility, fields_of_doctor)
{
    frozen = frozen_facts("doctor .", false);
    observe("ferry doctor --json");
    expect_kept();
}

static const char *broken_by(const char *edit)
{
    json_object_clear(facts);
    add_fields(facts, frozen, "doctor", json_of(shell("sed '%s' checks.json", edit)));
    return interface_differences(frozen, facts);
}

Test(compatibility, planted_changes_are_found)
{
    frozen = frozen_facts("doctor .", false);
    expect_success(shell("ferry doctor --json >checks.json"));
    cr_assert_str_empty(broken_by(""));
    cr_assert_str_eq(broken_by("/\"name\": \"host\"/d"),
                     "not listed: doctor .checks[].name absent\n");
    expect_mention(broken_by("/\"status\":/d"), "gone: doctor .checks[].status string\n");
    cr_assert_str_eq(broken_by("s/\"status\": \"ok\"/\"status\": 0/"),
                     "not listed: doctor .checks[].status integer\n");
    cr_assert_str_eq(broken_by("s/\"status\":/\"fresh\": true, &/"),
                     "not listed: doctor .checks[].fresh boolean\n");
}
