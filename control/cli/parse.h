/* Fits a command line to the table of commands. */
#pragma once

#include "control/cli/command.h"

/*
 * With --help or --version the line need not be complete, and `command` may be NULL; its words are
 * then all in `arguments`. Free `invocation` whether or not this succeeds.
 */
bool zf_invocation_parse(int count, char *const *words, struct zf_invocation *invocation,
                         struct zf_error *error);
void zf_invocation_free(struct zf_invocation *invocation);

/* The command whose name `words`, which ends with NULL, starts with. */
const struct zf_command *zf_command_find(char *const *words, struct zf_error *error);

/* The one of `options`, which may be NULL, that a word such as "-o" or "--as=host0" spells. */
const struct zf_option *zf_option_find(const struct zf_option *options, const char *word);

/* Whether the command's name is `group` and a second word. */
bool zf_command_in_group(const struct zf_command *command, const char *group);

/* As zf_parse_duration(), but a bare number is seconds. */
bool zf_parse_seconds(const char *text, uint64_t *time, struct zf_error *error);
