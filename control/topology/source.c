#include "control/topology/source.h"

#include <iconv.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define UTF8_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"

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
        unsigned long low = high < 0x400 ? escape_value(text + from + 6) - 0xdc00 : ULONG_MAX;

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

/* JSON lets a colon stand on a later line than its key, and YAML does not. */
static void pull_up_json_colons(char *text)
{
    for (char *quote = text; (quote = strchr(quote, '"')); quote++) {
        size_t gap = strspn(quote + 1, BLANKS);

        if (quote[1 + gap] == ':' && memchr(quote + 1, '\n', gap)) {
            memmove(quote + 2, quote + 1, gap);
            quote[1] = ':';
        }
    }
}

static bool starts_line(const char *text, size_t offset)
{
    return offset == 0 || text[offset - 1] == '\n' || text[offset - 1] == '\r';
}

/* A file that was joined from several, or given a heading, has one on a later line too. */
static size_t remove_marks(char *text, size_t length)
{
    size_t to = 0;

    for (size_t from = 0; from < length;) {
        if (starts_line(text, to) && strncmp(text + from, UTF8_MARK, strlen(UTF8_MARK)) == 0)
            from += strlen(UTF8_MARK);
        else
            text[to++] = text[from++];
    }
    text[to] = '\0';
    return to;
}

/* libyaml refuses a tab even where no indentation depends on it. */
static void replace_harmless_tabs(char *text, bool is_json)
{
    for (char *line = text; *line; line += strspn(line, "\r\n")) {
        size_t indent = strspn(line, " \t");

        if (is_json || strchr("#\r\n", line[indent]))
            memset(line, ' ', indent);
        else if (line[indent] == '-')
            memset(line + indent + 1, ' ', strspn(line + indent + 1, " \t"));
        line += strcspn(line, "\r\n");
    }
}

static const char *skip_comments(const char *text)
{
    for (text += strspn(text, BLANKS); *text == '#'; text += strspn(text, BLANKS))
        text += strcspn(text, "\r\n");
    return text;
}

char *zf_source_decode(const char *bytes, size_t *length, struct zf_error *error)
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
    *length = remove_marks(text, *length);

    bool is_json = *skip_comments(text) == '{';
    replace_harmless_tabs(text, is_json);
    if (is_json) {
        pull_up_json_colons(text);
        *length = join_json_surrogates(text, *length);
        text[*length] = '\0';
    }
    return text;
}
