#include <stdio.h>
#include <stdlib.h>

#include "base/audit.h"
#include "base/random.h"
#include "control/manager/journal.h"
#include "dataplane/wire/merge.h"
#include "dataplane/wire/write_msg.h"
#include "tests/unit/manager/enclosures.h"
#include "tests/unit/manager/tenants.h"

static const char *const racks[] = {
    RACK_WITH(USUAL, "", "", ""),
    RACK_WITH(DRAWER, "", "", ""),
    RACK_WITH(USUAL, "  host1: {kind: bridge, manager: secondary}\n", ", [host1.0, sw0.2]", ""),
};

static bool is_filtering(const char *name, unsigned number)
{
    return rig_get(rig_index(name), rig_interface(rig_index(name), number),
                   ZF_IFACE_ICAP1Control_CtlOpClassPktFiltEnb);
}

static bool has_route(const char *name, const char *to)
{
    return rig_get(rig_index(name), rig_lprt_row(rig_index(name), 0, core_of(to, ZF_CORE_CID0)),
                   ZF_ROUTE_ENTRY_V);
}

static unsigned logged(const char *event)
{
    const struct zf_manager *manager = zf_fabric_chronicler(rig.fabric);
    unsigned count = 0;

    for (uint32_t i = 0; i < zf_journal_end(manager); i++)
        count += strcmp(zf_journal_get(manager, i)->event, event) == 0;
    return count;
}

static void check_merged(void)
{
    bool taken[ZF_CID_COUNT] = {false};

    for (uint32_t i = 0; i < rig.topology->component_count; i++) {
        const struct zf_component_spec *spec = &rig.topology->components[i];
        unsigned cid = rig_get(i, 0, ZF_CORE_CID0);

        ck_assert_msg(!taken[cid], "%s shares CID %u", spec->name, cid);
        taken[cid] = true;
        ck_assert_uint_eq(zf_space_state(rig_space(i)), ZF_CSTATE_UP);
        ck_assert_uint_eq(rig_get(i, 0, ZF_CORE_CAP1Control_ManagerType), !spec->hidden);
        ck_assert_uint_eq(zf_manager_component(rig.manager, i).found, !spec->hidden);
    }
    ck_assert(!has_route("sw0", "dram") && has_route("esw", "dram") && has_route("sw0", "pool"));
    ck_assert(!is_filtering("sw0", 3) && !is_filtering("esw", 3) && !is_filtering("esw", 2));
    check_contents(true);
}

ZF_TEST(a_local_manager_alone_in_a_file_is_primary_manager_of_everything)
{
    rig_build("components:\n"
              "  cpu: {kind: bridge, manager: local}\n"
              "  esw: {kind: switch}\n"
              "  dram: {kind: memory, size: 1MiB}\n"
              "links: [[cpu.0, esw.0], [esw.1, dram.0]]\n"
              "regions: {private: {memory: dram, size: 4KiB, read-write: [cpu]}}\n");
    rig_start_manager();
    await(is_alone, "cpu");
    put("cpu", "private", 7);
    ck_assert_uint_eq(get("cpu", "private"), 7);
    ck_assert_uint_eq(core_of("dram", ZF_CORE_PMCID), core_of("cpu", ZF_CORE_CID0));
    ck_assert(core_of("dram", ZF_CORE_CAP2Control_PMCIDValid));
    ck_assert(!core_of("dram", ZF_CORE_CAP2Control_PFMCIDValid));
    ck_assert(core_of("cpu", ZF_CORE_CAP1Control_PrimaryMgrRole));

    rig_reset(rig_index("dram"));
    await(is_alone, "cpu");
    ck_assert_uint_eq(get("cpu", "private"), 7);
}

ZF_TEST_LOOP(an_enclosure_is_plugged_in_and_unplugged_with_its_contents, ZF_COUNT(racks))
{
    start_unplugged(racks[_i]);
    ck_assert_uint_eq(core_of("cpu", ZF_CORE_CID0), core_of("host0", ZF_CORE_CID0));
    for (unsigned round = 1; round <= 2; round++) {
        rig_set_link(BOUNDARY, true);
        rig_run_for(10 * ZF_MILLISECOND);
        ck_assert(is_filtering("sw0", 3) && is_filtering("esw", 3));
        await(is_merged, "cpu");
        check_merged();
        ck_assert_uint_eq(logged("merged"), round);

        rig_set_link(BOUNDARY, false);
        rig_run_for(100 * ZF_MILLISECOND);
        check_contents(false);
        await(is_alone, "cpu");
        check_contents(false);
        ck_assert(!core_of("pool", ZF_CORE_CAP1Control_SWMgmt0));
        ck_assert_uint_eq(core_of("cpu", ZF_CORE_CID0), 1);
    }
}

ZF_TEST_LOOP(a_merged_fabric_falls_quiet_and_outlasts_a_short_cut, ZF_COUNT(racks))
{
    rig.watches = true;
    rig_build(racks[_i]);
    rig_start_manager();
    await(is_merged, "cpu");
    put("host0", "shared", 11);
    put("cpu", "private", 22);
    check_merged();

    uint64_t writes = rig.writes;
    rig_run_for(5 * ZF_SECOND);
    ck_assert_uint_eq(rig.writes, writes);

    rig_set_link(BOUNDARY, false);
    rig_run_for(300 * ZF_MILLISECOND);
    rig_set_link(BOUNDARY, true);
    await(is_merged, "cpu");
    check_merged();
    ck_assert_uint_eq(logged("hand-over"), 1);
}

ZF_TEST_LOOP(each_member_comes_back_from_a_reset_under_the_same_manager, ZF_COUNT(racks))
{
    static const char *const names[] = {"pool", "dram", "esw", "cpu"};

    start_merged(racks[_i]);
    for (size_t i = 0; i < ZF_COUNT(names); i++) {
        rig_reset(rig_index(names[i]));
        ck_assert_uint_eq(core_of(names[i], ZF_CORE_CAP1Control_SWMgmt0),
                          !rig.topology->components[rig_index(names[i])].hidden);
        rig_run_for(ZF_SECOND);
        await(is_merged, "cpu");
        check_merged();
    }
    ck_assert_uint_eq(logged("take-back"), 0);
}

ZF_TEST(a_sticky_bit_makes_the_local_manager_leave_a_component_to_the_fabric)
{
    start_unplugged(racks[0]);
    rig_set(rig_index("pool"), 0, ZF_CORE_CAP1Control_SWMgmt0, 1);
    rig_reset(rig_index("pool"));
    rig_run_for(3 * ZF_SECOND);
    ck_assert_uint_eq(zf_space_state(rig_space(rig_index("pool"))), ZF_CSTATE_CFG);

    struct zf_steward steward = zf_fabric_steward(rig.fabric, rig_index("pool"));
    ck_assert_mentions(zf_manager_component(steward.manager, steward.index).error, "sticky bit");
    rig_set_link(BOUNDARY, true);
    await(is_merged, "cpu");
    check_merged();
}

ZF_TEST(a_sticky_bit_leaves_no_hidden_member_without_a_manager)
{
    start_unplugged(racks[0]);
    rig_set(rig_index("dram"), 0, ZF_CORE_CAP1Control_SWMgmt0, 1);
    rig_reset(rig_index("dram"));
    rig_run_for(ZF_SECOND);
    check_contents(false);
}

/* As when a write that gives its switch a CID comes back to it. */
ZF_TEST(a_manager_notices_the_reset_of_its_bridge_though_that_has_a_cid_again)
{
    rig.watches = true;
    start_unplugged("sweep: 100ms\n" RACK_WITH(USUAL, "", "", ""));
    rig_reset(rig_index("cpu"));
    rig_set(rig_index("cpu"), 0, ZF_CORE_CID0, 2);
    rig_set(rig_index("cpu"), 0, ZF_CORE_CV, 1);
    rig_run_for(ZF_SECOND);
    await(is_alone, "cpu");
    check_contents(false);
}

/* As when it is reset while it relays the write that names a member's local manager. */
ZF_TEST(a_switch_of_the_fabric_is_freed_from_a_write_for_a_member)
{
    start_merged(racks[0]);
    rig_reset(rig_index("sw0"));
    while (!core_of("sw0", ZF_CORE_CAP2Control_PMCIDValid))
        rig_step(1);
    rig_set(rig_index("sw0"), 0, ZF_CORE_PMCID, core_of("cpu", ZF_CORE_CID0));
    rig_run_for(ZF_SECOND);
    await(is_merged, "cpu");
    check_merged();
}

static void note_success(void *succeeded, const char *error)
{
    ck_assert_msg(!error, "%s", error);
    *(bool *)succeeded = true;
}

ZF_TEST(a_hidden_member_is_powered_down_though_that_causes_a_revision)
{
    struct zf_error error;
    bool succeeded = false;

    start_merged(racks[0]);

    struct zf_steward steward = zf_fabric_steward(rig.fabric, rig_index("dram"));
    ck_assert(zf_manager_set_power(steward.manager, steward.index, ZF_CSTATE_DOWN, note_success,
                                   &succeeded, rig.now, &error));
    rig_run_for(3 * ZF_SECOND);
    ck_assert(succeeded);
    await(is_merged, "cpu");
}

ZF_TEST_LOOP(no_grant_is_revoked_that_the_local_manager_would_make_again, 2)
{
    start_merged(racks[_i]);

    const char *error = tenants_try(ZF_ORDER_REVOKE_GRANT, "shared", "cpu");
    ck_assert_mentions(error, "in one enclosure");
    error = tenants_try(ZF_ORDER_REVOKE_GRANT, "private", "cpu");
    ck_assert_mentions(error, "in one enclosure");
    tenants_order(ZF_ORDER_REVOKE_GRANT, "shared", "host0");
    await(is_merged, "cpu");
    check_contents(false);
}

ZF_TEST(partitions_hold_through_a_merge_and_a_change_of_key)
{
    start_merged("partitions: {red: [cpu, pool, dram], blue: [host0, pool, mem0]}\n" RACK_WITH(
        USUAL, "", "", ""));
    check_merged();
    tenants_order(ZF_ORDER_REVOKE_PARTITION, "red", NULL);
    await(is_merged, "cpu");
    check_merged();
    rig_set_link(BOUNDARY, false);
    await(is_alone, "cpu");
    check_contents(false);
}

/* The file's order would now put `shared` where `gone` was. */
ZF_TEST(regions_keep_their_places_through_applies_on_either_side_of_a_merge)
{
#define GONE "  gone: {memory: pool, size: 8KiB, read-write: [cpu]}\n"
    start_unplugged(RACK_WITH(USUAL, "", "", GONE));
    ck_assert_ptr_null(rig_apply(racks[0]));
    await(is_alone, "cpu");
    rig_set_link(BOUNDARY, true);
    await(is_merged, "cpu");
    check_merged();

    ck_assert_ptr_null(rig_apply(
        RACK_WITH("visible: [esw, pool, extra], hidden: [dram, cache]",
                  "  extra: {kind: memory, size: 1MiB}\n  cache: {kind: memory, size: 1MiB}\n",
                  ", [esw.4, extra.0], [esw.5, cache.0]",
                  "  a: {memory: extra, size: 8KiB, read-write: [cpu, host0]}\n"
                  "  b: {memory: cache, size: 8KiB, read-write: [cpu]}\n"
                  "  c: {memory: dram, size: 8KiB, read-write: [cpu]}\n"
                  "  d: {memory: mem0, size: 8KiB, read-write: [cpu, host0]}\n")));
    await(is_merged, "cpu");
    check_merged();
    for (const char *name = "a\0b\0c\0d\0"; *name; name += 2)
        put("cpu", name, *name);
    ck_assert_uint_eq(get("host0", "a") + get("host0", "d"), 'a' + 'd');

    rig_set_link(BOUNDARY, false);
    await(is_alone, "cpu");
    check_contents(false);
    ck_assert_uint_eq(get("cpu", "a") + get("cpu", "b") + get("cpu", "c"), 'a' + 'b' + 'c');
}

static void await_hand_over(void)
{
    for (unsigned i = 0; zf_local_status(local_of("cpu")).state == ZF_LOCAL_ALONE; i++) {
        ck_assert_uint_lt(i, 1000000);
        rig_step(1);
    }
}

ZF_TEST_LOOP(either_manager_may_restart_at_any_point, 12)
{
    uint64_t random = _i;

    start_unplugged(racks[_i % 2]);
    rig_set_link(BOUNDARY, true);
    await_hand_over();
    rig_step(zf_random_below(&random, _i < 8 ? 30 : 600));
    restart_one(_i / 2 % 2);
    await(is_merged, "cpu");
    check_merged();
    restart_one(_i / 2 % 2);
    await(is_merged, "cpu");
    check_merged();
}

ZF_TEST_LOOP(a_merge_survives_loss_and_late_copies, 8)
{
    start_unplugged(racks[_i % 2]);
    rig.random = _i;
    rig.loss = 10;
    rig.duplication = 30;
    rig_set_link(BOUNDARY, true);
    await(is_merged, "cpu");
    rig.loss = rig.duplication = 0;
    await(is_merged, "cpu");
    check_merged();
}

static unsigned audited;

static void count_refusal(ZF_UNUSED void *context, const struct zf_audit_entry *entry,
                          ZF_UNUSED const char *detail)
{
    audited += entry->kind == ZF_AUDIT_REFUSAL && strcmp(entry->event, "merge") == 0;
}

/* For a refusal that no apply can end. */
static void leave_as_it_is(ZF_UNUSED struct zf_policy *policy)
{
}

static void expect_another_uuid(struct zf_policy *policy)
{
    if (policy->stance == ZF_STANCE_FABRIC)
        ((struct zf_policy_enclosure *)policy->enclosures)->mgr_uuid[0] ^= 1;
}

static void expect_other_members(struct zf_policy *policy)
{
    if (policy->stance == ZF_STANCE_FABRIC)
        ((struct zf_policy_enclosure *)policy->enclosures)->roster++;
}

static void know_no_enclosure(struct zf_policy *policy)
{
    if (policy->stance != ZF_STANCE_FABRIC)
        return;
    policy->enclosure_count = 0;
    for (uint32_t i = 0; i < policy->component_count; i++)
        ((struct zf_policy_component *)policy->components)[i].enclosure = NULL;
}

static void speak_a_later_version(uint8_t *packet, size_t size)
{
    struct zf_write_msg envelope;
    struct zf_merge_message message;
    uint8_t payload[ZF_PAYLOAD_MAX];

    if (!zf_write_msg_parse(packet, size, &envelope) ||
        !zf_merge_decode(envelope.payload, envelope.size, &message))
        return;
    message.version = ZF_MERGE_VERSION + 1;
    zf_merge_encode(payload, &message);
    envelope.payload = payload;
    zf_write_msg_build(packet, &envelope);
}

static void meet_a_later_version(ZF_UNUSED struct zf_policy *policy)
{
    rig.edit_packet = speak_a_later_version;
}

static const struct {
    const char *topology;
    void (*edit_policy)(struct zf_policy *policy);
    const char *words;
} refusals[] = {
    {RACK_WITH(USUAL ", admit: false", "", "", ""), NULL, "does not admit"},
    {RACK_WITH(USUAL ", joins: 6b1f5c0e-9347-4d2a-b861-7ed420c9a53f", "", "", ""), NULL,
     "not the one that the local manager yields to"},
    {RACK_WITH("visible: [pool], hidden: [esw, dram]", "", "", ""), leave_as_it_is,
     "stands between"},
    {RACK_WITH(USUAL, "", "", ""), expect_another_uuid, "not the one that the fabric manager"},
    {RACK_WITH(USUAL, "", "", ""), expect_other_members, "files differ"},
    {RACK_WITH(USUAL, "", "", ""), know_no_enclosure, "does not have this enclosure"},
    {RACK_WITH(USUAL, "", "", ""), meet_a_later_version, "different versions"},
};

ZF_TEST_LOOP(a_refusal_leaves_both_sides_working_and_apart, ZF_COUNT(refusals))
{
    zf_audit_set_sink(count_refusal, NULL);
    rig.edit_policy = refusals[_i].edit_policy;
    start_unplugged(refusals[_i].topology);
    rig_set_link(BOUNDARY, true);
    rig_run_for(3 * ZF_SECOND);
    ck_assert(is_alone("cpu") && is_filtering("esw", 3) && !rig_status("esw").found);
    ck_assert_mentions(zf_local_status(local_of("cpu")).refusal, refusals[_i].words);
    ck_assert_uint_eq(logged("merge-refused"), 2); /* once by each */
    ck_assert_uint_eq(audited, 2);
    check_contents(false);
    put("host0", "central", 5);
    if (refusals[_i].edit_policy)
        return;
    ck_assert_mentions(zf_manager_merge_status(rig.manager, rig_index("cpu")).refusal,
                       refusals[_i].words);
    ck_assert_ptr_null(rig_apply(racks[0]));
    await(is_merged, "cpu");
    check_merged();
}

/* Those on the other node cost nothing here, and leave three CIDs for the enclosure's four. */
ZF_TEST(a_full_subnet_refuses_an_enclosure)
{
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);

    fputs("components:\n"
          "  host0: {kind: bridge, node: a, manager: primary}\n"
          "  cpu: {kind: bridge, node: a, manager: local, " USUAL "}\n"
          "  esw: {kind: switch, node: a}\n"
          "  pool: {kind: memory, node: a, size: 1MiB}\n"
          "  dram: {kind: memory, node: a, size: 1MiB}\n",
          file);
    for (unsigned cid = 4; cid < ZF_CID_COUNT; cid++)
        fprintf(file, "  b%u: {kind: bridge, node: b, cid: %u}\n", cid, cid);
    fputs("links: [[host0.0, esw.3], [cpu.0, esw.0], [esw.1, pool.0], [esw.2, dram.0]]\n"
          "regions:\n"
          "  shared: {memory: pool, size: 64KiB, read-write: [cpu]}\n"
          "  private: {memory: dram, size: 64KiB, read-write: [cpu]}\n",
          file);
    fclose(file);
    start_unplugged(text);
    free(text);
    rig_set_link(BOUNDARY, true);
    rig_run_for(ZF_SECOND);
    ck_assert(is_alone("cpu") && is_filtering("esw", 3));
    ck_assert_mentions(zf_local_status(local_of("cpu")).refusal, "too few CIDs");
    check_contents(false);
}

/* The second is the first's twin, and hangs from it. */
ZF_TEST(two_local_managers_refuse_each_other_until_a_fabric_takes_both)
{
    start_unplugged(
        RACK_WITH(USUAL,
                  "  cpu2: {kind: bridge, manager: local, visible: [esw2], hidden: [dram2]}\n"
                  "  esw2: {kind: switch}\n  dram2: {kind: memory, size: 1MiB}\n",
                  ", [cpu2.0, esw2.0], [esw2.1, dram2.0], [esw2.4, esw.4]",
                  "  own: {memory: dram2, size: 8KiB, read-write: [cpu2]}\n"
                  "  both: {memory: pool, size: 8KiB, read-write: [cpu, cpu2]}\n"));
    ck_assert_mentions(zf_local_status(local_of("cpu")).refusal, "two local managers");
    ck_assert_mentions(zf_local_status(local_of("cpu2")).refusal, "two local managers");
    ck_assert(is_filtering("esw", 4) && is_filtering("esw2", 4));
    put("cpu", "both", 33);
    put("cpu2", "own", 44);

    rig_set_link(BOUNDARY, true);
    await(is_merged, "cpu2");
    await(is_merged, "cpu");
    check_merged();
    ck_assert_uint_eq(get("cpu2", "both"), 33);
    ck_assert_uint_eq(get("cpu2", "own"), 44);
    ck_assert(!has_route("esw", "dram2"));
}

ZF_TEST(a_server_with_no_switch_joins_by_its_bridge)
{
    rig_build("components:\n"
              "  host0: {kind: bridge, manager: primary}\n"
              "  cpu: {kind: bridge, manager: local, visible: [pool], hidden: [hub, dram]}\n"
              "  pool: {kind: memory, size: 1MiB}\n"
              "  hub: {kind: switch}\n"
              "  dram: {kind: memory, size: 1MiB}\n"
              "links: [[host0.0, cpu.0], [cpu.1, pool.0], [cpu.2, hub.0], [hub.1, dram.0]]\n"
              "regions:\n"
              "  shared: {memory: pool, size: 64KiB, read-write: [cpu, host0]}\n"
              "  private: {memory: dram, size: 64KiB, read-write: [cpu]}\n");
    rig_start_manager();
    await(is_merged, "cpu");
    put("host0", "shared", 11);
    put("cpu", "private", 22);
    check_contents(true);
    rig_set_link("cpu.0", false);
    await(is_alone, "cpu");
    check_contents(false);
}

ZF_TEST(a_secondary_manager_keeps_the_enclosure_when_it_takes_over)
{
    start_merged(racks[2]);
    zf_fabric_stop_manager_on(rig.fabric, rig_index("host0"));
    rig_run_for(ZF_SECOND);
    await(is_merged, "cpu");
    ck_assert_uint_eq(core_of("pool", ZF_CORE_PFMCID), core_of("host1", ZF_CORE_CID0));
    check_merged();
    ck_assert_uint_eq(logged("take-back"), 0);
}
