/* Links to other nodes: between the fabric's view of each, and the records that cross its path. */
#include "control/node/far_links.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "control/link/setting.h"
#include "control/node/ports_private.h"
#include "control/space/space.h"
#include "control/topology/link_limits.h"

#define PARTS 1e9

static void store_attributes(struct zf_message_link *record, const struct zf_peer_attributes *from)
{
    record->flags = (from->state_valid ? ZF_PEER_STATE_VALID : 0) |
                    (from->cid_valid ? ZF_PEER_CID_VALID : 0) |
                    (from->sid_valid ? ZF_PEER_SID_VALID : 0) |
                    (from->base_class_valid ? ZF_PEER_CLASS_VALID : 0) |
                    (from->nonce_valid ? ZF_PEER_NONCE_VALID : 0) |
                    (from->fabric_manager ? ZF_PEER_FABRIC_MANAGER : 0) |
                    (from->in_band_disabled ? ZF_PEER_IN_BAND_DISABLED : 0) |
                    (from->rfc_disabled ? ZF_PEER_RFC_DISABLED : 0);
    record->c_state = from->state;
    record->cid = from->cid;
    record->sid = from->sid;
    record->base_class = from->base_class;
    record->component_incarnation = from->incarnation;
    record->nonce = from->nonce;
}

static struct zf_peer_attributes load_attributes(const struct zf_message_link *record)
{
    return (struct zf_peer_attributes){
        .nonce = record->nonce,
        .incarnation = record->component_incarnation,
        .cid = record->cid % ZF_CID_COUNT,
        .sid = record->sid,
        .iface = record->iface,
        .base_class = record->base_class,
        .state = record->c_state,
        .fabric_manager = record->flags & ZF_PEER_FABRIC_MANAGER,
        .in_band_disabled = record->flags & ZF_PEER_IN_BAND_DISABLED,
        .rfc_disabled = record->flags & ZF_PEER_RFC_DISABLED,
        .state_valid = record->flags & ZF_PEER_STATE_VALID,
        .cid_valid = record->flags & ZF_PEER_CID_VALID,
        .sid_valid = record->flags & ZF_PEER_SID_VALID,
        .iface_valid = true,
        .base_class_valid = record->flags & ZF_PEER_CLASS_VALID,
        .nonce_valid = record->flags & ZF_PEER_NONCE_VALID,
    };
}

static void store_settings(struct zf_message_link *record, const struct zf_link_settings *from)
{
    record->setting = from->stamp;
    record->disabled = from->disabled;
    record->loss = lround(from->impairments.loss * PARTS);
    record->corrupt = lround(from->impairments.corrupt * PARTS);
    record->duplicate = lround(from->impairments.duplicate * PARTS);
    record->delay = from->impairments.delay;
    record->jitter = from->impairments.jitter;
    record->rate = from->impairments.rate;
    record->seed = from->impairments.seed;
}

static double load_share(uint32_t parts)
{
    return fmin(parts / PARTS, 1);
}

static uint64_t load_rate(uint64_t rate)
{
    return rate ? ZF_MIN(ZF_MAX(rate, ZF_LINK_RATE_MIN), ZF_LINK_RATE_MAX) : 0;
}

/* A packet keeps its place in the delay line, which all links share, whatever is set afterwards. */
static struct zf_link_settings load_settings(const struct zf_message_link *record)
{
    return (struct zf_link_settings){
        .stamp = record->setting,
        .disabled = record->disabled,
        .impairments = {load_share(record->loss), load_share(record->corrupt),
                        load_share(record->duplicate), ZF_MIN(record->delay, ZF_LINK_DELAY_MAX),
                        ZF_MIN(record->jitter, ZF_LINK_DELAY_MAX), load_rate(record->rate),
                        record->seed},
    };
}

static struct zf_space *near_space(const struct zf_ports *ports, const struct zf_link_end *near)
{
    return zf_fabric_hosted(ports->fabric, near->component)->space;
}

void zf_far_link_describe(struct zf_ports *ports, uint32_t link)
{
    struct zf_peer *peer = &ports->places[link].neighbour->peer;
    struct zf_peer_link *state = &peer->links[ports->places[link].at];
    const struct zf_link_end *near = zf_fabric_near_end(ports->fabric, link);
    const struct zf_link_settings *settings = zf_fabric_link_settings(ports->fabric, link);
    struct zf_peer_attributes attributes =
        zf_space_describe(near_space(ports, near), near->interface);

    if (settings->disabled != state->ours.disabled ||
        (attributes.state == ZF_CSTATE_DOWN) != (state->ours.c_state == ZF_CSTATE_DOWN))
        state->changed = peer->changed = true;
    store_attributes(&state->ours, &attributes);
    store_settings(&state->ours, settings);
    zf_peer_announce(peer, state);
}

void zf_far_link_add(struct zf_neighbour *neighbour, uint32_t link)
{
    struct zf_ports *ports = neighbour->outlet->ports;
    const struct zf_link_spec *spec = &ports->topology->links[link];
    const struct zf_link_end *near = zf_fabric_near_end(ports->fabric, link);
    const struct zf_link_end *far = &spec->ends[near == &spec->ends[0]];
    struct zf_message_link ours = {
        .serial = ports->topology->components[near->component].serial,
        .peer_serial = ports->topology->components[far->component].serial,
        .iface = near->interface,
        .peer_iface = far->interface,
        .link_id = ports->places[link].id,
    };

    ports->places[link].neighbour = neighbour;
    ports->places[link].at = zf_peer_add_link(&neighbour->peer, link, &ours);
    zf_far_link_describe(ports, link);
}

/* Whether the other end then allows it shows in the Peer State that follows. */
bool zf_far_link_reset_peer(void *context, uint32_t link)
{
    const struct zf_link_place *place = &((struct zf_ports *)context)->places[link];

    if (!place->neighbour)
        return false;

    struct zf_peer *peer = &place->neighbour->peer;
    peer->links[place->at].ours.resets++;
    zf_peer_announce(peer, &peer->links[place->at]);
    return true;
}

bool zf_far_links_are_acknowledged(const struct zf_ports *ports)
{
    for (uint32_t i = 0; i < ports->neighbour_count; i++) {
        const struct zf_neighbour *neighbour = ports->neighbours[i];
        const struct zf_peer *peer = &neighbour->peer;

        for (uint32_t j = 0; neighbour->spec && zf_peer_is_usable(peer) && j < peer->link_count;
             j++)
            if (!peer->links[j].acknowledged)
                return false;
    }
    return true;
}

static void obey_peer(struct zf_ports *ports, struct zf_peer_link *link)
{
    const struct zf_link_end *near = zf_fabric_near_end(ports->fabric, link->index);

    if (zf_setting_is_later(link->theirs.setting, link->ours.setting)) {
        struct zf_link_settings settings = load_settings(&link->theirs);

        zf_fabric_change_link(ports->fabric, link->index, &settings, ports->now);
    }
    if (link->reset_is_wanted)
        zf_space_reset_by_peer(near_space(ports, near), near->interface, ports->now);
    link->reset_is_wanted = false;
}

void zf_far_link_follow(struct zf_neighbour *neighbour, struct zf_peer_link *link)
{
    struct zf_ports *ports = neighbour->outlet->ports;
    const struct zf_link_end *near = zf_fabric_near_end(ports->fabric, link->index);

    if (link->heard)
        obey_peer(ports, link);

    struct zf_peer_attributes attributes = load_attributes(&link->theirs);
    bool joined = zf_peer_is_usable(&neighbour->peer) && link->heard && !link->ours.disabled &&
                  !zf_fabric_is_off(ports->fabric, near);
    bool up = joined && !zf_peer_is_off(&attributes);
    if (up)
        zf_path_connect(neighbour->path, zf_fabric_iface(ports->fabric, near), link->theirs.link_id,
                        neighbour->peer.probing.mtu);
    if (link->changed || up != zf_fabric_link_up(ports->fabric, link->index))
        zf_fabric_set_far_end(ports->fabric, link->index, joined ? &attributes : NULL, ports->now);
    link->changed = false;
}
