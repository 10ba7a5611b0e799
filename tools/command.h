/* A subcommand. To add one, give it a file, declare it here, and list it in main.c. */
#ifndef TOOLS_COMMAND_H
#define TOOLS_COMMAND_H

#include <stdbool.h>

typedef enum exit_code {
    EXIT_OK = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_CANNOT_RUN = 126, /* these two as a shell gives them */
    EXIT_NOT_FOUND = 127,
} exit_code;

typedef struct command {
    const char *name;
    const char *synopsis; /* what follows the name */
    const char *summary;
    void (*print_help)(void);
    exit_code (*run)(int argc, char **argv); /* argv[0] is the name */
    /* If another program's arguments follow its own: where those end. */
    int (*count_own_words)(int argc, char **argv);
} command;

extern const command devices_command, copy_command, load_command, bench_command;
extern const command topo_command, plan_command, run_command, doctor_command;

/* An option takes a value or sets a flag. A list of them ends with a zeroed one. */
typedef struct command_option {
    const char *name; /* without the dashes: one before a single letter, else two */
    const char **value;
    bool *flag;
} command_option;

/*
 * Sets the options and moves the operands to the front of argv. Returns their count, or -1 after
 * reporting a usage error. Options and operands may be mixed, and "--" ends the options.
 */
int parse_options(const command *self, const command_option *options, int argc, char **argv);

/* For a command without operands. False after reporting a usage error. */
bool parse_options_alone(const command *self, const command_option *options, int argc, char **argv);

/* Whether -h or --help is among the options. */
bool asks_for_help(int argc, char **argv);

/* Reports the mistake and how `self`, or with NULL the program, is used. Returns EXIT_USAGE. */
exit_code usage_error(const command *self, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
