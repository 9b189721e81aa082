/* The scenarios, and one run of one. */
#include "base/random.h"
#include "control/bench/private.h"

const struct zf_scenario zf_scenarios[ZF_SCENARIO_COUNT] = {
    {"relay",
     ZF_FLOW_FRAME_MIN,
     ZF_FLOW_FRAME_MAX,
     {ZF_FLOW_FRAME_MIN, 128, ZF_FLOW_SINGLE_MAX, ZF_FLOW_FRAME_MAX},
     zf_relay_start},
    {"read", 1, 4 * ZF_MIB, {64, 256, 4 * ZF_KIB, 64 * ZF_KIB}, zf_read_start},
    {"write", 1, 4 * ZF_MIB, {64, 256, 4 * ZF_KIB, 64 * ZF_KIB}, zf_write_start},
};

bool zf_bench_run(struct zf_bench *bench, const struct zf_scenario *scenario, uint64_t size,
                  struct zf_bench_result *result, struct zf_error *error)
{
    /* Each run has data of its own, so that nothing left by an earlier one can pass for it. */
    uint64_t seed = zf_mix64(bench->options.seed) + bench->runs++;
    struct zf_load *load = scenario->start(bench, size, seed, error);

    if (!load)
        return false;
    *result = (struct zf_bench_result){.packets_per_unit = load->packets_per_unit};

    bool measured = zf_load_measure(load, result, error);
    load->destroy(load);
    if (result->time) {
        double packets_per_ns = (double)result->packets / (double)result->time;

        result->mpps = packets_per_ns * 1e3;
        result->gbps = packets_per_ns / result->packets_per_unit * (double)size * 8;
    }
    return measured;
}
