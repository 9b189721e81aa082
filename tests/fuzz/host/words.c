#include "tests/fuzz/host/words.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/random.h"
#include "tests/fuzz/host/rig.h"

#define PICK(random, array) ((array)[zf_random_below(random, ZF_COUNT(array))])

enum unit {
    WORD,
    PHRASE, /* an item of a list or a map in brackets */
    LINE,
    UNITS
};

struct piece {
    const char *text;
    size_t length;
    uint64_t before; /* a hash of the word before it */
};

static struct {
    struct piece *items;
    size_t count;
} known[UNITS];

static struct {
    char **items;
    size_t count;
} texts;

/* clang-format off */
static const char *const numbers[] = {
    "0", "1", "2", "3", "-1", "7", "16", "31", "32", "63", "64", "65", "255", "256", "1023", "1024",
    "4095", "4096", "4097", "65535", "65536", "2147483647", "2147483648", "4294967295",
    "4294967296", "9223372036854775807", "-9223372036854775808", "18446744073709551615",
    "0xfffffffffffffff0", "0xfffffffffffff", "0.5", "1e308", "1e-320", "nan", "100%", "0%", "1ns",
    "18446744073s", "1bps", "1B", "4KiB", "32TiB", "16777215TiB"};
static const char *const oddities[] = {
    "null", "true", "false", "[]", "{}", "\"\"", "[[]]", "[null]", "[\"\"]", "{\"\":{}}", "&a", "*a",
    "~", "\"\\u001b[m\"", "\"\\u009b\"", "\"\\u0000\"", "\"\\n\"", "\"%s%n\"", "\"..\"", "\"a.0\"",
    "\"\xd1\x8f\xe8\xaa\x9e\"", "\xd1\x8f\xe8\xaa\x9e", "%c2%9b", "%e8%aa%9e", "%2f", "%ff"};
/* clang-format on */

static bool is_within(enum unit unit, char character)
{
    if (unit == WORD)
        return isalnum((uint8_t)character) || character & 0x80 || strchr("_-%$", character);
    return character != '\n' && (unit == LINE || !strchr(",[]{}", character));
}

/* Moves `piece` to the next one before `end`. False if there is none. */
static bool next_piece(enum unit unit, struct piece *piece, const char *end)
{
    const char *at = piece->text + piece->length;

    piece->before = 0;
    for (size_t i = 0; unit == WORD && i < piece->length; i++)
        piece->before = zf_mix64(piece->before + (uint8_t)piece->text[i]);
    while (at < end && !is_within(unit, *at))
        at++;
    for (piece->text = at; at < end && is_within(unit, *at);)
        at++;
    piece->length = at - piece->text;
    return piece->length;
}

void words_seed(const char *text)
{
    const char *copy = *ZF_APPEND(texts.items, texts.count) = zf_strdup(text);

    zf_fuzz_seed_text(text);
    for (enum unit unit = 0; unit < UNITS; unit++)
        for (struct piece piece = {copy}; next_piece(unit, &piece, copy + strlen(copy));)
            *ZF_APPEND(known[unit].items, known[unit].count) = piece;
}

void words_seed_paragraphs(const char *path)
{
    char *text = rig_read_source(path);
    char *paragraph = zf_alloc(strlen(text) + 2, 1), *end = paragraph;

    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (*line && *line != '#')
            end = stpcpy(stpcpy(end, line), "\n");
        if (!*line && end > paragraph) {
            words_seed(paragraph);
            end = paragraph;
        }
    }
    free(paragraph);
    free(text);
}

struct draft {
    char *text;
    size_t size;
    size_t room;
    uint64_t *random;
};

/* An empty one at the start, if there is none. */
static struct piece any_piece(const struct draft *draft, enum unit unit)
{
    struct piece chosen = {draft->text}, piece = chosen;

    for (uint64_t seen = 1; next_piece(unit, &piece, draft->text + draft->size); seen++)
        if (!zf_random_below(draft->random, seen))
            chosen = piece;
    return chosen;
}

/* One that has followed the same word, if a few tries find one. */
static struct piece known_piece(const struct draft *draft, enum unit unit, uint64_t before)
{
    struct piece piece;
    unsigned tries = before ? 2000 : 1;

    do
        piece = known[unit].items[zf_random_below(draft->random, known[unit].count)];
    while (--tries && piece.before != before);
    return piece;
}

/* `text` may be in the draft, if it ends before `old` does. */
static void replace(struct draft *draft, struct piece old, const char *text, size_t length)
{
    size_t at = old.text - draft->text;

    if (draft->size - old.length + length > draft->room)
        return;
    memmove(draft->text + at + length, old.text + old.length, draft->size - at - old.length);
    memmove(draft->text + at, text, length);
    draft->size += length - old.length;
}

static void insert_after(struct draft *draft, struct piece old, const char *between,
                         struct piece new)
{
    struct piece end = {old.text + old.length};

    replace(draft, end, new.text, new.length);
    replace(draft, end, between, strlen(between));
}

static struct piece with_quotes(const struct draft *draft, struct piece word)
{
    const char *end = word.text + word.length;

    if (word.text > draft->text && word.text[-1] == '"' && end < draft->text + draft->size &&
        *end == '"')
        return (struct piece){word.text - 1, word.length + 2};
    return word;
}

/* Past the sizes of names and of messages, and perhaps so that a cut splits a character. */
static void stretch(struct draft *draft, struct piece word)
{
    static const char *const letters[] = {"x", "9", "\xd1\x8f", "\xe8\xaa\x9e"};
    static const size_t lengths[] = {28, 58, 78, 198, 254, 1020};
    const char *letter = PICK(draft->random, letters);
    size_t length = PICK(draft->random, lengths) + zf_random_below(draft->random, 8);
    char text[1100], *end = text;

    while (word.length + (end - text) < length)
        end = stpcpy(end, letter);
    replace(draft, (struct piece){word.text + word.length}, text, end - text);
}

static void change_word(struct draft *draft)
{
    struct piece old = any_piece(draft, WORD);
    uint64_t choice = zf_random_below(draft->random, 16);
    bool is_number = old.length && isdigit((uint8_t)old.text[0]);

    if (choice == 0) {
        stretch(draft, old);
    } else if (choice < 3) {
        const char *oddity = PICK(draft->random, oddities);

        replace(draft, with_quotes(draft, old), oddity, strlen(oddity));
    } else if (choice < (is_number ? 12 : 4)) {
        const char *number = PICK(draft->random, numbers);

        replace(draft, old, number, strlen(number));
    } else {
        struct piece new = known_piece(draft, WORD, choice % 4 ? old.before : 0);

        replace(draft, old, new.text, new.length);
    }
}

static void change_item(struct draft *draft, enum unit unit)
{
    struct piece old = any_piece(draft, unit);
    const char *between = unit == LINE ? "\n" : ",";
    const char *end = old.text + old.length;

    switch (zf_random_below(draft->random, 4)) {
    case 0:
        if (end < draft->text + draft->size && *end == *between)
            old.length++;
        else if (old.text > draft->text && old.text[-1] == *between)
            old = (struct piece){old.text - 1, old.length + 1};
        replace(draft, old, "", 0);
        break;
    case 1:
        insert_after(draft, old, between, old);
        break;
    default:
        insert_after(draft, old, between, known_piece(draft, unit, 0));
    }
}

size_t words_mutate(uint8_t *bytes, size_t size, size_t room, uint64_t *random)
{
    static const enum unit units[] = {WORD, WORD, WORD, PHRASE, LINE};
    struct draft draft = {(char *)bytes, size, room, random};
    enum unit unit = PICK(random, units);

    if (unit == WORD)
        change_word(&draft);
    else
        change_item(&draft, unit);
    return draft.size;
}
