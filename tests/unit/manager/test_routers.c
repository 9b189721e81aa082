/* A router between subnets 1 and 2, programmed by the real manager. */
#include "base/random.h"
#include "control/layout/packed.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/talkers.h"
#include "tests/unit/manager/tenants.h"

#define POOL "pool: {memory: mem2, size: 1MiB, read-write: [host2, far]}, "
#define WINDOW "window: {memory: gate, size: 512KiB, presents: pool, read-write: [host1]}, "
#define DIRECT "direct: {memory: mem2, size: 4KiB, read-write: [host1]}, "
#define ROUTER "gate: {kind: router, subnet: 1, far_side: far}, far: {kind: router, subnet: 2},"
#define ROUTER_LINKS "[sw1.2, gate.0], [gate.1, far.1], [far.0, sw2.0],"
/* Longer than the way through the router, which shortest paths would otherwise take. */
#define DETOUR \
    "a: {kind: switch, subnet: 1}, b: {kind: switch, subnet: 2}, c: {kind: switch, subnet: 2},"
#define DETOUR_LINKS "[sw1.3, a.0], [a.1, b.0], [b.1, c.0], [c.1, sw2.3],"

static const char *file(const char *components, const char *links, const char *regions)
{
    static char text[4096];

    snprintf(text, sizeof(text),
             "fabric: f\ncomponents: {%s host0: {kind: bridge, subnet: 1, manager: primary},\n"
             "  host1: {kind: bridge, subnet: 1}, sw1: {kind: switch, subnet: 1, interfaces: 8},\n"
             "  host2: {kind: bridge, subnet: 2}, sw2: {kind: switch, subnet: 2, interfaces: 8},\n"
             "  mem2: {kind: memory, subnet: 2, size: 8MiB}}\n"
             "links: [%s [host0.0, sw1.0], [host1.0, sw1.1], [sw2.1, host2.0], [sw2.2, mem2.0]]\n"
             "regions: {%s}\n",
             components, links, regions);
    return text;
}

static const char *fabric(bool with_detour)
{
    return with_detour ? file(ROUTER DETOUR, ROUTER_LINKS DETOUR_LINKS, POOL WINDOW DIRECT)
                       : file(ROUTER, ROUTER_LINKS, POOL WINDOW);
}

static unsigned transfer(const char *bridge, enum zf_host_op op, const char *region, uint64_t *word)
{
    return rig_transfer(rig_index(bridge), op, region, 4092, word, sizeof(*word)).status;
}

/* What one bridge writes to its region, another reads from its own. */
static void check_same(const char *writer, const char *written, const char *reader,
                       const char *read)
{
    uint64_t sent = zf_random_next(&rig.random), got = 0;

    ck_assert_uint_eq(transfer(writer, ZF_HOST_WRITE, written, &sent), ZF_HOST_OK);
    ck_assert_uint_eq(transfer(reader, ZF_HOST_READ, read, &got), ZF_HOST_OK);
    ck_assert_uint_eq(got, sent);
}

static void check_works(void)
{
    rig_settle();
    rig_check_all_ready();
    check_same("host1", "window", "host2", "pool");
    check_same("host2", "pool", "host1", "window");
    rig_check_verified();
}

static void apply(const char *topology)
{
    const char *refusal = rig_apply(topology);

    ck_assert_msg(!refusal, "%s", refusal);
}

static void check_direct(void)
{
    uint64_t word;

    ck_assert_uint_eq(rig_transfer(rig_index("host1"), ZF_HOST_READ, "direct", 0, &word, 8).status,
                      ZF_HOST_OK);
}

ZF_TEST_LOOP(it_comes_up_with_or_without_another_way_between_the_subnets, 4)
{
    rig_build(fabric(_i % 2));
    rig.loss = rig.duplication = _i < 2 ? 0 : 10;
    rig_start_manager();
    check_works();
    ck_assert_uint_eq(rig_region("window").cid, rig_status("gate").cid);
    ck_assert_uint_ne(rig_region("window").rw_rkey, rig_region("pool").rw_rkey);
    ck_assert(rig_status("gate").transit == !(_i % 2));
    if (_i % 2)
        check_direct();
}

ZF_TEST(the_manager_goes_through_the_router_only_while_there_is_no_other_way)
{
    rig_bring_up(fabric(true));
    rig_set_link("a.1", false);
    rig_settle();
    rig_check_all_ready();
    ck_assert(rig_status("gate").transit && rig_status("far").transit);
    check_same("host1", "window", "host2", "pool");
    rig_set_link("a.1", true);
    check_works();
    check_direct();
    ck_assert(!rig_status("gate").transit);
}

ZF_TEST_LOOP(it_is_repaired_after_a_reset_of_either_side_or_of_the_memory, 6)
{
    static const char *const victims[] = {"gate", "far", "mem2"};

    rig_bring_up(fabric(_i / 3));

    struct zf_region_status before = rig_region("window");
    rig_reset(rig_index(victims[_i % 3]));
    check_works();
    ck_assert_uint_eq(rig_region("window").address, before.address);
    /* Only the near side holds the keys that near requesters use. */
    ck_assert((rig_region("window").rw_rkey != before.rw_rkey) == (_i % 3 == 0));
}

static void check_window_is_open(void)
{
    uint32_t gate = rig_index("gate");

    ck_assert(rig_get(gate, rig_find(gate, ZF_TR_TYPE), ZF_TR_TRControl_TREnb));
    ck_assert_uint_eq(zf_space_mapped_bytes(rig_space(gate)), 512 * ZF_KIB);
}

ZF_TEST(a_manager_that_restarts_keeps_the_keys_and_never_closes_the_window)
{
    rig_bring_up(fabric(false));

    uint32_t key = rig_region("window").rw_rkey;
    rig.after_write = check_window_is_open;
    rig_start_manager();
    check_works();
    ck_assert_uint_eq(rig_region("window").rw_rkey, key);
}

/* After an `apply`, a fresh start gives the far side other addresses than the near side holds. */
ZF_TEST(a_far_side_that_is_placed_afresh_is_followed_by_the_near_side)
{
    static const char more[] = "big: {memory: mem2, size: 2MiB, read-write: [far]}, " POOL WINDOW;

    rig_bring_up(fabric(false));
    apply(file(ROUTER, ROUTER_LINKS, more));
    check_works();

    uint64_t address = rig_region_address(rig_index("far"), "pool");
    rig_reset(rig_index("far"));
    rig_start_manager();
    check_works();
    ck_assert_uint_ne(rig_region_address(rig_index("far"), "pool"), address);
}

ZF_TEST(routers_and_their_regions_come_and_go_with_apply_and_erase_nothing)
{
    static const char pool[] = "pool: {memory: mem2, size: 1MiB, read-write: [host2]}";
    uint64_t word = 42;

    rig_bring_up(file(DETOUR, DETOUR_LINKS, pool));
    apply(fabric(true));
    check_works();
    apply(file(ROUTER DETOUR, ROUTER_LINKS DETOUR_LINKS,
               "twin: {memory: gate, size: 8KiB, presents: pool, read-only: [host0]},"
               "pool: {memory: mem2, size: 1MiB, read-write: [host2, far], rw_rkey: 0x77},"
               "window: {memory: gate, size: 1MiB, presents: pool, read-write: [host1]}"));
    check_works();
    check_same("host1", "window", "host0", "twin");
    ck_assert_uint_eq(transfer("host0", ZF_HOST_WRITE, "twin", &word), ZF_HOST_REFUSED);

    ck_assert_uint_eq(transfer("host1", ZF_HOST_WRITE, "window", &word), ZF_HOST_OK);
    apply(file(ROUTER DETOUR, ROUTER_LINKS DETOUR_LINKS, POOL));
    rig_settle();
    rig_check_verified();
    ck_assert_uint_eq(zf_space_mapped_bytes(rig_space(rig_index("gate"))), 0);
    apply(file(DETOUR, DETOUR_LINKS, pool));
    rig_settle();
    rig_check_verified();
    ck_assert_uint_eq(transfer("host2", ZF_HOST_READ, "pool", &word), ZF_HOST_OK);
    ck_assert_uint_eq(word, 42);
}

ZF_TEST(apply_refuses_to_rewire_a_router_or_to_redirect_a_region)
{
    rig_bring_up(fabric(false));
    ck_assert_mentions(
        rig_apply(file(ROUTER, "[sw1.2, gate.0], [gate.2, far.1], [far.0, sw2.0],", POOL WINDOW)),
        "the other side of router gate, and the link to it, cannot change");
    ck_assert_mentions(rig_apply(file(ROUTER, ROUTER_LINKS,
                                      POOL "other: {memory: mem2, size: 1MiB, read-only: [far]},"
                                           "window: {memory: gate, size: 4KiB, presents: other}")),
                       "region window cannot come to present another");
}

static const char *two_in_a_row(void)
{
    return file(ROUTER "gate2: {kind: router, subnet: 2, far_side: far2}, far2: {kind: router,"
                       " subnet: 3}, mem3: {kind: memory, subnet: 3, size: 1MiB},",
                ROUTER_LINKS "[sw2.4, gate2.0], [gate2.1, far2.1], [far2.0, mem3.0],",
                WINDOW "pool: {memory: gate2, size: 1MiB, presents: deep, read-write: [host2, "
                       "far]}, deep: {memory: mem3, size: 1MiB, read-write: [far2]}");
}

ZF_TEST_LOOP(a_write_that_has_passed_two_routers_dies_with_the_key_that_let_it_in, 4)
{
    static const enum zf_order_kind kinds[] = {ZF_ORDER_REVOKE_REGION, ZF_ORDER_ROTATE_REGION,
                                               ZF_ORDER_REVOKE_GRANT, ZF_ORDER_REVOKE_PARTITION};
    const uint64_t word = 1;

    rig_bring_up(pair_edit(
        two_in_a_row(), "regions:",
        "partitions: {a: [host1, gate], b: [far, host2, gate2], c: [far2, mem3]}\nregions:"));
    check_works();

    struct zf_request late = tenants_write_of("far2", "deep", &word);
    ck_assert(tenants_inject("far2", &late));
    tenants_order(kinds[_i], kinds[_i] == ZF_ORDER_REVOKE_PARTITION ? "a" : "window", "host1");
    ck_assert(!tenants_inject("far2", &late));
    check_same("host2", "pool", "host2", "pool");
    rig_check_verified();
}

ZF_TEST(a_revocation_waits_for_what_has_passed_where_the_far_keys_are_pinned)
{
    rig_bring_up(pair_edit(fabric(false), "pool: {", "pool: {rw_rkey: 0x77, "));

    uint64_t began = rig.now;
    uint32_t key = rig_region("pool").ro_rkey;
    tenants_order(ZF_ORDER_REVOKE_REGION, "window", NULL);
    ck_assert_uint_ge(rig.now - began, 100 * ZF_MILLISECOND);
    ck_assert_uint_eq(rig_region("pool").ro_rkey, key);
    check_works();
}

ZF_TEST(members_that_a_failure_leaves_on_one_side_keep_a_tree)
{
    const char *text =
        file("m0: {kind: bridge, subnet: 2}, m1: {kind: bridge, subnet: 1},"
             "m2: {kind: bridge, subnet: 1}," ROUTER DETOUR,
             "[m0.0, sw2.4], [m1.0, sw1.4], [m2.0, sw1.5]," ROUTER_LINKS DETOUR_LINKS, POOL WINDOW);

    rig_bring_up(pair_edit(text, "regions:", "multicast: {g: [m0, m1, m2]}\nregions:"));
    talkers_check("g");
    rig_set_link("a.1", false);
    rig_settle();
    for (uint32_t i = 0; i < 3; i++)
        ck_assert(zf_manager_group_seat(rig.manager, 0, i).reached == (i > 0));
    talkers_send(1);
    rig_run_for(ZF_MILLISECOND);
    ck_assert_uint_eq(talkers_hearers(), 1 << 2);
    rig_set_link("a.1", true);
    check_works();
    talkers_check("g");
}

/* The second faces the other way, and its near side is linked twice. */
ZF_TEST_LOOP(the_manager_changes_to_a_second_router_when_the_first_fails, 2)
{
    const char *text = file(
        ROUTER "back: {kind: router, subnet: 2, far_side: far1}, far1: {kind: router, subnet: 1},"
               "mem1: {kind: memory, subnet: 1, size: 1MiB},",
        ROUTER_LINKS "[sw2.4, back.0], [sw2.5, back.2], [back.1, far1.1], [far1.0, sw1.4],"
                     "[sw1.5, mem1.0],",
        POOL WINDOW "home: {memory: mem1, size: 8KiB, read-write: [host1, far1]},"
                    "away: {memory: back, size: 8KiB, presents: home, read-write: [host2]}");

    rig_bring_up(_i ? pair_edit(text, "links:", "routing: up-down\nlinks:") : text);
    check_works();
    ck_assert(rig_status("gate").transit != rig_status("far1").transit);
    for (unsigned turn = 0; turn < 2; turn++) {
        const char *end = rig_status("gate").transit ? "gate.1" : "far1.1";

        rig_set_link(end, false);
        check_works();
        check_same("host2", "away", "host1", "home");
        rig_set_link(end, true);
        check_works();
    }
}

ZF_TEST(a_standby_beyond_the_router_takes_over_and_repairs_it)
{
    rig_bring_up(pair_edit(fabric(false), "host2: {", "host2: {manager: secondary, "));
    rig_run_for(2 * ZF_SECOND);
    ck_assert_uint_eq(zf_fabric_active_bridge(rig.fabric), PRIMARY);
    pair_set_power(PRIMARY, false);
    rig_run_for(2 * ZF_SECOND);
    rig_settle();
    ck_assert_uint_eq(zf_fabric_active_bridge(rig.fabric), SECONDARY);
    check_same("host1", "window", "host2", "pool");
    rig_reset(rig_index("gate"));
    rig_settle();
    check_same("host1", "window", "host2", "pool");
}

ZF_TEST_LOOP(each_side_keeps_to_its_own_partition, 2)
{
    rig_bring_up(pair_edit(fabric(_i), "regions:",
                           _i ? "partitions: {a: [host1, gate], b: [far, host2, mem2], c: [host1, "
                                "mem2]}\nregions:"
                              : "partitions: {a: [host1, gate], b: [far, host2, mem2]}\nregions:"));
    check_works();
    rig_reset(rig_index("far"));
    rig_reset(rig_index("gate"));
    check_works();
}

ZF_TEST_LOOP(it_works_again_after_any_mix_of_cuts_and_resets, 4)
{
    static const char *const ends[] = {"gate.0", "gate.1", "far.0", "sw2.2", "a.1"};
    static const char *const victims[] = {"gate", "far", "mem2", "sw1", "sw2", "host1"};
    unsigned end_count = ZF_COUNT(ends) - !(_i % 2);

    rig_bring_up(fabric(_i % 2));
    rig.random = _i;
    rig.loss = rig.duplication = 3;
    for (unsigned round = 0; round < 4; round++) {
        for (unsigned fault = 0; fault < 6; fault++) {
            if (zf_random_below(&rig.random, 2))
                rig_reset(rig_index(victims[zf_random_below(&rig.random, ZF_COUNT(victims))]));
            else
                rig_set_link(ends[zf_random_below(&rig.random, end_count)], fault % 2);
            rig_step(zf_random_below(&rig.random, 200));
        }
        for (unsigned i = 0; i < end_count; i++)
            rig_set_link(ends[i], true);
        rig_run_for(3 * ZF_SECOND); /* what has failed is tried again by then */
        check_works();
    }
}

ZF_TEST_LOOP(verify_finds_a_side_that_is_off_and_a_page_that_leads_astray, 2)
{
    rig_bring_up(fabric(false));

    uint32_t side = rig_index(_i ? "gate" : "far");
    uint64_t ptes = rig_follow(side, rig_find(side, ZF_PAGE_GRID_TYPE), ZF_PAGE_GRID_PTEBasePTR);
    uint8_t grid[ZF_PAGE_GRID_BYTES];
    struct zf_packed_layout pte;

    zf_space_read(rig_space(side), rig_find(side, ZF_PAGE_GRID_TYPE), grid, sizeof(grid));
    ck_assert(zf_pte_layout(grid, &pte));
    /* All of them, so that the region is still in one piece. */
    for (uint64_t page = 0; _i && page < 8; page++)
        rig_set(side, ptes + page * pte.bytes, pte.fields[ZF_PACKED_ADDR], (page + 1) << 16);
    if (!_i)
        rig_set(side, rig_find(side, ZF_TR_TYPE), ZF_TR_TRControl_TREnb, 0);

    struct zf_verify_report *report = rig_verify(NULL, false);
    const struct zf_findings *found =
        &report->findings[_i ? ZF_FINDING_REGION : ZF_FINDING_REGISTER];
    ck_assert_uint_eq(found->count, 1);
    ck_assert_mentions(found->items[0]->text,
                       _i ? "leads offset 0x0 to 0x10000 of far" : "far translates nothing");
    zf_verify_report_free(report);
}

ZF_TEST_LOOP(a_file_that_misuses_a_router_is_refused_with_the_fix, 13)
{
    static const char *const cases[][3] = {
        {", far_side: far", "", "router 'gate' has only one side"},
        {"far_side: far", "far_side: sw2", "'sw2' cannot be the far side of 'gate'"},
        {"router, subnet: 2", "router, subnet: 1", "both sides of router 'gate' are in subnet 1"},
        {"[gate.1, far.1],", "", "add [gate.1, far.1]"},
        {"[gate.1, far.1],", "[gate.1, far.1], [gate.2, far.2],", "have two links between them"},
        {"presents: pool,", "", "add 'presents: REGION'"},
        {"pool: {", "pool: {presents: window, ", "only a router presents a region"},
        {"[host2, far]", "[host2], read-only: [far]", "list 'far' in that region's 'read-write'"},
        {"512KiB", "2MiB", "make it at most 1MiB"},
        {"[host2, far]", "[gate, far]", "'gate' is the near side of a router"},
        {"[host2, far]", "[host1, far]", "only a router joins 'host1' to region 'pool'"},
        {"read-write: [host1]", "read-write: [host2]", "works only within its own"},
        {"regions:", "multicast: {g: [host1, host2]}\nregions:", "it passes no multicast"},
    };
    const char *text = pair_edit(fabric(false), cases[_i][0], cases[_i][1]);
    struct zf_error error;

    ck_assert_ptr_null(zf_topology_parse(text, strlen(text), "f", &error));
    ck_assert_mentions(&error.text[0], cases[_i][2]);
}
