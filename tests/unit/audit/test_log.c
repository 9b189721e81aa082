#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/audit.h"
#include "control/audit/log.h"
#include "tests/support/unit.h"

static struct zf_topology *parse(const char *users, const char *grants)
{
    char *text = zf_format("components:\n"
                           "  boss: {kind: bridge, manager: primary}\n"
                           "  red0: {kind: bridge, %s}\n"
                           "  blue0: {kind: bridge}\n"
                           "  mem: {kind: memory, size: 1MiB}\n"
                           "partitions: {red: [red0, mem], blue: [blue0, mem]}\n"
                           "regions: {r: {memory: mem, size: 4KiB, %s}}\n",
                           users, grants);
    struct zf_error error;
    struct zf_topology *topology = zf_topology_parse(text, strlen(text), "f", &error);

    ck_assert_msg(topology, "%s", error.text);
    free(text);
    return topology;
}

static struct zf_audit_log *open_log(const struct zf_topology *topology)
{
    struct zf_error error;

    return zf_audit_log_open(&(struct zf_audit_log_config){topology, ""}, &error);
}

/* `back` is 1 for the latest entry. */
static void expect(const struct zf_audit_log *log, size_t back, const char *key, const char *value)
{
    json_t *entries = zf_audit_log_recent(log);
    char *text =
        json_dumps(json_object_get(json_array_get(entries, json_array_size(entries) - back), key),
                   JSON_COMPACT | JSON_ENCODE_ANY);

    ck_assert_str_eq(text, value);
    free(text);
    json_decref(entries);
}

static const struct {
    struct zf_audit_entry entry;
    const char *tenants;
} concerns[] = {
    {{.component = "mem.0", .peer = "red0"}, "[\"red\"]"},
    {{.component = "mem", .region = "r"}, "[\"red\"]"},
    {{.component = "mem"}, "[\"red\",\"blue\"]"},
    {{.component = "blue0", .peer = "red0"}, "[\"red\",\"blue\"]"},
    {{.component = "mem", .tenant = "blue"}, "[\"blue\"]"},
    {{.component = "boss", .actor_bridges = (const char *const[]){"blue0", NULL}}, "[\"blue\"]"},
    {{.component = "stranger.1"}, "[]"},
};

ZF_TEST_LOOP(an_entry_concerns_the_tenants_that_are_involved, ZF_COUNT(concerns))
{
    struct zf_topology *topology = parse("", "read-write: red0");
    struct zf_audit_log *log = open_log(topology);

    zf_audit(&concerns[_i].entry, "two\nlines, \xff");
    expect(log, 1, "tenants", concerns[_i].tenants);
    expect(log, 1, "detail", "\"two?lines, ?\"");
    zf_audit_log_close(log);
    zf_topology_free(topology);
}

ZF_TEST(a_new_file_revokes_and_grants_just_what_differs)
{
    struct zf_topology *before = parse("users: [ann, bob]", "read-write: red0");
    struct zf_topology *after = parse("users: bob, group: ann", "read-only: red0");
    struct zf_audit_log *log = open_log(before);

    zf_audit(ZF_AUDIT(CHANGE, "apply"), "now");
    zf_audit_log_follow(log, after);
    expect(log, 5, "event", "\"apply\"");
    expect(log, 4, "detail", "\"red0 may no longer read and write the region\"");
    expect(log, 3, "detail", "\"user ann may no longer act as the bridge\"");
    expect(log, 3, "kind", "\"revocation\"");
    expect(log, 2, "detail", "\"red0 may read the region\"");
    expect(log, 1, "detail", "\"group ann may act as the bridge\"");
    expect(log, 1, "kind", "\"grant\"");
    zf_audit_log_close(log);
    zf_topology_free(before);
    zf_topology_free(after);
}

ZF_TEST(entries_that_find_no_room_while_the_disk_fails_are_counted_in_the_file)
{
    enum {
        FLOOD = 100
    };
    char directory[] = "/tmp/zfab-audit-XXXXXX";
    char *path = zf_format("%s/log", mkdtemp(directory)), *away = zf_format("%s.away", directory);
    struct zf_topology *topology = parse("", "read-write: red0");
    struct zf_error error;
    struct zf_audit_log *log =
        zf_audit_log_open(&(struct zf_audit_log_config){topology, "", path, 8192}, &error);
    json_int_t kept = 0, lost = 0;

    while (!zf_audit_log_is_stored(log, &error))
        usleep(1000);
    ck_assert_int_eq(rename(directory, away), 0);
    for (unsigned i = 0; i < FLOOD; i++)
        zf_audit(ZF_AUDIT(CHANGE, "apply"), "again");
    ck_assert_int_eq(rename(away, directory), 0);
    while (!zf_audit_log_is_stored(log, &error))
        usleep(1000);
    zf_audit_log_run(log, 0);
    expect(log, 1, "event", "\"lost\"");
    ck_assert(!zf_audit_log_close(log));

    FILE *file = fopen(path, "re");
    for (json_t *entry; (entry = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL));
         json_decref(entry)) {
        const char *event = json_string_value(json_object_get(entry, "event"));

        kept += strcmp(event, "apply") == 0;
        lost += strcmp(event, "lost") ? 0 : json_integer_value(json_object_get(entry, "count"));
    }
    ck_assert_int_gt(lost, 0);
    ck_assert_int_eq(kept + lost, FLOOD);
    fclose(file);
    unlink(path);
    rmdir(directory);
    free(path);
    free(away);
    zf_topology_free(topology);
}
