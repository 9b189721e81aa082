/*
 * A packet that holds one channel, a link's direction and a VC, while it waits for the next makes
 * the first depend on the second. On lossless links a cycle of these can deadlock. The permitted
 * pairs may happen to avoid one, so packets are imagined between all endpoints as well.
 */
#include "control/verify/picture.h"

struct sources {
    struct zf_seen_iface **ingresses; /* where endpoints that do not relay send into the fabric */
    size_t ingress_count;
    struct zf_seen_list relays; /* endpoints that do */
};

struct search {
    const struct zf_picture *picture;
    const struct zf_walker *walker;
};

static bool relay_alike(const struct zf_seen_iface *a, const struct zf_seen_iface *b)
{
    const struct zf_table_copy *vcat = &a->vcat;

    return a->lprt == b->lprt && a->state == b->state && a->lprt_enabled == b->lprt_enabled &&
           a->mprt == b->mprt && a->mprt_enabled == b->mprt_enabled && vcat->rows == b->vcat.rows &&
           (!vcat->rows || memcmp(vcat->bytes, b->vcat.bytes,
                                  (size_t)vcat->rows * vcat->columns * vcat->entry_bytes) == 0);
}

/* Packets need be followed from only one of the interfaces that relay alike. */
static void group_ifaces(const struct zf_seen *component)
{
    ZF_EACH_IFACE (iface, component) {
        const struct zf_seen_iface *first = component->ifaces;

        while (!relay_alike(first, iface))
            first++;
        iface->alike = first->id;
    }
}

static void add_ingress(struct sources *sources, struct zf_seen_iface *ingress)
{
    for (size_t i = sources->ingress_count;
         i-- > 0 && sources->ingresses[i]->owner == ingress->owner;)
        if (sources->ingresses[i]->alike == ingress->alike)
            return;
    *ZF_APPEND(sources->ingresses, sources->ingress_count) = ingress;
}

/* An endpoint that is merely dual-homed has relay enabled, but an empty LPRT. */
static bool carries_traffic(const struct zf_seen *component)
{
    return component->relays && component->lprts.count &&
           (component->is_switch || component->lprts.items[0]->table.rows ||
            (component->mprts.count && component->mprts.items[0]->table.rows));
}

/* No packet is meant to pass between it and most of the fabric. */
static bool is_secluded(const struct zf_seen *component)
{
    return component->foreign || (component->spec && component->spec->hidden);
}

static void add_sources(struct sources *sources, const struct zf_seen_subnet *subnet)
{
    for (size_t i = 0; i < subnet->members.count; i++) {
        struct zf_seen *component = subnet->members.items[i];

        if (!carries_traffic(component) || is_secluded(component))
            continue;
        if (!component->is_switch)
            *ZF_APPEND(sources->relays.items, sources->relays.count) = component;
        ZF_EACH_IFACE (iface, component)
            if (iface->state == ZF_ISTATE_UP && iface->peer && !iface->peer->owner->is_switch &&
                !carries_traffic(iface->peer->owner) && !is_secluded(iface->peer->owner))
                add_ingress(sources, iface);
    }
}

/* Each counts by itself, even beside one that relays alike, for the sake of its own link. */
static void add_ways_in(struct sources *sources, const struct zf_seen_subnet *subnet)
{
    for (size_t i = 0; i < subnet->members.count; i++)
        ZF_EACH_IFACE (iface, subnet->members.items[i])
            if (iface->is_way_in)
                *ZF_APPEND(sources->ingresses, sources->ingress_count) = iface;
}

static void free_sources(struct sources *sources)
{
    free(sources->ingresses);
    free(sources->relays.items);
}

static void send_on_each_vc(struct zf_walker *walker, struct zf_seen_iface *ingress)
{
    for (uint32_t vcs = zf_walker_vcs(walker); vcs; vcs &= vcs - 1)
        zf_walk_into(walker, ingress, __builtin_ctz(vcs));
}

/* Its SSDT has no row for a stranger, so it is taken to send as it relays. */
static void send_as_relayed(struct zf_walker *walker, const struct zf_seen *source,
                            const struct zf_seen *destination)
{
    const struct zf_lprt_list *copies =
        source->sid == destination->sid ? &source->lprts : &source->mprts;
    const struct zf_table_copy *table = copies->count ? &copies->items[0]->table : NULL;

    for (unsigned column = 0; table && column < table->columns; column++) {
        const uint8_t *entry = zf_table_entry(table, zf_row_for(table, destination), column);
        unsigned number = zf_field_get(entry, ZF_ROUTE_ENTRY_EI);

        if (zf_field_get(entry, ZF_ROUTE_ENTRY_V) && number < source->iface_count &&
            source->ifaces[number].peer)
            send_on_each_vc(walker, source->ifaces[number].peer);
    }
}

static void imagine_flows(struct zf_walker *walker, const struct sources *sources,
                          struct zf_seen *destination)
{
    if (is_secluded(destination))
        return;
    zf_walker_aim(walker, (struct zf_flow_kind){destination, .control = true, .imagined = true});
    for (size_t i = 0; i < sources->ingress_count; i++)
        if (zf_touches_island(destination, sources->ingresses[i]->owner->island))
            send_on_each_vc(walker, sources->ingresses[i]);
    for (size_t i = 0; i < sources->relays.count; i++)
        if (sources->relays.items[i] != destination)
            send_as_relayed(walker, sources->relays.items[i], destination);
}

static bool is_destination(const struct zf_seen *component)
{
    return !component->is_switch && component->has_cid && !component->absence;
}

/* Outside it all its endpoints' packets go alike, so one shows where those of the rest come in. */
static void imagine_subnet(struct zf_walker *walker, const struct sources *everywhere,
                           const struct zf_seen_subnet *subnet)
{
    struct zf_seen **next = subnet->members.items, **end = next + subnet->members.count;
    struct sources sources = {0};

    while (next < end && !is_destination(*next))
        next++;
    if (next == end)
        return;
    imagine_flows(walker, everywhere, *next);
    add_sources(&sources, subnet);
    add_ways_in(&sources, subnet);
    while (++next < end)
        if (is_destination(*next))
            imagine_flows(walker, &sources, *next);
    free_sources(&sources);
}

static void imagine_all_flows(struct zf_picture *picture, struct zf_walker *walker)
{
    struct sources everywhere = {0};

    ZF_EACH_SEEN (component, picture)
        group_ifaces(component);
    for (uint32_t i = 0; i < picture->subnet_count; i++)
        add_sources(&everywhere, &picture->subnets[i]);
    for (uint32_t i = 0; i < picture->subnet_count; i++)
        imagine_subnet(walker, &everywhere, &picture->subnets[i]);
    free_sources(&everywhere);
}

static uint32_t follow(const void *context, uint32_t channel, uint32_t *turn)
{
    const struct search *search = context;
    const uint64_t *turns = zf_walker_turns(search->walker, channel);
    unsigned vcs = search->picture->vcs;
    const struct zf_seen *relay = search->picture->ifaces[channel / vcs]->owner;

    for (; turns && *turn < relay->iface_count * vcs; ++*turn)
        if (turns[*turn / 64] >> *turn % 64 & 1)
            return relay->ifaces[*turn / vcs].peer->id * vcs + *turn % vcs;
    return ZF_NONE;
}

static void report_cycle(struct zf_picture *picture, const struct zf_hop *cycle, uint32_t length)
{
    struct zf_seen_iface **egresses = zf_alloc(length, sizeof(struct zf_seen_iface *));
    unsigned *vcs = zf_alloc(length, sizeof(*vcs));

    for (uint32_t i = 0; i < length; i++) {
        egresses[i] = picture->ifaces[cycle[i].node / picture->vcs]->peer;
        vcs[i] = cycle[i].node % picture->vcs;
    }
    zf_find_circle(picture, ZF_FINDING_DEPENDENCY_CYCLE,
                   zf_format("a channel dependency cycle over %u links", length), egresses, vcs,
                   length);
    free(egresses);
    free(vcs);
}

void zf_dependencies_check(struct zf_picture *picture, struct zf_walker *walker)
{
    struct search search = {picture, walker};
    struct zf_graph graph = {picture->iface_count * picture->vcs, follow, &search};
    uint32_t length;

    imagine_all_flows(picture, walker);
    for (unsigned vc = 0; vc < picture->vcs; vc++) {
        struct zf_hop *cycle = zf_cycle_find(&graph, vc, picture->vcs, &length);

        if (cycle)
            report_cycle(picture, cycle, length);
        free(cycle);
    }
}
