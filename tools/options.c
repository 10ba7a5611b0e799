#include "tools/command.h"
#include "tools/terminal.h"

#include <string.h>

exit_code usage_error(const command *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report_error_list(format, arguments);
    va_end(arguments);
    if (self)
        fprintf(stderr, "Usage: ferry %s %s\nTry 'ferry %s --help'.\n", self->name, self->synopsis,
                self->name);
    else
        fputs("Try 'ferry --help'.\n", stderr);
    return EXIT_USAGE;
}

bool asks_for_help(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0)
            return true;
    return false;
}

static const command_option *find_option(const command_option *options, const char *word)
{
    bool is_long = word[1] == '-';
    const char *name = word + (is_long ? 2 : 1);
    size_t length = strcspn(name, "=");
    if (is_long == (length == 1))
        return NULL;
    for (; options->name; options++)
        if (strlen(options->name) == length && strncmp(options->name, name, length) == 0)
            return options;
    return NULL;
}

/* Returns how many of `words`, which end with NULL, the option took: none after a usage error. */
static int take_option(const command *self, const command_option *options, char **words)
{
    const command_option *option = find_option(options, words[0]);
    const char *equals = strchr(words[0], '=');
    if (!option) {
        usage_error(self, "unknown option '%s'", words[0]);
    } else if (option->flag && equals) {
        usage_error(self, "--%s takes no value", option->name);
    } else if (option->flag) {
        *option->flag = true;
        return 1;
    } else if (equals || words[1]) {
        *option->value = equals ? equals + 1 : words[1];
        return equals ? 1 : 2;
    } else {
        usage_error(self, "%s needs a value", words[0]);
    }
    return 0;
}

int parse_options(const command *self, const command_option *options, int argc, char **argv)
{
    int operands = 0;
    bool options_ended = false;
    for (int i = 1, taken; i < argc; i += taken) {
        taken = 1;
        if (options_ended || argv[i][0] != '-' || !argv[i][1])
            argv[operands++] = argv[i];
        else if (strcmp(argv[i], "--") == 0)
            options_ended = true;
        else if (!(taken = take_option(self, options, argv + i)))
            return -1;
    }
    return operands;
}

bool parse_options_alone(const command *self, const command_option *options, int argc, char **argv)
{
    int operands = parse_options(self, options, argc, argv);
    if (operands > 0)
        usage_error(self, "unexpected argument '%s'", argv[0]);
    return operands == 0;
}
