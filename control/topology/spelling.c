/* Words that are spelt otherwise than was meant. */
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

const char *zf_first_spelling(struct zf_reader *reader, const char *name)
{
    if (!*zf_unicode_skip_ascii(name))
        return name;

    char *composed = zf_unicode_compose(name);
    uint32_t count = reader->spellings.count;
    uint32_t known = zf_index_add_name(&reader->spellings, composed, count);

    free(composed);
    if (known != ZF_NONE)
        return reader->spelt[known];
    return *ZF_APPEND(reader->spelt, count) = zf_store_string(reader->store, name);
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
