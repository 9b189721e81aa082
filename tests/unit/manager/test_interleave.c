/* Regions over several memories: where their bytes go, and what keys and changes do to them. */
#include <stdio.h>

#include "base/random.h"
#include "control/space/map.h"
#include "tests/unit/manager/pair.h"
#include "tests/unit/manager/tenants.h"

enum {
    STRIPE = 4096,
    WAYS = 3,
    SIZE = 7 * STRIPE + 100, /* the shares differ, and the last stripe is short */
};

static const char *pool(const char *size, const char *more)
{
    static char text[2048];

    snprintf(
        text, sizeof(text),
        "fabric: f\ncomponents: {host0: {kind: bridge, manager: primary},\n"
        "  host1: {kind: bridge, manager: secondary}, host2: {kind: bridge},\n"
        "  sw0: {kind: switch}, a: {kind: memory, size: 1MiB}, b: {kind: memory, size: 1MiB},\n"
        "  c: {kind: memory, size: 1MiB}}\n"
        "links: [[host0.0, sw0.0], [host1.0, sw0.1], [host2.0, sw0.2], [a.0, sw0.3],\n"
        "  [b.0, sw0.4], [c.0, sw0.5]]\n"
        "regions: {first: {memory: b, size: 8KiB, read-write: [host0]},\n"
        "  wide: {memory: [a, b, c], size: %s, read-write: [host0, host2], read-only: host1}}\n"
        "%s",
        size, more);
    return text;
}

static uint8_t pattern[SIZE];

static struct zf_host_completion move(const char *bridge, enum zf_host_op op, uint64_t offset,
                                      void *bytes, size_t size)
{
    return rig_transfer(rig_index(bridge), op, "wide", offset, bytes, size);
}

static void fill(const char *more)
{
    pair_bring_up(pool("28772", more));
    for (size_t i = 0; i < SIZE; i++)
        pattern[i] = zf_mix64(i) | 1;
    for (size_t at = 0; at < SIZE; at += 3000)
        ck_assert_int_eq(
            move("host0", ZF_HOST_WRITE, at, pattern + at, ZF_MIN(SIZE - at, 3000U)).status,
            ZF_HOST_OK);
}

static void check_pattern(const char *bridge)
{
    uint8_t bytes[2500];

    for (size_t at = 0; at < SIZE; at += sizeof(bytes)) {
        size_t size = ZF_MIN(SIZE - at, sizeof(bytes));

        ck_assert_int_eq(move(bridge, ZF_HOST_READ, at, bytes, size).status, ZF_HOST_OK);
        ck_assert_mem_eq(bytes, pattern + at, size);
    }
}

static struct zf_region_status share(unsigned way)
{
    return zf_manager_region(rig.manager,
                             zf_topology_find_region(rig.topology, "wide", NULL) + way);
}

ZF_TEST(each_byte_has_one_place_and_the_shares_have_no_gaps)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct zf_stripes stripes = {0, 2 + zf_mix64(seed) % 15, 4, 64 + zf_mix64(~seed) % 200};
        uint64_t next[ZF_STRIPES_MAX_WAYS] = {0};
        bool dense = true;

        for (uint64_t offset = 0; offset < stripes.total; offset++) {
            struct zf_stripe_place place = zf_stripes_locate(&stripes, offset);

            dense &= place.offset == next[place.way]++;
        }
        for (uint32_t way = 0; way < stripes.ways; way++)
            dense &= zf_stripes_share(&stripes, way) == next[way];
        ck_assert_msg(dense, "seed %d", (int)seed);
    }
}

ZF_TEST(stripes_go_to_the_memories_in_turn)
{
    uint8_t byte;

    fill("");
    check_pattern("host1");
    rig_check_verified();
    for (unsigned stripe = 0; stripe * STRIPE < SIZE; stripe++) {
        ck_assert_uint_eq(move("host2", ZF_HOST_READ, stripe * STRIPE, &byte, 1).responder,
                          share(stripe % WAYS).cid);
        ck_assert_int_eq(move("host1", ZF_HOST_WRITE, stripe * STRIPE, &byte, 1).status,
                         ZF_HOST_REFUSED);
    }
    ck_assert_int_eq(move("host0", ZF_HOST_READ, SIZE, &byte, 1).status, ZF_HOST_REFUSED);

    pair_set_power(rig_index("b"), false);
    rig_settle();
    pair_set_power(rig_index("b"), true);
    rig_settle();
    for (size_t i = 0; i < SIZE; i++)
        pattern[i] *= i / STRIPE % WAYS != 1;
    check_pattern("host2");
}

ZF_TEST(verify_finds_a_stripe_that_leads_to_the_wrong_memory)
{
    uint8_t entry[ZF_REGION_ENTRY_BYTES], pte[ZF_REQUESTER_PTE_BYTES];

    fill("");

    struct zf_space *space = rig_space(rig_index("host2"));
    zf_space_read(space, ZF_AT_REGIONS, entry, sizeof(entry));

    uint64_t first = ZF_AT_PTES + zf_field_get(entry, ZF_REGION_ENTRY_FirstPTE) * sizeof(pte);
    zf_space_read(space, first + 3 * sizeof(pte), pte, sizeof(pte));
    zf_space_write(space, first + 5 * sizeof(pte), pte, sizeof(pte), rig.now);

    struct zf_verify_report *report = rig_verify(NULL, false);
    ck_assert_uint_eq(report->findings[ZF_FINDING_REGION].count, 1);
    zf_verify_report_free(report);
}

ZF_TEST_LOOP(an_order_replaces_the_keys_of_every_share, 3)
{
    static const enum zf_order_kind kinds[] = {ZF_ORDER_ROTATE_REGION, ZF_ORDER_REVOKE_REGION,
                                               ZF_ORDER_REVOKE_GRANT};
    uint32_t keys[WAYS];

    fill("partitions: {all: [host0, host1, host2, a, b, c]}\n");
    for (unsigned way = 0; way < WAYS; way++)
        keys[way] = share(way).rw_rkey;
    tenants_order(kinds[_i], "wide", _i == 2 ? "host2" : NULL);
    for (unsigned way = 0; way < WAYS; way++)
        ck_assert_uint_ne(share(way).rw_rkey, keys[way]);
    check_pattern("host1");
    rig_check_verified();
}

ZF_TEST(it_keeps_its_data_over_a_takeover_and_as_it_grows)
{
    fill("");

    uint64_t address = rig_region_address(rig_index("host2"), "wide");
    pair_set_power(PRIMARY, false);
    rig_run_for(ZF_SECOND);
    pair_set_power(PRIMARY, true);
    rig_run_for(ZF_SECOND);
    rig_settle();
    ck_assert_uint_eq(rig_region_address(rig_index("host2"), "wide"), address);
    check_pattern("host2");

    ck_assert_ptr_null(rig_apply(pool("1MiB", "")));
    rig_settle();
    check_pattern("host2");
    rig_check_verified();
    ck_assert_mentions(rig_apply(pair_edit(pool("1MiB", ""), "[a, b, c]", "[b, a, c]")),
                       "cannot move");
    ck_assert_mentions(rig_apply(pool("1MiB, interleave: 64KiB", "")), "'interleave: 4KiB'");
}
