/* The states of a local manager. Its registers, not its memory, say whether it has joined. */
#include <stdlib.h>

#include "base/audit.h"
#include "base/log.h"
#include "control/manager/local_private.h"
#include "control/manager/member.h"

/* Before a hand-over, so that no copy of a write is left to capture what has been reset. */
#define QUIET_TIME (100 * ZF_MILLISECOND)

/* Without a word from the fabric manager, it looks at its links; and then takes back. */
#define DOUBT_TIME (3 * ZF_CALL_INTERVAL / 2)
#define PATIENCE (3 * ZF_CALL_INTERVAL)

uint16_t zf_terms_cid(const struct zf_terms *terms, uint64_t serial)
{
    for (uint32_t i = 0; i < terms->count; i++)
        if (terms->serials[i] == serial)
            return terms->cids[i];
    return 0;
}

/* The caller frees its `components`. */
static struct zf_policy policy_for(const struct zf_policy *given, const struct zf_terms *terms)
{
    struct zf_policy policy = *given;
    struct zf_policy_component *components =
        zf_copy(given->components, given->component_count * sizeof(*components));

    for (uint32_t i = 0; terms->count && i < given->component_count; i++) {
        components[i].cid = zf_terms_cid(terms, components[i].serial);
        components[i].has_cid = components[i].cid != 0;
    }
    policy.components = components;
    policy.stance = terms->count ? ZF_STANCE_JOINED : ZF_STANCE_ALONE;
    return policy;
}

static void keep_components(struct zf_local *local, const struct zf_policy *policy)
{
    free(local->components);
    local->components = (struct zf_policy_component *)policy->components;
}

static void record(const struct zf_local *local, const char *event, const char *detail)
{
    const char *name = local->manager->self->name;

    zf_log(ZF_LOG_INFO, "manager: %s: %s: %s", name, event, detail);
    zf_manager_record(local->manager, local->manager->now, name, event, "%s", detail);
    zf_audit(ZF_AUDIT(OWNERSHIP, event, .component = name, .actor = name), "%s", detail);
}

/* Begins the manager's work afresh, by the terms if there are any. */
static void restart(struct zf_local *local, enum zf_local_state state)
{
    struct zf_manager *manager = local->manager;
    struct zf_policy policy = policy_for(&local->given, &local->terms);
    uint64_t now = manager->now;

    zf_release_end(&local->release, manager);
    zf_batch_cancel(&manager->channel, &local->own_batch);
    policy.epoch = manager->policy.epoch;
    manager->policy = policy;
    zf_manager_restart(manager);
    keep_components(local, &policy);
    manager->now = local->changed_at = now;
    local->state = state;
    local->followed = local->answered = 0;
}

static void go_alone(struct zf_local *local, bool reclaims)
{
    local->terms = (struct zf_terms){0};
    restart(local, ZF_LOCAL_ALONE);
    local->manager->policy.reclaims = reclaims;
    local->wary_until = local->manager->now + PATIENCE;
}

/* A visible bridge is the fabric manager's to bring up, and a revision says that it has. */
static void go_by_terms(struct zf_local *local)
{
    bool can_work = local->terms.revision || zf_member_is_hidden(local->manager->self);

    restart(local, can_work ? ZF_LOCAL_JOINED : ZF_LOCAL_WAITING);
}

static void read_own_core(struct zf_local *local)
{
    zf_batch_read(&local->manager->channel, &local->own_batch, (struct zf_label){.table = "Core"},
                  0, local->own_core, sizeof(local->own_core));
}

struct zf_local *zf_local_create(const struct zf_policy *policy, struct zf_transport transport)
{
    struct zf_local *local = zf_alloc(1, sizeof(*local));
    struct zf_policy own = policy_for(policy, &local->terms);

    local->given = *policy;
    local->manager = zf_manager_create(&own, transport);
    keep_components(local, &own);
    zf_channel_peer_init(&local->own_peer);
    local->own_peer.address.iface = ZF_MANAGER_LOCAL;
    zf_batch_init(&local->own_batch, &local->own_peer);
    read_own_core(local);
    return local;
}

void zf_local_destroy(struct zf_local *local)
{
    zf_release_end(&local->release, local->manager);
    zf_batch_cancel(&local->manager->channel, &local->own_batch);
    zf_manager_destroy(local->manager);
    free(local->components);
    free(local);
}

struct zf_manager *zf_local_manager(const struct zf_local *local)
{
    return local->manager;
}

void zf_local_notice_power(struct zf_local *local)
{
    local->heard_at = 0;
    local->terms.revision = 0;
    if (local->terms.count)
        go_by_terms(local);
    else
        go_alone(local, false);
}

static bool is_releasing(const struct zf_local *local)
{
    return local->state == ZF_LOCAL_YIELDING || local->state == ZF_LOCAL_RECLAIMING;
}

bool zf_local_check_policy(const struct zf_local *local, const struct zf_policy *next,
                           struct zf_error *error)
{
    if (is_releasing(local))
        return zf_fail(error, "the enclosure of %s is changing hands; try again in a moment",
                       local->manager->self->name);

    struct zf_policy policy = policy_for(next, &local->terms);
    bool possible = zf_manager_check_policy(local->manager, &policy, error);

    free((void *)policy.components);
    return possible;
}

void zf_local_update(struct zf_local *local, const struct zf_policy *next)
{
    struct zf_manager *manager = local->manager;
    struct zf_policy policy = policy_for(next, &local->terms);

    local->given = *next;
    policy.reclaims = manager->policy.reclaims;
    zf_manager_update(manager, &policy);
    keep_components(local, &policy);
    for (size_t i = 0; i < manager->members.count; i++)
        for (size_t j = 0; j < manager->members.items[i]->port_count; j++)
            manager->members.items[i]->ports[j]->border.refusal = ZF_MERGE_NO_REASON;
}

static void poll_members(struct zf_local *local)
{
    const struct zf_member_list *members = &local->manager->members;

    local->poll_at = local->manager->now + ZF_CALL_INTERVAL;
    for (size_t i = 0; i < members->count; i++)
        if (members->items[i]->phase == ZF_UP)
            zf_member_schedule(members->items[i], ZF_JOB_SURVEY);
}

void zf_local_take_offer(struct zf_local *local, const struct zf_terms *terms)
{
    struct zf_manager *manager = local->manager;
    struct zf_terms next = *terms;

    if (local->state == ZF_LOCAL_ALONE) {
        if (!zf_manager_settled(manager) || manager->now - local->changed_at < QUIET_TIME)
            return;
        local->terms = next;
        local->terms.revision = 0;
        local->state = ZF_LOCAL_YIELDING;
        zf_release_begin(&local->release, manager, true);
        return;
    }
    if (!next.revision)
        next.revision = local->terms.revision;
    if (next.count == local->terms.count && next.revision == local->terms.revision &&
        memcmp(next.cids, local->terms.cids, sizeof(next.cids)) == 0 &&
        memcmp(next.serials, local->terms.serials, sizeof(next.serials)) == 0)
        return;
    /* A restart would abandon the change of power that caused the revision. It is offered again. */
    if (manager->watch.power.member && local->state == ZF_LOCAL_JOINED) {
        poll_members(local);
        return;
    }
    local->terms = next;
    go_by_terms(local);
}

bool zf_local_receive(struct zf_local *local, const uint8_t *packet, size_t size, uint64_t now)
{
    /* The events of a release are its own doing. */
    if (local->state != ZF_LOCAL_ALONE && local->state != ZF_LOCAL_JOINED &&
        zf_packet_is_request(packet))
        return true;
    return zf_manager_receive(local->manager, packet, size, now);
}

/* A visible bridge that is marked and still its own was about to be reset, as the last. */
static void finish_starting(struct zf_local *local)
{
    const uint8_t *core = local->own_core;
    bool refused = local->own_batch.failed && !local->own_batch.failure.timed_out;
    bool marked = !local->own_batch.failed && zf_field_get(core, ZF_CORE_CAP1Control_SWMgmt1);
    bool runs = zf_cstate_is_configured(zf_field_get(core, ZF_CORE_CStatus_CState));

    local->heard_at = local->manager->now;
    if (refused || (marked && (!runs || zf_member_is_hidden(local->manager->self))))
        local->state = ZF_LOCAL_WAITING;
    else
        local->state = ZF_LOCAL_ALONE;
    zf_batch_cancel(&local->manager->channel, &local->own_batch);
}

static void reclaim(struct zf_local *local)
{
    local->state = ZF_LOCAL_RECLAIMING;
    zf_release_begin(&local->release, local->manager, false);
}

/* The fabric manager may have taken its bridge, for a sticky bit or by a late copy of a write. */
static void check_own_bridge(struct zf_local *local)
{
    struct zf_manager *manager = local->manager;

    if (local->own_batch.failed && !local->own_batch.failure.timed_out) {
        restart(local, ZF_LOCAL_WAITING);
        local->heard_at = manager->now;
    } else if (manager->self->phase == ZF_FAILED && zf_member_has_other_manager(manager->self)) {
        reclaim(local);
    } else if (manager->self->phase == ZF_FAILED && manager->now >= local->poll_at) {
        local->poll_at = manager->now + ZF_CALL_INTERVAL;
        zf_batch_cancel(&manager->channel, &local->own_batch);
        read_own_core(local);
    }
}

static void carry_release_on(struct zf_local *local)
{
    enum zf_release_state state = zf_release_advance(&local->release, local->manager);

    if (state == ZF_RELEASE_GOING)
        return;
    if (local->state == ZF_LOCAL_RECLAIMING) {
        go_alone(local, true);
        record(local, "take-back", "it is unplugged, and owns its whole enclosure again");
    } else if (state == ZF_RELEASE_FAILED) {
        go_alone(local, true);
    } else {
        go_by_terms(local);
        local->heard_at = local->manager->now;
        record(local, "hand-over", "it has left the visible members to the fabric manager");
    }
}

static bool is_plugged_in(const struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++) {
        const struct zf_member *member = manager->members.items[i];

        for (size_t j = 0; member->phase == ZF_UP && j < member->iface_count; j++)
            if (member->ports[j]->up && member->ports[j]->border.kind == ZF_BORDER_OUTER)
                return true;
    }
    return false;
}

/* A fabric manager that has only stopped is waited for. Returns when to look again. */
static uint64_t watch_fabric(struct zf_local *local)
{
    struct zf_manager *manager = local->manager;
    uint64_t silence = manager->now - local->heard_at;

    if (silence < DOUBT_TIME)
        return local->heard_at + DOUBT_TIME;
    if (manager->now < local->poll_at)
        return local->poll_at;
    if (silence < PATIENCE || is_plugged_in(manager)) {
        /* Lent members send their events to the fabric manager, so only reading shows a link go. */
        poll_members(local);
        return local->poll_at;
    }
    reclaim(local);
    return manager->now;
}

static bool lacks_members(const struct zf_manager *manager)
{
    for (uint32_t i = 0; i < manager->policy.component_count; i++)
        if (manager->members.items[i]->phase != ZF_UP)
            return true;
    return false;
}

/* A late reset can silence the very members that would report it. Returns when to look again. */
static uint64_t watch_members(struct zf_local *local)
{
    struct zf_manager *manager = local->manager;

    if (!local->wary_until || manager->self->phase != ZF_UP ||
        (manager->now >= local->wary_until && !lacks_members(manager)))
        return ZF_NEVER;
    if (manager->now >= local->poll_at)
        poll_members(local);
    return local->poll_at;
}

static uint64_t run_manager(struct zf_local *local, uint64_t now)
{
    struct zf_manager *manager = local->manager;
    uint64_t due = zf_manager_run(manager, now);

    if (!zf_manager_settled(manager) || local->writes != manager->channel.counts.writes)
        local->changed_at = now;
    local->writes = manager->channel.counts.writes;
    if (zf_manager_settled(manager)) {
        manager->policy.reclaims &= lacks_members(manager);
        local->followed = local->terms.revision;
    }
    zf_ways_review(manager);
    if (local->state == ZF_LOCAL_ALONE) {
        uint64_t call_due = zf_local_announce(local);

        due = ZF_MIN(due, call_due);
    }
    /* The review may have found work. */
    return manager->settled && !zf_manager_settled(manager) ? now : due;
}

uint64_t zf_local_run(struct zf_local *local, uint64_t now)
{
    struct zf_channel *channel = &local->manager->channel;
    uint64_t watch_due = ZF_NEVER;
    uint64_t due;

    local->manager->now = now;
    if (!local->heard_at)
        local->heard_at = now;
    zf_channel_expire(channel, now);
    if (local->state == ZF_LOCAL_STARTING && zf_batch_idle(&local->own_batch))
        finish_starting(local);
    if (local->state == ZF_LOCAL_ALONE)
        check_own_bridge(local);
    if (local->state == ZF_LOCAL_ALONE)
        watch_due = watch_members(local);
    if (local->state == ZF_LOCAL_WAITING || local->state == ZF_LOCAL_JOINED)
        watch_due = watch_fabric(local);
    if (is_releasing(local)) {
        carry_release_on(local);
        watch_due = is_releasing(local) ? ZF_NEVER : now;
    }
    if (local->state == ZF_LOCAL_ALONE || local->state == ZF_LOCAL_JOINED)
        due = run_manager(local, now);
    else
        due = zf_channel_send(channel, now);
    return ZF_MIN(due, watch_due);
}

struct zf_local_status zf_local_status(const struct zf_local *local)
{
    const struct zf_manager *manager = local->manager;
    struct zf_local_status status = {local->state, true};

    if (local->state == ZF_LOCAL_ALONE)
        status.busy = !zf_manager_settled(manager) || manager->ways.calling;
    else if (local->state == ZF_LOCAL_JOINED)
        status.busy = !zf_manager_settled(manager);
    else if (local->state == ZF_LOCAL_WAITING)
        status.busy = manager->now - local->heard_at < DOUBT_TIME;
    for (size_t i = 0; local->state == ZF_LOCAL_ALONE && i < manager->ways.count; i++) {
        const struct zf_member_port *port = zf_way_port(manager, i);

        if (port && port->border.refusal)
            status.refusal = zf_merge_refusal_text(port->border.refusal);
    }
    return status;
}
