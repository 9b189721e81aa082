#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "tests/support/unit.h"

typedef bool parser(const char *text, uint64_t *value, struct zf_error *error);

static const struct {
    parser *parse;
    const char *text;
    uint64_t value;
} accepted[] = {
    {zf_parse_number, "010", 10},
    {zf_parse_number, " +0XfF ", 255},
    {zf_parse_number, "1_000", 1000},
    {zf_parse_number, "8.0", 8},
    {zf_parse_number, "18446744073709551615", UINT64_MAX},
    {zf_parse_number, "0o17", 15},
    {zf_parse_number, "0b1_01", 5},
    {zf_parse_number, "1E3", 1000},
    {zf_parse_number, "0e99999999999999999999", 0},
    {zf_parse_size, "1.073741824e+09", ZF_GIB},
    {zf_parse_size, "0b", 0},
    {zf_parse_size, "2 Gibibytes", 2 * ZF_GIB},
    {zf_parse_size, "1\u2009GiB\u00a0", ZF_GIB},
    {zf_parse_duration, "5e-3s", 5000000},
    {zf_parse_size, "0x1b", 27},
    {zf_parse_size, "512 B", 512},
    {zf_parse_size, "4k", 4096},
    {zf_parse_size, "1 GiB", ZF_GIB},
    {zf_parse_size, "1\u00a0Gi", ZF_GIB},
    {zf_parse_size, "1.5gib", 1536 * ZF_MIB},
    {zf_parse_duration, "0", 0},
    {zf_parse_duration, "200µs", 200000},
    {zf_parse_duration, "1.5 MS", 1500000},
    {zf_parse_duration, ".5s", 500000000},
    {zf_parse_duration, "2min", 120000000000},
    {zf_parse_rate, "10Gbps", 10000000000},
    {zf_parse_rate, "2.5 gbit/s", 2500000000},
    {zf_parse_rate, "100M", 100000000},
};

ZF_TEST_LOOP(reads_quantities, ZF_COUNT(accepted))
{
    struct zf_error error;
    uint64_t value;

    ck_assert_msg(accepted[_i].parse(accepted[_i].text, &value, &error), "%s", error.text);
    ck_assert_uint_eq(value, accepted[_i].value);
}

static const struct {
    parser *parse;
    const char *text;
    const char *cause;
} refused[] = {
    {zf_parse_number, "", "not a whole number"},
    {zf_parse_number, "0x", "not a whole number"},
    {zf_parse_number, "12abc", "not a whole number"},
    {zf_parse_number, "-1", "negative"},
    {zf_parse_number, "1.5", "whole multiple"},
    {zf_parse_number, "18446744073709551616", "too large"},
    {zf_parse_number, "0x100000000000000000000000000000000", "too large"},
    {zf_parse_number, "0b12", "not a whole number"},
    {zf_parse_number, "1e", "not a whole number"},
    {zf_parse_number, "1e20", "too large"},
    {zf_parse_number, "1e99999999999999999999", "too large"},
    {zf_parse_number, "1e-99999999999999999999", "too many digits"},
    {zf_parse_number, "1e-1", "whole multiple"},
    {zf_parse_size, "1 048 576", "in groups"},
    {zf_parse_size, "1'048'576", "in groups"},
    {zf_parse_size, "1.048.576", "in groups"},
    {zf_parse_size, "2 gigabytes", "write 2 GiB"},
    {zf_parse_size, "16384PiB", "too large"},
    {zf_parse_size, "1,5GiB", "comma"},
    {zf_parse_size, "1GB", "write 1GiB"},
    {zf_parse_size, "0.1K", "one byte"},
    {zf_parse_size, "GiB", "not a size"},
    {zf_parse_duration, "200", "needs a unit"},
    {zf_parse_duration, "5m", "not a duration"},
    {zf_parse_rate, "10GB/s", "bytes"},
    {zf_parse_rate, "10", "needs a unit"},
};

ZF_TEST_LOOP(names_the_cause, ZF_COUNT(refused))
{
    struct zf_error error;
    uint64_t value;

    ck_assert(!refused[_i].parse(refused[_i].text, &value, &error));
    ck_assert_msg(strstr(error.text, refused[_i].cause), "%s", error.text);
}

ZF_TEST(reads_percentages)
{
    struct zf_error error;
    double probability;

    ck_assert(zf_parse_percent("0.25 %", &probability, &error));
    ck_assert_double_eq(probability, 0.0025);
    ck_assert(!zf_parse_percent("0.01", &probability, &error));
    ck_assert(!zf_parse_percent("100.1%", &probability, &error));
}

ZF_TEST(prints_the_largest_exact_unit)
{
    char all[512];

    snprintf(all, sizeof(all), "%s %s %s %s %s %s %s", zf_size_text(64 * ZF_MIB).text,
             zf_size_text(4097).text, zf_size_text(0).text, zf_duration_text(1500000).text,
             zf_rate_text(10000000000).text, zf_percent_text(1).text, zf_percent_text(0).text);
    ck_assert_str_eq(all, "64MiB 4097 0 1500us 10Gbps 100% 0%");
}

ZF_TEST(reads_back_what_it_prints)
{
    uint64_t state = 1;

    for (unsigned i = 0; i < 2000; i++) {
        uint64_t value = (zf_random_next(&state) >> (i % 64)) << (i % 41);
        double probability = (double)(value % 1000000001) / 1e9;
        uint64_t read[3];
        double read_probability;
        struct zf_error error;

        ck_assert(zf_parse_size(zf_size_text(value).text, &read[0], &error) &&
                  zf_parse_duration(zf_duration_text(value).text, &read[1], &error) &&
                  zf_parse_rate(zf_rate_text(value).text, &read[2], &error) &&
                  zf_parse_percent(zf_percent_text(probability).text, &read_probability, &error));
        ck_assert(read[0] == value && read[1] == value && read[2] == value &&
                  read_probability == probability);
    }
}

static const char *nearest_to(const char *wrong)
{
    static const char *const names[] = {"kind", "interfaces", "mem0", "mem1", "host0", "a"};
    struct zf_nearest nearest = {.wrong = wrong};

    for (size_t i = 0; i < ZF_COUNT(names); i++)
        zf_nearest_offer(&nearest, names[i]);
    return nearest.best;
}

ZF_TEST(suggests_only_near_names)
{
    ck_assert_pstr_eq(nearest_to("knid"), "kind");
    ck_assert_pstr_eq(nearest_to("inter"), "interfaces");
    ck_assert_pstr_eq(nearest_to("MEM1"), "mem1");
    ck_assert_pstr_eq(nearest_to("b"), NULL);
    ck_assert_pstr_eq(nearest_to("colour"), NULL);
}
