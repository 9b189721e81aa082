/* Multipath, daisy chains, the engines, and the order in which routes change. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "base/text.h"
#include "dataplane/relay/decision.h"
#include "tests/unit/manager/rig.h"

static const char chain[] =
    "components:\n"
    "  host0: {kind: bridge, manager: primary}\n"
    "  sw0: {kind: switch}\n"
    "  mem0: {kind: memory, size: 1MiB}\n"
    "  mem1: {kind: memory, size: 1MiB}\n"
    "  mem2: {kind: memory, size: 1MiB}\n"
    "  twin: {kind: memory, size: 1MiB}\n"
    "links: [[host0.0, sw0.0], [host0.1, sw0.5], [sw0.1, mem0.0], [mem0.1, mem1.0],\n"
    "        [mem1.1, mem2.0], [mem2.1, sw0.2], [sw0.3, twin.0], [sw0.4, twin.1]]\n"
    "regions:\n"
    "  middle: {memory: mem1, size: 64KiB, read-write: [host0]}\n"
    "  both: {memory: twin, size: 64KiB, read-write: [host0]}\n";

static uint32_t iface_of(const char *end)
{
    struct zf_error error;
    uint32_t component;
    uint32_t number;

    ck_assert(zf_topology_find_interface(rig.topology, end, &component, &number, &error));
    return zf_fabric_hosted(rig.fabric, component)->first_iface + number;
}

static uint64_t data_sent(const char *end)
{
    struct zf_traffic traffic = zf_engine_traffic(rig.engine, iface_of(end));

    return traffic.tx[ZF_REQUESTS].bytes + traffic.tx[ZF_RESPONSES].bytes;
}

static void round_trips(const char *region, unsigned count)
{
    static uint8_t sent[65536], back[65536];

    while (count-- > 0) {
        zf_random_fill(&rig.random, sent, sizeof(sent));
        ck_assert(!rig_transfer(0, ZF_HOST_WRITE, region, 0, sent, sizeof(sent)).status);
        ck_assert(!rig_transfer(0, ZF_HOST_READ, region, 0, back, sizeof(back)).status);
        ck_assert_mem_eq(sent, back, sizeof(sent));
    }
}

static void expect_even_shares(const char *region, const char *one, const char *other)
{
    uint64_t before[] = {data_sent(one), data_sent(other)};

    round_trips(region, 16);

    uint64_t shares[] = {data_sent(one) - before[0], data_sent(other) - before[1]};
    ck_assert_uint_gt(shares[0] + shares[1], ZF_MIB);
    ck_assert_uint_lt(ZF_MAX(shares[0], shares[1]), 3 * ZF_MIN(shares[0], shares[1]));
}

ZF_TEST(one_transfer_spreads_over_equal_routes)
{
    rig_bring_up(rig_diamond);
    expect_even_shares("far", "sw0.2", "sw0.3");
    expect_even_shares("far", "sw3.0", "sw3.1");
}

ZF_TEST(it_spreads_over_a_dual_homed_endpoints_interfaces_and_both_ends_of_a_chain)
{
    rig_bring_up(chain);
    rig_check_routes();
    expect_even_shares("both", "host0.0", "host0.1");
    expect_even_shares("both", "twin.0", "twin.1");
    expect_even_shares("middle", "mem0.1", "mem2.0");
    expect_even_shares("middle", "mem1.0", "mem1.1");
    ck_assert(rig_status("mem0").transit);
    ck_assert(!rig_status("twin").transit && !rig_status("host0").transit);
}

ZF_TEST_LOOP(a_chain_outlasts_a_cut_anywhere, 4)
{
    static const char *const ends[] = {"mem0.0", "mem0.1", "mem1.1", "mem2.1"};

    rig_bring_up(chain);
    rig_set_link(ends[_i], false);
    round_trips("middle", 2);
    rig_settle();
    rig_check_all_ready();
    rig_check_routes();
}

ZF_TEST(a_dual_homed_endpoint_relays_only_while_nothing_else_joins_its_switches)
{
    rig_bring_up("components:\n"
                 "  host0: {kind: bridge, manager: primary}\n"
                 "  sw0: {kind: switch}\n"
                 "  sw1: {kind: switch}\n"
                 "  twin: {kind: memory, size: 1MiB}\n"
                 "  mem0: {kind: memory, size: 1MiB}\n"
                 "links: [[host0.0, sw0.0], [sw0.1, sw1.1], [sw0.2, twin.0], [sw1.2, twin.1],\n"
                 "        [sw1.0, mem0.0]]\n"
                 "regions: {far: {memory: mem0, size: 64KiB, read-write: [host0]}}\n");
    for (unsigned round = 0; round < 4; round++) {
        ck_assert_int_eq(rig_status("twin").transit, round % 2);
        round_trips("far", 1);
        rig_set_link("sw0.1", round % 2);
        rig_settle();
        rig_check_all_ready();
        rig_check_routes();
    }
}

/*
 * The next interface of a packet for `cid` that arrives at `iface`, by each route. ZF_NONE: none.
 */
static uint32_t onward(uint32_t iface, unsigned cid, unsigned column)
{
    const struct zf_iface *ifaces = zf_engine_worker(rig.engine, 0)->ifaces;
    const struct zf_relay_table *table = zf_iface_table(&ifaces[iface]);

    if (!table || !table->plain_ocls || table->settings.cid == cid)
        return ZF_NONE;

    uint16_t route = zf_routes_row(table->settings.lprt, cid) >> column * ZF_ROUTE_BITS;
    if (!route)
        return ZF_NONE;

    const struct zf_iface *egress = &ifaces[table->first_iface + zf_route_egress(route)];
    const struct zf_relay_table *exit = zf_iface_table(egress);
    return zf_iface_link(egress) && exit->settings.up ? zf_iface_link(egress)->peer : ZF_NONE;
}

static bool is_sent_to(uint32_t iface, unsigned cid)
{
    const struct zf_link *link = zf_iface_link(&zf_engine_worker(rig.engine, 0)->ifaces[iface]);

    for (unsigned column = 0; link && column < ZF_ROUTES_MAX; column++)
        if (onward(link->peer, cid, column) == iface)
            return true;
    return false;
}

enum visit {
    UNSEEN,
    ON_THE_WAY,
    DONE
};

/* Whether routes to any of the CIDs from `first` to `last`, in any mix, lead back to `iface`. */
static bool finds_cycle(uint8_t *visits, uint32_t iface, unsigned first, unsigned last)
{
    if (iface == ZF_NONE || visits[iface] != UNSEEN)
        return iface != ZF_NONE && visits[iface] == ON_THE_WAY;
    visits[iface] = ON_THE_WAY;
    for (unsigned cid = first; cid <= last; cid++) {
        if (!is_sent_to(iface, cid))
            continue;
        for (unsigned column = 0; column < ZF_ROUTES_MAX; column++)
            if (finds_cycle(visits, onward(iface, cid, column), first, last))
                return true;
    }
    visits[iface] = DONE;
    return false;
}

static bool has_cycle(unsigned first, unsigned last)
{
    uint32_t count = zf_engine_iface_count(rig.engine);
    uint8_t *visits = zf_alloc(count, 1);
    bool found = false;

    for (uint32_t iface = 0; !found && iface < count; iface++)
        found = finds_cycle(visits, iface, first, last);
    free(visits);
    return found;
}

static void expect_no_loop(void)
{
    for (unsigned cid = 1; cid <= rig.topology->component_count; cid++)
        if (has_cycle(cid, cid))
            ck_abort_msg("the routes to CID %u make a loop", cid);
}

static void build_with(const char *engine, const char *topology)
{
    char *text = zf_format("routing: %s\n%s", engine, topology);

    rig_bring_up(text);
    free(text);
}

ZF_TEST_LOOP(no_mix_of_old_and_new_rows_makes_a_loop, 6)
{
    uint64_t seed = 100 + _i;

    build_with(_i % 2 ? "up-down" : "shortest",
               _i < 2 ? rig_ring_topology(8) : rig_random_topology(seed, 20));
    rig.loss = 10;
    rig.after_write = expect_no_loop;
    for (unsigned round = 0; round < 12; round++) {
        uint32_t link = zf_random_below(&seed, rig.topology->link_count);

        zf_fabric_set_link(rig.fabric, link, false, rig.now);
        if (round % 3)
            rig_settle();
        else
            rig_step(zf_random_below(&seed, 60));
        zf_fabric_set_link(rig.fabric, link, true, rig.now);
        rig_step(zf_random_below(&seed, 60));
    }
    rig_settle();
    rig_check_all_ready();
    rig_check_traffic();
}

ZF_TEST(shortest_paths_round_a_ring_wait_on_each_other)
{
    build_with("shortest", rig_ring_topology(6));
    ck_assert(has_cycle(1, rig.topology->component_count));
}

ZF_TEST_LOOP(up_down_routes_never_do_and_reach_everything, 12)
{
    uint64_t seed = _i;

    build_with("up-down", _i ? rig_random_topology(seed, 40) : rig_ring_topology(6));
    for (unsigned round = 0; round < 3; round++) {
        ck_assert(!has_cycle(1, rig.topology->component_count));
        rig_check_traffic();
        zf_fabric_set_link(rig.fabric, zf_random_below(&seed, rig.topology->link_count), false,
                           rig.now);
        rig_settle();
        rig_check_all_ready();
    }
}

/* Whether every route to `cid` from `iface` gets there. */
static bool always_arrives(uint32_t iface, unsigned cid, uint32_t goal)
{
    bool any = iface == goal;

    for (unsigned column = 0; column < ZF_ROUTES_MAX; column++) {
        uint32_t next = onward(iface, cid, column);

        if (next != ZF_NONE && !always_arrives(next, cid, goal))
            return false;
        any |= next != ZF_NONE;
    }
    return any;
}

static void expect_a_way_there_and_back(void)
{
    ck_assert(always_arrives(iface_of("sw0.1"), rig_status("mem0").cid, iface_of("mem0.0")));
    ck_assert(always_arrives(iface_of("sw3.2"), rig_status("host1").cid, iface_of("host1.0")));
}

ZF_TEST_LOOP(no_traffic_is_sent_to_a_new_switch_before_it_is_ready, 8)
{
    rig_build(rig_diamond);
    rig_set_link("sw1.0", false);
    rig_set_link("sw1.1", false);
    rig_start_manager();
    rig_settle();
    rig.random = _i;
    rig.loss = 20;
    rig.after_write = expect_a_way_there_and_back;
    rig_set_link("sw1.0", true);
    rig_set_link("sw1.1", true);
    rig_settle();
    rig_check_routes();
}
