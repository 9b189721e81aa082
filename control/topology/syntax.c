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

/* The column of a tab in a line's indentation or after its list dash, or 0. */
static uint32_t indenting_tab(const char *text, uint32_t line)
{
    for (; *text && line > 1; text++)
        line -= ends_line(text);

    size_t indent = strspn(text, " -");
    return text[indent] == '\t' ? (uint32_t)indent + 1 : 0;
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

    uint32_t tab = indenting_tab(text, at->line);
    if (tab && parser->error == YAML_SCANNER_ERROR && tab >= at->column) {
        at->column = tab;
        zf_error_set(error, "this line is indented with a tab, which YAML forbids; use spaces");
    } else if (parser->context && start.line != at->line) {
        zf_error_set(error, "invalid YAML: %s %s that starts on line %u; %s", problem,
                     parser->context, start.line, fix_for(problem));
    } else {
        zf_error_set(error, "invalid YAML: %s; %s", problem, fix_for(problem));
    }
}
