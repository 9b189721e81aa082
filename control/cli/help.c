/* `zfab help`, and what --help prints. */
#include "control/cli/commands.h"

#include <string.h>

#include "control/cli/manual.h"
#include "control/cli/parse.h"

static void print_options(FILE *out, const struct zf_option *options)
{
    for (; options && options->name; options++) {
        int width = fprintf(out, "  ");

        if (options->letter)
            width += fprintf(out, "-%c, ", options->letter);
        width += fprintf(out, "--%s %s", options->name, options->value ? options->value : "");
        fprintf(out, "%*s%s\n", ZF_MAX(24 - width, 2), "", options->help);
    }
}

static void print_examples(FILE *out, const char *examples)
{
    fputs("\nExamples:\n", out);
    while (examples && *examples) {
        int length = (int)strcspn(examples, "\n");

        fprintf(out, "  %.*s\n", length, examples);
        examples += length + (examples[length] == '\n');
    }
}

static void print_summaries(FILE *out)
{
    int width = 0;

    for (const struct zf_command *const *at = zf_commands; *at; at++)
        width = ZF_MAX(width, (int)strlen((*at)->name));
    for (const struct zf_command *const *at = zf_commands; *at; at++)
        fprintf(out, "  %-*s  %s\n", width, (*at)->name, (*at)->summary);
}

void zf_print_overview(FILE *out)
{
    fputs("zfab is a software Gen-Z switch and fabric emulator.\n\n"
          "Usage: zfab COMMAND [ARGUMENTS] [OPTIONS]\n\nCommands:\n",
          out);
    print_summaries(out);
    fputs("\nOptions:\n", out);
    print_options(out, zf_global_options);
    print_examples(out, ZF_FIRST_EXAMPLES);
    fputs("\nThe exit status is 0 for success, 1 when the operation failed, and 2 for a wrong\n"
          "call or an invalid file. 'zfab COMMAND --help' says more.\n",
          out);
}

static void print_command(FILE *out, const struct zf_command *command)
{
    fprintf(out, "Usage: zfab %s", command->name);
    if (command->arguments)
        fprintf(out, " %s", command->arguments);
    fputs(" [OPTIONS]", out);
    if (command->rest)
        fprintf(out, " [-- %s]", command->rest);
    fprintf(out, "\n\n%s.\n", command->summary);
    if (command->description)
        fprintf(out, "\n%s\n", command->description);
    if (command->print_more_help)
        command->print_more_help(out);
    fputs("\nOptions:\n", out);
    print_options(out, command->options);
    print_options(out, zf_global_options);
    print_examples(out, command->examples);
}

/* False if `group` is not the first word of any command. */
static bool print_group(FILE *out, const char *group)
{
    bool any = false;

    for (const struct zf_command *const *at = zf_commands; *at; at++) {
        if (!zf_command_in_group(*at, group))
            continue;
        if (any)
            fputc('\n', out);
        print_command(out, *at);
        any = true;
    }
    return any;
}

static enum zf_exit run_help(const struct zf_invocation *invocation, struct zf_error *error)
{
    const char *directory = zf_option_value(invocation, "man-pages");

    if (directory && invocation->command)
        return zf_write_manual(directory, error) ? ZF_EXIT_OK : ZF_EXIT_FAILED;
    if (!invocation->argument_count) {
        zf_print_overview(stdout);
        return ZF_EXIT_OK;
    }

    const struct zf_command *command = zf_command_find(invocation->arguments, error);
    if (command)
        print_command(stdout, command);
    else if (invocation->argument_count > 1 || !print_group(stdout, invocation->arguments[0]))
        return ZF_EXIT_USAGE;
    return ZF_EXIT_OK;
}

const struct zf_command zf_help_command = {
    .name = "help",
    .arguments = "[COMMAND...]",
    .summary = "Explain a command, or list them all",
    .examples = "zfab help run\nzfab help control dump\nzfab help --man-pages man1",
    .options =
        (const struct zf_option[]){{"man-pages", "DIR", "Write all the manual pages there instead"},
                                   {NULL}},
    .run = run_help,
};
