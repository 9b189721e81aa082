#include "control/cli/parse.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

/* A command line split into options and other words, before its command is known. */
struct split {
    const char **spellings; /* of each option, as typed */
    const char *unknown;    /* the first option that no command has */
    const char *valueless;  /* an option that ends the line but needs a value */
};

bool zf_command_in_group(const struct zf_command *command, const char *group)
{
    size_t length = strlen(group);

    return strncmp(command->name, group, length) == 0 && command->name[length] == ' ';
}

static void explain_group(const char *group, const char *second, struct zf_error *error)
{
    struct zf_nearest nearest = {.wrong = second};
    char choices[256] = "";
    size_t used = 0;

    for (const struct zf_command *const *at = zf_commands; *at; at++) {
        if (!zf_command_in_group(*at, group))
            continue;

        const char *name = (*at)->name + strlen(group) + 1;
        if (used < sizeof(choices))
            used += snprintf(choices + used, sizeof(choices) - used, used ? ", %s" : "%s", name);
        if (second)
            zf_nearest_offer(&nearest, name);
    }
    if (nearest.best)
        zf_error_set(error, "there is no command '%s %s'; did you mean '%s %s'?", group, second,
                     group, nearest.best);
    else
        zf_error_set(error, "'%s' must be followed by one of: %s", group, choices);
}

static void explain_unknown(const char *word, struct zf_error *error)
{
    struct zf_nearest nearest = {.wrong = word};
    struct zf_text best;

    for (const struct zf_command *const *at = zf_commands; *at; at++) {
        struct zf_text first;

        snprintf(first.text, sizeof(first.text), "%.*s", (int)strcspn((*at)->name, " "),
                 (*at)->name);
        zf_nearest_offer(&nearest, first.text);
        if (nearest.best == first.text) {
            best = first;
            nearest.best = best.text;
        }
    }
    zf_error_set(error, "there is no command '%s'", word);
    zf_nearest_suggest(&nearest, error);
}

const struct zf_command *zf_command_find(char *const *words, struct zf_error *error)
{
    const struct zf_command *single = NULL;
    bool is_group = false;

    for (const struct zf_command *const *at = zf_commands; *at; at++) {
        if (zf_command_in_group(*at, words[0])) {
            is_group = true;
            if (words[1] && strcmp((*at)->name + strlen(words[0]) + 1, words[1]) == 0)
                return *at;
        } else if (!strchr(words[0], ' ') && strcmp((*at)->name, words[0]) == 0) {
            single = *at;
        }
    }
    if (!single && is_group)
        explain_group(words[0], words[1], error);
    else if (!single)
        explain_unknown(words[0], error);
    return single;
}

static bool spells(const char *word, const struct zf_option *option)
{
    if (word[1] != '-')
        return word[1] == option->letter && !word[2];

    size_t length = strcspn(word + 2, "=");
    return strlen(option->name) == length && strncmp(word + 2, option->name, length) == 0;
}

const struct zf_option *zf_option_find(const struct zf_option *options, const char *word)
{
    for (; options && options->name; options++)
        if (spells(word, options))
            return options;
    return NULL;
}

static const struct zf_option *find_any_option(const char *word)
{
    const struct zf_option *option = zf_option_find(zf_global_options, word);

    for (const struct zf_command *const *at = zf_commands; *at && !option; at++)
        option = zf_option_find((*at)->options, word);
    return option;
}

/* A negative number is a wrong argument, which is better said than that it is a wrong option. */
static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && !isdigit((unsigned char)word[1]);
}

/* Returns how many words the option took. */
static int take_option(char *const *words, int left, struct zf_invocation *invocation,
                       struct split *split)
{
    const struct zf_option *option = find_any_option(words[0]);
    const char *equals = strchr(words[0], '=');
    const char *value = equals ? equals + 1 : "";

    if (!option) {
        split->unknown = split->unknown ? split->unknown : words[0];
        return 1;
    }

    bool takes_next = option->value && !equals && left > 1;
    if (takes_next)
        value = words[1];
    if (option->value && !*value)
        split->valueless = words[0];
    split->spellings[invocation->option_count] = words[0];
    invocation->options[invocation->option_count++] = (struct zf_given_option){option, value};
    return 1 + takes_next;
}

static void split_line(int count, char *const *words, struct zf_invocation *invocation,
                       struct split *split)
{
    for (int i = 0; i < count;) {
        if (strcmp(words[i], "--") == 0) {
            invocation->rest = words + i + 1;
            invocation->rest_count = count - i - 1;
            return;
        }
        if (is_option(words[i]))
            i += take_option(words + i, count - i, invocation, split);
        else
            invocation->arguments[invocation->argument_count++] = words[i++];
    }
}

static void offer_options(struct zf_nearest *nearest, const struct zf_option *options)
{
    for (; options && options->name; options++)
        zf_nearest_offer(nearest, options->name);
}

static bool reject_option(const struct zf_command *command, const char *word,
                          struct zf_error *error)
{
    const char *name = word + strspn(word, "-");
    char *wrong = zf_format("%.*s", (int)strcspn(name, "="), name);
    struct zf_nearest nearest = {.wrong = wrong};

    offer_options(&nearest, zf_global_options);
    offer_options(&nearest, command ? command->options : NULL);
    zf_error_set(error, "'%s' has no option '%.*s'%s%s%s", command ? command->name : "zfab",
                 (int)strcspn(word, "="), word, nearest.best ? "; did you mean '--" : "",
                 nearest.best ? nearest.best : "", nearest.best ? "'?" : "");
    free(wrong);
    return false;
}

static bool check_options(struct zf_invocation *invocation, const struct split *split,
                          struct zf_error *error)
{
    if (split->unknown)
        return reject_option(invocation->command, split->unknown, error);
    for (unsigned i = 0; i < invocation->option_count; i++) {
        const char *word = split->spellings[i];
        const struct zf_option *option = zf_option_find(zf_global_options, word);

        if (!option && invocation->command)
            option = zf_option_find(invocation->command->options, word);
        if (!option)
            return reject_option(invocation->command, word, error);
        if (!option->value && strchr(word, '='))
            return zf_fail(error, "--%s takes no value", option->name);
        if (word == split->valueless)
            return zf_fail(error, "--%s needs a value: %s", option->name, option->value);
        invocation->options[i].option = option;
    }
    return true;
}

/* The usage says how many it takes: one for each word, optional in brackets, any after "...". */
static bool check_arguments(const struct zf_invocation *invocation, struct zf_error *error)
{
    const struct zf_command *command = invocation->command;
    const char *usage = command->arguments ? command->arguments : "";
    unsigned most = 0;

    for (const char *word = usage; *word; word += strspn(word, " "), most++) {
        int length = (int)strcspn(word, " ");

        if (*word != '[' && most >= invocation->argument_count)
            return zf_fail(error, "%.*s is missing: zfab %s %s", length, word, command->name,
                           usage);
        word += length;
    }
    if (invocation->argument_count > most && !strstr(usage, "..."))
        return zf_fail(error, "'%s' is one argument too many: zfab %s%s%s",
                       invocation->arguments[most], command->name, *usage ? " " : "", usage);
    return true;
}

static void adopt_command(struct zf_invocation *invocation)
{
    unsigned name_words = strchr(invocation->command->name, ' ') ? 2 : 1;

    invocation->argument_count -= name_words;
    memmove(invocation->arguments, invocation->arguments + name_words,
            invocation->argument_count * sizeof(char *));
    for (; !invocation->command->rest && invocation->rest_count; invocation->rest_count--)
        invocation->arguments[invocation->argument_count++] = *invocation->rest++;
    invocation->arguments[invocation->argument_count] = NULL;
}

static bool fit(struct zf_invocation *invocation, const struct split *split, struct zf_error *error)
{
    if (zf_option_value(invocation, "help") || zf_option_value(invocation, "version"))
        return true;
    if (!invocation->argument_count)
        return check_options(invocation, split, error) && zf_fail(error, "a command is missing");
    invocation->command = zf_command_find(invocation->arguments, error);
    if (!invocation->command)
        return split->unknown && reject_option(NULL, split->unknown, error);
    adopt_command(invocation);
    return check_options(invocation, split, error) && check_arguments(invocation, error);
}

bool zf_invocation_parse(int count, char *const *words, struct zf_invocation *invocation,
                         struct zf_error *error)
{
    struct split split = {zf_alloc(count + 1, sizeof(char *))};

    *invocation = (struct zf_invocation){
        .arguments = zf_alloc(count + 2, sizeof(char *)),
        .options = zf_alloc(count + 1, sizeof(struct zf_given_option)),
    };
    split_line(count, words, invocation, &split);

    bool fits = fit(invocation, &split, error);
    free(split.spellings);
    return fits;
}

void zf_invocation_free(struct zf_invocation *invocation)
{
    free(invocation->arguments);
    free(invocation->options);
}

const char *zf_option_value(const struct zf_invocation *invocation, const char *name)
{
    for (unsigned i = invocation->option_count; i-- > 0;)
        if (strcmp(invocation->options[i].option->name, name) == 0)
            return invocation->options[i].value;
    return NULL;
}

bool zf_option_number(const struct zf_invocation *invocation, const char *name, uint64_t least,
                      uint64_t most, uint64_t *value, struct zf_error *error)
{
    const char *text = zf_option_value(invocation, name);

    if (!text || (zf_parse_number(text, value, error) && *value >= least && *value <= most))
        return true;
    return zf_fail(error, "--%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'", name,
                   least, most, text);
}

bool zf_parse_seconds(const char *text, uint64_t *time, struct zf_error *error)
{
    char *with_unit = zf_format("%s%s", text, text[strspn(text, "0123456789.")] ? "" : "s");
    bool parsed = zf_parse_duration(with_unit, time, error);

    free(with_unit);
    return parsed;
}

bool zf_option_seconds(const struct zf_invocation *invocation, const char *name, uint64_t *time,
                       struct zf_error *error)
{
    const uint64_t year = ZF_SECOND * 3600 * 24 * 365;
    const char *text = zf_option_value(invocation, name);

    if (!text)
        return true;
    if (!zf_parse_seconds(text, time, error))
        return zf_fail(error, "--%s must be a number of seconds, such as 10 or 0.5, not '%s'", name,
                       text);
    *time = ZF_MIN(*time, year);
    return true;
}

bool zf_argument_size(const struct zf_invocation *invocation, unsigned index, const char *what,
                      uint64_t *value, struct zf_error *error)
{
    if (zf_parse_size(invocation->arguments[index], value, error))
        return true;
    zf_error_prefix(error, "%s", what);
    return false;
}
