/* `zfab trace`. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "dataplane/wire/gcid.h"

static json_t *place_of(const json_t *hop, const char *key)
{
    const char *component = zf_json_member(hop, "component");
    const json_t *interface = json_object_get(hop, key);

    return json_is_integer(interface)
               ? json_sprintf("%s.%d", component, (int)json_integer_value(interface))
               : json_string(component);
}

static json_t *verdict_of(const json_t *hop)
{
    const char *verdict = zf_json_member(hop, "verdict");
    const char *reason = zf_json_member(hop, "reason");
    const json_t *egress = json_object_get(hop, "egress");

    if (reason)
        return json_sprintf("%s: %s", verdict, reason);
    if (json_is_integer(egress))
        return json_sprintf("out of %s.%d", zf_json_member(hop, "component"),
                            (int)json_integer_value(egress));
    return json_string(verdict);
}

/* Takes all three. */
static void add_row(json_t *rows, const char *leg, json_t *at, json_t *verdict, json_t *entry)
{
    json_array_append_new(rows, json_pack("{s:s, s:o, s:o, s:o}", "leg", leg, "at", at, "verdict",
                                          verdict, "entry", entry));
}

static void add_remark(json_t *rows, const char *lead, const json_t *text)
{
    if (json_is_string(text))
        add_row(rows, "", json_string(""), json_string(lead), json_copy((json_t *)text));
}

static void print_hops(const json_t *hops)
{
    json_t *rows = json_array();
    const char *leg = "";

    for (size_t i = 0; i < json_array_size(hops); i++) {
        const json_t *hop = json_array_get(hops, i);
        const json_t *alternatives = json_object_get(hop, "alternatives");
        bool same_leg = strcmp(leg, zf_json_member(hop, "leg")) == 0;

        leg = zf_json_member(hop, "leg");
        add_row(rows, same_leg ? "" : leg, place_of(hop, "ingress"), verdict_of(hop),
                zf_json_text(zf_json_member(hop, "entry")));
        for (size_t j = 0; j < json_array_size(alternatives); j++)
            add_remark(rows, "  alternative", json_array_get(alternatives, j));
        add_remark(rows, "  note", json_object_get(hop, "note"));
    }
    zf_print_table(stdout, rows);
    json_decref(rows);
}

static void print_packet(const json_t *result)
{
    uint8_t packet[ZF_PACKET_MAX];
    size_t size;

    if (!zf_json_read_bytes(json_object_get(result, "packet"), packet, sizeof(packet), &size) ||
        size < ZF_PACKET_MIN)
        return;

    const char *name = zf_opcode_name(zf_packet_ocl(packet), zf_packet_opcode(packet));
    printf("%s from CID %s to CID %s, Access Key %u, deadline %u\n\n", name ? name : "A packet",
           zf_gcid_text(zf_packet_source(packet, 0)).text,
           zf_gcid_text(zf_packet_destination(packet, 0)).text, zf_packet_akey(packet),
           zf_packet_deadline(packet));
}

/* A name may hold anything but blanks, and the command is there to be pasted into a shell. */
static void put_word(FILE *out, const char *word)
{
    bool plain = true;

    for (const char *at = word; *at; at++)
        plain &= isalnum((unsigned char)*at) || strchr("._-", *at);
    fputs(plain ? " " : " '", out);
    for (const char *at = word; *at; at++)
        fprintf(out, *at == '\'' ? "'\\%c'" : "%c", *at);
    fputs(plain ? "" : "'", out);
}

static void add_command(json_t *onward, const struct zf_invocation *invocation)
{
    const char *words[] = {
        invocation->arguments[0],
        invocation->arguments[1],
        "--at",
        zf_json_member(onward, "at"),
        "--packet",
        zf_json_member(onward, "packet"),
    };
    char *command;
    size_t length;
    FILE *out = zf_or_exit(open_memstream(&command, &length));

    fputs("zfab trace", out);
    for (size_t i = 0; i < ZF_COUNT(words); i++)
        put_word(out, words[i]);
    fclose(out);
    json_object_set_new(onward, "command", zf_json_text(command));
    free(command);
}

static json_t *make_arguments(const struct zf_invocation *invocation)
{
    static const char *const passed[] = {"op", "offset", "at", "packet"};
    json_t *arguments =
        json_pack("{s:s, s:s}", "from", invocation->arguments[0], "to", invocation->arguments[1]);

    for (size_t i = 0; i < ZF_COUNT(passed); i++)
        if (zf_option_value(invocation, passed[i]))
            json_object_set_new(arguments, passed[i],
                                zf_json_text(zf_option_value(invocation, passed[i])));
    return arguments;
}

static bool judge(const json_t *result, struct zf_error *error)
{
    if (!zf_json_member(result, "reason"))
        return true;
    return zf_fail(error, "the packet would %sbe %s at %s: %s (%s)",
                   json_is_true(json_object_get(result, "loop")) ? "go round a loop, and " : "",
                   zf_json_member(result, "verdict"), zf_json_member(result, "where"),
                   zf_json_member(result, "reason"), zf_json_member(result, "meaning"));
}

static bool trace(struct zf_client *client, const struct zf_invocation *invocation,
                  ZF_UNUSED void *context, struct zf_error *error)
{
    json_t *result = zf_call_plain(client, "settle", error)
                         ? zf_client_call(client, "trace", make_arguments(invocation), error)
                         : NULL;
    if (!result)
        return false;

    json_t *onward = json_object_get(result, "continue");
    if (json_is_object(onward))
        add_command(onward, invocation);
    if (zf_option_value(invocation, "json")) {
        zf_print_json(result);
    } else {
        print_packet(result);
        print_hops(json_object_get(result, "hops"));
        if (json_is_object(onward))
            printf("\nThe path leaves this node. To follow it, run this on node '%s':\n  %s\n",
                   zf_json_member(onward, "node"), zf_json_member(onward, "command"));
    }

    bool arrives = zf_output_flush(error) && judge(result, error);
    json_decref(result);
    return arrives;
}

static enum zf_exit run_trace(const struct zf_invocation *invocation, struct zf_error *error)
{
    return zf_with_node(invocation, trace, NULL, error);
}

const struct zf_command zf_trace_command = {
    .name = "trace",
    .arguments = "FROM TO",
    .summary = "Show each hop of a packet and its response, or where and why it would die",
    .description =
        "FROM is a bridge, an external or a memory. TO is a component, a [SID:]CID, or a region,\n"
        "for which both ZMMUs and the R-Key are checked too. Nothing is sent: the workers' own "
        "code\n"
        "decides on the tables as they are now. Exits with 1 if the packet would not get through.",
    .examples = "zfab trace host0 mem0\nzfab trace host1 scratch --op write\n"
                "zfab trace host0 mem0 --at sw0.3",
    .options =
        (const struct zf_option[]){
            {"op", "read|write", "What the request does (default: read)"},
            {"offset", "OFFSET", "Where in the region (default: 0)"},
            {"at", "A.i", "Start where the packet arrives at this interface"},
            {"packet", "HEX", "With --at: the very packet that arrives"},
            ZF_JSON_OPTION,
            {NULL},
        },
    .run = run_trace,
};
