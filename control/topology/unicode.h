/* The characters of a topology file: its encoding, and what may be in a name or a message. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/*
 * A copy of a file as UTF-8 that libyaml can read, with no byte order mark and a NUL after its
 * `*length` bytes. NULL when the file is broken UTF-16 or UTF-32. Release it with free().
 */
char *zf_unicode_decode(const char *bytes, size_t *length, struct zf_error *error);

/* Refuses spaces, control characters and invisible ones. */
bool zf_unicode_check_word(const char *text, struct zf_error *error);

/* The rule for the names of fabrics, components, ports, regions and nodes. */
bool zf_unicode_check_name(const char *name, struct zf_error *error);

/* Replaces control characters and broken UTF-8 with '?', so that quoted input stays text. */
void zf_unicode_make_printable(char *text);
