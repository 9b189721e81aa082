/* `zfab demo`: a real node in a child process, driven as any user would drive one. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/random.h"
#include "base/text.h"
#include "control/cli/commands.h"
#include "control/cli/output.h"
#include "control/cli/serve.h"
#include "dataplane/wire/codes.h"
#include "include/zfab.h"

#define DATA_SIZE (8 * ZF_MIB)
#define CAPTURED_DATA_SIZE (16 * ZF_KIB) /* so that the capture stays short enough to read */
#define DATA_OFFSET 4099

static const char fabric[] =
    "fabric: demo\n"
    "components:\n"
    "  host0: {kind: bridge, manager: primary}\n"
    "  host1: {kind: bridge}\n"
    "  sw0: {kind: switch}\n"
    "  sw1: {kind: switch}\n"
    "  sw2: {kind: switch}\n"
    "  mem0: {kind: memory, size: 1GiB}\n"
    "  mem1: {kind: memory, size: 1TiB}\n"
    "links: [[host0.0, sw0.0], [host1.0, sw1.0], [mem0.0, sw2.0], [mem1.0, sw2.3],\n"
    "        [sw0.1, sw1.1], [sw1.2, sw2.1], [sw2.2, sw0.2]]\n"
    "regions:\n"
    "  scratch: {memory: mem0, size: 64MiB, read-write: [host0], read-only: [host1]}\n"
    "  pool: {memory: mem1, size: 1GiB, read-write: [host0, host1]}\n";

struct demo {
    char *socket;
    size_t size;
    uint8_t *data;
};

static volatile pid_t node_pid;

/* The node owns all that there is to clean up, its socket's directory included. */
static int stop_node(void)
{
    int status = -1;

    if (node_pid > 0 && kill(node_pid, SIGTERM) == 0)
        waitpid(node_pid, &status, 0);
    node_pid = 0;
    return status;
}

static void on_interrupt(int number)
{
    stop_node();
    signal(number, SIG_DFL);
    raise(number);
}

static bool run_command(const struct demo *demo, const char *name, const char *argument,
                        struct zf_error *error)
{
    const char *words[] = {"--socket", demo->socket, name, argument};

    if (argument)
        printf("\n$ zfab %s %s\n", name, argument);
    return zf_output_flush(error) &&
           (zf_cli_run(argument ? 4 : 3, (char *const *)words) == ZF_EXIT_OK ||
            zf_fail(error, "'zfab %s' failed", name));
}

/* Writes `from`, or else reads to `into`. */
static bool move_as(const struct demo *demo, const char *bridge, const void *from, void *into,
                    size_t size, struct zf_error *error)
{
    struct zf_host *host;
    struct zf_region *region = NULL;
    bool failed = zf_connect(demo->socket, bridge, &host) ||
                  zf_region_open(host, "scratch", 0, &region) ||
                  (from ? zf_write(region, DATA_OFFSET, from, size)
                        : zf_read(region, DATA_OFFSET, into, size));

    zf_region_close(region);
    zf_disconnect(host);
    return !failed || zf_fail(error, "%s", zf_last_error());
}

static bool verify_as_host1(const struct demo *demo, size_t size, struct zf_error *error)
{
    uint8_t *copy = zf_alloc(size, 1);
    bool same = move_as(demo, "host1", NULL, copy, size, error) &&
                (memcmp(copy, demo->data, size) == 0 ||
                 zf_fail(error, "what was read is not what host0 wrote"));

    free(copy);
    return same;
}

static bool show_fabric(const struct demo *demo, struct zf_error *error)
{
    puts("Two hosts and two memories hang off three switches that form a loop.");
    if (!run_command(demo, "wait", NULL, error))
        return false;
    puts("The manager on host0 has discovered and configured them with Gen-Z control packets.");
    return run_command(demo, "show", "components", error) &&
           run_command(demo, "show", "regions", error);
}

static bool move_data(struct demo *demo, uint64_t seed, struct zf_error *error)
{
    zf_random_fill(&seed, demo->data, demo->size);
    if (!move_as(demo, "host0", demo->data, NULL, demo->size, error))
        return false;
    printf("\nhost0 wrote %s of random data to 'scratch' at offset %d.\n",
           zf_size_text(demo->size).text, DATA_OFFSET);
    if (!verify_as_host1(demo, demo->size, error))
        return false;
    printf("host1 read it back by another path, and all %zu bytes match.\n", demo->size);
    return true;
}

static bool show_refusal(struct demo *demo, struct zf_error *error)
{
    static const uint8_t zeros[64];

    if (move_as(demo, "host1", zeros, NULL, sizeof(zeros), error))
        return zf_fail(error, "host1 could write with a read-only R-Key");
    if (!strstr(error->text, zf_reason_name(ZF_REASON_INV_ACC_PERM)))
        return false;
    printf("\nhost1 may only read. When it tries to write:\n  %s\n", error->text);
    if (!verify_as_host1(demo, sizeof(zeros), error))
        return false;
    puts("The data is unchanged, and the packet is accounted for.");
    return run_command(demo, "show", "drops", error);
}

static bool perform(struct demo *demo, uint64_t seed, struct zf_error *error)
{
    demo->data = zf_alloc(demo->size, 1);

    bool performed =
        show_fabric(demo, error) && move_data(demo, seed, error) && show_refusal(demo, error);
    free(demo->data);
    if (stop_node() != 0 && performed)
        return zf_fail(error, "the node did not stop cleanly");
    return performed;
}

static char *private_socket(uint64_t name)
{
    const char *temporary = getenv("TMPDIR");

    if (!temporary || access(temporary, W_OK | X_OK) != 0)
        temporary = "/tmp";
    return zf_format("%s/zfab-demo-%016" PRIx64 "/demo.sock", temporary, name);
}

static enum zf_exit run_demo(const struct zf_invocation *invocation, struct zf_error *error)
{
    const char *capture = zf_option_value(invocation, "capture");
    uint64_t seed;

    if (capture && strcmp(capture, "-") == 0) {
        zf_error_set(error, "the demo prints on standard output, so --capture needs a file");
        return ZF_EXIT_USAGE;
    }

    struct zf_topology *topology = zf_topology_parse(fabric, strlen(fabric), "demo", error);
    if (!topology)
        return ZF_EXIT_FAILED;
    zf_random_secret(&seed, sizeof(seed));
    zf_log_set_level(ZF_LOG_WARNING);
    signal(SIGINT, on_interrupt);
    signal(SIGTERM, on_interrupt);

    struct demo demo = {private_socket(seed), capture ? CAPTURED_DATA_SIZE : DATA_SIZE};
    struct zf_node_service service = {topology, {.name = ""}, demo.socket, .capture = capture};
    bool performed =
        zf_serve_in_child(&service, ZF_CHILD_TIED, &node_pid, error) && perform(&demo, seed, error);
    node_pid = 0;
    free(demo.socket);
    zf_topology_free(topology);
    if (!performed) {
        zf_error_prefix(error, "the demo failed");
        return ZF_EXIT_FAILED;
    }
    if (capture)
        printf("\nIts packets are in %s, for Wireshark or 'zfab decode'.\n", capture);
    puts("\nThe demo passed. 'zfab run --help' shows how to run a fabric of your own.");
    return ZF_EXIT_OK;
}

const struct zf_command zf_demo_command = {
    .name = "demo",
    .summary = "Bring up a built-in fabric, show it working, and exit",
    .description =
        "Needs no privileges or set-up, and leaves other running fabrics alone. It fails\n"
        "if any step does, so it also tests an installation.",
    .examples = "zfab demo\nzfab demo --capture demo.pcapng",
    .options =
        (const struct zf_option[]){
            {"capture", "FILE", "Record every packet to FILE, and move less data"},
            {NULL},
        },
    .run = run_demo,
};
