/* Interfaces: their states, what they know of their peers, and link requests. */
#include "control/space/banks.h"
#include "control/space/private.h"

enum zf_istate zf_space_iface_state(const struct zf_space *space, unsigned iface)
{
    return (enum zf_istate)zf_field_get(space->ifaces[iface].bytes, ZF_IFACE_IStatus_IState);
}

static void show_peer(uint8_t *bytes, const struct zf_peer_attributes *peer)
{
    bool known = peer->state_valid;

    zf_field_set(bytes, ZF_IFACE_PeerInterfaceID, peer->iface_valid ? peer->iface : 0);
    zf_field_set(bytes, ZF_IFACE_PeerBaseCClass, peer->base_class_valid ? peer->base_class : 0);
    if (!zf_field_get(bytes, ZF_IFACE_ICAP1Control_PeerCIDConfigured))
        zf_field_set(bytes, ZF_IFACE_PeerCID, peer->cid_valid ? peer->cid : 0);
    if (!zf_field_get(bytes, ZF_IFACE_ICAP1Control_PeerSIDConfigured))
        zf_field_set(bytes, ZF_IFACE_PeerSID, peer->sid_valid ? peer->sid : 0);
    zf_field_set(bytes, ZF_IFACE_PeerState_PeerSIDValid, peer->sid_valid);
    zf_field_set(bytes, ZF_IFACE_PeerState_PeerCState, known ? peer->state : ZF_CSTATE_DOWN);
    zf_field_set(bytes, ZF_IFACE_PeerState_PeerMgrType, known && peer->fabric_manager);
    zf_field_set(bytes, ZF_IFACE_PeerState_PeerInbandMgmtDisabled, known && peer->in_band_disabled);
    zf_field_set(bytes, ZF_IFACE_PeerState_PeerIfaceExplicitSup, known);
    zf_field_set(bytes, ZF_IFACE_PeerState_PeerDROpClassSup, known);
    zf_field_set(bytes, ZF_IFACE_PeerState_PeerCIDValid, peer->cid_valid);
    zf_field_set(bytes, ZF_IFACE_PeerState_PeerIfaceIDValid, peer->iface_valid);
    zf_field_set(bytes, ZF_IFACE_PeerState_PeerBaseCClassValid, peer->base_class_valid);
}

static void show_phy(uint8_t *phy, bool up)
{
    uint64_t former = zf_field_get(phy, ZF_PHY_PHYStatus_PHYLayerOpStatus);
    uint64_t status = up ? ZF_PHY_STATUS_UP : ZF_PHY_STATUS_DOWN;

    if (status == former)
        return;
    zf_field_set(phy, ZF_PHY_PHYStatus_PrevPHYLayerOpStatus, former);
    zf_field_set(phy, ZF_PHY_PHYStatus_PHYLayerOpStatus, status);
    zf_field_set(phy, ZF_PHY_PHYStatus_PHYLayerTrainingStatus, up);
}

void zf_space_show_link(struct zf_space *space, unsigned iface)
{
    struct zf_space_iface *state = &space->ifaces[iface];
    bool enabled = zf_field_get(state->bytes, ZF_IFACE_IControl_IfaceEnb);
    enum zf_istate when_up = enabled ? ZF_ISTATE_UP : ZF_ISTATE_CFG;

    zf_field_set(state->bytes, ZF_IFACE_IStatus_IState, state->link_up ? when_up : ZF_ISTATE_DOWN);
    zf_field_set(state->bytes, ZF_IFACE_IStatus_LinkRFCStatus,
                 state->link_up && zf_space_state(space) == ZF_CSTATE_CFG &&
                     !zf_field_get(state->bytes, ZF_IFACE_IControl_LinkRFCDisable));
    zf_field_set(state->mechanical, ZF_MECHANICAL_MechStatus_Occupied, state->occupied);
    if (space->config.side.router && iface == space->config.side.inner_iface)
        zf_field_set(state->bytes, ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb, 1);
    zf_field_set(state->bytes, ZF_IFACE_ICAP1_P2P64Sup, zf_space_has_banks(space));
    show_phy(state->phy, state->link_up);
    show_peer(state->bytes, state->link_up ? &state->peer : &(struct zf_peer_attributes){0});
}

static void lose_peer(struct zf_space_iface *state)
{
    zf_field_set(state->bytes, ZF_IFACE_IStatus_PeerNonceDetected, 0);
    zf_field_set(state->bytes, ZF_IFACE_IStatus_PeerLinkRFCReady, 0);
    if (zf_field_get(state->bytes, ZF_IFACE_IControl_AutoStop))
        zf_field_set(state->bytes, ZF_IFACE_IControl_IfaceEnb, 0);
}

/* While PeerNonce is 0 the interface expects no one in particular, and learns the peer's. */
static bool knows_peer(struct zf_space_iface *state)
{
    if (!zf_field_get(state->bytes, ZF_IFACE_ICAP1Control_PeerNonceValidationEnb) ||
        !state->link_up || !state->peer.nonce_valid)
        return true;
    if (!zf_field_get(state->bytes, ZF_IFACE_PeerNonce))
        zf_field_set(state->bytes, ZF_IFACE_PeerNonce, state->peer.nonce);
    return zf_field_get(state->bytes, ZF_IFACE_PeerNonce) == state->peer.nonce;
}

static void greet_peer(struct zf_space *space, unsigned iface, uint64_t now)
{
    struct zf_space_iface *state = &space->ifaces[iface];
    bool ready =
        state->peer.state_valid && state->peer.state == ZF_CSTATE_CFG && !state->peer.rfc_disabled;

    zf_field_set(state->bytes, ZF_IFACE_IStatus_PeerLinkRFCReady, ready);
    zf_space_raise(space, ready ? ZF_INCIDENT_READY_PEER : ZF_INCIDENT_NEW_PEER, iface, now);
}

void zf_space_set_peer(struct zf_space *space, unsigned iface,
                       const struct zf_peer_attributes *peer, uint64_t now)
{
    struct zf_space_iface *state = &space->ifaces[iface];
    bool was_up = state->link_up;
    bool up = peer && !zf_peer_is_off(peer);
    bool replaced = was_up && up && peer->incarnation && state->peer.incarnation &&
                    peer->incarnation != state->peer.incarnation;
    bool other_nonce = up && (!was_up || peer->nonce != state->peer.nonce);

    state->link_up = up;
    state->occupied |= peer != NULL;
    state->peer = peer ? *peer : (struct zf_peer_attributes){0};
    if (replaced || (was_up && !up))
        lose_peer(state);
    if (was_up && !up)
        zf_space_raise(space, ZF_INCIDENT_LINK_DOWN, iface, now);
    if (!was_up && up)
        zf_space_follow_strap(space, iface);
    if (other_nonce && !knows_peer(state)) {
        lose_peer(state);
        zf_space_raise(space, ZF_INCIDENT_UNEXPECTED_PEER, iface, now);
    }
    if (replaced || (!was_up && up))
        greet_peer(space, iface, now);
    zf_space_show_link(space, iface);
    zf_space_publish_iface(space, iface);
    zf_space_settle(space, now);
}

bool zf_space_reset_by_peer(struct zf_space *space, unsigned iface, uint64_t now)
{
    if (!zf_field_get(space->ifaces[iface].bytes, ZF_IFACE_LinkCTLControl_RecvPeerCResetEnb))
        return false;
    zf_space_reset(space, now);
    return true;
}

static enum zf_link_ctl_status check_nonce(struct zf_space *space, unsigned iface, uint64_t now)
{
    struct zf_space_iface *state = &space->ifaces[iface];
    bool known = knows_peer(state);

    if (!state->peer.nonce_valid)
        return ZF_LINK_CTL_UNSUPPORTED;
    zf_field_set(state->bytes, ZF_IFACE_IStatus_PeerNonceDetected,
                 known && zf_field_get(state->bytes, ZF_IFACE_ICAP1Control_PeerNonceValidationEnb));
    if (!known)
        zf_space_raise(space, ZF_INCIDENT_UNEXPECTED_PEER, iface, now);
    return ZF_LINK_CTL_ACK;
}

static enum zf_link_ctl_status reset_peer(struct zf_space *space, unsigned iface, uint64_t now)
{
    const struct zf_space_hooks *hooks = &space->config.hooks;

    if (!hooks->reset_peer)
        return ZF_LINK_CTL_UNSUPPORTED;
    if (!zf_field_get(space->ifaces[iface].bytes, ZF_IFACE_LinkCTLControl_XmitPeerCResetEnb) ||
        !hooks->reset_peer(space->config.context, iface, now))
        return ZF_LINK_CTL_UNAUTHORIZED;
    return ZF_LINK_CTL_ACK;
}

static enum zf_link_ctl_status run_request(struct zf_space *space, const struct zf_change *change,
                                           zf_control_field request)
{
    struct zf_space_iface *state = &space->ifaces[change->iface];

    if (!state->link_up)
        return ZF_LINK_CTL_UNABLE;
    switch (request) {
    case ZF_IFACE_IControl_PeerAttr1Req: /* Peer State is always current */
        return state->peer.state_valid ? ZF_LINK_CTL_ACK : ZF_LINK_CTL_UNSUPPORTED;
    case ZF_IFACE_IControl_PathTimeReq: /* a link has no length, so PathPropagationTime stays 0 */
        return ZF_LINK_CTL_ACK;
    case ZF_IFACE_IControl_PeerNonceReq:
        return check_nonce(space, change->iface, change->now);
    case ZF_IFACE_IControl_PeerCReset:
        return reset_peer(space, change->iface, change->now);
    default:
        return ZF_LINK_CTL_UNSUPPORTED;
    }
}

/* Of several requests in one write, the status tells the first that failed. */
static void run_requests(struct zf_space *space, const struct zf_change *change)
{
    static const zf_control_field requests[] = {
        ZF_IFACE_IControl_PeerAttr1Req,    ZF_IFACE_IControl_PathTimeReq,
        ZF_IFACE_IControl_PeerNonceReq,    ZF_IFACE_IControl_PeerCReset,
        ZF_IFACE_IControl_PeerSetAttrReq,  ZF_IFACE_IControl_PeerCUpTransition,
        ZF_IFACE_IControl_LUpTransition,   ZF_IFACE_IControl_LLPTransition,
        ZF_IFACE_IControl_LUpLPTransition,
    };
    uint8_t *bytes = space->ifaces[change->iface].bytes;
    enum zf_link_ctl_status status = ZF_LINK_CTL_ACK;

    for (size_t i = 0; i < ZF_COUNT(requests) && status == ZF_LINK_CTL_ACK; i++) {
        if (!zf_field_get(change->actions, requests[i]))
            continue;
        status = run_request(space, change, requests[i]);
        zf_field_set(bytes, ZF_IFACE_IStatus_LinkCTLCompleted, 1);
        zf_field_set(bytes, ZF_IFACE_IStatus_LinkCTLComplStatus, status);
    }
}

void zf_space_iface_changed(struct zf_space *space, const struct zf_change *change)
{
    uint8_t *bytes = space->ifaces[change->iface].bytes;

    if (zf_field_get(change->actions, ZF_IFACE_IControl_FullIfaceReset)) {
        zf_space_collect(space, change->iface);
        zf_space_default_iface(space, change->iface);
        zf_field_set(bytes, ZF_IFACE_IStatus_FullIfaceReset, 1);
        zf_space_raise(space, ZF_INCIDENT_FULL_IFACE_RESET, change->iface, change->now);
    } else if (zf_field_get(change->actions, ZF_IFACE_IControl_WarmIfaceReset)) {
        zf_field_set(bytes, ZF_IFACE_IControl_IfaceEnb, 0);
        zf_field_set(bytes, ZF_IFACE_IStatus_WarmIfaceReset, 1);
        zf_space_raise(space, ZF_INCIDENT_WARM_IFACE_RESET, change->iface, change->now);
    }
    if (zf_field_get(bytes, ZF_IFACE_ICAP1Control_IErrFaultInjEnb))
        zf_space_inject(space, ZF_CLASS_IERROR, change);
    space->link_news |= zf_field_get(bytes, ZF_IFACE_IControl_LinkRFCDisable) !=
                        zf_field_get(change->before, ZF_IFACE_IControl_LinkRFCDisable);
    knows_peer(&space->ifaces[change->iface]);
    zf_space_show_link(space, change->iface);
    zf_space_publish_iface(space, change->iface);
    run_requests(space, change);
}

const struct zf_peer_attributes *zf_space_peer(const struct zf_space *space, unsigned iface)
{
    return &space->ifaces[iface].peer;
}
