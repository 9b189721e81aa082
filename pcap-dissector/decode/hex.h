/* Hexadecimal, as people paste it. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/*
 * Digits of either case, which blanks, colons, commas, dashes, "0x" and "\x" may separate. The
 * offsets that start the lines of `tcpdump -xx` are left out. `bytes` needs room for `length`.
 */
bool zf_hex_parse(const char *text, size_t length, uint8_t *bytes, size_t *size,
                  struct zf_error *error);
