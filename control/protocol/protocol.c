#include "control/protocol/protocol.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/hex.h"
#include "base/printable.h"

json_t *zf_json_text(const char *text)
{
    json_t *string = text ? json_string(text) : json_null();
    if (string || !text)
        return string;

    char *mended = zf_strdup(text);
    zf_make_printable(mended, "\t\n");
    string = json_string(mended);
    free(mended);
    return string;
}

json_t *zf_json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

json_t *zf_json_bytes(const void *bytes, size_t size)
{
    char *text = zf_alloc(size + 1, 2);

    zf_hex_write(text, bytes, size);
    json_t *string = json_stringn_nocheck(text, 2 * size);
    free(text);
    return string;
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
        ((uint8_t *)bytes)[i] = zf_hex_value(text[2 * i]) << 4 | zf_hex_value(text[2 * i + 1]);
    return true;
}

const char *zf_json_member(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

bool zf_json_says(const json_t *object, const char *key, const char *text)
{
    const char *said = zf_json_member(object, key);

    return said && text && strcmp(said, text) == 0;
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
