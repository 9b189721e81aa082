/* Gives each Precision Time structure that is enabled a clock, and runs their timers. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/node/clocks_private.h"
#include "control/space/precision_time.h"
#include "dataplane/device/phc.h"
#include "dataplane/engine/timed.h"

/* On a crowded node timers are gathered at multiples of this, to wake the threads less often. */
#define SLOT (4 * ZF_MILLISECOND)

enum {
    CROWD = 32,
    /* Beyond so many clocks in a slot, leaves ask less often than PTRT allows. */
    LEAVES_IN_A_SLOT = 64,
    SERVERS_IN_A_TURN = 64,
};

uint64_t zf_clocks_now(const struct zf_fabric *fabric)
{
    return fabric->time->read_clock ? fabric->time->read_clock() : fabric->now;
}

void zf_clocks_start(struct zf_fabric *fabric, const struct zf_fabric_config *config)
{
    struct zf_timekeeping *time = zf_alloc(1, sizeof(*time));

    fabric->time = time;
    time->read_clock = config->read_clock;
    time->started_at = fabric->now;
    time->started_offset = zf_host_clock_offset(&time->host);
    time->random = config->epoch;
    zf_clocks_listen(fabric);
}

void zf_clocks_stop(struct zf_fabric *fabric)
{
    zf_engine_listen_timed(fabric->engine, NULL);
    zf_schedule_release(&fabric->time->servers);
    zf_schedule_release(&fabric->time->leaves);
    free(fabric->time);
}

/* The file */

bool zf_clocks_check(const struct zf_topology *topology, uint32_t node, struct zf_error *error)
{
    for (uint32_t i = 0; i < topology->component_count; i++) {
        const struct zf_component_spec *spec = &topology->components[i];

        if (spec->node != node || zf_clock_source(&spec->clock) != ZF_CLOCK_DEVICE)
            continue;

        struct zf_phc *phc = zf_phc_open(spec->clock.source, error);
        if (!phc) {
            zf_error_prefix(error, "the clock of %s", spec->name);
            return false;
        }
        zf_phc_close(phc);
    }
    return true;
}

static void follow_spec(struct zf_clock_set *set, const struct zf_clock_spec *spec, uint64_t now)
{
    bool keeps_tai = zf_clock_source(spec) == ZF_CLOCK_DEVICE && !spec->has_source_offset;

    zf_oscillator_retune(&set->oscillator, (double)spec->drift / 1e9, now);
    zf_time_source_close(&set->source);
    set->source_offset = keeps_tai ? zf_tai_to_utc() : spec->source_offset;
    if (zf_clock_source(spec) == ZF_CLOCK_DEVICE)
        set->source = zf_source_of_device(spec->source);
    else if (zf_clock_source(spec) == ZF_CLOCK_OSCILLATOR)
        set->source = zf_source_of_oscillator(&set->oscillator);
    else
        set->source = zf_source_of_host(&set->fabric->time->host);
}

void zf_clocks_follow_file(struct zf_fabric *fabric)
{
    for (uint32_t i = 0; i < fabric->topology->component_count; i++)
        if (fabric->residents[i].clocks)
            follow_spec(fabric->residents[i].clocks, &fabric->topology->components[i].clock,
                        zf_clocks_now(fabric));
}

static struct zf_clock_set *clocks_of(struct zf_resident *resident)
{
    const struct zf_timekeeping *time = resident->fabric->time;
    const struct zf_clock_spec *spec =
        &resident->fabric->topology->components[resident->index].clock;

    if (resident->clocks)
        return resident->clocks;

    struct zf_clock_set *set = zf_alloc(1, sizeof(*set));
    zf_picos start = zf_picos_of((zf_picos)time->started_at + time->started_offset + spec->offset);

    *set = (struct zf_clock_set){
        resident->fabric, resident->hosted.first_iface, {time->started_at, start}};
    follow_spec(set, spec, time->started_at);
    for (unsigned i = 0; i < ZF_PT_STRUCTURES; i++)
        set->clocks[i] = (struct zf_domain_clock){set, i};
    resident->clocks = set;
    return set;
}

static void cancel_alarm(struct zf_domain_clock *clock)
{
    if (clock->schedule)
        zf_schedule_set(clock->schedule, &clock->alarm, ZF_NEVER);
}

void zf_resident_stop_clocks(struct zf_resident *resident)
{
    struct zf_clock_set *set = resident->clocks;

    if (!set)
        return;
    for (unsigned i = 0; i < ZF_PT_STRUCTURES; i++) {
        cancel_alarm(&set->clocks[i]);
        zf_keeper_destroy(set->clocks[i].keeper);
    }
    zf_time_source_close(&set->source);
    free(set);
    resident->clocks = NULL;
}

/* The keepers' hooks */

static bool read_source(void *context, uint64_t now, struct zf_source_reading *reading)
{
    const struct zf_clock_set *set = ((struct zf_domain_clock *)context)->set;

    if (!set->source.read(set->source.state, now, reading))
        return false;
    reading->time += zf_picos_of(set->source_offset);
    return true;
}

static void sampled(void *context, const struct zf_time_sample *sample)
{
    const struct zf_domain_clock *clock = context;
    const struct zf_time_observer *observer = &clock->set->fabric->time->observer;

    if (observer->sampled)
        observer->sampled(observer->context, zf_clock_set_resident(clock->set)->index,
                          clock->structure, clock->keeper, sample);
}

/* This may be in the middle of a write to the space, so the event waits for the next run. */
static void announce(void *context, enum zf_time_news news)
{
    ((struct zf_domain_clock *)context)->news |= 1U << news;
    if (news == ZF_TIME_NEWS_HOLDOVER)
        sampled(context, NULL);
}

static const struct zf_keeper_hooks keeper_hooks = {
    zf_domain_clock_passes, zf_domain_clock_send, read_source, announce, sampled,
};

/* Registers */

/* MasterTime is kept as the LocalOffset that gives it. */
static void set_master_time(struct zf_domain_clock *clock, struct zf_space *space, uint64_t units,
                            uint64_t now)
{
    const uint8_t *registers = zf_space_time_registers(space, clock->structure);
    struct zf_source_reading reading;

    if (!read_source(clock, now, &reading))
        return;

    zf_picos wanted =
        zf_time_from_units(units, zf_field_get(registers, ZF_PT_PTCTL_PTDGranUnit), reading.time);
    zf_space_set_local_offset(space, clock->structure,
                              (uint64_t)((wanted - reading.time) / ZF_PICOS_PER_NS));
}

void zf_resident_time_changed(void *context, unsigned structure, uint64_t master_time)
{
    struct zf_resident *resident = context;
    struct zf_space *space = resident->hosted.space;
    struct zf_domain_clock *clock = &clocks_of(resident)->clocks[structure];
    uint64_t now = zf_clocks_now(resident->fabric);

    if (master_time)
        set_master_time(clock, space, master_time, now);

    struct zf_time_settings settings =
        zf_time_settings_read(zf_space_time_registers(space, structure));
    if (!clock->keeper && !settings.responds && !zf_time_settings_run(&settings))
        return;
    if (!clock->keeper)
        clock->keeper = zf_keeper_create(&clock->set->oscillator, &keeper_hooks, clock,
                                         zf_random_next(&resident->fabric->time->random));
    zf_keeper_configure(clock->keeper, &settings, now);
    zf_domain_clock_reschedule(clock);
}

void zf_resident_read_time(void *context, unsigned structure, uint8_t *registers)
{
    const struct zf_resident *resident = context;
    const struct zf_keeper *keeper = zf_fabric_keeper(resident->fabric, resident->index, structure);

    if (!keeper || zf_keeper_status(keeper).state == ZF_TIME_UNLOCKED)
        return;

    const struct zf_time_settings *settings = zf_keeper_settings(keeper);
    uint64_t now = zf_clocks_now(resident->fabric);
    zf_picos time = zf_keeper_time(keeper, now);
    zf_picos lead = time - zf_oscillator_read(&resident->clocks->oscillator, now);

    zf_field_set(registers, ZF_PT_MasterTime,
                 (uint64_t)zf_time_to_units(time, settings->granularity));
    if (!settings->is_grandmaster)
        zf_field_set(registers, ZF_PT_LocalOffset, (uint64_t)(lead / ZF_PICOS_PER_NS));
}

/* Timers */

/* A NIC holds one stamp at a time, so clocks that share a port must not stay in step. */
static uint64_t scatter_due(struct zf_timekeeping *time, uint64_t due, uint64_t period)
{
    if (due == ZF_NEVER)
        return due;
    due += zf_random_below(&time->random, ZF_MIN(SLOT, period / 8));
    return time->servers.count + time->leaves.count > CROWD ? ZF_ROUND_UP(due, SLOT) : due;
}

void zf_domain_clock_reschedule(struct zf_domain_clock *clock)
{
    struct zf_timekeeping *time = clock->set->fabric->time;
    const struct zf_time_settings *settings = zf_keeper_settings(clock->keeper);
    struct zf_schedule *schedule = settings->responds ? &time->servers : &time->leaves;
    uint64_t now = clock->set->fabric->now;
    uint64_t due = zf_keeper_due(clock->keeper);

    if (schedule != clock->schedule)
        cancel_alarm(clock);
    clock->schedule = schedule;
    zf_schedule_set(schedule, &clock->alarm,
                    clock->news ? now : scatter_due(time, ZF_MAX(due, now), settings->period));
}

static void report_news(struct zf_domain_clock *clock, uint64_t now)
{
    static const struct {
        enum zf_time_news news;
        enum zf_incident incident;
    } reports[] = {
        {ZF_TIME_NEWS_HOLDOVER, ZF_INCIDENT_TIME_HOLDOVER},
        {ZF_TIME_NEWS_FAILOVER, ZF_INCIDENT_TIME_FAILOVER},
        {ZF_TIME_NEWS_RESTORED, ZF_INCIDENT_TIME_RESTORED},
        {ZF_TIME_NEWS_LOCKED, ZF_INCIDENT_TIME_LOCKED},
    };
    unsigned news = clock->news;

    clock->news = 0;
    if (zf_keeper_status(clock->keeper).state != ZF_TIME_LOCKED)
        news &= ~(1U << ZF_TIME_NEWS_LOCKED);
    for (size_t i = 0; i < ZF_COUNT(reports); i++)
        if (news >> reports[i].news & 1)
            zf_space_report_time(zf_clock_set_resident(clock->set)->hosted.space,
                                 reports[i].incident, now);
}

/* Returns whether it stopped for the limit. */
static bool run_schedule(struct zf_fabric *fabric, struct zf_schedule *schedule, unsigned limit)
{
    struct zf_alarm *alarm;

    for (; (alarm = zf_schedule_first(schedule)) && alarm->due <= fabric->now; limit--) {
        struct zf_domain_clock *clock = ZF_CONTAINER(alarm, struct zf_domain_clock, alarm);

        if (!limit)
            return true;
        zf_keeper_run(clock->keeper, zf_clocks_now(fabric));
        if (clock->news)
            report_news(clock, fabric->now);
        zf_domain_clock_reschedule(clock);
    }
    return false;
}

static uint64_t first_due(const struct zf_schedule *schedule)
{
    return schedule->count ? zf_schedule_first(schedule)->due : ZF_NEVER;
}

uint64_t zf_clocks_run(struct zf_fabric *fabric)
{
    struct zf_timekeeping *time = fabric->time;

    run_schedule(fabric, &time->servers, SERVERS_IN_A_TURN);
    if (fabric->now >= time->rested_at && run_schedule(fabric, &time->leaves, LEAVES_IN_A_SLOT))
        time->rested_at = ZF_ROUND_UP(fabric->now + 1, SLOT);

    uint64_t leaves_due = ZF_MAX(first_due(&time->leaves), time->rested_at);
    return ZF_MIN(first_due(&time->servers), leaves_due);
}

/* clocks.h */

const struct zf_keeper *zf_fabric_keeper(const struct zf_fabric *fabric, uint32_t component,
                                         unsigned structure)
{
    const struct zf_clock_set *set = fabric->residents[component].clocks;
    const struct zf_keeper *keeper = set ? set->clocks[structure].keeper : NULL;

    return keeper && zf_time_settings_run(zf_keeper_settings(keeper)) ? keeper : NULL;
}

int64_t zf_fabric_realtime_offset(const struct zf_fabric *fabric)
{
    return zf_host_clock_offset(&fabric->time->host);
}

void zf_fabric_observe_time(const struct zf_fabric *fabric, struct zf_time_observer observer)
{
    fabric->time->observer = observer;
}
