#include "control/api/protocol.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

static const char hex_digits[] = "0123456789abcdef";

json_t *zf_json_text(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    if (string || !text)
        return string;

    char *ascii = zf_strdup(text);
    for (char *at = ascii; *at; at++)
        if (*at & 0x80)
            *at = '?';
    string = json_string(ascii);
    free(ascii);
    return string;
}

json_t *zf_json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

json_t *zf_json_bytes(const void *bytes, size_t size)
{
    const uint8_t *from = bytes;
    char *text = zf_alloc(size + 1, 2);

    for (size_t i = 0; i < size; i++) {
        text[2 * i] = hex_digits[from[i] >> 4];
        text[2 * i + 1] = hex_digits[from[i] & 0xf];
    }
    json_t *string = json_stringn_nocheck(text, 2 * size);
    free(text);
    return string;
}

static unsigned digit_value(char digit)
{
    return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

bool zf_json_read_bytes(const json_t *string, void *bytes, size_t capacity, size_t *size)
{
    const char *text = json_string_value(string);
    size_t length = json_string_length(string);

    if (!text || length % 2 || length / 2 > capacity ||
        strspn(text, "0123456789abcdefABCDEF") != length)
        return false;
    *size = length / 2;
    for (size_t i = 0; i < *size; i++)
        ((uint8_t *)bytes)[i] = digit_value(text[2 * i]) << 4 | digit_value(text[2 * i + 1]);
    return true;
}

const char *zf_json_member(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

char *zf_json_line(json_t *value, size_t *length)
{
    char *line = json_dumps(value, JSON_COMPACT);

    json_decref(value);
    if (!line)
        line = zf_strdup("{\"error\":\"out of memory\"}");
    *length = strlen(line) + 1;
    line[*length - 1] = '\n';
    return line;
}
