/* Words that are spelt otherwise than was meant. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/topology/private.h"
#include "control/topology/unicode.h"

enum {
    CHARACTER_BYTES_MAX = 4
};

/* Two that look the same would otherwise make a riddle of the suggestion. */
bool zf_suggest_nearest(const struct zf_nearest *nearest, struct zf_error *error)
{
    const char *foreign = zf_unicode_skip_ascii(nearest->wrong);

    if (!zf_nearest_suggest(nearest, error))
        return false;

    struct zf_error cause = *error;
    if (*foreign && nearest->distance <= CHARACTER_BYTES_MAX &&
        !*zf_unicode_skip_ascii(nearest->best))
        zf_error_set(error, "%s (yours has %s)", cause.text, zf_unicode_describe(foreign).text);
    return true;
}

/* Each name is indexed twice: by its bytes, and by how it looks. Release the key with free(). */
static char *spelling_key(const char *noun, const char *name, bool by_look)
{
    char *composed = by_look ? zf_unicode_compose(name) : NULL;
    char *key = zf_format("%d %s %s", by_look, noun, by_look ? composed : name);

    free(composed);
    return key;
}

static const struct zf_yaml *find_spelling(const struct zf_reader *reader, const char *noun,
                                           const char *name, bool by_look)
{
    char *key = spelling_key(noun, name, by_look);
    uint32_t found = zf_index_find_name(&reader->spellings, key);

    free(key);
    return found == ZF_NONE ? NULL : reader->declared[found];
}

/* Returns the earlier name that has this key, or NULL. */
static const struct zf_yaml *add_spelling(struct zf_reader *reader, const char *noun,
                                          const struct zf_yaml *name, bool by_look)
{
    char *key = spelling_key(noun, name->text, by_look);
    uint32_t known = zf_index_add_name(&reader->spellings, key, reader->declared_count);

    free(key);
    if (known != ZF_NONE)
        return reader->declared[known];
    *ZF_APPEND(reader->declared, reader->declared_count) = name;
    return NULL;
}

static void review_quotes(struct zf_reader *reader, const struct zf_yaml *value)
{
    if (zf_unicode_is_quoted(value->text))
        zf_warn(&reader->store->warnings, value->at,
                "%.80s is in typographic quotes, which YAML takes for part of it; use straight "
                "quotes, or none",
                value->text);
}

/* Serial numbers, digests and stored regions go by a name's bytes, so twins stay apart. */
void zf_declare_name(struct zf_reader *reader, const char *noun, const struct zf_yaml *name)
{
    if (!*zf_unicode_skip_ascii(name->text) || add_spelling(reader, noun, name, false))
        return;
    review_quotes(reader, name);

    const struct zf_yaml *twin = add_spelling(reader, noun, name, true);
    if (!twin)
        return;
    zf_warn(&reader->store->warnings, name->at,
            "'%s' is another %s than that on line %u, spelt with other characters that look the "
            "same; copy that name, or rename one",
            name->text, noun, twin->at.line);
    if (strcmp(noun, "node") == 0) {
        reader->twin_nodes[0] = twin;
        reader->twin_nodes[1] = name;
    }
}

const char *zf_declared_spelling(struct zf_reader *reader, const char *noun, const char *name)
{
    if (!*zf_unicode_skip_ascii(name) || find_spelling(reader, noun, name, false))
        return name;

    const struct zf_yaml *twin = find_spelling(reader, noun, name, true);
    return twin ? twin->text : name;
}

/* ~/a, $HOME/a or ${HOME}a. Nodes run as other users than the one who wrote the file. */
static bool awaits_shell(const char *path)
{
    if (path[0] == '$')
        return path[1] == '{' || (isalpha((unsigned char)path[1]) && strchr(path, '/'));
    return path[0] == '~' && strchr(path, '/');
}

void zf_review_value(struct zf_reader *reader, const struct zf_key *key,
                     const struct zf_yaml *value)
{
    if (key->type == ZF_KEY_NODE)
        zf_declare_name(reader, "node", value);
    else if (key->type == ZF_KEY_PATH && awaits_shell(value->text))
        zf_warn(&reader->store->warnings, value->at,
                "no shell reads this file, so the '%c' of '%.80s' is not expanded; write the path "
                "in full, or start it with './' if that is its name",
                value->text[0], value->text);
    else if (key->type == ZF_KEY_PATH || key->type == ZF_KEY_NAME || key->type == ZF_KEY_DEVICE ||
             key->type == ZF_KEY_VDEV)
        review_quotes(reader, value);
}

void zf_note_twin_nodes(const struct zf_reader *reader)
{
    const struct zf_yaml *const *twins = reader->twin_nodes;
    struct zf_error cause = *reader->error;

    if (twins[0])
        zf_error_set(reader->error,
                     "%s (note that lines %u and %u name two nodes, spelling '%s' with other "
                     "characters that look the same)",
                     cause.text, twins[0]->at.line, twins[1]->at.line, twins[0]->text);
}

void zf_suggest_word(const char *wrong, const char *const *words, struct zf_error *error)
{
    struct zf_nearest nearest = {.wrong = wrong};
    const char *joint = "; use";

    for (size_t i = 0; words[i]; i++)
        zf_nearest_offer(&nearest, words[i]);
    if (zf_suggest_nearest(&nearest, error))
        return;
    for (size_t i = 0; words[i]; i++) {
        size_t used = strlen(error->text);

        if (!words[i][0])
            continue;
        snprintf(error->text + used, sizeof(error->text) - used, "%s '%s'", joint, words[i]);
        joint = words[i + 1] && words[i + 2] ? "," : " or";
    }
}
