/* Takes a member that has been inspected from C-CFG to C-Up. A running one is left running. */
#include "control/manager/graph.h"
#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/ownership.h"
#include "control/manager/registers.h"
#include "control/manager/tables.h"

enum {
    RIT_MAX = 32, /* an entry is a mask of this many interfaces */
    RESPONSE_VC_MASK = 1 << 0,
    REQUEST_VC_MASK = 1 << 1,
};

static struct zf_structure *core_of(const struct zf_member *member)
{
    return member->parts[ZF_PART_CORE];
}

/* The Next Header needs a PA entry of its own, beside the one for peers that do without. */
static uint64_t sequenced_entry(const struct zf_member *member)
{
    struct zf_table_shape shape;
    uint64_t address = zf_table_find(member, member->parts[ZF_PART_PA], ZF_PA_PAPTR, &shape);

    if (!zf_core_get(member, ZF_CORE_CAP1_NextHdrSup) || !address ||
        shape.rows <= ZF_PA_SEQUENCED || !member->ssap.fields[ZF_PACKED_PAIdx])
        return 0;
    return address;
}

/*
 * The first write captures the component. Every write carries the Next Header, even before that is
 * enabled, and no register is written twice until it is, so a late copy can undo nothing.
 */
static enum zf_outcome give_cid(struct zf_member *member)
{
    member->step = ZF_STEP_CLAIM;
    member->peer.sequenced = sequenced_entry(member) != 0;
    if (member->manager->seat)
        return zf_ownership_take(member);

    const struct zf_field_setting ids[] = {
        {ZF_CORE_SID0, member->sid}, {ZF_CORE_CV, 1}, {ZF_CORE_CID0, member->cid}};
    /* A SID that was read may have been lost to a reset since, so only 0 goes unwritten. */
    size_t skipped = !member->sid && !zf_core_get(member, ZF_CORE_SID0);
    zf_structure_update(member, core_of(member), ids + skipped, ZF_COUNT(ids) - skipped);
    return ZF_NEXT;
}

static void write_peer_attributes(struct zf_member *member)
{
    uint8_t entries[ZF_PA_PER_SET * (1 + ZF_RULE_OPCODE_SETS_MAX)][ZF_PA_ENTRY_BYTES] = {0};
    size_t count = member->external ? ZF_PA_PER_SET : ZF_COUNT(entries);

    for (size_t i = 0; i < count; i++) {
        zf_field_set(entries[i], ZF_PA_ENTRY_OpCodeSetTableID, i / ZF_PA_PER_SET);
        zf_field_set(entries[i], ZF_PA_ENTRY_PeerNextHdrEnb, i % ZF_PA_PER_SET == ZF_PA_SEQUENCED);
    }
    zf_batch_write(&member->manager->channel, &member->work, (struct zf_label){.table = "PA"},
                   sequenced_entry(member), entries, count * ZF_PA_ENTRY_BYTES);
}

void zf_rit_write(struct zf_member *member)
{
    uint8_t entries[RIT_MAX][ZF_RIT_ENTRY_BYTES] = {0};
    struct zf_table_shape shape;
    uint64_t address = zf_table_find(member, member->parts[ZF_PART_DEST], ZF_DEST_RITPTR, &shape);

    if (!address)
        return;

    size_t count = ZF_MIN(shape.rows, member->iface_count);
    count = ZF_MIN(count, (size_t)RIT_MAX);
    for (size_t i = 0; i < count; i++)
        zf_field_set(entries[i], ZF_RIT_ENTRY_EIM, 1U << i);
    zf_batch_write(&member->manager->channel, &member->work, (struct zf_label){.table = "RIT"},
                   address, entries, count * ZF_RIT_ENTRY_BYTES);
}

static enum zf_outcome give_way_back(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;

    member->step = ZF_STEP_CLAIM;
    zf_structure_read(member, core_of(member), ZF_CORE_MGRUUID, ZF_CORE_MGRUUID);
    if (member->peer.sequenced)
        write_peer_attributes(member);
    zf_rit_write(member);
    zf_vcat_write(member, member->parts[ZF_PART_DEST], ZF_DEST_RSPVCATPTR, RESPONSE_VC_MASK);
    zf_vcat_write(member, member->parts[ZF_PART_DEST], ZF_DEST_REQVCATPTR,
                  member->highest_vc ? REQUEST_VC_MASK : RESPONSE_VC_MASK);

    member->claimed = member->routes_changed = member->needs_path = true;
    zf_ssap_set(member, zf_member_gcid(manager->self), member->peer.sequenced);
    if (manager->seat)
        zf_ownership_taken(member);
    zf_deadlines_set(member);
    zf_graph_grow(member);
    return ZF_NEXT;
}

static enum zf_outcome await_routes(struct zf_member *member)
{
    if (member->needs_path || zf_tables_pending(member) || !zf_path_written(member))
        return ZF_LATER;
    return ZF_NEXT;
}

/* Hardware that captured the MGR-UUID need not let it be written. */
static enum zf_outcome give_uuid(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;
    const uint8_t *uuid = core_of(member)->bytes + ZF_FIELD_BYTE(ZF_CORE_MGRUUID);

    member->direct = true;
    zf_member_aim(member);
    if (zf_member_has_other_manager(member))
        return zf_member_fail(member, "%s, so another manager took it first",
                              zf_register_text(core_of(member), ZF_CORE_MGRUUID).text);
    if (memcmp(uuid, manager->policy.mgr_uuid, ZF_UUID_BYTES) != 0)
        zf_batch_write(&manager->channel, &member->work,
                       (struct zf_label){.layout = ZF_LAYOUT_CORE, .field = ZF_CORE_MGRUUID},
                       ZF_FIELD_BYTE(ZF_CORE_MGRUUID), manager->policy.mgr_uuid, ZF_UUID_BYTES);
    return ZF_NEXT;
}

/*
 * This must be one write. If it were several, the last could reach a component that has just been
 * reset, and lock it to a manager whose CID is 0.
 */
static enum zf_outcome lock_to_manager(struct zf_member *member)
{
    const struct zf_member *self = member->manager->self;

    if (member->manager->policy.stance != ZF_STANCE_FABRIC) {
        zf_enclosed_lock(member);
        return ZF_NEXT;
    }
    if (member->manager->seat) {
        zf_ownership_lock(member);
        return ZF_NEXT;
    }
    zf_structure_update(member, core_of(member),
                        ZF_SETTINGS({ZF_CORE_PFMCID, self->cid}, {ZF_CORE_PFMSID, self->sid},
                                    {ZF_CORE_CAP1Control_ManagerType, 1},
                                    {ZF_CORE_CAP1Control_PrimaryFabMgrRole, member == self},
                                    {ZF_CORE_CAP1Control_NextHdrEnb, member->peer.sequenced},
                                    {ZF_CORE_CAP1Control_HostMgrMGRUUIDEnb,
                                     member == self ? ZF_HOST_UUID_FROM_CORE : 0},
                                    {ZF_CORE_CAP1Control_MGRUUIDEnb, 1},
                                    {ZF_CORE_CAP2Control_PMCIDValid, 0},
                                    {ZF_CORE_CAP2Control_PFMCIDValid, 1},
                                    {ZF_CORE_CAP2Control_PFMSIDValid, self->sid != member->sid}));
    return ZF_NEXT;
}

/* Until now it has executed any late copy of a write that was sent before it was reset. */
static enum zf_outcome undo_late_writes(struct zf_member *member)
{
    if (member->exposed && !member->tables_held)
        zf_tables_distrust(member);
    return ZF_NEXT;
}

zf_step *const zf_claim_steps[] = {
    give_cid,        zf_admission_step, zf_ledger_read_head, zf_ledger_read_entries,
    zf_ledger_adopt, give_way_back,     await_routes,        give_uuid,
    lock_to_manager, zf_enclosed_tend,  undo_late_writes,    NULL,
};

static void enable_opcodes(struct zf_member *member)
{
#define AS_SUPPORTED(class)                     \
    {ZF_OPCODE_TABLE_Enabled##class##OpCodeSet, \
     zf_part_get(member, ZF_PART_OPCODE_TABLE, ZF_OPCODE_TABLE_Supported##class##OpCodeSet)}
    zf_structure_update(member, member->parts[ZF_PART_OPCODE_TABLE],
                        ZF_SETTINGS({ZF_OPCODE_TABLE_Control1_OpCodeSetEnb, 1},
                                    AS_SUPPORTED(Core64), AS_SUPPORTED(Control),
                                    AS_SUPPORTED(Atomic1), AS_SUPPORTED(LDM1),
                                    AS_SUPPORTED(Advanced1), AS_SUPPORTED(Advanced2)));
    if (zf_part_get(member, ZF_PART_OPCODE_TABLE, ZF_OPCODE_TABLE_Version) == 1)
        zf_structure_update(member, member->parts[ZF_PART_OPCODE_TABLE],
                            ZF_SETTINGS(AS_SUPPORTED(CtxId), AS_SUPPORTED(SOD)));
#undef AS_SUPPORTED
}

static enum zf_outcome set_options(struct zf_member *member)
{
    member->step = ZF_STEP_CONFIGURE;
    if (!zf_core_get(member, ZF_CORE_MaxRequests))
        zf_structure_update(
            member, core_of(member),
            ZF_SETTINGS({ZF_CORE_MaxRequests, zf_core_get(member, ZF_CORE_MaxREQSuppReqs)}));
    enable_opcodes(member);
    return zf_ports_prepare(member);
}

static enum zf_outcome enable_component(struct zf_member *member)
{
    zf_structure_update(member, core_of(member), ZF_SETTINGS({ZF_CORE_CControl_ComponentEnb, 1}));
    return ZF_NEXT;
}

static enum zf_outcome enable_relay(struct zf_member *member)
{
    zf_structure_update(member, member->parts[ZF_PART_SWITCH],
                        ZF_SETTINGS({ZF_SWITCH_SwitchOpCTL_PktRelayEnb, 1}));
    zf_structure_read(member, core_of(member), ZF_CORE_CStatus, ZF_CORE_CID0);
    return zf_events_enable(member);
}

/* The CID was the first thing written, so this also catches a reset at any time since. */
static enum zf_outcome check_state(struct zf_member *member)
{
    member->state = zf_core_get(member, ZF_CORE_CStatus_CState);
    if (!(zf_core_get(member, ZF_CORE_CV) & 1))
        return zf_member_fail(member, "%s, though 1 was written",
                              zf_register_text(core_of(member), ZF_CORE_CV).text);
    if (zf_core_get(member, ZF_CORE_CID0) != member->cid)
        return zf_member_fail(member, "%s, though %u was written",
                              zf_register_text(core_of(member), ZF_CORE_CID0).text, member->cid);
    if (!zf_cstate_is_configured(member->state))
        return zf_member_fail(member, "%s, not %u (C-Up), after ComponentEnb",
                              zf_register_text(core_of(member), ZF_CORE_CStatus_CState).text,
                              ZF_CSTATE_UP);
    return ZF_NEXT;
}

zf_step *const zf_configure_steps[] = {
    zf_ports_judge, zf_guards_set, set_options, zf_ports_enable, zf_ports_confirm, enable_component,
    enable_relay,   check_state,   NULL,
};
