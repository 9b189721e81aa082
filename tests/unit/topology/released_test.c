/* Files that an earlier release ran are still read, and match what its nodes make of them. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/topology/private.h"
#include "tests/unit/topology/samples.h"

/* Neither these files nor their digests may ever change. */
static const struct {
    const char *name;
    uint64_t digest; /* as a node announces it */
    unsigned warnings;
    const char *warning;
} released[] = {
    {"quotes", 0x73b93098214ae939, 4, "f:2:9: warning: \u201clab\u201d is in typographic quotes"},
    {"shell", 0x19a9ac3dc27fc98a, 3, "f:3:11: warning: no shell reads this file, so the '$'"},
    {"twins", 0x9ed5e37070449341, 2, "another component than that on line 7"},
    {"tags", 0x29e1262370cb82f9, 2, "f:9:3: warning: the tag '!!python/tuple' is ignored"},
    {"enclosures", 0xea6d01d3a6a83e23, 0, ""},
    {"numbers", 0xe451154dfbc5e880, 0, ""},
    {"sections", 0xb07265b040798cfb, 0, ""},
};

static char said[4096];
static unsigned lines_said;

static ZF_PRINTF(1) void say(const char *format, ...)
{
    size_t used = strlen(said);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(said + used, sizeof(said) - used, format, arguments);
    va_end(arguments);
    lines_said++;
}

static void assert_warns(const struct zf_topology *topology, unsigned lines, const char *part)
{
    said[0] = '\0';
    lines_said = 0;
    zf_topology_say_warnings(topology, "f", say);
    ck_assert_msg(lines_said == lines && strstr(said, part), "%u lines: %s", lines_said, said);
}

static uint64_t whole_digest(const struct zf_topology *topology)
{
    size_t count;
    struct zf_topology_digest *items = zf_topology_digests(topology, &count);
    uint64_t digest = 0;

    for (size_t i = 0; i < count; i++) {
        for (const char *letter = items[i].name; *letter; letter++)
            digest = zf_mix64(digest + (uint8_t)*letter);
        digest = zf_mix64(digest + items[i].digest);
    }
    free(items);
    return digest;
}

ZF_TEST_LOOP(released_files_keep_their_meaning, ZF_COUNT(released))
{
    char *path = zf_format("tests/samples/topology-v1/%s.yaml", released[_i].name);
    struct zf_topology *topology = sample_load(path);

    ck_assert_uint_eq(whole_digest(topology), released[_i].digest);
    assert_warns(topology, released[_i].warnings, released[_i].warning);
    assert_round_trips(topology);
    zf_topology_free(topology);
    free(path);
}

#define THREE_TAGS "!!set a, !!set b, !!set c, "

static const struct {
    const char *text;
    unsigned lines;
    const char *warning;
} doubtful[] = {
    {"components: {m: {kind: memory, size: 1G, file: \u201ca b\u201d}}", 1, "typographic quotes"},
    {"components: {m: {kind: memory, size: 1G, file: ~/m}}", 1, "'~' of '~/m' is not expanded"},
    {"components: {u: {kind: io, controllers: {c: {units: $D/a}}}}", 1, "'$' of '$D/a'"},
    {"components: {a: {kind: switch}}\nports: {p: {device: \u2018e\u2019}}", 1, "f:2:21: warning"},
    {"components: {a: {kind: switch}}\nx-a: [" THREE_TAGS THREE_TAGS THREE_TAGS THREE_TAGS "]",
     ZF_WARNINGS_KEPT + 1, "more than these 10"},
};

ZF_TEST_LOOP(what_is_hardly_meant_gets_a_warning, ZF_COUNT(doubtful))
{
    struct zf_topology *topology = sample_parse(doubtful[_i].text);

    assert_warns(topology, doubtful[_i].lines, doubtful[_i].warning);
    zf_topology_free(topology);
}
