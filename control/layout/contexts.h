/* A bridge's Contexts structure, and the entries behind its GrantPTR. */
#pragma once

#include "base/context_grant.h"
#include "control/layout/layout.h"
#include "control/layout/values.h"
#include "control/layout/vendor.h"

static inline const uint8_t *zf_contexts_uuid(void)
{
    static const uint8_t uuid[ZF_UUID_BYTES] = {0x7a, 0x66, 0xab, 0x2c, 0x51, 0xd8, 0x4a, 0x07,
                                                0x9c, 0x63, 0x0e, 0xb2, 0x84, 0x1d, 0xf5, 0x39};

    return uuid;
}

/* Whether the structure that starts with these bytes is a Contexts structure. */
static inline bool zf_is_contexts(const uint8_t bytes[ZF_CONTEXTS_BYTES])
{
    return zf_is_vendor_structure(bytes, zf_contexts_uuid());
}

static inline struct zf_context_grant zf_context_grant_decode(const uint8_t *bytes)
{
    return (struct zf_context_grant){zf_field_get(bytes, ZF_CONTEXT_GRANT_PeerSerialNumber),
                                     zf_field_get(bytes, ZF_CONTEXT_GRANT_Peer),
                                     zf_field_get(bytes, ZF_CONTEXT_GRANT_CTXID),
                                     zf_field_get(bytes, ZF_CONTEXT_GRANT_Role)};
}

static inline void zf_context_grant_encode(uint8_t *bytes, const struct zf_context_grant *grant)
{
    zf_field_set(bytes, ZF_CONTEXT_GRANT_PeerSerialNumber, grant->serial);
    zf_field_set(bytes, ZF_CONTEXT_GRANT_Peer, grant->gcid);
    zf_field_set(bytes, ZF_CONTEXT_GRANT_CTXID, grant->context);
    zf_field_set(bytes, ZF_CONTEXT_GRANT_Role, grant->role);
}

/* The row after the last one that is in force; 0 if none is. */
static inline uint32_t zf_context_grants_end(const uint8_t *contexts)
{
    uint32_t count = zf_field_get(contexts, ZF_CONTEXTS_GrantCount);

    return count ? ZF_MIN(zf_field_get(contexts, ZF_CONTEXTS_FirstGrant) + count,
                          (uint64_t)ZF_CONTEXT_GRANT_ROWS)
                 : 0;
}

static inline uint32_t zf_context_grants_first(const uint8_t *contexts)
{
    return ZF_MIN(zf_field_get(contexts, ZF_CONTEXTS_FirstGrant),
                  (uint64_t)zf_context_grants_end(contexts));
}
