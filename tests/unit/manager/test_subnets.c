/* Several subnets: their IDs, what crosses between them, and their repair. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/layout/identity.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/subnets.h"

/* Subnet 7 is a line of three switches, with a link from each end to the manager's subnet. */
static const char two_subnets[] =
    "fabric: two\n"
    "components:\n"
    "  host0: {kind: bridge, manager: primary}\n"
    "  a0: {kind: switch}\n"
    "  a1: {kind: switch}\n"
    "  mem0: {kind: memory, size: 1MiB}\n"
    "  host1: {kind: bridge, subnet: 7}\n"
    "  b0: {kind: switch, subnet: 7}\n"
    "  b1: {kind: switch, subnet: 7, lprt: per-interface}\n"
    "  mem1: {kind: memory, subnet: 7, size: 1MiB}\n"
    "  b2: {kind: switch, subnet: 7}\n"
    "links: [[host0.0, a0.0], [a0.1, a1.0], [a1.1, mem0.0], [a0.2, b0.0], [a1.2, b2.0],\n"
    "        [b0.1, b1.0], [b1.1, b2.1], [b1.2, host1.0], [b1.3, mem1.0]]\n"
    "regions:\n"
    "  here: {memory: mem0, size: 64KiB, read-write: [host0, host1]}\n"
    "  there: {memory: mem1, size: 64KiB, read-write: [host0], read-only: [host1]}\n";

static void bring_up(const char *topology)
{
    rig_bring_up(topology);
    rig_check_verified();
    rig_check_traffic();
}

static struct zf_host_completion write_from(const char *bridge, const char *region)
{
    static uint8_t bytes[4096];

    return rig_transfer(rig_index(bridge), ZF_HOST_WRITE, region, 0, bytes, sizeof(bytes));
}

static uint64_t drops_at(const char *name, enum zf_drop reason)
{
    uint32_t component = rig_index(name);
    uint64_t count = 0;

    for (uint32_t i = 0; i < rig.topology->components[component].interfaces; i++)
        count +=
            zf_engine_drops(rig.engine, zf_fabric_hosted(rig.fabric, component)->first_iface + i)
                .count[reason];
    return count;
}

static uint64_t mprt_row(const char *name, unsigned number, unsigned sid)
{
    uint32_t component = rig_index(name);

    return rig_follow(component, rig_interface(component, number), ZF_IFACE_MPRTPTR) +
           sid * ZF_ROUTES_MAX * ZF_ROUTE_ENTRY_BYTES;
}

static void expect_finding(enum zf_finding_kind kind, const char *words)
{
    struct zf_verify_report *report = rig_verify(NULL, false);

    ck_assert_uint_gt(report->findings[kind].count, 0);
    ck_assert_mentions(report->findings[kind].items[0]->text, words);
    zf_verify_report_free(report);
}

ZF_TEST(the_same_cids_serve_in_two_subnets)
{
    bring_up(two_subnets);
    ck_assert_uint_eq(zf_space_gcid(rig_space(rig_index("host0"))), zf_gcid(0, 1));
    ck_assert_uint_eq(zf_space_gcid(rig_space(rig_index("host1"))), zf_gcid(7, 1));
    ck_assert_uint_eq(rig_status("mem0").cid, rig_status("mem1").cid);
    ck_assert_uint_eq(rig_get(rig_index("mem1"), 0, ZF_CORE_CAP2Control_PFMSIDValid), 1);
    ck_assert_uint_eq(rig_get(rig_index("a0"), rig_interface(rig_index("a0"), 2), ZF_IFACE_PeerSID),
                      7);
    ck_assert_int_eq(write_from("host1", "there").reason, ZF_REASON_INV_ACC_PERM);
}

/* Each has CID 1, and numbers its requests from 0. */
ZF_TEST(a_memory_tells_apart_two_requesters_with_one_cid)
{
    rig_bring_up(two_subnets);
    for (uint64_t round = 0; round < 4; round++) {
        uint64_t back = UINT64_MAX;

        rig_transfer(rig_index(round % 2 ? "host0" : "host1"), ZF_HOST_WRITE, "here", 0, &round, 8);
        rig_transfer(rig_index(round % 2 ? "host1" : "host0"), ZF_HOST_READ, "here", 0, &back, 8);
        ck_assert_uint_eq(back, round);
    }

    uint32_t memory = rig_index("mem0");
    uint64_t msap = rig_follow(memory, rig_find(memory, ZF_PA_TYPE), ZF_PA_MSAPPTR);
    rig_set(memory, msap + (uint64_t)zf_gcid(7, 1) * ZF_SSAP_ENTRY_BYTES, ZF_SSAP_ENTRY_ACRSP,
            ZF_AC_NO_ACCESS);
    ck_assert_int_eq(write_from("host1", "here").status, ZF_HOST_REFUSED);
    ck_assert_int_eq(write_from("host0", "here").status, ZF_HOST_OK);
    expect_finding(ZF_FINDING_REGISTER, "the MSAP row of mem0 for host1 (CID 7:1, at");
}

ZF_TEST(the_managers_cid_has_no_authority_from_another_subnet)
{
    struct zf_control_request request = {.header = {.ocl = ZF_OCL_CONTROL, .opcode = ZF_OP_WRITE},
                                         .address = ZF_FIELD_BYTE(ZF_CORE_CCTO),
                                         .size = 2,
                                         .payload = (uint8_t[2]){0}};
    struct zf_space_response response;
    uint8_t packet[ZF_PACKET_MAX];

    rig_bring_up(two_subnets);
    memcpy(request.mgr_uuid, rig.topology->mgr_uuid, ZF_UUID_SIZE);
    for (unsigned i = 0; i < 4; i++) {
        struct zf_space *space = rig_space(rig_index(i / 2 ? "mem0" : "mem1"));

        zf_header_address(&request.header, zf_gcid(i % 2 ? 7 : 0, 1), zf_space_gcid(space));
        ck_assert_int_eq(zf_space_execute(space, 0, packet,
                                          zf_control_build_request(packet, &request), rig.now,
                                          &response),
                         i % 2 ? ZF_DROP_NOT_THE_MANAGER : ZF_DROP_NONE);
    }
}

ZF_TEST(a_packet_without_sids_dies_at_the_border)
{
    rig_bring_up(two_subnets);
    rig_set(rig_index("a0"), rig_lprt_row(rig_index("a0"), 0, rig_status("mem0").cid),
            ZF_ROUTE_ENTRY_EI, 2);
    ck_assert_int_eq(write_from("host0", "here").status, ZF_HOST_TIMED_OUT);
    ck_assert_uint_gt(drops_at("b0", ZF_DROP_FOREIGN_SUBNET), 0);
    expect_finding(ZF_FINDING_ROUTE, "leads by a0.2 to b0, which is in another subnet");
}

ZF_TEST(a_partition_spans_subnets)
{
    char *text = zf_format("%spartitions: {red: [host0, host1, mem0, mem1]}\n", two_subnets);

    bring_up(text);
    free(text);

    uint32_t memory = rig_index("mem0");
    uint64_t entry = rig_follow(memory, rig_find(memory, ZF_PA_TYPE), ZF_PA_MSAPPTR) +
                     (uint64_t)zf_gcid(7, 1) * ZF_SSAP_ENTRY_BYTES;
    ck_assert_uint_ne(rig_get(memory, entry, ZF_SSAP_ENTRY_AKey), 0);
    rig_set_link("a1.2", false);
    rig_settle();
    rig_check_subnets();
    rig_set(memory, entry, ZF_SSAP_ENTRY_AKey, 0);
    ck_assert_int_ne(write_from("host1", "here").status, ZF_HOST_OK);
    ck_assert_uint_gt(drops_at("mem0", ZF_DROP_BAD_AKEY), 0);
    ck_assert_int_eq(write_from("host0", "here").status, ZF_HOST_OK);
}

ZF_TEST(verify_finds_faults_in_mprts)
{
    rig_bring_up(two_subnets);
    rig_set(rig_index("a1"), mprt_row("a1", 1, 7), ZF_ROUTE_ENTRY_V, 0);
    expect_finding(ZF_FINDING_ROUTE, "the MPRT row of a1 for subnet 7");
    rig_set(rig_index("a1"), mprt_row("a1", 1, 7), ZF_CONTROL_FIELD(0, 32), 1U << 8);
    rig_set(rig_index("b1"), mprt_row("b1", 0, 0), ZF_ROUTE_ENTRY_EI, 0);
    rig_set(rig_index("b2"), mprt_row("b2", 0, 0), ZF_ROUTE_ENTRY_EI, 1);
    rig_set(rig_index("b1"), mprt_row("b1", 1, 0), ZF_ROUTE_ENTRY_EI, 1);
    expect_finding(ZF_FINDING_LOOP, "for subnet 0");
}

ZF_TEST(either_link_between_the_subnets_will_do)
{
    static const char *const ends[] = {"a0.2", "a1.2"};

    bring_up(two_subnets);
    rig.after_write = rig_check_mprts_loop_free;
    for (unsigned i = 0; i < 4; i++) {
        rig_set_link(ends[i / 2], i % 2);
        rig_settle();
        rig_check_all_ready();
        rig_check_subnets();
    }
    rig_set_link("a0.2", false);
    rig_set_link("a1.2", false);
    rig_settle();
    rig_check_all_ready();
    ck_assert_int_eq(write_from("host0", "there").status, ZF_HOST_NO_ROUTE);
}

ZF_TEST(the_larger_part_of_a_split_subnet_is_kept_until_it_heals)
{
    uint64_t word = 0x5ab, back = 0;

    bring_up(two_subnets);
    rig_transfer(rig_index("host0"), ZF_HOST_WRITE, "there", 0, &word, 8);
    rig.after_write = rig_check_mprts_loop_free;
    rig_set_link("b0.1", false);
    rig_settle();
    ck_assert_mentions(rig_status("b0").error, "subnet 7 is split: b0 is in it");
    expect_finding(ZF_FINDING_CUT_OFF, "b0 is cut off: subnet 7 is split");
    rig_transfer(rig_index("host0"), ZF_HOST_READ, "there", 0, &back, 8);
    ck_assert_uint_eq(back, word);
    rig_check_subnets();
    rig_set_link("b0.1", true);
    rig_settle();
    rig_check_all_ready();
    rig_check_subnets();
}

ZF_TEST(endpoints_may_each_be_a_subnet_and_may_join_subnets)
{
    bring_up("components:\n"
             "  host0: {kind: bridge, manager: primary, subnet: 9}\n"
             "  sw0: {kind: switch}\n"
             "  mem0: {kind: memory, size: 1MiB, subnet: 65535}\n"
             "  mem1: {kind: memory, size: 1MiB, subnet: 2}\n"
             "  mem2: {kind: memory, size: 1MiB, subnet: 2}\n"
             "links: [[host0.0, sw0.0], [sw0.1, mem0.0], [sw0.2, mem1.0], [mem1.1, mem2.0]]\n"
             "regions:\n"
             "  a: {memory: mem0, size: 4KiB, read-write: [host0]}\n"
             "  b: {memory: mem2, size: 4KiB, read-write: [host0]}\n");
}

ZF_TEST(apply_adds_and_removes_a_subnet_and_moves_a_component_in_two_steps)
{
#define WITH(components, links, regions)                                                     \
    "components: {host0: {kind: bridge, manager: primary}, sw0: {kind: switch, interfaces: " \
    "2}" components "}\nlinks: [[host0.0, sw0.0]" links "]\nregions: {" regions "}\n"
#define WITH_SUBNET(sid)                                                                        \
    WITH(", sw1: {kind: switch, subnet: " sid "}, mem: {kind: memory, size: 1MiB, subnet: " sid \
         "}",                                                                                   \
         ", [sw0.1, sw1.0], [sw1.1, mem.0]", "r: {memory: mem, size: 4KiB, read-write: [host0]}")
    static const char *const files[] = {WITH_SUBNET("3"), WITH("", "", ""), WITH_SUBNET("0"),
                                        WITH("", "", ""), WITH_SUBNET("4")};

    bring_up(WITH("", "", ""));
    for (size_t i = 0; i < ZF_COUNT(files); i++) {
        ck_assert_ptr_null(rig_apply(files[i]));
        rig_settle();
        rig_check_all_ready();
        rig_check_subnets();
        ck_assert(i == 0 || !rig_get(rig_index("sw0"), mprt_row("sw0", 0, 3), ZF_ROUTE_ENTRY_V));
    }
    ck_assert_mentions(rig_apply(WITH_SUBNET("5")), "'subnet' of");
}

static void expect_in_charge(uint32_t bridge)
{
    rig_run_for(3 * ZF_SECOND);
    rig.manager = pair_manager(bridge);
    rig_settle();
    ck_assert_ptr_eq(zf_fabric_manager(rig.fabric), rig.manager);
    rig_check_all_ready();
    rig_check_subnets();

    uint8_t core[ZF_CORE_BYTES];
    for (uint32_t i = 0; i < rig.topology->component_count; i++) {
        zf_space_read(rig_space(i), 0, core, sizeof(core));
        ck_assert(!zf_manager_component(rig.manager, i).found ||
                  zf_core_pfm(core) == zf_space_gcid(rig_space(bridge)));
    }
}

ZF_TEST(a_secondary_with_the_primarys_cid_takes_over_from_another_subnet)
{
    rig_bring_up(
        pair_edit(two_subnets, "bridge, subnet: 7", "bridge, subnet: 7, manager: secondary"));
    expect_in_charge(PRIMARY);
    ck_assert_uint_eq(pair_status(SECONDARY).takeovers, 0);
    pair_set_power(PRIMARY, false);
    expect_in_charge(SECONDARY);
    pair_set_power(PRIMARY, true);
    expect_in_charge(PRIMARY);
    ck_assert_int_eq(pair_status(SECONDARY).state, ZF_SEAT_STANDBY);
}

static void expect_stable_split(void)
{
    rig_run_for(20 * ZF_SECOND);

    unsigned takeovers = pair_status(SECONDARY).takeovers;
    for (unsigned i = 0; i < 70; i++) {
        rig_run_for(ZF_SECOND);
        ck_assert(pair_names(rig_index("b0"), PRIMARY) && pair_names(rig_index("b1"), PRIMARY));
    }
    ck_assert_uint_eq(pair_status(SECONDARY).takeovers, takeovers);
    ck_assert(pair_names(rig_index("a1"), SECONDARY));
    ck_assert_int_eq(write_from("host0", "far").status, ZF_HOST_OK);
}

/* The primary is in the other part, or in the subnet that reaches both. It may die meanwhile. */
ZF_TEST_LOOP(a_secondary_in_a_split_subnet_stops_taking_the_others, 4)
{
    char *text = zf_format(
        "components:\n"
        "  host0: {kind: bridge, manager: primary, subnet: %u}\n"
        "  host1: {kind: bridge, manager: secondary}\n"
        "  a0: {kind: switch}\n  a1: {kind: switch}\n"
        "  b0: {kind: switch, subnet: 1}\n  b1: {kind: switch, subnet: 1}\n"
        "  mem: {kind: memory, subnet: 1, size: 1MiB}\n"
        "links: [[host0.0, %s], [host1.0, a1.0], [a0.1, a1.1], [a0.2, b0.0], [a1.2, b1.0],\n"
        "        [b0.1, b1.1], [b1.2, mem.0]]\n"
        "regions: {far: {memory: mem, size: 4KiB, read-write: [host0, host1]}}\n",
        _i % 2, _i % 2 ? "b0.2" : "a0.0");

    rig_bring_up(text);
    free(text);
    expect_in_charge(PRIMARY);
    if (_i % 2)
        pair_set_power(PRIMARY, false);
    rig_set_link("a0.1", false);
    if (_i % 2)
        pair_set_power(PRIMARY, true);
    expect_stable_split();
    if (_i / 2)
        pair_set_power(PRIMARY, false);
    rig_set_link("a0.1", true);
    rig_run_for(10 * ZF_SECOND);
    expect_in_charge(_i / 2 ? SECONDARY : PRIMARY);
}

ZF_TEST(a_secondary_that_is_heard_only_from_outside_its_subnet_stands_by)
{
    rig_bring_up("components:\n"
                 "  host0: {kind: bridge, manager: primary}\n"
                 "  host1: {kind: bridge, manager: secondary}\n"
                 "  a0: {kind: switch}\n  b0: {kind: switch, subnet: 1}\n"
                 "links: [[host0.0, a0.0], [a0.1, host1.0], [a0.2, b0.0], [b0.1, host1.1]]\n");
    expect_in_charge(PRIMARY);
    rig_set_link("a0.1", false);
    rig_run_for(10 * ZF_SECOND);
    ck_assert_uint_eq(pair_status(SECONDARY).takeovers, 0);
    rig_set_link("a0.1", true);
    expect_in_charge(PRIMARY);
}

ZF_TEST_LOOP(routes_between_subnets_never_loop_while_links_come_and_go, 4)
{
    const char *offset = getenv("ZFAB_TEST_SEED");
    uint64_t seed = _i + 4 * (offset ? strtoull(offset, NULL, 0) : 0);

    bring_up(rig_subnets_topology(seed, _i % 2 ? "up-down" : "shortest"));
    rig.after_write = rig_check_mprts_loop_free;
    rig.loss = 5;
    for (unsigned i = 0; i < 10; i++) {
        uint32_t link = zf_random_below(&seed, rig.topology->link_count);
        struct zf_end_text end = zf_topology_end_text(rig.topology, rig.topology->links[link].ends);

        for (unsigned up = 0; up < 2; up++) {
            rig_set_link(end.text, up);
            rig_settle();
        }
        rig_check_all_ready();
    }
    rig_check_subnets();
}

/* Most are linked to nothing and only hold their CIDs, which keeps this quick. */
ZF_TEST(two_subnets_hold_more_than_4096_components)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    fputs("components:\n  host0: {kind: bridge, manager: primary}\n", out);
    for (unsigned i = 0; i < ZF_CID_COUNT; i++)
        fprintf(out, "  idle%u: {kind: memory, size: 4KiB, subnet: %u}\n", i, i % 2);
    fputs("  sw0: {kind: switch}\n  last: {kind: memory, size: 1MiB, subnet: 1}\n"
          "links: [[host0.0, sw0.0], [sw0.1, last.0]]\n"
          "regions: {r: {memory: last, size: 4KiB, read-write: [host0]}}\n",
          out);
    fclose(out);
    rig_bring_up(text);
    free(text);
    rig_check_traffic();
    ck_assert_uint_eq(zf_space_gcid(rig_space(rig_index("last"))),
                      zf_gcid(1, ZF_CID_COUNT / 2 + 1));
}
