/* `zfab capture`. */
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "control/capture/remote.h"
#include "control/cli/commands.h"
#include "control/cli/connect.h"
#include "control/cli/output.h"
#include "control/cli/parse.h"

struct order {
    json_t *request;
    struct zf_capture_config config;
};

/* A bare number is seconds, as with tshark and `zfab wait`. */
static bool parse_duration(const char *text, uint64_t *duration, struct zf_error *error)
{
    return !text || (zf_parse_seconds(text, duration, error) && *duration) ||
           zf_fail(error, "--duration must be a time above zero, such as 10 or 500ms, not '%s'",
                   text);
}

static bool parse_output(const struct zf_invocation *invocation, struct zf_writer_config *output,
                         struct zf_error *error)
{
    const char *rotate = zf_option_value(invocation, "rotate");

    output->path = zf_option_value(invocation, "write");
    if (!output->path)
        return zf_fail(error, "say where the capture goes: -w FILE, or -w - for standard output");

    bool is_stream = strcmp(output->path, "-") == 0;
    if (is_stream && isatty(STDOUT_FILENO))
        return zf_fail(error, "a capture is binary, and standard output is a terminal; name a "
                              "file with -w, or pipe it to 'zfab decode -'");
    if (rotate && is_stream)
        return zf_fail(error, "--rotate needs a file, and not '-w -'");
    if (rotate && (!zf_parse_size(rotate, &output->rotate_size, error) ||
                   output->rotate_size < ZF_ROTATE_MIN))
        return zf_fail(error, "--rotate must be a size of at least %s, such as 100MiB, not '%s'",
                       zf_size_text(ZF_ROTATE_MIN).text, rotate);
    if (!rotate && zf_option_value(invocation, "files"))
        return zf_fail(error, "--files needs --rotate SIZE");
    return zf_option_number(invocation, "files", 1, UINT32_MAX, &output->file_limit, error);
}

static bool parse_order(const struct zf_invocation *invocation, struct order *order,
                        struct zf_error *error)
{
    struct zf_capture_config *config = &order->config;

    for (unsigned i = 0; i < invocation->argument_count; i++)
        zf_capture_select(order->request, "interface", invocation->arguments[i], error);
    for (unsigned i = 0; i < invocation->option_count; i++) {
        const struct zf_given_option *given = &invocation->options[i];

        if (!zf_capture_select(order->request, given->option->name, given->value, error))
            return false;
    }
    config->filter = zf_option_value(invocation, "filter");
    return parse_output(invocation, &config->output, error) &&
           zf_option_number(invocation, "count", 1, INT64_MAX, &config->count, error) &&
           parse_duration(zf_option_value(invocation, "duration"), &config->duration, error) &&
           (!config->filter || zf_capture_check_filter(config->filter, error));
}

static void say_line(ZF_UNUSED bool is_warning, const char *line)
{
    zf_say("zfab: %s", line);
}

static bool capture(struct zf_client *client, ZF_UNUSED const struct zf_invocation *invocation,
                    void *context, struct zf_error *error)
{
    const struct order *order = context;

    return zf_capture_remote(client, order->request, order->config, error);
}

static enum zf_exit run_capture(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct order order = {json_object(), {.say = say_line}};
    enum zf_exit status = parse_order(invocation, &order, error)
                              ? zf_with_node(invocation, capture, &order, error)
                              : ZF_EXIT_USAGE;

    json_decref(order.request);
    return status;
}

const struct zf_command zf_capture_command = {
    .name = "capture",
    .arguments = "[INTERFACE...]",
    .summary = "Record the packets on a running fabric's interfaces, as pcapng",
    .description =
        "An INTERFACE is sw0.1, or sw0 for all of that component's. With none, it records\n"
        "every interface on the node, until Ctrl-C. A dropped packet has its reason as a\n"
        "comment. The fabric never waits for a capture: what that misses is counted.",
    .examples = "zfab capture -w rack.pcapng\n"
                "zfab capture -w - sw0.1 --opclass control,dr | wireshark -k -i -\n"
                "zfab capture -w wire.pcapng --port p0 --count 1000\n"
                "zfab capture -w ring.pcapng --cid 5 --rotate 100MiB --files 10",
    .options =
        (const struct zf_option[]){
            {"write", "FILE", "Where the capture goes; '-' is standard output", 'w'},
            {"port", "NAME", "Record a port's frames as they are on the wire"},
            {"count", "N", "End after N packets", 'c'},
            {"duration", "TIME", "End after this long: seconds, or with a unit"},
            {"rotate", "SIZE", "Write numbered files of at most SIZE each"},
            {"files", "N", "Keep only the latest N of those files"},
            {"cid", "N,...", "Only packets from or to these CIDs"},
            {"opclass", "NAME,...", "Only these OpClasses: core64, control, dr, ..."},
            {"direction", "in|out|both", "Only packets that arrive, or that leave"},
            {"filter", "EXPRESSION", "Only frames that match this libpcap filter", 'f'},
            {"buffer", "SIZE", "Room for packets not yet written (default: 64MiB)"},
            {NULL},
        },
    .run = run_capture,
};
