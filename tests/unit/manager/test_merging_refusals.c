#include <stdio.h>
#include <stdlib.h>

#include "base/audit.h"
#include "dataplane/wire/merge.h"
#include "dataplane/wire/write_msg.h"
#include "tests/unit/manager/enclosures.h"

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
    ck_assert_uint_eq(count_logged("merge-refused"), 2); /* once by each */
    ck_assert_uint_eq(audited, 2);
    check_contents(false);
    put("host0", "central", 5);
    if (refusals[_i].edit_policy)
        return;
    ck_assert_mentions(zf_manager_merge_status(rig.manager, rig_index("cpu")).refusal,
                       refusals[_i].words);
    ck_assert_ptr_null(rig_apply(RACK_WITH(USUAL, "", "", "")));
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
