#include "tools/plan_options.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    MAX_COUNT = 65535
};

bool parse_number_option(const command *self, const char *option, const char *text, unsigned least,
                         unsigned most, unsigned *number)
{
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || value < least || value > most) {
        usage_error(self, "%s takes a whole number from %u to %u, not '%s'", option, least, most,
                    text);
        return false;
    }
    *number = (unsigned)value;
    return true;
}

bool parse_rank_count(const command *self, const char *text, unsigned *ranks)
{
    return parse_number_option(self, "-n", text, 1, FERRY_MAX_RANKS, ranks);
}

static bool parse_if_given(const command *self, const char *option, const char *text,
                           unsigned least, unsigned *number)
{
    return !text || parse_number_option(self, option, text, least, MAX_COUNT, number);
}

bool parse_plan_options(const command *self, const plan_arguments *arguments,
                        ferry_plan_options *options)
{
    *options = (ferry_plan_options){.size = sizeof *options};
    return parse_if_given(self, "--gpus-per-rank", arguments->gpus_per_rank, 1,
                          &options->gpus_per_rank) &&
           parse_if_given(self, "--threads-per-core", arguments->threads_per_core, 1,
                          &options->threads_per_core) &&
           parse_if_given(self, "--reserved-cores", arguments->reserved_cores, 0,
                          &options->reserved_cores);
}
