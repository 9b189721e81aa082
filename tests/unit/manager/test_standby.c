/* Two managers in one rig. A manager's node dies as its bridge loses power. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/manager/journal.h"
#include "control/node/managers.h"
#include "tests/unit/manager/rig.h"

#define PRIMARY (rig.topology->primary)
#define SECONDARY (rig.topology->secondary)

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

/* `text` with the first `old` replaced; valid until the next call. */
static const char *edited(const char *text, const char *old, const char *new)
{
    static char *result;
    const char *at = strstr(text, old);

    free(result);
    return result = zf_format("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

static const char *paired(const char *shape)
{
    return edited(shape, "c1: {kind: bridge", "c1: {manager: secondary, kind: bridge");
}

static struct zf_seat_status status_of(uint32_t bridge)
{
    return zf_seat_status(zf_fabric_seat(rig.fabric, bridge));
}

static struct zf_manager *manager_of(uint32_t bridge)
{
    return zf_seat_manager(zf_fabric_seat(rig.fabric, bridge));
}

static void set_power(uint32_t component, bool on)
{
    zf_space_set_power(rig_space(component), on, rig.now);
}

static bool names(uint32_t component, uint32_t bridge)
{
    return rig_get(component, 0, ZF_CORE_CAP2Control_PFMCIDValid) &&
           rig_get(component, 0, ZF_CORE_PFMCID) == zf_manager_cid(rig.topology, bridge);
}

static void check_enrolled(uint32_t component, uint32_t active, uint32_t other, bool other_found)
{
    uint16_t cid = zf_manager_cid(rig.topology, other);
    uint64_t signal = rig_follow(component, 0, ZF_CORE_CompErrSigPTR);
    uint64_t ssdt =
        rig_follow(component, rig_follow(component, 0, ZF_CORE_CompDestPTR), ZF_DEST_SSDTPTR);
    uint64_t row = ssdt + (uint64_t)cid * ZF_ROUTES_MAX * ZF_ROUTE_ENTRY_BYTES;

    ck_assert_msg(names(component, active), "%s names the wrong manager",
                  rig.topology->components[component].name);
    ck_assert(rig_get(component, 0, ZF_CORE_CAP2Control_SFMCIDValid));
    ck_assert_uint_eq(rig_get(component, 0, ZF_CORE_SFMCID), cid);
    ck_assert_int_eq(rig_get(component, 0, ZF_CORE_CAP1Control_PrimaryFabMgrRole),
                     component == active);
    ck_assert_int_eq(rig_get(component, 0, ZF_CORE_CAP1Control_SecondaryFabMgrRole),
                     component == other);
    ck_assert_uint_eq(rig_get(component, signal, ZF_SIGNAL_SFMUEPMask), 1 << 3);
    if (!other_found || component == other)
        return;
    ck_assert(rig_get(component, row, ZF_ROUTE_ENTRY_V));
    ck_assert(rig_get(component, signal, ZF_SIGNAL_MV3));
    ck_assert_uint_eq(rig_get(component, signal, ZF_SIGNAL_MgmtIface3),
                      rig_get(component, row, ZF_ROUTE_ENTRY_EI));
}

static void check_in_charge(uint32_t active)
{
    uint32_t other = active == PRIMARY ? SECONDARY : PRIMARY;

    rig.manager = manager_of(active);
    rig_settle();
    ck_assert_ptr_eq(zf_fabric_manager(rig.fabric), rig.manager);
    rig_check_all_ready();
    rig_check_routes();

    bool other_found = zf_manager_component(rig.manager, other).found;
    for (uint32_t i = 0; i < rig.topology->component_count; i++)
        if (zf_manager_component(rig.manager, i).found)
            check_enrolled(i, active, other, other_found);
    if (other_found && zf_fabric_seat(rig.fabric, other))
        ck_assert_int_eq(status_of(other).state, ZF_SEAT_STANDBY);
    rig_check_traffic();
}

static void bring_up_pair(const char *topology)
{
    rig_bring_up(topology);
    rig_run_for(2 * ZF_SECOND);
    check_in_charge(PRIMARY);
    ck_assert_uint_eq(status_of(SECONDARY).takeovers, 0);
}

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
         !names(relay, bridge) || !zf_fabric_managers_settled(rig.fabric); rig_step(1)) {
        if (rig.now > end || !rig_get(relay, row, ZF_ROUTE_ENTRY_V))
            ck_abort_msg("the takeover is late, or has cleared a route that is in use");
    }
}

ZF_TEST(an_idle_pair_costs_ten_packets_a_second)
{
    bring_up_pair(two_racks);

    uint64_t sent = zf_manager_counts(rig.manager).sent;
    uint64_t writes = rig.writes;
    rig_run_for(10 * ZF_SECOND);
    ck_assert_uint_le(zf_manager_counts(rig.manager).sent - sent, 101);
    ck_assert_uint_eq(zf_manager_counts(manager_of(SECONDARY)).sent, 0);
    ck_assert_uint_eq(rig.writes, writes);
    ck_assert_uint_eq(zf_engine_totals(rig.engine).dropped, 0);
    ck_assert_uint_eq(rig_status("host1").cid, 2);
}

ZF_TEST(lost_packets_and_pauses_of_both_cause_no_takeover)
{
    bring_up_pair(two_racks);
    rig.loss = 20;
    for (unsigned i = 0; i < 30; i++) {
        rig_run_for(2 * ZF_SECOND);
        rig.now += 5 * ZF_SECOND;
    }
    rig.loss = 100;
    rig_run_for(250 * ZF_MILLISECOND);
    rig.loss = 0;
    rig_run_for(ZF_SECOND);
    ck_assert_uint_eq(status_of(SECONDARY).takeovers, 0);
}

ZF_TEST(the_fabric_changes_hands_and_back_with_nothing_else_changed)
{
    unsigned cids[7];

    bring_up_pair(two_racks);
    for (uint32_t i = 0; i < ZF_COUNT(cids); i++)
        cids[i] = zf_space_cid(rig_space(i));

    struct zf_region_status before = zf_manager_region(rig.manager, 1);
    for (unsigned turn = 0; turn < 4; turn++) {
        uint32_t next = turn % 2 ? PRIMARY : SECONDARY;

        set_power(PRIMARY, next == PRIMARY);
        keep_route_until_named(next);
        read_without_pause("host2", "r1", 200 * ZF_MILLISECOND);
        check_in_charge(next);

        struct zf_region_status after = zf_manager_region(rig.manager, 1);
        ck_assert(after.address == before.address && after.rw_rkey == before.rw_rkey &&
                  after.ro_rkey == before.ro_rkey);
        for (uint32_t i = next == SECONDARY; i < ZF_COUNT(cids); i++)
            ck_assert_uint_eq(zf_space_cid(rig_space(i)), cids[i]);
    }
    ck_assert_uint_eq(status_of(SECONDARY).takeovers, 2);
}

ZF_TEST(a_takeover_costs_little_more_than_a_bring_up)
{
    bring_up_pair(paired(rig_leaf_spine_topology(2, 2, 40)));

    uint64_t bring_up = zf_manager_counts(rig.manager).sent;
    set_power(PRIMARY, false);
    rig_run_for(ZF_SECOND);
    ck_assert_uint_lt(zf_manager_counts(manager_of(SECONDARY)).sent, 2 * bring_up);
    check_in_charge(SECONDARY);
}

ZF_TEST(the_secondary_starts_alone_and_the_primary_later)
{
    rig_build(two_racks);
    zf_fabric_start_manager_on(rig.fabric, SECONDARY, rig.epoch);
    rig_run_for(1100 * ZF_MILLISECOND);
    check_in_charge(SECONDARY);
    zf_fabric_start_manager_on(rig.fabric, PRIMARY, rig.epoch);
    rig_run_for(500 * ZF_MILLISECOND);
    check_in_charge(PRIMARY);
}

/* The primary starts just as the secondary gives up waiting, so both claim components in reset. */
ZF_TEST_LOOP(both_claim_a_new_fabric_at_once, 12)
{
    rig.loss = rig.duplication = _i % 2 ? 5 : 0;
    rig_build(paired(rig_random_topology(400 + _i, 14)));
    zf_fabric_start_manager_on(rig.fabric, SECONDARY, rig.epoch);
    rig_run_for(800 * ZF_MILLISECOND);
    while (!status_of(SECONDARY).takeovers)
        rig_step(1);
    rig_step(15 * _i);
    zf_fabric_start_manager_on(rig.fabric, PRIMARY, rig.epoch);
    rig_run_for(4 * ZF_SECOND);
    check_in_charge(PRIMARY);
}

ZF_TEST(either_manager_takes_a_fabric_that_the_other_left)
{
    bring_up_pair(two_racks);
    set_power(PRIMARY, false);
    rig_run_for(ZF_SECOND);
    set_power(SECONDARY, false);
    set_power(PRIMARY, true);
    check_in_charge(PRIMARY);
    set_power(PRIMARY, false);
    set_power(SECONDARY, true);
    rig_run_for(1100 * ZF_MILLISECOND);
    check_in_charge(SECONDARY);
}

ZF_TEST(each_part_of_a_partition_is_managed_until_it_heals)
{
    bring_up_pair(two_racks);
    rig_set_link("sw0.2", false);
    rig_run_for(ZF_SECOND);
    ck_assert(names(rig_index("mem0"), PRIMARY) && names(rig_index("mem1"), SECONDARY));

    /* It gets new keys from the secondary, which the primary must adopt. */
    rig_reset(rig_index("mem1"));
    rig_run_for(ZF_SECOND);
    read_without_pause("host1", "r1", 20 * ZF_MILLISECOND);
    read_without_pause("host2", "r0", 20 * ZF_MILLISECOND);

    uint32_t key = zf_manager_region(manager_of(SECONDARY), 1).rw_rkey;
    rig_set_link("sw0.2", true);
    rig_run_for(300 * ZF_MILLISECOND);
    check_in_charge(PRIMARY);
    ck_assert_uint_eq(zf_manager_region(rig.manager, 1).rw_rkey, key);
}

ZF_TEST(a_memory_that_both_reach_joins_the_two_sides_under_the_primary)
{
    bring_up_pair(edited(two_racks, "links: [", "links: [[sw1.3, mem0.1], "));
    rig_set_link("sw0.2", false);
    rig_run_for(3 * ZF_SECOND);
    for (unsigned i = 0; i < 20; i++) {
        rig_run_for(500 * ZF_MILLISECOND);
        ck_assert(names(rig_index("mem0"), PRIMARY) && names(rig_index("mem1"), PRIMARY));
        read_without_pause("host2", "r0", 1);
    }
    rig_set_link("sw0.2", true);
    rig_run_for(ZF_SECOND);
    check_in_charge(PRIMARY);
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

    bring_up_pair(two_racks);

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
    check_in_charge(PRIMARY);
}

/* With every link up, and no word to either manager. */
ZF_TEST_LOOP(a_blackout_of_control_packets_ends_with_one_manager, 4)
{
    bring_up_pair(two_racks);
    rig.loss = 100;
    rig_run_for((uint64_t)(600 + 900 * _i) * ZF_MILLISECOND);
    ck_assert_uint_gt(status_of(SECONDARY).takeovers, 0);
    rig.loss = 0;
    rig_run_for(5 * ZF_SECOND);
    check_in_charge(PRIMARY);
}

static void cause_fault(uint64_t *seed)
{
    uint32_t bridge = zf_random_below(seed, 3) ? PRIMARY : SECONDARY;

    switch (zf_random_below(seed, 6)) {
    case 0:
        set_power(bridge, false);
        break;
    case 1:
        set_power(bridge, false);
        set_power(bridge, true);
        break;
    case 2:
        rig_reset(2 + zf_random_below(seed, rig.topology->component_count - 2));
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
    unsigned takeovers = status_of(SECONDARY).takeovers;

    for (unsigned turns = zf_random_below(seed, 3) * 60; turns > 0; turns--)
        if (status_of(SECONDARY).takeovers == takeovers)
            rig_run_for(10 * ZF_MILLISECOND);
    rig_step(zf_random_below(seed, 200));
}

ZF_TEST_LOOP(kills_partitions_and_heals_end_with_one_manager,
             getenv("ZFAB_TEST_SEEDS") ? strtol(getenv("ZFAB_TEST_SEEDS"), NULL, 10) : 8)
{
    uint64_t seed = _i;

    rig.loss = rig.duplication = 5;
    bring_up_pair(paired(rig_random_topology(500 + _i, 8 + _i % 8)));
    for (unsigned burst = 0; burst < 5; burst++) {
        for (unsigned faults = 1 + zf_random_below(&seed, 4); faults > 0; faults--) {
            cause_fault(&seed);
            wait_a_while(&seed);
        }

        uint32_t survivor = zf_random_below(&seed, 3) ? PRIMARY : SECONDARY;
        set_power(SECONDARY, true);
        set_power(PRIMARY, survivor == PRIMARY);
        repair_links();
        rig_run_for(10 * ZF_SECOND);
        check_in_charge(survivor);
    }
}
