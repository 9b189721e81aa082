/* Which incidents become events, where those go, and what the newer structures count. */
#include "base/clock.h"
#include "control/layout/incidents.h"
#include "tests/unit/space/rig.h"

static void ask_for_everything(enum part part)
{
    rig_write32(part, ZF_FIELD_BYTE(ZF_CORE_CV), (part + 1) << 8 | 1);
    rig_set(part, 0, ZF_CORE_PFMCID, BRIDGE_CID);
    rig_set(part, 0, ZF_CORE_CAP2Control_PFMCIDValid, 1);
    rig_set(part, 0, ZF_CORE_CControl_ComponentEnb, 1);
    rig_set(part, ZF_AT_SIGNAL, ZF_SIGNAL_MV0, 1);
    rig_set(part, ZF_AT_SIGNAL, ZF_SIGNAL_PFMUEPMask, 1);
    for (const struct zf_incident_type *type = zf_incidents;
         type < zf_incidents + ZF_INCIDENT_COUNT; type++) {
        uint64_t at = type->class == ZF_CLASS_IERROR ? IFACE(0) : ZF_AT_SIGNAL;

        rig_set(part, at, type->detect, 1);
        rig_set(part, at, type->target, ZF_TARGET_UEP);
    }
}

/* Halts it too. ZF_INCIDENT_COUNT if none comes. */
static enum zf_incident next_event(enum part part)
{
    unsigned before = rig.events;

    rig_wait(0);
    if (rig.events == before)
        return ZF_INCIDENT_COUNT;
    rig_set(part, 0, ZF_CORE_CControl_HaltUERT, 1);
    return zf_incident_of(rig.event.event, rig.event.es, rig.event.cv) - zf_incidents;
}

static void drop(enum part part, enum zf_drop reason, unsigned packets)
{
    zf_count_drops(zf_engine_control_counters(rig.engine), rig.parts[part].first_iface, reason,
                   packets);
    zf_space_notice_drops(rig.parts[part].space, 0, rig.now);
}

static const struct {
    enum part part;
    enum zf_drop drop;
    enum zf_incident incident;
} faults[] = {
    {SWITCH, ZF_DROP_BAD_PCRC, ZF_INCIDENT_DAMAGE},
    {MEMORY, ZF_DROP_BAD_ECRC, ZF_INCIDENT_DAMAGE},
    {SWITCH, ZF_DROP_NO_ROUTE, ZF_INCIDENT_RELAY_FAILURE},
    {SWITCH, ZF_DROP_BAD_AKEY, ZF_INCIDENT_IFACE_AKEY},
    {MEMORY, ZF_DROP_BAD_AKEY, ZF_INCIDENT_AKEY},
    {MEMORY, ZF_DROP_BAD_RKEY, ZF_INCIDENT_RKEY},
    {MEMORY, ZF_DROP_MALFORMED, ZF_INCIDENT_MALFORMED},
    {MEMORY, ZF_DROP_UNSUPPORTED_OPCODE, ZF_INCIDENT_UNSUPPORTED},
    {MEMORY, ZF_DROP_BAD_ADDRESS, ZF_INCIDENT_BAD_ADDRESS},
};

ZF_TEST_LOOP(a_fault_is_reported_once_a_second, ZF_COUNT(faults))
{
    enum part part = faults[_i].part;
    const struct zf_incident_type *type = &zf_incidents[faults[_i].incident];

    rig_start(false);
    ask_for_everything(part);
    rig_set(part, IFACE(0), ZF_IFACE_ICAP1Control_TransientErrThreshEnb, 1);
    for (unsigned tenth = 0; tenth < 25; tenth++, rig.now += 100 * ZF_MILLISECOND) {
        drop(part, faults[_i].drop, 1000);
        ck_assert_uint_eq(next_event(part), tenth % 10 ? ZF_INCIDENT_COUNT : faults[_i].incident);
    }
    ck_assert(
        rig_get(part, type->class == ZF_CLASS_IERROR ? IFACE(0) : ZF_AT_SIGNAL, type->status));
    ck_assert_uint_eq(rig_get(part, ZF_AT_CSTATS, ZF_CSTATS_EventsSent), 3);
    ck_assert_uint_eq(rig_get(part, ZF_AT_CSTATS, ZF_CSTATS_EventsSuppressed), 22);
    ck_assert_uint_eq(rig_get(part, ZF_AT_CSTATS, ZF_CSTATS_Discards), 25000);
    ck_assert_uint_eq(zf_space_next_due(rig.parts[part].space), ZF_NEVER);
    rig_stop();
}

ZF_TEST(damage_is_reported_only_past_its_threshold)
{
    rig_start(false);
    ask_for_everything(SWITCH);
    rig_set(SWITCH, IFACE(0), ZF_IFACE_ICAP1Control_TransientErrThreshEnb, 1);
    rig_set(SWITCH, IFACE(0), ZF_IFACE_TETE, 5);
    drop(SWITCH, ZF_DROP_BAD_ECRC, 5);
    ck_assert_uint_eq(next_event(SWITCH), ZF_INCIDENT_COUNT);
    drop(SWITCH, ZF_DROP_BAD_PCRC, 1);
    ck_assert_uint_eq(next_event(SWITCH), ZF_INCIDENT_DAMAGE);
    rig_stop();
}

ZF_TEST(an_injection_needs_its_enable_bit)
{
    rig_start(false);
    ask_for_everything(MEMORY);
    for (int enabled = 0; enabled < 2; enabled++) {
        rig_set(MEMORY, ZF_AT_SIGNAL, ZF_SIGNAL_EControl_ErrFaultInjEnb, enabled);
        rig_set(MEMORY, ZF_AT_SIGNAL, ZF_SIGNAL_CErrorFaultInj_AEInvAccPerm, 1);
        ck_assert_uint_eq(next_event(MEMORY), enabled ? ZF_INCIDENT_RKEY : ZF_INCIDENT_COUNT);
    }
    rig_stop();
}

static int write_control_as(unsigned scid, uint64_t value)
{
    struct zf_control_request request =
        rig_write(MEMORY_CID, ZF_FIELD_BYTE(ZF_CORE_CControl), value, 8);

    request.header.scid = scid;
    return rig_execute(MEMORY, 0, request);
}

ZF_TEST(a_manager_of_errors_may_halt_its_event_and_do_nothing_else)
{
    const uint64_t halt = 0x10;

    rig_start(false);
    ask_for_everything(MEMORY);
    rig_set(MEMORY, ZF_AT_SIGNAL, ZF_SIGNAL_EControl_ErrUEPTgt, ZF_UEP_TO_MANAGER_CID);
    rig_set(MEMORY, ZF_AT_SIGNAL, ZF_SIGNAL_ErrorMgrCID, 77);
    rig_set(MEMORY, ZF_AT_SIGNAL, ZF_SIGNAL_ErrorUEPMask, 1);
    ck_assert_int_eq(write_control_as(66, halt), ZF_REASON_INV_ACC_PERM);
    rig_wait(0);
    ck_assert(rig.event.header.dcid == 77 && rig.event.cv && rig.event.rc_cid == 66);
    ck_assert_int_eq(write_control_as(66, halt), ZF_REASON_INV_ACC_PERM);
    ck_assert_int_eq(write_control_as(77, halt), ZF_REASON_NO_ERROR);
    ck_assert_uint_eq(zf_space_next_due(rig.parts[MEMORY].space), ZF_NEVER);
    ck_assert_uint_eq(zf_space_state(rig.parts[MEMORY].space), ZF_CSTATE_UP);
    ck_assert_uint_eq(rig_get(MEMORY, ZF_AT_CSTATS, ZF_CSTATS_ControlRefusals), 2);
    rig_stop();
}

ZF_TEST_LOOP(each_kind_has_its_own_recipients, 2)
{
    rig_start(false);
    ask_for_everything(MEMORY);
    rig_set(MEMORY, 0, ZF_CORE_SFMCID, 9);
    rig_set(MEMORY, 0, ZF_CORE_CAP2Control_SFMCIDValid, 1);
    rig_set(MEMORY, ZF_AT_SIGNAL, ZF_SIGNAL_SFMUEPMask, 1);
    rig_set(MEMORY, ZF_AT_EVENTS, ZF_EVENTS_Access_CopyToSFM, 1);
    rig_set(MEMORY, ZF_AT_EVENTS, ZF_EVENTS_Access_CopiesOnly, _i);
    drop(MEMORY, ZF_DROP_MALFORMED, 1);
    next_event(MEMORY);
    ck_assert(rig.events == 1 && rig.event.header.dcid == BRIDGE_CID);
    drop(MEMORY, ZF_DROP_BAD_RKEY, 1);
    rig_wait(0);
    ck_assert_uint_eq(rig.events, _i ? 2 : 3);
    ck_assert_uint_eq(rig.event.header.dcid, 9);
    ck_assert_int_eq(zf_space_next_due(rig.parts[MEMORY].space) == ZF_NEVER, _i);
    rig_stop();
}

ZF_TEST(a_bridge_records_each_event_once_and_keeps_the_latest)
{
    uint8_t packet[ZF_PACKET_MAX], record[ZF_EVENT_RECORD_BYTES];
    struct zf_space_response response;

    rig_start(false);
    rig_write32(BRIDGE, ZF_FIELD_BYTE(ZF_CORE_CV), BRIDGE_CID << 8 | 1);
    for (unsigned i = 0; i < 600; i++) {
        struct zf_unsolicited_event event = {{BRIDGE_CID, SWITCH_CID}, .event_id = 1 + i / 2};
        size_t size = zf_unsolicited_event_build(packet, &event);

        ck_assert(!zf_space_execute(rig.parts[BRIDGE].space, 0, packet, size, rig.now, &response));
    }
    ck_assert_uint_eq(rig_get(BRIDGE, ZF_AT_EVENTS, ZF_EVENTS_Recorded), 300);
    ck_assert_uint_eq(rig_get(BRIDGE, ZF_AT_EVENT_RECORDS, ZF_EVENT_RECORD_EventID), 257);
    ck_assert(!zf_space_record(rig.parts[BRIDGE].space, 43, record));
    ck_assert(zf_space_record(rig.parts[BRIDGE].space, 44, record));
    rig_stop();
}

ZF_TEST_LOOP(a_new_component_is_inserted_and_ready_for_configuration, 2)
{
    const uint64_t slot = ZF_AT_MECHANICAL + 2 * ZF_IFACE_STRIDE;

    rig_start(false);
    ask_for_everything(SWITCH);
    rig_set(MEMORY, IFACE(0), ZF_IFACE_IControl_LinkRFCDisable, _i);
    ck_assert_uint_eq(rig_get(MEMORY, IFACE(0), ZF_IFACE_IStatus_LinkRFCStatus), !_i);

    struct zf_space *sw = rig.parts[SWITCH].space;
    struct zf_peer_attributes peer = zf_space_describe(rig.parts[MEMORY].space, 0);
    zf_space_plug(sw, 2, true, rig.now);
    zf_space_set_peer(sw, 2, &peer, rig.now);
    ck_assert_uint_eq(next_event(SWITCH), ZF_INCIDENT_INSERTED);
    ck_assert_uint_eq(next_event(SWITCH), _i ? ZF_INCIDENT_NEW_PEER : ZF_INCIDENT_READY_PEER);
    zf_space_set_peer(sw, 2, NULL, rig.now);
    ck_assert(rig_get(SWITCH, slot, ZF_MECHANICAL_MechStatus_Occupied));
    zf_space_plug(sw, 2, false, rig.now);
    ck_assert_uint_eq(next_event(SWITCH), ZF_INCIDENT_REMOVED);
    ck_assert(!rig_get(SWITCH, slot, ZF_MECHANICAL_MechStatus_Occupied));
    ck_assert_uint_eq(rig_get(SWITCH, slot, ZF_MECHANICAL_Removals), 1);
    rig_stop();
}

ZF_TEST(the_pm_structure_records_time_in_each_state_and_traffic)
{
    rig_start(false);
    rig_write32(SWITCH, ZF_FIELD_BYTE(ZF_CORE_CV), SWITCH_CID << 8 | 1);
    rig_set(SWITCH, 0, ZF_CORE_CControl_ComponentEnb, 1);
    rig.now += 3 * ZF_SECOND;
    rig_set(SWITCH, 0, ZF_CORE_CControl_TransitionCDLP, 1);
    ck_assert_int_eq(rig_send(rig_read(SWITCH_CID, 0, 4)), ZF_REASON_NO_ERROR);
    drop(SWITCH, ZF_DROP_COMPONENT_DISABLED, 1);
    rig.now += 2 * ZF_SECOND;
    rig_set(SWITCH, 0, ZF_CORE_CControl_TransitionCLP, 1);
    rig.now += ZF_SECOND;
    drop(SWITCH, ZF_DROP_COMPONENT_DISABLED, 1);
    ck_assert_uint_eq(zf_space_state(rig.parts[SWITCH].space), ZF_CSTATE_UP);

    rig_set(SWITCH, ZF_AT_PM, ZF_PM_PMControl_TakeRecord, 1);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_PM, ZF_PM_TimeCUp), 3000000);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_PM, ZF_PM_TimeCDLP), 2000000);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_PM, ZF_PM_TimeCLP), 1000000);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_PM, ZF_PM_DemandWakes), 1);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_PM, ZF_PM_RecordTime), 6000000);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_PM, ZF_PM_RecordRecvPackets), 1);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_CSTATS, ZF_CSTATS_XmitBytes), rig.sent.size);
    rig_set(SWITCH, ZF_AT_PM, ZF_PM_PMControl_TakeRecord, 1);
    rig_set(SWITCH, ZF_AT_CSTATS, ZF_CSTATS_CStatControl_StatsReset, 1);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_PM, ZF_PM_RecordRecvPackets), 0);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_CSTATS, ZF_CSTATS_RecvReqs), 0);
    rig_stop();
}
