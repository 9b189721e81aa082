#include <stdlib.h>

#include "base/compare.h"
#include "base/macros.h"
#include "base/random.h"
#include "dataplane/traffic/histogram.h"
#include "tests/support/unit.h"

static struct zf_histogram histogram;

ZF_TEST(an_empty_histogram_gives_zero)
{
    ck_assert_uint_eq(zf_histogram_quantile(&histogram, 500000), 0);
}

ZF_TEST(small_values_are_exact_and_ranks_round_up)
{
    for (unsigned value = 1; value <= 200; value++)
        zf_histogram_add(&histogram, value);
    ck_assert_uint_eq(zf_histogram_quantile(&histogram, 0), 1);
    ck_assert_uint_eq(zf_histogram_quantile(&histogram, 500000), 100);
    ck_assert_uint_eq(zf_histogram_quantile(&histogram, 990000), 198);
    ck_assert_uint_eq(zf_histogram_quantile(&histogram, 999000), 200);
}

ZF_TEST(no_quantile_exceeds_the_largest_sample)
{
    zf_histogram_add(&histogram, 1000001);
    ck_assert_uint_eq(zf_histogram_quantile(&histogram, 500000), 1000001);
    zf_histogram_add(&histogram, UINT64_MAX);
    ck_assert_uint_eq(zf_histogram_quantile(&histogram, 1000000), UINT64_MAX);
}

ZF_TEST_LOOP(quantiles_are_within_one_percent_above_those_of_a_sorted_list, 4)
{
    static uint64_t samples[10000];
    uint64_t random = _i;

    for (size_t i = 0; i < ZF_COUNT(samples); i++) {
        unsigned shift = zf_random_below(&random, 64);

        samples[i] = zf_random_next(&random) >> shift;
        zf_histogram_add(&histogram, samples[i]);
    }
    qsort(samples, ZF_COUNT(samples), sizeof(samples[0]), zf_compare_u64);
    for (unsigned rank = 10; rank <= ZF_COUNT(samples); rank += 10) {
        uint64_t found = zf_histogram_quantile(&histogram, rank * 100);
        uint64_t exact = samples[rank - 1];

        ck_assert_uint_ge(found, exact);
        ck_assert_uint_le(found - exact, exact / 100);
    }
}
