/* Follows components' power states, and changes them on request. */
#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"

void zf_manager_notice_power(struct zf_manager *manager, uint32_t component, bool on)
{
    struct zf_member *self = manager->self;

    if (component != self->index)
        return;
    if (on) {
        zf_member_begin(self, NULL);
    } else {
        zf_member_fail(self, "it has no power");
        self->state = ZF_CSTATE_DOWN;
        self->retry_at = ZF_NEVER;
    }
}

/* What a change of state waits for. */
enum stage {
    DRAINING, /* routes to leave the switch */
    WRITING,
    SETTLING, /* the manager to have seen the result */
};

#define SETTLE_TIME (2 * ZF_SECOND)

static const zf_control_field transitions[] = {
    [ZF_CSTATE_DOWN] = ZF_CORE_CControl_TransitionCompPwrOff,
    [ZF_CSTATE_UP] = ZF_CORE_CControl_TransitionCUp,
    [ZF_CSTATE_LP] = ZF_CORE_CControl_TransitionCLP,
    [ZF_CSTATE_DLP] = ZF_CORE_CControl_TransitionCDLP,
};

static void enter_stage(struct zf_manager *manager, enum stage stage)
{
    manager->watch.power.stage = stage;
    manager->watch.power.deadline = manager->now + SETTLE_TIME;
}

static void set_draining(struct zf_member *member, bool draining)
{
    if (member->watch.draining != draining && zf_member_relays(member) &&
        member->state == ZF_CSTATE_UP)
        zf_holds_touch(member->manager);
    member->watch.draining = draining;
}

bool zf_manager_set_power(struct zf_manager *manager, uint32_t component, unsigned state,
                          zf_power_done *done, void *context, uint64_t now, struct zf_error *error)
{
    struct zf_member *member = manager->members.items[component];

    if (state >= ZF_COUNT(transitions) || !transitions[state])
        return zf_fail(error, "a component can be moved only to C-Up, C-LP, C-DLP or C-Down");
    if (manager->watch.power.member)
        return zf_fail(error, "the manager is still changing the state of %s; try again",
                       manager->watch.power.member->name);
    if (!member->managed)
        return zf_fail(error, "%s is not managed, so it takes no control packets", member->name);
    if (member->phase != ZF_UP)
        return zf_fail(error, "the manager does not have %s up; see 'zfab show discovery'",
                       member->name);
    if (state != ZF_CSTATE_UP && zf_member_is_manager(member))
        return zf_fail(error, "%s has a manager behind it, so it must stay C-Up", member->name);
    if (zf_cstate_is_asleep(state) &&
        !zf_core_get(member,
                     state == ZF_CSTATE_LP ? ZF_CORE_CAP1_MgmtCLPSup : ZF_CORE_CAP1_MgmtCDLPSup))
        return zf_fail(error, "%s could not be managed in that state, says its Core.CAP1",
                       member->name);
    manager->now = now;
    manager->watch.power =
        (struct zf_power_change){member, state, .done = done, .context = context};
    enter_stage(manager, DRAINING);
    set_draining(member, state != ZF_CSTATE_UP);
    return true;
}

static void finish(struct zf_manager *manager, const char *error)
{
    struct zf_power_change change = manager->watch.power;

    manager->watch.power = (struct zf_power_change){0};
    set_draining(change.member, false);
    change.done(change.context, error);
}

static void take_answer(void *context, const struct zf_access_result *result)
{
    struct zf_manager *manager = context;

    if (result->error) {
        finish(manager, result->error);
        return;
    }
    enter_stage(manager, SETTLING);
    if (manager->watch.power.state != ZF_CSTATE_DOWN)
        zf_member_schedule(manager->watch.power.member, ZF_JOB_SURVEY);
}

static void write_transition(struct zf_manager *manager)
{
    const struct zf_power_change *change = &manager->watch.power;
    const unsigned at = ZF_FIELD_BYTE(ZF_CORE_CControl);
    uint8_t core[ZF_CORE_BYTES] = {0};
    struct zf_error error;

    if (change->state == ZF_CSTATE_DLP && zf_member_is_needed(change->member)) {
        finish(manager, "it is the only way to some components, and traffic does not wake a switch "
                        "from C-DLP; use C-LP");
        return;
    }
    zf_field_set(core, ZF_CORE_CControl, zf_core_get(change->member, ZF_CORE_CControl));
    zf_field_set(core, transitions[change->state], 1);
    enter_stage(manager, WRITING);
    if (!zf_manager_control_write(manager, change->member->index, at, core + at,
                                  ZF_FIELD_SPAN(ZF_CORE_CControl), take_answer, manager, &error))
        finish(manager, error.text);
}

static void judge_result(struct zf_manager *manager)
{
    const struct zf_power_change *change = &manager->watch.power;
    unsigned state = change->member->phase == ZF_UP ? change->member->state : ZF_CSTATE_DOWN;

    if (state == change->state)
        finish(manager, NULL);
    else if (state == ZF_CSTATE_UP && change->state == ZF_CSTATE_LP)
        finish(manager, "it is C-Up: traffic woke it at once, or it ignores the request");
    else
        finish(manager, "it is in another state after the request; see 'zfab show events'");
}

uint64_t zf_power_due(const struct zf_manager *manager)
{
    const struct zf_power_change *change = &manager->watch.power;

    if (!change->member || change->stage == WRITING)
        return ZF_NEVER;
    return zf_manager_settled(manager) ? manager->now : change->deadline;
}

void zf_power_advance(struct zf_manager *manager)
{
    if (zf_power_due(manager) > manager->now)
        return;
    if (manager->watch.power.stage == DRAINING)
        write_transition(manager);
    else
        judge_result(manager);
}

void zf_power_abandon(struct zf_manager *manager)
{
    if (manager->watch.power.member)
        finish(manager, "the manager started again meanwhile");
}

/* Traffic wakes a switch from C-LP, but only the manager wakes one from C-DLP. */
enum zf_outcome zf_power_wake_if_needed(struct zf_member *member)
{
    if (member->state != ZF_CSTATE_DLP || member->watch.draining || !zf_member_is_needed(member))
        return ZF_NEXT;
    zf_manager_record(member->manager, member->manager->now, member->name, "woken",
                      "it has become the only way to some components");
    zf_structure_write(member, member->parts[ZF_PART_CORE],
                       ZF_SETTINGS({ZF_CORE_CControl_TransitionCUp, 1}));
    return ZF_NEXT;
}

void zf_power_follow(struct zf_member *member)
{
    unsigned state = zf_core_get(member, ZF_CORE_CStatus_CState);
    bool changed = state != member->state;

    if (!zf_cstate_is_configured(state))
        return;
    member->state = state;
    if (changed && state == ZF_CSTATE_UP)
        zf_events_found(member, ZF_INCIDENT_LP_EXIT, ZF_JOURNAL_NO_IFACE);
    else if (changed)
        zf_events_found(member,
                        state == ZF_CSTATE_LP ? ZF_INCIDENT_LP_ENTRY : ZF_INCIDENT_DLP_ENTRY,
                        ZF_JOURNAL_NO_IFACE);
    if (member->parts[ZF_PART_SWITCH] &&
        (changed || (member->phase == ZF_STARTING && state != ZF_CSTATE_UP)))
        zf_holds_touch(member->manager);
}
