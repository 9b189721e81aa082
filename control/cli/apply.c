/* `zfab apply`. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "control/topology/topology.h"
#include "control/topology/warnings.h"

#define DISCARD_MAX 1024

/* In hexadecimal, this much fits a request beside the file's directory and --discard. */
#define PIECE (ZF_API_REQUEST_MAX / 2 - PATH_MAX - DISCARD_MAX - 256)

struct file {
    char *text;
    size_t length;
    char *directory;
};

static void print_value(const json_t *value)
{
    if (json_is_string(value)) {
        fputs(json_string_value(value), stdout);
    } else if (json_is_array(value)) {
        putchar('[');
        for (size_t i = 0; i < json_array_size(value); i++)
            printf("%s%s", i ? ", " : "", json_string_value(json_array_get(value, i)));
        putchar(']');
    } else if (json_is_null(value)) {
        fputs("none", stdout);
    } else {
        json_dumpf(value, stdout, JSON_ENCODE_ANY);
    }
}

static void print_row(const json_t *row)
{
    json_t *keys = json_object_get(row, "changes");
    const char *separator = ": ";

    printf("%s %s %s", zf_json_member(row, "action"), zf_json_member(row, "item"),
           zf_json_member(row, "name"));
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at)) {
        printf("%s%s ", separator, json_object_iter_key(at));
        print_value(json_object_get(json_object_iter_value(at), "from"));
        fputs(" -> ", stdout);
        print_value(json_object_get(json_object_iter_value(at), "to"));
        separator = "; ";
    }
    putchar('\n');
}

static bool send_file(struct zf_client *client, const struct zf_invocation *invocation,
                      void *context, struct zf_error *error)
{
    const struct file *file = context;
    json_t *rows = NULL;

    for (size_t sent = 0, size; sent < file->length; sent += size) {
        size = ZF_MIN(file->length - sent, (size_t)PIECE);
        json_decref(rows);
        rows = zf_client_call(
            client, "apply",
            json_pack("{s:o*, s:o, s:o, s:b, s:b}", "discard",
                      json_string(zf_option_value(invocation, "discard")), "directory",
                      zf_json_bytes(file->directory, strlen(file->directory)), "data",
                      zf_json_bytes(file->text + sent, size), "more", sent + size < file->length,
                      "dry_run", zf_option_value(invocation, "dry-run") != NULL),
            error);
        if (!rows)
            return false;
    }
    if (zf_option_value(invocation, "json"))
        zf_print_json(rows);
    else if (!json_array_size(rows))
        zf_say("zfab: nothing to change");
    for (size_t i = 0; !zf_option_value(invocation, "json") && i < json_array_size(rows); i++)
        print_row(json_array_get(rows, i));
    json_decref(rows);
    return true;
}

/* The node checks the file too, but only here can a fault be given the file's name. */
static enum zf_exit run_apply(const struct zf_invocation *invocation, struct zf_error *error)
{
    const char *given = invocation->arguments[0];
    const char *path = strcmp(given, "-") ? given : "/dev/stdin";
    struct zf_topology *topology = NULL;
    enum zf_exit status = ZF_EXIT_USAGE;
    struct zf_error fault;
    const char *discard = zf_option_value(invocation, "discard");

    if (discard && strlen(discard) > DISCARD_MAX) {
        zf_error_set(error, "--discard takes at most %d bytes; remove the regions in several steps",
                     DISCARD_MAX);
        return ZF_EXIT_USAGE;
    }

    struct file file = {.directory = zf_topology_directory_of(path)};
    file.text = zf_topology_read_text(path, &file.length, &fault);
    if (file.text)
        topology = zf_topology_parse(file.text, file.length, path, &fault);
    if (topology) {
        zf_topology_say_warnings(topology, path, zf_say);
        status = zf_with_node(invocation, send_file, &file, error);
    } else {
        zf_say("%s", fault.text);
    }
    zf_topology_free(topology);
    free(file.text);
    free(file.directory);
    return status;
}

const struct zf_command zf_apply_command = {
    .name = "apply",
    .arguments = "FILE",
    .summary = "Change a running node to match a topology file",
    .description =
        "Adds and removes components, links, regions, grants and ports, and prints each\n"
        "change. Other traffic is not disturbed. What a removed region or memory held is\n"
        "lost, so one that a media file stores needs --discard. A file that is invalid,\n"
        "or that needs a restart, changes nothing.\n"
        "In a lab, apply the same file on every node. '-' reads standard input.",
    .examples = "zfab apply rack.yaml --dry-run\nzfab apply rack.yaml && zfab wait",
    .options =
        (const struct zf_option[]){
            {"dry-run", NULL, "Print what would change, and change nothing", 'n'},
            {"discard", "REGION,...", "Confirm that these stored regions may be cut or erased"},
            ZF_JSON_OPTION,
            {NULL},
        },
    .run = run_apply,
};
