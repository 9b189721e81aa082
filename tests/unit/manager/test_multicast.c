/* Multicast groups on real tables and workers, with a program on each bridge. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/host_messages.h"
#include "base/random.h"
#include "control/manager/multicast.h"
#include "control/space/map.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/talkers.h"
#include "tests/unit/manager/verified.h"

enum {
    NEWS = 1 /* its MGID */
};

/* c0 to c3 are on a ring of switches. c4 hangs from c3, which has a switch within. */
static const char ring[] =
    "fabric: ring\n"
    "components:\n"
    "  c0: {kind: bridge, manager: primary}\n"
    "  c1: {kind: bridge}\n"
    "  c2: {kind: bridge}\n"
    "  c3: {kind: bridge}\n"
    "  c4: {kind: bridge}\n"
    "  s0: {kind: switch}\n"
    "  s1: {kind: switch, lprt: per-interface}\n"
    "  s2: {kind: switch}\n"
    "  s3: {kind: switch}\n"
    "links: [[c0.0, s0.0], [c1.0, s1.0], [c2.0, s2.40], [c3.0, s3.0], [c3.1, c4.0],\n"
    "        [s0.1, s1.2], [s1.1, s2.2], [s2.1, s3.2], [s3.1, s0.2]]\n"
    "multicast:\n"
    "  news: [c0, c1, c2]\n";

static uint32_t create(const char *name)
{
    struct zf_error error;
    uint32_t group = zf_manager_create_group(rig.manager, name, NULL, 0, &error);

    ck_assert_msg(group != ZF_GROUP_NONE, "%s", error.text);
    return group;
}

static void join(const char *group, const char *member)
{
    zf_manager_join(rig.manager, talkers_group(group), rig_index(member));
}

static void check(const char *group, const char *members)
{
    rig_settle();
    ck_assert_str_eq(talkers_members(group), members);
    talkers_check(group);
    rig_check_verified();
}

static void check_balance(void)
{
    struct zf_totals totals = zf_engine_totals(rig.engine);

    ck_assert_uint_eq(totals.originated, totals.consumed + totals.dropped);
}

static uint64_t drops_at(const char *component, unsigned iface, enum zf_drop reason)
{
    return zf_engine_drops(rig.engine,
                           zf_fabric_hosted(rig.fabric, rig_index(component))->first_iface + iface)
        .count[reason];
}

static void set_row(const char *component, unsigned mgid, uint32_t bits)
{
    rig_set(rig_index(component), ZF_AT_SWITCH, ZF_SWITCH_SwitchCAP1Control_MCPRTEnb, 1);
    rig_set(rig_index(component), ZF_AT_MCPRT + mgid * ZF_MCPRT_ENTRY_BYTES, ZF_MCPRT_ENTRY_EIM,
            bits);
}

static void set_entry(const char *component, zf_control_field field, uint64_t value)
{
    rig_set(rig_index(component), ZF_AT_MULTICAST, ZF_MULTICAST_Count, NEWS + 1);
    rig_set(rig_index(component), ZF_AT_MCAP + NEWS * ZF_GROUP_ENTRY_BYTES, field, value);
}

ZF_TEST(each_member_gets_one_copy_as_members_come_and_go)
{
    struct zf_error error;

    rig_bring_up(ring);
    check("news", "c0 c1 c2");
    ck_assert_uint_eq(zf_engine_totals(rig.engine).dropped, 0);
    join("news", "c4");
    check("news", "c0 c1 c2 c4");
    join("news", "c3");
    check("news", "c0 c1 c2 c3 c4");
    ck_assert(!zf_manager_may_leave(rig.manager, talkers_group("news"), rig_index("c1"), &error));
    ck_assert_mentions(error.text, "the file puts c1");
    zf_manager_leave(rig.manager, talkers_group("news"), rig_index("c4"));
    check("news", "c0 c1 c2 c3");
    ck_assert_ptr_null(
        rig_apply(pair_edit(ring, "[c0, c1, c2]", "{members: [c2, c4], mgid: 900}")));
    check("news", "c2 c3 c4");
    ck_assert_uint_eq(zf_manager_group(rig.manager, talkers_group("news")).mgid, 900);
    ck_assert_uint_eq(zf_engine_totals(rig.engine).dropped, 0);

    ck_assert_ptr_null(rig_apply(pair_edit(ring, "  news: [c0, c1, c2]\n", "")));
    rig_settle();
    rig_check_verified();
    ck_assert_uint_eq(zf_manager_group_count(rig.manager), 0);
    check_balance();
}

ZF_TEST(bridges_and_switches_refuse_what_is_not_the_groups)
{
    rig_bring_up(ring);
    talkers_start("news");
    ck_assert_uint_eq(talkers_status(3, ZF_HOST_SEND, NEWS, 8), ZF_HOST_NOT_IN_GROUP);
    ck_assert_uint_eq(talkers_status(3, ZF_HOST_LISTEN, NEWS, 65536), ZF_HOST_NOT_IN_GROUP);
    ck_assert_uint_eq(talkers_status(1, ZF_HOST_SEND, ZF_MGID_COUNT + NEWS, 8),
                      ZF_HOST_NOT_IN_GROUP);
    ck_assert_uint_eq(talkers_status(1, ZF_HOST_SEND, NEWS, ZF_GROUP_MESSAGE_MAX + 1),
                      ZF_HOST_INVALID);
    ck_assert_uint_eq(talkers_status(1, ZF_HOST_LISTEN, NEWS, 65536), ZF_HOST_INVALID);

    /* A bridge that makes itself a member gets no further than its switch. */
    set_entry("c3", ZF_GROUP_ENTRY_Member, 1);
    set_entry("c3", ZF_GROUP_ENTRY_EIM, 1);
    ck_assert_uint_eq(talkers_status(3, ZF_HOST_SEND, NEWS, 8), ZF_HOST_OPCODE_OFF);
    rig_set(3, ZF_AT_OPCODE_TABLE, ZF_OPCODE_TABLE_EnabledMulticastOpCodeSet_UnrelWriteMSG, 3);
    ck_assert_uint_eq(talkers_status(3, ZF_HOST_SEND, NEWS, 8), ZF_HOST_OK);
    ck_assert_uint_eq(drops_at("s3", 0, ZF_DROP_NOT_IN_GROUP), 1);

    rig_set(0, ZF_AT_PA, ZF_PA_PACAP1Control_AKeyEnb, 1);
    set_entry("c1", ZF_GROUP_ENTRY_AKey, 9);
    rig_set(rig_index("s2"), rig_interface(rig_index("s2"), 40), ZF_IFACE_EgressAKeyMask, 1);
    rig_set(rig_index("s2"), rig_interface(rig_index("s2"), 40),
            ZF_IFACE_IControl_IfaceAKeyValidationEnb, 1);
    talkers_status(1, ZF_HOST_SEND, NEWS, 8);
    ck_assert_uint_eq(drops_at("s2", 40, ZF_DROP_BAD_AKEY), 1);
    ck_assert_uint_eq(drops_at("c0", 0, ZF_DROP_BAD_AKEY), 1);
    rig_settle();
    check_balance();
}

ZF_TEST(a_listener_that_falls_behind_is_counted_and_holds_up_no_one)
{
    rig_bring_up(ring);
    talkers_start("news");
    for (unsigned i = 0; i < 20; i++)
        ck_assert_uint_eq(talkers_status(0, ZF_HOST_SEND, NEWS, ZF_GROUP_MESSAGE_MAX), ZF_HOST_OK);
    rig_settle();
    ck_assert_uint_gt(drops_at("c1", 0, ZF_DROP_LISTENER_FULL), 0);
    ck_assert_uint_eq(zf_engine_totals(rig.engine).dropped,
                      2 * drops_at("c1", 0, ZF_DROP_LISTENER_FULL));
    check_balance();
}

static void expect_finding(enum zf_finding_kind kind, const char *words)
{
    struct zf_verify_report *report = rig_verify(NULL, false);
    bool found = false;

    for (uint32_t i = 0; i < report->findings[kind].count; i++)
        found |= strstr(report->findings[kind].items[i]->text, words) != NULL;
    ck_assert_msg(found, "verify did not say '%s'", words);
    zf_verify_report_free(report);
}

static void close_the_ring(void)
{
    set_row("s0", NEWS, 7);
    set_row("s1", NEWS, 7);
    set_row("s2", NEWS, 6);
    set_row("s3", NEWS, 6);
}

ZF_TEST(verify_names_each_fault_in_the_tables)
{
    rig_bring_up(ring);
    set_row("s1", NEWS, 6);
    expect_finding(ZF_FINDING_MULTICAST, "news (MGID 1): its tree does not lead from c0 to c1");
    close_the_ring();
    expect_finding(ZF_FINDING_LOOP, "closes a loop");
    set_row("s3", NEWS, 1);
    expect_finding(ZF_FINDING_MULTICAST, "s3.0 sends copies to c3, which is not on its tree");
    set_entry("c3", ZF_GROUP_ENTRY_Member, 1);
    expect_finding(ZF_FINDING_MULTICAST, "c3's table makes it a member, which the file does not");
    set_entry("c2", ZF_GROUP_ENTRY_AKey, 5);
    expect_finding(ZF_FINDING_MULTICAST, "c2 has another Access Key");
    set_entry("c1", ZF_GROUP_ENTRY_Member, 0);
    expect_finding(ZF_FINDING_MULTICAST, "c1's table does not make it a member");
    set_row("s0", 77, 3);
    expect_finding(ZF_FINDING_MULTICAST, "MGID 77: the tables have it, but neither the file");

    rig_start_manager();
    check("news", "c0 c1 c2");
}

ZF_TEST(a_packet_in_looping_tables_runs_out_of_deadline)
{
    rig_bring_up(ring);
    talkers_start("news");
    close_the_ring();
    talkers_status(0, ZF_HOST_SEND, NEWS, 8);
    rig_settle();

    uint64_t expired = 0;
    for (unsigned i = 0; i < 4; i++)
        for (unsigned iface = 1; iface <= 2; iface++)
            expired +=
                drops_at(rig.topology->components[5 + i].name, iface, ZF_DROP_DEADLINE_EXPIRED);
    ck_assert_uint_eq(expired, 2);
    check_balance();
}

static void talk_through_a_repair(uint32_t sender, void (*upset)(void))
{
    talkers_start("news");
    for (unsigned i = 0; i < 2000; i++) {
        if (i == 300)
            upset();
        talkers_send(sender);
        rig_step(1);
        talkers_collect();
    }
    ck_assert(zf_manager_settled(rig.manager));
    ck_assert_uint_ne(
        rig_get(rig_index("s3"), ZF_AT_MCPRT + NEWS * ZF_MCPRT_ENTRY_BYTES, ZF_MCPRT_ENTRY_EIM), 0);
}

static void cut_s0_from_s1(void)
{
    rig_set_link("s0.1", false);
}

/* What is on its way from s1 to s2 would come back to c0 by s3. The manager has a quicker way. */
ZF_TEST(a_packet_on_a_slow_link_is_not_copied_again_by_the_new_tree)
{
    char *text = zf_strdup(
        pair_edit(ring, "links: [", "  x: {kind: switch}\nlinks: [[s0.3, x.0], [x.1, s1.3], "));

    rig_bring_up(pair_edit(text, "[s1.1, s2.2]", "{ends: [s1.1, s2.2], delay: 4ms}"));
    free(text);
    talk_through_a_repair(1, cut_s0_from_s1);
}

static void ignore_answer(ZF_UNUSED void *context, ZF_UNUSED const char *error)
{
}

static void put_s1_to_sleep(void)
{
    struct zf_error error;

    ck_assert(zf_manager_set_power(rig.manager, rig_index("s1"), ZF_CSTATE_LP, ignore_answer, NULL,
                                   rig.now, &error));
}

/* The manager first takes the tree away from it, while both ways round the ring still work. */
ZF_TEST(a_tree_leaves_a_switch_that_is_to_sleep_and_forms_no_loop)
{
    rig_bring_up(pair_edit(ring, "[c0, c1, c2]", "[c0, c2]"));
    talk_through_a_repair(0, put_s1_to_sleep);
}

static void make_by_commands(void)
{
    create("empty");
    create("chat");
    join("chat", "c2");
    join("chat", "c4");
    join("news", "c3");
    check("chat", "c2 c4");
}

static void check_commands_hold(void)
{
    check("chat", "c2 c4");
    check("news", "c0 c1 c2 c3");
    check("empty", "");
    ck_assert_uint_eq(zf_manager_group(rig.manager, talkers_group("chat")).mgid, 3);
}

ZF_TEST(what_commands_did_outlasts_resets_and_a_restart_of_the_manager)
{
    struct zf_error error;

    rig_bring_up(ring);
    make_by_commands();
    for (uint32_t i = 1; i < rig.topology->component_count; i++)
        rig_reset(i);
    check_commands_hold();
    rig_start_manager();
    check_commands_hold();

    /* A member that was away neither brings a deleted group back, nor stays in it. */
    rig_set_link("c4.0", false);
    rig_start_manager();
    rig_settle();
    ck_assert(zf_manager_delete_group(rig.manager, talkers_group("chat"), &error));
    rig_settle();
    rig_set_link("c4.0", true);
    check("news", "c0 c1 c2 c3");
    ck_assert_uint_eq(zf_manager_group_count(rig.manager), 2);
}

ZF_TEST(a_standby_takes_the_groups_over)
{
    pair_bring_up(pair_in_shape(ring));
    make_by_commands();
    pair_set_power(PRIMARY, false);
    rig_run_for(2 * ZF_SECOND);
    pair_check_in_charge(SECONDARY);
    check_commands_hold();
    pair_set_power(PRIMARY, true);
    rig_run_for(2 * ZF_SECOND);
    pair_check_in_charge(PRIMARY);
    check_commands_hold();
}

ZF_TEST(a_group_spans_subnets_and_its_packets_name_theirs)
{
    char *text = zf_strdup(pair_edit(ring, "c2: {kind: bridge", "c2: {subnet: 5, kind: bridge"));

    rig_bring_up(pair_edit(text, "s2: {kind: switch", "s2: {subnet: 5, kind: switch"));
    free(text);
    join("news", "c4");
    check("news", "c0 c1 c2 c4");
    rig_set_link("s1.1", false);
    check("news", "c0 c1 c2 c4");
    set_entry("c2", ZF_GROUP_ENTRY_Global, 0);
    talkers_status(2, ZF_HOST_SEND, NEWS, 8);
    ck_assert_uint_eq(drops_at("s3", 2, ZF_DROP_FOREIGN_SUBNET), 1);
}

ZF_TEST(groups_are_refused_past_the_limit_and_on_a_taken_mgid)
{
    struct zf_error error;
    char name[16];

    rig_bring_up(ring);
    ck_assert(zf_manager_create_group(rig.manager, "other", NULL, NEWS, &error) == ZF_GROUP_NONE);
    ck_assert_mentions(error.text, "'news' has MGID 1");
    for (unsigned i = 1; i < ZF_TOPOLOGY_MAX_GROUPS; i++) {
        snprintf(name, sizeof(name), "g%u", i);
        create(name);
    }
    ck_assert(zf_manager_create_group(rig.manager, "more", NULL, 0, &error) == ZF_GROUP_NONE);
    ck_assert_mentions(error.text, "1023 groups already");
    join(name, "c1");
    join(name, "c4");
    check(name, "c1 c4");
    ck_assert_mentions(rig_apply(pair_edit(ring, "  news:", "  more: [c0]\n  news:")),
                       "more than 1023");
    ck_assert_mentions(rig_apply(pair_edit(ring, "[c0, c1, c2]", "{members: [], mgid: 2}")),
                       "which g1 is using");
}

static void break_or_mend(uint64_t *seed)
{
    uint32_t component = 1 + zf_random_below(seed, rig.topology->component_count - 1);
    uint32_t link = zf_random_below(seed, rig.topology->link_count);
    struct zf_link_settings settings = *zf_fabric_link_settings(rig.fabric, link);
    bool is_off = zf_space_state(rig_space(component)) == ZF_CSTATE_DOWN;
    unsigned kind = zf_random_below(seed, 10);

    settings.disabled = !settings.disabled;
    if (kind == 0)
        rig_start_manager();
    else if (kind == 1 && !is_off)
        rig_reset(component);
    else if (kind == 2)
        pair_set_power(component, is_off);
    else
        zf_fabric_change_link(rig.fabric, link, &settings, rig.now);
}

static unsigned bridge_count;

/* Each bridge speaks at each state that the multicast tables pass through. */
static void send_from_all(void)
{
    for (unsigned i = 0; rig.manager->multicast->writing && i < bridge_count; i++)
        talkers_send(i);
}

ZF_TEST_LOOP(no_one_gets_a_message_twice_while_random_fabrics_break_and_mend, 4)
{
    const char *offset = getenv("ZFAB_TEST_SEED");
    uint64_t seed = _i + 4 * (offset ? strtoull(offset, NULL, 0) : 1);
    char *text = zf_format("%smulticast: {all: [c0, c1]}\n", rig_chained_topology(seed, 20));

    rig.loss = 3;
    rig_bring_up(text);
    free(text);
    while (rig.topology->components[bridge_count].kind == ZF_KIND_BRIDGE)
        zf_manager_join(rig.manager, talkers_group("all"), bridge_count++);
    rig_settle();
    talkers_check("all");
    for (unsigned i = 0; i < 20; i++) {
        rig.after_write = send_from_all;
        break_or_mend(&seed);
        rig_step(zf_random_below(&seed, 200));
        break_or_mend(&seed);
        rig_run_for(3 * ZF_SECOND); /* for members that failed to be tried again */
        rig_settle();
        rig.after_write = NULL;
        talkers_check("all");
        rig_check_verified();
    }
}
