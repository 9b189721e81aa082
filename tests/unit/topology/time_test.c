/* The key `clock` and the section `time`. */
#include "base/clock.h"
#include "tests/unit/topology/samples.h"

#define PARTS                                                                                     \
    "ports: {p: {device: eth1}}\n"                                                                \
    "components: {fm: {kind: bridge, manager: primary}, a: {kind: bridge}, b: {kind: bridge},\n"  \
    "  c: {kind: bridge}, d: {kind: bridge}, sw: {kind: switch}, x: {kind: external, port: p}}\n" \
    "links: [[x.0, sw.0]]\n"
#define TIME(domains) PARTS "time: {" domains "}\n"
#define CLOCK(settings) "components: {a: {kind: bridge, clock: " settings "}}\n"
#define ON_SW(leader) #leader ": {grandmaster: " #leader ", members: sw}, "

static const struct {
    const char *text;
    const char *cause;
} cases[] = {
    {CLOCK("5ms"), "a clock is written like"},
    {CLOCK("{ofset: 5ms}"), "did you mean 'offset'"},
    {CLOCK("{offset: 5}"), "needs a unit"},
    {CLOCK("{offset: --5ms}"), "is not a duration"},
    {CLOCK("{offset: -1441min}"), "use -1440min to 1440min"},
    {CLOCK("{offset: -9223372036854775808ns}"), "too large"},
    {CLOCK("{drift: 40}"), "as in 40ppm"},
    {CLOCK("{drift: 1%}"), "is not a drift"},
    {CLOCK("{drift: -501ppm}"), "use -500ppm to 500ppm"},
    {CLOCK("{drift: 0.1ppb}"), "a whole multiple of 1ppb"},
    {CLOCK("{drift: [1ppm]}"), "needs a single value"},
    {CLOCK("{source: realtim}"), "is no source of time"},
    {"ports: {p: {device: e}}\ncomponents: {x: {kind: external, port: p, clock: {offset: 1s}}}",
     "'clock' applies only to"},
    {"components: {a: {kind: bridge}}\ntime: {t: {grandmaster: a}}", "need a manager"},
    {PARTS "time: [a]", "a mapping from names to settings"},
    {TIME("t: {members: [a]}"), "has no 'grandmaster'"},
    {TIME("t: {grandmaster: fn}"), "there is no component 'fn'"},
    {TIME("t: {grandmaster: a, alternate: a}"), "is the grandmaster of 't' already"},
    {TIME("t: {grandmaster: a, members: [b, b]}"), "listed twice"},
    {TIME("t: {grandmaster: a, members: [x]}"), "add 'managed: true'"},
    {TIME("t: {grandmaster: a, granularity: us}"), "granularity: unknown value 'us'"},
    {TIME("t: {grandmaster: a, interval: 0}"), "use 1ms to 10s"},
    {TIME("t: {grandmaster: a}, u: {grandmaster: b}"), "list the members of one"},
    {TIME("t: {grandmaster: a}, u: {grandmaster: b, alternate: a, members: []}"),
     "only one time to give"},
    {TIME(ON_SW(fm) ON_SW(a) ON_SW(b) ON_SW(c) ON_SW(d)), "the limit of 4 time domains"},
};

ZF_TEST_LOOP(a_wrong_clock_or_domain_gets_its_cause, ZF_COUNT(cases))
{
    assert_refused(cases[_i].text, cases[_i].cause);
}

ZF_TEST(a_clock_has_signs_and_fractions)
{
    struct zf_topology *topology =
        sample_parse(CLOCK("{offset: \u22121.5 ms, drift: +0.25ppm, source: Oscillator}"));
    const struct zf_clock_spec *clock = &topology->components[0].clock;

    ck_assert_int_eq(clock->offset, -1500000);
    ck_assert_int_eq(clock->drift, 250);
    ck_assert_int_eq(zf_clock_source(clock), ZF_CLOCK_OSCILLATOR);
    assert_round_trips(topology);
    zf_topology_free(topology);
}

ZF_TEST(a_domain_without_members_takes_the_managed_components_that_are_left)
{
    struct zf_topology *topology = sample_parse(
        TIME("rest: {grandmaster: fm}, few: {grandmaster: a, alternate: b, members: c}"));
    const uint32_t expected[] = {1, 2, 2, 2, 1, 1, 0};

    for (size_t i = 0; i < ZF_COUNT(expected); i++)
        ck_assert_uint_eq(topology->components[i].time_domains, expected[i]);
    ck_assert_uint_eq(topology->time_domains[0].alternate, ZF_NONE);
    ck_assert_uint_eq(topology->time_domains[0].interval, 125 * ZF_MILLISECOND);
    assert_round_trips(topology);
    zf_topology_free(topology);
}

ZF_TEST(files_that_differ_in_time_have_other_digests)
{
    struct zf_error clocks = sample_difference(sample_parse(CLOCK("{offset: 1s}")),
                                               sample_parse(CLOCK("{source_offset: 1s}")));
    struct zf_error domains =
        sample_difference(sample_parse(TIME("t: {grandmaster: a}")),
                          sample_parse(TIME("t: {grandmaster: a, members: []}")));

    ck_assert_str_eq(clocks.text, "component a;");
    ck_assert_str_eq(domains.text, "time domain t;");
    assert_same_fabric(sample_parse(CLOCK("{offset: 0}")), sample_parse(CLOCK("{}")));
}
