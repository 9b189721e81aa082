/* What the bits of an R-Key mean. */
#pragma once

#include "dataplane/wire/header.h"

enum {
    ZF_RKD_SHIFT = 20, /* an R-Key's bits from here up are its domain */
    ZF_RKD_COUNT = 4096,
};

/* A page that holds the default key is open to all. */
static inline bool zf_key_opens(uint32_t lock, uint32_t key)
{
    return (lock == key && lock != ZF_RKEY_NO_ACCESS) || lock == ZF_RKEY_DEFAULT;
}
