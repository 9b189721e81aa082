/* What an endpoint knows of R-Keys beyond its PTEs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "dataplane/wire/rkey.h"

enum {
    ZF_KEYS_IN_GRACE = 2,
};

struct zf_key_rules {
    /*
     * A responder's: while keys are being replaced, each former one opens what its successor does.
     */
    struct {
        uint32_t former; /* 0 for none */
        uint32_t successor;
    } grace[ZF_KEYS_IN_GRACE];
    /* A requester's: a bit for each domain whose keys it may send. */
    bool checks_domains;
    uint8_t domains[ZF_RKD_COUNT / 8];
};

/* In both, `rules` may be NULL. */
static inline bool zf_key_is_authorized(const struct zf_key_rules *rules, uint32_t rkey)
{
    unsigned domain = rkey >> ZF_RKD_SHIFT;

    return !rules || !rules->checks_domains || (rules->domains[domain / 8] >> domain % 8 & 1);
}

/* The key itself if it has none. */
static inline uint32_t zf_key_successor(const struct zf_key_rules *rules, uint32_t rkey)
{
    for (unsigned i = 0; rules && rkey && i < ZF_KEYS_IN_GRACE; i++)
        if (rules->grace[i].former == rkey)
            return rules->grace[i].successor;
    return rkey;
}
