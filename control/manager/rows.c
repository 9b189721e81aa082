/*
 * The order in which routes change. Writes to different switches arrive in any order, so a row
 * gains a route only once no mix of old and new rows beyond it can lead back. A row that still
 * carries traffic waits longer, until all beyond it have been acknowledged, so that no packet is
 * sent to a switch that is not ready for it. Taking a route away is always safe.
 *
 * What has to wait is planned again when the rest has arrived.
 */
#include "base/random.h"
#include "control/manager/member.h"
#include "control/manager/planner.h"
#include "control/manager/registers.h"
#include "control/manager/routing.h"
#include "control/manager/tables.h"

static const struct zf_waypoint arrival = {.loop_free = true, .settled = true};
static const struct zf_waypoint unknown;

/* With AutoStop, an interface whose link failed stays shut until the manager enables it again. */
static bool is_shut(const struct zf_planner *planner, const struct zf_member *member,
                    uint16_t egress)
{
    const struct zf_waypoint *here = zf_waypoint_of(planner, member);
    size_t at = here->first_far_end + egress;

    return at >= here[1].first_far_end || !planner->far_ends[at].enabled;
}

static const struct zf_waypoint *behind(const struct zf_planner *planner,
                                        const struct zf_member *member, uint16_t egress)
{
    uint32_t far =
        planner->far_ends[zf_waypoint_of(planner, member)->first_far_end + egress].member;

    if (far == ZF_POLICY_NONE)
        return &unknown;
    return far == planner->destination->index ? &arrival : &planner->points[far];
}

static bool holds(const struct zf_held_row *row, uint16_t egress)
{
    for (unsigned i = 0; i < row->count; i++)
        if (row->egress[i] == egress)
            return true;
    return false;
}

/* Control packets do not count: they wait for the switches that are nearer than their target. */
static bool may_carry_traffic(const struct zf_planner *planner, const struct zf_member *member,
                              const struct zf_held_row *row)
{
    if (planner->destination->unrouted)
        return !row->known;
    for (unsigned i = 0; i < row->count; i++)
        if (!is_shut(planner, member, row->egress[i]))
            return true;
    return !row->known;
}

/* Keeps the routes that may be set now. Returns whether that is all of them. */
static bool keep_safe(const struct zf_planner *planner, const struct zf_member *member,
                      const struct zf_held_row *row, struct zf_hops *hops)
{
    bool in_use = may_carry_traffic(planner, member, row);
    unsigned wanted = hops->count;

    hops->count = 0;
    for (unsigned i = 0; i < wanted; i++) {
        const struct zf_waypoint *next = behind(planner, member, hops->egress[i]);

        if (!(in_use ? next->settled : next->loop_free) && !holds(row, hops->egress[i]))
            continue;
        /* A detour by itself would count as the shortest route. */
        if (hops->detour[i] && !hops->count)
            break;
        hops->detour[hops->count] = hops->detour[i];
        hops->egress[hops->count++] = hops->egress[i];
    }
    return hops->count == wanted;
}

/* Control packets would meet this row as it was, so those who need it must wait too. */
static void hold_back_control(const struct zf_planner *planner, const struct zf_member *member,
                              const struct zf_hops *hops, bool relayed)
{
    struct zf_manager *manager = planner->manager;
    const struct zf_member *destination = planner->destination;
    uint32_t links = hops->switches_ahead + 1;

    if (relayed && !zf_member_carries_transit(member))
        return;
    if (destination == manager->self)
        manager->routed_depth = ZF_MIN(manager->routed_depth, member->depth - 1);
    else if (relayed && member != manager->self && destination->managed &&
             (planner->global ? zf_waypoint_of(planner, member)->leads_to == destination->subnet
                              : member->depth + links == destination->depth))
        manager->routed_depth = ZF_MIN(manager->routed_depth, destination->depth - 1);
}

/* An interface may be enabled again meanwhile, so a row that waits gives up its dead routes. */
static bool prune(const struct zf_planner *planner, const struct zf_member *member,
                  const struct zf_held_row *row, struct zf_hops *hops)
{
    *hops = (struct zf_hops){.switches_ahead = hops->switches_ahead};
    for (unsigned i = 0; i < row->count && hops->count < ZF_HOPS_MAX; i++)
        if (!is_shut(planner, member, row->egress[i]))
            hops->egress[hops->count++] = row->egress[i];
    return hops->count < row->count;
}

enum progress {
    UNTOUCHED,
    PARTLY_SET,
    SET,
};

static enum progress screen(const struct zf_planner *planner, const struct zf_member *member,
                            const struct zf_held_row *row, struct zf_hops *hops, bool relayed)
{
    if (keep_safe(planner, member, row, hops))
        return SET;
    planner->manager->routes_deferred = true;
    if (planner->global)
        planner->destination->subnet->rows_deferred = true;
    else
        planner->destination->rows_deferred = true;
    if (hops->count)
        return PARTLY_SET;
    hold_back_control(planner, member, hops, relayed);
    return prune(planner, member, row, hops) ? PARTLY_SET : UNTOUCHED;
}

/* Takes from `standing` what the row lacks. Returns whether it is now set as planned. */
static bool set_relay_row(struct zf_planner *planner, struct zf_member *relay,
                          struct zf_waypoint *standing)
{
    uint32_t gcid = zf_member_gcid(planner->destination);
    struct zf_held_row row;
    struct zf_hops hops;

    zf_paths_choose(planner, relay, relay->lprt_columns, &hops);
    zf_lprt_held(relay, gcid, &row);

    enum progress progress = screen(planner, relay, &row, &hops, true);
    bool loop_free = progress != UNTOUCHED && row.confirmed;
    bool settled = loop_free && progress == SET && row.count == hops.count && row.uniform;

    if (progress != UNTOUCHED)
        zf_lprt_set_planned(relay, gcid, &hops);
    for (unsigned i = 0; loop_free && i < row.count; i++)
        loop_free = is_shut(planner, relay, row.egress[i]) ||
                    behind(planner, relay, row.egress[i])->loop_free;
    for (unsigned i = 0; settled && i < hops.count; i++)
        settled = holds(&row, hops.egress[i]) && behind(planner, relay, hops.egress[i])->settled;
    standing->loop_free &= loop_free || row.absent;
    standing->settled &= settled || row.absent;
    return progress == SET;
}

static uint64_t digest_group(const struct zf_planner *planner)
{
    uint64_t digest = planner->beyond;

    for (size_t i = 0; i < planner->group.count; i++)
        digest = zf_mix64(digest + planner->group.items[i]->cid + 1);
    return digest;
}

/* Of all that the relay's rows for the group follow from. 0 if they may be its own links. */
static uint64_t digest_rows(const struct zf_planner *planner, const struct zf_member *relay,
                            uint64_t group)
{
    const struct zf_waypoint *here = zf_waypoint_of(planner, relay);
    const struct zf_trunk *choices = &planner->choices[here->first_trunk];
    uint64_t digest = zf_mix64(group + relay->cid);

    if (!zf_member_carries_transit(relay) || here->distance == 0 ||
        (here->distance == 1 && !planner->beyond &&
         !zf_member_carries_transit(planner->destination)))
        return 0;
    for (unsigned i = 0; i < here->choices; i++)
        digest = zf_mix64(digest + choices[i].egress + 1);
    return zf_mix64(digest + here->distance) | 1;
}

/* Most relays' rows stay as they are, which the digest from the last plan shows at a glance. */
static void set_relay_rows(struct zf_planner *planner, struct zf_member *relay, uint64_t group)
{
    struct zf_waypoint *here = zf_waypoint_of(planner, relay);
    struct zf_waypoint standing = {.loop_free = true, .settled = true};
    uint64_t digest = digest_rows(planner, relay, group);
    uint16_t first = planner->group.items[0]->cid;

    if (!relay->planned)
        relay->planned = zf_alloc(ZF_CID_COUNT, sizeof(*relay->planned));
    if (digest && here->was_quiet && relay->planned[first] == digest) {
        for (unsigned i = 0; i < here->choices; i++) {
            const struct zf_waypoint *next =
                behind(planner, relay, planner->choices[here->first_trunk + i].egress);

            standing.loop_free &= next->loop_free;
            standing.settled &= next->settled;
        }
    } else {
        for (size_t i = 0; i < planner->group.count; i++) {
            planner->destination = planner->group.items[i];
            relay->planned[planner->destination->cid] = 0;
            if (!set_relay_row(planner, relay, &standing))
                digest = 0;
        }
        relay->planned[first] = digest;
    }
    here->loop_free = standing.loop_free;
    here->settled = standing.settled;
}

void zf_rows_relay(struct zf_planner *planner)
{
    uint64_t group = digest_group(planner);

    planner->destination = planner->group.items[0];
    for (size_t i = 0; i < planner->relays.count; i++) {
        struct zf_waypoint *point = zf_waypoint_of(planner, planner->order[i]);

        point->loop_free = point->settled = false;
    }
    for (size_t i = 0; i < planner->relays.count; i++)
        set_relay_rows(planner, planner->order[i], group);
}

/* Traffic is moved to a way in only once that has its own rows. The gate is never waited for. */
static bool is_ready_to_enter(const struct zf_member *relay, bool subnet_ready)
{
    return relay == relay->subnet->gate || (subnet_ready && !zf_tables_pending(relay));
}

/* The manager's own subnet has to be entered at once, or answers would never come back. */
static bool has_inner_rows(const struct zf_subnet *subnet)
{
    for (unsigned cid = 0; subnet->gate != subnet->gate->manager->self && cid < ZF_CID_COUNT; cid++)
        if (subnet->by_cid[cid] && subnet->by_cid[cid]->rows_deferred)
            return false;
    return true;
}

void zf_rows_relay_to_subnet(struct zf_planner *planner)
{
    const struct zf_subnet *subnet = planner->destination->subnet;
    bool subnet_ready = has_inner_rows(subnet);

    for (size_t i = 0; i < planner->relays.count; i++) {
        const struct zf_member *relay = planner->order[i];
        struct zf_waypoint *point = zf_waypoint_of(planner, relay);

        point->loop_free = relay->subnet == subnet;
        point->settled = point->loop_free && is_ready_to_enter(relay, subnet_ready);
    }
    for (size_t i = 0; i < planner->relays.count; i++) {
        struct zf_waypoint standing = {.loop_free = true, .settled = true};
        struct zf_waypoint *point = zf_waypoint_of(planner, planner->order[i]);

        if (planner->order[i]->subnet == subnet)
            continue;
        set_relay_row(planner, planner->order[i], &standing);
        point->loop_free = standing.loop_free;
        point->settled = standing.settled;
    }
}

void zf_rows_originate(struct zf_planner *planner, struct zf_member *source)
{
    const struct zf_member *rival = zf_rival(planner->manager);
    uint32_t gcid = zf_member_gcid(planner->destination);
    struct zf_held_row row;
    struct zf_hops hops;

    enum zf_standing standing = planner->global || source == planner->manager->self
                                    ? ZF_ADMITTED
                                    : zf_member_standing(planner->destination);

    zf_paths_choose(planner, source, source->ssdt_columns, &hops);
    if (standing == ZF_UNPROVEN && hops.count)
        return;
    if (standing == ZF_BARRED)
        hops.count = 0;
    if (hops.count && !zf_member_is_switch(source) && !source->transit)
        zf_paths_add_detours(planner, source, source->ssdt_columns, &hops);
    zf_ssdt_held(source, gcid, &row);
    if (screen(planner, source, &row, &hops, false) == UNTOUCHED)
        return;
    zf_ssdt_set(source, gcid, &hops);
    if (rival && (planner->global ? planner->destination->subnet == rival->subnet
                                  : planner->destination == rival))
        zf_standby_path_set(source, &hops);
}

/* False if the relay has no row for the member. */
static bool lay_row(struct zf_member *relay, struct zf_member *member, const struct zf_hops *hops)
{
    bool was_changed = relay->routes_changed;
    bool harmless = relay->only_adding || !zf_tables_pending(relay);

    relay->routes_changed = false;

    bool fits = member->phase == ZF_STARTING ? zf_lprt_set(relay, zf_member_gcid(member), hops)
                                             : zf_lprt_fill(relay, zf_member_gcid(member), hops);
    if (relay->routes_changed) {
        relay->only_adding = harmless && !member->direct;
        member->path_stamp = ++member->manager->stamps;
        zf_member_wake(relay);
    }
    relay->routes_changed |= was_changed;
    return fits;
}

static void lay_way_back(struct zf_member *member)
{
    const struct zf_member *self = member->manager->self;
    struct zf_hops hops = {1, member->depth - 1, {member->uplink->number}};

    if (zf_member_relays(member))
        zf_lprt_fill(member, zf_member_gcid(self), &hops);
    else if (member->has_carried || zf_member_is_switch(member))
        zf_lprt_set(member, zf_member_gcid(self), &hops);
    if (member->phase != ZF_UP && !zf_ssdt_set(member, zf_member_gcid(self), &hops))
        zf_member_fail(member, "%s, which leaves no row for the manager's CID, %u",
                       zf_register_text(member->parts[ZF_PART_DEST], ZF_DEST_SSDTSize).text,
                       self->cid);
}

/*
 * Nothing is routed through a member that is starting, but switches that were cut off may still
 * have rows for it. Those are turned round from its end. One that is up has rows that work.
 * Outside its subnet, the rows are those that were laid for the gate.
 */
bool zf_rows_lay_path(struct zf_member *member)
{
    const struct zf_member *self = member->manager->self;
    struct zf_hops hops = {1};
    bool leads_only_there = true;

    lay_way_back(member);
    for (const struct zf_member_port *port = member->uplink->peer; port->owner != self;
         port = port->owner->uplink->peer, hops.switches_ahead++) {
        struct zf_member *relay = port->owner;
        struct zf_held_row row;

        if (relay->subnet != member->subnet && member != member->subnet->gate)
            break;
        hops.egress[0] = port->number;
        if (member->phase != ZF_STARTING) {
            lay_row(relay, member, &hops);
            continue;
        }
        zf_lprt_held(relay, zf_member_gcid(member), &row);
        if (!leads_only_there && !holds(&row, port->number))
            return false;
        leads_only_there &=
            !row.known || (row.confirmed && row.count == (unsigned)holds(&row, port->number));
        if (!lay_row(relay, member, &hops))
            zf_member_fail(member, "in %s, %s, which leaves no row for its CID, %u", relay->name,
                           zf_register_text(relay->parts[ZF_PART_SWITCH], ZF_SWITCH_LPRTSize).text,
                           member->cid);
    }
    return true;
}
