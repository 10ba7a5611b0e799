/* How ferry bench shows and compares runs. The figures are made up, so nothing depends on speed. */
#include "files.h"
#include "output.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

SUITE_IN_SCRATCH(bench_output);

/* What is left out is that of a 1 MiB copy to cuda:0, at 10 GB/s against 5. */
typedef struct row {
    const char *name, *variant, *from, *to, *unit, *against;
    size_t bytes;
    double ferry, low, high, baseline;
} row;

#define ROWS(...) ((const row[]){__VA_ARGS__, {0}})
#define SHOW(...) FERRY("bench", "--input", "run.json", __VA_ARGS__)
#define COMPARE(...) SHOW("--compare", "old.json", __VA_ARGS__)

static const char *text_or(const char *text, const char *otherwise)
{
    return text ? text : otherwise;
}

static double number_or(double number, double otherwise)
{
    return number > 0 ? number : otherwise;
}

static json_t *result_of(const row *given, const char *device)
{
    double ferry = number_or(given->ferry, 10), baseline = number_or(given->baseline, 5);
    const char *unit = text_or(given->unit, "GB/s");
    return json_pack("{ss ss? ss ss ss sI sf sf sf sf sf sf ss ss sf}", "case", given->name,
                     "variant", given->variant, "device", device, "from",
                     text_or(given->from, "host"), "to", text_or(given->to, device), "bytes",
                     (json_int_t)(given->bytes ? given->bytes : MIB), "ferry", ferry, "ferry_min",
                     number_or(given->low, ferry), "ferry_max", number_or(given->high, ferry),
                     "baseline", baseline, "baseline_min", baseline, "baseline_max", baseline,
                     "baseline_name", text_or(given->against, "cuMemcpy"), "unit", unit, "ratio",
                     strcmp(unit, "us") == 0 ? baseline / ferry : ferry / baseline);
}

static json_t *run_on(const char *device, const row *rows)
{
    json_t *results = json_array();
    for (; rows->name; rows++)
        json_array_append_new(results, result_of(rows, device));
    return json_pack("{si s{ss ss ss ss} so}", "schema", 1, "machine", "name", "node17",
                     "cpu_model", "Abacus", "device", device, "device_name", "Loom <9>", "results",
                     results);
}

static void save_json(const char *path, json_t *document)
{
    cr_assert_eq(json_dump_file(document, path, JSON_INDENT(2)), 0);
    json_decref(document);
}

static void save(const char *path, const row *rows)
{
    save_json(path, run_on("cuda:0", rows));
}

static void save_with_reason(const char *list, const row *rows)
{
    json_t *document = run_on("cuda:0", rows);
    json_object_set_new(document, list, json_pack("[{ss ss}]", "case", "relay", "reason", "fog"));
    save_json("run.json", document);
}

static const char *table(void)
{
    return expect_success(FERRY("bench", "--input", "run.json"))->out;
}

/* With each run of spaces as one. */
static const char *squeezed(const char *text)
{
    static char words[sizeof((outcome *)0)->out];
    char *end = words;
    for (; *text; text++)
        if (text[0] != ' ' || text[1] != ' ')
            *end++ = *text;
    *end = '\0';
    return words;
}

static size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

Test(bench_output, the_table_has_the_machine_medians_and_spreads)
{
    save("run.json", ROWS({"pageable", "cold", .ferry = 50, .low = 45, .high = 51, .baseline = 8},
                          {"pageable", "warm", .against = "memcpy", .high = 25}));
    const char *text = squeezed(table());
    expect_mention(text, "node17, Abacus");
    expect_mention(text, "cuda:0, Loom <9>");
    expect_mention(text, "pageable, against cuMemcpy\n"
                         " host -> cuda:0, cold 1 MiB 50.0 -10% +2% 8.00 -0% +0% 6.25x GB/s\n"
                         "pageable, against memcpy\n"
                         " host -> cuda:0, warm 1 MiB 10.0 -0% x2.5 5.00 -0% +0% 2.00x GB/s\n");
}

Test(bench_output, the_sizes_of_one_direction_stay_together)
{
    save("run.json", ROWS({"sweep", .bytes = 4096}, {"sweep", .from = "file", .bytes = 4096},
                          {.name = "sweep"}));
    const char *text = squeezed(table());
    expect_mention(text, "GB/s\n host -> cuda:0 1 MiB");
    cr_assert_lt(strstr(text, "1 MiB"), strstr(text, "file ->"));
    cr_assert_eq(occurrences(text, "->"), 3);
}

Test(bench_output, figures_have_three_digits_at_any_scale)
{
    const struct {
        double value;
        const char *shown;
    } figures[] = {{0.001234, "MiB 0.00123 "}, {0.99996, "MiB 1.00 "}, {99.96, "MiB 100 "},
                   {4321, "MiB 4321 "},        {12345, "MiB 12.3k "},  {999999, "MiB 1.00M "},
                   {45678901, "MiB 45.7M "}};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++) {
        save("run.json", ROWS({"task", .ferry = figures[i].value}));
        expect_mention(squeezed(table()), figures[i].shown);
    }
}

Test(bench_output, long_and_unsafe_text_keeps_the_table_in_shape)
{
    char wordy[300] = "\033[2J";
    memset(wordy + 4, 'w', sizeof wordy - 5);
    save("run.json", ROWS({"scatter", wordy, .against = wordy, .ferry = 4.5e6, .baseline = 0.001}));
    const char *text = table();
    cr_assert_null(strchr(text, '\033'));
    for (; *text; text = strchr(text, '\n') + 1)
        cr_assert_leq(strcspn(text, "\n"), 110, "%s", text);
}

Test(bench_output, numa_is_also_a_matrix_of_nodes_and_devices)
{
    save("run.json", ROWS({"numa", "node 0", .ferry = 55}, {"numa", "node 1", .ferry = 31},
                          {"numa", "node 0", "cuda:0", "host", .ferry = 52},
                          {"numa", "node 1", .to = "cuda:1", .ferry = 54}));
    const char *text = squeezed(table());
    expect_mention(text, " GB/s to cuda:0 cuda:1\n node 0 55.0 -\n node 1 31.0 54.0\n");
    expect_mention(text, " GB/s from cuda:0\n node 0 52.0\n");
}

Test(bench_output, a_matrix_of_many_devices_continues_below)
{
    char devices[9][24];
    row rows[10] = {0};
    for (int i = 0; i < 9; i++) {
        snprintf(devices[i], sizeof devices[i], "cuda:%d", i);
        rows[i] = (row){"numa", "node 0", .to = devices[i], .ferry = 10 + i};
    }
    save("run.json", rows);
    expect_mention(squeezed(table()), " 16.0 17.0\n\n GB/s to cuda:8\n node 0 18.0\n");
}

Test(bench_output, peers_is_also_a_matrix_for_each_kind_of_copy)
{
    save("run.json", ROWS({"peers", "write", "cuda:0", "cuda:1", .ferry = 370},
                          {"peers", "write", "cuda:1", "cuda:0", .ferry = 25},
                          {"peers", "latency", "cuda:0", "cuda:1", "us", .ferry = 7},
                          {"peers", "all to one", "cuda:*", "cuda:1", .ferry = 99}));
    const char *text = squeezed(table());
    expect_mention(text, " GB/s write cuda:0 cuda:1\n cuda:0 - 370\n cuda:1 25.0 -\n");
    expect_mention(text, " us latency cuda:1\n cuda:0 7.00\n");
    cr_assert_eq(occurrences(text, "99.0"), 1);
    cr_assert_null(strstr(text, "relayed"));

    json_t *run = run_on("cuda:0", ROWS({"peers", "write", "cuda:0", "cuda:1", .ferry = 20}));
    json_object_set_new(json_array_get(json_object_get(run, "results"), 0), "route",
                        json_string("relay"));
    save_json("run.json", run);
    expect_mention(squeezed(table()), " cuda:0 *20.0\n\n * relayed through host memory");
}

Test(bench_output, named_cases_select_from_both_runs)
{
    save("run.json", ROWS({.name = "pinned"}, {"halo", .ferry = 1}));
    save("old.json", ROWS({.name = "pinned"}, {.name = "halo"}, {.name = "relay"}));
    const char *text = expect_success(COMPARE("Pinned"))->out;
    expect_mention(text, "old.json: 1 unchanged\n");
    cr_assert_null(strstr(text, "halo"));
    expect_failure(SHOW("relay"), 2, "no case 'relay'");
    expect_failure(COMPARE("pool"), 1, "no results of these cases");
}

Test(bench_output, csv_keeps_text_as_text)
{
    save("run.json", ROWS({"pinned", "a, \"b\"\nc", .against = "=1+1", .bytes = 1 << 30},
                          {"halo", "-1,2", "@x", "+y", .ferry = 0.125}));
    cr_assert_str_eq(
        expect_success(SHOW("--csv"))->out,
        "case,variant,device,from,to,bytes,unit,ferry,ferry_min,ferry_max,baseline,baseline_min,"
        "baseline_max,ratio,baseline_name,pair_count,route,engine,machine_name,machine_cpu_model,"
        "machine_device_name\r\n"
        "pinned,\"a, \"\"b\"\"\nc\",cuda:0,host,cuda:0,1073741824,GB/s,10,10,10,5,5,5,2,'=1+1,,,,"
        "node17,Abacus,Loom <9>\r\n"
        "halo,\"'-1,2\",cuda:0,'@x,'+y,1048576,GB/s,0.125,0.125,0.125,5,5,5,0.025,cuMemcpy,,,,"
        "node17,Abacus,Loom <9>\r\n");
}

Test(bench_output, skips_and_failures_stay_out_of_the_csv)
{
    save_with_reason("skipped", ROWS({.name = "pinned"}));
    expect_mention(table(), "relay was skipped: fog");
    const outcome *result = expect_success(SHOW("--csv"));
    expect_mention(result->err, "relay was skipped: fog");
    cr_assert_eq(occurrences(result->out, "\n"), 2);

    save_with_reason("failed", ROWS({.name = "pinned"}));
    result = SHOW("--csv");
    cr_assert_eq(result->status, 1);
    expect_mention(result->err, "relay failed: fog");
    cr_assert_eq(occurrences(result->out, "\n"), 2);
}

Test(bench_output, the_chart_has_bars_and_from_four_sizes_a_curve)
{
    save("run.json", ROWS({"sweep", .bytes = 4096}, {"sweep", .bytes = 65536}, {.name = "sweep"},
                          {"pool", "a&b", .unit = "us", .ferry = 0.05, .baseline = 400}));
    const char *svg = expect_success(SHOW("--svg", "-"))->out;
    cr_assert(strncmp(svg, "<?xml", 5) == 0 && strcmp(svg + strlen(svg) - 7, "</svg>\n") == 0);
    for (const char *const *part = WORDS("Ferry on Loom &lt;9&gt;", "node17", "a&amp;b", ">0.0500<",
                                         ">400<", ">8000x<", ">1x<", ">1000x<");
         *part; part++)
        expect_mention(svg, *part);
    cr_assert_null(strstr(svg, "Speed by size"));

    save("run.json", ROWS({"sweep", .bytes = 4096}, {"sweep", .bytes = 1 << 30}, {.name = "sweep"},
                          {"sweep", .bytes = 65536}));
    svg = expect_success(SHOW("--svg", "-"))->out;
    expect_mention(svg, "Speed by size");
    cr_assert_eq(occurrences(svg, ">2.00x<"), 4);
    cr_assert_lt(strstr(svg, ">64 KiB<"), strstr(svg, ">1 GiB<"));
    cr_assert_null(strstr(svg, "relative to the baseline"));
}

Test(bench_output, a_chart_that_does_not_fit_leaves_the_old_file)
{
    save("run.json", ROWS({.name = "pinned"}));
    write_text("chart.svg", OLD_TEXT);
    const outcome *result =
        run((launch){.words = WORDS("ferry", "bench", "--input", "run.json", "--svg", "chart.svg"),
                     .file_size_limit = 1500});
    cr_assert_eq(result->status, 1);
    expect_mention(result->err, "chart.svg");
    expect_text("chart.svg", OLD_TEXT);
    expect_entries(".", 2);
}

/* The heading comes before the first case, and expect_failure finds none. */
Test(bench_output, bad_files_are_reported_before_measuring)
{
    expect_failure(FERRY("bench", "--svg", "absent/chart.svg"), 1, "absent/chart.svg");
    expect_failure(FERRY("bench", "--svg", "."), 1, "directory");
    expect_failure(FERRY("bench", "--svg", "chart.svg", "--compare", "absent"), 1, "'absent'");
    expect_entries(".", 0);
}

Test(bench_output, conflicting_options_are_usage_errors)
{
    save("run.json", ROWS({.name = "pinned"}));
    expect_failure(SHOW("--json", "--csv"), 2, "--json and --csv");
    expect_failure(SHOW("--quick"), 2, "measures nothing");
    expect_failure(SHOW("--size", "1k"), 2, "measures nothing");
    expect_failure(SHOW("--device", "host"), 2, "measures nothing");
    expect_failure(SHOW("--svg", "-", "--csv"), 2, "standard output");
    expect_failure(SHOW("--svg", "./run.json"), 2, "overwrite");
    expect_failure(FERRY("bench", "--compare", "run.json", "--svg", "run.json"), 2, "overwrite");
    expect_failure(FERRY("bench", "--input", "-", "--compare", "-"), 2, "standard input");
    for (const char *const *empty = WORDS("--input=", "--compare=", "--svg="); *empty; empty++)
        expect_failure(FERRY("bench", *empty), 2, "is empty");
}

static void expect_verdict(row old, row now, const char *verdict, int status)
{
    old.name = now.name = "pinned";
    save("old.json", ROWS(old));
    save("run.json", ROWS(now));
    const outcome *result = FERRY("bench", "--input", "run.json", "--compare", "old.json");
    char summary[64];
    snprintf(summary, sizeof summary, "old.json: 1 %s\n", verdict);
    expect_mention(result->out, summary);
    cr_assert_eq(result->status, status, "%s", result->out);
}

Test(bench_output, a_change_counts_from_a_tenth)
{
    expect_verdict((row){0}, (row){.ferry = 9.1}, "unchanged", 0);
    expect_verdict((row){0}, (row){.ferry = 8.9}, "regressed", 1);
    expect_verdict((row){0}, (row){.ferry = 11}, "unchanged", 0);
    expect_verdict((row){0}, (row){.ferry = 11.2}, "improved", 0);
}

Test(bench_output, noise_widens_the_margin_but_a_slow_outlier_does_not)
{
    expect_verdict((row){.high = 12}, (row){.ferry = 7.5, .high = 9}, "unchanged", 0);
    expect_verdict((row){.high = 12}, (row){.ferry = 7.5}, "regressed", 1);
    expect_verdict((row){.low = 1}, (row){.ferry = 8, .low = 1}, "regressed", 1);
}

Test(bench_output, a_longer_time_is_the_worse_one)
{
    const row old = {.unit = "us"};
    expect_verdict(old, (row){.unit = "us", .ferry = 12, .high = 90}, "regressed", 1);
    expect_verdict(old, (row){.unit = "us", .ferry = 12, .low = 9}, "unchanged", 0);
    expect_verdict(old, (row){.unit = "us", .ferry = 8}, "improved", 0);
    expect_verdict(old, (row){.unit = "us", .ferry = 20, .baseline = 10}, "machine_slower", 1);
}

Test(bench_output, a_baseline_that_moved_too_points_at_the_machine)
{
    expect_verdict((row){0}, (row){.ferry = 8, .baseline = 4}, "drifted", 0);
    expect_verdict((row){0}, (row){.ferry = 5, .baseline = 2.5}, "machine_slower", 1);
    expect_verdict((row){0}, (row){.ferry = 5, .baseline = 4}, "regressed", 1);
    expect_verdict((row){0}, (row){.ferry = 8, .baseline = 4, .against = "other"}, "regressed", 1);
    expect_verdict((row){0}, (row){.baseline = 50}, "unchanged", 0);
}

static json_t *change_at(json_t *results, size_t index)
{
    return json_object_get(json_array_get(results, index), "change");
}

Test(bench_output, results_match_by_identity_in_any_order)
{
    save("old.json",
         ROWS({"halo", .variant = "row"}, {"halo", "column", .ferry = 2}, {"pin", .bytes = 4096}));
    save("run.json",
         ROWS({"halo", "column", .ferry = 4}, {"halo", .variant = "row"}, {.name = "pin"}));
    json_t *report = json_of(COMPARE("--json")), *results = array_field(report, "results");
    cr_assert_str_eq(text_field(change_at(results, 0), "verdict"), "improved");
    cr_assert_eq(number_field(change_at(results, 0), "speedup"), 2);
    cr_assert_str_eq(text_field(change_at(results, 1), "verdict"), "unchanged");
    cr_assert_str_eq(text_field(change_at(results, 2), "verdict"), "new");
    json_t *comparison = json_object_get(report, "comparison");
    cr_assert_eq(count_field(comparison, "match_count"), 2);
    cr_assert_eq(count_field(json_array_get(array_field(comparison, "vanished"), 0), "bytes"),
                 4096);

    const char *csv = expect_success(COMPARE("--csv"))->out;
    expect_mention(csv, ",verdict,old_ferry,old_baseline,old_ratio,speedup,baseline_speedup\r\n");
    expect_mention(csv, ",improved,2,5,0.4,2,1\r\n");
    expect_mention(csv, ",vanished,10,5,2,,\r\n");
    expect_mention(squeezed(expect_success(COMPARE("--"))->out),
                   "vanished pin, host -> cuda:0 4 KiB 10.0 - GB/s");
}

Test(bench_output, another_device_is_compared_and_noted)
{
    const row *rows = ROWS({.name = "pinned"}, {"numa", "node 0", .to = "cuda:1", .ferry = 30},
                           {"numa", "node 0", .to = "cuda:0", .ferry = 50});
    save("old.json", ROWS(rows[0], rows[2], rows[1]));
    save_json("run.json", run_on("cuda:1", rows));
    const char *text = expect_success(COMPARE("--"))->out;
    expect_mention(text, "old.json: 3 unchanged\n");
    expect_mention(text, "device was cuda:0, and is cuda:1");
    expect_mention(expect_success(COMPARE("--csv"))->err, "device was cuda:0");
}

Test(bench_output, runs_with_nothing_in_common_do_not_pass)
{
    save("old.json", ROWS({"pinned", .bytes = 1 << 30}));
    save("run.json", ROWS({.name = "pinned"}));
    const outcome *result = COMPARE("--csv");
    cr_assert_eq(result->status, 1);
    expect_mention(result->err, "same cases and sizes");
}

Test(bench_output, a_measured_run_reads_back_without_its_old_verdicts)
{
    const outcome *result =
        FERRY("bench", "pinned", "--device", "host", "--size", "64k", "--json", "--svg", "a.svg");
    write_text("run.json", expect_success(result)->out);
    cr_assert_gt(status_of("a.svg").st_size, 0);
    write_text("again.json", expect_success(SHOW("--json"))->out);
    expect_same_contents("again.json", "run.json");
    write_text("compared.json", expect_success(SHOW("--compare", "run.json", "--json"))->out);
    write_text("again.json",
               expect_success(FERRY("bench", "--input=compared.json", "--json"))->out);
    expect_same_contents("again.json", "run.json");
}

/* What a node's results come to, where they are not 10. Each GPU is a rank's. */
typedef struct node {
    double host_link[3], memory[3], pair[3][3], disk;
} node;

static void save_node(const char *name, node speeds)
{
    static const char *const gpus[] = {"cuda:0", "cuda:1", "cuda:2"};
    for (int rank = 0; rank < 3; rank++) {
        row rows[10] = {{"pinned", .ferry = speeds.host_link[rank]},
                        {"device", .from = gpus[rank], .ferry = speeds.memory[rank]},
                        {"file-cold", .from = "file", .ferry = speeds.disk}};
        for (int i = 0, count = 3; rank == 0 && i < 9; i++)
            if (i / 3 != i % 3)
                rows[count++] = (row){"peers", "write", gpus[i / 3], gpus[i % 3],
                                      .ferry = speeds.pair[i / 3][i % 3]};
        json_t *run = run_on(gpus[rank], rows), *machine = json_object_get(run, "machine");
        json_object_set_new(machine, "name", json_string(name));
        json_object_set_new(machine, "rank", json_integer(rank));
        json_object_set_new(machine, "device_pci", json_sprintf("0000:%d1:00.0", rank));
        char path[64];
        static int files;
        mkdir("runs", 0700);
        snprintf(path, sizeof path, "runs/%d.%d.json", rank, files++);
        save_json(path, run);
    }
}

#define COMPARE_ALL(...) FERRY("bench", "--input", "runs", "--compare", "runs", __VA_ARGS__)

Test(bench_output, of_two_runs_the_faster_is_the_reference)
{
    mkdir("runs", 0700);
    save("runs/a.json", ROWS({.name = "pinned", .ferry = 10}));
    save("runs/b.json", ROWS({.name = "pinned", .ferry = 10.1}));
    expect_mention(COMPARE_ALL("--")->out, "with the faster of 2 in runs");
}

Test(bench_output, the_slow_node_link_or_gpu_is_named_among_many_runs)
{
    save_node("n1", (node){0});
    save_node("n2", (node){.host_link = {9.5, 12}});
    const char *text = expect_success(COMPARE_ALL("--"))->out;
    expect_mention(text, "Compared 6 runs with the median of 6 in runs: ");
    cr_assert(!strstr(text, "rank") && !strstr(text, "vanished"), "%s", text);

    save_node("n3", (node){.host_link[1] = 5});
    save_node("n4", (node){.pair[2][1] = 2});
    save_node("n5", (node){.memory[2] = 6, .host_link[2] = 7});
    save_node("n6", (node){.pair = {{0, 4, 4}, {3}}});
    save_node("n7", (node){.host_link = {5, 4, 5}});
    save_node("n10", (node){.disk = 1});
    const outcome *result = COMPARE_ALL("--");
    cr_assert_eq(result->status, 1);
    text = squeezed(result->out);
    expect_mention(text, "n3 rank 1 regressed pinned, host -> cuda:1 1 MiB 10.0 5.00 GB/s -50%");
    cr_assert_str_eq(strstr(text, "SLOW"),
                     "SLOW MACHINE DEVICES WORST\n"
                     "link n3 host - cuda:1 at 0000:11:00.0 -50%\n"
                     "link n4 cuda:1 at 0000:11:00.0 - cuda:2 at 0000:21:00.0 -80%\n"
                     "gpu n5 cuda:2 at 0000:21:00.0 -40%\n"
                     "gpu n6 cuda:0 at 0000:01:00.0 -70%\n"
                     "node n7 - -60%\n"
                     "node n10 - -90%\n");
}

Test(bench_output, ranks_that_each_see_one_gpu_are_told_apart_by_address)
{
    cr_assert_eq(mkdir("runs", 0700), 0);
    for (int rank = 0; rank < 2; rank++) {
        json_t *run = run_on("cuda:0", ROWS({"latency", .unit = "us", .ferry = rank ? 40 : 10}));
        json_object_set_new(json_object_get(run, "machine"), "device_pci",
                            json_sprintf("0:%d", rank));
        save_json(rank ? "runs/a.json" : "runs/b.json", run);
    }
    expect_mention(squeezed(COMPARE_ALL("--")->out),
                   "WORST\nlink node17 host - cuda:0 at 0:1 -75%\n");
}

Test(bench_output, a_gpu_that_a_node_lacks_is_listed)
{
    cr_assert_eq(mkdir("runs", 0700), 0);
    const row *both = ROWS({.name = "numa"}, {"numa", .to = "cuda:1"});
    save("runs/a.json", both);
    save("runs/b.json", ROWS(both[0], both[1], {"numa", .to = "cuda:2"}));
    save("runs/c.json", ROWS(both[0]));
    const char *text = squeezed(expect_success(COMPARE_ALL("--"))->out);
    expect_mention(text, "vanished numa, host -> cuda:1");
    cr_assert_null(strstr(text, "cuda:2"));
}

Test(bench_output, many_runs_keep_their_machines_names_as_text)
{
    const char *name = "=\"a\",<b>\033[2J";
    save_node("good", (node){0});
    save_node(name, (node){.memory[0] = 1});
    cr_assert_null(strchr(COMPARE_ALL("--")->out, '\033'));
    const char *csv = COMPARE_ALL("--csv")->out;
    cr_assert_eq(occurrences(csv, "case,variant"), 1);
    expect_mention(
        csv,
        ",\"'=\"\"a\"\",<b>\033[2J\",Abacus,Loom <9>,regressed,10,5,2,0.1,1,0,0000:01:00.0\r\n");

    write_text("all.json", COMPARE_ALL("--json")->out);
    json_t *all = json_load_file("all.json", 0, NULL);
    cr_assert_str_eq(text_field(json_array_get(array_field(all, "suspects"), 0), "machine"), name);
    json_decref(all);
    json_t *again = json_of(FERRY("bench", "--input", "all.json", "--json"));
    cr_assert_eq(json_array_size(array_field(again, "runs")), 6);
}

Test(bench_output, a_directory_with_a_bad_file_is_refused_by_its_name)
{
    save_node("n1", (node){0});
    write_text("runs/notes.txt", "ignored");
    expect_failure(FERRY("bench", "--input", "runs", "--svg", "a.svg"), 2, "one run");
    expect_failure(FERRY("bench", "--input", "runs", "--save", "b"), 2, "measures nothing");
    expect_failure(FERRY("bench", "--compare", "a.json", "b.json"), 2, "their directory");
    expect_failure(FERRY("bench", "--save", "runs/notes.txt"), 1, "not a directory");
    write_text("runs/cut.json", "{\"schema\": 1");
    expect_failure(COMPARE_ALL("--"), 1, "'runs/cut.json' is cut short");
}

#define RESULT_WITH(fields)                                                                \
    "{\"schema\": 1, \"machine\": {}, \"note\": [],\r\n\"results\": [{\"case\": \"pin\", " \
    "\"unit\": \"GB/s\", \"ferry_min\": 7, \"ferry_max\": 8, " fields "}]}\r\n"
#define SMALLEST_RUN RESULT_WITH("\"bytes\": 4.096e3, \"ferry\": 7.5, \"rack\": 3")

static void write_utf16(const char *path, const char *ascii, bool big_endian)
{
    unsigned char units[1024] = {0};
    units[big_endian] = 0xff;
    units[!big_endian] = 0xfe;
    for (size_t i = 0; ascii[i]; i++)
        units[2 + 2 * i + big_endian] = (unsigned char)ascii[i];
    write_bytes(path, units, 2 + 2 * strlen(ascii));
}

Test(bench_output, a_saved_run_may_have_a_byte_order_mark_but_not_be_utf16)
{
    write_text("run.json", "\xef\xbb\xbf" SMALLEST_RUN);
    expect_mention(squeezed(table()), "pin, without a baseline\n 4 KiB 7.50 ");
    for (int big_endian = 0; big_endian < 2; big_endian++) {
        write_utf16("run.json", SMALLEST_RUN, big_endian);
        expect_failure(SHOW("--csv"), 1, "is UTF-16; save it as UTF-8");
    }
}

Test(bench_output, a_saved_run_may_come_through_a_pipe)
{
    int ends[2];
    cr_assert_eq(pipe(ends), 0);
    cr_assert_gt(dprintf(ends[1], "%s", SMALLEST_RUN), 0);
    close(ends[1]);
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), ends[0]);
    expect_mention(expect_success(FERRY("bench", "--input", path))->out, "7.50");
    close(ends[0]);
}

Test(bench_output, what_is_no_saved_run_is_refused_with_the_cause)
{
    const char *const files[][2] = {
        {"", "is empty"},
        {"{\"schema\": 1, \"resu", "cut short"},
        {"case,variant\r\n", "not JSON: line 1"},
        {"\xff\xfe{", "is UTF-16"},
        {"[1]", "no \"schema\""},
        {"{\"schema\": 1, \"devices\": []}", "no \"results\""},
        {"{\"schema\": 2}", "schema 2"},
        {RESULT_WITH("\"bytes\": 1"), "result 1: \"ferry\" is missing"},
        {RESULT_WITH("\"bytes\": 1, \"ferry\": \"7,5\""), "\"ferry\" is not a positive number"},
        {RESULT_WITH("\"bytes\": 1, \"ferry\": 9"), "between"},
        {RESULT_WITH("\"bytes\": -1, \"ferry\": 7"), "\"bytes\" is not"},
        {RESULT_WITH("\"variant\": 1"), "\"variant\" is not text"},
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        write_text("run.json", files[i][0]);
        expect_failure(SHOW("--csv"), 1, files[i][1]);
    }
    cr_assert_eq(truncate("run.json", (off_t)(64 * MIB)), 0);
    expect_failure(SHOW("--csv"), 1, "too large");
    cr_assert_eq(mkfifo("fifo", 0600), 0);
    expect_failure(FERRY("bench", "--input", "fifo"), 1, "nothing writes to");
    cr_assert_eq(mkdir("empty", 0700), 0);
    expect_failure(FERRY("bench", "--input", "empty"), 1, "directory");
}
