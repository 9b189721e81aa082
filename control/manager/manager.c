/* The manager's life, and the calls that drive it. turns.c decides what may happen when. */
#include <stdlib.h>

#include "control/manager/access.h"
#include "control/manager/cids.h"
#include "control/manager/member.h"
#include "control/manager/multicast.h"
#include "control/manager/regions.h"
#include "control/manager/tables.h"
#include "control/manager/turns.h"
#include "control/manager/update.h"

static void add_members(struct zf_manager *manager)
{
    const struct zf_policy *policy = &manager->policy;

    for (uint32_t i = 0; i < policy->component_count; i++)
        zf_member_identify(zf_member_add(manager, NULL), &policy->components[i]);
    zf_members_attach(manager);
    manager->self = manager->members.items[policy->self];
    manager->self->subnet->gate = manager->self;
}

static void begin_life(struct zf_manager *manager, const struct zf_policy *policy,
                       struct zf_transport transport)
{
    manager->policy = *policy;
    zf_agenda_init(&manager->agenda);
    TAILQ_INIT(&manager->probes_with_news);
    add_members(manager);
    zf_cids_reserve(manager);
    zf_tenancy_follow_policy(manager, NULL);
    zf_regions_init(manager, NULL, 0);
    zf_multicast_init(manager);
    zf_channel_init(&manager->channel, transport, policy->mgr_uuid, policy->epoch,
                    zf_member_gcid(manager->self));
    manager->channel.counts.sweeps = 1;
    zf_member_begin(manager->self, NULL);
}

static void end_life(struct zf_manager *manager)
{
    zf_accesses_release(manager);
    for (size_t i = 0; i < manager->members.count; i++)
        zf_member_free(manager->members.items[i]);
    zf_regions_release(manager);
    zf_tenancy_release(manager);
    zf_multicast_release(manager);
    zf_agenda_release(&manager->agenda);
    free(manager->members.items);
    free(manager->troubled);
    free(manager->ways.items);
    free(manager->why_missing);
}

struct zf_manager *zf_manager_create(const struct zf_policy *policy, struct zf_transport transport)
{
    struct zf_manager *manager = zf_alloc(1, sizeof(*manager));

    manager->journal.length = policy->journal_length ? policy->journal_length : ZF_JOURNAL_ENTRIES;
    begin_life(manager, policy, transport);
    return manager;
}

void zf_manager_restart(struct zf_manager *manager)
{
    for (size_t i = 0; i < manager->members.count; i++) {
        manager->members.items[i]->life++;
        manager->members.items[i]->depth = ZF_UNREACHED;
    }
    zf_accesses_collect(manager);
    zf_power_abandon(manager);
    zf_order_abandon(manager);

    struct zf_policy policy = manager->policy;
    struct zf_transport transport = manager->channel.transport;
    struct zf_manager_counts counts = manager->channel.counts;
    struct zf_seat *seat = manager->seat;
    struct zf_journal journal = manager->journal;
    unsigned next_tag = manager->channel.tags.next;
    struct zf_subnets subnets = manager->subnets;

    policy.epoch = manager->channel.epoch + 1;
    end_life(manager);
    memset(manager, 0, sizeof(*manager));
    zf_subnets_vacate(&subnets);
    manager->subnets = subnets;
    begin_life(manager, &policy, transport);
    manager->seat = seat;
    manager->journal = journal;
    manager->channel.counts = counts;
    manager->channel.tags.next = next_tag;
}

void zf_manager_destroy(struct zf_manager *manager)
{
    if (!manager)
        return;
    end_life(manager);
    zf_subnets_release(&manager->subnets);
    zf_journal_release(manager);
    free(manager);
}

bool zf_manager_receive(struct zf_manager *manager, const uint8_t *packet, size_t size,
                        uint64_t now)
{
    struct zf_unsolicited_event event;

    if (size < ZF_PACKET_MIN ||
        (zf_packet_ocl(packet) != ZF_OCL_CONTROL && zf_packet_ocl(packet) != ZF_OCL_DR))
        return false;
    if (!zf_packet_is_request(packet))
        return zf_channel_receive(&manager->channel, packet, size, now);
    return zf_unsolicited_event_parse(packet, size, &event) &&
           zf_events_receive(manager, &event, now);
}

static bool is_quiet(const struct zf_manager *manager)
{
    return manager->settled && !manager->canvassing && !zf_turns_due(manager);
}

uint64_t zf_manager_run(struct zf_manager *manager, uint64_t now)
{
    manager->now = now;
    zf_watch_begin(manager);
    zf_admissions_resume(manager);
    zf_channel_expire(&manager->channel, now);
    manager->stirred |= manager->channel.news || manager->due <= now;
    manager->channel.news = false;
    if (zf_turns_due(manager))
        zf_turns_take(manager);
    zf_accesses_collect(manager);
    if (manager->members.count > manager->policy.component_count && zf_manager_settled(manager))
        zf_members_reap(manager);

    uint64_t leases_due = zf_leases_run(manager);
    uint64_t storing_due = zf_storing_run(manager);
    uint64_t desks_due = zf_desks_run(manager);
    uint64_t tenancy_due = zf_tenancy_run(manager, is_quiet(manager));
    uint64_t watch_due = zf_watch_end(manager);
    uint64_t call_due = zf_merging_run(manager);
    if (manager->pace.backlog)
        watch_due = now;
    uint64_t due = zf_channel_send(&manager->channel, now);

    due = ZF_MIN(due, watch_due);
    due = ZF_MIN(due, leases_due);
    due = ZF_MIN(due, storing_due);
    due = ZF_MIN(due, desks_due);
    due = ZF_MIN(due, tenancy_due);
    due = ZF_MIN(due, call_due);
    return zf_turns_due(manager) ? now : ZF_MIN(due, manager->due);
}

bool zf_manager_settled(const struct zf_manager *manager)
{
    return is_quiet(manager) && !zf_tenancy_is_busy(manager);
}

void zf_manager_sweep(struct zf_manager *manager)
{
    manager->channel.counts.sweeps++;
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        if (member->phase == ZF_FAILED)
            member->retry_at = 0;
        if (member->phase != ZF_UP || !member->managed)
            continue;
        zf_tables_distrust(member);
        for (size_t j = 0; j < member->iface_count; j++)
            member->ports[j]->retry_at = 0;
        for (enum zf_job_id job = ZF_JOB_SURVEY; job < ZF_JOB_COUNT; job++)
            zf_member_schedule(member, job);
    }
    manager->stirred = true;
}
