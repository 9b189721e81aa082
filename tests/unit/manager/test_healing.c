#include "base/random.h"
#include "tests/unit/manager/rig.h"

#define PROMPTLY (100 * ZF_MILLISECOND)

static void check_healed(void)
{
    ck_assert_uint_lt(rig_settle(), rig.loss ? 10 * PROMPTLY : PROMPTLY);
    ck_assert_uint_eq(zf_manager_counts(rig.manager).given_up, 0);
    rig_check_all_ready();
    rig_check_routes();
    rig_check_traffic();
}

ZF_TEST(an_idle_manager_sends_nothing_and_undoes_nothing)
{
    rig_bring_up(rig_diamond);

    uint32_t relay = rig_index("sw3");
    uint64_t row = rig_lprt_row(relay, 0, rig_status("mem0").cid);
    uint64_t sent = zf_manager_counts(rig.manager).sent;
    rig_set(relay, row, ZF_ROUTE_ENTRY_V, 0);
    rig_run_for(600 * ZF_SECOND);
    ck_assert_uint_eq(zf_manager_counts(rig.manager).sent, sent);
    ck_assert_uint_eq(zf_manager_run(rig.manager, rig.now), ZF_NEVER);
    ck_assert(!rig_get(relay, row, ZF_ROUTE_ENTRY_V));

    zf_manager_sweep(rig.manager);
    ck_assert(!zf_manager_settled(rig.manager));
    check_healed();
}

ZF_TEST_LOOP(each_link_can_go_down_and_come_back, 8)
{
    rig_bring_up(rig_diamond);

    struct zf_region_status before = zf_manager_region(rig.manager, 0);
    zf_fabric_set_link(rig.fabric, _i, false, rig.now);
    check_healed();
    zf_fabric_set_link(rig.fabric, _i, true, rig.now);
    check_healed();
    ck_assert_uint_eq(zf_manager_region(rig.manager, 0).rw_rkey, before.rw_rkey);
    ck_assert_uint_gt(zf_manager_counts(rig.manager).events, 0);
}

ZF_TEST_LOOP(a_link_that_is_down_at_first_is_found_later, 8)
{
    rig_build(rig_diamond);
    zf_fabric_set_link(rig.fabric, _i, false, rig.now);
    rig_start_manager();
    check_healed();
    zf_fabric_set_link(rig.fabric, _i, true, rig.now);
    check_healed();
}

ZF_TEST(routing_around_a_link_writes_only_differences)
{
    rig_bring_up(rig_leaf_spine_topology(2, 8, 32));
    rig.writes = 0;
    rig_set_link("c2.3", false);
    check_healed();
    ck_assert_uint_lt(rig.writes, rig.topology->component_count / 2);
}

ZF_TEST_LOOP(each_component_recovers_from_a_reset, 8)
{
    rig_bring_up(rig_diamond);

    uint16_t cid = zf_manager_component(rig.manager, _i).cid;
    struct zf_region_status before = zf_manager_region(rig.manager, 0);
    rig_reset(_i);
    check_healed();

    struct zf_region_status after = zf_manager_region(rig.manager, 0);
    ck_assert_uint_eq(zf_manager_component(rig.manager, _i).cid, cid);
    ck_assert_uint_eq(after.address, before.address);
    ck_assert_int_eq(after.rw_rkey != before.rw_rkey, (uint32_t)_i == rig_index("mem0"));
}

static void cause_fault(uint64_t *seed)
{
    uint32_t link = zf_random_below(seed, rig.topology->link_count);

    switch (zf_random_below(seed, 4)) {
    case 0:
        rig_reset(1 + zf_random_below(seed, rig.topology->component_count - 1));
        break;
    case 1:
        zf_fabric_set_link(rig.fabric, link, false, rig.now);
        break;
    default:
        zf_fabric_set_link(rig.fabric, link, false, rig.now);
        zf_fabric_set_link(rig.fabric, link, true, rig.now);
        for (uint32_t i = 0; i < rig.topology->link_count; i++)
            if (zf_random_below(seed, 3) == 0)
                zf_fabric_set_link(rig.fabric, i, true, rig.now);
    }
}

/* Faults come in bursts, so that most of them strike while the last is being repaired. */
ZF_TEST_LOOP(random_faults_are_repaired, 16)
{
    uint64_t seed = _i;

    rig.loss = rig.duplication = _i % 2 ? 5 : 0;
    rig_bring_up(rig_random_topology(200 + _i, 10 + _i % 16));
    for (unsigned burst = 0; burst < 12; burst++) {
        for (unsigned faults = 1 + zf_random_below(&seed, 4); faults > 0; faults--) {
            cause_fault(&seed);
            rig_step(zf_random_below(&seed, 60));
        }
        rig_settle();
        rig_check_all_ready();
        rig_check_routes();
    }
    rig_check_traffic();
    ck_assert_uint_eq(zf_manager_counts(rig.manager).given_up, 0);
}

ZF_TEST(a_restarted_manager_adopts_keys_and_clears_stale_rows)
{
    uint8_t byte = 0;

    rig_bring_up(rig_diamond);

    struct zf_region_status before = zf_manager_region(rig.manager, 0);
    uint32_t relay = rig_index("sw2");
    uint64_t stale = rig_lprt_row(relay, 1, 900);
    rig_set(relay, stale, ZF_ROUTE_ENTRY_V, 1);
    rig_reset(rig_index("host0"));
    rig_start_manager();
    while (!zf_manager_settled(rig.manager)) {
        rig_step(1);
        ck_assert(rig_get(rig_index("sw0"), rig_lprt_row(rig_index("sw0"), 1, before.cid),
                          ZF_ROUTE_ENTRY_V));
    }
    check_healed();
    ck_assert_int_eq(rig_transfer(rig_index("host1"), ZF_HOST_READ, "far", 0, &byte, 1).status,
                     ZF_HOST_OK);
    ck_assert_uint_eq(zf_manager_region(rig.manager, 0).rw_rkey, before.rw_rkey);
    ck_assert_uint_eq(zf_manager_region(rig.manager, 0).ro_rkey, before.ro_rkey);
    ck_assert(!rig_get(relay, stale, ZF_ROUTE_ENTRY_V));
}

ZF_TEST_LOOP(a_manager_restarts_at_any_moment, 12)
{
    rig.loss = _i % 3 ? 0 : 5;
    rig_build(rig_random_topology(300 + _i, 16));
    rig_start_manager();
    rig_step(31 * _i);
    rig_reset(0);
    rig_start_manager();
    rig_settle();
    rig_check_all_ready();
    rig_check_routes();
    rig_check_traffic();
}

static void pin_mem0(struct zf_policy *policy)
{
    struct zf_policy_component *memory = (void *)&policy->components[rig_index("mem0")];

    memory->has_cid = true;
    memory->cid = 2;
}

ZF_TEST(a_restarted_manager_adopts_cids_that_it_would_not_have_chosen)
{
    rig.edit_policy = pin_mem0;
    rig_bring_up(rig_diamond);
    rig.edit_policy = NULL;
    rig_reset(rig_index("host0"));
    rig_start_manager();
    check_healed();
    ck_assert_uint_eq(rig_status("mem0").cid, 2);
    ck_assert_uint_eq(rig_status("host1").cid, 3);
}

/* Writes that were meant for its last life must neither lock it nor linger in its tables. */
ZF_TEST_LOOP(a_switch_may_be_reset_at_any_moment_of_its_bring_up, 20)
{
    rig.duplication = 30;
    rig_build(rig_diamond);
    rig_start_manager();
    while (rig_status("sw2").step < ZF_STEP_CLAIM)
        rig_step(1);
    rig_step(2 * _i);
    rig_reset(rig_index("sw2"));
    rig_run_for(3 * ZF_SECOND);
    rig_check_all_ready();
    rig_check_routes();
}
