/* Registers against the real worker: what is written is what packets meet. */
#include "base/clock.h"
#include "control/layout/packed.h"
#include "tests/unit/space/rig.h"

enum {
    NOT_DIRECTED = -1,
    PAGE = 4096,
    RO_KEY = 0x111,
    RW_KEY = 0x222,
    WINDOW = 3000
};

#define BRIDGE_BASE 0x40000000
#define MEMORY_BASE 0x7000

static struct zf_control_request via(int dr_iface, struct zf_control_request request)
{
    request.dr = dr_iface != NOT_DIRECTED;
    request.dr_iface = request.dr ? dr_iface : 0;
    return request;
}

static void put(int dr_iface, uint64_t address, uint64_t value, unsigned size)
{
    ck_assert_int_eq(rig_send(via(dr_iface, rig_write(SWITCH_CID, address, value, size))), 0);
}

static uint64_t follow(int dr_iface, uint64_t structure, zf_control_field pointer)
{
    uint64_t address = structure + ZF_FIELD_BYTE(pointer);

    ck_assert_int_eq(rig_send(via(dr_iface, rig_read(SWITCH_CID, address, 4))), 0);
    return (uint64_t)zf_load32(rig.response.payload) * ZF_POINTER_UNIT;
}

static void claim(int dr_iface, unsigned cid)
{
    uint64_t dest = follow(dr_iface, 0, ZF_CORE_CompDestPTR);

    put(dr_iface, 0xc0, cid << 8 | 1, 8);
    put(dr_iface, follow(dr_iface, dest, ZF_DEST_SSDTPTR) + 16, 0x100, 4);
    put(dr_iface, follow(dr_iface, dest, ZF_DEST_RITPTR), 1, 4);
    put(dr_iface, follow(dr_iface, dest, ZF_DEST_RSPVCATPTR), 1, 4);
}

/* The fewest writes with which an outside manager reaches a memory behind a switch. */
static void shortest_sequence(void)
{
    uint64_t ifaces[2];

    claim(0, SWITCH_CID);
    ifaces[0] = follow(NOT_DIRECTED, 0, ZF_CORE_Interface0PTR);
    ifaces[1] = follow(NOT_DIRECTED, ifaces[0], ZF_IFACE_NextInterfacePTR);
    for (int i = 0; i < 2; i++) {
        put(NOT_DIRECTED, ifaces[i] + 0x14, 0x840, 4);
        put(NOT_DIRECTED, ifaces[i] + 0xc, 0x80001, 4);
        put(NOT_DIRECTED, follow(NOT_DIRECTED, ifaces[i], ZF_IFACE_VCATPTR), 1, 4);
    }
    put(NOT_DIRECTED, 0x10, 1, 8);
    put(NOT_DIRECTED, follow(NOT_DIRECTED, 0, ZF_CORE_StructPTR0) + 8, 1ULL << 48, 8);
    put(NOT_DIRECTED, follow(NOT_DIRECTED, ifaces[1], ZF_IFACE_LPRTPTR) + 16, 0x100, 4);
    claim(1, MEMORY_CID);
    put(NOT_DIRECTED, follow(NOT_DIRECTED, ifaces[0], ZF_IFACE_LPRTPTR) + 3 * 16, 0x100100, 4);
}

static int ask_memory(void)
{
    return rig_send(rig_read(MEMORY_CID, 0xc0, 4));
}

static uint64_t switch_drops(enum zf_drop reason)
{
    return zf_engine_drops(rig.engine, rig.parts[SWITCH].first_iface).count[reason];
}

ZF_TEST_LOOP(an_outside_manager_reaches_a_memory_and_a_cleared_row_stops_it, 2)
{
    const uint64_t row = ZF_AT_LPRT + MEMORY_CID * ZF_ROUTE_ROW_BYTES;

    rig_start(_i);
    shortest_sequence();
    ck_assert_int_eq(ask_memory(), 0);
    ck_assert_uint_eq(zf_load32(rig.response.payload), 0x301);
    ck_assert(!rig_get(SWITCH, IFACE(0), ZF_IFACE_IErrorStatus));

    put(NOT_DIRECTED, row, 0, 4);
    ck_assert_int_eq(ask_memory(), -1);
    ck_assert_uint_eq(switch_drops(ZF_DROP_NO_ROUTE), 1);
    ck_assert(rig_get(SWITCH, IFACE(0), ZF_IFACE_IErrorStatus_SwitchPktRelayFailure));
    rig_set(SWITCH, IFACE(0), ZF_IFACE_IErrorStatus_SwitchPktRelayFailure, 1);
    ck_assert(!rig_get(SWITCH, IFACE(0), ZF_IFACE_IErrorStatus));
    put(NOT_DIRECTED, row, 0x100100, 4);
    ck_assert_int_eq(ask_memory(), 0);

    put(NOT_DIRECTED, 0x10, ZF_RESET_FULL << 1, 8);
    ck_assert_int_eq(ask_memory(), 0);
    ck_assert_uint_eq(zf_load32(rig.response.payload), 0); /* the switch itself answers now */
    rig_stop();
}

ZF_TEST(statistics_count_while_enabled)
{
    rig_start(false);
    shortest_sequence();
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_ISTATS, ZF_ISTATS_TotalRecvReqs), 0);
    rig_set(SWITCH, ZF_AT_ISTATS, ZF_ISTATS_IStatControl_StatsEnb, 1);
    ck_assert_int_eq(ask_memory(), 0);
    rig_set(SWITCH, IFACE(0), ZF_IFACE_IngressAKeyMask, 2);
    ck_assert_int_eq(ask_memory(), 0);
    rig_set(SWITCH, IFACE(0), ZF_IFACE_IControl_IfaceAKeyValidationEnb, 1);
    ck_assert_int_eq(ask_memory(), -1);
    rig_set(SWITCH, ZF_AT_ISTATS, ZF_ISTATS_IStatControl_StatsEnb, 0);
    ck_assert_int_eq(ask_memory(), -1);

    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_ISTATS, ZF_ISTATS_TotalRecvReqs), 3);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_ISTATS, ZF_ISTATS_TotalXmitRsps), 2);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_ISTATS, ZF_ISTATS_TotalXmitRspBytes), 2 * 20);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_ISTATS, ZF_ISTATS_AKEYViolations), 1);
    rig_set(SWITCH, ZF_AT_ISTATS, ZF_ISTATS_IStatControl_StatsReset, 1);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_ISTATS, ZF_ISTATS_TotalRecvReqs), 0);
    ck_assert(rig_get(SWITCH, ZF_AT_ISTATS, ZF_ISTATS_IStatStatus_IStatsResetStatus));
    rig_stop();
}

static void send_data(unsigned count)
{
    struct zf_request request = {
        .header = {.dcid = MEMORY_CID,
                   .scid = BRIDGE_CID,
                   .ocl = ZF_OCL_CORE64,
                   .opcode = ZF_OP_READ},
        .size = 4,
    };
    uint8_t packet[ZF_PACKET_MAX];
    size_t size = zf_core64_build_request(packet, &request);

    for (unsigned i = 0; i < count; i++)
        zf_engine_transmit(rig.engine, rig.parts[BRIDGE].first_iface, packet, size);
    rig_run();
}

/* The requests queue behind each other, as the link is slow and no time passes. */
ZF_TEST(the_congestion_structure_decides_what_is_marked)
{
    const uint64_t statistics = ZF_AT_ISTATS + ZF_IFACE_STRIDE;

    rig_start(false);
    ck_assert_uint_eq(rig_get(SWITCH, 0, ZF_CORE_StructPTR2) * ZF_POINTER_UNIT, ZF_AT_CONGESTION);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_CONGESTION, ZF_HEADER_Type), 0x1b);
    ck_assert_uint_eq(rig_get(SWITCH, ZF_AT_CONGESTION, ZF_CONGESTION_ECNThreshold), 32 * ZF_KIB);
    shortest_sequence();
    rig_set(SWITCH, statistics, ZF_ISTATS_IStatControl_StatsEnb, 1);
    zf_engine_impair(rig.engine, rig.parts[SWITCH].first_iface + 1, ZF_OUTBOUND,
                     &(struct zf_impairments){.rate = 1000});
    send_data(10);
    ck_assert_uint_eq(rig_get(SWITCH, statistics, ZF_ISTATS_MarkedECN), 0);
    rig_set(SWITCH, ZF_AT_CONGESTION, ZF_CONGESTION_ECNThreshold, 0);
    send_data(3);
    ck_assert_uint_eq(rig_get(SWITCH, statistics, ZF_ISTATS_MarkedECN), 3);
    rig_set(SWITCH, ZF_AT_CONGESTION, ZF_CONGESTION_Control_ECNMarkEnb, 0);
    send_data(3);
    ck_assert_uint_eq(rig_get(SWITCH, statistics, ZF_ISTATS_MarkedECN), 3);
    rig_wait(60 * ZF_SECOND);
    rig_run();
    rig_stop();
}

/* Each endpoint maps one page, by PTE 300. */
static void set_pte(enum part part, enum zf_packed_name name, uint64_t value)
{
    uint8_t grid[ZF_PAGE_GRID_BYTES];
    struct zf_packed_layout pte;

    zf_space_read(rig.parts[part].space, ZF_AT_PAGE_GRID, grid, sizeof(grid));
    ck_assert(zf_pte_layout(grid, &pte));
    rig_set(part, ZF_AT_PTES + 300 * pte.bytes, pte.fields[name], value);
}

static void enable_endpoint(enum part part, uint64_t base)
{
    rig_set(part, ZF_AT_GRIDS, ZF_GRID_ENTRY_PGBaseAddr, base / PAGE);
    rig_set(part, ZF_AT_GRIDS, ZF_GRID_ENTRY_PageSz, 12);
    rig_set(part, ZF_AT_GRIDS, ZF_GRID_ENTRY_PageCount, 1);
    rig_set(part, ZF_AT_GRIDS, ZF_GRID_ENTRY_BasePTEIdx, 300);
    set_pte(part, ZF_PACKED_V, 1);
    rig_set(part, ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_EnabledCore64OpCodeSet, UINT64_MAX);
    rig_set(part, IFACE(0), ZF_IFACE_IControl_IfaceEnb, 1);
    rig_set(part, 0, ZF_CORE_CControl_ComponentEnb, 1);
}

static struct zf_session *open_data_path(void)
{
    struct zf_error error;

    rig_start(false);
    shortest_sequence();
    enable_endpoint(MEMORY, MEMORY_BASE);
    set_pte(MEMORY, ZF_PACKED_ADDR, 0x12345);
    set_pte(MEMORY, ZF_PACKED_RORKey, RO_KEY);
    set_pte(MEMORY, ZF_PACKED_RWRKey, RW_KEY);
    set_pte(MEMORY, ZF_PACKED_WinSz, WINDOW);

    rig_write32(BRIDGE, 0xc0, BRIDGE_CID << 8 | 1);
    rig_write32(BRIDGE, ZF_AT_SSDT + MEMORY_CID * ZF_ROUTE_ROW_BYTES, 0x100);
    rig_write32(BRIDGE, ZF_AT_RIT, 1);
    rig_write32(BRIDGE, ZF_AT_REQ_VCAT, 1);
    enable_endpoint(BRIDGE, BRIDGE_BASE);
    set_pte(BRIDGE, ZF_PACKED_ADDR, MEMORY_BASE / PAGE);
    set_pte(BRIDGE, ZF_PACKED_LclDest, MEMORY_CID);
    set_pte(BRIDGE, ZF_PACKED_RKey, RW_KEY);
    return zf_bridge_attach(rig.parts[BRIDGE].config.bridge, PAGE, &error);
}

static struct zf_host_completion transfer(struct zf_session *session, enum zf_host_op op,
                                          uint64_t offset, uint32_t size)
{
    struct zf_host_queue *queue = session->queue;
    uint32_t slot = queue->submitted % ZF_HOST_QUEUE_DEPTH;

    queue->submissions[slot] = (struct zf_host_submission){0, BRIDGE_BASE + offset, 0, size, op};
    queue->submitted++;
    for (int i = 0; i < 1000 && queue->completed != queue->submitted; i++) {
        rig_run();
        rig_wait(100 * ZF_MILLISECOND);
    }
    ck_assert_uint_eq(queue->completed, queue->submitted);
    return queue->completions[slot];
}

ZF_TEST(page_tables_carry_data_and_keys)
{
    struct zf_session *session = open_data_path();

    memcpy(session->data, "hello", 5);
    ck_assert_uint_eq(transfer(session, ZF_HOST_WRITE, WINDOW - 5, 5).status, ZF_HOST_OK);
    ck_assert_uint_eq(transfer(session, ZF_HOST_WRITE, WINDOW - 4, 5).status, ZF_HOST_REFUSED);
    set_pte(BRIDGE, ZF_PACKED_RKey, RO_KEY);
    ck_assert_uint_eq(transfer(session, ZF_HOST_WRITE, 0, 5).status, ZF_HOST_REFUSED);
    ck_assert_uint_eq(transfer(session, ZF_HOST_READ, WINDOW - 7, 7).status, ZF_HOST_OK);
    ck_assert_mem_eq(session->data, "\0\0hello", 7);

    rig_set(MEMORY, 0, ZF_CORE_CControl, ZF_RESET_CONTENT << 1 | 1);
    ck_assert_uint_eq(transfer(session, ZF_HOST_READ, WINDOW - 7, 7).status, ZF_HOST_OK);
    ck_assert_mem_eq(session->data, "\0\0\0\0\0\0\0", 7);
    rig_stop();
}

ZF_TEST(the_next_header_needs_both_ends)
{
    struct zf_session *session = open_data_path();

    ck_assert_uint_eq(transfer(session, ZF_HOST_READ, 0, 8).incarnation, 0);
    for (enum part part = BRIDGE; part < PARTS; part++) {
        rig_set(part, 0, ZF_CORE_CAP1Control_NextHdrEnb, 1);
        rig_set(part, ZF_AT_PA_TABLE, ZF_PA_ENTRY_PeerNextHdrEnb, 1);
    }
    ck_assert_uint_eq(transfer(session, ZF_HOST_READ, 0, 8).incarnation,
                      zf_space_describe(rig.parts[MEMORY].space, 0).incarnation);
    rig_stop();
}

static const struct obstacle {
    enum part part;
    uint32_t structure;
    zf_control_field field;
    unsigned value;
    enum zf_host_status status;
} obstacles[] = {
    {BRIDGE, 0, ZF_CORE_CControl_ComponentEnb, 0, ZF_HOST_BRIDGE_DOWN},
    {BRIDGE, ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_EnabledCore64OpCodeSet_Read, 0,
     ZF_HOST_OPCODE_OFF},
    {BRIDGE, ZF_AT_SSAP + MEMORY_CID * 4, ZF_SSAP_ENTRY_ACREQ, 0, ZF_HOST_NOT_PERMITTED},
    {BRIDGE, ZF_AT_GRIDS, ZF_GRID_ENTRY_PageCount, 0, ZF_HOST_UNMAPPED},
    {BRIDGE, 0, ZF_CORE_LLReqDeadline, 1, ZF_HOST_TIMED_OUT},
    {SWITCH, ZF_AT_SWITCH, ZF_SWITCH_SwitchOpCTL_PktRelayEnb, 0, ZF_HOST_TIMED_OUT},
    {SWITCH, IFACE(1), ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb, 1, ZF_HOST_TIMED_OUT},
    {SWITCH, ZF_AT_VCAT, ZF_VCAT_ENTRY_VCM, 0, ZF_HOST_TIMED_OUT},
    {MEMORY, IFACE(0), ZF_IFACE_IControl_IfaceEnb, 0, ZF_HOST_TIMED_OUT},
    {MEMORY, ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_EnabledCore64OpCodeSet_Read, 0, ZF_HOST_REFUSED},
    {MEMORY, ZF_AT_SSAP + BRIDGE_CID * 4, ZF_SSAP_ENTRY_ACRSP, 0, ZF_HOST_REFUSED},
};

ZF_TEST_LOOP(one_register_stops_data_until_it_is_restored, ZF_COUNT(obstacles))
{
    const struct obstacle *it = &obstacles[_i];
    struct zf_session *session = open_data_path();
    uint64_t former = rig_get(it->part, it->structure, it->field);

    rig_set(it->part, it->structure, it->field, it->value);
    ck_assert_uint_eq(transfer(session, ZF_HOST_READ, 0, 8).status, it->status);
    rig_set(it->part, it->structure, it->field, former);
    ck_assert_uint_eq(transfer(session, ZF_HOST_READ, 0, 8).status, ZF_HOST_OK);
    rig_stop();
}
