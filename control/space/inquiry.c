#include "control/space/inquiry.h"

#include "control/space/private.h"

enum {
    ATTEMPTS_BY_SWITCH = 3
};

uint32_t zf_space_manager(const struct zf_space *space)
{
    uint32_t pfm = zf_core_pfm(space->core);

    return pfm != ZF_GCID_NONE ? pfm : zf_core_pm(space->core);
}

static bool leads_to_own_switch(const struct zf_space *space, unsigned iface)
{
    const struct zf_peer_attributes *peer = zf_space_peer(space, iface);

    return zf_space_iface_state(space, iface) == ZF_ISTATE_UP && peer->base_class_valid &&
           peer->base_class == ZF_BASE_CLASS_SWITCH && peer->state == ZF_CSTATE_UP &&
           (!peer->sid_valid || peer->sid == zf_core_sid(space->core));
}

/* A manager on the same bridge is asked by way of a switch, so that captures show the exchange. */
static unsigned way_to_itself(const struct zf_space *space, unsigned attempt)
{
    for (unsigned i = 0; attempt < ATTEMPTS_BY_SWITCH && i < space->config.iface_count; i++)
        if (leads_to_own_switch(space, i))
            return i;
    return ZF_SPACE_LOCAL;
}

bool zf_space_address_manager(const struct zf_space *space, unsigned attempt,
                              struct zf_header *header, unsigned *iface)
{
    uint32_t own = zf_space_gcid(space), manager = zf_space_manager(space);
    struct zf_space_egress egress = {attempt % ZF_MAX(space->config.iface_count, 1U), 0};

    if (own == ZF_GCID_NONE || manager == ZF_GCID_NONE || zf_space_state(space) != ZF_CSTATE_UP)
        return false;
    if (manager == own)
        egress.iface = way_to_itself(space, attempt);
    else if (!zf_space_route(space, manager, ZF_AT_REQ_VCAT, &egress))
        return false;
    *header = (struct zf_header){.vc = egress.vc,
                                 .akey = zf_space_peer_policy(space, manager).akey,
                                 .deadline = ZF_DEADLINE_MAX};
    zf_header_address(header, own, manager);
    *iface = egress.iface;
    return true;
}
