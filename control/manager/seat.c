/*
 * The primary always wins, so the two never negotiate. Whichever finds that the other has been at
 * work forgets all that it knew: the primary then adopts the fabric again, and the secondary stands
 * by.
 */
#include <stdlib.h>

#include "control/manager/seat_private.h"

/* Beyond the time that it takes to notice a dead link and go round it. */
#define SILENCE_ALLOWED (4 * ZF_HEARTBEAT_INTERVAL)
#define DISCOVERY_ALLOWED_EACH ZF_MILLISECOND
#define DEFEATS_REMEMBERED (10 * ZF_SECOND)

enum {
    DOUBLINGS_MAX = 3
};

struct zf_seat *zf_seat_create(const struct zf_policy *policy, struct zf_transport transport,
                               zf_seat_changed *changed)
{
    struct zf_seat *seat = zf_alloc(1, sizeof(*seat));

    seat->manager = zf_manager_create(policy, transport);
    seat->changed = changed;
    seat->canvass.due = ZF_NEVER;
    zf_heartbeat_init(&seat->heartbeat);
    if (policy->paired) {
        seat->manager->seat = seat;
        seat->standing_by = zf_seat_is_secondary(seat);
    }
    return seat;
}

void zf_seat_destroy(struct zf_seat *seat)
{
    if (!seat)
        return;
    zf_heartbeat_stop(seat);
    zf_manager_destroy(seat->manager);
    free(seat);
}

struct zf_manager *zf_seat_manager(const struct zf_seat *seat)
{
    return seat->manager;
}

void zf_seat_announce(struct zf_seat *seat, enum zf_seat_change change)
{
    seat->takeovers += change != ZF_SEAT_STOOD_DOWN;
    seat->changed(seat->manager->channel.transport.context, change);
}

bool zf_seat_names_rival(const struct zf_seat *seat, const uint8_t *owner)
{
    uint8_t core[ZF_CORE_BYTES] = {0};

    memcpy(core + ZF_OWNER_AT, owner, ZF_OWNER_BYTES);
    return zf_gcid(zf_field_get(core, ZF_CORE_PFMSID), zf_field_get(core, ZF_CORE_PFMCID)) ==
           zf_member_gcid(zf_rival(seat->manager));
}

uint64_t zf_seat_patience(const struct zf_seat *seat)
{
    return seat->manager->policy.keepalive + SILENCE_ALLOWED;
}

/*
 * A primary that has not been heard yet has to discover its way here first. If that took longer
 * than was allowed last time, it gets more, so that the two cannot keep interrupting each other.
 */
static uint64_t silence_limit(const struct zf_seat *seat)
{
    uint64_t discovery = seat->manager->policy.component_count * DISCOVERY_ALLOWED_EACH;

    if (seat->hears_rival)
        return zf_seat_patience(seat);
    return (zf_seat_patience(seat) + SILENCE_ALLOWED + discovery)
           << ZF_MIN(seat->defeats, (unsigned)DOUBLINGS_MAX);
}

static void start_afresh(struct zf_seat *seat)
{
    zf_heartbeat_stop(seat);
    zf_manager_restart(seat->manager);
    seat->canvass = (struct zf_canvass){.due = ZF_NEVER};
    seat->overruled = seat->has_settled = seat->saw_split = false;
    seat->yield_until = 0;
}

static void give_way(struct zf_seat *seat, uint64_t now)
{
    seat->confined |= seat->saw_split;
    start_afresh(seat);
    if (!zf_seat_is_secondary(seat))
        return;
    seat->standing_by = true;
    seat->silence = 0;
    seat->watched_at = now;
    seat->defeats = now - seat->took_over_at < DEFEATS_REMEMBERED ? seat->defeats + 1 : 0;
    zf_seat_announce(seat, ZF_SEAT_STOOD_DOWN);
}

/* A manager that stands by sends nothing, so any request shows that its sender is in charge. */
void zf_seat_overhear(struct zf_seat *seat, const uint8_t *packet, size_t size, uint64_t now)
{
    struct zf_manager *manager = seat->manager;
    struct zf_control_request request;

    if (!manager->seat || seat->unpowered || !zf_control_parse_request(packet, size, &request) ||
        zf_header_source(&request.header, manager->self->sid) !=
            zf_member_gcid(zf_rival(manager)) ||
        memcmp(request.mgr_uuid, manager->policy.mgr_uuid, ZF_UUID_SIZE) != 0)
        return;
    if (!zf_seat_is_secondary(seat)) {
        zf_canvass_plan(seat, now + ZF_HEARTBEAT_INTERVAL);
        return;
    }
    if (!seat->standing_by)
        give_way(seat, now);
    seat->hears_rival = true;
    seat->confined = false;
    seat->heard_at = seat->watched_at = now;
    seat->silence = seat->defeats = 0;
}

void zf_seat_notice_power(struct zf_seat *seat, bool on)
{
    struct zf_manager *manager = seat->manager;

    if (manager->seat) {
        start_afresh(seat);
        seat->unpowered = !on;
        seat->hears_rival = seat->confined = false;
        seat->standing_by = on && zf_seat_is_secondary(seat);
        seat->silence = seat->watched_at = seat->defeats = 0;
    }
    zf_manager_notice_power(manager, manager->policy.self, on);
}

static bool was_refused(const struct zf_batch *batch)
{
    return batch->failed && batch->failure.write && batch->failure.reason == ZF_REASON_INV_ACC_PERM;
}

/* Only components with the Next Header fence writes, so others refuse for reasons of their own. */
static bool is_fenced_out(const struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++) {
        const struct zf_member *member = manager->members.items[i];

        if (member->owned && member->peer.sequenced &&
            (was_refused(&member->work) || was_refused(&member->routing)))
            return true;
    }
    return false;
}

/* The manager must not run after such a refusal: it would route around a working component. */
bool zf_seat_receive(struct zf_seat *seat, const uint8_t *packet, size_t size, uint64_t now)
{
    struct zf_response response;

    if (seat->standing_by)
        return zf_events_overhear(seat->manager, packet, size, now);
    if (!zf_manager_receive(seat->manager, packet, size, now))
        return false;
    if (seat->manager->seat && !zf_packet_is_request(packet) &&
        zf_parse_response(packet, size, &response) && response.reason == ZF_REASON_INV_ACC_PERM)
        seat->overruled |= is_fenced_out(seat->manager);
    return true;
}

/* A pause of our own counts for little, since heartbeats may be queued behind it. */
static uint64_t watch(struct zf_seat *seat, uint64_t now)
{
    uint64_t limit = silence_limit(seat);

    if (seat->watched_at)
        seat->silence += ZF_MIN(now - seat->watched_at, 3 * ZF_HEARTBEAT_INTERVAL / 2);
    seat->watched_at = now;
    if (seat->silence < limit)
        return now + ZF_MIN(limit - seat->silence, 3 * ZF_HEARTBEAT_INTERVAL / 2);
    seat->standing_by = seat->hears_rival = false;
    seat->took_over_at = now;
    zf_seat_announce(seat, ZF_SEAT_TOOK_OVER);
    return now;
}

static uint64_t run_secondary(struct zf_seat *seat, uint64_t now)
{
    struct zf_manager *manager = seat->manager;

    manager->stirred |= manager->now < seat->yield_until && seat->yield_until <= now;

    uint64_t due = zf_manager_run(manager, now);
    if (seat->yield_until > now)
        return ZF_MIN(due, seat->yield_until);
    if (zf_manager_settled(manager))
        seat->yield_until = 0;
    return due;
}

static uint64_t run_primary(struct zf_seat *seat, uint64_t now)
{
    seat->manager->now = now;

    uint64_t heartbeat_due = zf_heartbeat_run(seat);
    uint64_t due = zf_manager_run(seat->manager, now);
    uint64_t canvass_due = zf_canvass_run(seat);

    due = ZF_MIN(due, heartbeat_due);
    return ZF_MIN(due, canvass_due);
}

uint64_t zf_seat_run(struct zf_seat *seat, uint64_t now)
{
    if (!seat->manager->seat || seat->unpowered)
        return zf_manager_run(seat->manager, now);
    seat->manager->channel.now = now;
    zf_heartbeat_collect(seat);
    if (seat->overruled)
        give_way(seat, now);
    if (seat->standing_by)
        return watch(seat, now);

    uint64_t due = zf_seat_is_secondary(seat) ? run_secondary(seat, now) : run_primary(seat, now);
    seat->has_settled |= zf_manager_settled(seat->manager);
    return seat->overruled ? now : due;
}

static bool is_isolated(const struct zf_seat *seat)
{
    const struct zf_member *self = seat->manager->self;

    if (self->phase != ZF_UP)
        return self->failures > 0;
    for (size_t i = 0; i < self->iface_count; i++)
        if (self->ports[i]->up)
            return false;
    return true;
}

struct zf_seat_status zf_seat_status(const struct zf_seat *seat)
{
    struct zf_seat_status status = {ZF_SEAT_ACTIVE, seat->hears_rival, seat->heard_at,
                                    seat->takeovers};

    if (seat->standing_by)
        status.state = seat->hears_rival ? ZF_SEAT_STANDBY : ZF_SEAT_WAITING;
    else if (seat->manager->seat && is_isolated(seat))
        status.state = ZF_SEAT_ISOLATED;
    return status;
}
