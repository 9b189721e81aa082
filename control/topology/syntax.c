#include "control/topology/syntax.h"

#include <string.h>

static const struct {
    const char *problem;
    const char *fix;
} fixes[] = {
    {"expected ',' or '}'", "add the missing comma or closing brace"},
    {"expected ',' or ']'", "add the missing comma or closing bracket"},
    {"expected ':'", "write 'key: value', with a space after the colon"},
    {"mapping values are not allowed", "check the indentation, and the colon of the line before"},
    {"expected key", "indent the keys of one mapping alike"},
    {"expected '-'", "indent the entries of one list alike"},
    {"end of stream", "add the closing quote"},
    {"expected node content", "add the missing value or closing bracket"},
    {"cannot start any token", "put the value in quotes"},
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
    } else if (strncmp(line, "```", 3) == 0) {
        zf_error_set(error, "this line is a Markdown code fence, not YAML; remove it");
    } else if (space) {
        *at = position_of_byte(text, space - text);
        zf_error_set(error, "this is a no-break space (U+00A0); replace it with a plain space");
    } else {
        return false;
    }
    return true;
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
    const char *problem = parser->problem ? parser->problem : "out of memory";
    struct zf_position start = zf_syntax_position(parser->context_mark);

    if (parser->error == YAML_READER_ERROR) {
        *at = position_of_byte(text, parser->problem_offset);
        zf_error_set(error, "%s; save the file as plain UTF-8 text", problem);
        return;
    }
    *at = zf_syntax_position(parser->problem_mark);
    if (explain_stray_character(parser, text, at, error))
        return;
    if (parser->context && start.line != at->line)
        zf_error_set(error, "invalid YAML: %s %s that starts on line %u; %s", problem,
                     parser->context, start.line, fix_for(problem));
    else
        zf_error_set(error, "invalid YAML: %s; %s", problem, fix_for(problem));
}
