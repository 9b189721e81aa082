/* What an interface that faces a tenant checks of the packets that come in by it. */
#include "control/space/private.h"

struct zf_guard zf_space_guard(const struct zf_space *space, unsigned iface)
{
    const uint8_t *bytes = space->ifaces[iface].bytes;
    bool configured = zf_field_get(bytes, ZF_IFACE_ICAP1Control_PeerCIDConfigured);
    bool known = configured || zf_field_get(bytes, ZF_IFACE_PeerState_PeerCIDValid);

    if (!zf_field_get(bytes, ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb))
        return (struct zf_guard){0};
    return (struct zf_guard){
        .checks_cid = true,
        .checks_sid = zf_field_get(bytes, ZF_IFACE_ICAP1Control_SrcSIDPktValidationEnb),
        .configured = configured,
        .cid = known ? zf_field_get(bytes, ZF_IFACE_PeerCID) : ZF_CID_NONE,
        .sid = zf_field_get(bytes, ZF_IFACE_PeerSID),
    };
}

/* With no key in its mask it lets nothing in, so not even a switch in reset can be captured. */
void zf_space_follow_strap(struct zf_space *space, unsigned iface)
{
    const struct zf_space_hooks *hooks = &space->config.hooks;
    uint8_t *bytes = space->ifaces[iface].bytes;

    if (!space->ifaces[iface].link_up || !zf_space_relays(space) ||
        zf_field_get(bytes, ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb) || !hooks->faces_tenant ||
        !hooks->faces_tenant(space->config.context, iface))
        return;
    zf_field_set(bytes, ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb, 1);
    zf_field_set(bytes, ZF_IFACE_IControl_IfaceAKeyValidationEnb, 1);
    zf_field_set(bytes, ZF_IFACE_IControl_IngressDREnb, 0);
    zf_field_set(bytes, ZF_IFACE_LinkCTLControl_RecvPeerCResetEnb, 0);
    zf_field_set(bytes, ZF_IFACE_IngressAKeyMask, 0);
    zf_field_set(bytes, ZF_IFACE_EgressAKeyMask, 0);
}
