/* Components that are someone else's, that have little, or that talk nonsense. */
#include "control/manager/tables.h"
#include "tests/unit/manager/rig.h"

static uint32_t build_with_odd(const char *name)
{
    rig_build(rig_diamond);
    rig.odd.space = rig_space(rig_index(name));
    return rig_index(name);
}

static void start(void)
{
    rig_start_manager();
    rig_settle();
}

static void check_recovery(void)
{
    rig_run_for(4 * ZF_SECOND);
    rig_settle();
    rig_check_all_ready();
    rig_check_routes();
    rig_check_traffic();
}

static struct lie nonsense(uint32_t relay, int which, const char **words)
{
    uint64_t first = rig_interface(relay, 0);
    uint64_t dest = rig_follow(relay, 0, ZF_CORE_CompDestPTR);
    const struct {
        struct lie lie;
        const char *words;
    } cases[] = {
        {{0, ZF_CONTROL_FIELD(ZF_FIELD_OFFSET(ZF_CORE_ZUUID), 8), 0}, "Core.ZUUID"},
        {{0, ZF_CORE_Size, 1}, "Core.Size"},
        {{0, ZF_CORE_Interface0PTR, 0}, "Core.Interface0PTR"},
        {{0, ZF_CORE_CompDestPTR, first / ZF_POINTER_UNIT}, "Core.CompDestPTR at 0x"},
        {{0, ZF_CORE_StructPTR8, 0xffffffff}, "read through Core.StructPTR8"},
        {{0, ZF_CORE_MaxInterface, 9}, "reads 9, but the list ends"},
        {{first, ZF_IFACE_NextInterfacePTR, first / ZF_POINTER_UNIT}, "NextInterfacePTR at 0x"},
        {{first, ZF_IFACE_Size, 2}, "Interface.Size"},
        {{dest, ZF_DEST_MaxRoutes, 0}, "MaxRoutes"},
        {{dest, ZF_DEST_SSDTSize, 1}, "SSDTSize"},
        {{0, ZF_CORE_CStatus_CState, ZF_CSTATE_CFG}, "Core.CStatus.CState"},
        {{0, ZF_CORE_CID0, 77}, "Core.CID0 at 0xc1 reads 77"},
        {{0, ZF_CORE_Vers, 9}, "Core.Vers at 0x1 reads 9"},
        {{first, ZF_IFACE_IStatus_IState, ZF_ISTATE_DOWN}, "IState at 0x1008 reads 0 time after"},
    };

    *words = cases[which].words;
    return cases[which].lie;
}

ZF_TEST_LOOP(nonsense_is_traced_to_its_register_and_the_rest_comes_up, 14)
{
    const char *words;

    rig.odd.lies[0] = nonsense(build_with_odd("sw1"), _i, &words);
    start();
    ck_assert_mentions(rig_status("sw1").error, words);
    ck_assert_int_ne(rig_status("sw1").step, ZF_STEP_READY);
    ck_assert_int_eq(rig_status("mem0").step, ZF_STEP_READY);
    rig_check_traffic();
    rig.odd = (struct misbehaviour){0};
    check_recovery();
}

ZF_TEST(a_peer_state_that_always_shows_a_reset_is_reported)
{
    uint64_t iface = rig_interface(build_with_odd("mem0"), 0);

    rig.odd.lies[0] = (struct lie){iface, ZF_IFACE_PeerState_PeerCState, ZF_CSTATE_CFG};
    start();
    ck_assert_mentions(rig_status("mem0").error, "time after time, though its link to sw3 works");
    rig.odd = (struct misbehaviour){0};
    check_recovery();
}

ZF_TEST(a_loop_of_page_grids_is_reported)
{
    uint64_t grid = rig_find(build_with_odd("mem0"), ZF_PAGE_GRID_TYPE);

    rig.odd.lies[0] = (struct lie){grid, ZF_PAGE_GRID_NextCompPGPTR, grid / ZF_POINTER_UNIT};
    start();
    ck_assert_mentions(rig_status("mem0").error, "NextCompPGPTR");
    ck_assert_mentions(zf_manager_region(rig.manager, 0).error, "not up");
}

ZF_TEST(silence_holds_up_no_one_else_and_is_retried_ever_more_rarely)
{
    build_with_odd("mem1");
    rig.odd.silent = true;
    rig_start_manager();
    rig_run_for(200 * ZF_MILLISECOND);
    ck_assert_int_eq(rig_status("mem0").step, ZF_STEP_READY);
    ck_assert_uint_lt(rig_settle(), 2 * ZF_SECOND);
    ck_assert_mentions(rig_status("mem1").error, "peer of sw0.4: no answer to a read of Core");
    ck_assert_uint_eq(zf_manager_component_count(rig.manager), rig.topology->component_count + 1);

    uint64_t given_up = zf_manager_counts(rig.manager).given_up;
    for (unsigned i = 0; i < 300; i++) {
        rig_run_for(100 * ZF_MILLISECOND);
        ck_assert(zf_manager_settled(rig.manager));
    }
    ck_assert_uint_lt(zf_manager_counts(rig.manager).given_up - given_up, 16);
    rig.odd.silent = false;
    check_recovery();
    ck_assert_uint_eq(zf_manager_component_count(rig.manager), rig.topology->component_count);
}

ZF_TEST(a_write_without_an_answer_is_named)
{
    build_with_odd("sw3");
    rig.odd.ignores_writes = true;
    start();
    ck_assert_int_eq(rig_status("sw3").step, ZF_STEP_CLAIM);
    ck_assert_mentions(rig_status("sw3").error, "no answer to a write of Core.CV at 0xc0");
    ck_assert_mentions(rig_status("mem0").error, "behind sw3");
    rig.odd.ignores_writes = false;
    check_recovery();
}

ZF_TEST_LOOP(another_managers_component_is_left_alone, 2)
{
    uint32_t memory = build_with_odd("mem1");

    rig_set(memory, 0, ZF_CONTROL_FIELD(ZF_FIELD_OFFSET(ZF_CORE_MGRUUID), 32), 0x1234);
    rig_set(memory, 0, ZF_CORE_CAP1Control_MGRUUIDEnb, _i);
    start();
    ck_assert_mentions(rig_status("mem1").error, "another manager owns it");
    ck_assert_uint_eq(zf_space_cid(rig_space(memory)), ZF_CID_NONE);
    ck_assert_uint_eq(zf_manager_run(rig.manager, rig.now), ZF_NEVER);
    rig_reset(memory);
    check_recovery();
}

ZF_TEST(an_unknown_serial_number_gets_a_free_cid_and_a_name)
{
    uint32_t count;

    build_with_odd("sw3");
    rig.odd.lies[0] = (struct lie){0, ZF_CORE_SerialNumber, 0xabc};
    start();
    count = rig.topology->component_count;
    ck_assert_uint_eq(zf_manager_component_count(rig.manager), count + 1);
    ck_assert_str_eq(zf_manager_component(rig.manager, count).name, "unknown-0000000000000abc");
    ck_assert_uint_eq(zf_manager_component(rig.manager, count).cid, count + 1);
    ck_assert(!rig_status("sw3").found);
    rig_check_traffic();
}

ZF_TEST(a_serial_number_that_is_taken_is_reported)
{
    build_with_odd("mem0");
    rig.odd.lies[0] =
        (struct lie){0, ZF_CORE_SerialNumber, rig.topology->components[rig_index("mem1")].serial};
    start();
    ck_assert_mentions(rig_status("mem0").error, "Core.SerialNumber is that of mem1");
    ck_assert_int_eq(rig_status("mem1").step, ZF_STEP_READY);
}

ZF_TEST(a_managed_external_is_known_by_its_place)
{
    build_with_odd("mem0");
    rig.odd.external = rig.odd.directed_only_in_reset = true;
    rig.odd.lies[0] = (struct lie){0, ZF_CORE_SerialNumber, 0};
    rig.odd.lies[1] = (struct lie){0, ZF_CORE_CAP1_NextHdrSup, 0};
    rig.odd.lies[2] = (struct lie){0, ZF_CORE_CompErrSigPTR, 0};
    start();
    rig_check_all_ready();
    rig_check_traffic();
    ck_assert(!rig_get(rig_index("mem0"), 0, ZF_CORE_CAP1Control_NextHdrEnb));

    /* It no longer answers directed requests, so it has to be found again by its CID. */
    uint32_t key = zf_manager_region(rig.manager, 0).rw_rkey;
    rig_reset(rig_index("host0"));
    rig_start_manager();
    check_recovery();
    ck_assert_uint_eq(zf_manager_region(rig.manager, 0).rw_rkey, key);
}

ZF_TEST(a_managed_external_that_starts_late_is_brought_up)
{
    build_with_odd("mem0");
    rig.odd.external = rig.odd.silent = true;
    start();
    ck_assert_mentions(rig_status("mem0").error, "no answer to a read of Core");
    rig_run_for(20 * ZF_SECOND);
    rig.odd.silent = false;
    check_recovery();
}

ZF_TEST(a_managed_external_that_falls_silent_is_missed_and_found_again)
{
    build_with_odd("mem0");
    rig.odd.external = true;
    start();
    rig.odd.silent = true;
    rig_run_for(5 * ZF_SECOND);
    rig_settle();
    ck_assert_uint_eq(rig_status("mem0").state, ZF_CSTATE_DOWN);
    ck_assert_mentions(rig_status("mem0").error, "no answer");
    rig.odd.silent = false;
    check_recovery();
}

ZF_TEST(core_and_an_interface_are_enough)
{
    static const zf_control_field absent[] = {ZF_CORE_CompDestPTR, ZF_CORE_CompErrSigPTR,
                                              ZF_CORE_OpcodeSetPTR};
    uint32_t memory = build_with_odd("mem0");
    size_t count = 0;

    rig.odd.external = true;
    for (size_t i = 0; i < ZF_COUNT(absent); i++)
        rig.odd.lies[count++] = (struct lie){0, absent[i], 0};
    for (size_t i = 0; i < ZF_CORE_FREE_POINTERS; i++)
        if (rig_get(memory, 0, zf_core_free_pointers[i]))
            rig.odd.lies[count++] = (struct lie){0, zf_core_free_pointers[i], 0};
    start();
    rig_check_all_ready();

    struct zf_region_status region = zf_manager_region(rig.manager, 0);
    ck_assert(region.mapped);
    ck_assert_uint_eq(region.address, 0);
    ck_assert_uint_eq(region.rw_rkey, ZF_RKEY_DEFAULT);
}

static const char with_externals[] =
    "fabric: f\nports: {p0: {device: none0}, p1: {device: none1}}\ncomponents:\n"
    "  host0: {kind: bridge, manager: primary}\n  sw0: {kind: switch}\n"
    "  mem0: {kind: memory, size: 1MiB}\n"
    "  left: {kind: external, port: p0, cid: 100}\n  plain: {kind: external, port: p1}\n"
    "links: [[sw0.0, left.0], [sw0.1, plain.0], [host0.0, sw0.2], [sw0.3, mem0.0]]\n"
    "regions: {r: {memory: mem0, size: 4KiB, read-write: [host0, left]}}\n";

ZF_TEST(an_unmanaged_external_gets_routes_but_no_packets)
{
    const struct zf_peer_attributes left = {.state = ZF_CSTATE_UP,
                                            .state_valid = true,
                                            .in_band_disabled = true,
                                            .cid = 100,
                                            .cid_valid = true};
    struct zf_error error;

    rig_bring_up(with_externals);
    ck_assert_mentions(rig_status("left").error, "sw0.0, whose link is down");
    zf_fabric_set_far_end(rig.fabric, 0, &left, rig.now);
    zf_fabric_set_far_end(rig.fabric, 1, &(struct zf_peer_attributes){0}, rig.now);
    rig_settle();
    rig_check_all_ready();
    rig_check_routes();
    ck_assert_uint_eq(zf_manager_counts(rig.manager).repeated, 0);
    ck_assert_int_eq(zf_space_iface_state(rig_space(rig_index("sw0")), 1), ZF_ISTATE_UP);
    ck_assert(!rig_status("plain").has_cid);

    uint32_t memory = rig_index("mem0");
    uint64_t ssdt = rig_follow(memory, rig_follow(memory, 0, ZF_CORE_CompDestPTR), ZF_DEST_SSDTPTR);
    uint64_t ssap = rig_follow(memory, rig_find(memory, ZF_PA_TYPE), ZF_PA_SSAPPTR);
    ck_assert(rig_get(memory, ssdt + 100 * ZF_ROUTES_MAX * ZF_ROUTE_ENTRY_BYTES, ZF_ROUTE_ENTRY_V));
    /* No Next Header, and a set in which the memory asks it for no more than reads and writes. */
    ck_assert_uint_eq(rig_get(memory, ssap + 100 * ZF_SSAP_ENTRY_BYTES, ZF_SSAP_ENTRY_PAIdx),
                      ZF_RULE_OPCODE_SETS_MAX * ZF_PA_PER_SET);
    ck_assert_ptr_null(
        zf_manager_control_read(rig.manager, rig_index("left"), 0, 4, NULL, NULL, &error));
    ck_assert_mentions(error.text, "not managed");
}
