/* Checks a request for a lease, sets it going, and answers once the fabric is known to obey it. */
#include "control/manager/member.h"
#include "control/manager/regions.h"

static struct zf_managed_region *find_region(const struct zf_manager *manager, uint64_t name)
{
    for (uint32_t i = 0; i < manager->policy.region_count; i++)
        if (manager->policy.regions[i].leased &&
            zf_ledger_name(manager->policy.regions[i].name) == name)
            return &manager->regions[i];
    return NULL;
}

static bool is_well_formed(const struct zf_lease_errand *errand)
{
    const struct zf_lease_request *request = &errand->request;
    bool has_term =
        request->term_ms >= ZF_LEASE_TERM_MIN_MS && request->term_ms <= ZF_LEASE_TERM_MAX_MS;

    if (request->verb == ZF_LEASE_ACQUIRE)
        return has_term && request->id && request->id <= ZF_LEASE_ID_MAX;
    return request->verb == ZF_LEASE_RELEASE || (request->verb == ZF_LEASE_RENEW && has_term);
}

static bool is_meant(const struct zf_lease_errand *errand, const struct zf_lease_record *record)
{
    return record->state != ZF_LEASE_FREE &&
           (!errand->bridge || errand->bridge == record->holder) &&
           (!errand->request.id || errand->request.id == record->id);
}

static bool is_mapped(const struct zf_manager *manager, struct zf_managed_region *region)
{
    ZF_EACH_SHARE (share, region)
        if (!zf_manager_region(manager, share - manager->regions).mapped)
            return false;
    return true;
}

/* What a manager that is still looking lacks may yet turn up. */
static enum zf_lease_outcome lack_memory(const struct zf_manager *manager)
{
    return zf_manager_settled(manager) ? ZF_LEASE_NO_MEMORY : ZF_LEASE_PENDING;
}

/* Its own ID is already there if an earlier manager began it. */
static enum zf_lease_outcome acquire(struct zf_manager *manager, struct zf_managed_region *region,
                                     struct zf_lease_errand *errand)
{
    const struct zf_lease_record *record = &region->lease.record;
    const struct zf_member *bridge = zf_lessee(manager, region, errand->bridge);
    bool usable = bridge && !bridge->tenancy.quarantined;

    if (!usable)
        return ZF_LEASE_FORBIDDEN;
    if (is_meant(errand, record)) {
        errand->begun = true;
        return ZF_LEASE_PENDING;
    }
    if (record->state == ZF_LEASE_PREPARING || record->state == ZF_LEASE_HELD)
        return ZF_LEASE_TAKEN;
    if (!is_mapped(manager, region))
        return lack_memory(manager);
    if (record->state == ZF_LEASE_ENDING || region->lease.unsaved)
        return ZF_LEASE_PENDING;
    zf_lease_change(manager, region,
                    (struct zf_lease_record){ZF_LEASE_PREPARING, errand->request.term_ms,
                                             errand->bridge, errand->request.id});
    errand->begun = true;
    return ZF_LEASE_PENDING;
}

static enum zf_lease_outcome begin(struct zf_manager *manager, struct zf_managed_region *region,
                                   struct zf_lease_errand *errand)
{
    struct zf_lease_record record = region->lease.record;
    uint64_t time = zf_manager_lease_time(manager, manager->now);

    if (errand->request.verb == ZF_LEASE_ACQUIRE)
        return acquire(manager, region, errand);
    if (!is_meant(errand, &record))
        return ZF_LEASE_NOT_HELD;
    if (errand->request.verb == ZF_LEASE_RENEW) {
        if (record.state != ZF_LEASE_HELD || record.time <= time)
            return ZF_LEASE_NOT_HELD;
        record.time = time + errand->request.term_ms;
        zf_lease_change(manager, region, record);
    } else if (record.state != ZF_LEASE_ENDING) {
        zf_lease_end(manager, region, "lease-released", "the lease was given up");
    }
    errand->request.id = record.id;
    errand->begun = true;
    return ZF_LEASE_PENDING;
}

static bool has_mapped(const struct zf_manager *manager, const struct zf_managed_region *region)
{
    const struct zf_member *holder = zf_lessee(manager, region, region->lease.record.holder);
    const struct zf_window *window =
        holder ? zf_window_on(manager, &holder->granted, region) : NULL;

    return window && window->listed && holder->phase == ZF_UP &&
           !zf_job_unfinished(holder, ZF_JOB_REACH);
}

static enum zf_lease_outcome conclude(struct zf_manager *manager, struct zf_managed_region *region,
                                      const struct zf_lease_errand *errand)
{
    const struct zf_lease_record *record = &region->lease.record;
    bool ours = is_meant(errand, record);

    if (errand->request.verb == ZF_LEASE_RELEASE)
        return ours || (!record->state &&
                        (region->lease.unsaved || manager->tenancy.grants_changed))
                   ? ZF_LEASE_PENDING
                   : ZF_LEASE_DONE;
    if (!ours || record->state == ZF_LEASE_ENDING)
        return ZF_LEASE_NOT_HELD;
    if (record->state != ZF_LEASE_HELD || region->lease.unsaved)
        return ZF_LEASE_PENDING;
    return errand->request.verb == ZF_LEASE_RENEW || has_mapped(manager, region) ? ZF_LEASE_DONE
                                                                                 : ZF_LEASE_PENDING;
}

static enum zf_lease_outcome advance(struct zf_manager *manager, struct zf_managed_region *region,
                                     struct zf_lease_errand *errand)
{
    if (!is_well_formed(errand))
        return ZF_LEASE_MALFORMED;
    if (!region)
        return ZF_LEASE_FORBIDDEN;
    if (!region->lease.known) {
        /* This manager has begun afresh, and what the last did may not have been stored. */
        errand->begun = false;
        return lack_memory(manager);
    }
    return errand->begun ? conclude(manager, region, errand) : begin(manager, region, errand);
}

static void describe(const struct zf_manager *manager, const struct zf_lease_record *record,
                     struct zf_lease_errand *errand)
{
    uint64_t time = zf_manager_lease_time(manager, manager->now);

    if (record->state == ZF_LEASE_FREE || record->state == ZF_LEASE_ENDING)
        return;
    errand->answer.holder = record->holder;
    errand->answer.id = is_meant(errand, record) ? record->id : 0;
    errand->answer.left_ms =
        record->state == ZF_LEASE_HELD ? record->time - ZF_MIN(record->time, time) : record->time;
}

bool zf_manager_lease(struct zf_manager *manager, struct zf_lease_errand *errand, uint64_t now)
{
    struct zf_managed_region *region = find_region(manager, errand->request.region);

    manager->now = now;
    if (!errand->deadline)
        errand->deadline = now + ZF_LEASE_PATIENCE;

    enum zf_lease_outcome outcome = advance(manager, region, errand);
    if (outcome == ZF_LEASE_PENDING && now >= errand->deadline) {
        outcome = errand->begun ? ZF_LEASE_UNFINISHED : ZF_LEASE_NO_MEMORY;
        /* No one is to hold a lease that it was not told of. */
        if (errand->begun && errand->request.verb == ZF_LEASE_ACQUIRE)
            zf_lease_end(manager, region, "lease-released", "it could not be set up in time");
    }
    errand->answer = (struct zf_lease_answer){outcome};
    if (region && outcome != ZF_LEASE_FORBIDDEN && outcome != ZF_LEASE_MALFORMED)
        describe(manager, &region->lease.record, errand);
    return outcome != ZF_LEASE_PENDING;
}
