/*
 * Topology files. One that is refused gets a message with its place. One that is accepted comes
 * back the same from its YAML and its JSON, and now and then a node is brought up from it.
 */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/topology/changes.h"
#include "tests/fuzz/host/rig.h"
#include "tests/fuzz/host/words.h"

enum {
    FILES_PER_NODE = 32
};

/* Returns a digest of the whole. */
static uint64_t assert_parses_back(const struct zf_topology *topology, char *text)
{
    struct zf_error error;
    struct zf_topology *again = zf_topology_parse(text, strlen(text), "again", &error);
    size_t count, count_again;
    uint64_t whole = 0;

    ck_assert_msg(again, "%s\n%s", error.text, text);

    struct zf_topology_digest *items = zf_topology_digests(topology, &count);
    struct zf_topology_digest *items_again = zf_topology_digests(again, &count_again);
    ck_assert_uint_eq(count, count_again);
    for (size_t i = 0; i < count; i++) {
        ck_assert_msg(items[i].digest == items_again[i].digest, "%s differs in\n%s", items[i].name,
                      text);
        whole = zf_mix64(whole + items[i].digest);
    }

    struct zf_topology_changes changes = zf_topology_compare(topology, again);
    ck_assert_msg(!json_array_size(changes.rows), "%s", json_dumps(changes.rows, 0));
    zf_topology_changes_release(&changes);
    free(items);
    free(items_again);
    zf_topology_free(again);
    free(text);
    return whole;
}

static char *as_yaml(const struct zf_topology *topology)
{
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);

    zf_topology_print(topology, out);
    fclose(out);
    return text;
}

static char *as_json(const struct zf_topology *topology)
{
    json_t *json = zf_topology_to_json(topology);
    char *text = json_dumps(json, JSON_COMPACT);

    ck_assert_ptr_nonnull(text);
    json_decref(json);
    return text;
}

static void assert_explained(const char *text)
{
    char *rest;

    rig_assert_printable(text, strlen(text));
    ck_assert_msg(strncmp(text, "file:", strlen("file:")) == 0 &&
                      strtoul(text + strlen("file:"), &rest, 10) > 0 &&
                      strtoul(rest + 1, &rest, 10) > 0 && strlen(rest) > strlen(": "),
                  "no place or no cause: %s", text);
}

static void run(struct zf_fuzz_input input)
{
    struct zf_error error;
    struct zf_topology *topology =
        zf_topology_parse((const char *)input.bytes, input.size, "file", &error);

    if (!topology) {
        assert_explained(error.text);
        return;
    }
    assert_parses_back(topology, as_yaml(topology));
    if (assert_parses_back(topology, as_json(topology)) % FILES_PER_NODE ||
        !rig_may_run(topology)) {
        zf_topology_free(topology);
    } else if (rig_start(topology, NULL, &error)) {
        rig_wait();
        json_decref(rig_call("{\"version\": 1, \"call\": \"topology\", \"discovered\": true}"));
        rig_stop();
    }
}

/* Without its comments, which would take most of the mutations. */
static void seed_file(const char *path)
{
    char *text = rig_read_source(path), *to = text;

    for (const char *at = text; *at;) {
        if (*at == '#')
            at += strcspn(at, "\n");
        else
            *to++ = *at++;
    }
    *to = '\0';
    words_seed(text + strspn(text, "\n"));
    free(text);
}

static void seed(void)
{
    char *pattern = zf_format("%s/config/*.yaml", getenv("ZFAB_SOURCE") ?: ".");
    glob_t found;

    ck_assert_int_eq(glob(pattern, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        seed_file(found.gl_pathv[i] + strlen(pattern) - strlen("config/*.yaml"));
    globfree(&found);
    free(pattern);
    seed_file("tests/fuzz/host/fabric.yaml");
    words_seed_paragraphs("tests/fuzz/host/topologies.txt");
    zf_fuzz_seed("\xff\xfe{\0f\0:\0 \0=\xd8\0\xde}\0", 16);
    zf_fuzz_seed("\0\0\xfe\xff\0\0\0{\0\0\0}", 12);
}

ZF_FUZZ_TARGET(topology, .max_size = 4096, .brief_runs = 400, .seed = seed, .run = run,
               .mutate = words_mutate)
