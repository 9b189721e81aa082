/* `zfab bench rfc2544`. */
#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "control/cli/bench.h"

#define LINE_RATE_UNKNOWN UINT64_C(100000000000)
#define PROGRESS_PERIOD ZF_SECOND

/* What is going on, for the line on a terminal. */
struct watch {
    struct zf_bench *bench;
    const struct zf_trial_request *request; /* NULL between trials */
    size_t trials;
    uint64_t start;
    uint64_t next_update; /* ZF_NEVER without a terminal */
};

static struct zf_text rough_time(uint64_t time)
{
    uint64_t seconds = (time + ZF_SECOND / 2) / ZF_SECOND;
    struct zf_text out;

    if (seconds < 100)
        snprintf(out.text, sizeof(out.text), "%" PRIu64 " s", ZF_MAX(seconds, 1));
    else if (seconds < 100 * 60)
        snprintf(out.text, sizeof(out.text), "%" PRIu64 " min", (seconds + 30) / 60);
    else
        snprintf(out.text, sizeof(out.text), "%.1f hours", (double)seconds / 3600);
    return out;
}

static void clear_progress(const struct watch *watch)
{
    if (watch->next_update != ZF_NEVER)
        fputs("\r\033[K", stderr);
}

static bool go_on(void *context, uint64_t now)
{
    struct watch *watch = context;
    const struct zf_trial_request *request = watch->request;

    if (request && now >= watch->next_update) {
        uint64_t seconds = (now - watch->start) / ZF_SECOND;

        clear_progress(watch);
        fprintf(stderr, "%" PRIu64 ":%02" PRIu64 "  trial %zu: %s of size %.12s, ", seconds / 60,
                seconds % 60, watch->trials, zf_test_names[request->test],
                zf_mix_text(&request->mix).text);
        if (request->burst)
            fprintf(stderr, "%" PRIu64 " frames", request->burst);
        else
            fprintf(stderr, "%" PRIu64 " frames/s for %s", request->rate,
                    zf_duration_text(request->duration).text);
        watch->next_update = now + PROGRESS_PERIOD;
    }
    return !zf_bench_interrupted();
}

static bool run_trial(void *context, const struct zf_trial_request *request, struct zf_trial *trial)
{
    struct watch *watch = context;

    watch->trials++;
    watch->request = request;

    bool ran = zf_bench_trial(watch->bench, request, trial);
    watch->request = NULL;
    zf_log(ZF_LOG_DEBUG,
           "%s of size %s: %" PRIu64 " frames/s intended, %.0f offered, %" PRIu64 " of %" PRIu64
           " packets lost",
           zf_test_names[request->test], zf_mix_text(&request->mix).text, request->rate,
           zf_trial_rate(trial, trial->frames), zf_trial_lost(trial), trial->tally.sent);
    return ran;
}

/* The slower port's, where they say. */
static uint64_t line_rate_of(const struct zf_bench_setting *setting)
{
    uint64_t tx = setting->tx.speed ? setting->tx.speed : setting->rx.speed;
    uint64_t rx = setting->rx.speed ? setting->rx.speed : tx;

    return tx ? ZF_MIN(tx, rx) : LINE_RATE_UNKNOWN;
}

static bool run_tests(const struct zf_invocation *invocation, struct zf_rfc2544_call *call,
                      struct watch *watch, struct zf_error *error)
{
    const struct zf_bench_setting *setting = zf_bench_setting(watch->bench);
    struct zf_rfc2544 tests = {&call->plan, run_trial, watch};

    if (!call->plan.line_rate)
        call->plan.line_rate = line_rate_of(setting);
    zf_say("This will take about %s, or longer if the device is erratic. Ctrl-C gives the results "
           "so far.",
           rough_time(zf_rfc2544_estimate(&call->plan)).text);
    watch->start = zf_now();

    bool finished = zf_rfc2544_run(&tests);
    json_t *report = zf_bench_new_report(invocation, setting, &call->options);
    clear_progress(watch);
    json_object_set_new(report, "interrupted", json_boolean(!finished));
    zf_rfc2544_fill_report(report, call, &tests);

    bool delivered = zf_bench_deliver(invocation, report, &zf_rfc2544_forms, error);
    if (delivered && !finished)
        zf_error_set(error, tests.outcome_count ? "interrupted; those are the results so far"
                                                : "interrupted before there was a result");
    json_decref(report);
    zf_rfc2544_free(&tests);
    return delivered && finished;
}

static enum zf_exit run_rfc2544(const struct zf_invocation *invocation, struct zf_error *error)
{
    bool wants_progress = isatty(STDERR_FILENO) && !zf_option_value(invocation, "verbose");
    struct watch watch = {.next_update = wants_progress ? 0 : ZF_NEVER};
    struct zf_rfc2544_call call;

    if (!zf_rfc2544_read_call(invocation, &call, error))
        return ZF_EXIT_USAGE;
    call.options.go_on = go_on;
    call.options.context = &watch;
    zf_bench_catch_signals();
    watch.bench = call.cabling.tx.name ? zf_bench_attach(&call.options, &call.cabling, error)
                                       : zf_bench_start(&call.options, error);
    if (!watch.bench)
        return ZF_EXIT_FAILED;

    bool measured = zf_bench_probe(watch.bench, call.cabling.patience, error) &&
                    run_tests(invocation, &call, &watch, error);
    zf_bench_stop(watch.bench);
    return measured ? ZF_EXIT_OK : ZF_EXIT_FAILED;
}

static const struct zf_option options[] = {
    {"test", "LIST", "Of throughput, latency, loss and back-to-back (default: all)"},
    {"size", "LIST", "With FCS: 64, a sweep 64-1518:128, a mix 64x3+308x1, or imix"},
    {"duration", "TIME", "Of each trial (default: 1s)"},
    {"confirm", "TIME", "Of the trial that confirms a throughput; 0 for none (default: 60s)"},
    {"ramp", "TIME", "Raise the load over this time before each trial (default: 0)"},
    {"drain", "TIME", "The silence after which a packet is lost (default: 2s)"},
    {"repeat", "N", "Measure each figure N times, and give the spread (default: 1)"},
    {"load", "LIST", "Rates for latency; % is of the no-drop rate (default: 50%,100%)"},
    {"max-rate", "RATE", "The most to offer; % is of the line rate (default: 100%)"},
    {"min-rate", "RATE", "Where the search for throughput gives up (default: 1kfps)"},
    {"line-rate", "RATE", "In bits (default: the ports' speed, or 100Gbps)"},
    {"partial-loss", "PERCENT", "What the partial-drop rate may lose (default: 0.5%)"},
    {"resolution", "PERCENT", "Of the searches (default: 0.5%)"},
    {"step", "PERCENT", "Between the loads of the loss test (default: 10%)"},
    {"burst", "N", "The longest burst to try, in frames (default: 1000000)"},
    {"tx", "DEVICE", "The port that sends: an interface, a PCI address or a DPDK vdev"},
    {"rx", "DEVICE", "The port that receives, which may be the same"},
    {"driver", "NAME", "auto, af_packet, af_xdp or pci"},
    {"scid", "N", "The packets' source component ID"},
    {"dcid", "N", "Their destination, which the device must route to --rx"},
    {"destinations", "N", "Use N destination IDs, from --dcid upward (default: 1)"},
    {"akey", "N", "Their Access Key (default: 0)"},
    {"hops", "N", "By how much the deadline must fall (default: any, or not at all)"},
    {"ethertype", "N", "For raw Ethernet (default: 0x88b5)"},
    {"vlan", "N", "Tag the frames"},
    {"tx-mac", "MAC", "The source of the test frames (default: the port's own)"},
    {"rx-mac", "MAC", "The source of the learning frames (default: the port's own)"},
    {"tx-peer-mac", "MAC", "Where test frames go (default: to the receiving port)"},
    {"rx-peer-mac", "MAC", "Where learning frames go (default: to the sending port)"},
    {"tx-address", "IPV4", "The sending port's address, which selects UDP"},
    {"rx-address", "IPV4", "The receiving port's address"},
    {"tx-peer", "IPV4", "Where test datagrams go (default: to the receiving port)"},
    {"rx-peer", "IPV4", "Where learning datagrams go (default: to the sending port)"},
    {"udp-port", "N", "Their port (default: 28789)"},
    {"timeout", "TIME", "For the links, and for a first packet to cross (default: 10s)"},
    ZF_BENCH_COMMON_OPTIONS,
    {NULL},
};

const struct zf_command zf_bench_rfc2544_command = {
    .name = "bench rfc2544",
    .rest = "EAL OPTIONS",
    .summary = "Test a device's throughput, latency, loss and bursts",
    .description =
        "Runs the four tests of RFC 2544 on the device between --tx and --rx, or without\n"
        "them on a switch in memory. It sends as fast as the port allows, so use a lab\n"
        "network. A RATE is 500kfps (frames), 2Mpps (packets), 10Gbps (on the line) or\n"
        "50%. The default sizes are those of the RFC, from 64 to 1518.",
    .examples = "zfab bench rfc2544 --size 64 --confirm 5s\n"
                "zfab bench rfc2544 --tx eth1 --rx eth2 --scid 100 --dcid 200 -o a.json -o a.svg\n"
                "zfab bench rfc2544 --test latency --load 1Mpps --size imix --repeat 5 --csv",
    .options = options,
    .run = run_rfc2544,
};
