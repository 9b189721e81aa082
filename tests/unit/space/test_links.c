/* Interface states, link requests, and the events that tell a manager about them. */
#include "base/clock.h"
#include "tests/unit/space/rig.h"

static const struct zf_peer_attributes unknown_peer;

static uint64_t of_iface(unsigned iface, zf_control_field field)
{
    return rig_get(SWITCH, IFACE(iface), field);
}

static uint64_t request(unsigned iface, zf_control_field bit)
{
    rig_set(SWITCH, IFACE(iface), ZF_IFACE_IStatus, UINT32_MAX);
    rig_set(SWITCH, IFACE(iface), bit, 1);
    ck_assert(of_iface(iface, ZF_IFACE_IStatus_LinkCTLCompleted));
    return of_iface(iface, ZF_IFACE_IStatus_LinkCTLComplStatus);
}

static void plug(enum part part, unsigned iface, const struct zf_peer_attributes *peer)
{
    zf_space_set_peer(rig.parts[part].space, iface, peer, rig.now);
}

ZF_TEST(peer_state_follows_the_peer)
{
    rig_start(false);
    ck_assert_uint_eq(of_iface(1, ZF_IFACE_PeerState_PeerCState), ZF_CSTATE_CFG);
    ck_assert_uint_eq(of_iface(1, ZF_IFACE_PeerBaseCClass), ZF_BASE_CLASS_MEMORY);
    ck_assert(!of_iface(1, ZF_IFACE_PeerState_PeerCIDValid));
    ck_assert_uint_eq(rig_get(MEMORY, IFACE(0), ZF_IFACE_PeerInterfaceID), 1);

    rig_write32(MEMORY, ZF_FIELD_BYTE(ZF_CORE_CV), 0x301);
    rig_set(MEMORY, 0, ZF_CORE_CControl_ComponentEnb, 1);
    ck_assert_uint_eq(request(1, ZF_IFACE_IControl_PeerAttr1Req), ZF_LINK_CTL_ACK);
    ck_assert_uint_eq(of_iface(1, ZF_IFACE_PeerState_PeerCState), ZF_CSTATE_UP);
    ck_assert_uint_eq(of_iface(1, ZF_IFACE_PeerCID), 3);

    ck_assert_uint_eq(request(2, ZF_IFACE_IControl_PeerAttr1Req), ZF_LINK_CTL_UNABLE);
    plug(SWITCH, 2, &unknown_peer);
    ck_assert_uint_eq(request(2, ZF_IFACE_IControl_PeerAttr1Req), ZF_LINK_CTL_UNSUPPORTED);
    ck_assert_uint_eq(of_iface(2, ZF_IFACE_PeerState), 0);
    rig_stop();
}

ZF_TEST_LOOP(an_interface_follows_its_link, 2)
{
    const uint64_t phy = ZF_AT_PHY + 2 * ZF_IFACE_STRIDE;

    rig_start(false);
    rig_set(SWITCH, IFACE(2), ZF_IFACE_IControl_IfaceEnb, 1);
    rig_set(SWITCH, IFACE(2), ZF_IFACE_IControl_AutoStop, _i);
    ck_assert_uint_eq(of_iface(2, ZF_IFACE_IStatus_IState), ZF_ISTATE_DOWN);
    plug(SWITCH, 2, &unknown_peer);
    ck_assert_uint_eq(of_iface(2, ZF_IFACE_IStatus_IState), ZF_ISTATE_UP);
    ck_assert_uint_eq(rig_get(SWITCH, phy, ZF_PHY_PHYStatus_PHYLayerOpStatus), ZF_PHY_STATUS_UP);
    plug(SWITCH, 2, NULL);
    ck_assert_uint_eq(rig_get(SWITCH, phy, ZF_PHY_PHYStatus_PHYLayerOpStatus), ZF_PHY_STATUS_DOWN);
    plug(SWITCH, 2, &unknown_peer);
    ck_assert_uint_eq(of_iface(2, ZF_IFACE_IStatus_IState), _i ? ZF_ISTATE_CFG : ZF_ISTATE_UP);
    rig_stop();
}

ZF_TEST_LOOP(only_a_full_reset_forgets_an_interfaces_settings_and_errors, 2)
{
    rig_start(false);
    plug(SWITCH, 1, NULL);
    plug(SWITCH, 1, &unknown_peer);
    rig_set(SWITCH, IFACE(1), ZF_IFACE_IControl_IfaceEnb, 1);
    rig_set(SWITCH, IFACE(1), ZF_IFACE_EgressAKeyMask, 1);
    rig_set(SWITCH, IFACE(1),
            _i ? ZF_IFACE_IControl_FullIfaceReset : ZF_IFACE_IControl_WarmIfaceReset, 1);
    ck_assert_uint_eq(of_iface(1, ZF_IFACE_IStatus_IState), ZF_ISTATE_CFG);
    ck_assert_uint_eq(of_iface(1, ZF_IFACE_IStatus_FullIfaceReset), _i);
    ck_assert_uint_eq(of_iface(1, ZF_IFACE_EgressAKeyMask), _i ? UINT64_MAX : 1);
    rig_set(SWITCH, 0, ZF_CORE_CControl_ComponentReset, ZF_RESET_WARM);
    ck_assert_uint_eq(of_iface(1, ZF_IFACE_IErrorStatus_UnexpectedPHYFailure), !_i);
    rig_stop();
}

ZF_TEST_LOOP(a_nonce_confirms_the_peer, 2)
{
    rig_start(false);
    rig_set(MEMORY, 0, ZF_CORE_CompNonce, 42);
    rig_set(SWITCH, IFACE(1), ZF_IFACE_PeerNonce, 41 + _i);
    rig_set(SWITCH, IFACE(1), ZF_IFACE_ICAP1Control_PeerNonceValidationEnb, 1);
    ck_assert_uint_eq(request(1, ZF_IFACE_IControl_PeerNonceReq), ZF_LINK_CTL_ACK);
    ck_assert_uint_eq(of_iface(1, ZF_IFACE_IStatus_PeerNonceDetected), _i);
    rig_stop();
}

ZF_TEST_LOOP(a_peer_is_reset_only_if_it_allows_that, 2)
{
    rig_start(false);
    rig_set(MEMORY, 0, ZF_CORE_CControl_ComponentEnb, 1);
    rig_set(MEMORY, IFACE(0), ZF_IFACE_LinkCTLControl_RecvPeerCResetEnb, _i);
    ck_assert_uint_eq(request(1, ZF_IFACE_IControl_PeerCReset),
                      _i ? ZF_LINK_CTL_ACK : ZF_LINK_CTL_UNAUTHORIZED);
    ck_assert_uint_eq(of_iface(1, ZF_IFACE_PeerState_PeerCState),
                      _i ? ZF_CSTATE_CFG : ZF_CSTATE_UP);
    rig_stop();
}

static void ask_for_events(enum part part)
{
    rig_write32(part, ZF_FIELD_BYTE(ZF_CORE_CV), (part + 1) << 8 | 1);
    rig_set(part, 0, ZF_CORE_PFMCID, BRIDGE_CID);
    rig_set(part, 0, ZF_CORE_CAP2Control_PFMCIDValid, 1);
    rig_set(part, ZF_AT_SIGNAL, ZF_SIGNAL_IEventDetect_NewPeerComp, 1);
    rig_set(part, ZF_AT_SIGNAL, ZF_SIGNAL_IEventSigTgt_NewPeerComp, ZF_TARGET_UEP);
    rig_set(part, IFACE(1), ZF_IFACE_IErrorDetect_UnexpectedPHYFailure, 1);
    rig_set(part, IFACE(1), ZF_IFACE_IErrorSigTgt_UnexpectedPHYFailure, ZF_TARGET_UEP);
    rig_set(part, ZF_AT_SIGNAL, ZF_SIGNAL_MV0, 1);
    rig_set(part, ZF_AT_SIGNAL, ZF_SIGNAL_PFMUEPMask, 1);
}

static void expect_event(unsigned count, enum zf_event event, unsigned iface, unsigned id)
{
    ck_assert_uint_eq(rig.events, count);
    ck_assert_uint_eq(rig.event.event, event);
    ck_assert(rig.event.iv && rig.event.iface_id == iface);
    ck_assert_uint_eq(rig.event.event_id, id);
}

ZF_TEST(one_event_repeats_until_it_is_halted)
{
    rig_start(false);
    ask_for_events(SWITCH);
    ck_assert_uint_eq(rig.parts[SWITCH].timer, ZF_NEVER);
    plug(SWITCH, 1, NULL);
    plug(SWITCH, 3, &unknown_peer);
    ck_assert_uint_eq(rig.parts[SWITCH].timer, rig.now);
    rig_wait(0);
    expect_event(1, ZF_EVENT_IFACE_ERR, 1, 1);
    ck_assert_uint_eq(rig.event.es, 5);
    ck_assert(rig.event.header.dcid == BRIDGE_CID && rig.event.header.scid == SWITCH_CID);
    rig_wait(199 * ZF_MILLISECOND);
    ck_assert_uint_eq(rig.events, 1);
    rig_wait(ZF_MILLISECOND);
    expect_event(2, ZF_EVENT_IFACE_ERR, 1, 1);

    rig_set(SWITCH, 0, ZF_CORE_CControl_HaltUERT, 1);
    rig_wait(0);
    expect_event(3, ZF_EVENT_NEW_PEER_COMP, 3, 2);
    rig_set(SWITCH, 0, ZF_CORE_CControl_HaltUERT, 1);
    ck_assert_uint_eq(zf_space_next_due(rig.parts[SWITCH].space), ZF_NEVER);
    rig_stop();
}

ZF_TEST(a_peer_that_resets_is_new_and_a_silent_manager_is_bypassed)
{
    rig_start(false);
    ask_for_events(SWITCH);
    rig_set(SWITCH, ZF_AT_SIGNAL, ZF_SIGNAL_MV0, 0);
    rig_set(SWITCH, 0, ZF_CORE_SFMCID, 9);
    rig_set(SWITCH, 0, ZF_CORE_CAP2Control_SFMCIDValid, 1);
    rig_set(SWITCH, IFACE(1), ZF_IFACE_IControl_IfaceEnb, 1);
    rig_write32(SWITCH, ZF_AT_SSDT + 9 * ZF_ROUTE_ROW_BYTES, 0x100100);
    rig_write32(SWITCH, ZF_AT_REQ_VCAT, 2);
    rig_set(MEMORY, 0, ZF_CORE_CControl_ComponentReset, ZF_RESET_WARM);
    for (int i = 0; i < 9; i++)
        rig_wait(ZF_SECOND);
    expect_event(1, ZF_EVENT_NEW_PEER_COMP, 1, 1);
    ck_assert(rig.event.header.dcid == 9 && rig.event.header.vc == 1 && rig.event_iface == 1);
    rig_stop();
}

ZF_TEST(a_managers_own_bridge_tells_it_directly)
{
    rig_start(false);
    ask_for_events(BRIDGE);
    plug(BRIDGE, 1, &unknown_peer);
    rig_wait(0);
    expect_event(1, ZF_EVENT_NEW_PEER_COMP, 1, 1);
    ck_assert_uint_eq(rig.event_iface, ZF_SPACE_LOCAL);
    rig_stop();
}
