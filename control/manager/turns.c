#include "control/manager/turns.h"

#include "base/clock.h"
#include "control/manager/graph.h"
#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/multicast.h"
#include "control/manager/probe.h"
#include "control/manager/routing.h"
#include "control/manager/sharing.h"
#include "control/manager/status.h"
#include "control/manager/tables.h"
#include "control/manager/timekeeping.h"

#define POLL_INTERVAL ZF_SECOND

static zf_step *const *const job_steps[ZF_JOB_COUNT] = {
    [ZF_JOB_RESTRICT] = zf_restrict_steps,   [ZF_JOB_GUARD] = zf_guard_steps,
    [ZF_JOB_WINDOWS] = zf_window_steps,      [ZF_JOB_DESCRIBE] = zf_describe_steps,
    [ZF_JOB_INSPECT] = zf_inspect_steps,     [ZF_JOB_CLAIM] = zf_claim_steps,
    [ZF_JOB_CONFIGURE] = zf_configure_steps, [ZF_JOB_SURVEY] = zf_survey_steps,
    [ZF_JOB_SERVE] = zf_serve_steps,         [ZF_JOB_REACH] = zf_reach_steps,
    [ZF_JOB_MULTICAST] = zf_multicast_steps, [ZF_JOB_ISOLATE] = zf_isolate_steps,
    [ZF_JOB_TIME] = zf_time_steps,           [ZF_JOB_CONTEXTS] = zf_context_steps,
    [ZF_JOB_STORE] = zf_store_steps,
};

/* What members may do now. New tries at what has failed are left out of the reckoning. */
struct activity {
    /*
     * Control packets cross only switches that are nearer than their target. So tables are
     * written outwards, and members deeper than this wait for those that their packets need.
     */
    uint32_t open_depth;
    bool searching; /* these two as in enum zf_doing */
    bool discovering;
    /* Regions wait for routes, and bridges for memories, so that a name that appears is usable. */
    unsigned open_jobs;
    bool busy;
};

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

static void flush_tables(struct zf_member *member)
{
    member->flushed_stamp = ++member->manager->stamps;
    zf_tables_flush(member);
    if (zf_batch_idle(&member->routing))
        zf_member_wake(member);
}

static void confirm_tables(struct zf_member *member)
{
    member->written_stamp = member->flushed_stamp;
    zf_tables_confirm(member);
}

static void collect(struct zf_member *member)
{
    if (member->routing.failed)
        zf_member_fail_batch(member, &member->routing);
    else if (member->work.failed && !zf_sweep_excuses(member))
        zf_member_fail_batch(member, &member->work);
    else if (member->routes_flying && zf_batch_idle(&member->routing))
        confirm_tables(member);
    if (member->retry_at <= member->manager->now)
        retry(member);
    if (is_polled(member) && member->poll_at <= member->manager->now) {
        member->poll_at = member->manager->now + POLL_INTERVAL;
        if (member->step == ZF_STEP_READY)
            zf_member_schedule(member, ZF_JOB_SURVEY);
    }
}

static unsigned unfinished_jobs(const struct zf_member *member)
{
    return member->jobs | (member->next_step ? ZF_JOB_BIT(member->job) : 0);
}

static bool wants_to_explore(const struct zf_member *member)
{
    return member->phase == ZF_UP && member->explore_at <= member->manager->now;
}

static void observe_member(struct zf_member *member)
{
    unsigned jobs = unfinished_jobs(member);
    bool routing = zf_tables_pending(member);
    bool searching = (jobs & ~ZF_MAPPING_JOBS) || wants_to_explore(member);
    bool stalled = member->work.stalled || member->routing.stalled;
    unsigned doing = searching << ZF_SEARCHING | (searching && !stalled) << ZF_DISCOVERING |
                     (routing && !stalled) << ZF_ROUTING |
                     ((jobs & ZF_JOB_BIT(ZF_JOB_SERVE)) && !stalled) << ZF_SERVING |
                     (jobs || routing || searching) << ZF_BUSY;

    member->only_adding &= routing;
    zf_agenda_count(member, member->phase == ZF_STARTING && member->failures ? 0 : doing,
                    routing && zf_member_relays(member) && !member->only_adding);
}

static struct activity observe(struct zf_manager *manager)
{
    const uint32_t *doing = manager->agenda.doing;
    struct zf_member *member;

    ZF_FOR_AWAKE (member, manager)
        observe_member(member);

    struct activity activity = {
        .open_depth = zf_agenda_open_depth(&manager->agenda, ZF_UNREACHED - 1),
        .searching = doing[ZF_SEARCHING],
        .discovering = doing[ZF_DISCOVERING],
        .open_jobs = ~0U,
    };
    if (manager->routes_deferred)
        activity.open_depth = ZF_MIN(activity.open_depth, manager->routed_depth);
    for (const struct zf_probe *probe = LIST_FIRST(&manager->probes);
         probe && !activity.discovering; probe = LIST_NEXT(probe, in_manager)) {
        activity.searching |= !probe->retry;
        activity.discovering |= !probe->retry && !probe->batch.stalled;
    }
    if (activity.discovering || doing[ZF_ROUTING] || zf_routes_unfinished(manager))
        activity.open_jobs &= ~ZF_MAPPING_JOBS;
    if (doing[ZF_SERVING])
        activity.open_jobs &= ~ZF_JOB_BIT(ZF_JOB_REACH);
    activity.busy = doing[ZF_BUSY] || activity.searching || zf_routes_unfinished(manager) ||
                    manager->scrub_due || manager->gates_due;
    return activity;
}

static bool start_job(struct zf_member *member, const struct activity *activity)
{
    enum zf_job_id job = __builtin_ctz(member->jobs);

    if (!(activity->open_jobs & ZF_JOB_BIT(job)))
        return false;
    member->jobs &= ~ZF_JOB_BIT(job);
    member->job = job;
    member->next_step = job_steps[job];
    return true;
}

/* This and advance() return the queue in which the member is to wait. */
static enum zf_queue_id work(struct zf_member *member, const struct activity *activity)
{
    while (zf_batch_idle(&member->work) && (member->next_step || member->jobs)) {
        if (!member->next_step && !start_job(member, activity))
            return ZF_QUEUE_HELD;
        if (!*member->next_step) {
            member->next_step = NULL;
            zf_member_wake(member);
            continue;
        }

        enum zf_outcome outcome = (*member->next_step)(member);
        if (outcome == ZF_STOPPED)
            break;
        if (outcome == ZF_LATER)
            return ZF_QUEUE_LATER;
        member->next_step += outcome == ZF_NEXT;
    }
    return ZF_QUEUE_VISITED;
}

static enum zf_queue_id advance(struct zf_member *member, const struct activity *activity)
{
    if (!zf_member_active(member))
        return ZF_QUEUE_VISITED;
    if (member->depth > activity->open_depth)
        return unfinished_jobs(member) || member->entry.doing ? ZF_QUEUE_DEEP : ZF_QUEUE_VISITED;
    /* Writes that go unanswered may be waiting for the very change that has come since. */
    if (member->claimed && member->routes_changed &&
        (!member->routes_flying || member->routing.stalled))
        flush_tables(member);
    /* A probe's answer needs the member's own tables, and a survey may yet change its ports. */
    if (wants_to_explore(member) && !zf_tables_pending(member) && !member->needs_path &&
        !zf_job_under_way(member, ZF_JOB_SURVEY)) {
        zf_explore(member);
        zf_member_wake(member);
    }
    return work(member, activity);
}

/* Rows that no one set are cleared only once nothing more can be found behind them. */
static bool plan(struct zf_manager *manager, const struct activity *activity)
{
    bool due = manager->routes_stale && !activity->discovering;

    if (due && zf_chains_review(manager))
        return false;
    if (due || manager->graph_shrank || zf_routing_can_go_on(manager)) {
        manager->watch.episode.replanned = true;
        zf_routing_plan(manager, due);
        zf_multicast_touch(manager);
        zf_time_touch(manager);
        return true;
    }
    if (manager->gates_due && !activity->discovering && !zf_routes_unfinished(manager) &&
        !manager->agenda.doing[ZF_ROUTING]) {
        zf_gates_review(manager);
        return !manager->graph_changed;
    }
    if (!manager->scrub_due || activity->searching || manager->routes_deferred)
        return false;
    manager->scrub_due = false;
    for (size_t i = 0; i < manager->members.count; i++)
        if (manager->members.items[i]->phase == ZF_UP)
            zf_tables_scrub(manager->members.items[i]);
    return true;
}

static void wake_all(struct zf_manager *manager)
{
    manager->stirred = false;
    manager->due = ZF_NEVER;
    for (size_t i = 0; i < manager->members.count; i++) {
        manager->members.items[i]->only_adding = false;
        zf_member_wake(manager->members.items[i]);
    }
}

static void note_timers(const struct zf_member *member)
{
    struct zf_manager *manager = member->manager;

    manager->due = ZF_MIN(manager->due, member->retry_at);
    if (is_polled(member))
        manager->due = ZF_MIN(manager->due, member->poll_at);
    if (member->explore_at > manager->now)
        manager->due = ZF_MIN(manager->due, member->explore_at);
}

static void wake_waiters(struct zf_manager *manager, const struct activity *activity)
{
    struct zf_agenda *agenda = &manager->agenda;

    zf_agenda_wake_queue(agenda, ZF_QUEUE_LATER);
    if (activity->open_depth > agenda->open_depth)
        zf_agenda_wake_queue(agenda, ZF_QUEUE_DEEP);
    if (activity->open_jobs & ~agenda->open_jobs)
        zf_agenda_wake_queue(agenda, ZF_QUEUE_HELD);
    agenda->open_depth = activity->open_depth;
    agenda->open_jobs = activity->open_jobs;
}

/* A member that is woken after its visit has begun is left for the next turn. */
static void visit_awake(struct zf_manager *manager, const struct activity *activity)
{
    struct zf_member_queue *awake = &manager->agenda.queues[ZF_QUEUE_AWAKE];
    const struct zf_member *last = TAILQ_LAST(awake, zf_member_queue);

    for (struct zf_member *member = NULL; member != last;) {
        member = TAILQ_FIRST(awake);
        zf_agenda_move(member, ZF_QUEUE_NONE);

        enum zf_queue_id queue = advance(member, activity);
        observe_member(member);
        note_timers(member);
        if (member->grown)
            zf_member_wake(member);
        else if (member->entry.queue == ZF_QUEUE_NONE)
            zf_agenda_move(member, queue);
    }
}

static struct activity take_turn(struct zf_manager *manager)
{
    struct zf_member *member;

    zf_probes_collect(manager);
    if (manager->stirred)
        wake_all(manager);
    ZF_FOR_AWAKE (member, manager)
        collect(member);
    zf_graph_update(manager);
    if (manager->stirred)
        wake_all(manager);

    struct activity activity = observe(manager);
    while (plan(manager, &activity)) {
        wake_all(manager);
        activity = observe(manager);
    }
    bool timing = zf_time_advance(manager, activity.busy);
    activity.busy |= zf_multicast_advance(manager, activity.busy) || timing;
    wake_waiters(manager, &activity);
    visit_awake(manager, &activity);
    return activity;
}

static void conclude(struct zf_manager *manager, const struct activity *activity)
{
    struct zf_member *member;

    while ((member = TAILQ_FIRST(&manager->agenda.queues[ZF_QUEUE_VISITED]))) {
        zf_agenda_move(member, ZF_QUEUE_NONE);
        if (member->phase != ZF_UP || unfinished_jobs(member) || zf_tables_pending(member) ||
            zf_routes_unfinished(manager))
            continue;
        member->step = member->shortfall ? ZF_STEP_PROGRAM : ZF_STEP_READY;
        member->failures = 0;
        zf_text_replace(&member->error, NULL);
    }
    manager->settled = !activity->busy;
    if (manager->settled)
        zf_status_review(manager);
}

bool zf_turns_due(const struct zf_manager *manager)
{
    return manager->stirred || !TAILQ_EMPTY(&manager->agenda.queues[ZF_QUEUE_AWAKE]) ||
           !TAILQ_EMPTY(&manager->probes_with_news);
}

void zf_turns_take(struct zf_manager *manager)
{
    struct activity activity;

    do
        activity = take_turn(manager);
    while (zf_turns_due(manager));
    conclude(manager, &activity);
}
