/* What every bench has; the scenarios, and one run of one. */
#include <event2/event.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/bench/private.h"
#include "dataplane/traffic/tester.h"

#define TURN_PERIOD ZF_MILLISECOND

const struct zf_scenario zf_scenarios[ZF_SCENARIO_COUNT] = {
    {"relay",
     ZF_FLOW_FRAME_MIN,
     ZF_FLOW_FRAME_MAX,
     {ZF_FLOW_FRAME_MIN, 128, ZF_FLOW_SINGLE_MAX, ZF_FLOW_FRAME_MAX},
     zf_relay_start,
     true},
    {"read", 1, 4 * ZF_MIB, {64, 256, 4 * ZF_KIB, 64 * ZF_KIB}, zf_read_start},
    {"write", 1, 4 * ZF_MIB, {64, 256, 4 * ZF_KIB, 64 * ZF_KIB}, zf_write_start},
};

struct zf_bench *zf_bench_create(const struct zf_bench_options *options)
{
    struct zf_bench *bench = zf_alloc(1, sizeof(*bench));

    bench->options = *options;
    zf_random_secret(&bench->next_signature, sizeof(bench->next_signature));
    return bench;
}

void zf_bench_stop(struct zf_bench *bench)
{
    struct zf_device *ports[] = {bench->tx, bench->rx == bench->tx ? NULL : bench->rx};

    /* Closing one end of a memif unmaps the rings under whoever polls the other. */
    if (bench->node)
        zf_engine_stop(zf_node_engine(bench->node));
    for (unsigned i = 0; i < ZF_COUNT(ports) && ports[i]; i++)
        zf_device_close(ports[i]);
    for (unsigned i = 0; i < ZF_COUNT(ports) && ports[i]; i++)
        zf_device_free(ports[i]);
    if (bench->node)
        zf_node_stop(bench->node);
    if (bench->owns_eal)
        zf_eal_stop();
    if (bench->events) {
        zf_topology_free(bench->topology);
        event_base_free(bench->events);
    }
    free(bench);
}

const struct zf_bench_setting *zf_bench_setting(const struct zf_bench *bench)
{
    return &bench->setting;
}

void zf_bench_take_turn(struct zf_bench *bench, uint64_t now)
{
    const struct zf_bench_options *options = &bench->options;

    bench->next_turn = now + TURN_PERIOD;
    if (bench->events)
        event_base_loop(bench->events, EVLOOP_NONBLOCK);
    /* Learning frames come out here, and some drivers finish sending only when they are polled. */
    if (bench->tx != bench->rx)
        zf_tester_receive(bench->tx, NULL);
    bench->stopped |= options->go_on && !options->go_on(options->context, now);
}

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
    return measured && (!bench->stopped || zf_fail(error, "interrupted"));
}
