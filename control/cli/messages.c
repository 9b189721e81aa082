/* `zfab multicast send` and `listen`. */
#include <inttypes.h>

#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "control/cli/payload.h"
#include "control/client/messages.h"
#include "control/protocol/protocol.h"

struct outgoing {
    size_t size;
    uint8_t bytes[ZF_GROUP_MESSAGE_MAX + 1];
};

struct patience {
    uint64_t count; /* 0 for no end */
    uint64_t time;  /* ZF_NEVER likewise */
};

static bool find_place(struct zf_client *client, const struct zf_invocation *invocation,
                       struct zf_group_place *place, struct zf_error *error)
{
    return zf_call_plain(client, "settle", error) &&
           zf_group_place_find(client, invocation->arguments[0], zf_option_value(invocation, "as"),
                               place, error);
}

static bool send_message(struct zf_client *client, const struct zf_invocation *invocation,
                         void *context, struct zf_error *error)
{
    const struct outgoing *message = context;
    struct zf_group_place place;

    return find_place(client, invocation, &place, error) &&
           zf_message_send(zf_client_socket(client), &place, message->bytes, message->size, error);
}

static enum zf_exit run_send(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct outgoing message;

    message.size = zf_payload_read(invocation->argument_count > 1 ? invocation->arguments[1] : NULL,
                                   message.bytes, ZF_GROUP_MESSAGE_MAX, error);
    return message.size ? zf_with_node(invocation, send_message, &message, error) : ZF_EXIT_FAILED;
}

static void print_json_line(const struct zf_group_place *place, const struct zf_heard *heard)
{
    json_t *line = json_pack("{s:s, s:i, s:i, s:I, s:I, s:o?, s:o}", "group", place->group, "cid",
                             heard->source, "subnet", heard->source_subnet, "id",
                             (json_int_t)heard->id, "length", (json_int_t)heard->size, "text",
                             zf_payload_text(heard->bytes, heard->size), "data",
                             zf_json_bytes(heard->bytes, heard->size));

    json_dumpf(line, stdout, 0);
    putchar('\n');
    json_decref(line);
}

static bool print_heard(const struct zf_invocation *invocation, const struct zf_group_place *place,
                        const struct zf_heard *heard, struct zf_error *error)
{
    if (zf_option_value(invocation, "json"))
        print_json_line(place, heard);
    else
        zf_payload_print(heard->bytes, heard->size);
    return zf_output_flush(error);
}

static bool hear(struct zf_listener *listener, const struct zf_invocation *invocation,
                 const struct zf_group_place *place, const struct patience *patience,
                 struct zf_error *error)
{
    uint64_t deadline = patience->time != ZF_NEVER ? zf_now() + patience->time : ZF_NEVER;
    struct zf_heard heard;

    for (uint64_t count = 0; !patience->count || count < patience->count; count++) {
        if (!zf_listener_next(listener, deadline, &heard, error))
            return false;
        if (!heard.size)
            return !patience->count ||
                   zf_fail(error, "%" PRIu64 " of %" PRIu64 " messages came within %s", count,
                           patience->count, zf_duration_text(patience->time).text);
        if (!print_heard(invocation, place, &heard, error))
            return false;
    }
    return true;
}

static bool listen_to_group(struct zf_client *client, const struct zf_invocation *invocation,
                            void *patience, struct zf_error *error)
{
    struct zf_group_place place;

    if (!find_place(client, invocation, &place, error))
        return false;

    struct zf_listener *listener = zf_listen(zf_client_socket(client), &place, false, error);
    if (!listener)
        return false;
    zf_say("zfab: listening to %s as %s", place.group, place.bridge);

    bool ended_well = hear(listener, invocation, &place, patience, error);
    zf_listener_close(listener);
    return ended_well;
}

static enum zf_exit run_listen(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct patience patience = {0, ZF_NEVER};

    if (!zf_option_number(invocation, "count", 1, UINT64_MAX, &patience.count, error) ||
        !zf_option_seconds(invocation, "timeout", &patience.time, error))
        return ZF_EXIT_USAGE;
    return zf_with_node(invocation, listen_to_group, &patience, error);
}

const struct zf_command zf_multicast_send_command = {
    .name = "multicast send",
    .arguments = "GROUP [TEXT]",
    .summary = "Send one message to the other members of a multicast group",
    .description = "The message is TEXT, or else standard input: from 1 byte to 16 KiB. No one\n"
                   "acknowledges it, and what a link loses is not sent again.",
    .examples = "zfab multicast send news hello --as host0\nzfab multicast send news < note.txt",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that sends (default: the first member on this node)"},
            {NULL},
        },
    .run = run_send,
};

const struct zf_command zf_multicast_listen_command = {
    .name = "multicast listen",
    .arguments = "GROUP",
    .summary = "Print the messages that a multicast group's other members send",
    .description =
        "Says on standard error when it has begun. It prints each message's bytes, or a\n"
        "line of text on a terminal. A bridge does not hear what it sends itself.",
    .examples = "zfab multicast listen news --as host1\n"
                "zfab multicast listen news --as host1 --count 1 --timeout 5 --json",
    .options =
        (const struct zf_option[]){
            {"as", "BRIDGE", "The bridge that listens (default: the first member on this node)"},
            {"count", "N", "End after N messages"},
            {"timeout", "SECONDS", "End after this long; with --count, that is a failure"},
            {"json", NULL, "Print a line of JSON for each message"},
            {NULL},
        },
    .run = run_listen,
};
