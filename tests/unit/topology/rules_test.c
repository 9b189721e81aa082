/* The sections `control`, `opcode_sets`, `services` and `vendor`. */
#include "tests/unit/topology/samples.h"

#define PARTS                                                                                    \
    "components: {fm: {kind: bridge, manager: primary}, a: {kind: bridge}, b: {kind: bridge},\n" \
    "  sw: {kind: switch}, m: {kind: memory, size: 1MiB}}\n"
#define GRANT(settings) PARTS "control: {g: {" settings "}}\n"
#define SET(name, peers) #name ": {components: [m], opcodes: [read], peers: [" peers "]}, "

static const struct {
    const char *text;
    const char *cause;
} cases[] = {
    {GRANT("components: [m], groups: [medai], read-only: a"), "'media'"},
    {GRANT("components: [m], groups: [], read-only: a"), "it grants nothing"},
    {GRANT("components: [], groups: [media], read-only: a"), "it applies to nothing"},
    {GRANT("components: [m], groups: [media]"), "it is for no one"},
    {GRANT("components: [m], groups: [baseline], read-write: a"), "only managers may write"},
    {GRANT("components: [a], groups: [media], read-only: b"), "'a' is no memory"},
    {GRANT("components: [a], groups: [vendor], read-only: a"), "cannot send to itself"},
    {GRANT("components: [m], groups: [media], read-only: sw"), "'sw' cannot send requests"},
    {GRANT("components: [m], groups: [media], read-only: a, read-write: a"), "listed twice"},
    {GRANT("components: [m], groups: [media], read-only: a") "partitions: {p: [a], q: [m]}",
     "'a' shares no partition with 'm'"},
    {GRANT("components: [m], groups: [media], public: yes") "partitions: {p: [a, m]}",
     "name the readers"},
    {"components: {s: {kind: switch}}\ncontrol: {g: {components: s, groups: routing, public: yes}}",
     "needs a manager"},
    {PARTS "opcode_sets: {" SET(s, "fm") "}", "'fm' is a manager"},
    {PARTS "opcode_sets: {" SET(s, "a") SET(t, "b, a") "}", "already uses 's' with 'a'"},
    {PARTS "opcode_sets: {" SET(s, "") SET(t, "") SET(u, "") SET(v, "") "}", "the limit of 3"},
    {PARTS "services: {s: {components: [m], uuid: 1234}}", "is not a UUID"},
    {PARTS "services: {s: {components: [m]}}", "has no 'uuid'"},
};

ZF_TEST_LOOP(a_wrong_rule_gets_its_cause, ZF_COUNT(cases))
{
    assert_refused(cases[_i].text, cases[_i].cause);
}

ZF_TEST(rules_print_as_they_were_read)
{
    struct zf_topology *topology = sample_load("config/shared-control.yaml");

    assert_round_trips(topology);
    zf_topology_free(topology);
    ck_assert_str_eq(
        sample_difference(sample_parse(GRANT("components: m, groups: media, read-only: [a, b]")),
                          sample_parse(GRANT("components: m, groups: media, read-only: [a]")))
            .text,
        "control grant g;");
}
