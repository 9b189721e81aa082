/*
 * A responder's permits. A requester that has any is confined to them, whatever R-Key it sends.
 * They are for those that have no RKD structure to be trusted.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"
#include "base/permit.h"

struct zf_permits {
    size_t count;
    struct zf_permit items[]; /* by requester */
};

/* The requester's first permit, or NULL if it is not confined. `permits` may be NULL. */
static inline const struct zf_permit *zf_permits_of(const struct zf_permits *permits,
                                                    uint32_t requester)
{
    if (ZF_LIKELY(!permits))
        return NULL;

    size_t low = 0;
    for (size_t high = permits->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (permits->items[middle].requester < requester)
            low = middle + 1;
        else
            high = middle;
    }
    return low < permits->count && permits->items[low].requester == requester ? &permits->items[low]
                                                                              : NULL;
}

static inline bool zf_permits_allow(const struct zf_permits *permits, uint32_t requester,
                                    uint64_t address, bool is_read)
{
    const struct zf_permit *permit = zf_permits_of(permits, requester);

    if (!permit)
        return true;
    for (; permit < permits->items + permits->count && permit->requester == requester; permit++)
        if (address - permit->address < permit->length && (is_read || permit->writable))
            return true;
    return false;
}
