/* `zfab audit`. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/audit/reader.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "control/topology/unicode.h"

struct listing {
    struct zf_audit_filter filter;
    bool as_json;
    size_t printed;
    struct zf_audit_reader reader;
};

/* A stored file may hold anything, and a terminal must not obey it. */
static void print_text(const char *before, const json_t *value, int width)
{
    struct zf_error text;

    if (!json_is_string(value) && !width)
        return;
    zf_error_set(&text, "%s", json_is_string(value) ? json_string_value(value) : "-");
    zf_unicode_make_printable(text.text);
    printf("%s%-*s", before, width, text.text);
}

static void print_for_people(const json_t *entry)
{
    const json_t *tenants = json_object_get(entry, "tenants");
    const json_t *interface = json_object_get(entry, "interface");
    json_int_t count = json_integer_value(json_object_get(entry, "count"));

    print_text("", json_object_get(entry, "time"), 1);
    print_text("  ", json_object_get(entry, "kind"), (int)strlen("revocation"));
    print_text(" ", json_object_get(entry, "event"), (int)strlen("control-write"));
    print_text(" ", json_object_get(entry, "component"), 1);
    if (json_is_integer(interface))
        printf(".%lld", json_integer_value(interface));
    print_text(" peer=", json_object_get(entry, "peer"), 0);
    print_text(" region=", json_object_get(entry, "region"), 0);
    for (size_t i = 0; i < json_array_size(tenants); i++)
        print_text(i ? "," : " tenants=", json_array_get(tenants, i), 0);
    print_text(" actor=", json_object_get(entry, "actor"), 0);
    print_text(" node=", json_object_get(entry, "node"), 0);
    if (count > 1)
        printf(" count=%lld", count);
    print_text(": ", json_object_get(entry, "detail"), 0);
}

static void print_entry(void *context, const json_t *entry)
{
    struct listing *listing = context;

    if (!zf_audit_filter_matches(&listing->filter, entry))
        return;
    listing->printed++;
    if (listing->as_json)
        json_dumpf(entry, stdout, JSON_COMPACT);
    else
        print_for_people(entry);
    putchar('\n');
}

static void warn(ZF_UNUSED void *context, const char *text)
{
    fflush(stdout);
    zf_say("zfab: warning: %s", text);
}

static bool list_file(struct listing *listing, const char *path, struct zf_error *error)
{
    FILE *file = fopen(strcmp(path, "-") ? path : "/dev/stdin", "re");

    if (!file)
        return zf_fail(error, "cannot read %s: %s", path, strerror(errno));

    bool read = zf_audit_read(&listing->reader, file, path, error);
    fclose(file);
    return read;
}

static bool list_node(struct zf_client *client, const struct zf_invocation *invocation,
                      void *listing, struct zf_error *error)
{
    bool recent = zf_option_value(invocation, "recent");
    json_t *result = zf_client_call(client, "audit", json_pack("{s:b}", "recent", recent), error);
    const json_t *entries = json_object_get(result, "entries");
    const char *file = zf_json_member(result, "file");
    const char *problem = zf_json_member(result, "problem");
    bool listed = result && (entries || !file || list_file(listing, file, error));

    for (size_t i = 0; i < json_array_size(entries); i++)
        print_entry(listing, json_array_get(entries, i));
    if (zf_json_member(result, "note")) {
        fflush(stdout);
        zf_say("zfab: %s", zf_json_member(result, "note"));
    }
    if (listed && problem)
        listed = zf_fail(error, "%s", problem);
    json_decref(result);
    return listed;
}

static enum zf_exit run_audit(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct listing listing = {
        .filter = {zf_option_value(invocation, "tenant"), zf_option_value(invocation, "kind"),
                   zf_option_value(invocation, "event"), zf_option_value(invocation, "component"),
                   zf_option_value(invocation, "region"), zf_option_value(invocation, "actor"),
                   zf_option_value(invocation, "since")},
        .as_json = zf_option_value(invocation, "json"),
        .reader = {print_entry, warn, &listing},
    };
    enum zf_exit status = ZF_EXIT_OK;

    if (!zf_audit_filter_check(&listing.filter, error))
        return ZF_EXIT_USAGE;
    if (invocation->argument_count && zf_option_value(invocation, "recent")) {
        zf_error_set(error, "--recent asks a running node, so it takes no file");
        return ZF_EXIT_USAGE;
    }
    if (!invocation->argument_count)
        status = zf_with_node(invocation, list_node, &listing, error);
    for (unsigned i = 0; status == ZF_EXIT_OK && i < invocation->argument_count; i++)
        status = list_file(&listing, invocation->arguments[i], error) ? ZF_EXIT_OK : ZF_EXIT_FAILED;
    if (status == ZF_EXIT_OK && !listing.printed && !listing.as_json)
        zf_say("no such entries");
    json_decref(listing.reader.runs);
    return status;
}

const struct zf_command zf_audit_command = {
    .name = "audit",
    .arguments = "[FILE...]",
    .summary = "Print the audit log: ownership changes, grants, revocations and refusals",
    .description =
        "Reads stored logs, oldest first; '-' is standard input. With no FILE it prints\n"
        "the running node's log. A node stores one if its file has 'audit', or if it was\n"
        "run with --audit; otherwise it keeps only its latest entries, in memory.",
    .examples = "zfab audit --tenant red\n"
                "zfab audit rack.jsonl.1 rack.jsonl --kind refusal --since 2026-03-01 --json",
    .options =
        (const struct zf_option[]){
            {"tenant", "PARTITION", "Only what concerns this partition"},
            {"kind", "KIND", "Only ownership, grant, revocation, refusal, change or log"},
            {"event", "EVENT", "Only this event, such as bad-rkey"},
            {"component", "NAME", "Only where this is the component or the peer"},
            {"region", "NAME", "Only what concerns this region"},
            {"actor", "ACTOR", "Only what this manager or account did, such as uid:1001"},
            {"since", "TIME", "Only from this time in UTC on, such as 2026-03-01T12:30"},
            {"recent", NULL, "The entries in the node's memory, in place of its file"},
            {"json", NULL, "Print the entries as stored, an object a line"},
            {NULL},
        },
    .run = run_audit,
};
