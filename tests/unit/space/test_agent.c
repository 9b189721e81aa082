/* Who may read and write in band, and where the answer goes. */
#include "base/clock.h"
#include "tests/unit/space/rig.h"

#define NONCE ZF_FIELD_BYTE(ZF_CORE_CompNonce)

static struct zf_control_request from(unsigned scid, struct zf_control_request request)
{
    request.header.scid = scid;
    return request;
}

static int write_nonce(unsigned scid, uint64_t value)
{
    return rig_execute(MEMORY, 0, from(scid, rig_write(MEMORY_CID, NONCE, value, 8)));
}

static uint64_t nonce(void)
{
    return rig_get(MEMORY, 0, ZF_CORE_CompNonce);
}

ZF_TEST(the_first_write_captures_the_manager)
{
    rig_start(false);
    ck_assert_int_eq(rig_execute(MEMORY, 0, from(9, rig_read(77, 0, 256))), 0);
    ck_assert_uint_eq(rig.response.size, 256);
    ck_assert(!rig.sent.wrote);
    ck_assert_int_eq(write_nonce(7, 1), 0);
    ck_assert(rig.sent.wrote);
    ck_assert_uint_eq(rig_get(MEMORY, 0, ZF_CORE_PMCID), 7);

    ck_assert_int_eq(write_nonce(9, 2), ZF_REASON_INV_ACC_PERM);
    ck_assert_int_eq(rig.drop, ZF_DROP_NOT_THE_MANAGER);
    ck_assert_str_eq(rig.refusal.name, "Core.CompNonce");
    ck_assert_uint_eq(rig.refusal.source, 9);
    ck_assert_uint_eq(nonce(), 1);
    ck_assert_int_eq(rig_execute(MEMORY, 0, from(9, rig_read(77, 0, 4))), 0);

    rig_set(MEMORY, 0, ZF_CORE_SFMCID, 9);
    rig_set(MEMORY, 0, ZF_CORE_CAP2Control_SFMCIDValid, 1);
    ck_assert_int_eq(write_nonce(9, 2), 0);
    rig_stop();
}

ZF_TEST(an_enabled_uuid_guards_reads_too)
{
    struct zf_control_request stranger = rig_read(1, 0, 4);

    stranger.mgr_uuid[15] = 1;
    rig_start(false);
    ck_assert_int_eq(rig_execute(BRIDGE, 0, rig_write(1, NONCE, 1, 8)), 0);
    ck_assert_int_eq(rig_execute(BRIDGE, 0, stranger), 0);
    rig_set(BRIDGE, 0, ZF_CORE_CAP1Control_MGRUUIDEnb, 1);
    ck_assert_int_eq(rig_execute(BRIDGE, 0, rig_read(1, 0, 4)), 0);
    ck_assert_int_eq(rig_execute(BRIDGE, 0, stranger), ZF_REASON_INV_ACC_PERM);
    ck_assert_int_eq(rig_execute(BRIDGE, 0, from(9, rig_read(1, 0, 4))), ZF_REASON_INV_ACC_PERM);
    ck_assert_uint_eq(rig.refusals, 0);

    ck_assert_int_eq(rig_execute(BRIDGE, ZF_SPACE_LOCAL, stranger), ZF_REASON_INV_ACC_PERM);
    ck_assert_int_eq(rig_execute(BRIDGE, ZF_SPACE_LOCAL, from(0, rig_write(0, NONCE, 2, 8))), 0);
    ck_assert_uint_eq(rig.sent.iface, ZF_SPACE_LOCAL);
    rig_stop();
}

ZF_TEST(keys_opcodes_and_ranges_are_checked)
{
    struct zf_control_request request = rig_write(2, ZF_AT_LPRT + 3 * ZF_ROUTE_ROW_BYTES + 4, 1, 4);

    rig_start(false);
    rig_set(SWITCH, ZF_AT_SSAP + BRIDGE_CID * ZF_SSAP_ENTRY_BYTES, ZF_SSAP_ENTRY_AKey, 5);
    ck_assert_int_eq(rig_execute(SWITCH, 0, request), 0);
    rig_set(SWITCH, ZF_AT_PA, ZF_PA_PACAP1Control_AKeyEnb, 1);
    ck_assert_int_eq(rig_execute(SWITCH, 0, request), ZF_REASON_INV_ACC_KEY);
    ck_assert_str_eq(rig.refusal.name, "LPRT[3][1]");
    request.header.akey = 5;
    ck_assert_int_eq(rig_execute(SWITCH, 0, request), 0);

    request.address = 1ULL << 51;
    ck_assert_int_eq(rig_execute(SWITCH, 0, request), ZF_REASON_UNSUP_SERV_ADDR_RES);
    request.address = IFACE(2) + ZF_FIELD_BYTE(ZF_IFACE_IControl);
    rig_set(SWITCH, ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_EnabledControlOpCodeSet_Write, 0);
    ck_assert_int_eq(rig_execute(SWITCH, 0, request), ZF_REASON_UNSUPPORTED_REQ);
    ck_assert_str_eq(rig.refusal.name, "Interface2.IControl");
    request.header.ocl = ZF_OCL_DR;
    ck_assert_int_eq(rig_execute(SWITCH, 0, request), 0);
    request.header.opcode = 9;
    ck_assert_int_eq(rig_execute(SWITCH, 0, request), ZF_REASON_UNSUPPORTED_REQ);

    rig_set(MEMORY, 0, ZF_CORE_CAP1Control_InbandMgmtDisable, 1);
    ck_assert_int_eq(write_nonce(1, 1), ZF_REASON_INV_ACC_PERM);
    rig_stop();
}

ZF_TEST(write_partial_changes_only_the_selected_bytes)
{
    struct zf_control_request request = rig_write(3, NONCE, UINT64_MAX, 8);

    request.header.opcode = ZF_OP_WRITE_PARTIAL;
    request.mask = 0x82;
    rig_start(false);
    rig_set(MEMORY, 0, ZF_CORE_CompNonce, 0);
    ck_assert_int_eq(rig_execute(MEMORY, 0, request), 0);
    ck_assert_uint_eq(nonce(), 0xff0000000000ff00);
    rig_stop();
}

ZF_TEST(a_switch_that_is_being_configured_does_not_execute_what_it_was_to_relay)
{
    static const uint8_t next_header[ZF_NEXT_HEADER_SIZE];
    struct zf_control_request directed = rig_write(SWITCH_CID, NONCE, 7, 8);

    directed.dr = true;
    directed.next_header = next_header;
    rig_start(false);
    rig_write32(SWITCH, ZF_FIELD_BYTE(ZF_CORE_CV), 0x201);
    ck_assert_int_eq(rig_execute(SWITCH, 0, directed), -1);
    ck_assert_int_eq(rig.drop, ZF_DROP_WRONG_DESTINATION);
    directed.header.dcid = BRIDGE_CID;
    ck_assert_int_eq(rig_execute(SWITCH, 0, directed), 0);
    rig_stop();
}

ZF_TEST(a_component_that_is_up_answers_its_cid_by_its_routes)
{
    struct zf_control_request directed = rig_read(9, 0, 4);

    rig_start(false);
    rig_write32(SWITCH, ZF_FIELD_BYTE(ZF_CORE_CV), 0x201);
    rig_set(SWITCH, 0, ZF_CORE_CControl_ComponentEnb, 1);
    ck_assert_int_eq(rig_execute(SWITCH, 0, rig_read(9, 0, 4)), -1);
    ck_assert_int_eq(rig.drop, ZF_DROP_WRONG_DESTINATION);

    rig_write32(SWITCH, ZF_AT_SSDT + BRIDGE_CID * ZF_ROUTE_ROW_BYTES, 0x100100);
    rig_write32(SWITCH, ZF_AT_RSP_VCAT, 1 << 2);
    ck_assert_int_eq(rig_execute(SWITCH, 0, rig_read(SWITCH_CID, 0, 4)), 0);
    ck_assert_uint_eq(rig.sent.iface, 0);
    rig_set(SWITCH, IFACE(1), ZF_IFACE_IControl_IfaceEnb, 1);
    ck_assert_int_eq(rig_execute(SWITCH, 0, rig_read(SWITCH_CID, 0, 4)), 0);
    ck_assert_uint_eq(rig.sent.iface, 1);
    ck_assert_uint_eq(rig.response.header.vc, 2);

    directed.dr = true;
    ck_assert_int_eq(rig_execute(SWITCH, 0, directed), 0);
    ck_assert_uint_eq(rig.sent.iface, 0);
    rig_stop();
}

static int write_in_sequence(uint64_t value, struct zf_sequence sequence, bool right_uuid)
{
    struct zf_control_request request = rig_write(MEMORY_CID, NONCE, value, 8);
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];

    zf_sequence_store(next_header, &sequence);
    request.next_header = next_header;
    request.mgr_uuid[15] = !right_uuid;
    return rig_execute(MEMORY, 0, request);
}

ZF_TEST(a_late_write_never_lands_on_a_newer_one)
{
    const struct zf_sequence first = {5, 10, {10}}, second = {5, 11, {10}}, third = {5, 12, {12}};

    rig_start(false);
    ck_assert_int_eq(write_in_sequence(9, first, true), 0);
    ck_assert_ptr_null(rig.response.next_header);
    rig_set(MEMORY, 0, ZF_CORE_CAP1Control_MGRUUIDEnb, 1);
    rig_set(MEMORY, 0, ZF_CORE_CAP1Control_NextHdrEnb, 1);
    rig_set(MEMORY, ZF_AT_PA_TABLE, ZF_PA_ENTRY_PeerNextHdrEnb, 1);

    ck_assert_int_eq(write_in_sequence(1, first, true), 0);
    ck_assert_int_eq(write_in_sequence(2, second, true), 0);
    ck_assert_int_eq(write_in_sequence(1, first, true), 0);
    ck_assert_int_eq(rig.drop, ZF_DROP_DUPLICATE_REQUEST);
    ck_assert_uint_eq(nonce(), 2);

    struct zf_sequence echo = zf_sequence_load(rig.response.next_header);

    ck_assert(echo.epoch == 5 && echo.number == 10);
    ck_assert_uint_eq(echo.incarnation, zf_space_describe(rig.parts[MEMORY].space, 0).incarnation);

    /* A refused write from a later epoch does not lock the manager out. */
    ck_assert_int_eq(write_in_sequence(8, (struct zf_sequence){6}, false), ZF_REASON_INV_ACC_PERM);
    ck_assert_int_eq(write_in_sequence(3, third, true), 0);
    ck_assert_int_eq(write_in_sequence(2, second, true), -1);
    ck_assert_int_eq(rig.drop, ZF_DROP_STALE_REQUEST);
    ck_assert_uint_eq(nonce(), 3);
    rig_stop();
}

ZF_TEST_LOOP(ccto_frees_a_component_that_is_never_enabled, 2)
{
    rig_start(false);
    ck_assert_int_eq(write_nonce(1, 1), 0);
    ck_assert_uint_eq(zf_space_next_due(rig.parts[MEMORY].space), ZF_NEVER);
    rig_set(MEMORY, 0, ZF_CORE_CCTO, 50);
    ck_assert_uint_eq(rig.parts[MEMORY].timer, rig.now + 50 * ZF_MILLISECOND);
    rig_wait(49 * ZF_MILLISECOND);
    rig_set(MEMORY, 0, ZF_CORE_CControl_ComponentEnb, _i);
    rig_wait(ZF_MILLISECOND);
    ck_assert_uint_eq(rig_get(MEMORY, 0, ZF_CORE_CAP2Control_PMCIDValid), _i);
    ck_assert_uint_eq(zf_space_next_due(rig.parts[MEMORY].space), ZF_NEVER);
    rig_stop();
}
