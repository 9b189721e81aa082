/* Rotation, revocation and quarantine: under traffic, and through resets and changes of manager. */
#include <stdlib.h>

#include "base/alloc.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/tenants.h"

static const uint64_t value = 1;

/* So that packets with old keys are on their way whenever a key changes, and some are repeated. */
static void slow_down(double loss)
{
    for (uint32_t link = 0; link < rig.topology->link_count; link++) {
        struct zf_link_settings settings = *zf_fabric_link_settings(rig.fabric, link);

        settings.impairments.delay = 100 * ZF_MICROSECOND;
        settings.impairments.loss = loss;
        zf_fabric_change_link(rig.fabric, link, &settings, rig.now);
    }
}

static void start_loads(double loss)
{
    slow_down(loss);
    tenants_start_load("blue", "bulletin", ZF_HOST_WRITE);
    tenants_start_load("red", "bulletin", ZF_HOST_READ);
}

static void check_nothing_failed(void)
{
    ck_assert_uint_eq(tenants_stop_loads(), 0);
    ck_assert_uint_eq(tenants_drops("pool.0", ZF_DROP_BAD_RKEY), 0);
    ck_assert_uint_eq(tenants_drops("pool.0", ZF_DROP_BAD_AKEY), 0);
    rig_settle();
    rig_check_verified();
}

static void speed_up(void)
{
    for (uint32_t link = 0; link < rig.topology->link_count; link++)
        zf_fabric_change_link(rig.fabric, link, &(struct zf_link_settings){0}, rig.now);
}

ZF_TEST_LOOP(a_new_key_costs_no_transfer_and_the_old_is_dead, 3)
{
    static const enum zf_order_kind kinds[] = {ZF_ORDER_ROTATE_REGION, ZF_ORDER_ROTATE_PARTITION,
                                               ZF_ORDER_REVOKE_PARTITION};

    rig_bring_up(tenants_file);

    struct zf_request old = tenants_write_of("blue", "bulletin", &value);
    ck_assert(tenants_inject("blue", &old));
    start_loads(0.002);
    tenants_order(kinds[_i], _i ? "blues" : "bulletin", NULL);
    if (kinds[_i] != ZF_ORDER_REVOKE_PARTITION)
        ck_assert_uint_eq(tenants_drops("sw0.3", ZF_DROP_BAD_AKEY), 0);
    check_nothing_failed();
    speed_up();

    struct zf_request new = tenants_write_of("blue", "bulletin", &value);
    ck_assert(!tenants_inject("blue", &old));
    ck_assert(tenants_inject("blue", &new));
}

/* It would be refused if it were sent again with the key that it first had. */
ZF_TEST(a_request_that_is_lost_throughout_a_rotation_is_repeated_with_the_new_key)
{
    rig_bring_up(tenants_file);

    uint32_t sw0 = rig_index("sw0");
    tenants_start_load("red", "red-data", ZF_HOST_WRITE);
    rig_set(sw0, rig_interface(sw0, 2), ZF_IFACE_IngressAKeyMask, 1);
    tenants_order(ZF_ORDER_ROTATE_REGION, "red-data", NULL);
    rig_set(sw0, rig_interface(sw0, 2), ZF_IFACE_IngressAKeyMask, 1 | 1 << tenants_akey("reds"));
    ck_assert_uint_eq(tenants_stop_loads(), 0);
}

ZF_TEST(a_revoked_grant_is_dead_even_to_one_who_kept_the_key)
{
    rig_bring_up(tenants_file);

    struct zf_request kept = tenants_write_of("red", "bulletin", &value);
    tenants_start_load("blue", "bulletin", ZF_HOST_WRITE);
    tenants_order(ZF_ORDER_REVOKE_GRANT, "bulletin", "red");
    ck_assert_uint_eq(tenants_stop_loads(), 0);
    ck_assert(!tenants_inject("red", &kept));
    ck_assert_int_eq(tenants_read("red", "spill"), ZF_HOST_OK);
    rig_check_verified();

    tenants_order(ZF_ORDER_REINSTATE_GRANT, "bulletin", "red");
    ck_assert_int_eq(tenants_read("red", "bulletin"), ZF_HOST_OK);
    rig_check_verified();
}

static char *without_partitions(void)
{
    return zf_format("%.*s", (int)(strstr(tenants_file, "partitions:") - tenants_file),
                     tenants_file);
}

/* The rig's own apply detaches only its own sessions, so the loads go on. */
static void apply_under_load(const char *file)
{
    ck_assert_ptr_null(rig_apply(file));
    do
        tenants_load_for(ZF_MILLISECOND);
    while (!zf_manager_settled(rig.manager));
}

ZF_TEST(partitions_come_change_and_go_under_traffic)
{
    char *plain = without_partitions();

    rig_bring_up(plain);
    start_loads(0);
    apply_under_load(tenants_file);
    check_nothing_failed();

    unsigned blues = tenants_akey("blues");
    start_loads(0);
    apply_under_load(pair_edit(tenants_file, "{reds: [red,", "{first: [red, pool], reds: [red,"));
    ck_assert_uint_eq(tenants_akey("blues"), blues);
    check_nothing_failed();

    start_loads(0);
    apply_under_load(plain);
    check_nothing_failed();
    ck_assert_uint_eq(tenants_drops("sw0.2", ZF_DROP_BAD_AKEY), 0);
    ck_assert(!rig_get(rig_index("sw0"), rig_interface(rig_index("sw0"), 2),
                       ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb));
    free(plain);
}

ZF_TEST(a_file_that_takes_access_away_replaces_the_keys)
{
    rig_bring_up(tenants_file);

    struct zf_request kept = tenants_write_of("blue", "bulletin", &value);
    uint32_t untouched = rig_region("spill").rw_rkey;
    ck_assert_ptr_null(rig_apply(
        pair_edit(tenants_file, "read-write: [blue], read-only: [red]", "read-only: [red, blue]")));
    rig_settle();
    ck_assert(!tenants_inject("blue", &kept));
    ck_assert_uint_eq(rig_region("spill").rw_rkey, untouched);
    ck_assert_int_eq(tenants_read("blue", "bulletin"), ZF_HOST_OK);
    rig_check_verified();
}

static void check_quarantined(const char *host, const char *region)
{
    struct zf_request request = tenants_write_of(host, region, &value);

    rig_settle();
    ck_assert(zf_manager_is_quarantined(rig.manager, rig_index(host)));
    ck_assert_int_eq(rig_status(host).step, ZF_STEP_READY);
    ck_assert(!tenants_inject(host, &request));
    rig_check_verified();
}

ZF_TEST_LOOP(a_quarantine_outlasts_resets_and_ends_when_told_to, 2)
{
    char *plain = without_partitions();

    rig_bring_up(_i ? plain : tenants_file);
    tenants_order(ZF_ORDER_QUARANTINE, NULL, "red");
    check_quarantined("red", "red-data");
    ck_assert_int_eq(tenants_read("blue", "bulletin"), ZF_HOST_OK);
    rig_reset(rig_index("red"));
    check_quarantined("red", "red-data");
    rig_reset(rig_index("sw0"));
    rig_settle();
    check_quarantined("red", "red-data");

    tenants_order(ZF_ORDER_RELEASE, NULL, "red");
    rig_check_traffic();
    rig_check_verified();
    free(plain);
}

ZF_TEST(routes_go_around_a_switch_in_quarantine)
{
    rig_bring_up(tenants_file);
    start_loads(0);
    tenants_order(ZF_ORDER_QUARANTINE, NULL, "sw1");
    check_nothing_failed();
    ck_assert(!rig_status("sw1").transit);
    ck_assert_mentions(tenants_try(ZF_ORDER_QUARANTINE, NULL, "sw2"), "sw2 is the only way to sw3");
    speed_up();

    struct zf_request forged = tenants_write_of("red", "red-data", &value);
    ck_assert(!tenants_inject("sw1", &forged));
    ck_assert_uint_gt(tenants_drops("sw0.5", ZF_DROP_FORGED_SOURCE), 0);
    rig_reset(rig_index("sw1"));
    rig_settle();
    rig_check_traffic();
    rig_check_verified();

    tenants_order(ZF_ORDER_RELEASE, NULL, "sw1");
    rig_set_link("sw2.0", false);
    rig_settle();
    rig_check_all_ready();
    rig_check_traffic();
}

static unsigned give_orders(void)
{
    tenants_order(ZF_ORDER_ROTATE_PARTITION, "blues", NULL);
    tenants_order(ZF_ORDER_REVOKE_GRANT, "bulletin", "red");
    tenants_order(ZF_ORDER_QUARANTINE, NULL, "green");
    return tenants_akey("blues");
}

static void check_orders_hold(unsigned akey)
{
    check_quarantined("green", "green-data");
    ck_assert_uint_eq(tenants_akey("blues"), akey);
    ck_assert(zf_manager_is_revoked(
        rig.manager, zf_topology_find_region(rig.topology, "bulletin", NULL), rig_index("red")));
    ck_assert_int_eq(tenants_read("blue", "bulletin"), ZF_HOST_OK);
    ck_assert_int_eq(tenants_read("boss", "green-data"), ZF_HOST_OK);
}

static void check_still_isolated(void)
{
    ck_assert(rig_get(rig_index("sw0"), rig_interface(rig_index("sw0"), 4),
                      ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb));
}

ZF_TEST(a_manager_that_has_lost_everything_finds_the_orders_in_the_fabric)
{
    rig_bring_up(tenants_file);

    unsigned akey = give_orders();
    rig.after_write = check_still_isolated;
    zf_fabric_stop_manager_on(rig.fabric, rig_index("boss"));
    rig_reset(rig_index("boss"));
    rig_start_manager();
    rig_settle();
    check_orders_hold(akey);
}

ZF_TEST(the_standby_takes_over_the_orders_and_disturbs_no_tenant)
{
    pair_bring_up(pair_edit(tenants_file, "deputy: {kind: bridge",
                            "deputy: {manager: secondary, kind: bridge"));

    unsigned akey = give_orders();
    rig.after_write = check_still_isolated;
    slow_down(0);
    tenants_start_load("blue", "bulletin", ZF_HOST_WRITE);
    pair_set_power(PRIMARY, false);
    rig.manager = pair_manager(SECONDARY);
    while (!zf_manager_takes_orders(rig.manager))
        tenants_load_for(ZF_MILLISECOND);
    ck_assert_uint_eq(tenants_stop_loads(), 0);
    ck_assert_uint_eq(tenants_drops("sw0.3", ZF_DROP_BAD_AKEY), 0);
    speed_up();
    tenants_order(ZF_ORDER_QUARANTINE, NULL, "red");

    pair_set_power(PRIMARY, true);
    rig.manager = pair_manager(PRIMARY);
    rig_run_for(ZF_SECOND);
    check_orders_hold(akey);
    check_quarantined("red", "red-data");
    ck_assert_int_eq(pair_status(SECONDARY).state, ZF_SEAT_STANDBY);
}

ZF_TEST(an_order_that_cannot_be_obeyed_says_why)
{
    rig_bring_up(tenants_file);
    ck_assert_mentions(tenants_try(ZF_ORDER_QUARANTINE, NULL, "boss"), "has a manager behind it");
    ck_assert_mentions(tenants_try(ZF_ORDER_QUARANTINE, NULL, "sw3"), "only way to red-mem");
    ck_assert_mentions(tenants_try(ZF_ORDER_ROTATE_PARTITION, "greens", NULL),
                       "pins the Access Key");
    ck_assert_mentions(tenants_try(ZF_ORDER_REVOKE_GRANT, "spill", "blue"), "does not grant");

    struct zf_request kept = tenants_write_of("red", "bulletin", &value);
    rig_set_link("pool.0", false);
    rig_settle();
    ck_assert_mentions(tenants_try(ZF_ORDER_ROTATE_REGION, "spill", NULL), "is not mapped");
    ck_assert_mentions(tenants_try(ZF_ORDER_REVOKE_GRANT, "bulletin", "red"),
                       "pool does not answer");
    rig_set_link("pool.0", true);
    rig_settle();
    ck_assert(!tenants_inject("red", &kept));
    rig_check_verified();
}

ZF_TEST(an_order_fails_while_its_subjects_may_run_out_of_reach)
{
    rig_bring_up(tenants_file);
    rig_set_link("red.0", false);
    rig_settle();
    tenants_order(ZF_ORDER_REVOKE_PARTITION, "reds", NULL);
    tenants_order(ZF_ORDER_QUARANTINE, NULL, "red");
    tenants_order(ZF_ORDER_RELEASE, NULL, "red");
    rig_set_link("red.0", true);
    rig_settle();

    struct zf_request kept = tenants_write_of("red", "red-data", &value);
    rig_set_link("boss.0", false);
    rig_settle();
    ck_assert_mentions(tenants_try(ZF_ORDER_REVOKE_PARTITION, "reds", NULL), "red does not answer");
    ck_assert_mentions(tenants_try(ZF_ORDER_QUARANTINE, NULL, "blue"), "blue does not answer");
    ck_assert(tenants_inject("red", &kept));
    rig_set_link("boss.0", true);
    check_quarantined("blue", "blue-data");
    ck_assert(!tenants_inject("red", &kept));
}
