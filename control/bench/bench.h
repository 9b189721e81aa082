/* Measures a real node, in this process, while verifying all that crosses it. */
#pragma once

#include "dataplane/device/eal.h"
#include "dataplane/traffic/checker.h"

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
};

extern const struct zf_scenario zf_scenarios[ZF_SCENARIO_COUNT];

struct zf_bench_options {
    uint64_t seed;
    uint64_t duration; /* of each measurement of throughput */
    unsigned workers;  /* 0: as for a node */
    struct zf_eal_options eal;
};

/* What the figures depend on. */
struct zf_bench_setting {
    char cpu[128];
    const char *ecrc;
    const char *dpdk;
    const char *driver; /* of the relay's ports */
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

    /* With one frame or operation in flight */
    uint64_t latency_samples;
    uint64_t p50, p99, p999, latency_max;

    struct zf_tally tally; /* of the whole run, after draining */
};

/* Starts a node, which a process can do only once, and waits until its manager has set it up. */
struct zf_bench *zf_bench_start(const struct zf_bench_options *options, struct zf_error *error);
void zf_bench_stop(struct zf_bench *bench);

const struct zf_bench_setting *zf_bench_setting(const struct zf_bench *bench);

/* False if it could not run. Packets that were lost or wrong are a result like any other. */
bool zf_bench_run(struct zf_bench *bench, const struct zf_scenario *scenario, uint64_t size,
                  struct zf_bench_result *result, struct zf_error *error);
