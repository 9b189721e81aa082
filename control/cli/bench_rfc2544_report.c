/* The JSON of `zfab bench rfc2544`. */
#include <stdlib.h>

#include "base/alloc.h"
#include "control/cli/bench.h"

const struct zf_mix zf_imix = {3, {{64, 7}, {594, 4}, {1518, 1}}};

static const char *const limit_names[] = {
    [ZF_LIMITED_BY_NOTHING] = "none",       [ZF_LIMITED_BY_DEVICE] = "device",
    [ZF_LIMITED_BY_PORT] = "back-pressure", [ZF_LIMITED_BY_GENERATOR] = "generator",
    [ZF_LIMITED_BY_MAXIMUM] = "maximum",    [ZF_LIMITED_BY_STOP] = "interrupted",
};

struct zf_mix_text zf_mix_text(const struct zf_mix *mix)
{
    struct zf_mix_text out = {"imix"};
    size_t used = 0;

    if (memcmp(mix, &zf_imix, sizeof(*mix)) == 0)
        return out;
    for (unsigned i = 0; i < mix->count; i++) {
        used += snprintf(out.text + used, sizeof(out.text) - used, i ? "+%u" : "%u",
                         mix->parts[i].size);
        if (mix->count > 1)
            used += snprintf(out.text + used, sizeof(out.text) - used, "x%u", mix->parts[i].weight);
    }
    return out;
}

/* The rates of `share` of what the trial sent. */
static json_t *describe_rates(const struct zf_trial *trial, double share)
{
    return json_pack("{s:f, s:f, s:f}", "fps", share * zf_trial_rate(trial, trial->frames), "mpps",
                     share * zf_trial_rate(trial, trial->tally.sent) / 1e6, "gbps",
                     share * zf_trial_rate(trial, trial->bytes) * 8 / 1e9);
}

static void put_counts(json_t *row, const struct zf_trial *trial)
{
    zf_put_count(row, "frames", trial->frames);
    zf_put_count(row, "sent", trial->tally.sent);
    zf_put_count(row, "verified", trial->tally.verified);
    zf_put_count(row, "lost", zf_trial_lost(trial));
    zf_put_real(row, "loss_percent", 100 * zf_trial_loss(trial));
    zf_put_count(row, "wrong", trial->tally.wrong);
    zf_put_count(row, "duplicated", trial->tally.duplicated);
    zf_put_count(row, "reordered", trial->tally.reordered);
    zf_put_count(row, "foreign", trial->tally.foreign);
    zf_put_count(row, "rx_overflows", trial->rx_overflows);
    zf_put_count(row, "tx_errors", trial->tx_errors);
}

static json_t *describe_trial(const struct zf_trial *trial)
{
    const struct zf_trial_request *request = &trial->request;
    double size = zf_mix_mean_size(&request->mix);
    double carried = 1 - zf_trial_loss(trial);
    json_t *row = json_pack("{s:s, s:s, s:o}", "test", zf_test_names[request->test], "mix",
                            zf_mix_text(&request->mix).text, "size",
                            request->mix.count > 1 ? json_real(size)
                                                   : json_integer(request->mix.parts[0].size));

    zf_put_count(row, "intended_fps", request->rate);
    json_object_set_new(row, "offered", describe_rates(trial, 1));
    json_object_set_new(row, "achieved", describe_rates(trial, carried));
    zf_put_line_shares(row, carried * zf_trial_rate(trial, trial->frames),
                       trial->frames ? (double)trial->bytes / (double)trial->frames : size);
    zf_put_text(row, "shortfall", limit_names[zf_trial_shortfall(trial)]);
    zf_put_count(row, "duration_ns", request->duration);
    zf_put_count(row, "time_ns", trial->time);
    zf_put_count(row, "preempted_ns", trial->preempted);
    put_counts(row, trial);
    if (request->test == ZF_TEST_LATENCY)
        zf_put_latency(row, &trial->latency);
    return row;
}

static json_t *describe_spread(const struct zf_rfc2544_outcome *outcome)
{
    static const char *const figures[ZF_TESTS] = {"offered.fps", "latency_ns.p99", "loss_percent",
                                                  "frames"};
    const struct zf_spread *spread = &outcome->spread;
    enum zf_test test = outcome->trial.request.test;
    double scale = test == ZF_TEST_LOSS ? 100 : 1;

    return json_pack("{s:s, s:i, s:f, s:f, s:f, s:f}", "of", figures[test], "runs",
                     (int)spread->runs, "min", spread->min * scale, "median",
                     spread->median * scale, "max", spread->max * scale, "stdev",
                     spread->deviation * scale);
}

static json_t *describe_outcome(const struct zf_rfc2544_outcome *outcome)
{
    static const char *const figures[] = {"offered", "achieved", "line_percent", "frames"};
    json_t *row = describe_trial(&outcome->trial);

    if (outcome->trial.request.test == ZF_TEST_THROUGHPUT) {
        zf_put_text(row, "goal", outcome->partial ? "partial-drop" : "no-drop");
        json_object_set_new(row, "confirmed", json_boolean(outcome->confirmed));
    }
    json_object_set_new(row, "found", json_boolean(outcome->found));
    /* The rates of a trial that failed must not pass for what was sought. */
    for (size_t i = 0; !outcome->found && i < ZF_COUNT(figures); i++)
        json_object_del(row, figures[i]);
    zf_put_text(row, "limit", limit_names[outcome->limit]);
    json_object_set_new(row, "spread", describe_spread(outcome));
    return row;
}

/* Without a virtual device's arguments, which may hold a secret. */
static void put_port(json_t *object, const char *key, const char *name)
{
    char *bare = zf_format("%.*s", (int)strcspn(name, ","), name);

    zf_put_text(object, key, bare);
    free(bare);
}

static json_t *describe_device(const struct zf_bench_cabling *cabling)
{
    const struct zf_flow_config *flow = &cabling->flow;
    json_t *device = json_object();

    put_port(device, "tx", cabling->tx.name);
    put_port(device, "rx", cabling->rx.name);
    zf_put_count(device, "scid", flow->scid);
    zf_put_count(device, "dcid", flow->dcid);
    zf_put_count(device, "destinations", flow->more_dcids + 1);
    zf_put_count(device, "akey", flow->akey);
    json_object_set_new(device, "hops", flow->any_hops ? json_null() : json_integer(flow->hops));
    zf_put_count(device, "vlan", flow->framing.vlan);
    if (flow->framing.udp)
        zf_put_count(device, "udp_port", flow->framing.udp_port);
    else
        zf_put_count(device, "ethertype", flow->framing.ethertype);
    return device;
}

void zf_rfc2544_fill_report(json_t *report, const struct zf_rfc2544_call *call,
                            const struct zf_rfc2544 *tests)
{
    const struct zf_rfc2544_plan *plan = &call->plan;
    json_t *results = json_incref(zf_get(report, "results"));
    json_t *trials = json_array();

    /* The long arrays go last. */
    json_object_del(report, "results");
    zf_put_count(report, "confirm_ns", plan->confirm);
    zf_put_count(report, "ramp_ns", plan->ramp);
    zf_put_count(report, "drain_ns", plan->drain);
    zf_put_count(report, "line_rate_bps", plan->line_rate);
    zf_put_real(report, "partial_loss_percent", 100 * plan->partial_loss);
    zf_put_real(report, "resolution_percent", 100 * plan->resolution);
    zf_put_count(report, "repeats", plan->repeats);
    json_object_set_new(report, "device",
                        call->cabling.tx.name ? describe_device(&call->cabling) : json_null());
    for (size_t i = 0; i < tests->outcome_count; i++)
        json_array_append_new(results, describe_outcome(&tests->outcomes[i]));
    for (size_t i = 0; i < tests->trial_count; i++)
        json_array_append_new(trials, describe_trial(&tests->trials[i]));
    json_object_set_new(report, "results", results);
    json_object_set_new(report, "trials", trials);
}
