/* The characters that may be in a name or a message, and those that only look right. */
#pragma once

#include "base/error.h"

/*
 * The first character before `end` that is invisible, or that passes for a space or for ASCII's
 * punctuation; or NULL.
 */
const char *zf_unicode_find_stray(const char *text, const char *end);

/* The first character that is not ASCII, or the end of `text`. */
const char *zf_unicode_skip_ascii(const char *text);

struct zf_character_name {
    char text[96];
};

/* "U+FF1A FULLWIDTH COLON", for the character that `text` starts with. */
struct zf_character_name zf_unicode_describe(const char *text);

/* Unicode's Normalization Form C. Release it with free(). */
char *zf_unicode_compose(const char *text);

/* Whether they are the same letters, with accents and syllables composed or not. */
bool zf_unicode_look_alike(const char *one, const char *other);

/* Whether it is between typographic quotes. */
bool zf_unicode_is_quoted(const char *text);

/* Refuses spaces, control characters and invisible ones. */
bool zf_unicode_check_word(const char *text, struct zf_error *error);

/* The rule for the names of fabrics, components, ports, regions and nodes. */
bool zf_unicode_check_name(const char *name, struct zf_error *error);

/* Replaces control characters and broken UTF-8 with '?', so that quoted input stays text. */
void zf_unicode_make_printable(char *text);
