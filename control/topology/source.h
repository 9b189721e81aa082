/* From a file's bytes, as editors and other programs save them, to text that libyaml reads. */
#pragma once

#include <stddef.h>

#include "base/error.h"

/*
 * A copy as UTF-8, with a NUL after its `*length` bytes. Everything in it stays on its line. NULL
 * when the file is broken UTF-16 or UTF-32. Release it with free().
 */
char *zf_source_decode(const char *bytes, size_t *length, struct zf_error *error);
