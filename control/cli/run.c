/* `zfab check` and `zfab run`. */
#include <string.h>

#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "control/cli/commands.h"
#include "control/cli/fetch_topology.h"
#include "control/cli/output.h"
#include "control/cli/serve.h"
#include "control/protocol/socket.h"
#include "control/topology/warnings.h"

enum {
    RETAIN_MIN = 16,
    RETAIN_MAX = 16384, /* `zfab audit` gets them all in one answer, which holds up the node */
};

/* An outside manager may spread its components over several subnets. */
static void warn_of_too_few_cids(const struct zf_topology *topology)
{
    uint32_t *wanted = zf_alloc(UINT16_MAX + 1, sizeof(*wanted));

    for (uint32_t i = 0; i < topology->component_count; i++)
        wanted[topology->components[i].subnet] +=
            topology->components[i].managed || topology->components[i].has_cid;
    for (unsigned sid = 0; sid <= UINT16_MAX && topology->primary != ZF_NONE; sid++)
        if (wanted[sid] > ZF_TOPOLOGY_CIDS)
            zf_say("zfab: warning: %u components need a CID in subnet %u, which has %d, so %u will "
                   "not come up; give some another 'subnet'",
                   wanted[sid], sid, ZF_TOPOLOGY_CIDS, wanted[sid] - ZF_TOPOLOGY_CIDS);
    free(wanted);
}

/* A fault in the file is reported as a compiler would, with its place first, for editors. */
struct zf_topology *zf_load_topology_argument(const struct zf_invocation *invocation)
{
    const char *given = invocation->arguments[0];
    const char *path = strcmp(given, "-") ? given : "/dev/stdin";
    struct zf_error error;
    struct zf_topology *topology = zf_topology_load(path, &error);

    if (!topology) {
        zf_say("%s", error.text);
        return NULL;
    }
    zf_topology_say_warnings(topology, path, zf_say);
    warn_of_too_few_cids(topology);
    return topology;
}

static enum zf_exit run_check(const struct zf_invocation *invocation,
                              ZF_UNUSED struct zf_error *error)
{
    struct zf_topology *topology = zf_load_topology_argument(invocation);

    if (!topology)
        return ZF_EXIT_USAGE;
    zf_print_topology(topology, zf_option_value(invocation, "json"));
    zf_topology_free(topology);
    return ZF_EXIT_OK;
}

static bool parse_options(const struct zf_invocation *invocation, struct zf_node_options *options,
                          struct zf_error *error)
{
    const char *poll = zf_option_value(invocation, "poll");
    const char *capture = zf_option_value(invocation, "capture");
    bool busy = poll && strcmp(poll, "busy") == 0;
    uint64_t workers = 0, retain = 0;

    if (poll && !busy && strcmp(poll, "adaptive") != 0)
        return zf_fail(error, "--poll must be 'busy' or 'adaptive', not '%s'", poll);
    if (capture && strcmp(capture, "-") == 0 && zf_option_value(invocation, "detach"))
        return zf_fail(error, "with --detach, --capture needs a file and not '-'");
    if (!zf_option_number(invocation, "workers", 1, ZF_WORKERS_MAX, &workers, error) ||
        !zf_option_number(invocation, "retain", RETAIN_MIN, RETAIN_MAX, &retain, error))
        return false;
    *options = (struct zf_node_options){
        .name = zf_option_value(invocation, "node"),
        .workers = workers,
        .poll = busy ? ZF_POLL_BUSY : ZF_POLL_ADAPTIVE,
        .eal = {(int)invocation->rest_count, invocation->rest},
        .discard = zf_option_value(invocation, "discard"),
        .retain = retain,
    };
    return true;
}

static bool parse_http(const struct zf_invocation *invocation, struct zf_node_service *service,
                       struct zf_error *error)
{
    const char *address = zf_option_value(invocation, "http");

    service->http_names = zf_option_value(invocation, "http-names");
    if (!address)
        return !service->http_names || zf_fail(error, "--http-names needs --http");
    if (zf_http_address_parse(address, &service->http, error))
        return true;
    zf_error_prefix(error, "--http");
    return false;
}

static enum zf_exit start(struct zf_node_service *service, bool detach, struct zf_error *error)
{
    uint32_t node = zf_node_choose(service->topology, service->options.name, error);
    pid_t child;

    if (node == ZF_NONE)
        return ZF_EXIT_USAGE;
    service->options.name = service->topology->nodes[node].name;

    bool ran = detach ? zf_serve_in_child(service, ZF_CHILD_DAEMON, &child, error)
                      : zf_serve_node(service, error);
    return ran ? ZF_EXIT_OK : ZF_EXIT_FAILED;
}

static enum zf_exit run_run(const struct zf_invocation *invocation, struct zf_error *error)
{
    struct zf_node_service service = {
        .socket = zf_socket_chosen(zf_option_value(invocation, "socket")),
        .log = zf_option_value(invocation, "log"),
        .capture = zf_option_value(invocation, "capture"),
        .audit = zf_option_value(invocation, "audit"),
        .telemetry = zf_option_value(invocation, "telemetry"),
    };

    if (!parse_options(invocation, &service.options, error) ||
        !parse_http(invocation, &service, error))
        return ZF_EXIT_USAGE;
    if (zf_option_value(invocation, "verbose"))
        zf_log_set_level(ZF_LOG_DEBUG);

    struct zf_topology *topology = zf_load_topology_argument(invocation);
    if (!topology)
        return ZF_EXIT_USAGE;
    service.topology = topology;

    enum zf_exit status = start(&service, zf_option_value(invocation, "detach"), error);
    zf_topology_free(topology);
    return status;
}

const struct zf_command zf_check_command = {
    .name = "check",
    .arguments = "FILE",
    .summary = "Validate a topology file, and print it with its defaults filled in",
    .description = "A fault is reported as FILE:LINE:COLUMN, with exit status 2. '-' reads\n"
                   "standard input.",
    .examples = "zfab check rack.yaml\nzfab check rack.yaml --json",
    .options = (const struct zf_option[]){ZF_JSON_OPTION, {NULL}},
    .run = run_check,
};

const struct zf_command zf_run_command = {
    .name = "run",
    .arguments = "FILE",
    .rest = "EAL OPTIONS",
    .summary = "Run the fabric that a topology file describes",
    .description = "Runs until a signal or 'zfab stop'. It needs no privileges or hugepages, and\n"
                   "sleeps when idle. DPDK's EAL options after '--' choose cores and memory.",
    .examples = "zfab run rack.yaml\n"
                "zfab run rack.yaml --detach --log rack.log && zfab wait\n"
                "zfab run rack.yaml --poll busy -- -l 1-3",
    .options =
        (const struct zf_option[]){
            {"detach", NULL, "Run in the background; return once it answers commands", 'd'},
            {"workers", "N", "Threads that move packets (default: 1)"},
            {"poll", "busy|adaptive", "Whether idle workers spin or sleep (default: adaptive)"},
            {"node", "NAME", "Which of the file's nodes to be (default: the host's name)"},
            {"log", "FILE", "Append the log to FILE, in place of standard error"},
            {"audit", "FILE", "Append the audit log to FILE, in place of the file's 'audit'"},
            {"retain", "N", "Events and audit entries to keep in memory (default: 4096)"},
            {"capture", "FILE", "Record every interface to FILE, from the first packet on"},
            {"http", "[ADDRESS:]PORT", "Serve HTTP, to read only (default address: 127.0.0.1)"},
            {"http-names", "NAME,...", "Further DNS names by which that may be reached"},
            {"telemetry", NULL, "Offer the counters on DPDK's telemetry socket"},
            {"discard", "REGION,...", "Confirm that these stored regions may be cut or erased"},
            {"verbose", NULL, "Log details too", 'v'},
            {NULL},
        },
    .run = run_run,
};
