/* The global IDs that a Core structure holds. Each is ZF_GCID_NONE while it is not valid. */
#pragma once

#include "control/layout/layout.h"
#include "dataplane/wire/gcid.h"

/* A requester PTE's DATTR, if GblDest holds its destination's SID. The number is our own. */
#define ZF_DATTR_GLOBAL 1

static inline unsigned zf_core_sid(const uint8_t *core)
{
    return zf_field_get(core, ZF_CORE_SID0);
}

static inline uint32_t zf_core_gcid(const uint8_t *core)
{
    if (!(zf_field_get(core, ZF_CORE_CV) & 1))
        return ZF_GCID_NONE;
    return zf_gcid(zf_core_sid(core), zf_field_get(core, ZF_CORE_CID0));
}

/* A Primary Manager is always in the component's own subnet. */
static inline uint32_t zf_core_pm(const uint8_t *core)
{
    if (!zf_field_get(core, ZF_CORE_CAP2Control_PMCIDValid))
        return ZF_GCID_NONE;
    return zf_gcid(zf_core_sid(core), zf_field_get(core, ZF_CORE_PMCID));
}

/* So is a fabric manager whose SID is not valid. */
#define ZF_CORE_FABRIC_MANAGER(core, role)                                                     \
    (!zf_field_get(core, ZF_CORE_CAP2Control_##role##CIDValid)                                 \
         ? ZF_GCID_NONE                                                                        \
         : zf_gcid(zf_field_get(core, zf_field_get(core, ZF_CORE_CAP2Control_##role##SIDValid) \
                                          ? ZF_CORE_##role##SID                                \
                                          : ZF_CORE_SID0),                                     \
                   zf_field_get(core, ZF_CORE_##role##CID)))

static inline uint32_t zf_core_pfm(const uint8_t *core)
{
    return ZF_CORE_FABRIC_MANAGER(core, PFM);
}

static inline uint32_t zf_core_sfm(const uint8_t *core)
{
    return ZF_CORE_FABRIC_MANAGER(core, SFM);
}
