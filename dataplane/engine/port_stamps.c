/* Precision Time packets on a port: the control thread's side, which decides what stamps count. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/instant.h"
#include "base/log.h"
#include "base/random.h"
#include "dataplane/engine/port_stamping.h"
#include "dataplane/engine/timing.h"

/* How far outside its bounds the turning of one clock into another may put a sound stamp. */
#define TOLERANCE (10 * ZF_MICROSECOND)

/* Frames so close may have met one full latch, which says nothing against the NIC. */
#define ONE_OCCASION (5 * ZF_MILLISECOND)

enum {
    /* Failures in a row after which a kind is given up. */
    TRIAL_FAILURES = 8,
    LATER_FAILURES = 64,
    /* After half as many, and then each time that there are as many more, a NIC is restarted. */
    RESTART_FAILURES = 8,
};

static void read_nic_clock(struct zf_timing *timing)
{
    struct zf_phc_reading reading;

    if (zf_nic_clock_wants_reading(&timing->clock, zf_now()) &&
        timing->stamper->calls->read_clock(timing->stamper, &reading))
        zf_nic_clock_add(&timing->clock, &reading);
}

static bool uses_hardware(const struct zf_timing *timing)
{
    return timing->sources[ZF_OUTBOUND].kind == ZF_STAMP_HARDWARE ||
           timing->sources[ZF_INBOUND].kind == ZF_STAMP_HARDWARE;
}

bool zf_port_start_timing(struct zf_port *port, struct zf_error *error)
{
    struct zf_stamper *stamper = zf_stamper_open(
        port->device, &port->framing, port->stamps ? port->stamps : ZF_STAMP_HARDWARE, error);

    if (!stamper)
        return false;
    if (stamper->receiving < port->stamps) {
        zf_error_set(error, "it has no %s stamps, because %s; leave `timestamps` out",
                     zf_stamp_kind_name(port->stamps), stamper->why.text);
        stamper->calls->close(stamper);
        return false;
    }

    struct zf_timing *timing = zf_alloc_aligned(sizeof(*timing));
    timing->stamper = stamper;
    timing->sources[ZF_OUTBOUND].kind = stamper->sending;
    timing->sources[ZF_INBOUND].kind = stamper->receiving;
    timing->why = stamper->why;
    if (port->stamps && port->stamps != ZF_STAMP_HARDWARE)
        zf_error_set(&timing->why, "the port's `timestamps` says so");
    if (uses_hardware(timing))
        read_nic_clock(timing);
    atomic_store(&port->timing, timing);
    if (stamper->wake_fd >= 0)
        zf_engine_watch(port->engine, port->home, stamper->wake_fd);
    return true;
}

void zf_port_stop_timing(struct zf_port *port)
{
    struct zf_timing *timing = atomic_load(&port->timing);

    if (!timing)
        return;
    for (uint32_t at = timing->first + timing->first_has_left; at != timing->end; at++)
        zf_count_drops(zf_engine_control_counters(port->engine), port->iface, ZF_DROP_LINK_DOWN, 1);
    timing->stamper->calls->close(timing->stamper);
    free(timing);
}

/* Changes when either end of the path starts over. */
static uint64_t session_of(const struct zf_path *path)
{
    const struct zf_pulse *pulse = atomic_load(&path->pulse);

    return pulse ? zf_mix64(pulse->settings.session.from) ^ pulse->settings.session.to : 0;
}

/* A software stamp is taken by a poll, and a latch is emptied for the next frame by one. */
static bool needs_polling(const struct zf_port *port)
{
    enum zf_stamp_kind kind = port->timing->sources[ZF_INBOUND].kind;

    return kind == ZF_STAMP_SOFTWARE || !(port->device->netdev || port->device->stamps_in_buffers);
}

/*
 * A peer gets envelopes only once it has sent a timed packet itself. Until then it may be of a
 * release that knows none, or have no socket open for them.
 */
void zf_port_address_parcel(const struct zf_link *link, struct zf_parcel *parcel)
{
    struct zf_port *port = link->port;
    const struct zf_path *path = link->path;
    struct zf_error error;

    if (!port->timing && !zf_port_start_timing(port, &error) &&
        zf_log_allowed(&port->timing_failures, zf_now()))
        zf_log(ZF_LOG_WARNING, "%s", error.text);

    struct zf_timing *timing = port->timing;
    parcel->kind = timing && !path ? ZF_STAMP_SOFTWARE : ZF_STAMP_NONE;
    if (timing && !path)
        timing->has_external = true;
    if (!timing || !path || !path->timed_session || path->timed_session != session_of(path))
        return;
    parcel->kind = timing->sources[ZF_OUTBOUND].kind;
    parcel->enveloped = true;
    parcel->envelope.flags = uses_hardware(timing) ? ZF_ENVELOPE_WANTS_PTP : 0;
    parcel->envelope.addressed_as_ptp = uses_hardware(timing) || path->wants_ptp;
    parcel->knocks =
        zf_packet_is_request(parcel->bytes) && (needs_polling(port) || path->wants_knock);
    if (needs_polling(port))
        parcel->envelope.flags |= ZF_ENVELOPE_WANTS_KNOCK;
}

static void note_failure(const struct zf_port *port, enum zf_direction direction)
{
    struct zf_timing *timing = port->timing;
    struct zf_stamp_source *source = &timing->sources[direction];
    const struct zf_device *device = port->device;

    if (zf_now() < source->judged_at + ONE_OCCASION)
        return;
    source->judged_at = zf_now();
    source->failures++;
    if (source->kind == ZF_STAMP_HARDWARE &&
        source->failures % RESTART_FAILURES == RESTART_FAILURES / 2) {
        timing->stamper->calls->restart(timing->stamper);
        timing->clock = (struct zf_nic_clock){0};
        read_nic_clock(timing);
    }
    if (source->failures != (source->has_worked ? LATER_FAILURES : TRIAL_FAILURES))
        return;
    zf_error_set(&timing->why, "%s stamps of frames %s %s", zf_stamp_kind_name(source->kind),
                 direction == ZF_INBOUND ? "received" : "sent",
                 source->has_worked ? "stopped coming" : "never came");
    if (!port->stamps)
        *source = (struct zf_stamp_source){device->netdev && source->kind == ZF_STAMP_HARDWARE
                                               ? ZF_STAMP_KERNEL
                                               : ZF_STAMP_SOFTWARE};
    zf_log(ZF_LOG_WARNING, "%s: %s; %s %s stamps", port->name, timing->why.text,
           port->stamps ? "its `timestamps` keeps it on" : "it falls back to",
           zf_stamp_kind_name(source->kind));
}

/* 0 if there is none. */
static uint64_t host_time(struct zf_timing *timing, const struct zf_readings *readings,
                          enum zf_stamp_kind kind)
{
    if (kind == ZF_STAMP_SOFTWARE)
        return readings->software;
    if (kind == ZF_STAMP_KERNEL)
        return readings->kernel ? readings->kernel - zf_realtime_lead() : 0;
    if (!readings->hardware)
        return 0;
    read_nic_clock(timing);
    /* One that cannot be placed did come, and is counted as stale. */
    return ZF_MAX(zf_nic_clock_to_host(&timing->clock, readings->hardware), 1);
}

static struct zf_stamp judge(const struct zf_port *port, const struct zf_readings *readings,
                             enum zf_stamp_kind kind, enum zf_direction direction)
{
    struct zf_timing *timing = port->timing;
    struct zf_stamp_source *source = &timing->sources[direction];
    uint64_t time = host_time(timing, readings, kind);
    bool fits = kind == ZF_STAMP_SOFTWARE ||
                (time + TOLERANCE >= readings->earliest && time <= readings->latest + TOLERANCE);

    if (time && fits) {
        timing->status.taken++;
        if (kind == source->kind)
            *source = (struct zf_stamp_source){kind, .has_worked = true, .judged_at = zf_now()};
        return (struct zf_stamp){time, kind};
    }
    if (time)
        timing->status.stale++;
    else
        timing->status.missing++;
    if (kind == source->kind && kind != ZF_STAMP_SOFTWARE)
        note_failure(port, direction);
    return (struct zf_stamp){0};
}

struct zf_stamp zf_port_stamp_parcel(const struct zf_link *link, const struct zf_parcel *parcel)
{
    const struct zf_timing *timing = link->port->timing;
    struct zf_path *path = link->path;

    if (parcel->step == ZF_PARCEL_REPORT)
        return judge(link->port, &parcel->readings, parcel->kind, ZF_OUTBOUND);
    if (path) {
        path->timed_session = session_of(path);
        path->wants_ptp = parcel->envelope.flags & ZF_ENVELOPE_WANTS_PTP;
        path->wants_knock = parcel->envelope.flags & ZF_ENVELOPE_WANTS_KNOCK;
    }
    /* Its sender took no stamp of it either. */
    if (!timing || (path && !parcel->enveloped))
        return (struct zf_stamp){0};

    enum zf_stamp_kind kind = path ? timing->sources[ZF_INBOUND].kind : ZF_STAMP_SOFTWARE;
    /* The peer has yet to hear that this NIC wants PTP's addresses. */
    if (kind == ZF_STAMP_HARDWARE && !parcel->envelope.addressed_as_ptp)
        return (struct zf_stamp){0};
    return judge(link->port, &parcel->readings, kind, ZF_INBOUND);
}

struct zf_port_stamping zf_port_stamping(const struct zf_port *port)
{
    const struct zf_timing *timing = port->timing;

    if (!timing)
        return (struct zf_port_stamping){.why = "it has sent no Precision Time packet"};
    return (struct zf_port_stamping){timing->sources[ZF_OUTBOUND].kind,
                                     timing->sources[ZF_INBOUND].kind,
                                     timing->why.text,
                                     timing->status.taken,
                                     timing->status.missing,
                                     timing->status.stale};
}

struct zf_stamp_status zf_port_stamp_status(const struct zf_link *link)
{
    const struct zf_timing *timing = link->port->timing;

    if (!timing)
        return (struct zf_stamp_status){ZF_STAMP_NONE, "its port has sent no timed packet yet"};

    struct zf_stamp_status status = timing->status;
    status.kind = ZF_MIN(timing->sources[ZF_OUTBOUND].kind, timing->sources[ZF_INBOUND].kind);
    status.why = timing->why.text;
    if (!link->path) {
        status.kind = ZF_STAMP_SOFTWARE;
        status.why = "an external's frames have no envelope";
    }
    return status;
}
