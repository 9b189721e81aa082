#include "control/cli/manual.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "control/cli/parse.h"

/* Prints a page's sections. `name` is a command's or a group's, or "" for zfab itself. */
typedef void page_body(FILE *out, const char *name);

static const char overview[] =
    "zfab runs Gen-Z switches, bridges and memories as a topology file describes them, in one\n"
    "process or across several servers. A fabric manager discovers and configures them in band.\n"
    "'zfab run' starts a node, and most other commands talk to it through its socket.\n\n"
    "Options may come anywhere on the line. Results go to standard output, and everything else\n"
    "to standard error.";

static const char *const exit_statuses[][2] = {
    {"0", "Success"},
    {"1", "The operation failed, or its output could not be written"},
    {"2", "A wrong call, or an invalid file"},
};

static const char *const variables[][2] = {
    {"ZFAB_SOCKET", "The node's socket, as with --socket"},
    {"ZFAB_RUNTIME_DIR", "Where nodes put their sockets, and where commands look for them"},
};

/* roff would take these for its own, or print something that a shell does not accept. */
static const char *escape(char letter)
{
    switch (letter) {
    case '\\':
        return "\\e";
    case '-':
        return "\\-";
    case '\'':
        return "\\(aq";
    case '`':
        return "\\(ga";
    case '~':
        return "\\(ti";
    case '^':
        return "\\(ha";
    default:
        return NULL;
    }
}

static void put_part(FILE *out, const char *text, size_t length)
{
    if (length && text[0] == '.')
        fputs("\\&", out);
    for (size_t i = 0; i < length; i++) {
        if (escape(text[i]))
            fputs(escape(text[i]), out);
        else
            fputc(text[i], out);
    }
}

static void put(FILE *out, const char *before, const char *text, const char *after)
{
    fputs(before, out);
    put_part(out, text, strlen(text));
    fputs(after, out);
}

/* "zfab-control-read" for "control read". */
static char *page_name(const char *name)
{
    char *page = zf_format("zfab%s%s", *name ? "-" : "", name);

    for (char *space = strchr(page, ' '); space; space = strchr(space, ' '))
        *space = '-';
    return page;
}

/*
 * Help's text has paragraphs, headings that end in a colon, and indented lines to keep as they are.
 */
static void put_prose(FILE *out, const char *text)
{
    bool verbatim = false;
    bool new_paragraph = false;

    while (*text) {
        size_t length = strcspn(text, "\n");
        bool heading = length && text[length - 1] == ':' && !memchr(text, ' ', length);

        if (verbatim != (text[0] == ' '))
            fputs(verbatim ? ".fi\n.PP\n" : ".PP\n.nf\n", out);
        else if (new_paragraph && length && !heading)
            fputs(".PP\n", out);
        verbatim = text[0] == ' ';
        new_paragraph = !length;
        if (heading)
            fputs(".SS ", out);
        put_part(out, text, length - heading);
        if (length)
            fputc('\n', out);
        text += length + (text[length] == '\n');
    }
    if (verbatim)
        fputs(".fi\n", out);
}

static void put_options(FILE *out, const struct zf_option *options)
{
    for (; options && options->name; options++) {
        fputs(".TP\n", out);
        if (options->letter)
            fprintf(out, "\\fB\\-%c\\fR, ", options->letter);
        put(out, "\\fB\\-\\-", options->name, "\\fR");
        if (options->value)
            put(out, " \\fI", options->value, "\\fR");
        put(out, "\n", options->help, "\n");
    }
}

static void put_terms(FILE *out, const char *heading, const char *const (*terms)[2], size_t count)
{
    fprintf(out, ".SH %s\n", heading);
    for (size_t i = 0; i < count; i++) {
        put(out, ".TP\n.B ", terms[i][0], "\n");
        put(out, "", terms[i][1], "\n");
    }
}

static void put_examples(FILE *out, const char *examples)
{
    fputs(".SH EXAMPLES\n.nf\n", out);
    while (examples && *examples) {
        size_t length = strcspn(examples, "\n");

        put_part(out, examples, length);
        fputc('\n', out);
        examples += length + (examples[length] == '\n');
    }
    fputs(".fi\n", out);
}

/* Those of a group, or all for "". */
static void put_commands(FILE *out, const char *group)
{
    fputs(".SH COMMANDS\n", out);
    for (const struct zf_command *const *at = zf_commands; *at; at++) {
        if (*group && !zf_command_in_group(*at, group))
            continue;

        char *page = page_name((*at)->name);
        put(out, ".TP\n.BR ", page, " (1)\n");
        put(out, "", (*at)->summary, "\n");
        free(page);
    }
}

static bool is_group(const char *name)
{
    for (const struct zf_command *const *at = zf_commands; *at; at++)
        if (zf_command_in_group(*at, name))
            return true;
    return false;
}

static const struct zf_command *command_called(const char *name)
{
    const struct zf_command *const *at = zf_commands;

    while (*at && strcmp((*at)->name, name) != 0)
        at++;
    return *at;
}

static void put_more_help(FILE *out, const struct zf_command *command)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stream = zf_or_exit(open_memstream(&text, &size));

    command->print_more_help(stream);
    fclose(stream);
    put_prose(out, text);
    free(text);
}

static void put_command_page(FILE *out, const char *name)
{
    const struct zf_command *command = command_called(name);

    put(out, "", command->summary, "\n");
    put(out, ".SH SYNOPSIS\n\\fBzfab ", name, "\\fR");
    if (command->arguments)
        put(out, " \\fI", command->arguments, "\\fR");
    fputs(" [\\fIOPTIONS\\fR]", out);
    if (command->rest)
        put(out, " [\\fB\\-\\-\\fR \\fI", command->rest, "\\fR]");
    put(out, "\n.SH DESCRIPTION\n", command->summary, ".\n");
    if (command->description) {
        fputs(".PP\n", out);
        put_prose(out, command->description);
    }
    if (command->print_more_help)
        put_more_help(out, command);
    fputs(".SH OPTIONS\n", out);
    put_options(out, command->options);
    put_options(out, zf_global_options);
    if (is_group(name))
        put_commands(out, name);
    put_examples(out, command->examples);
    fputs(".SH SEE ALSO\n.BR zfab (1)\n", out);
}

static void put_group_page(FILE *out, const char *group)
{
    put(out, "The commands that start with \\(aqzfab ", group, "\\(aq\n");
    put(out, ".SH SYNOPSIS\n\\fBzfab ", group,
        "\\fR \\fICOMMAND\\fR [\\fIARGUMENTS\\fR] [\\fIOPTIONS\\fR]\n");
    put_commands(out, group);
    fputs(".SH SEE ALSO\n.BR zfab (1)\n", out);
}

static void put_main_page(FILE *out, const char *name)
{
    fputs("A software Gen\\-Z switch and fabric emulator\n.SH SYNOPSIS\n"
          "\\fBzfab\\fR \\fICOMMAND\\fR [\\fIARGUMENTS\\fR] [\\fIOPTIONS\\fR]\n.SH DESCRIPTION\n",
          out);
    put_prose(out, overview);
    put_commands(out, name);
    fputs(".SH OPTIONS\n", out);
    put_options(out, zf_global_options);
    put_terms(out, "EXIT STATUS", exit_statuses, ZF_COUNT(exit_statuses));
    put_terms(out, "ENVIRONMENT", variables, ZF_COUNT(variables));
    put_examples(out, ZF_FIRST_EXAMPLES);
    fputs(".SH SEE ALSO\nThe whole manual starts at \\fIshare/doc/zfab/README.md\\fR, under the\n"
          "prefix where zfab is installed. Beside it, \\fIdocs/topology.md\\fR explains the\n"
          "topology file, and \\fIexamples\\fR has files to run.\n",
          out);
}

/* With no date, so that every build gives the same page. */
static void put_title(FILE *out, const char *page)
{
    char *title = zf_strdup(page);

    for (char *at = title; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    put(out, ".TH ", title, " 1 \"\" \"zfab " ZF_VERSION "\" \"zfab Manual\"\n.nh\n.ad l\n");
    put(out, ".SH NAME\n", page, " \\- ");
    free(title);
}

static bool write_page(const char *directory, const char *name, page_body *put_body,
                       struct zf_error *error)
{
    char *page = page_name(name);
    char *path = zf_format("%s/%s.1", directory, page);

    /* Making it anew changes the directory's time, by which the build knows that it is current. */
    unlink(path);

    FILE *out = fopen(path, "we");
    bool written = out != NULL;
    if (out) {
        put_title(out, page);
        put_body(out, name);
        written = !ferror(out);
        written = fclose(out) == 0 && written;
    }
    if (!written)
        zf_error_set(error, "cannot write %s: %s", path, strerror(errno));
    free(path);
    free(page);
    return written;
}

/* `man zfab control read` opens zfab-control(1), so that page must exist and lead on. */
static bool write_group_page(const char *directory, const struct zf_command *member,
                             struct zf_error *error)
{
    char *group = zf_format("%.*s", (int)strcspn(member->name, " "), member->name);
    bool written = command_called(group) || write_page(directory, group, put_group_page, error);

    free(group);
    return written;
}

bool zf_write_manual(const char *directory, struct zf_error *error)
{
    if (mkdir(directory, 0777) != 0 && errno != EEXIST)
        return zf_fail(error, "cannot make the directory %s: %s", directory, strerror(errno));
    for (const struct zf_command *const *at = zf_commands; *at; at++) {
        if (!write_page(directory, (*at)->name, put_command_page, error) ||
            !write_group_page(directory, *at, error))
            return false;
    }
    return write_page(directory, "", put_main_page, error);
}
