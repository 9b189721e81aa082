/*
 * The links, as each interface's Peer State tells them. The file fills in only where no register
 * can: beside an external, and beside a component that has no CID or did not answer.
 */
#include "control/topology/link_ends.h"
#include "control/verify/picture.h"

struct zf_seen_iface *zf_iface_at(const struct zf_picture *picture, const struct zf_link_end *end)
{
    const struct zf_seen *component = &picture->components[end->component];

    return end->interface < component->iface_count ? &component->ifaces[end->interface] : NULL;
}

/* Fills `by_cid`, and marks those whose CIDs name no one component. */
static void list_cids(struct zf_picture *picture)
{
    ZF_EACH_SEEN (component, picture) {
        struct zf_seen **holder = &component->subnet->by_cid[component->cid];

        if (!component->has_cid)
            continue;
        if (*holder && (*holder)->read && component->read) {
            component->shares_cid = (*holder)->shares_cid = true;
            if (picture->origin)
                zf_find(picture, ZF_FINDING_REGISTER, component,
                        "%s and %s both have %u in Core.CID0", (*holder)->name, component->name,
                        component->cid);
        }
        if (!*holder || !(*holder)->read)
            *holder = component;
    }
}

static struct zf_seen_iface *named_peer(const struct zf_picture *picture,
                                        const struct zf_seen_iface *iface)
{
    unsigned sid = zf_field_get(iface->bytes, ZF_IFACE_PeerState_PeerSIDValid)
                       ? zf_field_get(iface->bytes, ZF_IFACE_PeerSID)
                       : iface->owner->sid;
    const struct zf_seen *peer =
        zf_seen_at(picture, zf_gcid(sid, zf_field_get(iface->bytes, ZF_IFACE_PeerCID)));

    if (!zf_field_get(iface->bytes, ZF_IFACE_PeerState_PeerCIDValid) ||
        !zf_field_get(iface->bytes, ZF_IFACE_PeerState_PeerIfaceIDValid) || !peer ||
        peer->shares_cid)
        return NULL;
    return zf_iface_at(
        picture,
        &(struct zf_link_end){peer->index, zf_field_get(iface->bytes, ZF_IFACE_PeerInterfaceID)});
}

static bool is_free(const struct zf_seen_iface *iface)
{
    return iface && !iface->peer && iface->state != ZF_ISTATE_DOWN;
}

static void join(struct zf_picture *picture, struct zf_seen_iface *a, struct zf_seen_iface *b)
{
    if (!is_free(a) || !is_free(b))
        return;
    a->peer = b;
    b->peer = a;
    a->between_relays = b->between_relays = a->owner->relays && b->owner->relays;
    picture->report->links += a->owner->read || b->owner->read;
}

static bool is_anonymous(const struct zf_seen_iface *iface)
{
    const struct zf_seen *owner = iface->owner;

    return !owner->read || !owner->has_cid || owner->shares_cid ||
           owner->spec->kind == ZF_KIND_EXTERNAL;
}

static void flood_island(struct zf_seen *first, struct zf_seen **queue)
{
    size_t count = 0;

    first->island = first->index;
    queue[count++] = first;
    for (size_t next = 0; next < count; next++) {
        ZF_EACH_IFACE (iface, queue[next]) {
            struct zf_seen *peer = iface->peer ? iface->peer->owner : NULL;

            if (peer && peer->can_relay && peer->island == ZF_NONE) {
                peer->island = first->island;
                queue[count++] = peer;
            }
        }
    }
}

static void find_islands(struct zf_picture *picture)
{
    struct zf_seen **queue = zf_alloc(picture->count, sizeof(struct zf_seen *));

    ZF_EACH_SEEN (component, picture)
        component->island = ZF_NONE;
    ZF_EACH_SEEN (component, picture)
        if (component->can_relay && component->island == ZF_NONE)
            flood_island(component, queue);
    free(queue);
}

/* Marks the members that the subnet's own links do not join to any that was read. */
static void find_stranded(const struct zf_picture *picture, const struct zf_seen_subnet *subnet,
                          bool *joined)
{
    struct zf_seen_list queue = {0};

    for (size_t i = 0; i < subnet->members.count; i++)
        if (subnet->members.items[i]->read)
            *ZF_APPEND(queue.items, queue.count) = subnet->members.items[i];
    for (size_t next = 0; next < queue.count; next++) {
        ZF_EACH_IFACE (iface, queue.items[next]) {
            struct zf_seen *peer = iface->peer ? iface->peer->owner : NULL;

            if (!peer || peer->read || peer->subnet != subnet || joined[peer->index])
                continue;
            joined[peer->index] = true;
            *ZF_APPEND(queue.items, queue.count) = peer;
        }
    }
    for (size_t i = 0; queue.count && i < subnet->members.count; i++) {
        struct zf_seen *member = subnet->members.items[i];

        member->stranded =
            !member->read && !joined[member->index] && zf_can_meet(picture->origin, member);
    }
    free(queue.items);
}

/* No route could lead to those, nor through them. */
static void leave_out_stranded(struct zf_picture *picture)
{
    bool *joined = zf_alloc(picture->count, sizeof(*joined));

    for (uint32_t i = 0; i < picture->subnet_count; i++)
        find_stranded(picture, &picture->subnets[i], joined);
    ZF_EACH_SEEN (component, picture)
        component->can_relay &= !component->stranded;
    find_islands(picture);
    free(joined);
}

void zf_wiring_deduce(struct zf_picture *picture)
{
    list_cids(picture);
    for (uint32_t i = 0; i < picture->iface_count; i++)
        join(picture, picture->ifaces[i], named_peer(picture, picture->ifaces[i]));
    for (uint32_t i = 0; i < picture->topology->link_count; i++) {
        const struct zf_link_end *ends = picture->topology->links[i].ends;
        struct zf_seen_iface *a = zf_iface_at(picture, &ends[0]);
        struct zf_seen_iface *b = zf_iface_at(picture, &ends[1]);

        if (a && b && (is_anonymous(a) || is_anonymous(b)) &&
            !zf_link_is_direct(&picture->topology->links[i]))
            join(picture, a, b);
    }
    find_islands(picture);
    if (picture->origin && picture->subnet_count > 1)
        leave_out_stranded(picture);
}

bool zf_touches_island(const struct zf_seen *component, uint32_t island)
{
    if (component->can_relay)
        return component->island == island;
    ZF_EACH_IFACE (iface, component)
        if (iface->peer && iface->peer->owner->can_relay && iface->peer->owner->island == island)
            return true;
    return false;
}

bool zf_can_meet(const struct zf_seen *a, const struct zf_seen *b)
{
    if (a == b || a->stranded || b->stranded)
        return a == b;
    if (a->can_relay)
        return zf_touches_island(b, a->island);
    ZF_EACH_IFACE (iface, a) {
        const struct zf_seen *peer = iface->peer ? iface->peer->owner : NULL;

        if (peer == b || (peer && peer->can_relay && zf_touches_island(b, peer->island)))
            return true;
    }
    return false;
}

static const struct zf_link_end *intended_peer(const struct zf_picture *picture,
                                               const struct zf_seen_iface *iface)
{
    const struct zf_seen *owner = iface->owner;
    uint32_t link = owner->spec && iface->number < owner->spec->interfaces
                        ? zf_topology_link_at(picture->topology, owner->index, iface->number)
                        : ZF_NONE;

    if (link == ZF_NONE)
        return NULL;
    return zf_link_far_end(&picture->topology->links[link],
                           (struct zf_link_end){owner->index, iface->number});
}

static void compare_iface(struct zf_picture *picture, const struct zf_seen_iface *iface)
{
    const struct zf_link_end *intended = intended_peer(picture, iface);
    const struct zf_seen_iface *peer = iface->peer;

    if (intended && peer && zf_iface_at(picture, intended) == peer)
        return;

    struct zf_words near = zf_iface_words(iface);
    struct zf_words far = peer ? zf_iface_words(peer) : zf_words("an unknown component");
    if (intended && peer)
        zf_find(picture, ZF_FINDING_SWAPPED_LINK, iface->owner,
                "%s is linked to %s, but the file has it linked to %s", near.text, far.text,
                zf_topology_end_text(picture->topology, intended).text);
    else if (!intended && (!peer || (!intended_peer(picture, peer) && iface->id <= peer->id)))
        zf_find(picture, ZF_FINDING_EXTRA_LINK, iface->owner,
                "%s is linked to %s, but the file has no such link", near.text, far.text);
}

static bool was_read(const struct zf_picture *picture, const struct zf_link_end *end)
{
    return picture->components[end->component].read;
}

/* A register cannot tell a cable that is broken from one that was never there. */
static void compare_link(struct zf_picture *picture, const struct zf_link_spec *link)
{
    const struct zf_link_end *ends = link->ends;
    const struct zf_seen_iface *a = zf_iface_at(picture, &ends[0]);
    const struct zf_seen_iface *b = zf_iface_at(picture, &ends[1]);
    const struct zf_seen_iface *idle = NULL;

    if (zf_link_is_direct(link) || (!was_read(picture, &ends[0]) && !was_read(picture, &ends[1])))
        return;
    if (a && b && a->peer == b) {
        idle = a->state != ZF_ISTATE_UP ? a : b;
        if (idle->state == ZF_ISTATE_UP)
            return;
    } else if (a && b && a->peer && b->peer) {
        return;
    }
    zf_find(picture, ZF_FINDING_MISSING_LINK, &picture->components[ends[0].component],
            "the link from %s to %s is %s%s",
            zf_topology_end_text(picture->topology, &ends[0]).text,
            zf_topology_end_text(picture->topology, &ends[1]).text,
            idle ? "not in use: " : "down or missing", idle ? zf_iface_state_words(idle).text : "");
}

void zf_wiring_compare(struct zf_picture *picture)
{
    for (uint32_t i = 0; i < picture->iface_count; i++) {
        const struct zf_seen_iface *iface = picture->ifaces[i];

        if (iface->peer || (iface->owner->read && iface->state != ZF_ISTATE_DOWN))
            compare_iface(picture, iface);
    }
    for (uint32_t i = 0; i < picture->topology->link_count; i++)
        compare_link(picture, &picture->topology->links[i]);
}
