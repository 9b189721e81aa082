/* Checks an operator's order, sets it going, and answers once the fabric is known to obey it. */
#include <stdlib.h>

#include "base/audit.h"
#include "control/manager/graph.h"
#include "control/manager/member.h"
#include "control/manager/regions.h"
#include "control/manager/registers.h"
#include "control/manager/routers.h"

#define ORDER_PATIENCE (15 * ZF_SECOND)

/* Names, since a new policy may come meanwhile. */
struct zf_pending_order {
    enum zf_order_kind kind;
    char region[ZF_DIRECTORY_NAME_BYTES + 1];
    uint64_t deadline;
    zf_order_done *done;
    void *context;
    uint64_t partitions; /* a bit for the one whose Access Key is replaced */
    uint64_t suspect;    /* the subject of a quarantine */
    unsigned depth;      /* how many routers in a row have been flushed */
};

static bool is_pinned(const struct zf_managed_region *region)
{
    return region->policy->ro_rkey || region->policy->rw_rkey;
}

static bool check_rekeyable(const struct zf_manager *manager,
                            const struct zf_managed_region *region, struct zf_error *error)
{
    struct zf_region_status status = zf_manager_region(manager, region - manager->regions);
    const char *name = region->policy->name;

    if (is_pinned(region))
        return zf_fail(error,
                       "the file pins the R-Keys of region %s; change or remove 'ro_rkey' and "
                       "'rw_rkey', and run 'zfab apply'",
                       name);
    if (!status.mapped)
        return zf_fail(error, "region %s is not mapped: %s", name, status.error);
    if (!region->rw_rkey)
        return zf_fail(error, "%s takes no R-Keys from the manager, so region %s has none",
                       region->memory->name, name);
    return true;
}

static bool rekey_region(struct zf_manager *manager, struct zf_order order, struct zf_error *error)
{
    struct zf_managed_region *region = &manager->regions[order.region];
    const char *name = region->policy->name;
    bool gently = order.kind == ZF_ORDER_ROTATE_REGION;

    ZF_EACH_SHARE (share, region)
        if (!check_rekeyable(manager, share, error))
            return false;
    ZF_EACH_SHARE (share, region)
        (gently ? zf_region_rotate : zf_region_rekey)(manager, share);
    zf_manager_record(manager, manager->now, region->memory->name,
                      gently ? "keys-rotated" : "keys-revoked", "the R-Keys of region %s", name);
    zf_audit(ZF_AUDIT(REVOCATION, gently ? "rotate-rkeys" : "revoke-rkeys",
                      .component = region->memory->name, .region = name),
             "the region's R-Keys are replaced");
    return true;
}

static bool rekey_partition(struct zf_manager *manager, struct zf_order order,
                            struct zf_error *error)
{
    const struct zf_policy_partition *partition = &manager->policy.partitions[order.partition];
    bool gently = order.kind == ZF_ORDER_ROTATE_PARTITION;

    if (partition->akey)
        return zf_fail(error,
                       "the file pins the Access Key of partition %s; change or remove its 'akey', "
                       "and run 'zfab apply'",
                       partition->name);
    if (!zf_ledger_replace_key(&manager->tenancy.ledger, manager->tenancy.keys,
                               manager->policy.partition_count, order.partition))
        return zf_fail(error, "all %d Access Keys are in use; remove a partition",
                       ZF_AKEY_COUNT - 1);
    zf_akeys_begin_change(manager, gently ? ZF_AKEYS_OPENING : ZF_AKEYS_CUTTING);
    zf_ledger_reissue(manager);
    zf_manager_record(manager, manager->now, manager->self->name,
                      gently ? "keys-rotated" : "keys-revoked", "the Access Key of partition %s",
                      partition->name);
    zf_audit(
        ZF_AUDIT(REVOCATION, gently ? "rotate-akey" : "revoke-akey", .tenant = partition->name),
        "the partition's Access Key is replaced");
    return true;
}

/* The entries for the partitions' keys must always fit. */
static bool note(struct zf_manager *manager, struct zf_ledger_entry entry, bool present,
                 struct zf_error *error)
{
    const size_t room = ZF_LEDGER_CAPACITY - 1 - ZF_AKEY_COUNT;
    struct zf_ledger *ledger = &manager->tenancy.ledger;
    const struct zf_ledger_entry *known = zf_ledger_find(ledger, entry);

    if (present && !known && ledger->count >= room)
        return zf_fail(error,
                       "the manager keeps at most %zu revocations and quarantines; remove revoked "
                       "grants from the file, and run 'zfab apply'",
                       room);
    if (present)
        zf_ledger_put(ledger, entry);
    else if (known)
        zf_ledger_remove(ledger, known);
    zf_ledger_reissue(manager);
    return true;
}

static bool is_granted(const struct zf_policy_region *region, uint32_t component)
{
    for (uint32_t i = 0; i < region->grant_count; i++)
        if (region->grants[i].component == component)
            return true;
    return false;
}

static bool uses_memory_otherwise(const struct zf_member *user,
                                  const struct zf_managed_region *region)
{
    for (size_t i = 0; i < user->granted.count; i++) {
        const struct zf_managed_region *other =
            zf_share_in(&user->manager->regions[user->granted.items[i].region], region->memory);

        if (other && other != region)
            return true;
    }
    return false;
}

/*
 * A key that cannot change is dead only if the memory confines its holder, or stops answering it.
 */
static bool check_revocable(const struct zf_member *user, const struct zf_managed_region *region,
                            struct zf_error *error)
{
    const struct zf_member *memory = region->memory;

    if (zf_member_enclosure(user) && zf_member_enclosure(user) == zf_member_enclosure(memory))
        return zf_fail(error,
                       "%s and %s are in one enclosure, whose local manager would grant it again; "
                       "take the grant out of the file, and run 'zfab apply'",
                       user->name, memory->name);
    if (!memory->managed && user->external)
        return zf_fail(error,
                       "the manager programs neither ZMMU, so it cannot keep %s from %s; "
                       "use 'zfab component quarantine %s'",
                       user->name, memory->name, user->name);
    if (!user->external || zf_member_holds_permits(memory) || !uses_memory_otherwise(user, region))
        return true;
    if (region->known && !region->rw_rkey)
        return zf_fail(error,
                       "%s takes no R-Keys, and %s would keep its way there; use 'zfab component "
                       "quarantine %s'",
                       memory->name, user->name, user->name);
    if (is_pinned(region))
        return zf_fail(error,
                       "%s would keep the pinned R-Key of region %s, and its way to %s; change "
                       "or remove 'ro_rkey' and 'rw_rkey', and run 'zfab apply'",
                       user->name, region->policy->name, memory->name);
    return true;
}

static bool change_grant(struct zf_manager *manager, struct zf_order order, struct zf_error *error)
{
    struct zf_managed_region *region = &manager->regions[order.region];
    const struct zf_member *user = manager->members.items[order.component];
    const char *name = region->policy->name;
    bool revoke = order.kind == ZF_ORDER_REVOKE_GRANT;

    if (!is_granted(region->policy, order.component))
        return zf_fail(error, "the file does not grant region %s to %s%s", name, user->name,
                       revoke ? "" : "; add the grant there, and run 'zfab apply'");
    ZF_EACH_SHARE (share, region)
        if (revoke && !check_revocable(user, share, error))
            return false;
    if (!note(manager,
              (struct zf_ledger_entry){ZF_LEDGER_REVOKED, user->identity, zf_ledger_name(name)},
              revoke, error))
        return false;
    manager->tenancy.grants_changed = true;
    ZF_EACH_SHARE (share, region)
        if (revoke)
            zf_region_rotate(manager, share);
    zf_manager_record(manager, manager->now, user->name,
                      revoke ? "grant-revoked" : "grant-reinstated", "region %s", name);
    zf_audit(&(struct zf_audit_entry){revoke ? ZF_AUDIT_REVOCATION : ZF_AUDIT_GRANT,
                                      revoke ? "revoke-grant" : "reinstate-grant", user->name,
                                      .region = name},
             "the file's grant is %s", revoke ? "suspended" : "in force");
    return true;
}

/* The first that the manager reaches now, but could not if `suspect` relayed nothing; or NULL. */
static const struct zf_member *find_dependant(const struct zf_manager *manager,
                                              const struct zf_member *suspect)
{
    const struct zf_member **queue = zf_alloc(manager->members.count, sizeof(struct zf_member *));
    bool *reached = zf_alloc(manager->members.count, sizeof(*reached));
    const struct zf_member *dependant = NULL;
    size_t count = 0;

    queue[count++] = manager->self;
    reached[manager->self->index] = true;
    for (size_t next = 0; next < count; next++) {
        const struct zf_member *member = queue[next];

        for (size_t i = 0;
             member != suspect && zf_member_explores(member) && i < member->iface_count; i++) {
            const struct zf_member_port *port = member->ports[i];

            if (zf_link_works(port) && !reached[port->peer->owner->index]) {
                reached[port->peer->owner->index] = true;
                queue[count++] = port->peer->owner;
            }
        }
    }
    for (size_t i = 0; !dependant && i < manager->members.count; i++)
        if (!reached[i] && manager->members.items[i]->phase != ZF_ABSENT)
            dependant = manager->members.items[i];
    free(reached);
    free(queue);
    return dependant;
}

static bool check_quarantine(const struct zf_member *suspect, struct zf_error *error)
{
    if (zf_member_is_manager(suspect))
        return zf_fail(error, "%s has a manager behind it, so it cannot be quarantined",
                       suspect->name);
    if (zf_member_enclosure(suspect))
        return zf_fail(error,
                       "%s is in an enclosure, whose local manager could undo that; cut the "
                       "enclosure off with 'zfab link down'",
                       suspect->name);

    const struct zf_member *dependant = find_dependant(suspect->manager, suspect);
    if (dependant)
        return zf_fail(error,
                       "%s is the only way to %s, whose link to it the manager could then not "
                       "guard; use 'zfab component power %s down' to cut both off",
                       suspect->name, dependant->name, suspect->name);
    for (size_t i = 0; i < suspect->port_count; i++) {
        const struct zf_member_port *far = suspect->ports[i]->peer;

        if (far && far->owner != suspect &&
            (far->owner->external || !zf_port_get(far, ZF_IFACE_ICAP1_SrcCIDPktValidationSup)))
            return zf_fail(error, "its neighbour %s.%u cannot check packets; use 'zfab link down'",
                           far->owner->name, far->number);
    }
    return true;
}

static bool change_quarantine(struct zf_manager *manager, struct zf_order order,
                              struct zf_error *error)
{
    const struct zf_member *suspect = manager->members.items[order.component];
    bool isolate = order.kind == ZF_ORDER_QUARANTINE;
    bool changes = isolate != suspect->tenancy.quarantined;

    if ((isolate && changes && !check_quarantine(suspect, error)) ||
        !note(manager, (struct zf_ledger_entry){ZF_LEDGER_QUARANTINE, zf_member_subject(suspect)},
              isolate, error))
        return false;
    if (!changes)
        return true;

    const char *detail = isolate ? "its neighbours pass no data to or from it"
                                 : "its neighbours pass its data again";
    zf_manager_record(manager, manager->now, suspect->name, isolate ? "quarantined" : "released",
                      "%s", detail);
    zf_audit(&(struct zf_audit_entry){isolate ? ZF_AUDIT_REVOCATION : ZF_AUDIT_GRANT,
                                      isolate ? "quarantine" : "release", suspect->name},
             "%s", detail);
    return true;
}

static bool concerns_region(enum zf_order_kind kind)
{
    return kind <= ZF_ORDER_REVOKE_REGION || kind == ZF_ORDER_REVOKE_GRANT ||
           kind == ZF_ORDER_REINSTATE_GRANT;
}

/* Until it has discovered the fabric it may not have met the latest ledger. */
bool zf_manager_takes_orders(const struct zf_manager *manager)
{
    return manager->watch.was_settled && !manager->tenancy.pending;
}

bool zf_manager_order(struct zf_manager *manager, struct zf_order order, zf_order_done *done,
                      void *context, uint64_t now, struct zf_error *error)
{
    static bool (*const starters[ZF_ORDER_KINDS])(struct zf_manager *, struct zf_order,
                                                  struct zf_error *) = {
        [ZF_ORDER_ROTATE_REGION] = rekey_region,
        [ZF_ORDER_REVOKE_REGION] = rekey_region,
        [ZF_ORDER_ROTATE_PARTITION] = rekey_partition,
        [ZF_ORDER_REVOKE_PARTITION] = rekey_partition,
        [ZF_ORDER_REVOKE_GRANT] = change_grant,
        [ZF_ORDER_REINSTATE_GRANT] = change_grant,
        [ZF_ORDER_QUARANTINE] = change_quarantine,
        [ZF_ORDER_RELEASE] = change_quarantine,
    };
    struct zf_pending_order pending = {order.kind, "", now + ORDER_PATIENCE, done, context};

    if (!zf_manager_takes_orders(manager))
        return zf_fail(error, "the manager is still %s; try again",
                       manager->tenancy.pending ? "carrying out another order"
                                                : "discovering the fabric");
    manager->now = now;
    if (!starters[order.kind](manager, order, error))
        return false;
    if (concerns_region(order.kind))
        snprintf(pending.region, sizeof(pending.region), "%s",
                 manager->policy.regions[order.region].name);
    if (order.kind == ZF_ORDER_ROTATE_PARTITION || order.kind == ZF_ORDER_REVOKE_PARTITION)
        pending.partitions = UINT64_C(1) << order.partition;
    if (order.kind == ZF_ORDER_QUARANTINE)
        pending.suspect = zf_member_subject(manager->members.items[order.component]);
    manager->tenancy.pending = zf_copy(&pending, sizeof(pending));
    return true;
}

static void finish(struct zf_manager *manager, const char *error)
{
    struct zf_pending_order pending = *manager->tenancy.pending;

    free(manager->tenancy.pending);
    manager->tenancy.pending = NULL;
    pending.done(pending.context, error);
}

/* Whether the order kills a key that opened the region. */
static bool closes(const struct zf_pending_order *pending, const struct zf_managed_region *region)
{
    return region->memory->tenancy.partitions & pending->partitions ||
           (pending->kind != ZF_ORDER_REINSTATE_GRANT &&
            strcmp(region->policy->name, pending->region) == 0);
}

/*
 * What passed a router with an old key goes on under the far side's. So the order moves on to the
 * regions that are presented, a router at a time. Returns whether there were any.
 */
static bool flush_next_routers(struct zf_manager *manager)
{
    struct zf_pending_order *pending = manager->tenancy.pending;
    bool any = false;

    pending->depth++;
    pending->deadline = manager->now + ORDER_PATIENCE;
    for (uint32_t i = 0; i < manager->policy.region_count; i++) {
        struct zf_managed_region *source =
            zf_region_beyond(manager, &manager->regions[i], pending->depth);

        if (source && closes(pending, &manager->regions[i])) {
            zf_router_flush(manager, source);
            any = true;
        }
    }
    return any;
}

static const struct zf_member *find_silent_memory(const struct zf_managed_region *region)
{
    ZF_EACH_SHARE (share, region)
        if (share->memory->phase != ZF_UP)
            return share->memory;
    return NULL;
}

/*
 * One that has a part in the order and may still be running, but has not acknowledged it; or NULL.
 */
static const struct zf_member *find_laggard(const struct zf_manager *manager)
{
    const struct zf_pending_order *pending = manager->tenancy.pending;
    struct zf_managed_region *named = zf_region_by_name(manager, pending->region);
    const struct zf_managed_region *region = zf_region_beyond(manager, named, pending->depth);

    if (concerns_region(pending->kind))
        return region && pending->kind != ZF_ORDER_REINSTATE_GRANT ? find_silent_memory(region)
                                                                   : NULL;
    for (size_t i = 0; i < manager->members.count; i++) {
        const struct zf_member *member = manager->members.items[i];

        if (member->phase != ZF_UP && member->tables_held && !member->external &&
            !member->tenancy.quarantined && member->phase != ZF_ABSENT)
            return member;
        if (pending->suspect && zf_member_subject(member) == pending->suspect &&
            zf_member_is_stranded(member))
            return member;
    }
    return zf_stranded_in(manager, pending->partitions);
}

uint64_t zf_order_conclude(struct zf_manager *manager)
{
    struct zf_error error;

    if (!manager->tenancy.pending)
        return ZF_NEVER;
    if (!zf_manager_settled(manager)) {
        if (manager->now < manager->tenancy.pending->deadline)
            return manager->tenancy.pending->deadline;
        finish(manager,
               "the manager has not settled, so it may not be in force yet; see 'zfab wait'");
        return ZF_NEVER;
    }

    const struct zf_member *laggard = find_laggard(manager);
    if (!laggard && flush_next_routers(manager))
        return manager->now;
    if (laggard)
        zf_error_set(&error, "%s does not answer, so it is in force there only once that is back",
                     laggard->name);
    finish(manager, laggard ? error.text : NULL);
    return ZF_NEVER;
}

void zf_order_abandon(struct zf_manager *manager)
{
    if (manager->tenancy.pending)
        finish(manager, "the manager started again meanwhile; give the order again");
}
