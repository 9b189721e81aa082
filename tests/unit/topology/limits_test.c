/* Files at each limit are read, and files past it are refused. */
#include <stdlib.h>
#include <string.h>

#include "control/topology/private.h"
#include "tests/unit/topology/samples.h"

/* `start`, then `count` times `before`, a counter unless `after` is NULL, and `after`. */
static char *repeat(const char *start, unsigned count, const char *before, const char *after)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    fputs(start, out);
    for (unsigned i = 0; i < count; i++) {
        fputs(before, out);
        if (after)
            fprintf(out, "%u%s", i, after);
    }
    fclose(out);
    return text;
}

#define MANAGED "components:\n  h: {kind: bridge, manager: primary}\n"
#define SMALL "components: {a: {kind: switch}}\n"

static const struct {
    const char *start;
    unsigned most;
    const char *before;
    const char *after;
    const char *cause;
} limits[] = {
    {"components:\n", ZF_TOPOLOGY_MAX_COMPONENTS, "  s", ": {kind: switch}\n", "65536 components"},
    {MANAGED "  m: {kind: memory, size: 1T}\nregions:\n", ZF_TOPOLOGY_MAX_BRIDGE_REGIONS, "  r",
     ": {memory: m, size: 1, read-only: h}\n", "4096 regions"},
    {"components:\n", ZF_TOPOLOGY_MAX_IO_UNITS, "  u", ": {kind: io, controllers: }\n",
     "4096 IO units"},
    {SMALL "fabric: ", ZF_NAME_MAX, "a", NULL, "at most 63"},
    {SMALL "x-long: ", ZF_DOCUMENT_MAX_SCALAR, "a", NULL, "4096 bytes"},
    {SMALL "x-deep:\n", ZF_DOCUMENT_MAX_DEPTH - 1, "- ", NULL, "32 levels"},
};

ZF_TEST_LOOP(limits_are_exact, ZF_COUNT(limits))
{
    char *most = repeat(limits[_i].start, limits[_i].most, limits[_i].before, limits[_i].after);
    char *more = repeat(limits[_i].start, limits[_i].most + 1, limits[_i].before, limits[_i].after);

    zf_topology_free(sample_parse(most));
    assert_refused(more, limits[_i].cause);
    free(most);
    free(more);
}

ZF_TEST(aliases_cannot_multiply_without_bound)
{
    char *text = repeat("x-a: &a [1, 2]\n", 32, "x-", ": [&b [*a, *a, *a], &a [*b, *b, *b]]\n");

    assert_refused(text, "aliases expanded");
    free(text);
}

ZF_TEST(nor_can_long_text)
{
    char *start = repeat("x-a: &a ", ZF_DOCUMENT_MAX_SCALAR, "a", NULL);
    char *text =
        repeat(start, ZF_DOCUMENT_MAX_TEXT / (ZF_DOCUMENT_MAX_SCALAR - ZF_DOCUMENT_FREE_TEXT),
               "\nx-", ": *a");

    assert_refused(text, "64 MiB of text");
    free(text);
    free(start);
}

/* As when hundreds of bridges share thousands of regions. */
ZF_TEST(names_are_not_long_text)
{
    char *name = repeat(SMALL "x-a: &a ", ZF_NAME_MAX, "a", NULL);
    char *list = repeat(name, 1, "\nx-b: &b [*a", NULL);
    char *open = repeat(list, 1000, ", *a", NULL);
    char *start = repeat(open, 1, "]", NULL);
    char *text = repeat(start, 1900, "\nx-", ": *b");

    zf_topology_free(sample_parse(text));
    free(text);
    free(start);
    free(open);
    free(list);
    free(name);
}

ZF_TEST(directives_are_bounded)
{
    char *text = repeat("", 1000, "%TAG !t", "! tag:example:\n");

    assert_refused(text, "directives");
    free(text);
}

ZF_TEST(an_endless_file_is_refused)
{
    struct zf_error error;

    ck_assert_ptr_null(zf_topology_load("/dev/zero", &error));
    ck_assert_str_eq(error.text, "/dev/zero:1:1: the file is larger than the limit of 16 MiB");
}
