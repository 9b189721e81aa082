/* The fabric that is measured, and the generator's ends of its two ports. */
#include <event2/event.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/random.h"
#include "control/bench/private.h"
#include "control/layout/directory.h"
#include "control/manager/manager.h"
#include "control/space/space.h"

#define BRING_UP_LIMIT (20 * ZF_SECOND)

/* By their order in the topology. */
enum {
    BRIDGE,
    SWITCH,
};

/* The sockets are abstract, so they leave no file; the secret keeps other users from joining. */
struct cable {
    uint64_t name;
    uint64_t secret;
};

struct devargs {
    char text[160];
};

static struct devargs memif(const struct cable *cables, unsigned index, const char *role)
{
    struct devargs devargs;

    snprintf(devargs.text, sizeof(devargs.text),
             "net_memif_%s%u,role=%s,socket=zfab-bench-%" PRIx64 ",secret=%" PRIx64, role, index,
             role, cables[index].name, cables[index].secret);
    return devargs;
}

static struct zf_topology *describe_fabric(const struct cable *cables, struct zf_error *error)
{
    char *text =
        zf_format("fabric: bench\n"
                  "ports:\n"
                  "  p0: {vdev: \"%s\"}\n"
                  "  p1: {vdev: \"%s\"}\n"
                  "components:\n"
                  "  host0: {kind: bridge, manager: primary}\n"
                  "  sw0: {kind: switch}\n"
                  "  mem0: {kind: memory, size: 64MiB}\n"
                  "  source: {kind: external, port: p0, cid: %d}\n"
                  "  sink: {kind: external, port: p1, cid: %d}\n"
                  "links: [[host0.0, sw0.0], [sw0.1, mem0.0], [sw0.2, source.0], [sw0.3, sink.0]]\n"
                  "regions:\n"
                  "  scratch: {memory: mem0, size: %llu, read-write: [host0]}\n",
                  memif(cables, 0, "server").text, memif(cables, 1, "server").text,
                  ZF_BENCH_SOURCE_CID, ZF_BENCH_SINK_CID, ZF_BENCH_REGION_SIZE);
    struct zf_topology *topology = zf_topology_parse(text, strlen(text), "bench", error);

    free(text);
    return topology;
}

static struct zf_device *open_end(const struct cable *cables, unsigned index,
                                  struct zf_error *error)
{
    struct devargs devargs = memif(cables, index, "client");
    struct zf_device *end = zf_device_open(
        &(struct zf_device_config){devargs.text, ZF_DEVICE_VDEV, .workers = 1}, error);

    if (!end)
        zf_error_prefix(error, "the generator's port");
    return end;
}

static bool plug_in(struct zf_bench *bench, const struct cable *cables, struct zf_error *error)
{
    struct zf_bench_cabling cabling = {
        .flow = {.scid = ZF_BENCH_SOURCE_CID,
                 .dcid = ZF_BENCH_SINK_CID,
                 .more_scids = bench->options.more_flows,
                 .deadline = ZF_DEADLINE_MAX,
                 .hops = 1,
                 .framing.ethertype = ZF_ETHERTYPE},
    };

    bench->tx = open_end(cables, 0, error);
    bench->rx = bench->tx ? open_end(cables, 1, error) : NULL;
    if (!bench->rx)
        return false;
    bench->arrivals = cabling.flow.framing;
    zf_bench_address_flows(bench, &cabling);
    return true;
}

static bool routes_both_externals(const struct zf_manager *manager)
{
    size_t count = 0;
    struct zf_programmed_route *routes = zf_manager_routes(manager, SWITCH, &count);
    bool source = false;
    bool sink = false;

    for (size_t i = 0; i < count; i++) {
        source |= routes[i].relayed && routes[i].cid == ZF_BENCH_SOURCE_CID;
        sink |= routes[i].relayed && routes[i].cid == ZF_BENCH_SINK_CID;
    }
    free(routes);
    return source && sink;
}

static bool await_manager(struct zf_bench *bench, struct zf_error *error)
{
    const struct zf_manager *manager = zf_node_manager(bench->node);
    uint64_t limit = zf_now() + BRING_UP_LIMIT;

    /* The node looks at its ports' carriers on a timer, so each turn ends soon. */
    while (!zf_manager_settled(manager) || !routes_both_externals(manager)) {
        if (zf_now() > limit)
            return zf_fail(error, "the manager did not bring up the fabric in time");
        event_base_loop(bench->events, EVLOOP_ONCE);
    }
    return true;
}

static bool read_space(void *space, uint64_t address, void *bytes, size_t size,
                       struct zf_error *error)
{
    return zf_space_read(space, address, bytes, size) == ZF_REASON_NO_ERROR ||
           zf_fail(error, "the bridge's Control Space has nothing at 0x%" PRIx64, address);
}

static bool find_region(struct zf_bench *bench, struct zf_error *error)
{
    const struct zf_hosted *host = zf_node_hosted(bench->node, BRIDGE);
    struct zf_control_reader reader = {.read = read_space, .context = host->space};
    struct zf_directory_entry *entries = NULL;
    size_t count = 0;

    if (!zf_directory_read(&reader, &entries, &count, error))
        return false;
    bench->bridge = host->bridge;
    bench->region_address = count ? entries[0].address : 0;
    free(entries);
    return count || zf_fail(error, "the manager gave the bridge no region");
}

struct zf_bench *zf_bench_start(const struct zf_bench_options *options, struct zf_error *error)
{
    struct zf_bench *bench = zf_bench_create(options);
    struct zf_node_options node = {.workers = options->workers, .eal = options->eal};
    struct cable cables[2];

    zf_random_secret(cables, sizeof(cables));
    bench->events = zf_or_exit(event_base_new());
    bench->topology = describe_fabric(cables, error);
    if (bench->topology)
        bench->node = zf_node_start(bench->topology, &node, bench->events, error);
    if (!bench->node || !plug_in(bench, cables, error) || !await_manager(bench, error) ||
        !find_region(bench, error)) {
        zf_bench_stop(bench);
        return NULL;
    }
    zf_bench_note_setting(bench, zf_engine_worker_count(zf_node_engine(bench->node)));
    return bench;
}
