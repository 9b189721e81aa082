#include "control/topology/unicode.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/topology/topology.h"

#define BROKEN UINT32_MAX
#define UTF8_MARK "\xef\xbb\xbf"

/* By the byte order mark or, since a file starts with ASCII, by where the zero bytes are. */
static const char *wide_encoding(const char *bytes, size_t length)
{
    if (length < 2)
        return NULL;

    bool little = memcmp(bytes, "\xff\xfe", 2) == 0 || (bytes[0] && !bytes[1]);
    bool big = memcmp(bytes, "\xfe\xff", 2) == 0 || (!bytes[0] && bytes[1]);

    if (length >= 4 && little && !bytes[2] && !bytes[3])
        return "UTF-32LE";
    if (length >= 4 && !bytes[0] && !bytes[1] && bytes[3])
        return "UTF-32BE";
    if (little)
        return "UTF-16LE";
    return big ? "UTF-16BE" : NULL;
}

static bool convert(const char *encoding, const char *bytes, size_t *length, char *out)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    char *from = (char *)bytes;
    char *to = out;
    size_t room = 2 * *length;

    if ((intptr_t)converter == -1)
        return false;

    bool converted = iconv(converter, &from, length, &to, &room) != (size_t)-1;
    iconv_close(converter);
    *length = to - out;
    return converted;
}

/* The value of a \uXXXX escape, or 0. */
static unsigned long escape_value(const char *text)
{
    char digits[5] = "";

    if (strncmp(text, "\\u", 2) != 0 || strspn(text + 2, "0123456789abcdefABCDEF") < 4)
        return 0;
    return strtoul(memcpy(digits, text + 2, 4), NULL, 16);
}

/* JSON escapes a character beyond U+FFFF as a surrogate pair, which YAML spells \UXXXXXXXX. */
static size_t join_json_surrogates(char *text, size_t length)
{
    size_t to = 0;

    for (size_t from = 0; from < length;) {
        unsigned long high = escape_value(text + from) - 0xd800;
        unsigned long low = high < 0x400 ? escape_value(text + from + 6) - 0xdc00 : BROKEN;

        if (low < 0x400) {
            to += sprintf(text + to, "\\U%08lx", 0x10000 + (high << 10) + low);
            from += 12;
            continue;
        }
        if (text[from] == '\\' && from + 1 < length)
            text[to++] = text[from++];
        text[to++] = text[from++];
    }
    return to;
}

char *zf_unicode_decode(const char *bytes, size_t *length, struct zf_error *error)
{
    const char *encoding = wide_encoding(bytes, *length);
    char *text = zf_alloc(encoding ? 2 : 1, *length + 1);

    if (!encoding) {
        memcpy(text, bytes, *length);
    } else if (!convert(encoding, bytes, length, text)) {
        zf_error_set(error, "this starts like %s text but is not; save the file as UTF-8",
                     encoding);
        free(text);
        return NULL;
    }
    if (strncmp(text, UTF8_MARK, strlen(UTF8_MARK)) == 0) {
        *length -= strlen(UTF8_MARK);
        memmove(text, text + strlen(UTF8_MARK), *length + 1);
    }
    if (text[strspn(text, " \t\r\n")] == '{')
        *length = join_json_surrogates(text, *length);
    text[*length] = '\0';
    return text;
}

/* Reads one character and returns its size. A byte that starts none is BROKEN. */
static size_t next_character(const char *text, uint32_t *character)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    size_t size = __builtin_clz(~((uint32_t)bytes[0] << 24));
    uint32_t value = bytes[0] & (0x7f >> size);

    *character = size == 0 ? value : BROKEN;
    if (size < 2 || size > 4)
        return 1;
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 1;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < least[size] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 1;
    *character = value;
    return size;
}

/* Joiners (U+200C, U+200D) are not here: Persian and Indic words need them. */
static bool is_control(uint32_t c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0xad || c == 0x200b || c == 0x200e ||
           c == 0x200f || (c >= 0x2028 && c <= 0x202e) || (c >= 0x2060 && c <= 0x206f) ||
           c == 0xfeff || c == 0xfffe || c == 0xffff || c == BROKEN;
}

static bool is_space(uint32_t c)
{
    return c == ' ' || c == 0xa0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200a) || c == 0x202f ||
           c == 0x205f || c == 0x3000;
}

bool zf_unicode_check_word(const char *text, struct zf_error *error)
{
    for (const char *next = text; *next;) {
        uint32_t character;

        next += next_character(next, &character);
        if (character == ' ')
            return zf_fail(error, "'%.80s' has a space in it; use '-' or '_'", text);
        if (is_space(character))
            return zf_fail(error,
                           "'%.80s' has a no-break or other special space (U+%04X) in it; remove "
                           "it, and indent with plain spaces",
                           text, character);
        if (is_control(character))
            return zf_fail(error, "'%.80s' has a control character (U+%04X) in it; remove it", text,
                           character);
    }
    return true;
}

bool zf_unicode_check_name(const char *name, struct zf_error *error)
{
    if (!name[0])
        return zf_fail(error, "a name cannot be empty");
    if (strlen(name) > ZF_NAME_MAX)
        return zf_fail(error, "the name '%.40s...' takes %zu bytes; shorten it to at most %d", name,
                       strlen(name), ZF_NAME_MAX);
    if (name[0] == '-')
        return zf_fail(error, "the name '%s' starts with '-', like an option; remove that", name);
    return zf_unicode_check_word(name, error);
}

void zf_unicode_make_printable(char *text)
{
    while (*text) {
        uint32_t character;
        size_t size = next_character(text, &character);

        if (is_control(character))
            memset(text, '?', size);
        text += size;
    }
}
