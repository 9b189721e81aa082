#include <stdio.h>
#include <stdlib.h>

#include "base/random.h"
#include "tests/unit/manager/changes.h"

ZF_TEST(a_switch_and_an_endpoint_gain_interfaces_without_a_reset)
{
    rig_bring_up(file("", "", REGION(a, 4096)));
    put("a", 0, 1);

    uint32_t incarnation = zf_space_describe(rig_space(rig_index("sw0")), 0).incarnation;
    apply(file("mem1: {kind: memory, size: 1MiB},", "[sw0.200, mem1.0], [sw0.2, mem0.3],",
               "b: {memory: mem1, size: 1MiB, read-write: [host0]}, " REGION(a, 4096)));
    ck_assert_uint_eq(zf_space_describe(rig_space(rig_index("sw0")), 0).incarnation, incarnation);
    rig_set_link("mem0.0", false);
    rig_settle();
    ck_assert_uint_eq(get("a", 0), 1);
    rig_check_traffic();
}

/* With a manager that found mem0 in reset, and with one that adopted it. */
ZF_TEST_LOOP(an_endpoint_that_gains_a_second_interface_gains_its_integrated_switch, 2)
{
    rig_bring_up(file("", "", REGION(a, 4096)));
    put("a", 0, 1);
    if (_i) {
        rig_start_manager();
        rig_settle();
    }

    uint32_t incarnation = zf_space_describe(rig_space(rig_index("mem0")), 0).incarnation;
    apply(file("mem1: {kind: memory, size: 1MiB}, mem2: {kind: memory, size: 1MiB},",
               "[mem0.1, mem1.0], [host0.1, mem2.0],",
               "b: {memory: mem1, size: 1MiB, read-write: [host0]}, "
               "c: {memory: mem2, size: 1MiB, read-write: [host0]}, " REGION(a, 4096)));
    ck_assert_uint_eq(zf_space_describe(rig_space(rig_index("mem0")), 0).incarnation, incarnation);
    ck_assert_uint_eq(get("a", 0), 1);
    rig_check_traffic();
}

ZF_TEST(what_is_removed_leaves_no_page_no_route_and_no_row_in_the_status)
{
    rig_bring_up(file("host1: {kind: bridge},", "[sw0.2, host1.0],",
                      "a: {memory: mem0, size: 4096, read-write: [host1]}"));

    uint16_t cid = rig_status("host1").cid;
    apply(file("", "", ""));
    ck_assert_uint_eq(zf_manager_component_count(rig.manager), 3);
    ck_assert_uint_eq(zf_space_mapped_bytes(rig_space(rig_index("mem0"))), 0);
    ck_assert(!zf_space_has_route(rig_space(rig_index("mem0")), cid));
    ck_assert(!zf_space_has_route(rig_space(rig_index("host0")), cid));
    ck_assert(!rig_get(rig_index("sw0"), rig_lprt_row(rig_index("sw0"), 0, cid), ZF_ROUTE_ENTRY_V));
}

ZF_TEST(a_region_is_resized_in_place_and_what_it_gives_up_is_erased)
{
    rig_bring_up(file("", "", REGION(a, 8192) REGION(b, 4096)));
    put("a", 0, 1);
    put("a", 104, 2);
    put("b", 0, 3);
    apply(file("", "", REGION(a, 100) REGION(b, 64KiB)));
    apply(file("", "", REGION(a, 8192) REGION(b, 64KiB)));
    ck_assert(get("a", 0) == 1 && get("a", 104) == 0 && get("b", 0) == 3);
    put("b", 65528, 4);

    const char *refusal = rig_apply(file("", "", REGION(a, 8193) REGION(b, 64KiB)));
    ck_assert_mentions(refusal, "region a cannot grow past 8KiB");
}

ZF_TEST(a_region_that_fits_only_in_pieces_is_refused)
{
    rig_bring_up(file("", "", REGION(a, 256KiB) REGION(b, 512KiB)));

    const char *refusal = rig_apply(file("", "", REGION(b, 512KiB) REGION(c, 512KiB)));
    ck_assert_mentions(refusal, "mem0 has no 512KiB in one piece for region c");
    rig_check_traffic();
}

ZF_TEST(pinning_one_key_changes_only_that_key)
{
    rig_bring_up(file("", "", REGION(a, 4096)));
    put("a", 0, 1);

    uint32_t ro_rkey = rig_region("a").ro_rkey;
    apply(file("", "", "a: {memory: mem0, size: 4096, read-write: [host0], rw_rkey: 0x77}"));
    ck_assert(rig_region("a").rw_rkey == 0x77 && rig_region("a").ro_rkey == ro_rkey);
    ck_assert_uint_eq(get("a", 0), 1);
}

ZF_TEST(a_pin_cannot_take_a_cid_that_is_in_use_but_can_take_one_that_is_leaving)
{
    const char *links = "[sw0.2, x.0],";

    rig_bring_up(file("x: {kind: bridge},", links, ""));
    ck_assert_uint_eq(rig_status("x").cid, 2);

    const char *refusal = rig_apply(file("x: {kind: bridge, cid: 9},", links, ""));
    ck_assert_mentions(refusal, "x has CID 2");
    refusal = rig_apply(file("x: {kind: bridge}, y: {kind: bridge, cid: 2},", links, ""));
    ck_assert_mentions(refusal, "y cannot have CID 2, which x is using");
    refusal = rig_apply(file("x: {kind: bridge}, y: {kind: bridge, cid: 1},", links, ""));
    ck_assert_mentions(refusal, "the manager on host0 has CID 1");
    apply(file("y: {kind: bridge, cid: 2},", "[sw0.2, y.0],", ""));
    ck_assert_uint_eq(rig_status("y").cid, 2);
}

ZF_TEST(the_status_forgets_the_silent_peer_of_a_switch_that_a_new_file_replaces)
{
    rig_build(
        file("x: {kind: switch, cid: 9}, z: {kind: bridge},", "[sw0.2, x.0], [x.1, z.0],", ""));
    rig.odd = (struct misbehaviour){rig_space(rig_index("z")), .silent = true};
    rig_start_manager();
    rig_settle();
    ck_assert_uint_eq(zf_manager_component_count(rig.manager), 6);
    ck_assert_str_eq(zf_manager_component(rig.manager, 5).name, "peer of x.1");

    rig.odd = (struct misbehaviour){0};
    ck_assert_ptr_null(rig_apply(file("y: {kind: bridge, cid: 9},", "[sw0.2, y.0],", "")));
    ck_assert_uint_eq(zf_manager_component_count(rig.manager), 4);
}

ZF_TEST(a_manager_that_stops_at_any_moment_of_a_change_is_succeeded_without_loss)
{
    char name[16] = "a", regions[256];

    rig_bring_up(file("", "", REGION(a, 8192) REGION(keep, 8192)));
    put("keep", 0, 1);
    for (unsigned steps = 0; steps < 60; steps++) {
        put(name, 0, 2);
        snprintf(name, sizeof(name), "r%u", steps);
        snprintf(regions, sizeof(regions),
                 "%s: {memory: mem0, size: 8192, read-write: [host0]}, %s", name,
                 steps % 2 ? REGION(keep, 8192) : REGION(keep, 8000));
        ck_assert(!rig_apply(file("", "", regions)));
        rig_step(steps);
        rig_start_manager();
        rig_settle();
        ck_assert(get("keep", 0) == 1 && get(name, 0) == 0);
    }
}

ZF_TEST(a_new_manager_leaves_a_running_component_the_cid_that_its_file_gives_to_a_fresh_one)
{
    rig_bring_up(file("", "", REGION(a, 4096)));
    apply(file("x: {kind: bridge}, y: {kind: bridge},", "[sw0.2, x.0], [sw0.3, y.0],",
               REGION(a, 4096)));

    uint16_t cid = rig_status("mem0").cid;
    put("a", 0, 1);
    rig_set_link("mem0.0", false);
    rig_reset(rig_index("y"));
    rig_start_manager();
    rig_settle();
    ck_assert_uint_eq(rig_status("y").cid, cid);
    rig_set_link("mem0.0", true);
    rig_settle();
    rig_check_all_ready();
    rig_check_routes();
    ck_assert_uint_eq(rig_status("mem0").cid, cid);
    ck_assert_uint_eq(get("a", 0), 1);
}

static void forget_mem0(struct zf_policy *policy)
{
    ((struct zf_policy_component *)policy->components)[rig_index("mem0")].serial = 99;
}

ZF_TEST(a_manager_whose_file_lacks_a_memory_leaves_its_regions_to_the_next)
{
    rig_bring_up(file("", "", REGION(a, 4096)));
    put("a", 0, 1);
    for (unsigned life = 0; life < 2; life++) {
        rig.edit_policy = life ? NULL : forget_mem0;
        rig_start_manager();
        rig_settle();
    }
    ck_assert_uint_eq(get("a", 0), 1);
}

/* Random files, each a few edits from the last, and in a new order. */

enum {
    PARTS = 6, /* memories, then bridges, on either of two switches */
    MEMORIES = 3,
    REGIONS = 8,
    ROUNDS = 40,
};

static struct model {
    uint64_t seed;
    struct part {
        bool present;
        unsigned place;
        uint16_t cid; /* 0 until it is seen */
    } parts[PARTS];
    struct region {
        bool present;
        bool seen;
        unsigned memory;
        unsigned readers; /* a bit for each bridge */
        uint64_t size;
        uint64_t value;
        uint64_t bridge_address;
        struct zf_region_status status;
    } regions[REGIONS];
    unsigned places;
} model;

static unsigned below(unsigned limit)
{
    return zf_random_below(&model.seed, limit);
}

static void edit(void)
{
    struct part *part = &model.parts[below(PARTS)];
    struct region *region = &model.regions[below(REGIONS)];

    if (below(3) == 0)
        *part = (struct part){!part->present, 4 + model.places++, part->cid};
    else if (region->present && below(2))
        region->readers = below(1 << PARTS);
    else
        *region = (struct region){!region->present, false, below(MEMORIES), below(1 << PARTS),
                                  16 + below(1 << (8 + below(19)))};
    for (region = model.regions; region < model.regions + REGIONS; region++)
        region->present &= model.parts[region->memory].present;
}

static void print_region(FILE *out, unsigned index)
{
    const struct region *region = &model.regions[index];

    fprintf(out, "r%u: {memory: p%u, size: %lu, read-write: [host0], read-only: [", index,
            region->memory, region->size);
    for (unsigned i = MEMORIES; i < PARTS; i++)
        if (model.parts[i].present && region->readers >> i & 1)
            fprintf(out, "p%u,", i);
    fputs("]},", out);
}

static const char *model_file(void)
{
    static char text[8192];
    FILE *out = fmemopen(text, sizeof(text), "w");
    unsigned turn = below(PARTS * REGIONS);

    fputs("fabric: f\ncomponents: {", out);
    for (unsigned n = turn; n < turn + PARTS; n++)
        if (model.parts[n % PARTS].present)
            fprintf(out, "p%u: {kind: %s},", n % PARTS,
                    n % PARTS < MEMORIES ? "memory, size: 2GiB" : "bridge");
    fputs("host0: {kind: bridge, manager: primary}, sw0: {kind: switch},"
          "sw1: {kind: switch, lprt: per-interface}}\nlinks: [",
          out);
    for (unsigned i = 0; i < PARTS; i++)
        if (model.parts[i].present)
            fprintf(out, "[p%u.0, sw%u.%u],", i, model.parts[i].place % 2,
                    model.parts[i].place / 2);
    fputs("[host0.0, sw0.0], [sw0.1, sw1.0]]\nregions: {", out);
    for (unsigned n = turn; n < turn + REGIONS; n++)
        if (model.regions[n % REGIONS].present)
            print_region(out, n % REGIONS);
    fputs("}\n", out);
    fclose(out);
    return text;
}

static void check_region(struct region *region, const char *name)
{
    struct zf_region_status status = rig_region(name);
    uint64_t address = rig_region_address(rig_index("host0"), name);

    ck_assert(status.mapped);
    ck_assert(get(name, 0) == region->value && get(name, region->size - 8) == region->value);
    ck_assert(!region->seen ||
              (status.address == region->status.address && address == region->bridge_address &&
               status.ro_rkey == region->status.ro_rkey &&
               status.rw_rkey == region->status.rw_rkey));
    region->seen = true;
    region->status = status;
    region->bridge_address = address;
    region->value = zf_random_next(&model.seed);
    put(name, 0, region->value);
    put(name, region->size - 8, region->value);
}

static void check_model(void)
{
    uint64_t bytes[MEMORIES] = {0};
    char name[16];

    rig_check_all_ready();
    rig_check_routes();
    ck_assert_uint_eq(zf_manager_component_count(rig.manager), rig.topology->component_count);
    for (unsigned i = 0; i < REGIONS; i++) {
        snprintf(name, sizeof(name), "r%u", i);
        if (model.regions[i].present) {
            check_region(&model.regions[i], name);
            bytes[model.regions[i].memory] += model.regions[i].size;
        }
    }
    for (unsigned i = 0; i < PARTS; i++) {
        snprintf(name, sizeof(name), "p%u", i);
        if (!model.parts[i].present)
            continue;
        ck_assert(!model.parts[i].cid || model.parts[i].cid == rig_status(name).cid);
        ck_assert(i >= MEMORIES || zf_space_mapped_bytes(rig_space(rig_index(name))) == bytes[i]);
        model.parts[i].cid = rig_status(name).cid;
    }
}

ZF_TEST_LOOP(random_edits_keep_every_cid_address_key_and_byte_that_stays, 6)
{
    model.seed = rig.random = _i;
    rig_bring_up(model_file());
    rig.loss = rig.duplication = _i % 2 * 5;
    for (unsigned round = 0; round < ROUNDS; round++) {
        /* The next may come while the manager is still at work on the last. */
        for (unsigned edits = 1 + below(6); edits > 0; edits--) {
            edit();

            const char *refusal = rig_apply(model_file());
            ck_assert_msg(!refusal, "%s", refusal);
            rig_step(below(60));
        }
        rig_settle();
        check_model();
        if (below(8))
            continue;
        for (unsigned i = 0; i < PARTS; i++)
            model.parts[i].cid *= model.parts[i].present;
        rig_start_manager();
        rig_settle();
        check_model();
    }
    rig.loss = rig.duplication = 0;
    rig_check_verified();
}
