/* Two managers in one rig. A manager's node dies as its bridge loses power. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/topology/link_ends.h"
#include "tests/unit/manager/pair.h"

static const char two_racks[] =
    "fabric: racks\n"
    "components:\n"
    "  host0: {kind: bridge, manager: primary}\n"
    "  sw0: {kind: switch}\n"
    "  mem0: {kind: memory, size: 1MiB}\n"
    "  host2: {kind: bridge}\n"
    "  sw1: {kind: switch, lprt: per-interface}\n"
    "  mem1: {kind: memory, size: 1MiB}\n"
    "  host1: {kind: bridge, manager: secondary}\n"
    "links: [[host0.0, sw0.0], [sw0.1, mem0.0], [sw0.2, sw1.0], [sw1.1, mem1.0],\n"
    "        [sw1.2, host1.0], [sw0.3, host2.0]]\n"
    "regions:\n"
    "  r0: {memory: mem0, size: 64KiB, read-write: [host0, host1, host2]}\n"
    "  r1: {memory: mem1, size: 64KiB, read-write: [host0, host1, host2]}\n";

/* Each read must be answered at its first try, long before a requester would repeat it. */
static void read_without_pause(const char *bridge, const char *region, uint64_t duration)
{
    uint8_t byte = 0;

    for (uint64_t end = rig.now + duration; rig.now < end;) {
        uint64_t repeats = zf_engine_totals(rig.engine).retransmitted;

        ck_assert_int_eq(rig_transfer(rig_index(bridge), ZF_HOST_READ, region, 0, &byte, 1).status,
                         ZF_HOST_OK);
        ck_assert_uint_eq(zf_engine_totals(rig.engine).retransmitted, repeats);
        rig_run_for(5 * ZF_MILLISECOND);
    }
}

/* The rig runs a transfer only between bursts of control packets, so this watches those. */
static void keep_route_until_named(uint32_t bridge)
{
    uint32_t relay = rig_index("sw0");
    uint64_t row = rig_lprt_row(relay, 3, zf_space_cid(rig_space(rig_index("mem1"))));

    for (uint64_t end = rig.now + ZF_SECOND;
         !pair_names(relay, bridge) || !zf_fabric_managers_settled(rig.fabric); rig_step(1)) {
        if (rig.now > end || !rig_get(relay, row, ZF_ROUTE_ENTRY_V))
            ck_abort_msg("the takeover is late, or has cleared a route that is in use");
    }
}

ZF_TEST(an_idle_pair_costs_ten_packets_a_second)
{
    pair_bring_up(two_racks);

    uint64_t sent = zf_manager_counts(rig.manager).sent;
    uint64_t writes = rig.writes;
    rig_run_for(10 * ZF_SECOND);
    ck_assert_uint_le(zf_manager_counts(rig.manager).sent - sent, 101);
    ck_assert_uint_eq(zf_manager_counts(pair_manager(SECONDARY)).sent, 0);
    ck_assert_uint_eq(rig.writes, writes);
    ck_assert_uint_eq(zf_engine_totals(rig.engine).dropped, 0);
    ck_assert_uint_eq(rig_status("host1").cid, 2);
}

ZF_TEST(lost_packets_and_pauses_of_both_cause_no_takeover)
{
    pair_bring_up(two_racks);
    rig.loss = 20;
    for (unsigned i = 0; i < 30; i++) {
        rig_run_for(2 * ZF_SECOND);
        rig.now += 5 * ZF_SECOND;
    }
    rig.loss = 100;
    rig_run_for(250 * ZF_MILLISECOND);
    rig.loss = 0;
    rig_run_for(ZF_SECOND);
    ck_assert_uint_eq(pair_status(SECONDARY).takeovers, 0);
}

ZF_TEST(the_fabric_changes_hands_and_back_with_nothing_else_changed)
{
    unsigned cids[7];

    pair_bring_up(two_racks);
    for (uint32_t i = 0; i < ZF_COUNT(cids); i++)
        cids[i] = zf_space_cid(rig_space(i));

    struct zf_region_status before = zf_manager_region(rig.manager, 1);
    for (unsigned turn = 0; turn < 4; turn++) {
        uint32_t next = turn % 2 ? PRIMARY : SECONDARY;

        pair_set_power(PRIMARY, next == PRIMARY);
        keep_route_until_named(next);
        read_without_pause("host2", "r1", 200 * ZF_MILLISECOND);
        pair_check_in_charge(next);

        struct zf_region_status after = zf_manager_region(rig.manager, 1);
        ck_assert(after.address == before.address && after.rw_rkey == before.rw_rkey &&
                  after.ro_rkey == before.ro_rkey);
        for (uint32_t i = next == SECONDARY; i < ZF_COUNT(cids); i++)
            ck_assert_uint_eq(zf_space_cid(rig_space(i)), cids[i]);
    }
    ck_assert_uint_eq(pair_status(SECONDARY).takeovers, 2);
}

/* Whether every route that a switch has for an endpoint exists, and ends there. */
static bool leads_to(uint32_t at, unsigned ingress, uint32_t goal, unsigned hops_left)
{
    if (at == goal || !hops_left || !rig_get(at, rig_interface(at, ingress), ZF_IFACE_LPRTPTR))
        return at == goal;

    uint64_t entry = rig_lprt_row(at, ingress, zf_space_cid(rig_space(goal)));
    unsigned routes = 0;
    for (unsigned i = 0; i < ZF_ROUTES_MAX; i++, entry += ZF_ROUTE_ENTRY_BYTES) {
        if (!rig_get(at, entry, ZF_ROUTE_ENTRY_V))
            continue;

        uint32_t link =
            zf_topology_link_at(rig.topology, at, rig_get(at, entry, ZF_ROUTE_ENTRY_EI));
        const struct zf_link_end *next = zf_link_neighbour(&rig.topology->links[link], at);
        if (!leads_to(next->component, next->interface, goal, hops_left - 1))
            return false;
        routes++;
    }
    return routes > 0;
}

static void check_every_route(void)
{
    const struct zf_component_spec *specs = rig.topology->components;
    uint32_t count = rig.topology->component_count;

    for (uint32_t from = 0; from < count; from++)
        for (uint32_t to = 0; specs[from].kind == ZF_KIND_SWITCH && to < count; to++)
            if (specs[to].kind != ZF_KIND_SWITCH && !leads_to(from, 0, to, count))
                ck_abort_msg("%s has lost its way to %s", specs[from].name, specs[to].name);
}

/* The primary's bridge stays up, so the wiring is the same throughout. */
ZF_TEST_LOOP(no_route_breaks_for_an_instant_while_the_fabric_changes_hands, 4)
{
    char *shape = zf_format("routing: %s\n%s", _i % 2 ? "up-down" : "shortest",
                            pair_in_shape(rig_random_topology(600 + _i, 14)));

    rig.loss = _i % 4 < 2 ? 0 : 5;
    rig_bring_up(shape);
    free(shape);
    zf_fabric_stop_manager_on(rig.fabric, PRIMARY);
    rig_run_for(300 * ZF_MILLISECOND);
    while (!pair_status(SECONDARY).takeovers)
        rig_step(1);
    for (unsigned turn = 0; turn < 2; turn++) {
        for (uint64_t checked = rig.writes; !zf_fabric_managers_settled(rig.fabric); rig_step(1)) {
            if (checked != rig.writes)
                check_every_route();
            checked = rig.writes;
        }
        for (uint32_t i = 0; i < rig.topology->component_count; i++)
            ck_assert(pair_names(i, turn ? PRIMARY : SECONDARY));
        zf_fabric_start_manager_on(rig.fabric, PRIMARY, rig.epoch += 1001);
    }
}

ZF_TEST(a_takeover_costs_little_more_than_a_bring_up)
{
    pair_bring_up(pair_in_shape(rig_leaf_spine_topology(2, 2, 40)));

    uint64_t bring_up = zf_manager_counts(rig.manager).sent;
    pair_set_power(PRIMARY, false);
    rig_run_for(ZF_SECOND);
    ck_assert_uint_lt(zf_manager_counts(pair_manager(SECONDARY)).sent, 2 * bring_up);
    pair_check_in_charge(SECONDARY);
}

ZF_TEST(the_secondary_starts_alone_and_the_primary_later)
{
    rig_build(two_racks);
    zf_fabric_start_manager_on(rig.fabric, SECONDARY, rig.epoch);
    rig_run_for(1100 * ZF_MILLISECOND);
    pair_check_in_charge(SECONDARY);
    zf_fabric_start_manager_on(rig.fabric, PRIMARY, rig.epoch);
    rig_run_for(500 * ZF_MILLISECOND);
    pair_check_in_charge(PRIMARY);
}

/* The primary starts just as the secondary gives up waiting, so both claim components in reset. */
ZF_TEST_LOOP(both_claim_a_new_fabric_at_once, 8)
{
    rig.loss = rig.duplication = _i % 2 ? 5 : 0;
    rig_build(pair_in_shape(rig_random_topology(400 + _i, 14)));
    zf_fabric_start_manager_on(rig.fabric, SECONDARY, rig.epoch);
    rig_run_for(800 * ZF_MILLISECOND);
    while (!pair_status(SECONDARY).takeovers)
        rig_step(1);
    rig_step(22 * _i);
    zf_fabric_start_manager_on(rig.fabric, PRIMARY, rig.epoch);
    rig_run_for(4 * ZF_SECOND);
    pair_check_in_charge(PRIMARY);
}

ZF_TEST(either_manager_takes_a_fabric_that_the_other_left)
{
    pair_bring_up(two_racks);
    pair_set_power(PRIMARY, false);
    rig_run_for(ZF_SECOND);
    pair_set_power(SECONDARY, false);
    pair_set_power(PRIMARY, true);
    pair_check_in_charge(PRIMARY);
    pair_set_power(PRIMARY, false);
    pair_set_power(SECONDARY, true);
    rig_run_for(1100 * ZF_MILLISECOND);
    pair_check_in_charge(SECONDARY);
}

ZF_TEST(each_part_of_a_partition_is_managed_until_it_heals)
{
    pair_bring_up(two_racks);
    rig_set_link("sw0.2", false);
    rig_run_for(ZF_SECOND);
    ck_assert(pair_names(rig_index("mem0"), PRIMARY) && pair_names(rig_index("mem1"), SECONDARY));

    /* It gets new keys from the secondary, which the primary must adopt. */
    rig_reset(rig_index("mem1"));
    rig_run_for(ZF_SECOND);
    read_without_pause("host1", "r1", 20 * ZF_MILLISECOND);
    read_without_pause("host2", "r0", 20 * ZF_MILLISECOND);

    uint32_t key = zf_manager_region(pair_manager(SECONDARY), 1).rw_rkey;
    rig_set_link("sw0.2", true);
    rig_run_for(300 * ZF_MILLISECOND);
    pair_check_in_charge(PRIMARY);
    ck_assert_uint_eq(zf_manager_region(rig.manager, 1).rw_rkey, key);
}

ZF_TEST(a_memory_that_both_reach_joins_the_two_sides_under_the_primary)
{
    pair_bring_up(pair_edit(two_racks, "links: [", "links: [[sw1.3, mem0.1], "));
    rig_set_link("sw0.2", false);
    rig_run_for(3 * ZF_SECOND);
    for (unsigned i = 0; i < 20; i++) {
        rig_run_for(500 * ZF_MILLISECOND);
        ck_assert(pair_names(rig_index("mem0"), PRIMARY) && pair_names(rig_index("mem1"), PRIMARY));
        read_without_pause("host2", "r0", 1);
    }
    rig_set_link("sw0.2", true);
    rig_run_for(ZF_SECOND);
    pair_check_in_charge(PRIMARY);
}

static void keep_reason(void *reason, const struct zf_access_result *result)
{
    *(int *)reason = result->timed_out ? -1 : result->reason;
}

/* The switch is handed to the secondary behind the primary's back. */
ZF_TEST(a_deposed_managers_write_is_refused)
{
    const uint32_t nothing = 0;
    struct zf_error error;
    int reason = -1;

    pair_bring_up(two_racks);

    uint32_t relay = rig_index("sw0");
    uint64_t row = rig_lprt_row(relay, 0, rig_status("mem1").cid);
    rig_set(relay, 0, ZF_CORE_PFMCID, 2);
    rig_set(relay, 0, ZF_CORE_SFMCID, 1);
    ck_assert(zf_manager_control_write(rig.manager, relay, row, &nothing, sizeof(nothing),
                                       keep_reason, &reason, &error));
    rig_step(20);
    ck_assert_int_eq(reason, ZF_REASON_INV_ACC_PERM);
    ck_assert(rig_get(relay, row, ZF_ROUTE_ENTRY_V));

    /* Its own next write tells it, and it takes the switch back. */
    rig_set_link("sw0.3", false);
    rig_run_for(ZF_SECOND);
    pair_check_in_charge(PRIMARY);
}

/* With every link up, and no word to either manager. */
ZF_TEST_LOOP(a_blackout_of_control_packets_ends_with_one_manager, 4)
{
    pair_bring_up(two_racks);
    rig.loss = 100;
    rig_run_for((uint64_t)(600 + 900 * _i) * ZF_MILLISECOND);
    ck_assert_uint_gt(pair_status(SECONDARY).takeovers, 0);
    rig.loss = 0;
    rig_run_for(5 * ZF_SECOND);
    pair_check_in_charge(PRIMARY);
}

static void cause_fault(uint64_t *seed)
{
    uint32_t bridge = zf_random_below(seed, 3) ? PRIMARY : SECONDARY;
    uint32_t victim = zf_random_below(seed, rig.topology->component_count);

    switch (zf_random_below(seed, 7)) {
    case 0:
        pair_set_power(bridge, false);
        break;
    case 1:
        pair_set_power(bridge, false);
        pair_set_power(bridge, true);
        break;
    case 2:
        if (zf_space_state(rig_space(victim)) != ZF_CSTATE_DOWN)
            rig_reset(victim);
        break;
    case 3:
        pair_set_power(bridge, true);
        zf_fabric_stop_manager_on(rig.fabric, bridge);
        rig_run_for(zf_random_below(seed, ZF_SECOND));
        zf_fabric_start_manager_on(rig.fabric, bridge, rig.epoch += 1001);
        break;
    default:
        for (unsigned cuts = 1 + zf_random_below(seed, 6); cuts > 0; cuts--)
            zf_fabric_set_link(rig.fabric, zf_random_below(seed, rig.topology->link_count), false,
                               rig.now);
    }
}

static void repair_links(void)
{
    for (uint32_t i = 0; i < rig.topology->link_count; i++)
        zf_fabric_set_link(rig.fabric, i, true, rig.now);
}

/* Often into the middle of a takeover, which comes half a second after the last heartbeat. */
static void wait_a_while(uint64_t *seed)
{
    unsigned takeovers = pair_status(SECONDARY).takeovers;

    for (unsigned turns = zf_random_below(seed, 3) * 60; turns > 0; turns--)
        if (pair_status(SECONDARY).takeovers == takeovers)
            rig_run_for(10 * ZF_MILLISECOND);
    rig_step(zf_random_below(seed, 200));
}

/* ZFAB_TEST_SEEDS asks for a longer run. */
static long seed_count(void)
{
    const char *wanted = getenv("ZFAB_TEST_SEEDS");

    return wanted ? strtol(wanted, NULL, 10) : 6;
}

ZF_TEST_LOOP(kills_partitions_and_heals_end_with_one_manager, seed_count())
{
    uint64_t seed = _i;

    rig.loss = rig.duplication = 5;
    pair_bring_up(pair_in_shape(rig_random_topology(500 + _i, 8 + _i % 8)));
    for (unsigned burst = 0; burst < 5; burst++) {
        for (unsigned faults = 1 + zf_random_below(&seed, 4); faults > 0; faults--) {
            cause_fault(&seed);
            wait_a_while(&seed);
        }

        uint32_t survivor = zf_random_below(&seed, 3) ? PRIMARY : SECONDARY;
        pair_set_power(SECONDARY, true);
        pair_set_power(PRIMARY, survivor == PRIMARY);
        repair_links();
        rig_run_for(10 * ZF_SECOND);
        pair_check_in_charge(survivor);
    }
}
