/* Measures a real node in this process, or a device beyond two ports, and verifies every packet. */
#pragma once

#include "control/bench/trial.h"
#include "dataplane/device/device.h"
#include "dataplane/device/eal.h"

struct zf_bench;
struct zf_load;

enum {
    ZF_SCENARIO_COUNT = 3,
    ZF_SCENARIO_SIZES = 4,
};

struct zf_scenario {
    const char *name;
    uint64_t size_min, size_max; /* of a frame with its FCS, or of an operation */
    uint64_t default_sizes[ZF_SCENARIO_SIZES];
    struct zf_load *(*start)(struct zf_bench *bench, uint64_t size, uint64_t seed,
                             struct zf_error *error);
    bool sizes_are_frames;
};

extern const struct zf_scenario zf_scenarios[ZF_SCENARIO_COUNT];

struct zf_bench_options {
    uint64_t seed;
    uint64_t duration;   /* of each measurement of throughput */
    unsigned workers;    /* 0: as for a node */
    unsigned more_flows; /* through the node's switch, besides the first */
    struct zf_eal_options eal;
    /*
     * Called every millisecond of a measurement, unless it is NULL. False ends that, and all after.
     */
    bool (*go_on)(void *context, uint64_t now);
    void *context;
};

/* One of the generator's ports. What is zero in a station takes its default. */
struct zf_bench_port {
    const char *name; /* as for a struct zf_device_config */
    enum zf_device_driver driver;
    struct zf_station own;
    struct zf_station peer; /* where its frames go; by default to the other port */
};

/* How a device under test is reached. */
struct zf_bench_cabling {
    struct zf_bench_port tx, rx; /* one port if their names are the same */
    struct zf_flow_config flow;  /* but for its sizes, seed, signature and addresses */
    unsigned mtu;                /* that the largest frame needs */
    uint64_t patience;           /* for their links */
};

struct zf_bench_nic {
    const char *driver;
    char model[96]; /* the kernel's or DPDK's driver for it, or "virtual" */
    char firmware[64];
    uint64_t speed; /* bits a second; 0 if unknown */
};

/* What the figures depend on. */
struct zf_bench_setting {
    char cpu[128];
    const char *ecrc;
    const char *dpdk;
    char kernel[80];
    struct zf_bench_nic tx, rx;
    uint64_t tsc_hz;
    unsigned workers;
    bool shared_core; /* the generator and the workers have fewer CPUs than threads */
};

enum zf_bench_limit {
    ZF_LIMIT_WORKER,
    ZF_LIMIT_GENERATOR,
    ZF_LIMIT_SHARED_CORE,
};

struct zf_bench_result {
    unsigned packets_per_unit; /* in each frame or operation */

    /* At saturation */
    uint64_t packets;
    uint64_t time;
    double mpps;
    double gbps;
    double cycles_per_packet; /* all workers' busy time, at the rate of the TSC */
    enum zf_bench_limit limit;

    struct zf_latency latency; /* with one frame or operation in flight */
    struct zf_tally tally;     /* of the whole run, after draining */
};

/* Starts a node, which a process can do only once, and waits until its manager has set it up. */
struct zf_bench *zf_bench_start(const struct zf_bench_options *options, struct zf_error *error);

/* In place of that: opens ports to a device, and waits for their links. It runs only trials. */
struct zf_bench *zf_bench_attach(const struct zf_bench_options *options,
                                 const struct zf_bench_cabling *cabling, struct zf_error *error);

void zf_bench_stop(struct zf_bench *bench);

const struct zf_bench_setting *zf_bench_setting(const struct zf_bench *bench);

/* How long zf_bench_run() measures for. */
double zf_bench_run_time(const struct zf_bench_options *options);

/* False if it could not run. Packets that were lost or wrong are a result like any other. */
bool zf_bench_run(struct zf_bench *bench, const struct zf_scenario *scenario, uint64_t size,
                  struct zf_bench_result *result, struct zf_error *error);

/* Sends learning frames and single packets until one comes through, and fails if none does. */
bool zf_bench_probe(struct zf_bench *bench, uint64_t patience, struct zf_error *error);

/* False if `go_on` ended it. */
bool zf_bench_trial(struct zf_bench *bench, const struct zf_trial_request *request,
                    struct zf_trial *trial);
