/* Grants of Control Space, OpCode Sets and services, from the file to a program's queue. */
#include <stdio.h>
#include <stdlib.h>

#include "control/layout/caccess.h"
#include "control/manager/sharing_status.h"
#include "control/space/caccess.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/verified.h"

#define GRANT(name, component, group, access) \
#name ": {components: [" #component "], groups: [" #group "], " access "}, "
#define CONTROL(grants) "control: {" grants "}\n"
#define KEEPER GRANT(k, mem0, media, "read-write: [a], read-only: [b]")
#define WATCHERS GRANT(w, sw1, statistics, "read-write: [fm], read-only: [a]")
#define SCRATCH (ZF_AT_DIRECTORY + ZF_FIELD_BYTE(ZF_DIRECTORY_EraseOffset))

enum variant {
    PLAIN,
    LOSSY,
    SUBNETS,
    PARTITIONS,
    VARIANTS
};

static const char *fabric(enum variant variant, const char *rules)
{
    static char text[4096];
    const char *far = variant == SUBNETS ? ", subnet: 7" : "";

    snprintf(text, sizeof(text),
             "fabric: f\ncomponents: {fm: {kind: bridge, manager: primary}, a: {kind: bridge},\n"
             "  b: {kind: bridge}, c: {kind: bridge}, sw0: {kind: switch},\n"
             "  sw1: {kind: switch%s}, mem0: {kind: memory, size: 1MiB%s}}\n"
             "links: [[fm.0, sw0.0], [a.0, sw0.1], [b.0, sw0.2], [c.0, sw0.3], [sw0.4, sw1.0],\n"
             "  [sw1.1, mem0.0]]\n"
             "regions: {r: {memory: mem0, size: 4096, read-write: [a, b]}}\n%s%s",
             far, far,
             variant == PARTITIONS ? "partitions: {red: [a, mem0], blue: [b, mem0], "
                                     "grey: [fm], green: [c]}\n"
                                   : "",
             rules);
    return text;
}

static void change(const char *rules)
{
    const char *refusal = rig_apply(fabric(PLAIN, rules));

    ck_assert_msg(!refusal, "%s", refusal);
    rig_settle();
    rig_check_all_ready();
    rig_check_verified();
}

/* A field of the bridge's window on a group; 0 if it has none. */
static uint64_t window_get(const char *bridge, const char *component, enum zf_control_group group,
                           zf_control_field field)
{
    uint8_t entry[ZF_CONTROL_WINDOW_BYTES];

    for (unsigned slot = 0; zf_space_control_window(rig_space(rig_index(bridge)), slot, entry);
         slot++)
        if (strcmp((char *)entry, component) == 0 &&
            zf_field_get(entry, ZF_CONTROL_WINDOW_Group) == group)
            return zf_field_get(entry, field);
    return 0;
}

static uint64_t window(const char *bridge, const char *component, enum zf_control_group group)
{
    return window_get(bridge, component, group, ZF_CONTROL_WINDOW_Address);
}

static uint32_t media_key(const char *bridge)
{
    return window_get(bridge, "mem0", ZF_CONTROL_MEDIA, ZF_CONTROL_WINDOW_RKey);
}

static unsigned move(const char *bridge, enum zf_host_op op, uint64_t address, uint64_t *value)
{
    return rig_transfer_at(rig_index(bridge), op, address, value, sizeof(*value)).status;
}

static unsigned akey_of(unsigned scid)
{
    uint8_t entry[ZF_SSAP_ENTRY_BYTES];

    zf_space_read(rig_space(rig_index("mem0")), ZF_AT_SSAP + scid * sizeof(entry), entry,
                  sizeof(entry));
    return zf_field_get(entry, ZF_SSAP_ENTRY_AKey);
}

/* A request that no bridge's ZMMU has a say in. */
static bool key_serves(unsigned scid, uint32_t key)
{
    struct zf_control_request request = {{.akey = akey_of(scid),
                                          .dcid = rig_status("mem0").cid,
                                          .scid = scid,
                                          .ocl = ZF_OCL_CONTROL,
                                          .opcode = ZF_OP_READ},
                                         SCRATCH,
                                         key,
                                         key != ZF_RKEY_DEFAULT,
                                         8};
    struct zf_space_response response;
    uint8_t packet[ZF_PACKET_MAX];

    return zf_space_execute(rig_space(rig_index("mem0")), 0, packet,
                            zf_control_build_request(packet, &request), rig.now,
                            &response) == ZF_DROP_NONE;
}

static bool key_opens_media(uint32_t key)
{
    return key_serves(99, key);
}

static void check_keeper(uint64_t mark)
{
    uint64_t seen = 0;

    ck_assert_uint_eq(
        move("a", ZF_HOST_WRITE, window("a", "mem0", ZF_CONTROL_MEDIA) + SCRATCH, &mark), 0);
    ck_assert_uint_eq(
        move("b", ZF_HOST_READ, window("b", "mem0", ZF_CONTROL_MEDIA) + SCRATCH, &seen), 0);
    ck_assert_uint_eq(seen, mark);
    ck_assert_uint_eq(rig_get(rig_index("mem0"), ZF_AT_DIRECTORY, ZF_DIRECTORY_EraseOffset), mark);
}

ZF_TEST_LOOP(each_holder_gets_its_groups_and_no_other, VARIANTS)
{
    static const uint64_t others[] = {ZF_AT_PA, ZF_AT_SSAP,   ZF_AT_SSDT,         ZF_AT_DEST,
                                      ZF_AT_PM, ZF_AT_EVENTS, ZF_AT_CACCESS_KEYS, ZF_AT_MPRT};
    uint64_t value = 0;

    rig_build(fabric(_i, CONTROL(KEEPER WATCHERS)));
    rig.loss = rig.duplication = _i == LOSSY ? 10 : 0;
    rig_start_manager();
    rig_settle();
    rig_check_all_ready();
    for (uint64_t mark = 1; mark < 20; mark++)
        check_keeper(mark);

    uint64_t baseline = window("a", "mem0", ZF_CONTROL_BASELINE);
    uint64_t media = window("a", "mem0", ZF_CONTROL_MEDIA);
    ck_assert_uint_eq(move("a", ZF_HOST_READ, baseline, &value), ZF_HOST_OK);
    ck_assert_uint_eq(move("a", ZF_HOST_WRITE, baseline + 0xc0, &value), ZF_HOST_REFUSED);
    ck_assert_uint_eq(move("a", ZF_HOST_WRITE, media + 0xc0, &value), ZF_HOST_REFUSED);
    for (size_t i = 0; i < ZF_COUNT(others); i++) {
        ck_assert_uint_eq(move("a", ZF_HOST_READ, baseline + others[i], &value), ZF_HOST_REFUSED);
        ck_assert_uint_ne(move("a", ZF_HOST_READ, media + others[i], &value), ZF_HOST_OK);
    }
    ck_assert_uint_eq(
        move("b", ZF_HOST_WRITE, window("b", "mem0", ZF_CONTROL_MEDIA) + SCRATCH, &value),
        ZF_HOST_REFUSED);
    ck_assert_uint_eq(window("c", "mem0", ZF_CONTROL_BASELINE), 0);

    /* A program on the manager's bridge has its grant, and none of the manager's authority. */
    uint64_t counters = window("fm", "sw1", ZF_CONTROL_STATISTICS);
    value = 0;
    ck_assert_uint_eq(move("fm", ZF_HOST_WRITE, counters + ZF_AT_CSTATS, &value), ZF_HOST_OK);
    ck_assert_uint_eq(move("fm", ZF_HOST_WRITE, counters + ZF_AT_LPRT, &value), ZF_HOST_REFUSED);
    ck_assert_uint_eq(
        move("a", ZF_HOST_READ, window("a", "sw1", ZF_CONTROL_STATISTICS) + ZF_AT_CSTATS, &value),
        ZF_HOST_OK);
    zf_manager_sweep(rig.manager);
    rig_settle();
    rig_check_all_ready();
    check_keeper(99);
    rig.loss = rig.duplication = 0;
    rig_check_traffic();
    rig_check_verified();
}

ZF_TEST(one_who_only_reads_the_media_group_sees_no_key_to_the_data)
{
    uint64_t by_keeper = 0, by_reader = 0;

    rig_bring_up(fabric(PLAIN, CONTROL(KEEPER)));
    move("a", ZF_HOST_READ, window("a", "mem0", ZF_CONTROL_MEDIA) + ZF_AT_PTES, &by_keeper);
    move("b", ZF_HOST_READ, window("b", "mem0", ZF_CONTROL_MEDIA) + ZF_AT_PTES, &by_reader);
    ck_assert_uint_eq((uint32_t)(by_keeper >> 1), zf_manager_region(rig.manager, 0).ro_rkey);
    ck_assert_uint_eq(by_reader, 1);
}

static const struct {
    uint64_t page; /* of 4 KiB */
    zf_control_field field;
    uint32_t key;
    const char *words;
} faults[] = {
    {ZF_AT_PA, ZF_CACCESS_KEYS_RORKey, 5, "(protected) has an R-Key, though"},
    {ZF_AT_CORE, ZF_CACCESS_KEYS_RWRKey, ZF_RKEY_DEFAULT, "(baseline) is open to anyone"},
    {ZF_AT_PAGE_GRID, ZF_CACCESS_KEYS_RWRKey, ZF_RKEY_NO_ACCESS, "(media) is closed"},
    {ZF_AT_IFACE, ZF_CACCESS_KEYS_RORKey, 5, "another R-Key than the rest"},
};

ZF_TEST_LOOP(verify_finds_a_page_that_differs_from_the_file, ZF_COUNT(faults))
{
    rig_bring_up(fabric(PLAIN, CONTROL(KEEPER)));
    rig_set(rig_index("mem0"), ZF_AT_CACCESS_KEYS + faults[_i].page / 4096 * ZF_CACCESS_KEYS_BYTES,
            faults[_i].field, faults[_i].key);

    struct zf_verify_report *report = rig_verify(NULL, false);
    const struct zf_findings *found = &report->findings[ZF_FINDING_ISOLATION];

    ck_assert_uint_eq(found->count, 1);
    ck_assert_mentions(found->items[0]->text, faults[_i].words);
    zf_verify_report_free(report);
}

ZF_TEST(verify_reports_a_read_that_fails_in_any_of_its_rounds)
{
    unsigned round = 1;

    rig_bring_up(fabric(PARTITIONS, CONTROL(KEEPER)));
    for (struct zf_verify_report *report; (report = rig_verify_failing(round)); round++) {
        ck_assert_msg(report->findings[ZF_FINDING_UNREAD].count, "round %u went unnoticed", round);
        zf_verify_report_free(report);
    }
    ck_assert_uint_gt(round, 10);
}

ZF_TEST(a_revocation_replaces_only_the_keys_that_were_lost)
{
    rig_bring_up(fabric(PLAIN, ""));
    change(CONTROL(GRANT(x, mem0, media, "read-only: [c]") KEEPER WATCHERS));

    uint32_t reading = media_key("c"), writing = media_key("a");
    uint64_t gone = window("c", "mem0", ZF_CONTROL_MEDIA), value;
    uint64_t kept = window("a", "sw1", ZF_CONTROL_STATISTICS);

    ck_assert(key_opens_media(reading) && !key_opens_media(ZF_RKEY_DEFAULT));
    change(CONTROL(KEEPER WATCHERS));
    ck_assert(!key_opens_media(reading));
    ck_assert_uint_eq(media_key("a"), writing);
    ck_assert_uint_eq(move("c", ZF_HOST_READ, gone + SCRATCH, &value), ZF_HOST_UNMAPPED);
    ck_assert(!zf_space_has_route(rig_space(rig_index("c")), rig_status("mem0").cid));
    check_keeper(1);

    change(CONTROL(GRANT(k, mem0, media, "public: true") WATCHERS));
    ck_assert(key_opens_media(ZF_RKEY_DEFAULT));
    ck_assert_uint_eq(window("a", "sw1", ZF_CONTROL_STATISTICS), kept);
    change("");
    ck_assert(!key_opens_media(ZF_RKEY_DEFAULT) && !key_opens_media(writing));
    ck_assert_uint_eq(window("a", "sw1", ZF_CONTROL_BASELINE), 0);
}

ZF_TEST(grants_outlast_resets_and_a_restart_ends_those_that_the_file_lacks)
{
    rig_bring_up(fabric(PLAIN, CONTROL(KEEPER)));
    rig_reset(rig_index("mem0"));
    rig_reset(rig_index("a"));
    rig_settle();
    check_keeper(1);
    rig_start_manager();
    rig_settle();
    check_keeper(2);

    uint32_t key = media_key("a");

    ck_assert(!rig_apply(fabric(PLAIN, "")));
    ck_assert(key_opens_media(key));
    rig_start_manager();
    rig_settle();
    ck_assert(!key_opens_media(key));
    ck_assert_uint_eq(window("a", "mem0", ZF_CONTROL_BASELINE), 0);
}

static void expect_finding(enum zf_finding_kind kind, const char *words)
{
    struct zf_verify_report *report = rig_verify(NULL, false);

    ck_assert_uint_eq(report->findings[kind].count, 1);
    ck_assert_mentions(report->findings[kind].items[0]->text, words);
    zf_verify_report_free(report);
}

#define FOR_A_ALONE \
    CONTROL(GRANT(k, mem0, media, "read-write: [a]") GRANT(s, mem0, statistics, "read-only: [b]"))

ZF_TEST(with_partitions_a_key_serves_only_its_holders)
{
    rig_bring_up(fabric(PLAIN, FOR_A_ALONE));

    uint32_t mem0 = rig_index("mem0");

    ck_assert(key_serves(rig_status("b").cid, media_key("a")));
    ck_assert(!rig_apply(fabric(PARTITIONS, FOR_A_ALONE)));
    rig_settle();
    ck_assert(key_serves(rig_status("a").cid, media_key("a")));
    ck_assert(!key_serves(rig_status("b").cid, media_key("a")));
    rig_check_verified();
    expect_finding(ZF_FINDING_TRUSTED, "a may write the media group of mem0");

    rig_set(mem0, ZF_AT_CONTROL_HOLDERS + ZF_CONTROL_HOLDER_BYTES, ZF_CONTROL_HOLDER_WriteGroups,
            1 << ZF_CONTROL_MEDIA);
    expect_finding(ZF_FINDING_ISOLATION, "open more to b");
    rig_set(mem0, ZF_AT_CONTROL_HOLDERS, ZF_CONTROL_HOLDER_WriteGroups, 0);
    expect_finding(ZF_FINDING_REGISTER, "lack a grant of a");
    rig_set(mem0, ZF_AT_CONTROL_GROUPS, ZF_CONTROL_GROUPS_HolderCount, 0);
    expect_finding(ZF_FINDING_ISOLATION, "from any tenant");
}

ZF_TEST(a_holder_that_is_found_late_is_listed_and_no_one_is_once_partitions_go)
{
    rig_build(fabric(PARTITIONS, CONTROL(KEEPER)));
    rig_set_link("a.0", false);
    rig_start_manager();
    rig_settle();
    rig_set_link("a.0", true);
    rig_settle();
    check_keeper(1);
    rig_check_verified();
    change(CONTROL(KEEPER));
    ck_assert(key_opens_media(media_key("a")));
}

/* With some of these seeds, the write that lets the manager through its own guard is lost. */
ZF_TEST_LOOP(partitions_and_grants_come_up_in_spite_of_loss, 8)
{
    rig_build(fabric(PARTITIONS, CONTROL(KEEPER)));
    rig.loss = rig.duplication = 12;
    rig.random = 922 + _i;
    rig_start_manager();
    rig_settle();
    rig_check_all_ready();
    check_keeper(1);
}

ZF_TEST(grants_are_still_shown_with_their_keys_after_the_sweep)
{
    size_t count;

    rig.watches = true;
    rig_bring_up(fabric(PLAIN, "sweep: 1s\n" CONTROL(KEEPER)));
    rig_run_for(3 * ZF_SECOND);

    struct zf_control_grant_status *grants =
        zf_manager_control_grants(rig.manager, rig_index("mem0"), &count);

    ck_assert_uint_gt(zf_manager_counts(rig.manager).sweeps, 1);
    ck_assert_uint_eq(count, 4);
    for (size_t i = 0; i < count; i++)
        ck_assert(grants[i].active);
    free(grants);
}

ZF_TEST(grants_outlast_a_takeover)
{
    pair_bring_up(pair_edit(fabric(PLAIN, CONTROL(KEEPER)), "c: {kind: bridge",
                            "c: {manager: secondary, kind: bridge"));
    check_keeper(1);
    pair_set_power(PRIMARY, false);
    rig_run_for(2 * ZF_SECOND);
    pair_check_in_charge(SECONDARY);
    check_keeper(2);
}

#define ONLY(component, peer, opcodes)                                                             \
    "opcode_sets: {s: {components: [" #component "], peers: [" #peer "], opcodes: [" opcodes "]}}" \
    "\n"

static struct zf_host_completion use_region(const char *bridge, enum zf_host_op op)
{
    uint64_t value = 0;

    return rig_transfer(rig_index(bridge), op, "r", 0, &value, sizeof(value));
}

ZF_TEST(an_opcode_set_binds_the_responder_the_agent_and_the_requester)
{
    uint64_t value = 0;

    rig_bring_up(fabric(PLAIN, CONTROL(KEEPER) ONLY(mem0, a, "write, control-read")));

    uint64_t scratch = window("a", "mem0", ZF_CONTROL_MEDIA) + SCRATCH;

    ck_assert_uint_eq(use_region("a", ZF_HOST_WRITE).status, ZF_HOST_OK);
    ck_assert_uint_eq(use_region("a", ZF_HOST_READ).reason, ZF_REASON_UNSUPPORTED_REQ);
    ck_assert_uint_eq(use_region("b", ZF_HOST_READ).status, ZF_HOST_OK);
    ck_assert_uint_eq(move("a", ZF_HOST_READ, scratch, &value), ZF_HOST_OK);
    ck_assert_uint_eq(move("a", ZF_HOST_WRITE, scratch, &value), ZF_HOST_REFUSED);

    change(CONTROL(KEEPER) ONLY(a, mem0, "read"));
    ck_assert_uint_eq(use_region("a", ZF_HOST_READ).status, ZF_HOST_OK);
    ck_assert_uint_eq(use_region("a", ZF_HOST_WRITE).status, ZF_HOST_OPCODE_OFF);
    ck_assert_uint_eq(move("a", ZF_HOST_READ, scratch, &value), ZF_HOST_OPCODE_OFF);

    change(CONTROL(KEEPER));
    check_keeper(1);
    rig_check_traffic();
}

#define UUID(last) "uuid: 6f1c2a7e-0b54-4d83-9a17-c3e5d2f08b4" #last
#define VENDOR(n) "v" #n ": {components: [mem0], data: " #n "}, "

ZF_TEST(the_manager_finds_services_along_the_chain_of_extensions)
{
    size_t count;

    rig_bring_up(fabric(PLAIN, ""));
    change("services: {s: {components: [mem0], class: 3, " UUID(
        1) "},\n"
           "  t: {components: [mem0], " UUID(
               2) "}}\n"
                  "vendor: {" VENDOR(1) VENDOR(2) VENDOR(3) VENDOR(4) VENDOR(5) VENDOR(6)
                      VENDOR(7) "u: {components: [mem0], data: 8, " UUID(3) "}}\n");
    rig_reset(rig_index("mem0"));
    rig_settle();

    const struct zf_found_service *found =
        zf_manager_services(rig.manager, rig_index("mem0"), &count);

    ck_assert_uint_eq(count, 10);
    ck_assert(found[0].kind == ZF_RULE_SERVICE && found[0].says.class == 3);
    ck_assert_uint_eq(found[1].says.uuid[15], 0x42);
    ck_assert(found[2].says.has_uuid && found[2].says.data == 8);
    ck_assert(!found[9].says.has_uuid && found[9].says.data == 7);
    change("");
    zf_manager_services(rig.manager, rig_index("mem0"), &count);
    ck_assert_uint_eq(count, 0);
}

ZF_TEST(an_external_is_asked_for_its_services_and_a_loop_of_extensions_ends)
{
    size_t count;

    rig_build(fabric(PLAIN, "services: {s: {components: [mem0], " UUID(1) "}}\n"));
    rig.odd = (struct misbehaviour){
        rig_space(rig_index("mem0")),
        {{ZF_AT_EXTENSION, ZF_EXTENSION_NextCompExtPTR, ZF_AT_EXTENSION / ZF_POINTER_UNIT}},
        .external = true};
    rig_start_manager();
    rig_settle();
    ck_assert_int_eq(rig_status("mem0").step, ZF_STEP_READY);
    ck_assert_uint_eq(zf_manager_services(rig.manager, rig_index("mem0"), &count)->says.uuid[15],
                      0x41);
    ck_assert_uint_eq(count, 1);
}
