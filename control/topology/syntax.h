/* Turns libyaml's complaints into a place, a cause and a fix. */
#pragma once

#include <yaml.h>

#include "control/topology/document.h"

/* `text` is the parser's input, with a NUL after it. */
void zf_syntax_explain(const yaml_parser_t *parser, const char *text, struct zf_position *at,
                       struct zf_error *error);

/* Adds to an error if, from its place on, the line has a character that is not what it seems. */
void zf_syntax_note_stray(const char *text, struct zf_position at, struct zf_error *error);

static inline struct zf_position zf_syntax_position(yaml_mark_t mark)
{
    return (struct zf_position){(uint32_t)mark.line + 1, (uint32_t)mark.column + 1};
}
