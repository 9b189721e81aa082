/* `zfab message`, `zfab interrupt` and `zfab watch`. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "control/cli/payload.h"
#include "control/protocol/protocol.h"

#define READY_TIMEOUT (5 * ZF_SECOND)

struct patience {
    uint64_t count; /* 0 for no end */
    uint64_t time;  /* ZF_NEVER likewise */
};

/* A message, or with no `bytes` an interrupt. */
struct outgoing {
    uint8_t *bytes;
    size_t size;
    uint64_t vector;
    uint64_t timeout;
};

/* Sending */

static enum zf_exit send_off(const struct zf_invocation *invocation,
                             const struct outgoing *outgoing, struct zf_error *error)
{
    struct zf_host *host;
    struct zf_outbox *outbox = NULL;
    int code = zf_connect_as(invocation, &host);

    if (!code)
        code = zf_outbox_open(host, invocation->arguments[0], zf_option_value(invocation, "to"),
                              &outbox);
    if (!code && outgoing->bytes)
        code = zf_outbox_send(outbox, outgoing->bytes, outgoing->size,
                              zf_option_value(invocation, "unreliable") ? ZF_SEND_UNRELIABLE : 0,
                              outgoing->timeout);
    else if (!code)
        code = zf_outbox_interrupt(outbox, outgoing->vector);
    zf_outbox_close(outbox);
    zf_disconnect(host);
    return zf_exit_for(code, error);
}

static enum zf_exit run_send(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct outgoing message = {.timeout = READY_TIMEOUT};

    if (!zf_option_seconds(invocation, "timeout", &message.timeout, error))
        return ZF_EXIT_USAGE;
    message.bytes = zf_alloc(1, ZF_MESSAGE_SIZE_MAX + 1);
    message.size = zf_payload_read(invocation->argument_count > 1 ? invocation->arguments[1] : NULL,
                                   message.bytes, ZF_MESSAGE_SIZE_MAX, error);

    enum zf_exit status = message.size ? send_off(invocation, &message, error) : ZF_EXIT_FAILED;
    free(message.bytes);
    return status;
}

static enum zf_exit run_raise(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct outgoing interrupt = {0};

    if (!zf_argument_size(invocation, 1, "vector", &interrupt.vector, error) ||
        interrupt.vector >= ZF_INTERRUPT_VECTORS) {
        zf_error_set(error, "the vector must be a number from 0 to %d", ZF_INTERRUPT_VECTORS - 1);
        return ZF_EXIT_USAGE;
    }
    return send_off(invocation, &interrupt, error);
}

/* Waiting */

static json_t *vectors_of(uint64_t bits)
{
    json_t *vectors = json_array();

    for (; bits; bits &= bits - 1)
        json_array_append_new(vectors, json_integer(__builtin_ctzll(bits)));
    return vectors;
}

static json_t *describe(const char *name, const struct zf_arrival *arrival)
{
    if (arrival->kind == ZF_ARRIVAL_INTERRUPTS)
        return json_pack("{s:s, s:o}", "context", name, "vectors", vectors_of(arrival->value));
    if (arrival->kind == ZF_ARRIVAL_CHANGE)
        return json_pack("{s:s, s:o, s:o}", "region", name, "offset",
                         json_sprintf("0x%" PRIx64, arrival->tag), "data",
                         zf_json_bytes(arrival->bytes, arrival->size));
    return json_pack("{s:s, s:s, s:I, s:o?, s:o}", "context", name, "sender", arrival->sender,
                     "length", (json_int_t)arrival->size, "text",
                     zf_payload_text(arrival->bytes, arrival->size), "data",
                     zf_json_bytes(arrival->bytes, arrival->size));
}

static void print_plainly(const struct zf_arrival *arrival)
{
    if (arrival->kind == ZF_ARRIVAL_MESSAGE) {
        zf_payload_print(arrival->bytes, arrival->size);
    } else if (arrival->kind == ZF_ARRIVAL_CHANGE) {
        for (size_t i = 0; i < arrival->size; i++)
            printf("%02x", ((const uint8_t *)arrival->bytes)[i]);
        putchar('\n');
    } else {
        for (uint64_t bits = arrival->value; bits; bits &= bits - 1)
            printf("%d%c", __builtin_ctzll(bits), bits & (bits - 1) ? ' ' : '\n');
    }
}

static bool print(const struct zf_invocation *invocation, const struct zf_arrival *arrival,
                  struct zf_error *error)
{
    if (zf_option_value(invocation, "json")) {
        json_t *line = describe(invocation->arguments[0], arrival);

        json_dumpf(line, stdout, 0);
        putchar('\n');
        json_decref(line);
    } else {
        print_plainly(arrival);
    }
    return zf_output_flush(error);
}

static bool print_arrivals(struct zf_inbox *inbox, const struct zf_invocation *invocation,
                           const struct patience *patience, struct zf_error *error)
{
    uint64_t start = zf_now();
    struct zf_arrival arrival;

    zf_say("zfab: waiting on %s as %s", invocation->arguments[0], zf_inbox_bridge(inbox));
    for (uint64_t count = 0; !patience->count || count < patience->count; count++) {
        uint64_t spent = ZF_MIN(zf_now() - start, patience->time);
        int result = zf_inbox_next(inbox, &arrival, patience->time - spent);

        if (result < 0)
            return zf_fail(error, "%s", zf_last_error());
        if (!result)
            return !patience->count ||
                   zf_fail(error, "%" PRIu64 " of %" PRIu64 " came within %s", count,
                           patience->count, zf_duration_text(patience->time).text);
        if (!print(invocation, &arrival, error))
            return false;
    }
    return true;
}

static bool read_patience(const struct zf_invocation *invocation, struct patience *patience,
                          struct zf_error *error)
{
    *patience = (struct patience){0, ZF_NEVER};
    return zf_option_number(invocation, "count", 1, UINT64_MAX, &patience->count, error) &&
           zf_option_seconds(invocation, "timeout", &patience->time, error);
}

static enum zf_exit wait_on_context(const struct zf_invocation *invocation, unsigned flags,
                                    struct zf_error *error)
{
    struct patience patience;
    struct zf_host *host;
    struct zf_inbox *inbox = NULL;

    if (!read_patience(invocation, &patience, error))
        return ZF_EXIT_USAGE;

    int code = zf_connect_as(invocation, &host);
    if (!code)
        code = zf_inbox_open(host, invocation->arguments[0], flags, patience.count, &inbox);

    enum zf_exit status = zf_exit_for(code, error);
    if (!code && !print_arrivals(inbox, invocation, &patience, error))
        status = ZF_EXIT_FAILED;
    zf_inbox_close(inbox);
    zf_disconnect(host);
    return status;
}

static enum zf_exit run_receive(const struct zf_invocation *invocation, struct zf_error *error)
{
    return wait_on_context(invocation, ZF_INBOX_MESSAGES, error);
}

static enum zf_exit run_await(const struct zf_invocation *invocation, struct zf_error *error)
{
    return wait_on_context(invocation, ZF_INBOX_INTERRUPTS, error);
}

struct watch {
    struct patience patience;
    uint64_t offset;
    uint64_t size;
};

static bool watch_region(struct zf_region *region, const struct zf_invocation *invocation,
                         void *context, struct zf_error *error)
{
    const struct watch *watch = context;
    uint8_t known[ZF_WATCH_SIZE_MAX];
    struct zf_inbox *inbox = NULL;
    bool failed = zf_read(region, watch->offset, known, watch->size) ||
                  zf_inbox_open_region(region, &inbox) ||
                  zf_inbox_watch(inbox, watch->offset, known, watch->size, watch->offset);
    bool ended_well = failed ? zf_fail(error, "%s", zf_last_error())
                             : print_arrivals(inbox, invocation, &watch->patience, error);

    zf_inbox_close(inbox);
    return ended_well;
}

static enum zf_exit run_watch(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct watch watch = {.size = sizeof(uint64_t)};

    if (!read_patience(invocation, &watch.patience, error) ||
        !zf_argument_size(invocation, 1, "offset", &watch.offset, error) ||
        (invocation->argument_count > 2 &&
         !zf_argument_size(invocation, 2, "length", &watch.size, error)))
        return ZF_EXIT_USAGE;
    if (!watch.size || watch.size > ZF_WATCH_SIZE_MAX - watch.offset % ZF_WATCH_SIZE_MAX) {
        zf_error_set(error, "a watch is on 1 to 64 bytes that do not cross a multiple of 64; "
                            "change OFFSET or LENGTH");
        return ZF_EXIT_USAGE;
    }
    return zf_with_region(invocation, ZF_OPEN_ANY_READER, watch_region, &watch, error);
}

/* clang-format off */
#define SENDER_OPTIONS \
    {"to", "BRIDGE", "The receiver (default: the context's only one)"}, \
    {"as", "BRIDGE", "The bridge that sends (default: the first sender on this node)"}
#define WAITER_OPTIONS(things) \
    {"as", "BRIDGE", "The bridge that waits (default: the first on this node that may)"}, \
    {"count", "N", "End after N " things}, \
    {"timeout", "SECONDS", "End after this long; with --count, that is a failure"}, \
    {"json", NULL, "Print a line of JSON for each"}
/* clang-format on */

const struct zf_command zf_message_send_command = {
    .name = "message send",
    .arguments = "CONTEXT [TEXT]",
    .summary = "Send one message to a context of another bridge",
    .description = "The message is TEXT, or else standard input: from 1 byte to 512 KiB. It\n"
                   "returns once a program at the receiver has all of it, exactly once.",
    .examples = "zfab message send jobs hello\nzfab message send jobs --to host1 < job.json",
    .options =
        (const struct zf_option[]){
            SENDER_OPTIONS,
            {"timeout", "SECONDS", "How long to wait for the receiver to be ready (default: 5)"},
            {"unreliable", NULL, "Send it once, and wait for no acknowledgement"},
            {NULL},
        },
    .run = run_send,
};

const struct zf_command zf_message_receive_command = {
    .name = "message receive",
    .arguments = "CONTEXT",
    .summary = "Print the messages that are sent to a context",
    .description = "Says on standard error when it has begun. It prints each message's bytes, or\n"
                   "a line of text on a terminal. With --count it accepts no more than that.",
    .examples = "zfab message receive jobs\nzfab message receive jobs --count 1 --timeout 5 --json",
    .options = (const struct zf_option[]){WAITER_OPTIONS("messages"), {NULL}},
    .run = run_receive,
};

const struct zf_command zf_interrupt_send_command = {
    .name = "interrupt send",
    .arguments = "CONTEXT VECTOR",
    .summary = "Raise an interrupt in a context of another bridge",
    .description = "VECTOR is from 0 to 63. It stays pending there until a program takes it.",
    .examples = "zfab interrupt send jobs 3 --to host1",
    .options = (const struct zf_option[]){SENDER_OPTIONS, {NULL}},
    .run = run_raise,
};

const struct zf_command zf_interrupt_wait_command = {
    .name = "interrupt wait",
    .arguments = "CONTEXT",
    .summary = "Take a context's interrupts, and print their vectors",
    .description = "Each line has the vectors that were raised since the last. The first has\n"
                   "those that were pending already, if any were.",
    .examples = "zfab interrupt wait jobs --count 1",
    .options = (const struct zf_option[]){WAITER_OPTIONS("lines"), {NULL}},
    .run = run_await,
};

const struct zf_command zf_watch_command = {
    .name = "watch",
    .arguments = "REGION OFFSET [LENGTH]",
    .summary = "Print some bytes of a region each time that they change",
    .description = "LENGTH is 8 unless given, and the bytes may not cross a multiple of 64. The\n"
                   "memory notifies the bridge. Each line has the new bytes in hexadecimal.",
    .examples = "zfab watch scratch 0 --as host1\nzfab watch scratch 4KiB 64 --count 1 --json",
    .options = (const struct zf_option[]){WAITER_OPTIONS("changes"), {NULL}},
    .run = run_watch,
};
