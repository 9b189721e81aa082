/*
 * Takes each lease through its states. A state is stored in the region's first memory before
 * anything is done about it, so a manager that takes over midway does the same again.
 *
 * A region is scrubbed when a lease ends, so that its data does not linger, and again before the
 * next begins, so that nothing depends on how the last one ended.
 */
#include "base/audit.h"
#include "base/text.h"
#include "control/manager/jobs.h"
#include "control/manager/media.h"
#include "control/manager/member.h"
#include "control/manager/regions.h"

uint64_t zf_manager_lease_time(const struct zf_manager *manager, uint64_t now)
{
    return (now + manager->policy.time_of_day) / ZF_MILLISECOND;
}

bool zf_manager_lease_of(const struct zf_manager *manager, uint32_t region,
                         struct zf_lease_record *record)
{
    const struct zf_managed_region *first = zf_first_share(&manager->regions[region]);

    *record = first->lease.record;
    return first->lease.known;
}

/*
 * Whether the component is kept from the region, whose lease is `record`. A region that the file
 * has ceased to lease out is no one's until it has been scrubbed.
 */
static bool record_withholds(const struct zf_policy_region *region,
                             const struct zf_lease_record *record, uint64_t serial)
{
    if (!region->leased)
        return record->state != ZF_LEASE_FREE;
    return record->state != ZF_LEASE_HELD || record->holder != serial;
}

bool zf_manager_withholds(const struct zf_manager *manager, uint32_t region, uint32_t component)
{
    const struct zf_managed_region *first = zf_first_share(&manager->regions[region]);

    return record_withholds(first->policy, &first->lease.record,
                            manager->policy.components[component].serial);
}

struct zf_member *zf_lessee(const struct zf_manager *manager,
                            const struct zf_managed_region *region, uint64_t serial)
{
    const struct zf_policy_region *policy = region->policy;

    for (uint32_t i = 0; policy->leased && i < policy->grant_count; i++) {
        struct zf_member *member = manager->members.items[policy->grants[i].component];

        if (member->identity == serial &&
            !zf_manager_is_revoked(manager, region - manager->regions, member->index))
            return member;
    }
    return NULL;
}

static void take_record(struct zf_manager *manager, struct zf_managed_region *region,
                        const struct zf_lease_record *record)
{
    const struct zf_lease_record *former = &region->lease.record;

    if (record->state != former->state || record->id != former->id) {
        ZF_EACH_SHARE (share, region)
            share->lease.scrub = ZF_SCRUB_NONE;
        manager->tenancy.grants_changed |= !region->policy->leased ||
                                           record->state == ZF_LEASE_HELD ||
                                           former->state == ZF_LEASE_HELD;
    }
    region->lease.record = *record;
    manager->leasing.due = 0;
}

void zf_lease_change(struct zf_manager *manager, struct zf_managed_region *region,
                     struct zf_lease_record record)
{
    take_record(manager, region, &record);
    region->lease.unsaved = true;
    region->lease.saving = region->lease.written = false;
    zf_member_schedule(region->memory, ZF_JOB_SERVE);
}

/* What was decided about the same lease while the memory was away still stands. */
void zf_lease_adopt(struct zf_manager *manager, struct zf_managed_region *region,
                    const struct zf_lease_record *found)
{
    if (region->policy->stripes.way ||
        (region->lease.unsaved && found->id == region->lease.record.id))
        return;
    if (!region->lease.known)
        region->lease.foreign = found->state == ZF_LEASE_HELD && zf_media_is_stored(region->memory);
    take_record(manager, region, found);
}

static const char *holder_name(const struct zf_manager *manager,
                               const struct zf_managed_region *region)
{
    const struct zf_member *holder = zf_member_by_serial(manager, region->lease.record.holder);

    return holder ? holder->name : region->memory->name;
}

void zf_lease_end(struct zf_manager *manager, struct zf_managed_region *region, const char *event,
                  const char *cause)
{
    struct zf_lease_record record = region->lease.record;
    const char *holder = holder_name(manager, region), *name = region->policy->name;

    record.state = ZF_LEASE_ENDING;
    zf_lease_change(manager, region, record);
    zf_manager_record(manager, manager->now, holder, event, "region %s: %s", name, cause);
    zf_audit(ZF_AUDIT(REVOCATION, event, holder, .region = name), "%s", cause);
}

static void begin_term(struct zf_manager *manager, struct zf_managed_region *region)
{
    struct zf_lease_record record = region->lease.record;
    const char *holder = holder_name(manager, region), *name = region->policy->name;
    struct zf_text term = zf_duration_text(record.time * ZF_MILLISECOND);

    record.state = ZF_LEASE_HELD;
    record.time += zf_manager_lease_time(manager, manager->now);
    zf_lease_change(manager, region, record);
    zf_manager_record(manager, manager->now, holder, "lease-acquired", "region %s, for %s", name,
                      term.text);
    zf_audit(ZF_AUDIT(GRANT, "lease-acquired", holder, .region = name),
             "the bridge has the region to itself for %s", term.text);
}

/* Returns whether every memory has finished. */
static bool scrub(struct zf_managed_region *region)
{
    bool done = true;

    ZF_EACH_SHARE (share, region) {
        if (share->lease.scrub == ZF_SCRUB_NONE) {
            share->lease.scrub = ZF_SCRUB_DUE;
            zf_member_schedule(share->memory, ZF_JOB_SERVE);
        }
        done &= share->lease.scrub == ZF_SCRUB_DONE;
    }
    return done;
}

/* This manager's file may be older than a stored lease, and erases none for lacking its holder. */
static bool holder_has_lost_right(const struct zf_manager *manager,
                                  struct zf_managed_region *region)
{
    const struct zf_policy_region *policy = region->policy;
    struct zf_region_lease *lease = &region->lease;

    lease->foreign &= policy->leased;
    for (uint32_t i = 0; lease->foreign && i < policy->grant_count; i++)
        lease->foreign =
            manager->policy.components[policy->grants[i].component].serial != lease->record.holder;
    return !lease->foreign && !zf_lessee(manager, region, lease->record.holder);
}

/* Returns when it is next to be looked at, as for `leasing.due`. */
static uint64_t review(struct zf_manager *manager, struct zf_managed_region *region)
{
    const struct zf_lease_record *record = &region->lease.record;
    uint64_t time = zf_manager_lease_time(manager, manager->now);

    if (record->state != ZF_LEASE_ENDING && holder_has_lost_right(manager, region))
        zf_lease_end(manager, region, "lease-revoked", "the bridge may no longer lease it");
    else if (record->state == ZF_LEASE_HELD && record->time <= time)
        zf_lease_end(manager, region, "lease-expired", "the lease was not renewed in time");
    else if (record->state == ZF_LEASE_HELD)
        return manager->now + ZF_MIN(record->time - time, ZF_LEASE_TERM_MAX_MS) * ZF_MILLISECOND;
    else if (region->lease.unsaved || !scrub(region))
        return 0;
    else if (record->state == ZF_LEASE_PREPARING)
        begin_term(manager, region);
    else
        zf_lease_change(manager, region, (struct zf_lease_record){0});
    return 0;
}

uint64_t zf_leases_run(struct zf_manager *manager)
{
    uint64_t due = ZF_NEVER, timer = ZF_NEVER;

    if (manager->leasing.due > manager->now)
        return manager->leasing.due;
    for (uint32_t i = 0; i < manager->policy.region_count; i++) {
        struct zf_managed_region *region = &manager->regions[i];
        uint64_t next = region->lease.record.state ? review(manager, region) : ZF_NEVER;

        due = ZF_MIN(due, next);
        timer = next ? ZF_MIN(timer, next) : timer;
    }
    manager->leasing.due = due;
    return timer;
}

/* The memory's part, within the job that serves its regions */

/* A job that begins again may have read back the keys that the last one failed to replace. */
void zf_scrubs_rekey(struct zf_member *memory)
{
    for (size_t i = 0; i < memory->served.count; i++) {
        struct zf_managed_region *region = zf_served_region(memory, i);

        if (memory->served.items[i].placed && region->lease.scrub != ZF_SCRUB_NONE &&
            region->lease.scrub < ZF_SCRUB_STORING) {
            zf_region_replace_keys(memory->manager, region);
            region->lease.scrub = ZF_SCRUB_REKEYED;
        }
    }
}

void zf_leases_begin_saving(struct zf_member *memory)
{
    for (size_t i = 0; i < memory->served.count; i++)
        zf_served_region(memory, i)->lease.saving = true;
}

enum zf_outcome zf_scrubs_discard(struct zf_member *memory)
{
    for (size_t i = 0; i < memory->served.count; i++) {
        struct zf_managed_region *region = zf_served_region(memory, i);

        if (region->lease.scrub == ZF_SCRUB_REKEYED) {
            /* A later file may have made it larger, and the lessee has then used all of that. */
            const struct zf_remnant *own = zf_remnant_named(memory, region->policy->name);

            zf_media_discard(memory, region->media_offset, own ? own->size : region->policy->size);
            region->lease.scrub = ZF_SCRUB_ERASING;
        }
    }
    memory->cursor = 0;
    return ZF_NEXT;
}
