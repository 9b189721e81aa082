#include "pcap-dissector/decode/hex.h"

#include <ctype.h>
#include <string.h>

#include "base/hex.h"

static bool has_prefix(const char *at, const char *end)
{
    return end - at >= 2 && (at[0] == '0' || at[0] == '\\') && (at[1] | 0x20) == 'x';
}

static const char *end_of_digits(const char *at, const char *end)
{
    while (at < end && isxdigit((unsigned char)*at) && !has_prefix(at, end))
        at++;
    return at;
}

/* "0x0010:  " */
static bool is_offset(const char *digits, const char *stop, const char *end)
{
    return stop - digits >= 4 && end - stop >= 2 && stop[0] == ':' &&
           isblank((unsigned char)stop[1]);
}

static bool fail_at(const char *text, const char *at, struct zf_error *error)
{
    if (isprint((unsigned char)*at))
        return zf_fail(error, "'%c', character %td, is not a hexadecimal digit", *at,
                       at - text + 1);
    return zf_fail(error, "character %td is not a hexadecimal digit", at - text + 1);
}

bool zf_hex_parse(const char *text, size_t length, uint8_t *bytes, size_t *size,
                  struct zf_error *error)
{
    const char *end = text + length;
    size_t digits = 0;

    for (const char *at = text; at < end;) {
        if (isspace((unsigned char)*at) || (*at && strchr(":,-", *at))) {
            at++;
            continue;
        }

        bool prefixed = has_prefix(at, end);
        at += prefixed ? 2 : 0;

        const char *stop = end_of_digits(at, end);
        if (stop == at && !prefixed)
            return fail_at(text, at, error);
        if (is_offset(at, stop, end))
            at = stop;
        if (prefixed && stop - at == 1 && digits % 2 == 0) /* 0x5 is a byte */
            bytes[digits++ / 2] = 0;
        for (; at < stop; at++, digits++)
            bytes[digits / 2] = (digits % 2 ? bytes[digits / 2] << 4 : 0) | zf_hex_value(*at);
    }
    *size = digits / 2;
    if (digits % 2)
        return zf_fail(error, "it has an odd number of hexadecimal digits, %zu", digits);
    return digits || zf_fail(error, "it has no hexadecimal digits");
}
