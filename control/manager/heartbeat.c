/*
 * The primary's heartbeat is a read of PFMCID in the secondary's bridge. Its arrival keeps the
 * secondary standing by, and its answer says whether the secondary has been in charge. A write
 * would capture any component in reset that it met on the way.
 */
#include "control/manager/seat_private.h"

void zf_heartbeat_init(struct zf_heartbeat *heartbeat)
{
    zf_channel_peer_init(&heartbeat->peer);
    zf_batch_init(&heartbeat->batch, &heartbeat->peer);
}

void zf_heartbeat_stop(struct zf_seat *seat)
{
    zf_batch_cancel(&seat->manager->channel, &seat->heartbeat.batch);
    seat->heartbeat.flying = false;
}

void zf_heartbeat_collect(struct zf_seat *seat)
{
    struct zf_heartbeat *heartbeat = &seat->heartbeat;

    if (!heartbeat->flying || !zf_batch_idle(&heartbeat->batch) || heartbeat->batch.failed)
        return;
    heartbeat->flying = false;
    seat->hears_rival = true;
    seat->heard_at = seat->manager->channel.now;
    seat->overruled |= heartbeat->owned && zf_seat_names_rival(seat, heartbeat->owner);
}

/*
 * While a running fabric is being adopted, its routes are used on trust: discovery may take longer
 * than the secondary will wait. False if there is no way to try.
 */
static bool aim(struct zf_seat *seat)
{
    const struct zf_member *self = seat->manager->self;
    const struct zf_member *rival = zf_rival(seat->manager);
    struct zf_address *address = &seat->heartbeat.peer.address;

    if (zf_member_active(rival) && rival->depth != ZF_UNREACHED) {
        *address = rival->peer.address;
        return true;
    }
    if (seat->has_settled || self->phase != ZF_UP || self->pristine)
        return false;
    for (size_t i = 0; i < self->iface_count; i++) {
        uint32_t iface = (address->iface + seat->heartbeat.flying + i) % self->iface_count;

        if (self->ports[iface]->up) {
            *address = (struct zf_address){
                .iface = iface,
                .dcid = rival->cid,
                .dsid = rival->sid,
                .global = rival->sid != self->sid,
                .deadline = ZF_DEADLINE_MAX,
            };
            return true;
        }
    }
    return false;
}

uint64_t zf_heartbeat_run(struct zf_seat *seat)
{
    struct zf_manager *manager = seat->manager;
    struct zf_heartbeat *heartbeat = &seat->heartbeat;

    if (manager->now < heartbeat->due)
        return heartbeat->due;
    heartbeat->due = manager->now + ZF_HEARTBEAT_INTERVAL;
    /* If the secondary is alive, it takes over about now, and may yet reach some of our members. */
    if (seat->hears_rival && manager->now - seat->heard_at > zf_seat_patience(seat)) {
        seat->hears_rival = false;
        zf_canvass_plan(seat, manager->now + ZF_HEARTBEAT_INTERVAL);
    }

    bool has_way = aim(seat);
    zf_heartbeat_stop(seat);
    if (has_way) {
        heartbeat->flying = true;
        heartbeat->owned = zf_rival(manager)->owned;
        /* Patience that has grown with each loss would leave too few tries in an interval. */
        heartbeat->peer.round_trip.least_timeout = 0;
        zf_batch_read(&manager->channel, &heartbeat->batch, (struct zf_label){.table = "Core"},
                      ZF_OWNER_AT, heartbeat->owner, sizeof(heartbeat->owner));
        zf_batch_hasten(&manager->channel, &heartbeat->batch);
    }
    return heartbeat->due;
}
