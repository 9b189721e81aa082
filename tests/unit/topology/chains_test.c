/* Point-to-point links, and the regions on them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control/topology/changes.h"
#include "tests/unit/topology/samples.h"

#define P2P(one, other) "{ends: [" one ", " other "], opclass: p2p64}, "
#define CHAIN P2P("h.1", "a.0") P2P("a.1", "b.0")
#define REGION(name, memory) name ": {memory: " memory ", size: 4100, read-write: [h]}, "

/* Valid until the next call. */
static const char *file_with(const char *links, const char *regions, const char *rest)
{
    static char text[2048];

    snprintf(text, sizeof(text),
             "fabric: f\ncomponents: {h: {kind: bridge, manager: primary}, g: {kind: bridge},\n"
             "  s: {kind: switch}, a: {kind: memory, size: 1MiB}, b: {kind: memory, size: 1MiB},\n"
             "  c: {kind: memory, size: 1MiB}, d: {kind: memory, size: 1MiB, file: d.media},\n"
             "  e: {kind: memory, size: 1MiB, cid: 9}}\n"
             "links: [%s [h.0, s.0], [g.0, s.1]]\nregions: {%s}\n%s\n",
             links, regions, rest ? rest : "");
    return text;
}

static const struct {
    const char *links, *regions, *cause, *rest;
} refusals[] = {
    {P2P("s.2", "a.0"), "", "'s' is a switch"},
    {P2P("h.1", "g.1"), "", "needs a memory at one end"},
    {CHAIN "[b.1, s.2], ", "", "all its links must be such"},
    {CHAIN P2P("a.2", "c.0"), "", "cannot branch"},
    {CHAIN P2P("b.1", "h.2"), "", "two p2p64 links to one chain"},
    {P2P("g.1", "a.0") P2P("h.1", "a.1") P2P("h.2", "a.2"), "", "two p2p64 links to one chain"},
    {P2P("a.0", "b.0") P2P("a.1", "b.1"), "", "no p2p64 links lead from a bridge to 'a'"},
    {P2P("h.1", "e.0"), "", "can have no 'cid'"},
    {CHAIN, "r: {memory: b, size: 2MiB}", "does not fit in 'b'"},
    {CHAIN, "r: {memory: b, size: 4KiB, read-only: [g]}", "not a bridge with p2p64 links to 'b'"},
    {CHAIN, "r: {memory: b, size: 4KiB, read-only: [h], read-write: [h]}", "twice"},
    {CHAIN, "r: {memory: [c, b], size: 1MiB}", "one bank of one memory"},
    {CHAIN, "r: {memory: b, size: 4KiB, lease: [h]}", "can have no 'lease'"},
    {CHAIN, "r: {memory: b, size: 4KiB, rw_rkey: 5}", "can have no 'rw_rkey'"},
    {CHAIN, "r: {memory: c, size: 4KiB, coherent: true}", "only a region on a p2p64 link"},
    {CHAIN, "r: {memory: b, size: 100, coherent: true}", "a multiple of 64"},
    {P2P("h.1", "d.0"), "r: {memory: d, size: 4KiB, coherent: true}", "cannot be persistent"},
    {P2P("h.1", "d.0"), REGION("r", "d") REGION("q", "d"), "holds one region"},
    {CHAIN, REGION("r", "b"), "shares no partition", "partitions: {red: [h, a], blue: [b]}"},
    {CHAIN, "", "no manager reaches it", "time: {t: {grandmaster: h, members: [a]}}"},
    {CHAIN, "", "no manager reaches it",
     "opcode_sets: {o: {components: [a], peers: [h], opcodes: [read]}}"},
};

ZF_TEST(what_a_chain_cannot_be_is_refused)
{
    for (size_t i = 0; i < ZF_COUNT(refusals); i++)
        assert_refused(file_with(refusals[i].links, refusals[i].regions, refusals[i].rest),
                       refusals[i].cause);
}

static char *long_chain(unsigned memories, unsigned regions)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    fprintf(out, "components:\n  m0: {kind: bridge, manager: primary}\n");
    for (unsigned i = 1; i <= memories; i++)
        fprintf(out, "  m%u: {kind: memory, size: 1MiB}\n", i);
    fprintf(out, "links:\n");
    for (unsigned i = 1; i <= memories; i++)
        fprintf(out, "  - {ends: [m%u.1, m%u.0], opclass: p2p64}\n", i - 1, i);
    fprintf(out, "regions:\n");
    for (unsigned i = 0; i < regions; i++)
        fprintf(out, "  r%u: {memory: m1, size: 1}\n", i);
    fclose(out);
    return text;
}

ZF_TEST(a_chain_has_sixteen_memories_of_sixteen_banks)
{
    char *texts[] = {long_chain(16, 16), long_chain(17, 1), long_chain(1, 17)};
    struct zf_topology *topology = sample_parse(texts[0]);

    ck_assert_uint_eq(topology->components[16].responder, 15);
    ck_assert_uint_eq(topology->banks[15].media_offset, 15 * ZF_REGION_UNIT);
    assert_refused(texts[1], "limit of 16 memories");
    assert_refused(texts[2], "limit of 16 banks");
    zf_topology_free(topology);
    for (size_t i = 0; i < ZF_COUNT(texts); i++)
        free(texts[i]);
}

ZF_TEST(banks_are_not_the_managers_and_print_as_they_were_written)
{
    struct zf_topology *topology = sample_parse(file_with(
        CHAIN P2P("b.1", "g.1"),
        REGION("r", "b") REGION("m", "c") "q: {memory: b, size: 64, coherent: true}", ""));
    struct zf_error error;

    ck_assert_uint_eq(topology->region_count, 1);
    ck_assert_uint_eq(topology->bank_count, 2);
    ck_assert_uint_eq(zf_topology_find_bank(topology, "q")->media_offset, 2 * ZF_REGION_UNIT);
    ck_assert_uint_eq(zf_topology_find_region(topology, "r", &error), ZF_NONE);
    ck_assert(strstr(error.text, "is on a p2p64 link"));
    /* Counted from g, which sorts first. */
    ck_assert_uint_eq(
        topology->components[zf_topology_find_component(topology, "a", NULL)].responder, 1);
    assert_round_trips(topology);
    zf_topology_free(topology);
}

ZF_TEST(nodes_notice_if_their_files_order_banks_differently)
{
    struct zf_topology *one = sample_parse(file_with(CHAIN, REGION("r", "b") REGION("q", "b"), ""));
    struct zf_topology *two = sample_parse(file_with(CHAIN, REGION("q", "b") REGION("r", "b"), ""));

    ck_assert_str_eq(sample_difference(one, two).text, "place of region q;place of region r;");
}

static const struct {
    const char *links, *regions, *cause;
} edits[] = {
    {CHAIN P2P("b.1", "c.0"), REGION("r", "b") REGION("q", "b") REGION("n", "b"), "cannot join"},
    {CHAIN, REGION("r", "b") REGION("q", "b") REGION("n", "b"), NULL},
    {CHAIN, REGION("r", "b"), NULL},
    {CHAIN, REGION("q", "b"), "q would move"},
    {CHAIN, REGION("r", "b") REGION("n", "b"), "n would take the bank of region q"},
    {CHAIN, REGION("r", "b") "q: {memory: b, size: 8KiB}", "'size' and 'coherent' cannot change"},
    {P2P("h.1", "b.1") P2P("a.1", "b.0"), REGION("r", "b") REGION("q", "b"), "change its place"},
};

ZF_TEST(a_running_node_takes_no_file_that_moves_a_bank)
{
    struct zf_topology *from =
        sample_parse(file_with(CHAIN, REGION("r", "b") REGION("q", "b"), ""));

    for (size_t i = 0; i < ZF_COUNT(edits); i++) {
        struct zf_topology *to = sample_parse(file_with(edits[i].links, edits[i].regions, ""));
        struct zf_topology_changes changes = zf_topology_compare(from, to);
        struct zf_error error = {""};
        bool live = zf_topology_check_live(&changes, 0, &error) != ZF_NONE;

        ck_assert_msg(edits[i].cause ? !live && strstr(error.text, edits[i].cause) : live,
                      "edit %zu: %s", i, error.text);
        zf_topology_changes_release(&changes);
        zf_topology_free(to);
    }
    zf_topology_free(from);
}
