#include "tests/unit/time/net.h"

#include "base/random.h"
#include "tests/support/unit.h"

/* True time is the test's clock plus this, so that picoseconds have wrapped many times. */
#define EPOCH (INT64_C(1800000000) * (int64_t)ZF_SECOND)

enum {
    FLIGHTS_MAX = 256,
    LEAST_TURNAROUND = 5000,
};

struct net net;

/* A packet on its way, or the stamp of its departure. */
static struct flight {
    uint64_t due;
    int to, iface;
    bool is_report;
    struct zf_stamp stamp;
    struct zf_time_packet packet;
} flights[FLIGHTS_MAX];
static unsigned flight_count;

static uint64_t below(uint64_t limit)
{
    return zf_random_below(&net.random, limit);
}

static int index_of(const struct net_clock *clock)
{
    return (int)(clock - net.clocks);
}

struct net_link *net_link(int a, int b)
{
    return &net.links[ZF_MIN(a, b)][ZF_MAX(a, b)];
}

static void launch(struct flight flight)
{
    if (flight_count == FLIGHTS_MAX)
        ck_abort_msg("the clocks flood their links");
    flights[flight_count++] = flight;
}

static bool passes(void *context, unsigned iface, ZF_UNUSED unsigned role)
{
    return !net_link(index_of(context), (int)iface)->down;
}

static struct zf_time_packet through_codec(const struct zf_time_packet *packet)
{
    uint8_t bytes[ZF_PACKET_MAX];
    struct zf_time_packet parsed;

    if (!zf_time_packet_parse(bytes, zf_time_packet_build(bytes, packet), &parsed))
        ck_abort_msg("a packet does not parse");
    return parsed;
}

static void send_packet(void *context, unsigned iface, struct zf_time_packet *packet)
{
    struct net_clock *clock = context;
    int from = index_of(clock);
    int to = (int)iface;
    const struct net_link *link = net_link(from, to);
    uint64_t left = net.now + LEAST_TURNAROUND + below(net.slowest_turnaround);
    uint64_t came = left + link->delay + below(link->jitter);

    packet->header.scid = from + 1;
    clock->last_sent = through_codec(packet);
    if (below(100) >= link->missing_stamps)
        launch((struct flight){left, from, to, true, {left, ZF_STAMP_SOFTWARE}, clock->last_sent});
    if (link->mute || below(100) < link->loss)
        return;
    if (to > from && below(100) < link->queue_chance)
        came += below(link->queue);
    for (unsigned copies = 1 + (below(100) < link->duplicates); copies; copies--) {
        struct zf_stamp stamp = {came, below(100) < link->missing_stamps ? ZF_STAMP_NONE
                                                                         : ZF_STAMP_SOFTWARE};

        launch((struct flight){came + LEAST_TURNAROUND, to, from, false, stamp, clock->last_sent});
        came += 1 + below(ZF_MILLISECOND);
    }
}

static bool read_source(void *context, uint64_t now, struct zf_source_reading *reading)
{
    const struct net_clock *clock = context;

    *reading = (struct zf_source_reading){now, zf_picos_of(EPOCH + now + clock->source_ahead)};
    return !clock->source_fails;
}

static void announce(void *context, enum zf_time_news news)
{
    ((struct net_clock *)context)->news[news]++;
}

static void sampled(ZF_UNUSED void *context, ZF_UNUSED const struct zf_time_sample *sample)
{
}

static const struct zf_keeper_hooks hooks = {passes, send_packet, read_source, announce, sampled};

void net_stop(void)
{
    for (int i = 0; i < net.count; i++)
        zf_keeper_destroy(net.clocks[i].keeper);
    net.count = 0;
}

void net_start(uint64_t seed, struct net_link link)
{
    net_stop();
    net = (struct net){ZF_SECOND, seed, {false, 1}, ZF_PT_DEFAULT_PERIOD, 200000};
    flight_count = 0;
    for (int a = 0; a < NET_CLOCKS; a++)
        for (int b = 0; b < NET_CLOCKS; b++)
            net.links[a][b] = link;
}

static struct zf_time_path path_to(int clock)
{
    return clock == NOBODY ? (struct zf_time_path){ZF_PT_NO_IFACE}
                           : (struct zf_time_path){clock, clock + 1};
}

struct net_clock *net_add(int responder, int alternate, bool is_grandmaster)
{
    struct net_clock *clock = &net.clocks[net.count];
    int64_t sign = net.count % 2 ? 1 : -1;

    clock->oscillator = (struct zf_oscillator){
        net.now, zf_picos_of(EPOCH + (int64_t)net.now + sign * (int64_t)ZF_SECOND),
        (double)sign * 100e-6};
    clock->settings = (struct zf_time_settings){
        .requests = responder != NOBODY,
        .responds = true,
        .is_grandmaster = is_grandmaster,
        .domain = {NET_DOMAIN},
        .paths = {path_to(responder), path_to(alternate)},
        .granularity = net.granularity,
        .period = net.period,
    };
    clock->keeper = zf_keeper_create(&clock->oscillator, &hooks, clock, below(UINT64_MAX));
    net_configure(net.count++);
    return clock;
}

void net_add_chain(int hops)
{
    for (int i = 0; i <= hops; i++)
        net_add(i - 1, NOBODY, i == 0);
}

static void before_call(struct net_clock *clock)
{
    zf_picos time = zf_keeper_time(clock->keeper, net.now);

    if (clock->is_set && time < clock->last_time)
        ck_abort_msg("clock %d ran backwards", index_of(clock));
    clock->last_time = time;
}

static void after_call(struct net_clock *clock)
{
    bool was_set = clock->is_set;
    zf_picos time = zf_keeper_time(clock->keeper, net.now);

    clock->is_set = zf_keeper_status(clock->keeper).state != ZF_TIME_UNLOCKED;
    if (was_set && zf_time_settings_run(&clock->settings) && time != clock->last_time)
        ck_abort_msg("clock %d jumped", index_of(clock));
    clock->last_time = time;
}

void net_configure(int clock)
{
    before_call(&net.clocks[clock]);
    zf_keeper_configure(net.clocks[clock].keeper, &net.clocks[clock].settings, net.now);
    after_call(&net.clocks[clock]);
}

static void land(struct flight *slot)
{
    struct flight flight = *slot;
    struct net_clock *clock = &net.clocks[flight.to];
    const struct zf_time_packet *packet = &flight.packet;

    *slot = flights[--flight_count];
    if (flight.to >= net.count)
        return;
    before_call(clock);
    if (flight.is_report)
        zf_keeper_departed(clock->keeper, flight.iface, packet->header.opcode, packet->header.tag,
                           flight.stamp);
    else if (zf_keeper_wants(clock->keeper, flight.iface, packet))
        clock->drops[zf_keeper_receive(clock->keeper, flight.iface, packet, flight.stamp,
                                       net.now)]++;
    else
        clock->drops[ZF_DROP_WRONG_TIME_DOMAIN]++;
    after_call(clock);
}

/* Does the next thing that is due by `end`, if there is one. */
static bool step(uint64_t end)
{
    struct flight *flight = NULL;
    struct net_clock *clock = NULL;
    uint64_t due = end;

    for (int i = 0; i < net.count; i++)
        if (zf_keeper_due(net.clocks[i].keeper) < due) {
            clock = &net.clocks[i];
            due = zf_keeper_due(clock->keeper);
        }
    for (unsigned i = 0; i < flight_count; i++)
        if (flights[i].due < due) {
            flight = &flights[i];
            due = flight->due;
        }
    net.now = ZF_MAX(net.now, due);
    if (flight) {
        land(flight);
    } else if (clock) {
        before_call(clock);
        zf_keeper_run(clock->keeper, net.now);
        after_call(clock);
    }
    return flight || clock;
}

void net_run(uint64_t span)
{
    for (uint64_t end = net.now + span; step(end);)
        continue;
}

void net_await_lock(uint64_t limit)
{
    uint64_t end = net.now + limit;

    for (int i = 0; i < net.count; i++)
        for (; net_status(i).state != ZF_TIME_LOCKED; net_run(10 * ZF_MILLISECOND))
            if (net.now > end)
                ck_abort_msg("clock %d is %s", i, zf_time_state_name(net_status(i).state));
}

struct zf_time_status net_status(int clock)
{
    return zf_keeper_status(net.clocks[clock].keeper);
}

double net_error(int clock)
{
    return zf_picos_to_ns(zf_keeper_time(net.clocks[clock].keeper, net.now) -
                          zf_picos_of(EPOCH + net.now));
}

double net_worst_error(int first, int64_t ahead, uint64_t span)
{
    double worst = 0;

    for (uint64_t end = net.now + span; net.now < end; net_run(37 * ZF_MILLISECOND))
        for (int i = first; i < net.count; i++)
            worst = fmax(worst, fabs(net_error(i) - (double)ahead));
    return worst;
}
