/* Lists of memories, and `lease`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "control/topology/topology.h"
#include "tests/support/unit.h"

static struct zf_topology *parse(const char *region, struct zf_error *error)
{
    char text[1024];

    snprintf(text, sizeof(text),
             "components: {h: {kind: bridge, manager: primary}, s: {kind: switch},\n"
             "  a: {kind: memory, size: 1TiB}, b: {kind: memory, size: 1TiB},\n"
             "  c: {kind: memory, size: 8KiB}, w: {kind: memory, size: 9000, lease: h}}\n"
             "regions:\n  first: {memory: [b, a], size: 8KiB}\n  %s\n",
             region);
    return zf_topology_parse(text, strlen(text), "f", error);
}

static const struct {
    const char *region, *cause;
} refusals[] = {
    {"r: {memory: [], size: 1MiB}", "'memory' needs a value"},
    {"r: {memory: [a, b, a], size: 1MiB}", "'a' is listed twice"},
    {"r: {memory: [a, s], size: 1MiB}", "'s' is a switch"},
    {"r: {memory: [a, c], size: 1MiB}", "does not fit in 'c'"},
    {"r: {memory: [a, b], size: 4KiB}", "make it 8KiB"},
    {"r: {memory: [a, b], size: 1MiB, interleave: 8KiB}", "a stripe is one page"},
    {"r: {memory: [a, b], size: 5GiB, interleave: 4KiB}", "write 'interleave: 64KiB'"},
    {"r: {memory: a, size: 1MiB, interleave: 4KiB}", "needs several memories"},
    {"r: {memory: a, size: 1MiB, lease: []}", "needs the bridges"},
    {"r: {memory: a, size: 1MiB, lease: [h, h]}", "listed twice"},
    {"r: {memory: a, size: 1MiB, lease: s}", "name a bridge"},
    {"r: {memory: a, size: 1MiB, lease: h, read-only: h}", "one lessee at a time"},
    {"r: {memory: a, size: 1MiB, lease: h, rw_rkey: 5}", "cannot be pinned"},
    {"r: {memory: w, size: 4KiB}", "'w' is leased whole"},
};

ZF_TEST(a_bad_pool_is_refused_at_its_own_line)
{
    struct zf_error error;

    for (size_t i = 0; i < ZF_COUNT(refusals); i++) {
        ck_assert_msg(!parse(refusals[i].region, &error), "%s", refusals[i].region);
        ck_assert_msg(strstr(error.text, refusals[i].cause) && strstr(error.text, "f:6:"), "%s",
                      error.text);
    }
    ck_assert_ptr_null(parse("w: {memory: a, size: 4KiB}", &error));
    ck_assert_ptr_nonnull(strstr(error.text, "there is a region 'w' already"));
}

static uint64_t digest_of(const char *region)
{
    struct zf_error error;
    struct zf_topology *topology = parse(region, &error);
    size_t count;
    uint64_t sum = 0;

    ck_assert_msg(topology, "%s", error.text);

    struct zf_topology_digest *digests = zf_topology_digests(topology, &count);
    for (size_t i = 0; i < count; i++)
        sum += digests[i].digest;
    free(digests);
    zf_topology_free(topology);
    return sum;
}

ZF_TEST(files_agree_exactly_if_their_bytes_lie_alike)
{
    uint64_t both = digest_of("r: {memory: [a, b], size: 1GiB}");

    ck_assert_uint_eq(both, digest_of("r: {memory: [a, b], size: 1GiB, interleave: 64KiB}"));
    ck_assert_uint_ne(both, digest_of("r: {memory: [a, b], size: 1GiB, interleave: 1MiB}"));
    ck_assert_uint_ne(both, digest_of("r: {memory: [b, a], size: 1GiB}"));
    ck_assert_uint_eq(digest_of("r: {memory: [a], size: 1GiB}"),
                      digest_of("r: {memory: a, size: 1GiB}"));
}
