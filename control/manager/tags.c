#include "control/manager/tags.h"

enum {
    SEARCH_LENGTH = 256
};

/*
 * The next free tag that is not resting. If a good many are, the one of them that has rested
 * longest: the search goes round so fast then that the last may have been in use a moment ago.
 */
static unsigned find_free(struct zf_tags *tags, uint64_t now)
{
    unsigned best = ZF_TAG_COUNT;

    for (unsigned skipped = 0; best == ZF_TAG_COUNT || skipped < SEARCH_LENGTH; skipped++) {
        unsigned tag = tags->next++ % ZF_TAG_COUNT;

        if (tags->holders[tag])
            continue;
        if (tags->rests_until[tag] <= now)
            return tag;
        if (best == ZF_TAG_COUNT || tags->rests_until[tag] < tags->rests_until[best])
            best = tag;
    }
    return best;
}

unsigned zf_tags_take(struct zf_tags *tags, struct zf_transaction *holder, uint64_t now)
{
    unsigned tag = find_free(tags, now);

    tags->holders[tag] = holder;
    return tag;
}
