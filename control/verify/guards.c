/* Each interface that faces a tenant, or a component in quarantine, must have its guard. */
#include "control/verify/isolation.h"

struct edge {
    struct zf_picture *picture;
    const struct zf_seen_iface *iface;
    const struct zf_seen *peer;
};

static uint64_t get(const struct edge *edge, zf_control_field field)
{
    return zf_field_get(edge->iface->bytes, field);
}

static void hole(const struct edge *edge, const char *can, struct zf_words because)
{
    zf_find(edge->picture, ZF_FINDING_ISOLATION, edge->iface->owner, "%s can %s: %s %s",
            edge->peer->name, can, zf_iface_words(edge->iface).text, because.text);
}

static void check_source(const struct edge *edge)
{
    static const char can[] = "send in another's name";
    uint32_t expected = zf_gcid(get(edge, ZF_IFACE_PeerSID), get(edge, ZF_IFACE_PeerCID));
    bool named = get(edge, ZF_IFACE_ICAP1Control_PeerCIDConfigured) &&
                 get(edge, ZF_IFACE_ICAP1Control_PeerSIDConfigured);

    if (!get(edge, ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb))
        hole(edge, can, zf_words("has 0 in ICAP1Control.SrcCIDPktValidationEnb"));
    else if (!get(edge, ZF_IFACE_ICAP1Control_SrcSIDPktValidationEnb))
        hole(edge, can, zf_words("has 0 in ICAP1Control.SrcSIDPktValidationEnb"));
    else if (!named && edge->iface->ingress_akeys > 1)
        hole(edge, can,
             zf_words("takes its word for its ID, without ICAP1Control.PeerCIDConfigured "
                      "and PeerSIDConfigured"));
    else if (named && edge->peer->has_cid && expected != zf_seen_gcid(edge->peer))
        hole(edge, can,
             zf_words("expects CID %s in PeerCID and PeerSID", zf_gcid_text(expected).text));
}

static void check_keys(const struct edge *edge, bool quarantined)
{
    uint64_t allowed = (quarantined ? 0 : zf_seen_akeys(edge->picture, edge->peer)) |
                       !zf_seen_is_opaque(edge->peer);

    if (!get(edge, ZF_IFACE_IControl_IfaceAKeyValidationEnb)) {
        hole(edge, "use any Access Key", zf_words("has 0 in IControl.IfaceAKeyValidationEnb"));
        return;
    }
    if (edge->iface->ingress_akeys & ~allowed)
        hole(edge, "send with an Access Key that is not its own",
             zf_words("has too many bits in IngressAKeyMask"));
    if (edge->iface->egress_akeys & ~allowed)
        hole(edge, "be sent packets with an Access Key that is not its own",
             zf_words("has too many bits in EgressAKeyMask"));
}

static void check_edge(const struct edge *edge, bool quarantined)
{
    bool manages = edge->peer->spec && edge->peer->spec->manager != ZF_ROLE_NONE;

    edge->picture->report->guards++;
    check_source(edge);
    check_keys(edge, quarantined);
    if (!manages && get(edge, ZF_IFACE_IControl_IngressDREnb))
        hole(edge, "send a manager's requests", zf_words("has 1 in IControl.IngressDREnb"));
    if (get(edge, ZF_IFACE_LinkCTLControl_RecvPeerCResetEnb))
        hole(edge, "reset its neighbour", zf_words("has 1 in LinkCTLControl.RecvPeerCResetEnb"));
    if (quarantined && !edge->iface->control_only)
        hole(edge, "pass data in quarantine",
             zf_words("has 0 in ICAP1Control.CtlOpClassPktFiltEnb"));
}

/* An external's link may come up at any time, so its place in the file counts. */
static const struct zf_seen *faced_by(const struct zf_picture *picture,
                                      const struct zf_seen_iface *iface)
{
    const struct zf_topology *topology = picture->topology;
    uint32_t link = iface->owner->spec
                        ? zf_topology_link_at(topology, iface->owner->index, iface->number)
                        : ZF_NONE;

    for (unsigned side = 0; link != ZF_NONE && side < 2; side++)
        if (zf_seen_is_external(&picture->components[topology->links[link].ends[side].component]))
            return &picture->components[topology->links[link].ends[side].component];
    return iface->peer ? iface->peer->owner : NULL;
}

/* An endpoint that the manager routes others' traffic through has routes in its LPRT. */
static bool speaks_for_others(const struct zf_seen *peer)
{
    return peer->is_switch || (peer->lprts.count && peer->lprts.items[0]->table.rows) ||
           (peer->mprts.count && peer->mprts.items[0]->table.rows);
}

static void warn_of_enclosure(struct zf_picture *picture, const struct zf_seen *member)
{
    const struct zf_seen *bridge = &picture->components[member->spec->enclosed_by];

    zf_find(picture, ZF_FINDING_TRUSTED, bridge,
            "the enclosure of %s has a manager of its own, so it is trusted like a switch",
            bridge->name);
}

static void check_iface(struct zf_picture *picture, const struct zf_seen_iface *iface)
{
    struct edge edge = {picture, iface, faced_by(picture, iface)};

    if (!edge.peer || edge.peer == iface->owner)
        return;

    bool quarantined = zf_seen_is_quarantined(picture, edge.peer);
    bool guarded = get(&edge, ZF_IFACE_ICAP1Control_SrcCIDPktValidationEnb);
    if (quarantined || (picture->topology->partition_count && zf_seen_is_external(edge.peer))) {
        check_edge(&edge, quarantined);
        return;
    }
    if (!picture->topology->partition_count || !edge.peer->read ||
        !get(&edge, ZF_IFACE_ICAP1_SrcCIDPktValidationSup))
        return;
    if (zf_seen_is_enclosed(iface->owner) || zf_seen_is_enclosed(edge.peer))
        warn_of_enclosure(picture, zf_seen_is_enclosed(edge.peer) ? edge.peer : iface->owner);
    else if (guarded || !speaks_for_others(edge.peer))
        check_edge(&edge, false);
    else if (edge.peer->spec && edge.peer->spec->kind == ZF_KIND_BRIDGE &&
             edge.peer->spec->manager == ZF_ROLE_NONE)
        zf_find(picture, ZF_FINDING_TRUSTED, edge.peer,
                "%s carries other components' packets, so it is trusted like a switch",
                edge.peer->name);
}

/* What an external or a component in quarantine says of its own interfaces proves nothing. */
void zf_guards_check(struct zf_picture *picture)
{
    ZF_EACH_SEEN (component, picture)
        if (component->read && !zf_seen_is_external(component) &&
            !zf_seen_is_quarantined(picture, component))
            ZF_EACH_IFACE (iface, component)
                check_iface(picture, iface);
}
