/* Finds the name that a misspelt one most likely meant. */
#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define LONGEST_COMPARED_NAME 80

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours; letter case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    uint8_t cost[LONGEST_COMPARED_NAME + 1][LONGEST_COMPARED_NAME + 1];

    /* The thousands of names in a large fabric differ in a few letters. */
    for (; a_length && b_length && *a == *b; a_length--, b_length--)
        a++, b++;
    while (a_length && b_length && a[a_length - 1] == b[b_length - 1])
        a_length--, b_length--;
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            int best = (int)(i + j);

            if (i && j) {
                best = ZF_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = ZF_MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = ZF_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

void zf_nearest_offer(struct zf_nearest *nearest, const char *name)
{
    size_t wrong_length = strnlen(nearest->wrong, LONGEST_COMPARED_NAME + 1);
    size_t name_length = strlen(name);
    size_t longer = ZF_MAX(wrong_length, name_length);
    size_t shorter = ZF_MIN(wrong_length, name_length);

    if (longer > LONGEST_COMPARED_NAME)
        return;

    size_t distance = edit_distance(nearest->wrong, wrong_length, name, name_length);
    bool shares_start = shorter >= 3 && strncasecmp(nearest->wrong, name, shorter) == 0;
    bool close = distance < longer && distance <= (longer + 2) / 3;

    if ((close || shares_start) && (!nearest->best || distance < nearest->distance)) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

bool zf_nearest_suggest(const struct zf_nearest *nearest, struct zf_error *error)
{
    struct zf_error cause = *error;

    if (nearest->best)
        zf_error_set(error, "%s; did you mean '%s'?", cause.text, nearest->best);
    return nearest->best != NULL;
}
