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
    struct zf_topology *topology;
    struct event_base *events;
    struct zf_node *node;
    struct zf_tester *tester; /* the two externals */
    struct zf_bridge *bridge;
    uint64_t region_address; /* in the bridge's ZMMU */
    uint64_t next_turn;      /* of the event loop */
    uint64_t runs;
};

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
