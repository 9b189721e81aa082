#include <string.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "control/audit/fold.h"
#include "tests/support/unit.h"

static void collect(void *lines, json_t *entry)
{
    json_array_append_new(lines, entry);
}

static void refuse(struct zf_folder *folder, unsigned component, unsigned peer, uint64_t now)
{
    zf_folder_add(folder,
                  json_pack("{s:s, s:[o], s:o, s:o, s:i}", "event", "bad-rkey", "tenants",
                            json_sprintf("tenant%u", component % 3), "component",
                            json_sprintf("mem%u", component), "peer", json_sprintf("host%u", peer),
                            "count", 1),
                  "then", now);
}

static json_int_t count_of(const json_t *lines, size_t index)
{
    return json_integer_value(json_object_get(json_array_get(lines, index), "count"));
}

ZF_TEST(the_first_goes_at_once_and_its_repeats_ever_more_seldom)
{
    json_t *lines = json_array();
    struct zf_folder folder = {collect, lines};
    const json_int_t counts[] = {1, 9, 100, 600, 600};
    uint64_t now = 0;

    for (; now <= 131 * ZF_SECOND; now += ZF_SECOND / 10) {
        zf_folder_run(&folder, now);
        refuse(&folder, 0, 0, now);
    }
    ck_assert_uint_eq(json_array_size(lines), ZF_COUNT(counts));
    for (size_t i = 0; i < ZF_COUNT(counts); i++) {
        ck_assert_int_eq(count_of(lines, i), counts[i]);
        ck_assert_int_eq(json_object_get(json_array_get(lines, i), "since") != NULL, i > 0);
    }
    while (now != ZF_NEVER)
        now = zf_folder_run(&folder, now);
    ck_assert_int_eq(count_of(lines, ZF_COUNT(counts)), 1);
    ck_assert_uint_eq(folder.count, 0);
    zf_folder_release(&folder);
    json_decref(lines);
}

ZF_TEST(a_varied_flood_is_counted_in_full_for_each_tenant_in_few_lines)
{
    json_t *lines = json_array();
    struct zf_folder folder = {collect, lines};
    json_int_t sent[3] = {0};
    uint64_t seed = 1;

    for (uint64_t now = 0; now < 300 * ZF_SECOND; now += 20 * ZF_MILLISECOND) {
        unsigned component = zf_random_below(&seed, 4096);

        zf_folder_run(&folder, now);
        refuse(&folder, component, zf_random_below(&seed, 4096), now);
        sent[component % 3]++;
    }
    zf_folder_release(&folder);
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *tenant =
            json_array_get(json_object_get(json_array_get(lines, i), "tenants"), 0);

        sent[json_string_value(tenant)[strlen("tenant")] - '0'] -= count_of(lines, i);
    }
    ck_assert(!sent[0] && !sent[1] && !sent[2]);
    ck_assert_uint_lt(json_array_size(lines), 2500);
    json_decref(lines);
}

ZF_TEST(a_flood_at_one_place_blurs_no_other)
{
    json_t *lines = json_array();
    struct zf_folder folder = {collect, lines};

    for (unsigned peer = 0; peer < 1000; peer++)
        refuse(&folder, 0, peer, 0);
    refuse(&folder, 1, 7, 0);
    ck_assert_uint_eq(json_array_size(lines), 16 + 1 + 1);
    ck_assert_str_eq(json_string_value(json_object_get(json_array_get(lines, 17), "peer")),
                     "host7");
    zf_folder_release(&folder);
    json_decref(lines);
}
