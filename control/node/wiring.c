/* Brings links up and down, and tells each end what is at the other. */
#include "base/random.h"
#include "control/io/unit.h"
#include "control/node/board.h"
#include "control/node/lodgings.h"
#include "control/node/witness.h"
#include "control/topology/link_ends.h"

static struct zf_space *space_at(const struct zf_fabric *fabric, const struct zf_link_end *end)
{
    return fabric->residents[end->component].hosted.space;
}

const struct zf_link_end *zf_fabric_near_end(const struct zf_fabric *fabric, uint32_t link)
{
    const struct zf_link_end *ends = fabric->topology->links[link].ends;

    if (space_at(fabric, &ends[0]))
        return &ends[0];
    return space_at(fabric, &ends[1]) ? &ends[1] : NULL;
}

uint32_t zf_fabric_iface(const struct zf_fabric *fabric, const struct zf_link_end *end)
{
    return fabric->residents[end->component].hosted.first_iface + end->interface;
}

bool zf_fabric_link_up(const struct zf_fabric *fabric, uint32_t link)
{
    return fabric->links_up[link];
}

static void introduce(const struct zf_fabric *fabric, const struct zf_link_end *from,
                      const struct zf_link_end *to, uint64_t now)
{
    struct zf_peer_attributes attributes =
        zf_space_describe(space_at(fabric, from), from->interface);

    zf_space_set_peer(space_at(fabric, to), to->interface, &attributes, now);
}

static void lose_peer(const struct zf_fabric *fabric, const struct zf_link_end *end, uint64_t now)
{
    zf_engine_disconnect(fabric->engine, zf_fabric_iface(fabric, end));
    zf_space_set_peer(space_at(fabric, end), end->interface, NULL, now);
}

bool zf_fabric_is_off(const struct zf_fabric *fabric, const struct zf_link_end *end)
{
    return space_at(fabric, end) && zf_space_state(space_at(fabric, end)) == ZF_CSTATE_DOWN;
}

void zf_fabric_set_link(struct zf_fabric *fabric, uint32_t link, bool up, uint64_t now)
{
    const struct zf_link_end *ends = fabric->topology->links[link].ends;

    up = up && !zf_fabric_is_off(fabric, &ends[0]) && !zf_fabric_is_off(fabric, &ends[1]);
    if (fabric->links_up[link] == up)
        return;
    fabric->links_up[link] = up;
    if (up) {
        zf_engine_connect(fabric->engine, zf_fabric_iface(fabric, &ends[0]),
                          zf_fabric_iface(fabric, &ends[1]));
        introduce(fabric, &ends[0], &ends[1], now);
        introduce(fabric, &ends[1], &ends[0], now);
    } else {
        lose_peer(fabric, &ends[0], now);
        lose_peer(fabric, &ends[1], now);
    }
}

void zf_fabric_set_far_end(struct zf_fabric *fabric, uint32_t link,
                           const struct zf_peer_attributes *peer, uint64_t now)
{
    const struct zf_link_end *end = zf_fabric_near_end(fabric, link);
    bool was_up = fabric->links_up[link];

    fabric->links_up[link] = peer && !zf_peer_is_off(peer);
    if (was_up && !fabric->links_up[link])
        zf_engine_disconnect(fabric->engine, zf_fabric_iface(fabric, end));
    zf_space_set_peer(space_at(fabric, end), end->interface, peer, now);
}

const struct zf_link_settings *zf_fabric_link_settings(const struct zf_fabric *fabric,
                                                       uint32_t link)
{
    return &fabric->link_settings[link];
}

void zf_fabric_watch_far_links(struct zf_fabric *fabric, struct zf_far_link_watcher watcher)
{
    fabric->watcher = watcher;
}

static void tell_watcher(const struct zf_fabric *fabric, uint32_t link)
{
    if (fabric->watcher.news)
        fabric->watcher.news(fabric->watcher.context, link);
}

/* Each direction is impaired where it starts, but an external's has to be where it ends. */
static void impair_from(const struct zf_fabric *fabric, uint32_t link, unsigned side)
{
    const struct zf_link_spec *spec = &fabric->topology->links[link];
    const struct zf_link_end *from = &spec->ends[side];
    const struct zf_impairment_spec *wanted = &fabric->link_settings[link].impairments;
    uint64_t sender = fabric->topology->components[from->component].serial + from->interface;
    struct zf_impairments impairments = {
        .loss = wanted->loss,
        .corrupt = wanted->corrupt,
        .duplicate = wanted->duplicate,
        .delay = wanted->delay,
        .jitter = wanted->jitter,
        .rate = wanted->rate,
        .seed = wanted->seed ^ zf_mix64(sender),
    };

    if (space_at(fabric, from))
        zf_engine_impair(fabric->engine, zf_fabric_iface(fabric, from), ZF_OUTBOUND, &impairments);
    else if (spec->kind == ZF_LINK_TO_EXTERNAL)
        zf_engine_impair(fabric->engine, zf_fabric_iface(fabric, &spec->ends[!side]), ZF_INBOUND,
                         &impairments);
}

void zf_fabric_change_link(struct zf_fabric *fabric, uint32_t link,
                           const struct zf_link_settings *settings, uint64_t now)
{
    fabric->link_settings[link] = *settings;
    impair_from(fabric, link, 0);
    impair_from(fabric, link, 1);
    if (fabric->topology->links[link].kind == ZF_LINK_IN_NODE)
        zf_fabric_set_link(fabric, link, !settings->disabled, now);
    else
        tell_watcher(fabric, link);
}

void zf_resident_attributes_changed(void *context, uint64_t now)
{
    struct zf_resident *resident = context;
    struct zf_fabric *fabric = resident->fabric;
    const struct zf_topology *topology = fabric->topology;
    bool off = zf_space_state(resident->hosted.space) == ZF_CSTATE_DOWN;
    bool switched = off != resident->off;

    resident->off = off;
    zf_witness_owner(fabric, resident->index);
    if (switched && zf_fabric_seat(fabric, resident->index))
        zf_seat_notice_power(zf_fabric_seat(fabric, resident->index), !off);
    if (switched && !off && zf_fabric_local(fabric, resident->index))
        zf_local_notice_power(zf_fabric_local(fabric, resident->index));
    for (uint32_t number = 0; number < topology->components[resident->index].interfaces; number++) {
        struct zf_link_end end = {resident->index, number};
        uint32_t link = zf_topology_link_at(topology, resident->index, number);

        if (link == ZF_NONE)
            continue;
        if (topology->links[link].kind != ZF_LINK_IN_NODE)
            tell_watcher(fabric, link);
        else if (switched)
            zf_fabric_set_link(fabric, link, !fabric->link_settings[link].disabled, now);
        else if (fabric->links_up[link])
            introduce(fabric, &end, zf_link_far_end(&topology->links[link], end), now);
    }
    zf_board_notice_reset(resident, now);
    if (resident->hosted.io)
        zf_io_unit_set_incarnation(resident->hosted.io,
                                   zf_space_describe(resident->hosted.space, 0).incarnation);
}

bool zf_resident_faces_tenant(void *context, unsigned iface)
{
    const struct zf_resident *resident = context;
    const struct zf_topology *topology = resident->fabric->topology;
    uint32_t link = zf_topology_link_at(topology, resident->index, iface);

    return topology->partition_count && link != ZF_NONE &&
           topology->links[link].kind == ZF_LINK_TO_EXTERNAL;
}

bool zf_resident_reset_peer(void *context, unsigned iface, uint64_t now)
{
    const struct zf_resident *resident = context;
    const struct zf_fabric *fabric = resident->fabric;
    uint32_t link = zf_topology_link_at(fabric->topology, resident->index, iface);

    if (link == ZF_NONE || !fabric->links_up[link])
        return false;
    if (fabric->topology->links[link].kind != ZF_LINK_IN_NODE)
        return fabric->watcher.reset_peer &&
               fabric->watcher.reset_peer(fabric->watcher.context, link);

    const struct zf_link_end *far = zf_link_far_end(&fabric->topology->links[link],
                                                    (struct zf_link_end){resident->index, iface});
    return zf_space_reset_by_peer(space_at(fabric, far), far->interface, now);
}
