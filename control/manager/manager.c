/* Decides what may happen when. model.h says who does what. */
#include <stdlib.h>

#include "base/clock.h"
#include "control/manager/model.h"

#define POLL_INTERVAL ZF_SECOND

static zf_step *const *const job_steps[ZF_JOB_COUNT] = {
    [ZF_JOB_INSPECT] = zf_inspect_steps,     [ZF_JOB_CLAIM] = zf_claim_steps,
    [ZF_JOB_CONFIGURE] = zf_configure_steps, [ZF_JOB_SURVEY] = zf_survey_steps,
    [ZF_JOB_SERVE] = zf_serve_steps,         [ZF_JOB_REACH] = zf_reach_steps,
};

/* What is going on, leaving out new tries at what has failed. */
struct activity {
    /*
     * Control packets cross only switches that are nearer than their target. So tables are
     * written outwards, and members deeper than this wait for those that their packets need.
     */
    uint32_t open_depth;
    bool searching;   /* discovery is under way, if only by waiting for what may never answer */
    bool discovering; /* and more of the graph can be expected at once */
    bool routing;
    bool serving;
    bool busy;
};

static void add_members(struct zf_manager *manager)
{
    const struct zf_policy *policy = &manager->policy;

    for (uint32_t i = 0; i < policy->component_count; i++) {
        const struct zf_policy_component *component = &policy->components[i];
        struct zf_member *member = zf_member_add(manager, component->name);

        member->external = component->external;
        member->managed = !component->external || component->managed;
        if (!component->external)
            zf_member_set_serial(member, component->serial);
    }
    for (uint32_t i = 0; i < policy->component_count; i++) {
        struct zf_member *host =
            zf_member_by_serial(manager, policy->components[i].attached_serial);

        if (host && policy->components[i].external)
            *ZF_APPEND(host->attached.items, host->attached.count) = manager->members.items[i];
    }
    manager->self = manager->members.items[policy->self];
}

struct zf_manager *zf_manager_create(const struct zf_policy *policy, struct zf_transport transport)
{
    struct zf_manager *manager = zf_alloc(1, sizeof(*manager));

    manager->policy = *policy;
    add_members(manager);
    zf_cids_reserve(manager);
    zf_regions_init(manager);
    zf_channel_init(&manager->channel, transport, policy->mgr_uuid, policy->epoch,
                    manager->self->cid);
    manager->channel.counts.sweeps = 1;
    zf_member_begin(manager->self, NULL);
    return manager;
}

void zf_manager_destroy(struct zf_manager *manager)
{
    if (!manager)
        return;
    zf_accesses_release(manager);
    for (size_t i = 0; i < manager->members.count; i++)
        zf_member_free(manager->members.items[i]);
    zf_regions_release(manager);
    free(manager->members.items);
    free(manager->troubled);
    free(manager->why_missing);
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
    return zf_unsolicited_event_parse(packet, size, &event) && zf_events_receive(manager, &event);
}

static void retry(struct zf_member *member)
{
    member->retry_at = ZF_NEVER;
    if (member == member->manager->self)
        zf_member_begin(member, NULL);
    else if (member->uplink && member->uplink->peer)
        zf_port_doubt(member->uplink->peer);
}

/* An external can restart or stop without its link showing it, and then no one sends an event. */
static bool is_polled(const struct zf_member *member)
{
    return member->external && member->managed && member->phase == ZF_UP;
}

static void collect(struct zf_member *member)
{
    if (member->routing.failed)
        zf_member_fail_batch(member, &member->routing);
    else if (member->work.failed)
        zf_member_fail_batch(member, &member->work);
    else if (member->routes_flying && zf_batch_idle(&member->routing))
        zf_tables_confirm(member);
    if (member->retry_at <= member->manager->now)
        retry(member);
    if (is_polled(member) && member->poll_at <= member->manager->now) {
        member->poll_at = member->manager->now + POLL_INTERVAL;
        if (member->step == ZF_STEP_READY)
            zf_member_schedule(member, ZF_JOB_SURVEY);
    }
}

static unsigned open_jobs(const struct zf_member *member)
{
    return member->jobs | (member->next_step ? ZF_JOB_BIT(member->job) : 0);
}

static void observe_member(const struct zf_member *member, struct activity *activity)
{
    unsigned jobs = open_jobs(member);
    bool routing = zf_tables_pending(member);

    if (routing && zf_member_relays(member))
        activity->open_depth = ZF_MIN(activity->open_depth, member->depth);
    if (member->phase == ZF_STARTING && member->failures)
        return;

    bool searching = (jobs & ~ZF_MAPPING_JOBS) ||
                     (member->phase == ZF_UP && member->explore_at <= member->manager->now);
    bool stalled = member->work.stalled || member->routing.stalled;
    activity->searching |= searching;
    activity->discovering |= searching && !stalled;
    activity->routing |= routing && !stalled;
    activity->serving |= (jobs & ZF_JOB_BIT(ZF_JOB_SERVE)) && !stalled;
    activity->busy |= jobs || routing || searching;
}

static struct activity observe(const struct zf_manager *manager)
{
    struct activity activity = {.open_depth = ZF_UNREACHED - 1};
    const struct zf_probe *probe;

    for (size_t i = 0; i < manager->members.count; i++)
        observe_member(manager->members.items[i], &activity);
    LIST_FOREACH (probe, &manager->probes, in_manager) {
        activity.searching |= !probe->retry;
        activity.discovering |= !probe->retry && !probe->batch.stalled;
    }
    activity.busy |= activity.searching || manager->routes_stale || manager->scrub_due;
    return activity;
}

/* Regions wait for routes, and bridges for memories, so that a name that appears can be used. */
static bool start_job(struct zf_member *member, const struct activity *activity)
{
    if (!member->jobs)
        return false;

    enum zf_job_id job = __builtin_ctz(member->jobs);
    if ((ZF_JOB_BIT(job) & ZF_MAPPING_JOBS) &&
        (activity->discovering || activity->routing || member->manager->routes_stale))
        return false;
    if (job == ZF_JOB_REACH && activity->serving)
        return false;
    member->jobs &= ~ZF_JOB_BIT(job);
    member->job = job;
    member->next_step = job_steps[job];
    return true;
}

static void work(struct zf_member *member, const struct activity *activity)
{
    while (zf_batch_idle(&member->work) && (member->next_step || start_job(member, activity))) {
        if (!*member->next_step) {
            member->next_step = NULL;
            member->manager->stirred = true;
            continue;
        }

        enum zf_outcome outcome = (*member->next_step)(member);
        if (outcome == ZF_STOPPED || outcome == ZF_LATER)
            return;
        member->next_step += outcome == ZF_NEXT;
    }
}

static void advance(struct zf_member *member, const struct activity *activity)
{
    struct zf_manager *manager = member->manager;

    if (!zf_member_active(member) || member->depth > activity->open_depth)
        return;
    /* Writes that go unanswered may be waiting for the very change that has come since. */
    if (member->claimed && member->routes_changed &&
        (!member->routes_flying || member->routing.stalled)) {
        zf_tables_flush(member);
        manager->stirred |= !member->routes_flying;
    }
    /* A probe's answer needs the member's own tables, and a survey may yet change its ports. */
    if (member->phase == ZF_UP && member->explore_at <= manager->now &&
        !zf_tables_pending(member) && !member->needs_path &&
        !(member->next_step && member->job == ZF_JOB_SURVEY)) {
        zf_explore(member);
        manager->stirred = true;
    }
    work(member, activity);
}

/* Rows that no one set are cleared only once nothing more can be found behind them. */
static bool plan(struct zf_manager *manager, const struct activity *activity)
{
    if (manager->graph_shrank || (manager->routes_stale && !activity->discovering)) {
        zf_routing_plan(manager);
        return true;
    }
    if (!manager->scrub_due || activity->searching)
        return false;
    manager->scrub_due = false;
    for (size_t i = 0; i < manager->members.count; i++)
        if (manager->members.items[i]->phase == ZF_UP)
            zf_tables_scrub(manager->members.items[i]);
    return true;
}

static struct activity take_turn(struct zf_manager *manager)
{
    zf_probes_collect(manager);
    for (size_t i = 0; i < manager->members.count; i++)
        collect(manager->members.items[i]);
    while (manager->graph_changed)
        zf_graph_search(manager);
    manager->stirred = false;

    struct activity activity = observe(manager);
    while (plan(manager, &activity))
        activity = observe(manager);
    for (size_t i = 0; i < manager->members.count; i++)
        advance(manager->members.items[i], &activity);
    return activity;
}

static void conclude(struct zf_manager *manager, const struct activity *activity)
{
    manager->due = ZF_NEVER;
    for (size_t i = 0; i < manager->members.count; i++) {
        struct zf_member *member = manager->members.items[i];

        manager->due = ZF_MIN(manager->due, member->retry_at);
        if (is_polled(member))
            manager->due = ZF_MIN(manager->due, member->poll_at);
        if (member->explore_at > manager->now)
            manager->due = ZF_MIN(manager->due, member->explore_at);
        if (member->phase != ZF_UP || open_jobs(member) || zf_tables_pending(member) ||
            manager->routes_stale)
            continue;
        member->step = member->shortfall ? ZF_STEP_PROGRAM : ZF_STEP_READY;
        member->failures = 0;
        zf_text_replace(&member->error, NULL);
    }
    manager->settled = !activity->busy;
    if (manager->settled)
        zf_status_review(manager);
}

uint64_t zf_manager_run(struct zf_manager *manager, uint64_t now)
{
    manager->now = now;
    zf_channel_expire(&manager->channel, now);
    if (manager->channel.news || manager->stirred || manager->due <= now) {
        struct activity activity;

        manager->channel.news = false;
        do
            activity = take_turn(manager);
        while (manager->stirred);
        conclude(manager, &activity);
        zf_accesses_collect(manager);
    }

    uint64_t due = zf_channel_send(&manager->channel, now);
    return manager->stirred ? now : ZF_MIN(due, manager->due);
}

bool zf_manager_settled(const struct zf_manager *manager)
{
    return manager->settled && !manager->stirred;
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
