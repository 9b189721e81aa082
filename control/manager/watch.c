/* The sweep, and the entries in the log that say what the manager did about its events. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/audit.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"

enum {
    /* In one episode. More would push its cause out of the log, and its summary counts them all. */
    MEMBERS_NAMED = 32
};

/* Waking costs more than a survey does, so a large fabric is swept in slices. */
#define SLICE_TIME ZF_SECOND

/* The manager rests at least this long between slices, so that it is seen to be settled. */
#define LEAST_REST (10 * ZF_MILLISECOND)

/* A manager that never settles still sweeps, this much later. */
#define SLICE_PATIENCE (2 * ZF_SECOND)

void zf_episode_open(struct zf_manager *manager)
{
    if (!manager->watch.episode.open)
        manager->watch.episode = (struct zf_episode){
            .open = true, .began = manager->now, .sent_before = manager->channel.counts.sent};
}

void zf_watch_lost(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;

    zf_episode_open(manager);
    if (manager->watch.episode.lost++ < MEMBERS_NAMED)
        zf_manager_record(manager, manager->now, member->name, "component-lost",
                          "no path leads to it; CID %s is kept for it",
                          zf_gcid_text(zf_member_gcid(member)).text);
}

static void audit_gain(const struct zf_member *member)
{
    /* A local manager that has joined adopts its hidden members at each revision. */
    if (member->manager->policy.stance == ZF_STANCE_JOINED && !member->pristine)
        return;
    zf_audit(ZF_AUDIT(OWNERSHIP, member->pristine ? "claim" : "adopt", member->name,
                      .actor = member->manager->self->name),
             "the manager took it %s, with CID %s", member->pristine ? "from reset" : "as it was",
             zf_gcid_text(zf_member_gcid(member)).text);
}

void zf_watch_gained(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;

    if (member->managed)
        audit_gain(member);
    zf_episode_open(manager);
    if (manager->watch.episode.gained++ < MEMBERS_NAMED && manager->watch.was_settled)
        zf_manager_record(manager, manager->now, member->name, "component-up", "%s CID %s",
                          member->pristine ? "brought up from reset with" : "still running with",
                          zf_gcid_text(zf_member_gcid(member)).text);
}

static void close_episode(struct zf_manager *manager)
{
    struct zf_watch *watch = &manager->watch;
    const struct zf_episode *episode = &watch->episode;

    if (episode->open && episode->replanned &&
        !(manager->policy.stance == ZF_STANCE_JOINED && !watch->was_settled) &&
        (watch->was_settled || episode->gained))
        zf_manager_record(manager, manager->now, manager->self->name,
                          watch->was_settled ? "rerouted" : "discovered",
                          "%" PRIu32 " up and %" PRIu32 " lost, in %.1f ms and %" PRIu64
                          " control packets",
                          episode->gained, episode->lost,
                          (double)(manager->now - episode->began) / ZF_MILLISECOND,
                          manager->channel.counts.sent - episode->sent_before);
    if (!watch->was_settled || watch->sweeping)
        watch->swept_at = manager->now;
    watch->sweeping = false;
    watch->was_settled = true;
    watch->episode = (struct zf_episode){0};
}

static uint64_t slice_time(const struct zf_manager *manager)
{
    uint64_t period = manager->policy.sweep;
    uint64_t time = ZF_MAX(period / manager->members.count, ZF_MIN(period, SLICE_TIME));

    return ZF_MAX(time, LEAST_REST);
}

static uint64_t sweep_due(const struct zf_manager *manager)
{
    const struct zf_watch *watch = &manager->watch;

    if (!manager->policy.sweep || !watch->was_settled)
        return ZF_NEVER;
    return watch->swept_at + slice_time(manager) + (watch->sweeping ? SLICE_PATIENCE : 0);
}

/* A survey reads interfaces and status bits, and never a table. */
static void sweep_slice(struct zf_manager *manager)
{
    struct zf_watch *watch = &manager->watch;
    uint64_t slices = ZF_MAX(manager->policy.sweep / slice_time(manager), UINT64_C(1));
    size_t count = manager->members.count;

    watch->swept_at = manager->now;
    watch->sweeping = true;
    for (size_t left = (count + slices - 1) / slices; left > 0; left--) {
        watch->sweep_cursor = (watch->sweep_cursor + 1) % count;
        manager->channel.counts.sweeps += watch->sweep_cursor == 0;

        struct zf_member *member = manager->members.items[watch->sweep_cursor];
        if (member->phase != ZF_UP || !member->managed || member->jobs || member->next_step)
            continue;
        member->watch.swept = true;
        zf_member_schedule(member, ZF_JOB_SURVEY);
    }
}

/*
 * The cause may be a row that a user wrote, and bringing the member up again would rewrite rows. So
 * only its neighbour is asked, which knows whether it has gone or been reset.
 */
bool zf_sweep_excuses(struct zf_member *member)
{
    struct zf_manager *manager = member->manager;
    struct zf_member_port *way = member->uplink ? member->uplink->peer : NULL;

    if (!member->watch.swept || member->job != ZF_JOB_SURVEY || member->work.failure.write ||
        member->external || !way)
        return false;

    char *text = zf_failure_text(&member->work.failure);
    zf_journal_add(manager,
                   &(struct zf_journal_entry){manager->now, member->name, ZF_JOURNAL_NO_IFACE,
                                              "unresponsive", "sweep", text},
                   true);
    free(text);
    zf_batch_cancel(&manager->channel, &member->work);
    member->next_step = NULL;
    member->watch.swept = false;
    way->owner->watch.swept |= !way->owner->jobs && !way->owner->next_step;
    zf_member_schedule(way->owner, ZF_JOB_SURVEY);
    return true;
}

void zf_watch_begin(struct zf_manager *manager)
{
    if (!manager->watch.was_settled)
        zf_episode_open(manager);
    if (manager->watch.release_due && manager->watch.release_due <= manager->now)
        zf_damping_release(manager);
    zf_power_advance(manager);
    if (sweep_due(manager) <= manager->now)
        sweep_slice(manager);
}

uint64_t zf_watch_end(struct zf_manager *manager)
{
    if (zf_manager_settled(manager))
        close_episode(manager);

    uint64_t due = ZF_MIN(sweep_due(manager), zf_power_due(manager));
    return manager->watch.release_due ? ZF_MIN(due, manager->watch.release_due) : due;
}
