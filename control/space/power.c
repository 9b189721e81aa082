/* The low-power states, and the PM structure, which records time and traffic. */
#include "control/space/private.h"

static const zf_control_field time_in[] = {
    [ZF_CSTATE_UP] = ZF_PM_TimeCUp,
    [ZF_CSTATE_LP] = ZF_PM_TimeCLP,
    [ZF_CSTATE_DLP] = ZF_PM_TimeCDLP,
};

void zf_space_count_time(struct zf_space *space, uint64_t now)
{
    enum zf_cstate state = zf_space_state(space);
    uint64_t micros = now / ZF_MICROSECOND;

    if (micros <= space->counted_until)
        return;
    if (zf_cstate_is_configured(state)) {
        zf_tally(space->pm, time_in[state], micros - space->counted_until);
        space->interval.time += micros - space->counted_until;
    }
    space->counted_until = micros;
}

void zf_space_enter(struct zf_space *space, enum zf_cstate state, uint64_t now)
{
    enum zf_cstate former = zf_space_state(space);

    if (state == former)
        return;
    zf_space_count_time(space, now);
    /* What was dropped before it fell asleep must not wake it. */
    if (state == ZF_CSTATE_LP)
        zf_space_collect_all(space);
    zf_field_set(space->core, ZF_CORE_CStatus_CState, state);
    space->demanded = false;
    if (zf_cstate_is_asleep(former))
        zf_space_raise(space, former == ZF_CSTATE_LP ? ZF_INCIDENT_LP_EXIT : ZF_INCIDENT_DLP_EXIT,
                       0, now);
    if (zf_cstate_is_asleep(state)) {
        bool light = state == ZF_CSTATE_LP;

        zf_tally(space->pm, light ? ZF_PM_CLPEntries : ZF_PM_CDLPEntries, 1);
        zf_space_raise(space, light ? ZF_INCIDENT_LP_ENTRY : ZF_INCIDENT_DLP_ENTRY, 0, now);
    }
}

enum zf_cstate zf_space_wanted_state(const struct zf_space *space, const uint8_t *actions)
{
    if (!zf_field_get(space->core, ZF_CORE_CControl_ComponentEnb))
        return ZF_CSTATE_CFG;
    if (zf_field_get(actions, ZF_CORE_CControl_TransitionCUp))
        return ZF_CSTATE_UP;
    if (zf_field_get(actions, ZF_CORE_CControl_TransitionCLP))
        return ZF_CSTATE_LP;
    if (zf_field_get(actions, ZF_CORE_CControl_TransitionCDLP))
        return ZF_CSTATE_DLP;
    return zf_cstate_is_asleep(zf_space_state(space)) ? zf_space_state(space) : ZF_CSTATE_UP;
}

void zf_space_demand(struct zf_space *space, uint64_t now)
{
    space->demanded = false;
    if (zf_space_state(space) != ZF_CSTATE_LP)
        return;
    zf_tally(space->pm, ZF_PM_DemandWakes, 1);
    zf_space_enter(space, ZF_CSTATE_UP, now);
    zf_space_publish(space);
    zf_space_settle(space, now);
}

void zf_space_pm_changed(struct zf_space *space, const struct zf_change *change)
{
    const struct zf_interval *interval = &space->interval;

    if (!zf_field_get(change->actions, ZF_PM_PMControl_TakeRecord))
        return;
    zf_space_count_time(space, change->now);
    zf_space_collect_all(space);
    zf_field_set(space->pm, ZF_PM_RecordTime, interval->time);
    zf_field_set(space->pm, ZF_PM_RecordRecvPackets, interval->rx.packets);
    zf_field_set(space->pm, ZF_PM_RecordRecvBytes, interval->rx.bytes);
    zf_field_set(space->pm, ZF_PM_RecordXmitPackets, interval->tx.packets);
    zf_field_set(space->pm, ZF_PM_RecordXmitBytes, interval->tx.bytes);
    space->interval = (struct zf_interval){0};
}
