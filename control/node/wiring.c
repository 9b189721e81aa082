/* Brings links up and down, and tells each end what is at the other. */
#include "control/node/fabric_private.h"

static struct zf_space *space_at(const struct zf_fabric *fabric, const struct zf_link_end *end)
{
    return fabric->members[end->component].hosted.space;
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
    return fabric->members[end->component].hosted.first_iface + end->interface;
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

void zf_fabric_set_link(struct zf_fabric *fabric, uint32_t link, bool up, uint64_t now)
{
    const struct zf_link_end *ends = fabric->topology->links[link].ends;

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

    fabric->links_up[link] = peer;
    if (peer)
        zf_space_set_peer(space_at(fabric, end), end->interface, peer, now);
    else if (was_up)
        lose_peer(fabric, end, now);
}

/* The other end of the link at a member's interface, if that link is up and in memory. */
static const struct zf_link_end *neighbour(const struct zf_member *member, uint32_t number)
{
    const struct zf_fabric *fabric = member->fabric;
    uint32_t link = zf_topology_link_at(fabric->topology, member->index, number);

    if (link == ZF_NONE || !fabric->links_up[link] ||
        fabric->topology->links[link].kind != ZF_LINK_IN_NODE)
        return NULL;

    const struct zf_link_end *ends = fabric->topology->links[link].ends;
    return &ends[ends[0].component == member->index && ends[0].interface == number];
}

void zf_member_attributes_changed(void *context, uint64_t now)
{
    const struct zf_member *member = context;
    uint32_t count = member->fabric->topology->components[member->index].interfaces;

    for (uint32_t number = 0; number < count; number++) {
        const struct zf_link_end *far = neighbour(member, number);

        if (far)
            introduce(member->fabric, &(struct zf_link_end){member->index, number}, far, now);
    }
}

bool zf_member_reset_peer(void *context, unsigned iface, uint64_t now)
{
    const struct zf_member *member = context;
    const struct zf_link_end *far = neighbour(member, iface);

    return far && zf_space_reset_by_peer(space_at(member->fabric, far), far->interface, now);
}
