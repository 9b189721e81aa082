/* What becomes of an incident: a status bit, and perhaps a place in the queue of events. */
#include "control/space/private.h"

_Static_assert(ZF_INCIDENT_COUNT <= 32, "an interface has one bit for each incident");

static uint8_t *status_registers(struct zf_space *space, enum zf_signal_class class, unsigned iface)
{
    if (class == ZF_CLASS_MECHANICAL)
        return space->ifaces[iface].mechanical;
    return class == ZF_CLASS_IERROR ? space->ifaces[iface].bytes : space->signal;
}

void zf_space_flag(struct zf_space *space, enum zf_incident incident, unsigned iface)
{
    const struct zf_incident_type *type = &zf_incidents[incident];

    zf_field_set(status_registers(space, type->class, iface), type->status, 1);
}

static bool is_wanted(const struct zf_space *space, const struct zf_incident_type *type,
                      const struct zf_space_iface *state)
{
    const uint8_t *registers = type->class == ZF_CLASS_IERROR ? state->bytes : space->signal;

    if (type->class == ZF_CLASS_MECHANICAL &&
        zf_field_get(state->mechanical, ZF_MECHANICAL_MechControl_EventsDisable))
        return false;
    return zf_field_get(registers, type->detect) &&
           (zf_field_get(registers, type->target) & ZF_TARGET_UEP);
}

/* An interface reports each fault once in a period. It needs no timer, since it drops the rest. */
static bool is_held_off(const struct zf_space *space, struct zf_space_iface *state, uint32_t bit,
                        uint64_t now)
{
    if (now >= state->quiet_until) {
        state->quiet_until = now + zf_field_get(space->event, ZF_EVENTS_HoldOff) * ZF_MILLISECOND;
        state->reported = 0;
    }

    bool held = state->reported & bit;
    state->reported |= bit;
    return held;
}

static void signal_incident(struct zf_space *space, enum zf_incident incident, unsigned iface,
                            uint64_t now)
{
    const struct zf_incident_type *type = &zf_incidents[incident];
    struct zf_space_iface *state = &space->ifaces[iface];
    uint32_t bit = 1U << incident;

    if (!is_wanted(space, type, state))
        return;
    if ((state->pending & bit) ||
        (zf_incident_is_fault(type) && is_held_off(space, state, bit, now))) {
        zf_tally(space->statistics, ZF_CSTATS_EventsSuppressed, 1);
        return;
    }
    state->pending |= bit;
    if (!space->events.outstanding)
        space->events.due = ZF_MIN(space->events.due, now);
}

void zf_space_raise(struct zf_space *space, enum zf_incident incident, unsigned iface, uint64_t now)
{
    zf_space_flag(space, incident, iface);
    signal_incident(space, incident, iface, now);
}

/* Where incidents share a bit, it stands for the one that needs no more facts. */
static bool can_be_injected(enum zf_incident incident)
{
    return incident != ZF_INCIDENT_READY_PEER && incident != ZF_INCIDENT_REFUSED_CONTROL;
}

void zf_space_inject(struct zf_space *space, enum zf_signal_class class,
                     const struct zf_change *change)
{
    for (enum zf_incident i = 0; i < ZF_INCIDENT_COUNT; i++)
        if (zf_incidents[i].class == class && can_be_injected(i) &&
            zf_field_get(change->actions, zf_incidents[i].injection))
            zf_space_raise(space, i, change->iface, change->now);
}

void zf_space_signal_changed(struct zf_space *space, const struct zf_change *change)
{
    if (zf_field_get(space->signal, ZF_SIGNAL_EControl_ErrFaultInjEnb))
        zf_space_inject(space, ZF_CLASS_CERROR, change);
    if (zf_field_get(space->signal, ZF_SIGNAL_ErrSigCAP1Control_CEventInjEnb))
        zf_space_inject(space, ZF_CLASS_CEVENT, change);
    if (zf_field_get(space->signal, ZF_SIGNAL_ErrSigCAP1Control_IEventInjEnb))
        zf_space_inject(space, ZF_CLASS_IEVENT, change);
}

void zf_space_notice_drops(struct zf_space *space, unsigned iface, uint64_t now)
{
    struct zf_space_iface *state = &space->ifaces[iface];

    zf_space_collect(space, iface);
    for (; state->noticed; state->noticed &= state->noticed - 1)
        signal_incident(space, __builtin_ctz(state->noticed), iface, now);
    if (space->demanded)
        zf_space_demand(space, now);
    zf_space_settle(space, now);
}

void zf_space_plug(struct zf_space *space, unsigned iface, bool inserted, uint64_t now)
{
    uint8_t *mechanical = space->ifaces[iface].mechanical;
    zf_control_field count = inserted ? ZF_MECHANICAL_Insertions : ZF_MECHANICAL_Removals;

    space->ifaces[iface].occupied = inserted;
    zf_field_set(mechanical, count, zf_field_get(mechanical, count) + 1);
    zf_space_show_link(space, iface);
    zf_space_raise(space, inserted ? ZF_INCIDENT_INSERTED : ZF_INCIDENT_REMOVED, iface, now);
    zf_space_settle(space, now);
}
