/* Frames from one external, through the switch, to the other. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/bench/private.h"
#include "dataplane/traffic/tester.h"
#include "dataplane/wire/link.h"

/* Packets in flight. Any one queue on the way can hold them all, so a loss is a fault. */
enum {
    WINDOW = 1024
};

struct relay {
    struct zf_load load;
    struct zf_flow flow;
    struct zf_checker *checker;
};

static unsigned offer(struct zf_load *load, unsigned limit)
{
    struct relay *relay = ZF_CONTAINER(load, struct relay, load);
    unsigned room = (WINDOW - load->in_flight) / load->packets_per_unit;
    unsigned sent = zf_tester_send(load->bench->tester, relay->checker, ZF_MIN(room, limit));

    load->in_flight = zf_tally_missing(load->tally);
    return sent;
}

static bool collect(struct zf_load *load)
{
    struct relay *relay = ZF_CONTAINER(load, struct relay, load);
    uint64_t before = load->in_flight;

    for (unsigned bursts = 0; bursts < WINDOW / ZF_TESTER_BURST; bursts++) {
        if (zf_tester_receive(load->bench->tester, relay->checker) < ZF_TESTER_BURST)
            break;
    }
    load->in_flight = zf_tally_missing(load->tally);
    return load->in_flight < before;
}

static void destroy(struct zf_load *load)
{
    struct relay *relay = ZF_CONTAINER(load, struct relay, load);

    free(relay->checker);
    free(relay);
}

struct zf_load *zf_relay_start(struct zf_bench *bench, uint64_t size, uint64_t seed,
                               struct zf_error *error ZF_UNUSED)
{
    struct relay *relay = zf_alloc(1, sizeof(*relay));
    struct zf_flow_config config = {
        .frame_size = size,
        .seed = seed,
        .scid = ZF_BENCH_SOURCE_CID,
        .dcid = ZF_BENCH_SINK_CID,
        .deadline = ZF_DEADLINE_MAX,
        .hops = 1,
        .ethertype = ZF_ETHERTYPE,
        .source_mac = {0x02, 0, 0, 0, 0, ZF_BENCH_SOURCE_CID},
    };
    struct zf_port_status ingress = zf_port_status(zf_node_port(bench->node, 0));

    memcpy(config.destination_mac, ingress.mac, ZF_MAC_SIZE);
    zf_flow_init(&relay->flow, &config);
    relay->checker = zf_checker_create(&relay->flow);
    relay->load = (struct zf_load){
        .offer = offer,
        .collect = collect,
        .destroy = destroy,
        .bench = bench,
        .tally = &relay->checker->tally,
        .packets_per_unit = relay->flow.packets_per_frame,
    };
    return &relay->load;
}
