/* Finds what the last word of a line stands for: a command, an option, or a value. */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/cli/commands.h"
#include "control/cli/complete.h"
#include "control/cli/parse.h"

static bool starts_group(const struct zf_command *const *command, const char *first_word)
{
    for (const struct zf_command *const *at = zf_commands; at != command; at++)
        if (zf_command_in_group(*at, first_word) || strcmp((*at)->name, first_word) == 0)
            return false;
    return true;
}

static void offer_first_words(const struct zf_completing *completion)
{
    for (const struct zf_command *const *at = zf_commands; *at; at++) {
        const char *name = (*at)->name;
        char *word = zf_format("%.*s", (int)strcspn(name, " "), name);

        if (starts_group(at, word))
            zf_complete_offer(completion, word, strchr(name, ' ') ? NULL : (*at)->summary);
        free(word);
    }
}

static void offer_second_words(const struct zf_completing *completion, const char *group)
{
    for (const struct zf_command *const *at = zf_commands; *at; at++)
        if (zf_command_in_group(*at, group))
            zf_complete_offer(completion, (*at)->name + strlen(group) + 1, (*at)->summary);
}

static void offer_options(const struct zf_completing *completion, const struct zf_option *options)
{
    for (; options && options->name; options++) {
        char *word = zf_format("--%s", options->name);

        zf_complete_offer(completion, word, options->help);
        free(word);
    }
}

/* The usage has a word for each argument, and one that ends in "..." stands for all the rest. */
static void offer_argument(const struct zf_completing *completion, const struct zf_command *command,
                           unsigned index)
{
    char *usage = zf_strdup(command->arguments ? command->arguments : "");
    char *rest = usage;
    const char *word = strsep(&rest, " ");

    for (; word && index && !strstr(word, "..."); index--)
        word = strsep(&rest, " ");
    if (word)
        zf_complete_value(completion, word, command->name);
    free(usage);
}

static void offer_word(const struct zf_completing *completion, const struct zf_invocation *line)
{
    bool names_command = !line->command || line->command == &zf_help_command;

    if (names_command && line->argument_count == 0)
        offer_first_words(completion);
    if (names_command && line->argument_count == 1)
        offer_second_words(completion, line->arguments[0]);
    if (names_command)
        return;
    /* `bench` is both a command and a group. */
    if (line->argument_count == 0)
        offer_second_words(completion, line->command->name);
    offer_argument(completion, line->command, line->argument_count);
}

/* The option that `word` spells, if it takes a value. */
static const struct zf_option *valued_option(const struct zf_invocation *line, const char *word)
{
    if (word[0] != '-' || !word[1])
        return NULL;

    const struct zf_option *option = zf_option_find(zf_global_options, word);
    if (!option && line->command)
        option = zf_option_find(line->command->options, word);
    return option && option->value ? option : NULL;
}

/* A shell expands nothing in a line that is still being typed. */
static char *socket_path(const char *typed)
{
    const char *home = getenv("HOME");

    if (!typed)
        return NULL;
    return home && strncmp(typed, "~/", 2) == 0 ? zf_format("%s%s", home, typed + 1)
                                                : zf_strdup(typed);
}

static void complete(const struct zf_invocation *line, const char *previous, const char *word)
{
    char *socket = socket_path(zf_option_value(line, "socket"));
    struct zf_completing completion = {"", word, socket};
    const struct zf_option *awaiting = strchr(previous, '=') ? NULL : valued_option(line, previous);
    const struct zf_option *joined = strchr(word, '=') ? valued_option(line, word) : NULL;

    if (awaiting) {
        zf_complete_value(&completion, awaiting->value, awaiting->name);
    } else if (joined) {
        char *lead = zf_format("--%s=", joined->name);

        completion.lead = lead;
        completion.typed = word + strlen(lead);
        zf_complete_value(&completion, joined->value, joined->name);
        free(lead);
    } else if (word[0] == '-') {
        offer_options(&completion, line->command ? line->command->options : NULL);
        offer_options(&completion, zf_global_options);
    } else {
        offer_word(&completion, line);
    }
    free(socket);
}

static enum zf_exit run_complete(const struct zf_invocation *invocation,
                                 ZF_UNUSED struct zf_error *error)
{
    int before = invocation->rest_count ? (int)invocation->rest_count - 1 : 0;
    struct zf_invocation line;
    struct zf_error unfinished;

    /* The parser leaves all that it understood of a line, even one that it refuses. */
    zf_invocation_parse(before, invocation->rest, &line, &unfinished);
    if (!line.command || !line.command->rest || !line.rest)
        complete(&line, before ? invocation->rest[before - 1] : "",
                 invocation->rest_count ? invocation->rest[before] : "");
    zf_invocation_free(&line);
    return ZF_EXIT_OK;
}

const struct zf_command zf_complete_command = {
    .name = "complete",
    .rest = "WORDS",
    .summary = "List what the last word of a command line could be, for shells",
    .description =
        "The completions for bash, zsh and fish call this. It prints one candidate a line,\n"
        "with any description after a tab. A line of only a tab and 'files' or 'directories'\n"
        "asks the shell to offer those. Names come from the running fabric.",
    .examples = "zfab complete -- show co\nzfab complete -- read ''",
    .run = run_complete,
};
