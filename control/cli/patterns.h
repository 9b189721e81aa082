/* The commands that have a memory do several things for one request. */
#pragma once

#include "control/cli/command.h"

extern const struct zf_command zf_pattern_set_command;
extern const struct zf_command zf_pattern_count_command;
extern const struct zf_command zf_pattern_match_command;
extern const struct zf_command zf_gather_command;
extern const struct zf_command zf_scatter_command;

/* clang-format off */
#define ZF_TEXT_OPTION {"text", NULL, "Take the bytes as text, not as hexadecimal digits"}
/* clang-format on */

/* Reads 1 to `most` bytes: hexadecimal digits, or with --text the word as it is. 0 is a failure. */
size_t zf_bytes_parse(const struct zf_invocation *invocation, const char *word, uint8_t *bytes,
                      size_t most, struct zf_error *error);
