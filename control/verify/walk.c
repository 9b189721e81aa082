/*
 * Follows a flow along every valid route, as workers would: one whose interface, VC or key is not
 * usable is passed over, and any other may be taken. What happens from each channel on is kept, so
 * all the sources of one flow cost one search of the fabric.
 */
#include "control/verify/obstacle.h"

struct channel {
    uint32_t aim; /* the rest holds if this is the walker's */
    bool open;    /* it is on the path that is being followed */
    struct zf_fate fate;
    uint64_t *exits; /* by which it goes on to other relays, as in `turns` */
};

/* A row whose routes are being tried. */
struct frame {
    struct zf_seen_iface *ingress;
    struct channel *channel;
    unsigned vc;
    unsigned column;
    bool any_usable;
    struct attempt passed_over;
};

struct zf_walker {
    struct zf_picture *picture;
    struct zf_flow_kind flow;
    uint32_t aim;
    uint32_t source_vcs;
    const struct zf_seen *source; /* of the packet, unless it is imagined */
    struct channel *channels;
    uint64_t **turns;
    struct frame *frames;
    size_t depth;
};

struct zf_walker *zf_walker_create(struct zf_picture *picture)
{
    struct zf_walker *walker = zf_alloc(1, sizeof(*walker));
    size_t channels = (size_t)picture->iface_count * picture->vcs;

    walker->picture = picture;
    walker->channels = zf_alloc(channels, sizeof(*walker->channels));
    walker->turns = zf_alloc(channels, sizeof(*walker->turns));
    walker->frames = zf_alloc(channels, sizeof(*walker->frames));
    return walker;
}

void zf_walker_destroy(struct zf_walker *walker)
{
    for (size_t i = 0; i < (size_t)walker->picture->iface_count * walker->picture->vcs; i++) {
        free(walker->turns[i]);
        free(walker->channels[i].exits);
    }
    free(walker->turns);
    free(walker->channels);
    free(walker->frames);
    free(walker);
}

void zf_walker_aim(struct zf_walker *walker, struct zf_flow_kind flow)
{
    const struct zf_flow_kind *last = &walker->flow;

    walker->aim += last->destination != flow.destination || last->akey != flow.akey ||
                   last->control != flow.control || last->imagined != flow.imagined;
    walker->flow = flow;
}

uint32_t zf_walker_vcs(const struct zf_walker *walker)
{
    return walker->source_vcs;
}

const uint64_t *zf_walker_turns(const struct zf_walker *walker, uint32_t channel)
{
    return walker->turns[channel];
}

static struct zf_finding *blame(struct zf_walker *walker, enum zf_finding_kind kind,
                                const struct zf_seen *component, const char *what, const char *why)
{
    struct zf_finding *finding =
        zf_find(walker->picture, walker->flow.imagined ? ZF_FINDING_GAP : kind, component, "%s%s",
                what, why);

    if (!walker->flow.imagined)
        zf_finding_separates(finding, walker->source, walker->flow.destination);
    return finding;
}

static void merge(struct zf_fate *fate, struct zf_fate other, unsigned relays_between)
{
    fate->fault = fate->fault ? fate->fault : other.fault;
    fate->vcs |= other.vcs;
    fate->relays = ZF_MAX(fate->relays, other.relays + relays_between);
}

static struct zf_words row_words(const struct zf_walker *walker, const struct zf_seen *owner,
                                 const struct zf_table_copy *table)
{
    return zf_row_words(walker->picture, owner, table, zf_row_for(table, walker->flow.destination));
}

static struct zf_table_copy table_at(const struct zf_walker *walker,
                                     const struct zf_seen_iface *ingress)
{
    return zf_lprt_of(ingress, zf_relay_routes(ingress, walker->flow.destination));
}

/* Once a row's routes have been tried. Returns the fault if none could be used. */
static struct zf_finding *close_row(struct zf_walker *walker, const struct zf_seen *owner,
                                    const struct zf_table_copy *table, const struct frame *row)
{
    struct zf_picture *picture = walker->picture;
    enum obstacle obstacle = row->passed_over.obstacle;

    if (!row->any_usable) {
        struct zf_words why = obstacle
                                  ? zf_words(" has no route that can be used: %s",
                                             obstacle_words(&walker->flow, &row->passed_over).text)
                                  : zf_words(" has no valid route");

        return blame(walker, ZF_FINDING_ROUTE, owner, row_words(walker, owner, table).text,
                     why.text);
    }
    /* loops.c has warned of the LPRTs' routes to interfaces that are not up. */
    if (!walker->flow.imagined && (obstacle > NOT_UP || (obstacle && !row->ingress)))
        zf_find(picture, ZF_FINDING_DEAD_ROUTE, owner,
                "an %s of %s has a route that cannot be used: %s", table->name, owner->name,
                obstacle_words(&walker->flow, &row->passed_over).text);
    return NULL;
}

/* Why the interface drops the packet whatever its DCID, or NULL. */
static struct zf_finding *check_ingress(struct zf_walker *walker,
                                        const struct zf_seen_iface *ingress)
{
    const struct zf_seen *owner = ingress->owner;
    bool passing = owner != walker->flow.destination;
    bool near = owner->sid == walker->flow.destination->sid;
    const char *table = near ? "LPRT" : "MPRT";
    struct zf_words words;

    if (!zf_seen_handles(owner, walker->flow.control))
        words = zf_state_words(owner);
    else if (ingress->state != ZF_ISTATE_UP)
        words = zf_iface_state_words(ingress);
    else if (ingress->control_only && !walker->flow.control)
        words = obstacle_words(&walker->flow,
                               &(struct attempt){CONTROL_ONLY, ingress->owner, ingress->number});
    else if (passing && !owner->relays)
        words = zf_words("%s does not relay: its SwitchOpCTL.PktRelayEnb is 0", owner->name);
    else if (passing && !zf_relay_routes(ingress, walker->flow.destination))
        words = zf_words("%s does not relay: it has no %s", zf_iface_words(ingress).text, table);
    else if (passing && !(near ? ingress->lprt_enabled : ingress->mprt_enabled))
        words = zf_words("%s does not relay: its ICAP1Control.%sEnb is 0",
                         zf_iface_words(ingress).text, table);
    else if (passing && !admits(&walker->flow, ingress->ingress_akeys))
        words = zf_words("the IngressAKeyMask of %s bars Access Key %u",
                         zf_iface_words(ingress).text, walker->flow.akey);
    else
        return NULL;
    return blame(walker, ZF_FINDING_REGISTER, owner, words.text, "");
}

static size_t exit_words(const struct zf_walker *walker, const struct zf_seen *relay)
{
    return (relay->iface_count * walker->picture->vcs + 63) / 64;
}

/* Only a channel between two relays can be part of a cycle. */
static void note_turns(struct zf_walker *walker, const struct zf_seen_iface *ingress, unsigned vc,
                       const struct channel *channel)
{
    uint64_t **turns = &walker->turns[(size_t)ingress->id * walker->picture->vcs + vc];
    size_t words = exit_words(walker, ingress->owner);

    if (!channel->exits || !ingress->between_relays)
        return;
    if (!*turns)
        *turns = zf_alloc(words, sizeof(**turns));
    for (size_t i = 0; i < words; i++)
        (*turns)[i] |= channel->exits[i];
}

static struct zf_finding *loop_at(const struct zf_walker *walker, const struct zf_seen *relay)
{
    const struct zf_seen *destination = walker->flow.destination;

    return relay->sid == destination->sid ? destination->subnet->loops[destination->cid]
                                          : destination->subnet->loop;
}

/* True if the packet's fate is known. Otherwise a frame for the interface's row is pushed. */
static bool arrive(struct zf_walker *walker, struct zf_seen_iface *ingress, unsigned vc,
                   struct zf_fate *fate)
{
    size_t id = walker->flow.imagined ? ingress->alike : ingress->id;
    struct channel *channel = &walker->channels[id * walker->picture->vcs + vc];
    const struct zf_seen *owner = ingress->owner;

    ingress->is_way_in |=
        owner->sid == walker->flow.destination->sid && zf_iface_is_border(ingress);
    if (channel->aim != walker->aim) {
        *channel = (struct channel){walker->aim, .exits = channel->exits};
        if (channel->exits)
            memset(channel->exits, 0, exit_words(walker, owner) * sizeof(uint64_t));
        if (owner->read)
            channel->fate.fault = check_ingress(walker, ingress);
        else if (owner != walker->flow.destination)
            channel->fate.fault = owner->absence;
        if (owner == walker->flow.destination) {
            channel->fate.vcs = 1U << vc;
        } else if (owner->read && !channel->fate.fault) {
            channel->open = true;
            walker->frames[walker->depth++] = (struct frame){ingress, channel, vc};
            return false;
        }
    }
    note_turns(walker, ingress, vc, channel);
    *fate = channel->open ? (struct zf_fate){loop_at(walker, owner)} : channel->fate;
    return true;
}

/* Packets from within the subnet have no SIDs, so they would not survive that. */
static bool leaves_subnet(const struct zf_walker *walker, const struct zf_seen_iface *egress)
{
    return egress->owner->sid == walker->flow.destination->sid && zf_iface_is_border(egress);
}

static bool leads_astray(const struct zf_walker *walker, const struct zf_seen_iface *egress)
{
    if (leaves_subnet(walker, egress))
        return true;
    if (egress->between_relays)
        return false;

    const struct zf_seen *next = egress->peer->owner;
    return next != walker->flow.destination && !next->can_relay && !next->absence;
}

static struct zf_fate blame_astray(struct zf_walker *walker, const struct zf_table_copy *table,
                                   const struct zf_seen_iface *egress)
{
    struct zf_words row = row_words(walker, egress->owner, table);
    struct zf_words where =
        egress->peer
            ? zf_words(" leads by %s to %s, which %s", zf_iface_words(egress).text,
                       egress->peer->owner->name,
                       leaves_subnet(walker, egress) ? "is in another subnet" : "does not relay")
            : zf_words(" leads by %s to an unknown component", zf_iface_words(egress).text);

    return (struct zf_fate){blame(walker, ZF_FINDING_ROUTE, egress->owner, row.text, where.text)};
}

static void note_exit(const struct zf_walker *walker, struct channel *channel,
                      const struct zf_seen_iface *egress, unsigned vc)
{
    unsigned bit = egress->number * walker->picture->vcs + vc;

    if (!egress->between_relays)
        return;
    if (!channel->exits)
        channel->exits = zf_alloc(exit_words(walker, egress->owner), sizeof(uint64_t));
    channel->exits[bit / 64] |= UINT64_C(1) << bit % 64;
}

static void try_route(struct zf_walker *walker, struct frame *frame, const uint8_t *entry)
{
    struct zf_seen_iface *ingress = frame->ingress;
    struct attempt attempt = {
        .owner = ingress->owner,
        .number = zf_field_get(entry, ZF_ROUTE_ENTRY_EI),
        .vcat = &ingress->vcat,
        .vc_in = frame->vc,
        .action = zf_field_get(entry, ZF_ROUTE_ENTRY_VCA),
    };
    struct zf_fate fate;

    judge(&walker->flow, walker->picture->vcs, &attempt, true);
    if (attempt.obstacle) {
        frame->passed_over = attempt;
        return;
    }

    const struct zf_seen_iface *egress = &ingress->owner->ifaces[attempt.number];
    frame->any_usable = true;
    if (!egress->peer || leads_astray(walker, egress)) {
        struct zf_table_copy table = table_at(walker, ingress);

        merge(&frame->channel->fate, blame_astray(walker, &table, egress), 1);
        return;
    }
    note_exit(walker, frame->channel, egress, attempt.vc);
    if (arrive(walker, egress->peer, attempt.vc, &fate))
        merge(&frame->channel->fate, fate, 1);
}

struct zf_fate zf_walk_into(struct zf_walker *walker, struct zf_seen_iface *ingress, unsigned vc)
{
    struct zf_fate fate = {0};

    arrive(walker, ingress, vc, &fate);
    while (walker->depth) {
        struct frame *frame = &walker->frames[walker->depth - 1];
        const struct zf_table_copy *lprt =
            &zf_relay_routes(frame->ingress, walker->flow.destination)->table;

        if (frame->column < lprt->columns) {
            const uint8_t *entry =
                zf_table_entry(lprt, zf_row_for(lprt, walker->flow.destination), frame->column++);

            if (zf_field_get(entry, ZF_ROUTE_ENTRY_V))
                try_route(walker, frame, entry);
            continue;
        }
        fate = frame->channel->fate;
        if (!frame->any_usable || frame->passed_over.obstacle) {
            struct zf_table_copy table = table_at(walker, frame->ingress);

            merge(&fate, (struct zf_fate){close_row(walker, frame->ingress->owner, &table, frame)},
                  0);
        }
        frame->channel->open = false;
        frame->channel->fate = fate;
        note_turns(walker, frame->ingress, frame->vc, frame->channel);
        if (--walker->depth)
            merge(&frame[-1].channel->fate, fate, 1);
    }
    return fate;
}

static void try_own_route(struct zf_walker *walker, struct frame *row, struct attempt attempt,
                          struct zf_fate *fate)
{
    judge(&walker->flow, walker->picture->vcs, &attempt, false);
    if (attempt.obstacle) {
        row->passed_over = attempt;
        return;
    }

    const struct zf_seen_iface *egress = &attempt.owner->ifaces[attempt.number];
    row->any_usable = true;
    walker->source_vcs |= 1U << attempt.vc;
    merge(fate,
          !egress->peer || leads_astray(walker, egress)
              ? blame_astray(walker, zf_own_routes(attempt.owner, walker->flow.destination), egress)
              : zf_walk_into(walker, egress->peer, attempt.vc),
          0);
}

/* With no tables to go by, it may send by any link that could lead to the destination. */
static struct zf_fate walk_from_all_links(struct zf_walker *walker, const struct zf_seen *source,
                                          unsigned vc)
{
    const struct zf_seen *destination = walker->flow.destination;
    struct zf_fate fate = {0};

    ZF_EACH_IFACE (iface, source) {
        const struct zf_seen *next = iface->peer ? iface->peer->owner : NULL;

        if (next && (next == destination ||
                     (next->can_relay && zf_touches_island(destination, next->island))))
            merge(&fate, zf_walk_into(walker, iface->peer, vc), 0);
    }
    return fate;
}

struct zf_fate zf_walk_from(struct zf_walker *walker, struct zf_seen *source,
                            const struct zf_table_copy *vcat, unsigned vc)
{
    struct zf_fate fate = {0};
    struct frame row = {0};
    const struct zf_table_copy *table = zf_own_routes(source, walker->flow.destination);

    walker->source = source;
    if (!table->address)
        return walk_from_all_links(walker, source, vc);
    for (unsigned column = 0; column < table->columns; column++) {
        const uint8_t *entry =
            zf_table_entry(table, zf_row_for(table, walker->flow.destination), column);
        struct attempt attempt = {NO_OBSTACLE, source, zf_field_get(entry, ZF_ROUTE_ENTRY_EI),
                                  vcat,        vc,     zf_field_get(entry, ZF_ROUTE_ENTRY_VCA)};

        if (!zf_field_get(entry, ZF_ROUTE_ENTRY_V))
            continue;
        if (!source->rit.address) {
            try_own_route(walker, &row, attempt, &fate);
            continue;
        }

        uint32_t mask =
            zf_field_get(zf_table_entry(&source->rit, attempt.number, 0), ZF_RIT_ENTRY_EIM);
        if (!mask)
            row.passed_over = (struct attempt){EMPTY_RIT_ROW, source, attempt.number};
        for (; mask; mask &= mask - 1) {
            attempt.number = __builtin_ctz(mask);
            try_own_route(walker, &row, attempt, &fate);
        }
    }
    merge(&fate, (struct zf_fate){close_row(walker, source, table, &row)}, 0);
    return fate;
}
