/* Frames from one external, through the switch, to the other. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/bench/private.h"
#include "dataplane/traffic/tester.h"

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
    unsigned sent = zf_tester_send(load->bench->tx, relay->checker, ZF_MIN(room, limit));

    load->in_flight = zf_tally_missing(load->tally);
    return sent;
}

static bool collect(struct zf_load *load)
{
    struct relay *relay = ZF_CONTAINER(load, struct relay, load);
    uint64_t before = load->in_flight;

    zf_tester_receive(load->bench->rx, relay->checker);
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
    struct zf_flow_config config = bench->forward;

    config.mix = zf_mix_of_one(size);
    config.seed = seed;
    config.signature = bench->next_signature++;
    zf_flow_init(&relay->flow, &config);
    relay->checker = zf_checker_create(&relay->flow, &bench->arrivals);
    relay->load = (struct zf_load){
        .offer = offer,
        .collect = collect,
        .destroy = destroy,
        .bench = bench,
        .tally = &relay->checker->tally,
        .packets_per_unit = relay->flow.shapes[0].packets,
    };
    return &relay->load;
}
