/* Multicast groups in partitions, and in enclosures. */
#include "control/manager/orders.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/talkers.h"
#include "tests/unit/manager/verified.h"

static const char tenants[] =
    "components:\n"
    "  boss: {kind: bridge, manager: primary}\n"
    "  red0: {kind: bridge}\n"
    "  red1: {kind: bridge}\n"
    "  both: {kind: bridge}\n"
    "  blue0: {kind: bridge}\n"
    "  s0: {kind: switch}\n"
    "  s1: {kind: switch}\n"
    "links: [[boss.0, s0.0], [red0.0, s0.1], [blue0.0, s0.2], [s0.3, s1.0], [red1.0, s1.1],\n"
    "        [both.0, s1.2]]\n"
    "partitions: {red: [red0, red1, both], blue: [blue0, both]}\n"
    "multicast: {reds: [red0, red1, both], blues: [both, blue0]}\n";

static bool answered;

static void note_answer(ZF_UNUSED void *context, const char *error)
{
    ck_assert_msg(!error, "%s", error);
    answered = true;
}

static void give(struct zf_order order)
{
    struct zf_error error;

    answered = false;
    ck_assert(zf_manager_order(rig.manager, order, note_answer, NULL, rig.now, &error));
}

static void check(void)
{
    rig_run_for(ZF_SECOND);
    rig_settle();
    talkers_check("blues");
    talkers_check("reds");
    rig_check_verified();
}

ZF_TEST(a_group_keeps_to_its_partition)
{
    struct zf_error error;
    const char *across = pair_edit(tenants, "[both, blue0]}", "[red0, blue0]}");

    ck_assert_ptr_null(zf_topology_parse(across, strlen(across), "file", &error));
    ck_assert_mentions(error.text, "a group cannot span partitions");

    rig_bring_up(tenants);
    check();
    ck_assert_str_eq(zf_manager_group(rig.manager, talkers_group("blues")).partition, "blue");

    uint32_t chat = zf_manager_create_group(rig.manager, "chat", "blue", 0, &error);
    zf_manager_join(rig.manager, chat, rig_index("both"));
    zf_manager_join(rig.manager, chat, rig_index("blue0"));
    rig_settle();
    rig_start_manager();
    check();
    talkers_check("chat");
    ck_assert_ptr_null(rig_apply(pair_edit(
        tenants, "[blue0, both]}\nmulticast: {reds: [red0, red1, both], blues: [both, blue0]}",
        "[blue0]}\nmulticast: {reds: [red0, red1, both], blues: [blue0]}")));
    check();
    ck_assert_str_eq(talkers_members("chat"), "blue0");
}

ZF_TEST(a_rotation_loses_no_message_and_a_quarantine_stops_them)
{
    rig_bring_up(tenants);
    talkers_start("reds");
    give((struct zf_order){ZF_ORDER_ROTATE_PARTITION, .partition = 0});
    for (unsigned i = 0; !answered; i++) {
        talkers_send(rig_index("red0"));
        rig_step(1);
        ck_assert_uint_eq(talkers_hearers(), 1 << rig_index("red1") | 1 << rig_index("both"));
        rig.now += i > 500 ? 10 * ZF_MILLISECOND : 0;
    }
    check();
    give((struct zf_order){ZF_ORDER_REVOKE_PARTITION, .partition = 0});
    check();
    give((struct zf_order){ZF_ORDER_QUARANTINE, .component = rig_index("red0")});
    check();
    ck_assert_uint_eq(talkers_status(rig_index("red0"), ZF_HOST_SEND, 1, 8), ZF_HOST_NO_ROUTE);
    give((struct zf_order){ZF_ORDER_RELEASE, .component = rig_index("red0")});
    check();
}

ZF_TEST(a_visible_bridge_of_an_enclosure_is_in_its_groups_while_it_is_merged)
{
    rig_build("components:\n"
              "  host0: {kind: bridge, manager: primary}\n"
              "  cpu: {kind: bridge, manager: local, visible: [esw]}\n"
              "  sw0: {kind: switch}\n"
              "  esw: {kind: switch}\n"
              "links: [[host0.0, sw0.0], [cpu.0, esw.0], [esw.1, sw0.1]]\n"
              "multicast: {news: [host0, cpu]}\n");
    rig_start_manager();
    for (unsigned turn = 0; turn < 3; turn++) {
        rig_set_link("esw.1", turn != 1);
        rig_run_for(10 * ZF_SECOND);
        ck_assert(zf_manager_group_seat(rig.manager, 0, 1).reached == (turn != 1));
        talkers_check("news");
    }
}
