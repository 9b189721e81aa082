/* A bench's state, shared by the files of this folder. */
#pragma once

#include "control/bench/bench.h"
#include "control/node/node.h"

#define ZF_BENCH_REGION_SIZE (16 * ZF_MIB)

enum {
    ZF_BENCH_SOURCE_CID = 100,
    ZF_BENCH_SINK_CID = 200,
};

struct zf_bench {
    struct zf_bench_options options;
    struct zf_bench_setting setting;
    struct zf_device *tx, *rx; /* may be the same */
    struct zf_flow_config forward, backward;
    struct zf_framing arrivals; /* of the frames at `rx` */
    uint32_t next_signature;
    uint64_t next_turn;
    bool stopped;
    bool owns_eal;

    /* Only with a node of its own, whose two externals are the ports */
    struct zf_topology *topology;
    struct event_base *events;
    struct zf_node *node;
    struct zf_bridge *bridge;
    uint64_t region_address; /* in the bridge's ZMMU */
    uint64_t runs;
};

struct zf_bench *zf_bench_create(const struct zf_bench_options *options);

/* These two need the ports. */
void zf_bench_address_flows(struct zf_bench *bench, const struct zf_bench_cabling *cabling);
void zf_bench_note_setting(struct zf_bench *bench, unsigned workers);

void zf_bench_take_turn(struct zf_bench *bench, uint64_t now);

/* Gives the node's event loop and the caller a turn, if one is due. False once stopped. */
static inline bool zf_bench_turn(struct zf_bench *bench, uint64_t now)
{
    if (ZF_UNLIKELY(now >= bench->next_turn))
        zf_bench_take_turn(bench, now);
    return !bench->stopped;
}

struct zf_latency zf_latency_of(const struct zf_histogram *latencies);

/* Traffic of one kind and size, in units: frames, or operations. */
struct zf_load {
    /* Sends at most `limit` units, as far as there is room, and returns how many. */
    unsigned (*offer)(struct zf_load *load, unsigned limit);
    /* Takes in what has come back, and returns whether anything had. */
    bool (*collect)(struct zf_load *load);
    /*
     * Called off the clock, with nothing in flight: verifies what collect() did not, and starts a
     * new lap. NULL for a load that has no laps.
     */
    bool (*audit)(struct zf_load *load, struct zf_error *error);
    void (*destroy)(struct zf_load *load);

    struct zf_bench *bench;
    const struct zf_tally *tally;
    unsigned packets_per_unit;
    uint64_t in_flight; /* packets */
    bool lap_is_over;   /* nothing more can be offered before an audit */
};

struct zf_load *zf_relay_start(struct zf_bench *bench, uint64_t size, uint64_t seed,
                               struct zf_error *error);
struct zf_load *zf_read_start(struct zf_bench *bench, uint64_t size, uint64_t seed,
                              struct zf_error *error);
struct zf_load *zf_write_start(struct zf_bench *bench, uint64_t size, uint64_t seed,
                               struct zf_error *error);

/* Collects until nothing is in flight. False if the rest never comes. */
bool zf_load_drain(struct zf_load *load);

/* Fills `result`, but for the rates that follow from the rest. */
bool zf_load_measure(struct zf_load *load, struct zf_bench_result *result, struct zf_error *error);
