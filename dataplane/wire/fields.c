#include "dataplane/wire/fields.h"

#include "dataplane/wire/codes.h"

#include <string.h>

static const char *zf_word_size_name(unsigned logarithm)
{
    static const char *const names[] = {"8-bit", "16-bit", "32-bit", "64-bit"};

    return logarithm < sizeof(names) / sizeof(*names) ? names[logarithm] : NULL;
}

#define DESCRIBE(id, name, title, format, value_name) \
    [ZF_F_##id] = {name, title, ZF_WIRE_##format, value_name},

const struct zf_wire_field zf_wire_fields[ZF_F_COUNT] = {[ZF_F_NONE] = {"reserved", "Reserved"},
                                                         ZF_WIRE_FIELDS(DESCRIBE)};

static const char digits[] = "0123456789abcdef";

enum zf_wire_field_id zf_wire_field_named(const char *name)
{
    for (enum zf_wire_field_id field = ZF_F_NONE + 1; field < ZF_F_COUNT; field++)
        if (strcmp(zf_wire_fields[field].name, name) == 0)
            return field;
    return ZF_F_NONE;
}

/* Without printf, which would cost more than decoding does. */
static inline char *print_number(char *at, uint64_t number, unsigned base)
{
    char *end = at + 1;

    for (uint64_t rest = number / base; rest; rest /= base)
        end++;
    for (char *digit = end; digit > at; number /= base)
        *--digit = digits[number % base];
    return end;
}

static char *print_bytes(char *at, const uint8_t *bytes, size_t size, bool uuid)
{
    for (size_t i = 0; i < size; i++) {
        if (uuid && (i == 4 || i == 6 || i == 8 || i == 10))
            *at++ = '-';
        *at++ = digits[bytes[i] >> 4];
        *at++ = digits[bytes[i] & 0xf];
    }
    return at;
}

size_t zf_wire_print(char text[ZF_WIRE_TEXT_SIZE], const struct zf_wire_value *value)
{
    enum zf_wire_format format = zf_wire_fields[value->field].format;
    char *end;

    if (format == ZF_WIRE_NUMBER)
        end = print_number(text, value->number, 10);
    else if (format == ZF_WIRE_HEX)
        end = print_number(stpcpy(text, "0x"), value->number, 16);
    else
        end = print_bytes(text, value->bytes, value->size, format == ZF_WIRE_UUID);
    *end = '\0';
    return end - text;
}
