#include "control/topology/unicode.h"

#include <stdlib.h>
#include <string.h>
#include <uniname.h>
#include <uninorm.h>
#include <unistr.h>

#include "base/alloc.h"
#include "control/topology/topology.h"

#define BROKEN UINT32_MAX

enum {
    NAME_SHOWN = 40 /* bytes of one that is too long */
};

/* Reads one character and returns its size. A byte that starts none is BROKEN. */
static size_t next_character(const char *text, uint32_t *character)
{
    int size = u8_strmbtouc(character, (const uint8_t *)text);

    if (size > 0)
        return size;
    *character = BROKEN;
    return 1;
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

static bool is_quote(uint32_t c)
{
    return c >= 0x2018 && c <= 0x201f;
}

/* What word processors and input methods put in place of YAML's hyphens, quotes and colons. */
static bool imitates_punctuation(uint32_t c)
{
    return (c >= 0x2010 && c <= 0x2015) || is_quote(c) || c == 0x2212 || c == 0x3001 ||
           c == 0x3002 || (c >= 0xff01 && c <= 0xff5e);
}

const char *zf_unicode_find_stray(const char *text, const char *end)
{
    for (uint32_t c; text < end && *text;) {
        size_t size = next_character(text, &c);

        if (c >= 0x80 && c != BROKEN && (is_control(c) || is_space(c) || imitates_punctuation(c)))
            return text;
        text += size;
    }
    return NULL;
}

const char *zf_unicode_skip_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return text;
}

struct zf_character_name zf_unicode_describe(const char *text)
{
    struct zf_character_name out = {"a byte that is not UTF-8"};
    char name[UNINAME_MAX];
    uint32_t character = 0;

    if (*text)
        next_character(text, &character);
    if (character == BROKEN)
        return out;

    bool named = unicode_character_name(character, name);
    snprintf(out.text, sizeof(out.text), "U+%04X%s%.80s", character, named ? " " : "",
             named ? name : "");
    return out;
}

char *zf_unicode_compose(const char *text)
{
    size_t size;
    uint8_t *composed =
        u8_normalize(UNINORM_NFC, (const uint8_t *)text, strlen(text) + 1, NULL, &size);

    return zf_or_exit(composed);
}

bool zf_unicode_look_alike(const char *one, const char *other)
{
    int order;

    return u8_normcmp((const uint8_t *)one, strlen(one), (const uint8_t *)other, strlen(other),
                      UNINORM_NFD, &order) == 0 &&
           order == 0;
}

bool zf_unicode_is_quoted(const char *text)
{
    uint32_t first, last;

    if (!u8_prev(&last, (const uint8_t *)text + strlen(text), (const uint8_t *)text))
        return false;
    next_character(text, &first);
    return is_quote(first) && is_quote(last);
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

static bool refuse_long_name(const char *name, struct zf_error *error)
{
    int shown = NAME_SHOWN;

    while (shown && (name[shown] & 0xc0) == 0x80)
        shown--;
    return zf_fail(error, "the name '%.*s...' takes %zu bytes%s; shorten it to at most %d", shown,
                   name, strlen(name),
                   *zf_unicode_skip_ascii(name) ? " of UTF-8, which has up to 4 for a letter" : "",
                   ZF_NAME_MAX);
}

bool zf_unicode_check_name(const char *name, struct zf_error *error)
{
    if (!name[0])
        return zf_fail(error, "a name cannot be empty");
    if (strlen(name) > ZF_NAME_MAX)
        return refuse_long_name(name, error);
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
