#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/layout/values.h"
#include "control/time/keeper_private.h"

/* A clock that has yet to settle asks more often than PTRT says. */
#define HASTY_PERIOD (16 * ZF_MILLISECOND)
#define SEARCH_PERIOD (48 * ZF_MILLISECOND)
#define SEARCH_TIME (10 * ZF_SECOND)

/* A clock is locked within this of its estimate, plus so many deviations of a sample. */
#define LOCK_NS 1000.0
#define LOCK_DEVIATIONS 6.0

enum {
    CALM_SAMPLES = 24, /* each so many lengthen the period by HASTY_PERIOD */
    SPARE_PERIODS = 4, /* between the requests to a responder that it does not follow */
};

static struct zf_time_reckoning reckoning_of(const struct zf_keeper *keeper)
{
    return (struct zf_time_reckoning){keeper->oscillator, &keeper->filter};
}

static void restart_requester(struct zf_keeper *keeper, enum zf_time_feed feed)
{
    keeper->requesters[feed] =
        (struct zf_requester){.current.tag = zf_random_below(&keeper->random, ZF_TAG_COUNT)};
}

static void forget_time(struct zf_keeper *keeper, uint64_t now)
{
    keeper->filter = (struct zf_filter){0};
    keeper->servo = (struct zf_servo){0};
    keeper->state = ZF_TIME_UNLOCKED;
    keeper->distance = ZF_DISTANCE_NONE;
    keeper->fell_back = false;
    keeper->polled_at = now;
    zf_keeper_lose_feed(keeper, now);
}

struct zf_keeper *zf_keeper_create(const struct zf_oscillator *oscillator,
                                   const struct zf_keeper_hooks *hooks, void *context,
                                   uint64_t seed)
{
    struct zf_keeper *keeper = zf_alloc(1, sizeof(*keeper));

    *keeper = (struct zf_keeper){oscillator, hooks, context, seed};
    for (enum zf_time_feed feed = 0; feed < ZF_TIME_PATHS; feed++)
        keeper->settings.paths[feed].iface = ZF_PT_NO_IFACE;
    return keeper;
}

void zf_keeper_destroy(struct zf_keeper *keeper)
{
    if (keeper)
        free(keeper->responders);
    free(keeper);
}

void zf_keeper_configure(struct zf_keeper *keeper, const struct zf_time_settings *settings,
                         uint64_t now)
{
    bool same_domain = zf_time_domain_equal(settings->domain, keeper->settings.domain);

    if (!zf_time_settings_run(settings) || !zf_time_settings_run(&keeper->settings))
        forget_time(keeper, now);
    for (enum zf_time_feed feed = 0; feed < ZF_TIME_PATHS; feed++)
        if (!same_domain ||
            !zf_time_path_equal(settings->paths[feed], keeper->settings.paths[feed]))
            restart_requester(keeper, feed);
    keeper->settings = *settings;
    zf_keeper_choose(keeper, now);
}

const struct zf_time_settings *zf_keeper_settings(const struct zf_keeper *keeper)
{
    return &keeper->settings;
}

zf_picos zf_keeper_time(const struct zf_keeper *keeper, uint64_t host)
{
    return zf_servo_read(&keeper->servo, zf_oscillator_read(keeper->oscillator, host));
}

/* Samples */

static unsigned feed_iface(const struct zf_keeper *keeper)
{
    return keeper->feed < ZF_TIME_PATHS ? keeper->settings.paths[keeper->feed].iface
                                        : ZF_PT_NO_IFACE;
}

static const struct zf_delays *feed_delays(const struct zf_keeper *keeper)
{
    return keeper->feed < ZF_TIME_PATHS ? &keeper->requesters[keeper->feed].delays
                                        : &keeper->source_delays;
}

static bool is_falling_back(const struct zf_keeper *keeper)
{
    const struct zf_time_settings *settings = &keeper->settings;

    return keeper->distance >= ZF_DISTANCE_ALTERNATE ||
           (keeper->feed < ZF_TIME_PATHS && keeper->feed != settings->preferred);
}

static void steer(struct zf_keeper *keeper, uint64_t now)
{
    double near = LOCK_NS + LOCK_DEVIATIONS * sqrt(keeper->filter.scatter);
    enum zf_time_state former = keeper->state;

    zf_servo_steer(&keeper->servo, &keeper->filter, zf_oscillator_read(keeper->oscillator, now));
    keeper->fed = true;
    keeper->state = fabs(keeper->servo.correction) <= near ? ZF_TIME_LOCKED : ZF_TIME_SLEWING;
    if (is_falling_back(keeper) != keeper->fell_back) {
        keeper->fell_back = !keeper->fell_back;
        keeper->hooks->announce(keeper->context,
                                keeper->fell_back ? ZF_TIME_NEWS_FAILOVER : ZF_TIME_NEWS_RESTORED);
    }
    if (keeper->state == ZF_TIME_LOCKED && former != ZF_TIME_LOCKED)
        keeper->hooks->announce(keeper->context, ZF_TIME_NEWS_LOCKED);
}

static void take_yield(struct zf_keeper *keeper, enum zf_time_feed feed,
                       const struct zf_time_yield *yield, uint64_t now)
{
    if (feed != keeper->feed || yield->kind == ZF_YIELD_NOTHING)
        return;
    if (yield->kind == ZF_YIELD_UNSTAMPED) {
        keeper->counts.unstamped++;
        return;
    }

    zf_picos clock = zf_servo_read(&keeper->servo, yield->point.local);
    struct zf_time_sample sample = {
        .host = yield->host,
        .clock = zf_keeper_time(keeper, yield->host),
        .offset = zf_picos_to_ns(clock - yield->point.master),
        .delay = yield->point.delay,
        .iface = feed_iface(keeper),
        .stamps = yield->stamps,
        .verdict = zf_filter_add(&keeper->filter, &yield->point, feed_delays(keeper)),
    };
    bool used = sample.verdict == ZF_TIME_USED;

    keeper->counts.used += used;
    keeper->counts.rejected += !used;
    keeper->hooks->sampled(keeper->context, &sample);
    if (used && zf_filter_is_ready(&keeper->filter)) {
        keeper->last_used = sample;
        if (!zf_servo_is_set(&keeper->servo))
            keeper->last_used.offset = zf_picos_to_ns(
                zf_filter_read(&keeper->filter, yield->point.local) - yield->point.master);
        steer(keeper, now);
    }
}

/* Timers */

static uint64_t period_of(const struct zf_keeper *keeper, enum zf_time_feed feed, uint64_t since)
{
    uint64_t period = keeper->settings.period;
    uint64_t steps = keeper->filter.outliers ? 1 : 1 + keeper->filter.calm / CALM_SAMPLES;

    if (feed == keeper->feed)
        return ZF_MIN(period, steps * HASTY_PERIOD);
    if (keeper->feed != ZF_FEED_NONE)
        return SPARE_PERIODS * period;
    return since < keeper->lost_at + SEARCH_TIME ? ZF_MIN(period, SEARCH_PERIOD) : period;
}

static uint64_t request_due(const struct zf_keeper *keeper, enum zf_time_feed feed)
{
    const struct zf_requester *requester = &keeper->requesters[feed];
    uint64_t period = period_of(keeper, feed, requester->asked_at);

    if (keeper->settings.paths[feed].iface == ZF_PT_NO_IFACE)
        return ZF_NEVER;
    /* While its interface is closed, `asked_at` is when it last looked. */
    if (!requester->asked && requester->asked_at)
        return requester->asked_at + period;
    return zf_requester_due(requester, period);
}

static uint64_t source_due(const struct zf_keeper *keeper)
{
    if (!keeper->settings.is_grandmaster)
        return ZF_NEVER;
    return keeper->polled_at + period_of(keeper, ZF_FEED_SOURCE, keeper->polled_at);
}

uint64_t zf_keeper_due(const struct zf_keeper *keeper)
{
    uint64_t due = source_due(keeper);

    for (enum zf_time_feed feed = 0; feed < ZF_TIME_PATHS; feed++)
        due = ZF_MIN(due, request_due(keeper, feed));
    return due;
}

static void ask(struct zf_keeper *keeper, enum zf_time_feed feed, uint64_t now)
{
    const struct zf_time_path *path = &keeper->settings.paths[feed];
    struct zf_requester *requester = &keeper->requesters[feed];
    struct zf_time_packet request = {
        .header = {.opcode = ZF_OP_PTREQ,
                   .dcid = path->cid,
                   .dsid = path->sid,
                   .gc = path->has_sid},
        .domain = keeper->settings.domain,
    };

    if (!keeper->hooks->passes(keeper->context, path->iface, ZF_OPCODE_ROLE_REQUESTER)) {
        *requester = (struct zf_requester){.current.tag = requester->current.tag, .asked_at = now};
        return;
    }
    keeper->counts.lost += feed == keeper->feed && !requester->current.answered;

    struct zf_time_yield yield = zf_requester_ask(requester, reckoning_of(keeper), &request, now);
    take_yield(keeper, feed, &yield, now);
    keeper->hooks->send(keeper->context, path->iface, &request);
}

static void poll_source(struct zf_keeper *keeper, uint64_t now)
{
    struct zf_source_reading reading;

    keeper->polled_at = now;
    if (!keeper->hooks->read_source(keeper->context, now, &reading)) {
        keeper->source_failures += keeper->source_failures < UINT32_MAX;
        return;
    }

    struct zf_time_yield yield = {
        ZF_YIELD_SAMPLE,
        {zf_oscillator_read(keeper->oscillator, reading.host),
         reading.time + zf_picos_of(keeper->settings.local_offset), (double)reading.uncertainty},
        reading.host,
    };
    keeper->source_failures = 0;
    zf_delays_add(&keeper->source_delays, yield.point.delay);
    take_yield(keeper, ZF_FEED_SOURCE, &yield, now);
}

void zf_keeper_run(struct zf_keeper *keeper, uint64_t now)
{
    for (enum zf_time_feed feed = 0; feed < ZF_TIME_PATHS; feed++)
        if (request_due(keeper, feed) <= now)
            ask(keeper, feed, now);
    if (source_due(keeper) <= now)
        poll_source(keeper, now);
    zf_keeper_choose(keeper, now);
}

/* Packets */

static enum zf_time_feed feed_at(const struct zf_keeper *keeper, unsigned iface)
{
    for (enum zf_time_feed feed = 0; feed < ZF_TIME_PATHS; feed++)
        if (keeper->settings.paths[feed].iface == iface && iface != ZF_PT_NO_IFACE)
            return feed;
    return ZF_FEED_NONE;
}

bool zf_keeper_wants(const struct zf_keeper *keeper, unsigned iface,
                     const struct zf_time_packet *packet)
{
    if (!zf_time_domain_equal(packet->domain, keeper->settings.domain))
        return false;
    return packet->header.opcode == ZF_OP_PTREQ ? keeper->settings.responds
                                                : feed_at(keeper, iface) != ZF_FEED_NONE;
}

static struct zf_responder *responder_at(struct zf_keeper *keeper, unsigned iface)
{
    while (keeper->responder_count <= iface)
        ZF_APPEND(keeper->responders, keeper->responder_count);
    return &keeper->responders[iface];
}

/* It gives its estimate rather than its clock, so that no follower chases another's slew. */
static enum zf_drop answer(struct zf_keeper *keeper, unsigned iface,
                           const struct zf_time_packet *request, struct zf_stamp stamp)
{
    struct zf_responder *responder = responder_at(keeper, iface);
    bool gives = keeper->fed && iface != feed_iface(keeper);
    struct zf_time_packet response = {zf_header_reply(&request->header), keeper->settings.domain,
                                      .distance = gives ? keeper->distance : ZF_DISTANCE_NONE};

    if (!zf_responder_is_new(responder, request))
        return ZF_DROP_STALE_TIME;
    response.header.opcode = ZF_OP_PTRSP;
    response.header.vc = request->header.vc;
    zf_responder_answer(responder, reckoning_of(keeper), keeper->settings.granularity, request,
                        stamp, &response);
    keeper->counts.served++;
    keeper->hooks->send(keeper->context, iface, &response);
    return ZF_DROP_NONE;
}

static enum zf_drop take_response(struct zf_keeper *keeper, enum zf_time_feed feed,
                                  const struct zf_time_packet *response, struct zf_stamp stamp,
                                  uint64_t now)
{
    const struct zf_time_path *path = &keeper->settings.paths[feed];
    struct zf_requester *requester = &keeper->requesters[feed];

    if (response->header.scid != path->cid || (path->has_sid && response->header.ssid != path->sid))
        return ZF_DROP_WRONG_RESPONDER;
    if (!zf_requester_awaits(requester, response->header.tag)) {
        zf_requester_note_late(requester, response->header.tag, now);
        return ZF_DROP_STALE_TIME;
    }

    struct zf_time_yield yield =
        zf_requester_take(requester, reckoning_of(keeper), response, stamp, now);
    zf_keeper_choose(keeper, now);
    take_yield(keeper, feed, &yield, now);
    return ZF_DROP_NONE;
}

enum zf_drop zf_keeper_receive(struct zf_keeper *keeper, unsigned iface,
                               const struct zf_time_packet *packet, struct zf_stamp stamp,
                               uint64_t now)
{
    bool is_request = packet->header.opcode == ZF_OP_PTREQ;

    if (!keeper->hooks->passes(keeper->context, iface,
                               is_request ? ZF_OPCODE_ROLE_RESPONDER : ZF_OPCODE_ROLE_REQUESTER))
        return ZF_DROP_TIME_DISABLED;
    return is_request ? answer(keeper, iface, packet, stamp)
                      : take_response(keeper, feed_at(keeper, iface), packet, stamp, now);
}

void zf_keeper_departed(struct zf_keeper *keeper, unsigned iface, unsigned opcode, unsigned tag,
                        struct zf_stamp stamp)
{
    enum zf_time_feed feed = feed_at(keeper, iface);

    if (opcode == ZF_OP_PTREQ && feed != ZF_FEED_NONE)
        zf_requester_departed(&keeper->requesters[feed], tag, stamp);
    else if (opcode == ZF_OP_PTRSP && iface < keeper->responder_count)
        zf_responder_departed(&keeper->responders[iface], tag, stamp);
}

/* Status */

struct zf_time_status zf_keeper_status(const struct zf_keeper *keeper)
{
    return (struct zf_time_status){
        .state = keeper->state,
        .feed = keeper->feed,
        .iface = feed_iface(keeper),
        .hops = keeper->distance % ZF_DISTANCE_ALTERNATE,
        .from_alternate = keeper->feed != ZF_FEED_NONE && keeper->distance >= ZF_DISTANCE_ALTERNATE,
        .has_sample = keeper->fed,
        .offset = keeper->last_used.offset,
        .path_delay = feed_delays(keeper)->usual,
        .stamps = keeper->last_used.stamps,
        .frequency = -keeper->servo.rate / (1 + keeper->servo.rate) * 1e9,
        .counts = keeper->counts,
    };
}

const char *zf_keeper_role(const struct zf_keeper *keeper)
{
    const struct zf_time_settings *settings = &keeper->settings;

    if (settings->is_grandmaster && (!settings->requests || keeper->feed == ZF_FEED_SOURCE))
        return "gtc";
    return settings->responds ? "btc" : "stc";
}

const char *zf_time_state_name(enum zf_time_state state)
{
    static const char *const names[] = {"unlocked", "locked", "slewing", "holdover"};

    return names[state];
}
