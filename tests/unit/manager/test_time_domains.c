/* The manager's time domains, with the real clocks behind them. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/space/map.h"
#include "control/space/precision_time.h"
#include "tests/unit/manager/clocks.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/subnets.h"
#include "tests/unit/manager/tenants.h"

#define LAG 200000 /* of the alternate's source, in ns: following it at once would step back */
#define LAB "lab: {grandmaster: gtc, alternate: alt}"
#define SOON (3 * ZF_SECOND)

/* gtc - sw0 - sw1 - sw2 - alt, and sw3 from sw0 to sw2. The manager, fm, is on sw1. */
#define RING(more_components, more_links)                                                      \
    "components:\n" more_components "  fm: {kind: bridge, manager: primary}\n"                 \
    "  gtc: {kind: bridge}\n"                                                                  \
    "  alt: {kind: bridge, clock: {source_offset: -200us, drift: 9ppm}}\n"                     \
    "  sw0: {kind: switch, clock: {offset: 1s, drift: 100ppm}}\n"                              \
    "  sw1: {kind: switch, clock: {offset: -1s, drift: -100ppm}}\n"                            \
    "  sw2: {kind: switch, clock: {offset: 5ms, drift: 40ppm}}\n"                              \
    "  sw3: {kind: switch}\n"                                                                  \
    "  mem: {kind: memory, size: 1MiB, clock: {offset: -7ms, drift: -60ppm}}\n"                \
    "links: [[gtc.0, sw0.0], [sw0.1, sw1.0], [sw1.1, sw2.0], [sw2.1, alt.0], [fm.0, sw1.2],\n" \
    "  [sw0.2, sw3.0], [sw3.1, sw2.2], [mem.0, sw0.3]" more_links "]\n"

static const char ring[] = RING("", "");

#define assert_feed(name, feed) ck_assert_str_eq(clocks_feed(name), feed)

static void check_no_finding(enum zf_finding_kind kind)
{
    const char *text = clocks_finding(kind);

    ck_assert_msg(!text, "%s", text);
}

static void check_settled_on(int64_t ahead)
{
    clocks_run_for(SOON);
    clocks_check_all(ahead);
    check_no_finding(ZF_FINDING_TIME);
}

static const char *role_of(const char *name)
{
    return zf_keeper_role(zf_fabric_keeper(rig.fabric, rig_index(name), 0));
}

ZF_TEST(each_member_follows_its_neighbour_and_knows_the_way_to_the_alternate)
{
    clocks_bring_up(ring, LAB);
    clocks_check_all(0);
    rig_check_verified();
    ck_assert_str_eq(role_of("gtc"), "gtc");
    ck_assert_str_eq(role_of("sw3"), "btc");
    ck_assert_str_eq(role_of("mem"), "stc");
    assert_feed("alt", "sw2");
    assert_feed("sw2", "sw1");
    ck_assert_uint_eq(clocks_get("sw1", 0, ZF_PT_GTCCID), rig_status("gtc").cid);
    ck_assert_uint_eq(clocks_get("sw1", 0, ZF_PT_PTRspCID), rig_status("sw0").cid);
    ck_assert_uint_eq(clocks_get("sw1", 0, ZF_PT_AltPTRspCID), rig_status("sw2").cid);
    ck_assert_uint_eq(clocks_get("sw1", 0, ZF_PT_AltPTDIface), 1);
    ck_assert_uint_eq(clocks_get("mem", 0, ZF_PT_AltPTDIface), ZF_PT_NO_IFACE);
}

ZF_TEST(a_fabric_without_domains_has_no_clocks)
{
    rig_bring_up(ring);
    assert_feed("gtc", "off");
    ck_assert(!rig_get(rig_index("sw0"), rig_interface(rig_index("sw0"), 0),
                       ZF_IFACE_ICAP1Control_PrecisionTimeEnb));
}

/* By its power or its link; and with the manager to help, or with the manager lost too. */
ZF_TEST_LOOP(followers_move_to_the_alternate_and_back_without_a_step, 4)
{
    const char *on_gtc = "fm: {kind: bridge}\n  gtc: {kind: bridge, manager: primary}";
    const char *on_fm = "fm: {kind: bridge, manager: primary}\n  gtc: {kind: bridge}";
    const char *followers[] = {"fm", "alt", "sw0", "sw1", "sw2", "sw3", "mem"};

    clocks_bring_up(pair_edit(ring, on_fm, _i & 2 ? on_gtc : on_fm), LAB);
    _i & 1 ? rig_set_link("gtc.0", false) : pair_set_power(rig_index("gtc"), false);
    clocks_run_for(SOON);
    assert_feed("alt", "source");
    assert_feed("sw2", "alt");
    assert_feed("sw1", "sw2");
    for (size_t i = 0; i < ZF_COUNT(followers); i++)
        clocks_check(followers[i], -LAG);
    if (!(_i & 2)) {
        ck_assert_mentions(rig_logged("alt", "time-grandmaster"), "as its alternate");
        ck_assert_mentions(clocks_finding(ZF_FINDING_UNTIMED), "follow the alternate");
        check_no_finding(ZF_FINDING_TIME);
    }
    _i & 1 ? rig_set_link("gtc.0", true) : pair_set_power(rig_index("gtc"), true);
    check_settled_on(0);
    assert_feed("alt", "sw2");
}

ZF_TEST(a_lost_link_is_gone_round_and_the_grandmaster_kept)
{
    clocks_bring_up(ring, LAB);
    rig_set_link("sw0.1", false);
    check_settled_on(0);
    assert_feed("sw1", "sw2");
    assert_feed("sw2", "sw3");
    rig_set_link("sw0.1", true);
    check_settled_on(0);
    assert_feed("sw1", "sw0");
}

ZF_TEST(with_no_grandmaster_left_even_the_switches_on_the_way_hold_over)
{
    clocks_bring_up(ring, "lab: {grandmaster: gtc, members: [fm]}");
    assert_feed("sw1", "sw0");
    assert_feed("sw3", "off");
    pair_set_power(rig_index("gtc"), false);
    clocks_run_for(SOON);
    assert_feed("sw1", "none");
    assert_feed("fm", "none");
    ck_assert_mentions(rig_logged("gtc", "time-no-grandmaster"), "no other grandmaster");
    pair_set_power(rig_index("gtc"), true);
    check_settled_on(0);
}

ZF_TEST(a_switch_keeps_its_clock_for_a_member_that_is_away)
{
    clocks_bring_up(ring, "lab: {grandmaster: gtc, members: [mem]}");
    rig_set_link("mem.0", false);
    clocks_run_for(SOON);
    assert_feed("sw0", "gtc");
    rig_set_link("mem.0", true);
    check_settled_on(0);
}

ZF_TEST(a_member_whose_own_domain_is_late_takes_no_other_time_for_its_own)
{
    clocks_forget();
    rig_build(RING("", "") "time: {first: {grandmaster: gtc, members: [mem]},"
                           "second: {grandmaster: alt, members: [mem]}}");
    rig_set_link("gtc.0", false);
    rig_start_manager();
    clocks_run_for(SOON);
    assert_feed("mem", "off");
    ck_assert_uint_eq(clocks_get("mem", 1, ZF_PT_GTCCID), rig_status("alt").cid);
    check_no_finding(ZF_FINDING_TIME);
    rig_set_link("gtc.0", true);
    clocks_run_for(SOON);
    clocks_check("mem", 0);
    rig_check_verified();
}

/* With an alternate and without. Only the lost grandmaster had the second domain as its own. */
ZF_TEST_LOOP(a_domain_in_second_structures_outlasts_its_grandmaster, 2)
{
    clocks_bring_up(ring, _i ? "first: {grandmaster: fm, members: [mem, alt]},"
                               "second: {grandmaster: gtc, alternate: alt, members: [mem]}"
                             : "first: {grandmaster: fm, members: [mem]},"
                               "second: {grandmaster: gtc, members: [mem]}");
    uint64_t gtc = rig_status("gtc").cid;

    pair_set_power(rig_index("gtc"), false);
    clocks_run_for(SOON);
    check_no_finding(ZF_FINDING_TIME);
    rig_start_manager();
    clocks_run_for(SOON);
    check_no_finding(ZF_FINDING_TIME);
    ck_assert_uint_eq(clocks_get("mem", 1, ZF_PT_GTCCID), gtc);
    ck_assert(clocks_get("mem", 1, ZF_PT_PTCTL_PTReqEnb));
}

ZF_TEST(a_grandmaster_that_comes_late_takes_over_from_the_alternate)
{
    clocks_forget();
    rig_build(RING("", "") "time: {" LAB "}");
    rig_set_link("gtc.0", false);
    rig_start_manager();
    clocks_run_for(SOON); /* the alternate waits for it first */
    check_settled_on(-LAG);
    rig_set_link("gtc.0", true);
    check_settled_on(0);
}

ZF_TEST(two_domains_share_switches_and_stay_apart)
{
    const char *far = pair_edit(ring, "-200us", "37s");

    clocks_bring_up(far,
                    "utc: {grandmaster: gtc, members: [fm]},"
                    "tai: {grandmaster: alt, members: [mem], granularity: ps, interval: 50ms}");
    for (int round = 0; round < 2; round++) {
        clocks_check("fm", 0);
        clocks_check("mem", 37 * ZF_SECOND);
        rig_check_verified();
        clocks_forget();
        rig_set_link("sw1.1", false);
        rig_run_for(SOON);
    }
    ck_assert_uint_eq(clocks_get("sw0", 1, ZF_PT_GTCCID), rig_status("alt").cid);

    /* A domain that has lost its grandmaster does not take the other's time. */
    pair_set_power(rig_index("alt"), false);
    clocks_run_for(SOON);
    assert_feed("mem", "none");
    clocks_check("fm", 0);
    pair_set_power(rig_index("alt"), true);
    clocks_run_for(SOON);
    clocks_check("mem", 37 * ZF_SECOND);
}

ZF_TEST(apply_begins_changes_and_ends_domains)
{
    const char *grown = RING("  new: {kind: bridge, clock: {offset: 1s}}\n", ", [new.0, sw3.2]");

    clocks_bring_up(ring, "");
    clocks_apply(ring, LAB);
    check_settled_on(0);
    clocks_apply(grown, "lab: {grandmaster: alt, granularity: ps, interval: 60ms}");
    check_settled_on(-LAG);
    assert_feed("gtc", "sw0");
    clocks_apply(grown, "renamed: {grandmaster: alt}");
    check_settled_on(-LAG);

    /* Only a move to another domain lets a clock step again. */
    clocks_forget();
    clocks_apply(grown, "renamed: {grandmaster: alt}, own: {grandmaster: gtc, members: [mem]}");
    clocks_run_for(SOON);
    clocks_check("mem", 0);
    clocks_check("sw0", -LAG);
    rig_check_verified();

    clocks_apply(grown, "");
    assert_feed("sw0", "off");
    ck_assert(!clocks_get("sw0", 1, ZF_PT_PTCTL_PTReqEnb));
    rig_check_verified();
    ck_assert_mentions(rig_apply(pair_edit(grown, "drift: 40ppm", "drift: 4ppm")),
                       "the 'clock' of sw2 cannot change");
}

static uint8_t before[2][ZF_PT_BYTES];

static void check_registers_kept(void)
{
    for (size_t i = 0; i < ZF_COUNT(before); i++)
        ck_assert_mem_eq(zf_space_time_registers(rig_space(rig_index(i ? "sw0" : "sw2")), 0),
                         before[i], ZF_PT_BYTES);
}

ZF_TEST(a_standby_adopts_the_trees_even_with_the_grandmaster_gone)
{
    clocks_bring_up(RING("  fm2: {kind: bridge, manager: secondary}\n", ", [fm2.0, sw3.2]"), LAB);
    for (size_t i = 0; i < ZF_COUNT(before); i++)
        memcpy(before[i], zf_space_time_registers(rig_space(rig_index(i ? "sw0" : "sw2")), 0),
               ZF_PT_BYTES);
    rig.after_write = check_registers_kept;
    pair_set_power(PRIMARY, false);
    clocks_run_for(SOON);
    pair_check_in_charge(SECONDARY);
    check_settled_on(0);
    rig.after_write = NULL;

    /* The primary begins afresh, and so has never met the grandmaster. */
    pair_set_power(rig_index("gtc"), false);
    pair_set_power(PRIMARY, true);
    clocks_run_for(SOON);
    pair_check_in_charge(PRIMARY);
    check_settled_on(-LAG);
    ck_assert_uint_eq(clocks_get("fm", 0, ZF_PT_GTCCID), zf_field_get(before[0], ZF_PT_GTCCID));
}

ZF_TEST(partitions_pass_time_and_a_quarantine_stops_it)
{
    clocks_bring_up(tenants_file, "lab: {grandmaster: red, alternate: boss}");
    check_settled_on(0);
    tenants_order(ZF_ORDER_QUARANTINE, NULL, "red");
    tenants_order(ZF_ORDER_QUARANTINE, NULL, "blue");
    clocks_run_for(SOON);
    assert_feed("sw0", "boss");
    assert_feed("blue", "none");
    clocks_check("green-mem", 0);
    ck_assert_mentions(rig_logged("blue", "time-unserved"), "quarantined");
    check_no_finding(ZF_FINDING_TIME);
    tenants_order(ZF_ORDER_RELEASE, NULL, "red");
    tenants_order(ZF_ORDER_RELEASE, NULL, "blue");
    check_settled_on(0);
    assert_feed("sw0", "red");
}

/* Its two links would be the shortest way from sw0 to sw2. */
ZF_TEST(a_tenant_that_calls_itself_grandmaster_misleads_no_one)
{
    clocks_bring_up(RING("  rogue: {kind: bridge, clock: {source_offset: 1s}}\n",
                         ", [rogue.0, sw0.4], [rogue.1, sw2.3]") "partitions: {p: [rogue, mem]}",
                    LAB);
    rig_set(rig_index("rogue"), ZF_AT_PT, ZF_PT_PTCTL_PTReqEnb, 0);
    rig_set(rig_index("rogue"), ZF_AT_PT, ZF_PT_PTCTL_PTRspEnb, 1);
    rig_set(rig_index("rogue"), ZF_AT_PT, ZF_PT_PTCTL_PTGTCEnb, 1);
    clocks_forget();
    rig_run_for(SOON);
    ck_assert_mentions(clocks_finding(ZF_FINDING_TIME), "rogue has PTCTL.PTGTCEnb 1");
    rig_set_link("sw1.1", false);
    rig_run_for(SOON);
    clocks_check("sw0", 0);
    clocks_check("sw2", 0);
    assert_feed("sw2", "sw3");
}

ZF_TEST(a_switch_without_the_structure_is_reported_and_gone_round)
{
    clocks_forget();
    rig_build(RING("", "") "time: {" LAB "}");
    rig.odd.space = rig_space(rig_index("sw1"));
    rig.odd.lies[0] = (struct lie){0, ZF_CORE_CAP1_PrecisionTimeSup, 0};
    rig.odd.lies[1] = (struct lie){0, ZF_CORE_StructPTR11, 0};
    rig_start_manager();
    clocks_run_for(SOON);
    rig_check_all_ready();
    assert_feed("sw2", "sw3");
    clocks_check("alt", 0);
    ck_assert_mentions(rig_logged("sw1", "time-unserved"), "no Precision Time structure");
    ck_assert_mentions(rig_logged("fm", "time-unserved"), "no chain of switches");
    ck_assert_mentions(clocks_finding(ZF_FINDING_UNTIMED), "sw1 has no Precision Time structure");
    check_no_finding(ZF_FINDING_TIME);
}

static const struct {
    const char *component;
    zf_control_field field;
    uint64_t value;
    const char *words;
} faults[] = {
    {"mem", ZF_PT_PTCTL_PTReqEnb, 0, "mem is a member, but"},
    {"mem", ZF_PT_GTCCID, 99, "mem is a member, but"},
    {"mem", ZF_PT_PTRspCID, 99, "mem's PTRspCID names 99"},
    {"mem", ZF_PT_PTDIface, 7, "PTDIface is 7, which has no link"},
    {"mem", ZF_PT_PTDIface, ZF_PT_NO_IFACE, "though sw0 could be one"},
    {"mem", ZF_PT_PTRT, ZF_SECOND, "not the file's 'interval'"},
    {"mem", ZF_PT_PTCTL_PTDGranUnit, 1, "not the file's 'granularity'"},
    {"sw2", ZF_PT_PTCTL_PTRspEnb, 0, "is no responder"},
    {"alt", ZF_PT_PTCTL_PTGTCEnb, 0, "meant to give the time"},
    {"sw1", ZF_PT_AltPTRspCID, 99, "AltPTRspCID names 99"},
};

static void check_found_and_swept(const char *words)
{
    const char *text = clocks_finding(ZF_FINDING_TIME);

    ck_assert_mentions(text, words);
    zf_manager_sweep(rig.manager);
    rig_settle();
    rig_check_verified();
}

ZF_TEST(verify_finds_each_wrong_register_and_a_sweep_puts_it_right)
{
    rig_bring_up(RING("", "") "time: {" LAB "}");
    for (size_t i = 0; i < ZF_COUNT(faults); i++) {
        rig_set(rig_index(faults[i].component), ZF_AT_PT, faults[i].field, faults[i].value);
        check_found_and_swept(faults[i].words);
    }

    uint32_t sw1 = rig_index("sw1");
    rig_set(sw1, rig_interface(sw1, 2), ZF_IFACE_ICAP1Control_PrecisionTimeEnb, 0);
    check_found_and_swept("sw1.2 has ICAP1Control.PrecisionTimeEnb 0");
    rig_set(sw1, ZF_AT_PT, ZF_PT_PTDIface, 1);
    rig_set(sw1, ZF_AT_PT, ZF_PT_PTRspCID, rig_status("sw2").cid);
    check_found_and_swept("the responders lead back to it");
    rig_set(sw1, ZF_AT_PT + ZF_PT_BYTES, ZF_PT_PTCTL_PTGTCEnb, 1);
    check_found_and_swept("leads no domain of the file");
    rig_set(sw1, ZF_AT_PT, ZF_PT_AltPTDIface, ZF_PT_NO_IFACE);
    ck_assert_mentions(clocks_finding(ZF_FINDING_UNTIMED), "has no way to the alternate");
}

static void change_something(uint64_t *seed)
{
    uint32_t link = zf_random_below(seed, rig.topology->link_count);
    uint32_t component = zf_random_below(seed, rig.topology->component_count);
    struct zf_link_settings settings = *zf_fabric_link_settings(rig.fabric, link);
    unsigned kind = zf_random_below(seed, 8);

    if (kind == 0) {
        rig_start_manager();
    } else if (kind == 1 && component != rig.topology->primary) {
        rig_reset(component);
        clocks_forget();
    } else {
        settings.disabled = !settings.disabled;
        zf_fabric_change_link(rig.fabric, link, &settings, rig.now);
    }
}

/* Chains of endpoints, and subnets. Both grandmasters keep the host's time. */
ZF_TEST_LOOP(the_trees_are_right_after_each_of_many_faults, 4)
{
    const char *offset = getenv("ZFAB_TEST_SEED");
    uint64_t seed = _i + 4 * (offset ? strtoull(offset, NULL, 0) : 0);
    const char *shape =
        _i % 2 ? rig_subnets_topology(seed, "shortest") : rig_chained_topology(seed, 14);
    struct zf_topology *topology =
        zf_topology_parse(shape, strlen(shape), "f", &(struct zf_error){0});
    char *domains = zf_format("lab: {grandmaster: %s, alternate: %s}",
                              topology->components[topology->component_count - 1].name,
                              topology->components[topology->primary].name);

    zf_topology_free(topology);
    clocks_bring_up(shape, domains);
    free(domains);
    clocks_check_all(0);
    for (unsigned i = 0; i < 12; i++) {
        change_something(&seed);
        rig_settle();
        clocks_run_for(100 * ZF_MILLISECOND);
        check_no_finding(ZF_FINDING_TIME);
    }
    check_settled_on(0);
}
