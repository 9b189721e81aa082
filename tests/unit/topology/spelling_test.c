/* A file means the same however it is typed or saved. */
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/random.h"
#include "tests/unit/topology/samples.h"

static const char clean[] = "components:\n"
                            "  hôte: {kind: bridge, manager: primary}\n"
                            "  h1: {kind: bridge, cid: 16}\n"
                            "  m: {kind: memory, size: 1GiB}\n"
                            "links: [[hôte.0, m.0], [h1.0, m.1]]\n"
                            "regions: {r: {memory: m, size: 4KiB, read-only: [hôte, h1]}}\n";

static const char *const spellings[] = {
    "\xef\xbb\xbf---\r\nComponents:\r\n"
    "  m:\r\n    KIND: Memory\r\n    size: 1 gib\r\n"
    "  h1: {kind: BRIDGE, cid: '0x10'}\r\n"
    "  hôte: {kind: \"bridge\", Manager: Primary}\t# tab\r\n"
    "ports:\r\n"
    "links:\r\n- Ends: [m.1, h1.0]\r\n- - m.0\r\n  - hôte.0\r\n"
    "regions: {r: {memory: m, size: 4096, read-only: [h1, hôte], read-write: ~}}\r\n---\r\n",

    "x-host: &host {kind: bridge, CID: 3}\n"
    "x-more: &more {m: {kind: memory, size: !!str 1G}, h1: {kind: switch}}\n"
    "components:\n"
    "  <<: *more\n"
    "  &first hôte: {kind: bridge, manager: primary}\n"
    "  h1: {<<: [*host, {kind: memory}], cid: 16}\n"
    "links: [[hôte.0, m.0], {ends: [h1.0, m.1], loss: 0, delay: 0}]\n"
    "regions: {r: {memory: m, size: 4k, read-only: [*first, h1]}}\n...\n",

    "{\n\t\"components\":{\"h\\u00f4te\":{\"kind\":\"bridge\",\"manager\":\"primary\"},\n"
    "\t\t\"h1\":{\"kind\":\"bridge\",\"cid\":16},\"m\":{\"kind\":\"memory\",\"size\":1073741824}},"
    "\n"
    "\t\"links\":[[\"hôte.0\",\"m.0\"],[\"h1.0\",\"m.1\"]],\"ports\":[],\n"
    "\t\"regions\":{\"r\":{\"memory\":\"m\",\"size\":4096,\"read-only\":[\"hôte\",\"h1\"]}}\n}",

    /* Joined from two files, with tabs that indent nothing, and "hôte" typed in two ways. */
    "# heading\n\xef\xbb\xbf"
    "components:\n\t\n\t# hosts\n"
    "  h\u00f4te: {kind: bridge, manager: primary}\n"
    "  h1: {kind: bridge, cid: 0o20}\n"
    "  m:\n    kind: |\n      memory\n    size: 1 gibibyte\u00a0\n"
    "\xef\xbb\xbflinks:\n-\t[ho\u0302te.0, m.0]\n-\t[h1.0, m.1]\n"
    "regions: {r: {memory: m, size: 0b1_0000_0000_0000, read-only: [ho\u0302te, h1]}}\n\t",

    "# generated\n\t{\"x-mood\": \"\\ud83d\\ude00\", \"components\"\n:{\n"
    "\"hôte\"\n\t: {\"kind\": \"bridge\", \"manager\": \"primary\"},\n"
    "\"h1\": {\"kind\": \"bridge\", \"cid\": 16.0},\n"
    "\"m\": {\"kind\": \"memory\", \"size\": 1.073741824e+09}},\n"
    "\"links\": [[\"hôte.0\", \"m.0\"], [\"h1.0\", \"m.1\"]], \"time\": null,\n"
    "\"regions\": {\"r\": {\"memory\": \"m\", \"size\": 4096, \"read-only\": [\"hôte\", "
    "\"h1\"]}}}\n\t",
};

ZF_TEST_LOOP(spellings_give_the_same_fabric, ZF_COUNT(spellings))
{
    assert_same_fabric(sample_parse(clean), sample_parse(spellings[_i]));
}

#define BRIDGES(a, b) \
    "components:\n  a: {kind: bridge, " a "}\n  b: {kind: bridge, " b "}\n  s: {kind: switch}\n"
#define PRIMARY "manager: primary"
#define ROUTED(far, pool)                                                                      \
    "components: {m: {kind: memory, size: 1M, subnet: 1}, near: {kind: router, far_side: " far \
    "},\n"                                                                                     \
    "  h: {kind: bridge, manager: primary}, \u00f4: {kind: router, subnet: 1}}\nlinks: "       \
    "[[near.0, " far ".0]]\n"                                                                  \
    "regions: {o\u0302: {memory: m, size: 1, read-only: " far "},\n"                           \
    "  r: {memory: near, size: 1, presents: " pool "}}"

static const char *const alike[][2] = {
    {BRIDGES("clock: {source: Oscillator}", "clock: {source: 'NIC:Eth0'}"),
     BRIDGES("clock: {source: oscillator}", "clock: {source: 'nic:Eth0'}")},
    {BRIDGES(PRIMARY, "manager: secondary, events: []"), BRIDGES(PRIMARY, "manager: secondary")},
    {ROUTED("o\u0302", "\u00f4"), ROUTED("\u00f4", "o\u0302")},
};

ZF_TEST_LOOP(settings_match_in_any_spelling, ZF_COUNT(alike))
{
    assert_same_fabric(sample_parse(alike[_i][0]), sample_parse(alike[_i][1]));
}

/* Serial numbers and stored regions go by a name's bytes. */
ZF_TEST(a_name_keeps_its_bytes_and_a_command_is_told_of_its_twin)
{
    struct zf_topology *topology = sample_parse("components: {ho\u0302te: {kind: switch}}");
    struct zf_error error;

    ck_assert_str_eq(topology->components[0].name, "ho\u0302te");
    ck_assert_uint_eq(zf_topology_find_component(topology, "h\u00f4te", &error), ZF_NONE);
    ck_assert_ptr_nonnull(strstr(error.text, "look the same"));
    zf_topology_free(topology);
}

static const char *const encodings[] = {"UTF-16LE", "UTF-16BE", "UTF-32LE", "UTF-32BE"};

ZF_TEST_LOOP(encodings_give_the_same_fabric, 2 * ZF_COUNT(encodings))
{
    char *text = zf_format("%s%s", _i % 2 ? "\xef\xbb\xbf" : "", clean);
    iconv_t converter = iconv_open(encodings[_i / 2], "UTF-8");
    char encoded[4 * sizeof(clean) + 4];
    char *from = text;
    char *to = encoded;
    size_t left = strlen(text);
    size_t room = sizeof(encoded);
    struct zf_error error;

    ck_assert_uint_eq(iconv(converter, &from, &left, &to, &room), 0);
    iconv_close(converter);
    free(text);
    assert_same_fabric(sample_parse(clean), zf_topology_parse(encoded, to - encoded, "f", &error));
    ck_assert_ptr_null(zf_topology_parse(encoded, to - encoded - 1, "f", &error));
    ck_assert_ptr_nonnull(strstr(error.text, "save the file as UTF-8"));
}

ZF_TEST(a_damaged_file_is_refused_with_a_place_or_prints_back)
{
    static const char alphabet[] = "0019az.,:-[]{}&*<#'\" \t\n\xff";
    size_t length = strlen(sample_lab);
    uint64_t state = 1;

    for (unsigned round = 0; round < 1000; round++) {
        char *text = zf_strdup(sample_lab);
        struct zf_error error;

        text[zf_random_below(&state, length)] = alphabet[zf_random_below(&state, sizeof(alphabet))];

        struct zf_topology *topology = zf_topology_parse(text, length, "f", &error);
        if (topology)
            assert_round_trips(topology);
        else
            ck_assert_msg(strtoul(error.text + strlen("f:"), NULL, 10) > 0, "%s", error.text);
        zf_topology_free(topology);
        free(text);
    }
}
