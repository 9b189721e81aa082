/*
 * Finds the highest load that a device carries with no more than a given loss. It has no state:
 * it is shown the attempts so far, whichever goal they were made for, and says what to try next.
 *
 * Short attempts bisect, and a thorough one confirms what they found. If that fails, short ones
 * have proved blind, so the search goes on with thorough ones alone: down in growing steps until
 * one passes, then bisecting again.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct zf_attempt {
    uint64_t load;  /* as it was asked for: a rate, or the length of a burst */
    double offered; /* as it was sent */
    double loss;    /* from 0 to 1 */
    bool thorough;
};

struct zf_goal {
    uint64_t least, most; /* loads; 1 <= least <= most */
    double loss;          /* that is allowed */
    double resolution;    /* the search ends when its bounds differ by no more than this share */
    bool confirm;
};

struct zf_advice {
    uint64_t load; /* to try next; 0 when the search is over */
    bool thorough;
    const struct zf_attempt *best;    /* the result so far, or NULL if none has passed */
    const struct zf_attempt *failure; /* at the lowest load, or NULL */
};

struct zf_advice zf_search_advise(const struct zf_goal *goal, const struct zf_attempt *attempts,
                                  size_t count);
