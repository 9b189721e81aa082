/* The entries behind the Tenancy structure's PermitPTR. */
#pragma once

#include "base/permit.h"
#include "control/layout/layout.h"

static inline struct zf_permit zf_permit_decode(const uint8_t *bytes)
{
    return (struct zf_permit){
        zf_field_get(bytes, ZF_PERMIT_Address), zf_field_get(bytes, ZF_PERMIT_Length),
        zf_field_get(bytes, ZF_PERMIT_Requester), zf_field_get(bytes, ZF_PERMIT_Writable)};
}

static inline void zf_permit_encode(uint8_t *bytes, const struct zf_permit *permit)
{
    zf_field_set(bytes, ZF_PERMIT_Address, permit->address);
    zf_field_set(bytes, ZF_PERMIT_Length, permit->length);
    zf_field_set(bytes, ZF_PERMIT_Requester, permit->requester);
    zf_field_set(bytes, ZF_PERMIT_Writable, permit->writable);
}

/* The row after the last one that is in force; 0 if none is. */
static inline uint32_t zf_permits_end(const uint8_t *tenancy)
{
    uint32_t count = zf_field_get(tenancy, ZF_TENANCY_PermitCount);

    return count ? ZF_MIN(zf_field_get(tenancy, ZF_TENANCY_FirstPermit) + count,
                          (uint64_t)ZF_PERMIT_ROWS)
                 : 0;
}

static inline uint32_t zf_permits_first(const uint8_t *tenancy)
{
    return ZF_MIN(zf_field_get(tenancy, ZF_TENANCY_FirstPermit), (uint64_t)zf_permits_end(tenancy));
}
