/* A manager whose file is not the one that laid out a memory. */
#include "base/random.h"
#include "control/manager/journal.h"
#include "tests/unit/manager/changes.h"

/* The running manager never acts on this file, so the next one meets the regions of another. */
static void restart_with(const char *regions)
{
    ck_assert(!rig_apply(file("", "", regions)));
    rig_start_manager();
    rig_settle();
}

static const char *logged(const char *event)
{
    for (uint32_t number = zf_journal_end(rig.manager); number-- > 0;)
        if (strcmp(zf_journal_get(rig.manager, number)->event, event) == 0)
            return zf_journal_get(rig.manager, number)->detail;
    return NULL;
}

ZF_TEST(a_manager_keeps_the_regions_that_its_file_lacks_and_puts_others_elsewhere)
{
    rig_bring_up(file("", "", REGION(late, 8192) REGION(a, 4096)));
    put("late", 4096, 1);
    for (unsigned life = 0; life < 2; life++) {
        restart_with(REGION(old, 8192) REGION(a, 4096));
        ck_assert_mentions(logged("region-kept"), "region late, of 8KiB at 0x0");
        put("old", 4096, 2);
        rig_check_verified();
    }
    apply(file("", "", REGION(new, 8192) REGION(a, 4096)));
    put("new", 4096, 3);
    rig_reset(rig_index("mem0"));
    rig_settle();
    rig_start_manager();
    rig_settle();
    apply(file("", "", REGION(a, 4096) REGION(late, 8192)));
    ck_assert_uint_eq(get("late", 4096), 1);

    apply(file("", "", REGION(a, 4096)));
    apply(file("", "", REGION(a, 4096) REGION(late, 8192)));
    ck_assert_uint_eq(get("late", 4096), 0);
}

ZF_TEST(a_manager_keeps_the_end_of_a_region_that_its_file_has_smaller)
{
    rig_bring_up(file("", "", REGION(a, 8192)));
    put("a", 0, 1);
    put("a", 4096, 2);
    for (unsigned life = 0; life < 2; life++) {
        restart_with(REGION(a, 4096) REGION(b, 4096));
        ck_assert_mentions(logged("region-kept"), "which the file gives 4KiB");
        ck_assert_uint_eq(get("a", 0), 1);
        put("b", 0, 3);
    }
    restart_with(REGION(a, 8192) REGION(b, 4096));
    ck_assert(get("a", 0) == 1 && get("a", 4096) == 2 && get("b", 0) == 3);
    ck_assert(!logged("region-kept"));
    rig_check_verified();
}

ZF_TEST(a_region_does_not_grow_into_one_that_the_file_lacks)
{
    rig_bring_up(file("", "", REGION(a, 4096) REGION(b, 4096)));
    put("a", 0, 1);
    put("b", 0, 2);
    restart_with(REGION(a, 8192));
    ck_assert_mentions(rig_region("a").error, "it has 4KiB in mem0 and no room to grow");
    apply(file("", "", REGION(a, 4096)));

    const char *refusal = rig_apply(file("", "", REGION(a, 8192)));
    ck_assert_mentions(refusal, "region a cannot grow into region b");
    apply(file("", "", REGION(a, 4096) REGION(b, 4096)));
    ck_assert(get("a", 0) == 1 && get("b", 0) == 2);
}

ZF_TEST(only_a_region_that_an_apply_adds_takes_the_place_of_one_that_the_file_lacks)
{
    rig_bring_up(file("", "", REGION(late, 768KiB)));
    put("late", 0, 1);
    restart_with(REGION(old, 512KiB) REGION(small, 4096));
    ck_assert_mentions(rig_region("old").error, "no room for it beside region late");
    put("small", 0, 2);
    ck_assert(!rig_apply(file("", "", REGION(old, 512KiB) REGION(small, 8192))));
    rig_settle();
    apply(file("", "", REGION(late, 768KiB) REGION(small, 4096)));
    ck_assert_uint_eq(get("late", 0), 1);

    restart_with(REGION(small, 4096));
    apply(file("", "", REGION(new, 512KiB) REGION(small, 4096)));
    ck_assert_mentions(logged("region-erased"), "region late");
    ck_assert(get("new", 0) == 0 && get("small", 0) == 2);
}

ZF_TEST_LOOP(what_an_apply_takes_away_is_erased_though_the_manager_has_yet_to_meet_the_memory, 2)
{
    const char *all = REGION(gone, 4096) REGION(cut, 8192) REGION(back, 4096);

    rig_bring_up(file("", "", all));
    put("gone", 0, 1);
    put("cut", 0, 2);
    put("cut", 4096, 3);
    put("back", 0, 4);
    rig_set_link("mem0.0", _i == 0);
    rig_start_manager();
    if (_i)
        rig_settle();
    ck_assert(!rig_apply(file("", "", REGION(cut, 4096))));
    ck_assert(!rig_apply(file("", "", REGION(cut, 4096) REGION(back, 4096))));
    rig_set_link("mem0.0", true);
    rig_run_for(ZF_SECOND);
    rig_settle();
    ck_assert(!rig_logged("mem0", "region-kept"));

    apply(file("", "", all));
    ck_assert(get("gone", 0) == 0 && get("cut", 0) == 2 && get("cut", 4096) == 0);
    ck_assert_uint_eq(get("back", 0), 4);
}

enum {
    REGIONS = 6,
    ROUNDS = 30,
    UNIT = 32 * ZF_KIB, /* so that all of them at their largest just fit */
};

struct sizes {
    uint64_t of[REGIONS]; /* 0 for a region that is absent */
};

static const char *const names[REGIONS] = {"a", "b", "c", "d", "e", "f"};

static const char *file_with(const struct sizes *sizes)
{
    char regions[1024] = "";

    for (size_t i = 0, at = 0; i < REGIONS; i++)
        if (sizes->of[i])
            at += snprintf(regions + at, sizeof(regions) - at,
                           "%s: {memory: mem0, size: %lu, read-write: [host0]}, ", names[i],
                           sizes->of[i]);
    return file("", "", regions);
}

ZF_TEST_LOOP(a_manager_with_any_older_file_loses_no_byte_of_the_latest, 2)
{
    struct sizes files[ROUNDS + 1] = {0};
    uint64_t seed = _i;

    rig_bring_up(file_with(&files[0]));
    for (unsigned round = 1; round <= ROUNDS; round++) {
        struct sizes *latest = &files[round];

        *latest = files[round - 1];
        latest->of[zf_random_below(&seed, REGIONS)] = zf_random_below(&seed, 6) * UNIT;
        if (rig_apply(file_with(latest)))
            *latest = files[round - 1];
        rig_settle();
        for (unsigned i = 0; i < REGIONS; i++)
            for (uint64_t at = 0; at < latest->of[i]; at += UNIT)
                put(names[i], at, at + round * REGIONS + i);

        if (rig_apply(file_with(&files[zf_random_below(&seed, round)])))
            continue;
        rig_start_manager();
        rig_settle();

        const char *refusal = rig_apply(file_with(latest));
        ck_assert_msg(!refusal, "%s", refusal);
        if (zf_random_below(&seed, 2))
            rig_start_manager();
        rig_settle();
        for (unsigned i = 0; i < REGIONS; i++)
            for (uint64_t at = 0; at < latest->of[i]; at += UNIT)
                ck_assert_uint_eq(get(names[i], at), at + round * REGIONS + i);
    }
    rig_check_verified();
}
