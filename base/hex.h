/* Hexadecimal digits, without the cost of printf() or strtol(). */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* For a character that isxdigit() accepts. */
static inline unsigned zf_hex_value(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

/* Writes two lower-case digits for each byte, in order of address, and no NUL. */
static inline void zf_hex_write(char *text, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < size; i++) {
        text[2 * i] = digits[bytes[i] >> 4];
        text[2 * i + 1] = digits[bytes[i] & 0xf];
    }
}
