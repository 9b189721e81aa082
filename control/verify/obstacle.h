/* For walk.c: whether a worker could use one route, and if not, why. */
#pragma once

#include "control/verify/picture.h"

enum obstacle {
    NO_OBSTACLE,
    NO_SUCH_IFACE,
    NOT_UP,
    CONTROL_ONLY,
    KEY_BARRED,
    NO_VC,
    EMPTY_RIT_ROW,
};

/* One way out of a component, and what stands in it. */
struct attempt {
    enum obstacle obstacle;
    struct zf_seen *owner;
    unsigned number; /* of the interface, or of the RIT's row */
    const struct zf_table_copy *vcat;
    unsigned vc_in;
    unsigned action;
    unsigned vc;
};

static inline bool admits(const struct zf_flow_kind *flow, uint64_t akeys)
{
    return flow->imagined || (akeys >> flow->akey & 1);
}

/* A packet keeps its VC if the VCAT offers it, and else takes the lowest. */
static inline void judge(const struct zf_flow_kind *flow, unsigned vc_count,
                         struct attempt *attempt, bool relayed)
{
    const struct zf_seen *owner = attempt->owner;
    const struct zf_seen_iface *egress =
        attempt->number < owner->iface_count ? &owner->ifaces[attempt->number] : NULL;
    uint32_t vcs = 1U << attempt->vc_in;

    if (attempt->vcat && attempt->vcat->address)
        vcs = zf_field_get(zf_table_entry(attempt->vcat, attempt->vc_in, attempt->action),
                           ZF_VCAT_ENTRY_VCM) &
              ((UINT64_C(1) << vc_count) - 1);
    if (!egress)
        attempt->obstacle = NO_SUCH_IFACE;
    else if (egress->state != ZF_ISTATE_UP)
        attempt->obstacle = NOT_UP;
    else if (egress->control_only && !flow->control)
        attempt->obstacle = CONTROL_ONLY;
    else if (relayed && !admits(flow, egress->egress_akeys))
        attempt->obstacle = KEY_BARRED;
    else if (!vcs)
        attempt->obstacle = NO_VC;
    else
        attempt->vc = vcs >> attempt->vc_in & 1 ? attempt->vc_in : (unsigned)__builtin_ctz(vcs);
}

static inline struct zf_words obstacle_words(const struct zf_flow_kind *flow,
                                             const struct attempt *attempt)
{
    const struct zf_seen *owner = attempt->owner;

    switch (attempt->obstacle) {
    case NO_SUCH_IFACE:
        return zf_words("%s has no interface %u", owner->name, attempt->number);
    case NOT_UP:
        return zf_iface_state_words(&owner->ifaces[attempt->number]);
    case CONTROL_ONLY:
        return zf_words("%s.%u passes only control packets, by CtlOpClassPktFiltEnb", owner->name,
                        attempt->number);
    case KEY_BARRED:
        return zf_words("the EgressAKeyMask of %s.%u bars Access Key %u", owner->name,
                        attempt->number, flow->akey);
    case NO_VC:
        return zf_words("row %u of the %s of %s (at 0x%" PRIx64 ") has no VC in column %u",
                        attempt->vc_in, attempt->vcat->name, owner->name,
                        zf_table_row_address(attempt->vcat, attempt->vc_in), attempt->action);
    default:
        return zf_words("row %u of the RIT of %s (at 0x%" PRIx64 ") names no interface",
                        attempt->number, owner->name,
                        zf_table_row_address(&owner->rit, attempt->number));
    }
}
