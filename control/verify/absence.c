/* Says why a component is cut off from the manager, or did not answer it. */
#include "control/verify/picture.h"

/* Where the file's way to a component that is cut off leaves those that are not. */
struct border {
    bool known;
    const struct zf_link_end *inside; /* NULL for a component that is not cut off */
    const struct zf_link_end *outside;
};

static struct border *find_borders(const struct zf_picture *picture)
{
    const struct zf_topology *topology = picture->topology;
    struct border *borders = zf_alloc(picture->count, sizeof(*borders));
    uint32_t *queue = zf_alloc(picture->count, sizeof(*queue));
    size_t count = 0;

    ZF_EACH_SEEN (component, picture) {
        borders[component->index].known = zf_can_meet(picture->origin, component);
        if (borders[component->index].known && component->spec)
            queue[count++] = component->index;
    }
    for (size_t next = 0; next < count; next++) {
        uint32_t at = queue[next];

        for (uint32_t i = 0; i < topology->components[at].interfaces; i++) {
            uint32_t link = zf_topology_link_at(topology, at, i);
            if (link == ZF_NONE)
                continue;

            const struct zf_link_end *ends = topology->links[link].ends;
            const struct zf_link_end *near = &ends[ends[0].component != at];
            const struct zf_link_end *far = &ends[ends[0].component == at];
            if (borders[far->component].known)
                continue;
            borders[far->component] =
                borders[at].inside ? borders[at] : (struct border){true, near, far};
            queue[count++] = far->component;
        }
    }
    free(queue);
    return borders;
}

static struct zf_words border_words(const struct zf_picture *picture,
                                    const struct zf_seen *component, const struct border *border)
{
    if (component->stranded)
        return zf_words("subnet %u is split, and no working links within it lead there from the "
                        "part that the manager has",
                        component->sid);
    if (!border->known)
        return zf_words("the file has no links that lead to it");

    const struct zf_seen_iface *inside = zf_iface_at(picture, border->inside);
    const struct zf_seen *outside = &picture->components[border->outside->component];
    if (inside && inside->peer && inside->peer->owner == outside)
        return zf_words("it lies behind %s, which does not relay", inside->owner->name);

    struct zf_words behind = zf_words("it lies behind %s, and ", outside->name);
    return zf_words("%sthe link from %s to %s is down or missing",
                    outside == component ? "" : behind.text,
                    zf_topology_end_text(picture->topology, border->inside).text,
                    zf_topology_end_text(picture->topology, border->outside).text);
}

/* What a neighbour's Peer State shows to be wrong with it, if anything. */
static struct zf_words hearsay(const struct zf_seen *component)
{
    ZF_EACH_IFACE (iface, component) {
        if (!iface->peer || !iface->peer->owner->read)
            continue;

        const uint8_t *bytes = iface->peer->bytes;
        struct zf_words witness = zf_iface_words(iface->peer);
        unsigned state = zf_field_get(bytes, ZF_IFACE_PeerState_PeerCState);
        unsigned cid = zf_field_get(bytes, ZF_IFACE_PeerCID);

        if (zf_field_get(bytes, ZF_IFACE_PeerState_PeerInbandMgmtDisabled))
            return zf_words("; %s sees that its InbandMgmtDisable is set", witness.text);
        if (component->has_cid && zf_field_get(bytes, ZF_IFACE_PeerState_PeerCIDValid) &&
            cid != component->cid)
            return zf_words("; %s sees CID %u there, not %u", witness.text, cid, component->cid);
        if (state != ZF_CSTATE_UP && zf_field_get(bytes, ZF_IFACE_PeerState_PeerIfaceIDValid))
            return zf_words("; %s sees that it is %s", witness.text, zf_cstate_words(state));
    }
    return (struct zf_words){""};
}

static struct zf_finding *find_unread(struct zf_picture *picture, const struct zf_seen *component)
{
    bool elsewhere = !picture->origin && (component->target == ZF_NONE ||
                                          picture->job->targets[component->target].absent);

    if (elsewhere)
        return zf_find(picture, ZF_FINDING_UNSEEN, component,
                       "a loop through %s would not be seen: %s", component->name,
                       component->failure);
    return zf_find(picture, ZF_FINDING_UNREAD, component, "cannot read %s: %s%s", component->name,
                   component->failure, hearsay(component).text);
}

void zf_late_failures_report(struct zf_picture *picture)
{
    ZF_EACH_SEEN (component, picture)
        if (component->read && component->failure)
            zf_find(picture, ZF_FINDING_UNREAD, component, "%s: %s", component->name,
                    component->failure);
}

void zf_absences_explain(struct zf_picture *picture)
{
    struct border *borders =
        picture->origin && picture->origin->read ? find_borders(picture) : NULL;

    ZF_EACH_SEEN (component, picture) {
        if (component->foreign)
            component->absence =
                zf_find(picture, ZF_FINDING_UNSEEN, component, "%s", component->failure);
        if (component->read || component->foreign ||
            (zf_seen_is_opaque(component) && !component->has_cid))
            continue;
        if (borders && component->spec && !zf_can_meet(picture->origin, component))
            component->absence = zf_find(
                picture, ZF_FINDING_CUT_OFF, component, "%s is cut off: %s", component->name,
                border_words(picture, component, &borders[component->index]).text);
        else if (component->failure && (picture->origin || component->can_relay))
            component->absence = find_unread(picture, component);
    }
    free(borders);
}
