/* zfab's commands. To add one, define a struct zf_command, and list it in commands.[ch]. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"

enum zf_exit {
    ZF_EXIT_OK = 0,
    ZF_EXIT_FAILED = 1,
    ZF_EXIT_USAGE = 2, /* a wrong call, or an invalid file */
};

/* Options may come before the command, so a name must take a value in all commands or in none. */
struct zf_option {
    const char *name;  /* without the dashes */
    const char *value; /* what help calls its value; NULL for a flag */
    const char *help;
    char letter; /* its short form, or 0 */
};

struct zf_given_option {
    const struct zf_option *option;
    const char *value;
};

/* A command line that fits its command. The strings are argv's own. */
struct zf_invocation {
    const struct zf_command *command;
    char **arguments; /* those after the command's name, then NULL */
    unsigned argument_count;
    struct zf_given_option *options;
    unsigned option_count;
    char *const *rest; /* what follows "--", for a command that has `rest` */
    unsigned rest_count;
};

struct zf_command {
    const char *name;      /* one word, or two as in "control read" */
    const char *arguments; /* "TOPIC [COMPONENT]"; says how many it takes. May be NULL */
    const char *rest;      /* what may follow "--", or NULL if that only ends the options */
    const char *summary;
    const char *description;
    const char *examples;            /* one a line */
    const struct zf_option *options; /* ends with a NULL name; may be NULL */
    void (*print_more_help)(FILE *out);
    /* Unless it succeeds, it fills `error`, or leaves that empty when it has said why itself. */
    enum zf_exit (*run)(const struct zf_invocation *invocation, struct zf_error *error);
};

/* Ends with NULL. */
extern const struct zf_command *const zf_commands[];

/* Those that every command takes. Ends with a NULL name. */
extern const struct zf_option zf_global_options[];

/* clang-format off */
#define ZF_JSON_OPTION {"json", NULL, "Print JSON"}
#define ZF_OUT_OF_BAND_OPTION \
    {"out-of-band", NULL, "Reach a component on this node directly, with no manager or link"}
#define ZF_HEX_OPTION {"hex", NULL, "Print a hex dump even when not on a terminal"}
/* clang-format on */

/* The option's last value, "" for a flag that was given, or NULL. */
const char *zf_option_value(const struct zf_invocation *invocation, const char *name);

/* Reads an option's number, from `least` to `most`. Leaves `value` alone if it is not given. */
bool zf_option_number(const struct zf_invocation *invocation, const char *name, uint64_t least,
                      uint64_t most, uint64_t *value, struct zf_error *error);

/* The same for a time: a number of seconds, or one with a unit. */
bool zf_option_seconds(const struct zf_invocation *invocation, const char *name, uint64_t *time,
                       struct zf_error *error);

/* Reads an argument as a size or an offset: decimal, hexadecimal, or with a unit. */
bool zf_argument_size(const struct zf_invocation *invocation, unsigned index, const char *what,
                      uint64_t *value, struct zf_error *error);

/* Parses and runs a command line, without the program's name, and reports any failure. */
enum zf_exit zf_cli_run(int count, char *const *words);
