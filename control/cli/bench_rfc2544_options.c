/* The options of `zfab bench rfc2544` that say what is measured. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "control/cli/bench.h"

#define RATE_MAX 1e13

static const struct zf_rfc2544_plan defaults = {
    .min_rate = {ZF_RATE_FRAMES, 1000},
    .max_rate = {ZF_RATE_SHARE, 1},
    .duration = ZF_SECOND,
    .drain = 2 * ZF_SECOND,
    .confirm = 60 * ZF_SECOND,
    .partial_loss = 0.005,
    .resolution = 0.005,
    .loss_step = 0.1,
    .burst_max = 1000000,
};

static const uint16_t rfc_sizes[] = {64, 128, 256, 512, 1024, 1280, 1518};

static bool add_test(void *context, const char *name, struct zf_error *error)
{
    struct zf_rfc2544_plan *plan = context;
    struct zf_nearest nearest = {.wrong = name};

    for (unsigned test = 0; test < ZF_TESTS; test++) {
        if (strcmp(name, zf_test_names[test]) == 0) {
            plan->tests[test] = true;
            return true;
        }
        zf_nearest_offer(&nearest, zf_test_names[test]);
    }
    zf_error_set(error, "the tests are throughput, latency, loss and back-to-back, not '%s'", name);
    zf_nearest_suggest(&nearest, error);
    return false;
}

static unsigned link_overhead(const struct zf_framing *framing)
{
    return ZF_ETHERNET_SIZE + (framing->vlan ? ZF_VLAN_SIZE : 0) + ZF_FCS_SIZE;
}

static bool check_size(const struct zf_rfc2544_call *call, uint64_t size, struct zf_error *error)
{
    const struct zf_framing *framing = &call->plan.framing;
    unsigned least = zf_flow_frame_min(framing);
    unsigned most = call->cabling.tx.name ? ZF_MTU_MAX + link_overhead(framing) : ZF_FLOW_FRAME_MAX;

    return (size >= least && size <= most) ||
           zf_fail(error, "frames%s are from %u to %u bytes with their FCS, not %" PRIu64,
                   framing->udp ? " over UDP" : "", least, most, size);
}

static bool add_mix(struct zf_rfc2544_call *call, const struct zf_mix *mix, struct zf_error *error)
{
    if (call->plan.mix_count == ZF_SIZES_MAX)
        return zf_fail(error, "give at most %d sizes", ZF_SIZES_MAX);
    call->plan.mixes[call->plan.mix_count++] = *mix;
    return true;
}

/* SIZExWEIGHT, or SIZE alone for a weight of 1. `room` is what is left of the weights' sum. */
static bool add_part(const struct zf_rfc2544_call *call, char *text, struct zf_mix *mix,
                     uint64_t *room, struct zf_error *error)
{
    uint64_t size = 0;
    uint64_t weight = 1;

    if (!zf_parse_size(strsep(&text, "x"), &size, error) ||
        (text && !zf_parse_number(text, &weight, error)) || !check_size(call, size, error))
        return false;
    if (mix->count == ZF_MIX_PARTS || !weight || weight > *room)
        return zf_fail(error,
                       "a mix, such as 64x3+308x1, has at most %d sizes, whose weights are at "
                       "least 1 and add up to at most %d",
                       ZF_MIX_PARTS, ZF_MIX_FRAMES);
    *room -= weight;
    mix->parts[mix->count++] = (struct zf_mix_part){size, weight};
    return true;
}

static bool parse_mix(const struct zf_rfc2544_call *call, const char *text, struct zf_mix *mix,
                      struct zf_error *error)
{
    char *copy = zf_strdup(text);
    uint64_t room = ZF_MIX_FRAMES;
    bool parsed = true;

    for (char *rest = copy; parsed && rest;)
        parsed = add_part(call, strsep(&rest, "+"), mix, &room, error);
    free(copy);
    return parsed;
}

static bool add_sizes(void *context, const char *text, struct zf_error *error)
{
    struct zf_rfc2544_call *call = context;
    struct zf_sizes sizes = {0};
    struct zf_mix mix = {0};

    if (strcasecmp(text, "imix") == 0) {
        mix = zf_imix;
        mix.parts[0].size = zf_flow_frame_min(&call->plan.framing);
        return add_mix(call, &mix, error);
    }
    if (strchr(text, '+'))
        return parse_mix(call, text, &mix, error) && add_mix(call, &mix, error);
    if (!zf_sizes_add(&sizes, text, error))
        return false;
    for (size_t i = 0; i < sizes.count; i++) {
        mix = zf_mix_of_one(sizes.values[i]);
        if (!check_size(call, sizes.values[i], error) || !add_mix(call, &mix, error))
            return false;
    }
    return true;
}

static bool read_sizes(const struct zf_invocation *invocation, struct zf_rfc2544_call *call,
                       struct zf_error *error)
{
    struct zf_rfc2544_plan *plan = &call->plan;

    if (!zf_option_list(invocation, "size", add_sizes, call, error))
        return false;
    for (size_t i = 0; !zf_option_value(invocation, "size") && i < ZF_COUNT(rfc_sizes); i++)
        plan->mixes[plan->mix_count++] =
            zf_mix_of_one(ZF_MAX(rfc_sizes[i], zf_flow_frame_min(&plan->framing)));
    for (const struct zf_mix *mix = plan->mixes; mix < plan->mixes + plan->mix_count; mix++) {
        for (unsigned i = 0; i < mix->count; i++)
            call->cabling.mtu =
                ZF_MAX(call->cabling.mtu, mix->parts[i].size - link_overhead(&plan->framing));
    }
    return true;
}

/* A count a second is spelt as a bit rate is, but for the first letter of its unit. */
static bool parse_rate(const char *text, struct zf_rate *rate, struct zf_error *error)
{
    char *copy = zf_strdup(text);
    size_t length = strlen(copy);
    char *unit = copy + (length > 3 ? length - 3 : 0);
    uint64_t count = 0;

    rate->unit = strchr(copy, '%')              ? ZF_RATE_SHARE
                 : strcasecmp(unit, "fps") == 0 ? ZF_RATE_FRAMES
                 : strcasecmp(unit, "pps") == 0 ? ZF_RATE_PACKETS
                                                : ZF_RATE_BITS;
    if (rate->unit == ZF_RATE_FRAMES || rate->unit == ZF_RATE_PACKETS)
        *unit = 'b';

    bool parsed = rate->unit == ZF_RATE_SHARE ? zf_parse_percent(copy, &rate->value, error)
                                              : zf_parse_rate(copy, &count, error);
    if (rate->unit != ZF_RATE_SHARE)
        rate->value = (double)count;
    free(copy);
    return (parsed && rate->value > 0 && rate->value <= RATE_MAX) ||
           zf_fail(error, "'%.60s' is not a rate such as 500kfps, 2Mpps, 10Gbps or 50%%", text);
}

static bool add_load(void *context, const char *text, struct zf_error *error)
{
    struct zf_rfc2544_plan *plan = context;

    if (plan->load_count == ZF_LOADS_MAX)
        return zf_fail(error, "give at most %d loads", ZF_LOADS_MAX);
    return parse_rate(text, &plan->loads[plan->load_count++], error);
}

static bool read_rate(const struct zf_invocation *invocation, const char *name,
                      struct zf_rate *rate, struct zf_error *error)
{
    const char *text = zf_option_value(invocation, name);

    if (!text || parse_rate(text, rate, error))
        return true;
    zf_error_prefix(error, "--%s", name);
    return false;
}

static bool read_rates(const struct zf_invocation *invocation, struct zf_rfc2544_plan *plan,
                       struct zf_error *error)
{
    struct zf_rate line = {ZF_RATE_BITS};

    if (!read_rate(invocation, "line-rate", &line, error) ||
        !read_rate(invocation, "min-rate", &plan->min_rate, error) ||
        !read_rate(invocation, "max-rate", &plan->max_rate, error) ||
        !zf_option_list(invocation, "load", add_load, plan, error))
        return false;
    if (line.unit != ZF_RATE_BITS)
        return zf_fail(error, "--line-rate must be in bits a second, as in 25Gbps");
    if (zf_option_value(invocation, "min-rate") && plan->min_rate.unit == plan->max_rate.unit &&
        plan->min_rate.value > plan->max_rate.value)
        return zf_fail(error, "--min-rate must not be above --max-rate");
    plan->line_rate = (uint64_t)line.value;
    return true;
}

static bool read_share(const struct zf_invocation *invocation, const char *name, double least,
                       double *share, struct zf_error *error)
{
    const char *text = zf_option_value(invocation, name);

    return !text || (zf_parse_percent(text, share, error) && *share >= least && *share <= 0.5) ||
           zf_fail(error, "--%s must be from %g%% to 50%%, not '%s'", name, least * 100, text);
}

static bool read_tests(const struct zf_invocation *invocation, struct zf_rfc2544_plan *plan,
                       struct zf_error *error)
{
    for (unsigned test = 0; test < ZF_TESTS; test++)
        plan->tests[test] = !zf_option_value(invocation, "test");
    if (!zf_option_list(invocation, "test", add_test, plan, error))
        return false;
    if (!plan->tests[ZF_TEST_LATENCY])
        return !plan->load_count ||
               zf_fail(error, "--load is for the latency test; --max-rate bounds the others");
    if (!plan->load_count) {
        plan->loads[plan->load_count++] = (struct zf_rate){ZF_RATE_SHARE, 0.5};
        plan->loads[plan->load_count++] = (struct zf_rate){ZF_RATE_SHARE, 1};
    }
    for (size_t i = 0; i < plan->load_count; i++)
        plan->tests[ZF_TEST_THROUGHPUT] |= plan->loads[i].unit == ZF_RATE_SHARE;
    return true;
}

static bool read_method(const struct zf_invocation *invocation, struct zf_rfc2544_plan *plan,
                        struct zf_error *error)
{
    uint64_t repeats = 1;
    bool read = zf_option_time(invocation, "duration", ZF_MILLISECOND, &plan->duration, error) &&
                zf_option_time(invocation, "confirm", 0, &plan->confirm, error) &&
                zf_option_time(invocation, "ramp", 0, &plan->ramp, error) &&
                zf_option_time(invocation, "drain", ZF_MILLISECOND, &plan->drain, error) &&
                read_share(invocation, "partial-loss", 0, &plan->partial_loss, error) &&
                read_share(invocation, "resolution", 0.0001, &plan->resolution, error) &&
                read_share(invocation, "step", 0.01, &plan->loss_step, error) &&
                zf_option_number(invocation, "burst", 1, UINT32_MAX, &plan->burst_max, error) &&
                zf_option_number(invocation, "repeat", 1, ZF_REPEATS_MAX, &repeats, error);

    plan->repeats = repeats;
    return read;
}

bool zf_rfc2544_read_call(const struct zf_invocation *invocation, struct zf_rfc2544_call *call,
                          struct zf_error *error)
{
    struct zf_bench_cabling *cabling = &call->cabling;

    *call = (struct zf_rfc2544_call){.plan = defaults, .cabling.patience = 10 * ZF_SECOND};
    if (!zf_bench_read_options(invocation, &call->options, error) ||
        !zf_rfc2544_read_cabling(invocation, call, error) ||
        !zf_option_time(invocation, "timeout", ZF_MILLISECOND, &cabling->patience, error) ||
        !read_method(invocation, &call->plan, error))
        return false;
    cabling->flow.more_scids = call->options.more_flows;
    call->plan.framing = cabling->flow.framing;
    call->options.duration = call->plan.duration;
    return read_sizes(invocation, call, error) && read_rates(invocation, &call->plan, error) &&
           read_tests(invocation, &call->plan, error);
}
