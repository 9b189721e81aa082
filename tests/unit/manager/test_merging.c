#include "base/random.h"
#include "tests/unit/manager/enclosures.h"
#include "tests/unit/manager/tenants.h"

static const char *const racks[] = {
    RACK_WITH(USUAL, "", "", ""),
    RACK_WITH(DRAWER, "", "", ""),
    RACK_WITH(USUAL, "  host1: {kind: bridge, manager: secondary}\n", ", [host1.0, sw0.2]", ""),
};

ZF_TEST(a_local_manager_alone_in_a_file_is_primary_manager_of_everything)
{
    rig_build("components:\n"
              "  cpu: {kind: bridge, manager: local}\n"
              "  esw: {kind: switch}\n"
              "  dram: {kind: memory, size: 1MiB}\n"
              "links: [[cpu.0, esw.0], [esw.1, dram.0]]\n"
              "regions: {private: {memory: dram, size: 4KiB, read-write: [cpu]}}\n");
    rig_start_manager();
    await(is_alone, "cpu");
    put("cpu", "private", 7);
    ck_assert_uint_eq(get("cpu", "private"), 7);
    ck_assert_uint_eq(core_of("dram", ZF_CORE_PMCID), core_of("cpu", ZF_CORE_CID0));
    ck_assert(core_of("dram", ZF_CORE_CAP2Control_PMCIDValid));
    ck_assert(!core_of("dram", ZF_CORE_CAP2Control_PFMCIDValid));
    ck_assert(core_of("cpu", ZF_CORE_CAP1Control_PrimaryMgrRole));

    rig_reset(rig_index("dram"));
    await(is_alone, "cpu");
    ck_assert_uint_eq(get("cpu", "private"), 7);
}

ZF_TEST_LOOP(an_enclosure_is_plugged_in_and_unplugged_with_its_contents, ZF_COUNT(racks))
{
    start_unplugged(racks[_i]);
    ck_assert_uint_eq(core_of("cpu", ZF_CORE_CID0), core_of("host0", ZF_CORE_CID0));
    for (unsigned round = 1; round <= 2; round++) {
        rig_set_link(BOUNDARY, true);
        rig_run_for(10 * ZF_MILLISECOND);
        ck_assert(is_filtering("sw0", 3) && is_filtering("esw", 3));
        await(is_merged, "cpu");
        check_merged();
        ck_assert_uint_eq(count_logged("merged"), round);

        rig_set_link(BOUNDARY, false);
        rig_run_for(100 * ZF_MILLISECOND);
        check_contents(false);
        await(is_alone, "cpu");
        check_contents(false);
        ck_assert(!core_of("pool", ZF_CORE_CAP1Control_SWMgmt0));
        ck_assert_uint_eq(core_of("cpu", ZF_CORE_CID0), 1);
    }
}

ZF_TEST_LOOP(a_merged_fabric_falls_quiet_and_outlasts_a_short_cut, ZF_COUNT(racks))
{
    rig.watches = true;
    rig_build(racks[_i]);
    rig_start_manager();
    await(is_merged, "cpu");
    put("host0", "shared", 11);
    put("cpu", "private", 22);
    check_merged();

    uint64_t writes = rig.writes;
    rig_run_for(5 * ZF_SECOND);
    ck_assert_uint_eq(rig.writes, writes);

    rig_set_link(BOUNDARY, false);
    rig_run_for(300 * ZF_MILLISECOND);
    rig_set_link(BOUNDARY, true);
    await(is_merged, "cpu");
    check_merged();
    ck_assert_uint_eq(count_logged("hand-over"), 1);
}

ZF_TEST_LOOP(each_member_comes_back_from_a_reset_under_the_same_manager, ZF_COUNT(racks))
{
    static const char *const names[] = {"pool", "dram", "esw", "cpu"};

    start_merged(racks[_i]);
    for (size_t i = 0; i < ZF_COUNT(names); i++) {
        rig_reset(rig_index(names[i]));
        ck_assert_uint_eq(core_of(names[i], ZF_CORE_CAP1Control_SWMgmt0),
                          !rig.topology->components[rig_index(names[i])].hidden);
        rig_run_for(ZF_SECOND);
        await(is_merged, "cpu");
        check_merged();
    }
    ck_assert_uint_eq(count_logged("take-back"), 0);
}

ZF_TEST(a_sticky_bit_makes_the_local_manager_leave_a_component_to_the_fabric)
{
    start_unplugged(racks[0]);
    rig_set(rig_index("pool"), 0, ZF_CORE_CAP1Control_SWMgmt0, 1);
    rig_reset(rig_index("pool"));
    rig_run_for(3 * ZF_SECOND);
    ck_assert_uint_eq(zf_space_state(rig_space(rig_index("pool"))), ZF_CSTATE_CFG);

    struct zf_steward steward = zf_fabric_steward(rig.fabric, rig_index("pool"));
    ck_assert_mentions(zf_manager_component(steward.manager, steward.index).error, "sticky bit");
    rig_set_link(BOUNDARY, true);
    await(is_merged, "cpu");
    check_merged();
}

ZF_TEST(a_sticky_bit_leaves_no_hidden_member_without_a_manager)
{
    start_unplugged(racks[0]);
    rig_set(rig_index("dram"), 0, ZF_CORE_CAP1Control_SWMgmt0, 1);
    rig_reset(rig_index("dram"));
    rig_run_for(ZF_SECOND);
    check_contents(false);
}

/* As when a write that gives its switch a CID comes back to it. */
ZF_TEST(a_manager_notices_the_reset_of_its_bridge_though_that_has_a_cid_again)
{
    rig.watches = true;
    start_unplugged("sweep: 100ms\n" RACK_WITH(USUAL, "", "", ""));
    rig_reset(rig_index("cpu"));
    rig_set(rig_index("cpu"), 0, ZF_CORE_CID0, 2);
    rig_set(rig_index("cpu"), 0, ZF_CORE_CV, 1);
    rig_run_for(ZF_SECOND);
    await(is_alone, "cpu");
    check_contents(false);
}

/* As when it is reset while it relays the write that names a member's local manager. */
ZF_TEST(a_switch_of_the_fabric_is_freed_from_a_write_for_a_member)
{
    start_merged(racks[0]);
    rig_reset(rig_index("sw0"));
    while (!core_of("sw0", ZF_CORE_CAP2Control_PMCIDValid))
        rig_step(1);
    rig_set(rig_index("sw0"), 0, ZF_CORE_PMCID, core_of("cpu", ZF_CORE_CID0));
    rig_run_for(ZF_SECOND);
    await(is_merged, "cpu");
    check_merged();
}

ZF_TEST(a_member_that_was_locked_half_way_through_its_claim_is_reset)
{
    start_merged(racks[0]);
    rig_set_link("esw.1", false);
    rig_run_for(100 * ZF_MILLISECOND);

    uint32_t pool = rig_index("pool");
    uint64_t cid = core_of("pool", ZF_CORE_CID0);
    rig_reset(pool);
    rig_set(pool, 0, ZF_CORE_CID0, cid);
    rig_set(pool, 0, ZF_CORE_CV, 1);
    rig_set(pool, 0, ZF_CORE_PMCID, core_of("cpu", ZF_CORE_CID0));
    rig_set(pool, 0, ZF_CORE_CAP2Control_PMCIDValid, 1);
    rig_set(pool, 0, ZF_CORE_CAP1Control_ManagerType, 1);
    rig_set(pool, 0, ZF_CORE_CAP1Control_MGRUUIDEnb, 1);
    rig_set_link("esw.1", true);
    rig_run_for(ZF_SECOND);
    await(is_merged, "cpu");
    check_merged();
}

ZF_TEST(a_hidden_member_that_refused_a_probe_does_not_stay_fenced)
{
    start_merged(racks[0]);
    rig_set_link("esw.2", false);
    rig_run_for(100 * ZF_MILLISECOND);

    uint32_t dram = rig_index("dram");
    uint8_t uuid[ZF_UUID_BYTES];
    ck_assert(!zf_space_read(rig_space(dram), ZF_FIELD_BYTE(ZF_CORE_MGRUUID), uuid, sizeof(uuid)));
    rig_reset(dram);
    ck_assert(!zf_space_write(rig_space(dram), ZF_FIELD_BYTE(ZF_CORE_MGRUUID), uuid, sizeof(uuid),
                              rig.now));
    rig_set(dram, 0, ZF_CORE_PMCID, core_of("cpu", ZF_CORE_CID0));
    rig_set(dram, 0, ZF_CORE_CAP2Control_PMCIDValid, 1);
    rig_set(dram, 0, ZF_CORE_CAP1Control_MGRUUIDEnb, 1);
    rig_set_link("esw.2", true);
    rig_run_for(ZF_SECOND);
    await(is_merged, "cpu");
    check_merged();
}

static void note_success(void *succeeded, const char *error)
{
    ck_assert_msg(!error, "%s", error);
    *(bool *)succeeded = true;
}

ZF_TEST(a_hidden_member_is_powered_down_though_that_causes_a_revision)
{
    struct zf_error error;
    bool succeeded = false;

    start_merged(racks[0]);

    struct zf_steward steward = zf_fabric_steward(rig.fabric, rig_index("dram"));
    ck_assert(zf_manager_set_power(steward.manager, steward.index, ZF_CSTATE_DOWN, note_success,
                                   &succeeded, rig.now, &error));
    rig_run_for(3 * ZF_SECOND);
    ck_assert(succeeded);
    await(is_merged, "cpu");
}

ZF_TEST_LOOP(no_grant_is_revoked_that_the_local_manager_would_make_again, 2)
{
    start_merged(racks[_i]);

    const char *error = tenants_try(ZF_ORDER_REVOKE_GRANT, "shared", "cpu");
    ck_assert_mentions(error, "in one enclosure");
    error = tenants_try(ZF_ORDER_REVOKE_GRANT, "private", "cpu");
    ck_assert_mentions(error, "in one enclosure");
    tenants_order(ZF_ORDER_REVOKE_GRANT, "shared", "host0");
    await(is_merged, "cpu");
    check_contents(false);
}

ZF_TEST(partitions_hold_through_a_merge_and_a_change_of_key)
{
    start_merged("partitions: {red: [cpu, pool, dram], blue: [host0, pool, mem0]}\n" RACK_WITH(
        USUAL, "", "", ""));
    check_merged();
    tenants_order(ZF_ORDER_REVOKE_PARTITION, "red", NULL);
    await(is_merged, "cpu");
    check_merged();
    rig_set_link(BOUNDARY, false);
    await(is_alone, "cpu");
    check_contents(false);
}

/* The file's order would now put `shared` where `gone` was. */
ZF_TEST(regions_keep_their_places_through_applies_on_either_side_of_a_merge)
{
#define GONE "  gone: {memory: pool, size: 8KiB, read-write: [cpu]}\n"
    start_unplugged(RACK_WITH(USUAL, "", "", GONE));
    ck_assert_ptr_null(rig_apply(racks[0]));
    await(is_alone, "cpu");
    rig_set_link(BOUNDARY, true);
    await(is_merged, "cpu");
    check_merged();

    ck_assert_ptr_null(rig_apply(
        RACK_WITH("visible: [esw, pool, extra], hidden: [dram, cache]",
                  "  extra: {kind: memory, size: 1MiB}\n  cache: {kind: memory, size: 1MiB}\n",
                  ", [esw.4, extra.0], [esw.5, cache.0]",
                  "  a: {memory: extra, size: 8KiB, read-write: [cpu, host0]}\n"
                  "  b: {memory: cache, size: 8KiB, read-write: [cpu]}\n"
                  "  c: {memory: dram, size: 8KiB, read-write: [cpu]}\n"
                  "  d: {memory: mem0, size: 8KiB, read-write: [cpu, host0]}\n")));
    await(is_merged, "cpu");
    check_merged();
    for (const char *name = "a\0b\0c\0d\0"; *name; name += 2)
        put("cpu", name, *name);
    ck_assert_uint_eq(get("host0", "a") + get("host0", "d"), 'a' + 'd');

    rig_set_link(BOUNDARY, false);
    await(is_alone, "cpu");
    check_contents(false);
    ck_assert_uint_eq(get("cpu", "a") + get("cpu", "b") + get("cpu", "c"), 'a' + 'b' + 'c');
}

static void await_hand_over(void)
{
    for (unsigned i = 0; zf_local_status(local_of("cpu")).state == ZF_LOCAL_ALONE; i++) {
        ck_assert_uint_lt(i, 1000000);
        rig_step(1);
    }
}

ZF_TEST_LOOP(either_manager_may_restart_at_any_point, 12)
{
    uint64_t random = _i;

    start_unplugged(racks[_i % 2]);
    rig_set_link(BOUNDARY, true);
    await_hand_over();
    rig_step(zf_random_below(&random, _i < 8 ? 30 : 600));
    restart_one(_i / 2 % 2);
    await(is_merged, "cpu");
    check_merged();
    restart_one(_i / 2 % 2);
    await(is_merged, "cpu");
    check_merged();
}

ZF_TEST_LOOP(a_merge_survives_loss_and_late_copies, 8)
{
    start_unplugged(racks[_i % 2]);
    rig.random = _i;
    rig.loss = 10;
    rig.duplication = 30;
    rig_set_link(BOUNDARY, true);
    await(is_merged, "cpu");
    rig.loss = rig.duplication = 0;
    await(is_merged, "cpu");
    check_merged();
}

ZF_TEST(a_server_with_no_switch_joins_by_its_bridge)
{
    rig_build("components:\n"
              "  host0: {kind: bridge, manager: primary}\n"
              "  cpu: {kind: bridge, manager: local, visible: [pool], hidden: [hub, dram]}\n"
              "  pool: {kind: memory, size: 1MiB}\n"
              "  hub: {kind: switch}\n"
              "  dram: {kind: memory, size: 1MiB}\n"
              "links: [[host0.0, cpu.0], [cpu.1, pool.0], [cpu.2, hub.0], [hub.1, dram.0]]\n"
              "regions:\n"
              "  shared: {memory: pool, size: 64KiB, read-write: [cpu, host0]}\n"
              "  private: {memory: dram, size: 64KiB, read-write: [cpu]}\n");
    rig_start_manager();
    await(is_merged, "cpu");
    put("host0", "shared", 11);
    put("cpu", "private", 22);
    check_contents(true);
    rig_set_link("cpu.0", false);
    await(is_alone, "cpu");
    check_contents(false);
}

ZF_TEST(a_secondary_manager_keeps_the_enclosure_when_it_takes_over)
{
    start_merged(racks[2]);
    zf_fabric_stop_manager_on(rig.fabric, rig_index("host0"));
    rig_run_for(ZF_SECOND);
    await(is_merged, "cpu");
    ck_assert_uint_eq(core_of("pool", ZF_CORE_PFMCID), core_of("host1", ZF_CORE_CID0));
    check_merged();
    ck_assert_uint_eq(count_logged("take-back"), 0);
}
