/* Bytes on the command line, for `zfab pattern` and `zfab scatter`. */
#pragma once

#include "control/cli/command.h"

/* clang-format off */
#define ZF_TEXT_OPTION {"text", NULL, "Take the bytes as text, not as hexadecimal digits"}
/* clang-format on */

/* Reads 1 to `most` bytes: hexadecimal digits, or with --text the word as it is. 0 is a failure. */
size_t zf_bytes_parse(const struct zf_invocation *invocation, const char *word, uint8_t *bytes,
                      size_t most, struct zf_error *error);
