#include <stdlib.h>

#include "tests/unit/manager/rig.h"

#define HOST "fabric: f\ncomponents:\n  host0: {kind: bridge, manager: primary}\n"

static void check_everything(void)
{
    rig_check_all_ready();
    rig_check_routes();
    rig_check_traffic();
}

ZF_TEST_LOOP(random_graphs_come_up, 24)
{
    rig_bring_up(rig_random_topology(_i, 8 + 4 * _i));
    check_everything();
    ck_assert_uint_eq(zf_manager_counts(rig.manager).repeated, 0);
}

ZF_TEST_LOOP(random_graphs_come_up_when_control_packets_are_lost_and_repeated, 12)
{
    rig.loss = rig.duplication = 5;
    rig_bring_up(rig_random_topology(100 + _i, 12 + 8 * _i));
    check_everything();
    ck_assert_uint_gt(zf_manager_counts(rig.manager).repeated, 0);
    ck_assert_uint_eq(zf_manager_counts(rig.manager).given_up, 0);
}

ZF_TEST(a_bridge_alone_comes_up)
{
    rig_bring_up(HOST);
    ck_assert_uint_eq(rig_status("host0").cid, 1);
}

ZF_TEST(a_bridge_reaches_memories_with_no_switch)
{
    rig_bring_up(HOST
                 "  a: {kind: memory, size: 1MiB}\n  b: {kind: memory, size: 1MiB}\n"
                 "links: [[host0.0, a.1], [host0.1, b.0], [host0.2, b.1], [host0.3, host0.4]]\n"
                 "regions:\n  ra: {memory: a, size: 4KiB, read-write: [host0]}\n"
                 "  rb: {memory: b, size: 4KiB, read-write: [host0]}\n");
    check_everything();
}

ZF_TEST(the_last_interface_of_the_largest_switch_is_found)
{
    rig_bring_up(HOST "  sw: {kind: switch, interfaces: 4096}\n  m: {kind: memory, size: 1MiB}\n"
                      "links: [[host0.0, sw.4094], [sw.4095, m.0]]\n"
                      "regions: {r: {memory: m, size: 4KiB, read-write: [host0]}}\n");
    check_everything();
}

ZF_TEST(hop_counts_saturate_in_a_long_chain)
{
    rig_bring_up(rig_chain_topology(80));
    check_everything();
    ck_assert_uint_eq(rig_get(2, rig_lprt_row(2, 0, rig_status("c82").cid), ZF_ROUTE_ENTRY_HC), 63);
    ck_assert_uint_gt(rig_get(0, 0, ZF_CORE_LLReqDeadline), 80);
}

ZF_TEST(destinations_share_out_more_equal_routes_than_a_row_holds)
{
    uint32_t leaf = 2 + 8;
    unsigned used = 0;
    size_t count;

    rig_bring_up(rig_leaf_spine_topology(8, 4, 8));
    check_everything();

    struct zf_programmed_route *routes = zf_manager_routes(rig.manager, leaf, &count);
    for (size_t i = 0; i < count; i++)
        if (routes[i].relayed && routes[i].hops == 2)
            used |= 1U << routes[i].egress;
    free(routes);
    ck_assert_int_eq(__builtin_popcount(used), 8);
}

ZF_TEST(control_packets_grow_with_the_fabric_and_not_its_square)
{
    rig_bring_up(rig_leaf_spine_topology(4, 12, 32));
    ck_assert_uint_lt(zf_manager_counts(rig.manager).sent, 64 * rig.topology->component_count);
}

ZF_TEST(cids_follow_the_file_and_avoid_pinned_ones)
{
    rig_bring_up("fabric: f\ncomponents:\n  m: {kind: memory, size: 1MiB}\n"
                 "  gone: {kind: memory, size: 1MiB}\n  sw: {kind: switch}\n"
                 "  host0: {kind: bridge, manager: primary}\n  a: {kind: bridge, cid: 2}\n"
                 "  b: {kind: bridge, cid: 4095}\n"
                 "links: [[host0.0, sw.0], [sw.1, m.0], [sw.2, a.0], [sw.3, b.0]]\n");
    ck_assert_uint_eq(rig_status("host0").cid, 1);
    ck_assert_uint_eq(rig_status("a").cid, 2);
    ck_assert_uint_eq(rig_status("m").cid, 3);
    ck_assert_uint_eq(rig_status("sw").cid, 5);
    ck_assert_uint_eq(rig_status("b").cid, 4095);
    ck_assert_mentions(rig_status("gone").error, "no chain of working links");
    rig_check_routes();
}

ZF_TEST(what_lies_behind_an_endpoint_is_reached_through_it)
{
    rig_bring_up(HOST "  m: {kind: memory, size: 1MiB}\n  behind: {kind: memory, size: 1MiB}\n"
                      "links: [[host0.0, m.0], [m.1, behind.0]]\n");
    ck_assert_int_eq(rig_status("behind").step, ZF_STEP_READY);
    rig_check_routes();
}

ZF_TEST(components_are_locked_to_the_manager)
{
    rig_bring_up(rig_diamond);
    for (uint32_t i = 0; i < rig.topology->component_count; i++) {
        uint64_t statistics = rig_follow(i, rig_interface(i, 0), ZF_IFACE_ISTATSPTR);

        ck_assert_uint_eq(rig_get(i, 0, ZF_CORE_PFMCID), 1);
        ck_assert(rig_get(i, 0, ZF_CORE_CAP2Control_PFMCIDValid));
        ck_assert(!rig_get(i, 0, ZF_CORE_CAP2Control_PMCIDValid));
        ck_assert(rig_get(i, 0, ZF_CORE_CAP1Control_MGRUUIDEnb));
        ck_assert_uint_eq(rig_get(i, 0, ZF_CORE_CAP1Control_NextHdrEnb),
                          rig_get(i, 0, ZF_CORE_CAP1_NextHdrSup));
        ck_assert(rig_get(i, statistics, ZF_ISTATS_IStatControl_StatsEnb));
    }
}

ZF_TEST(an_endpoint_has_routes_only_to_the_manager_and_its_partners)
{
    size_t count;

    rig_bring_up(rig_diamond);

    struct zf_programmed_route *routes = zf_manager_routes(rig.manager, rig_index("mem0"), &count);
    unsigned expected = 0;

    /* The other memory is a partner because the two have a user in common. */
    for (size_t i = 0; i < count; i++)
        expected += routes[i].cid == rig_status("host0").cid ||
                    routes[i].cid == rig_status("mem1").cid ||
                    (routes[i].cid == rig_status("host1").cid && routes[i].hops == 3);
    ck_assert_uint_eq(count, 3);
    ck_assert_uint_eq(expected, 3);
    free(routes);
}
