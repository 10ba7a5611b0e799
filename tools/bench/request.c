#include "tools/bench/request.h"

#include "bench/bench.h"
#include "tools/save.h"
#include "tools/size.h"

#include <string.h>
#include <strings.h>

static bool equals(const char *value, const char *text)
{
    return value && strcmp(value, text) == 0;
}

static const char *find_problem(const bench_request *asked)
{
    if (equals(asked->input, ""))
        return "--input is empty; name a saved run, or leave it out to measure";
    if (equals(asked->compare, ""))
        return "--compare is empty; name a saved run";
    if (equals(asked->svg, ""))
        return "--svg is empty; name the file to write";
    if (equals(asked->save, ""))
        return "--save is empty; name a directory";
    if (asked->input && asked->save)
        return "--input measures nothing, so there is nothing for --save";
    if (asked->input && (asked->selector || asked->bytes))
        return "--input measures nothing, so it takes no --device, --size or --quick";
    if (asked->json && asked->csv)
        return "--json and --csv both go to standard output; save the JSON, then use --input";
    if (is_stdout(asked->svg) && (asked->json || asked->csv))
        return "only one output can go to standard output; name a file for --svg";
    if (equals(asked->input, "-") && equals(asked->compare, "-"))
        return "only one run can come from standard input; name a file";
    if (would_overwrite(asked->svg, asked->input) || would_overwrite(asked->svg, asked->compare))
        return "--svg would overwrite a saved run; name another file";
    return NULL;
}

exit_code parse_bench_request(int argc, char **argv, bench_request *asked)
{
    const char *size = NULL;
    *asked = (bench_request){.names = argv};
    const command_option options[] = {
        {"device", .value = &asked->selector}, {"size", .value = &size},
        {"quick", .flag = &asked->quick},      {"save", .value = &asked->save},
        {"input", .value = &asked->input},     {"compare", .value = &asked->compare},
        {"svg", .value = &asked->svg},         {"json", .flag = &asked->json},
        {"csv", .flag = &asked->csv},          {0},
    };
    asked->name_count = parse_options(options, argc, argv);
    if (asked->name_count < 0)
        return EXIT_USAGE;
    /* A saved run may have cases that this version lacks. */
    for (int i = 0; i < asked->name_count && !asked->input; i++)
        if (!bench_find_case(argv[i]))
            return usage_error("unknown case '%s'%s", argv[i],
                               strstr(argv[i], ".json") ? "; for many runs, name their directory"
                                                        : "");
    asked->bytes = asked->quick ? QUICK_BYTES : 0;
    if (size && !parse_size_option("--size", size, &asked->bytes))
        return EXIT_USAGE;
    const char *problem = find_problem(asked);
    return problem ? usage_error("%s", problem) : EXIT_OK;
}

bool wants_case(const bench_request *asked, const char *name)
{
    for (int i = 0; i < asked->name_count; i++)
        if (strcasecmp(asked->names[i], name) == 0)
            return true;
    return asked->name_count == 0;
}

bool wants_table(const bench_request *asked)
{
    return !asked->json && !asked->csv && !is_stdout(asked->svg);
}
