#include "control/topology/syntax.h"

#include <string.h>

#include "control/topology/unicode.h"

enum {
    STRAY_REACH = 200 /* bytes after an error's place; JSON may be all one line */
};

static const struct {
    const char *problem;
    const char *fix;
} fixes[] = {
    {"expected ',' or '}'", "add the missing comma or closing brace"},
    {"expected ',' or ']'", "add the missing comma or closing bracket"},
    {"expected ':'", "write 'key: value' or '- entry', with a space after the colon or the dash"},
    {"escape", "between double quotes a backslash starts an escape, so use single quotes"},
    {"hexdecimal", "between double quotes a backslash starts an escape, so use single quotes"},
    {"alphabetic or numeric", "an anchor's name has only ASCII letters, digits, '-' and '_'"},
    {"mapping values are not allowed", "check the indentation, and the colon of the line before"},
    {"expected key", "indent the keys of one mapping alike"},
    {"expected '-'", "indent the entries of one list alike"},
    {"end of stream", "add the closing quote"},
    {"expected node content", "add the missing value or closing bracket"},
    {"cannot start any token", "put the value in quotes"},
};

/* What other formats leave at the start of a line. */
static const struct {
    const char *start;
    const char *cause;
} foreign_lines[] = {
    {"```", "this line is a Markdown code fence, not YAML; remove it"},
    {"//", "neither YAML nor JSON has comments with '//'; start it with '#'"},
    {"/*", "neither YAML nor JSON has comments with '/*'; start each line with '#'"},
    {"<<<<<<<", "this line marks a merge conflict; resolve it"},
    {"{%", "this line belongs to a template; fill that in first"},
};

static bool ends_line(const char *text)
{
    return text[0] == '\n' || (text[0] == '\r' && text[1] != '\n');
}

static struct zf_position position_of_byte(const char *text, size_t offset)
{
    struct zf_position at = {1, 1};

    for (size_t i = 0; i < offset; i++) {
        if (ends_line(text + i))
            at = (struct zf_position){at.line + 1, 1};
        else
            at.column += (text[i] & 0xc0) != 0x80;
    }
    return at;
}

static const char *line_start(const char *text, uint32_t line)
{
    for (; *text && line > 1; text++)
        line -= ends_line(text);
    return text;
}

/*
 * A no-break space where YAML needs a plain one, before `end` and outside comments, or NULL. It
 * turns a key into text, so libyaml stumbles only on a later line.
 */
static const char *misplaced_no_break_space(const char *text, const char *end)
{
    for (const char *next = text; next < end; next++) {
        if (*next == '#')
            next += strcspn(next, "\r\n");
        else if (strncmp(next, "\u00a0", 2) == 0 && (next == text || strchr(":- \n", next[-1])))
            return next;
    }
    return NULL;
}

/* What editors and pasting leave in a file. `at` starts as libyaml's place. */
static bool explain_stray_character(const yaml_parser_t *parser, const char *text,
                                    struct zf_position *at, struct zf_error *error)
{
    const char *line = line_start(text, at->line);
    const char *space = misplaced_no_break_space(text, line + strcspn(line, "\r\n"));
    uint32_t indent = (uint32_t)strspn(line, " -");

    if (line[indent] == '\t' && parser->error == YAML_SCANNER_ERROR && indent + 1 >= at->column) {
        at->column = indent + 1;
        zf_error_set(error, "this line is indented with a tab, which YAML forbids; use spaces");
    } else if (space) {
        *at = position_of_byte(text, space - text);
        zf_error_set(error, "this is a no-break space (U+00A0); replace it with a plain space");
    } else {
        return false;
    }
    return true;
}

/* Such a line passes for a key or a value, so here too libyaml stumbles later. */
static bool explain_foreign_line(const char *text, struct zf_position *at, struct zf_error *error)
{
    for (uint32_t line = 1; line <= at->line && *text; line++, text = line_start(text, 2)) {
        uint32_t indent = (uint32_t)strspn(text, " ");

        for (size_t i = 0; i < ZF_COUNT(foreign_lines); i++) {
            if (strncmp(text + indent, foreign_lines[i].start, strlen(foreign_lines[i].start)) ==
                0) {
                *at = (struct zf_position){line, indent + 1};
                zf_error_set(error, "%s", foreign_lines[i].cause);
                return true;
            }
        }
    }
    return false;
}

/* libyaml's place may be in the middle of what would have been a character. */
static void explain_bytes(const yaml_parser_t *parser, const char *text, struct zf_position *at,
                          struct zf_error *error)
{
    size_t offset = parser->problem_offset;

    if (strstr(parser->problem, "trailing"))
        while (offset && (text[--offset] & 0xc0) == 0x80)
            continue;
    *at = position_of_byte(text, offset);
    if (strstr(parser->problem, "control"))
        zf_error_set(error,
                     "this is a control character (%s); remove it, or save the file as plain UTF-8 "
                     "text",
                     zf_unicode_describe(text + offset).text);
    else
        zf_error_set(error,
                     "the byte 0x%02X is not UTF-8, so the file may be in Latin-1 or another older "
                     "encoding; save it as UTF-8",
                     (uint8_t)text[offset]);
}

static void note_stray(const char *text, const char *from, const char *to, struct zf_error *error)
{
    const char *comment = memmem(from, to - from, " #", 2);
    const char *stray = zf_unicode_find_stray(from, comment ? comment : to);
    struct zf_error cause = *error;

    if (!stray || *from == '#' || strstr(cause.text, "U+"))
        return;

    struct zf_position at = position_of_byte(text, stray - text);
    zf_error_set(error, "%s (note the character %s at %u:%u)", cause.text,
                 zf_unicode_describe(stray).text, at.line, at.column);
}

void zf_syntax_note_stray(const char *text, struct zf_position at, struct zf_error *error)
{
    const char *from = line_start(text, at.line);

    for (uint32_t column = 1; *from && (column < at.column || (*from & 0xc0) == 0x80); from++)
        column += (*from & 0xc0) != 0x80;
    note_stray(text, from, from + ZF_MIN(strcspn(from, "\r\n"), (size_t)STRAY_REACH), error);
}

static const char *fix_for(const char *problem)
{
    for (size_t i = 0; i < ZF_COUNT(fixes); i++) {
        if (strstr(problem, fixes[i].problem))
            return fixes[i].fix;
    }
    return "check the indentation, brackets and quotes";
}

void zf_syntax_explain(const yaml_parser_t *parser, const char *text, struct zf_position *at,
                       struct zf_error *error)
{
    struct zf_position start = zf_syntax_position(parser->context_mark);
    const char *problem = parser->problem;

    if (parser->error == YAML_MEMORY_ERROR) {
        zf_error_set(error, "out of memory");
        return;
    }
    if (parser->error == YAML_READER_ERROR) {
        explain_bytes(parser, text, at, error);
        return;
    }
    *at = zf_syntax_position(parser->problem_mark);
    if (explain_stray_character(parser, text, at, error) || explain_foreign_line(text, at, error))
        return;
    /* That a key has no colon shows only on the next line. */
    if (strstr(problem, "expected ':'"))
        *at = start;
    if (parser->context && start.line != at->line)
        zf_error_set(error, "invalid YAML: %s %s that starts on line %u; %s", problem,
                     parser->context, start.line, fix_for(problem));
    else
        zf_error_set(error, "invalid YAML: %s; %s", problem, fix_for(problem));
    zf_syntax_note_stray(text, (struct zf_position){at->line, 1}, error);
    zf_syntax_note_stray(text, (struct zf_position){at->line - 1, 1}, error);
}
