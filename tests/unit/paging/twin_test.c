#include "control/paging/twin.h"

#include <stdlib.h>
#include <string.h>

#include "tests/support/unit.h"

static void check_runs(const struct zf_twin *twin, const uint8_t *page, struct zf_run within)
{
    uint8_t expected[ZF_PAGE_BYTES] = {0};
    uint8_t covered[ZF_PAGE_BYTES] = {0};
    struct zf_run first = zf_twin_first_run(twin, within);
    struct zf_run span = zf_twin_span(twin, within);
    uint32_t end = first.start;

    memcpy(expected + within.start, page + within.start, within.end - within.start);
    for (struct zf_run run = first; run.start < run.end;) {
        ck_assert(run.start > end || run.start == first.start);
        memset(covered + run.start, 1, run.end - run.start);
        end = run.end;
        run = zf_twin_first_run(twin, (struct zf_run){end, within.end});
    }
    ck_assert(memcmp(covered, expected, ZF_PAGE_BYTES) == 0);
    ck_assert_uint_eq(span.start, first.start);
    ck_assert_uint_eq(span.end, end);
}

ZF_TEST(runs_are_exactly_the_changed_bytes)
{
    unsigned seed = 9;

    for (unsigned round = 0; round < 300; round++) {
        uint8_t page[ZF_PAGE_BYTES] = {0};
        struct zf_twin *twin = zf_twin_create(page);
        uint32_t start = rand_r(&seed) % ZF_PAGE_BYTES;

        for (unsigned change = 0; change < round % 12; change++) {
            size_t at = rand_r(&seed) % ZF_PAGE_BYTES;
            size_t size = 1 + rand_r(&seed) % (1U << rand_r(&seed) % 12);

            memset(page + at, 1, ZF_MIN(size, ZF_PAGE_BYTES - at));
        }
        zf_twin_compare(twin, page);
        check_runs(twin, page, (struct zf_run){0, ZF_PAGE_BYTES});
        check_runs(twin, page,
                   (struct zf_run){start, start + rand_r(&seed) % (ZF_PAGE_BYTES - start)});
        free(twin);
    }
}
