/*
 * Asks components for Unsolicited Events, logs them and halts them. An event only says that
 * something changed: the member is then surveyed, so one that was lost or merged does no harm.
 */
#include <stdio.h>

#include "control/manager/jobs.h"
#include "control/manager/member.h"
#include "control/manager/registers.h"

enum {
    EVENT_REPEAT_MS = 50,
    LATE_EVENTS = 8, /* an ID up to so far behind the last is that of a late copy */
};

/* Fills `settings` for every incident that has its registers in Error and Signal, or has not. */
static size_t ask_for_all(struct zf_field_setting *settings, bool of_iface)
{
    size_t count = 0;

    for (enum zf_incident i = 0; i < ZF_INCIDENT_COUNT; i++) {
        if ((zf_incidents[i].class == ZF_CLASS_IERROR) != of_iface)
            continue;
        settings[count++] = (struct zf_field_setting){zf_incidents[i].detect, 1};
        settings[count++] = (struct zf_field_setting){zf_incidents[i].target, ZF_TARGET_UEP};
    }
    return count;
}

enum zf_outcome zf_events_enable(struct zf_member *member)
{
    struct zf_structure *signal = member->parts[ZF_PART_SIGNAL];
    struct zf_field_setting settings[2 * ZF_INCIDENT_COUNT + 4] = {
        {ZF_SIGNAL_EControl_ErrUEPTgt, ZF_UEP_TO_PFM_SFM},
        {ZF_SIGNAL_EControl_EventUEPTgt, ZF_UEP_TO_PFM_SFM},
        {ZF_SIGNAL_EControl_MechUEPTgt, ZF_UEP_TO_PFM_SFM},
    };
    size_t count = 3;

    if (!signal)
        return ZF_NEXT;
    /* One write, which runs from the first setting to the last and clears old errors on its way. */
    count += ask_for_all(settings + count, false);
    settings[count++] =
        (struct zf_field_setting){ZF_SIGNAL_IEventSigTgt_ExceededTransientErrThresh, ZF_TARGET_UEP};
    zf_structure_update(member, signal, settings, count);
    zf_structure_update(member, signal, ZF_SETTINGS({ZF_SIGNAL_PFMUEPMask, ZF_FIRST_EVENT_PATH}));
    zf_structure_update(member, member->parts[ZF_PART_CORE],
                        ZF_SETTINGS({ZF_CORE_UERT, EVENT_REPEAT_MS}));
    /* One may have been waiting since before we came. */
    member->event_pending |= !member->pristine;
    if (member->pristine)
        member->last_event = 0;
    return ZF_NEXT;
}

/* A write that only says that an event or an error was seen, and configures nothing. */
static void acknowledge(struct zf_member *member, const struct zf_structure *structure,
                        const struct zf_field_setting *settings, size_t count)
{
    struct zf_manager_counts *counts = &member->manager->channel.counts;
    uint64_t before = counts->writes;

    zf_structure_write(member, structure, settings, count);
    counts->acknowledgements += counts->writes - before;
}

void zf_port_clear_errors(struct zf_member_port *port, bool enable)
{
    uint64_t errors = zf_port_get(port, ZF_IFACE_IErrorStatus);
    struct zf_field_setting settings[2 * ZF_INCIDENT_COUNT + 2] = {{ZF_IFACE_IErrorStatus, errors}};
    size_t count = 1;

    if (!port->owner->parts[ZF_PART_SIGNAL])
        return;
    /* Whoever is there now is about to be identified, and is the one to expect from then on. */
    if (zf_port_get(port, ZF_IFACE_IErrorStatus_IfaceAE))
        zf_structure_write(port->owner, &port->iface, ZF_SETTINGS({ZF_IFACE_PeerNonce, 0}));
    if (enable) {
        count += ask_for_all(settings + count, true);
        settings[count++] =
            (struct zf_field_setting){ZF_IFACE_IErrorSigTgt_SwitchPktRelayFailure, ZF_TARGET_UEP};
        zf_structure_write(port->owner, &port->iface, settings, count);
    } else if (errors) {
        acknowledge(port->owner, &port->iface, settings, count);
    }
    settings[0].value = 0;
    for (size_t i = 0; i < count; i++)
        zf_field_set(port->iface.bytes, settings[i].field, settings[i].value);
}

/* Whether the kind goes to this manager. One that has taken over gets what either would. */
static bool hears(const struct zf_manager *manager, enum zf_event_kind kind)
{
    const struct zf_policy *policy = &manager->policy;
    bool took_over = policy->paired && policy->self == policy->secondary;

    return !((policy->unwanted_events & ~(took_over ? policy->copied_events : 0)) >> kind & 1);
}

/* Only our own components are known to have the structures that say where events go. */
static bool needs_routing(const struct zf_member *member)
{
    const struct zf_policy *policy = &member->manager->policy;

    return member->phase == ZF_STARTING && !member->external &&
           (policy->unwanted_events || policy->copied_events) &&
           zf_core_get(member, ZF_CORE_CompExtPTR);
}

static void read_through(struct zf_member *member, const struct zf_structure *owner,
                         zf_control_field pointer, enum zf_layout_id layout)
{
    struct zf_structure *structure =
        zf_structure_add(member, layout, zf_pointer_get(owner->bytes, pointer));

    zf_batch_read(&member->manager->channel, &member->work, zf_pointer_label(owner, pointer),
                  structure->address, structure->bytes, zf_layouts[layout].bytes);
}

static void write_routing(struct zf_member *member, struct zf_structure *events)
{
    const struct zf_policy *policy = &member->manager->policy;
    unsigned copied = policy->paired && policy->self == policy->primary ? policy->copied_events : 0;
    struct zf_field_setting settings[2 * ZF_EVENT_KINDS];

    if (memcmp(events->bytes + ZF_FIELD_BYTE(ZF_EVENTS_ProjectLayoutUUID), zf_event_layout_uuid,
               ZF_UUID_BYTES) != 0)
        return;
    for (enum zf_event_kind kind = 0; kind < ZF_EVENT_KINDS; kind++) {
        settings[2 * kind] = (struct zf_field_setting){zf_copy_bit(kind, ZF_EVENTS_Links_CopyToSFM),
                                                       copied >> kind & 1};
        settings[2 * kind + 1] = (struct zf_field_setting){
            zf_copy_bit(kind, ZF_EVENTS_Links_CopiesOnly), !hears(member->manager, kind)};
    }
    zf_structure_update(member, events, settings, ZF_COUNT(settings));
}

/* Each round follows on from the structure that the last one read. */
enum zf_outcome zf_events_route(struct zf_member *member)
{
    if (!needs_routing(member))
        return ZF_NEXT;

    struct zf_structure *last = member->structures[member->structure_count - 1];
    if (last->layout == ZF_LAYOUT_EVENTS) {
        write_routing(member, last);
        return ZF_NEXT;
    }
    if (last->layout == ZF_LAYOUT_EXTENSION)
        read_through(member, last, ZF_EXTENSION_EventPTR, ZF_LAYOUT_EVENTS);
    else
        read_through(member, member->parts[ZF_PART_CORE], ZF_CORE_CompExtPTR, ZF_LAYOUT_EXTENSION);
    return ZF_AGAIN;
}

static void log_event(struct zf_member *member, const struct zf_unsolicited_event *event,
                      uint64_t now)
{
    const struct zf_incident_type *type = zf_incident_of(event->event, event->es, event->cv);
    const struct zf_member_port *port =
        event->iv && event->iface_id < member->port_count ? member->ports[event->iface_id] : NULL;
    const struct zf_member *subject =
        event->cv ? zf_member_at(member->manager,
                                 zf_gcid(event->sv ? event->rc_sid : member->sid, event->rc_cid))
                  : NULL;
    struct zf_error detail;

    if (!event->cv && port && port->peer && type && !zf_incident_is_fault(type))
        subject = port->peer->owner;
    zf_incident_describe(type, event, subject ? subject->name : NULL, &detail);
    zf_journal_add(member->manager,
                   &(struct zf_journal_entry){
                       now, member->name, event->iv ? event->iface_id : ZF_JOURNAL_NO_IFACE,
                       zf_incident_name(type), zf_incident_source(event->event), detail.text},
                   !type || zf_incident_is_fault(type) || member->watch.rate.flooding ||
                       (port && port->watch.damped));
}

/* Returns whether it was news. */
static bool take_event(struct zf_member *member, const struct zf_unsolicited_event *event,
                       uint64_t now)
{
    uint16_t age = member->last_event - event->event_id;

    /* A component that has restarted counts from 1 again, so only a recent ID is remembered. */
    if (member->last_event && age <= (now < member->watch.copies_until ? LATE_EVENTS : 0))
        return false;
    member->last_event = event->event_id;
    member->watch.copies_until = now + ZF_SECOND;
    /* That is no news of the fabric, and a renewal every second must not crowd out what is. */
    if (zf_incident_of(event->event, event->es, event->cv) ==
        &zf_incidents[ZF_INCIDENT_LEASE_REQUEST]) {
        member->leases = true;
        return false;
    }
    member->manager->channel.counts.events++;
    log_event(member, event, now);
    return true;
}

/* The log's entry counts those that are passed over. */
static bool within_rate(struct zf_member *member, uint64_t now)
{
    if (zf_event_rate_admits(&member->watch.rate, zf_job_unfinished(member, ZF_JOB_SURVEY), now))
        return true;
    zf_journal_add(member->manager,
                   &(struct zf_journal_entry){now, member->name, ZF_JOURNAL_NO_IFACE, "event-flood",
                                              "manager",
                                              "it sends too many events, so most are passed over"},
                   true);
    return false;
}

/* NULL if it is not known, or the event is for another manager. */
static struct zf_member *sender_of(const struct zf_manager *manager, const struct zf_header *header)
{
    const struct zf_member *self = manager->self;

    if (zf_header_destination(header, self->sid) != zf_member_gcid(self))
        return NULL;
    return zf_member_at(manager, zf_header_source(header, self->sid));
}

bool zf_events_receive(struct zf_manager *manager, const struct zf_unsolicited_event *event,
                       uint64_t now)
{
    struct zf_member *member = sender_of(manager, &event->header);

    if (!member || !member->managed || !zf_member_active(member))
        return false;
    manager->now = now;
    if (!within_rate(member, now))
        return true;
    if (take_event(member, event, now))
        zf_episode_open(manager);
    member->event_pending = true;
    member->watch.swept = false;
    zf_member_schedule(member, ZF_JOB_SURVEY);
    /* Our own bridge cannot report its reset, but its neighbours notice. */
    if (member->depth == 1 && event->event == ZF_EVENT_NEW_PEER_COMP)
        zf_member_schedule(manager->self, ZF_JOB_SURVEY);
    return true;
}

bool zf_events_overhear(struct zf_manager *manager, const uint8_t *packet, size_t size,
                        uint64_t now)
{
    struct zf_unsolicited_event event;

    if (size < ZF_PACKET_MIN || zf_packet_opcode(packet) != ZF_OP_UNSOLICITED_EVENT ||
        !zf_unsolicited_event_parse(packet, size, &event) || !sender_of(manager, &event.header))
        return false;

    struct zf_member *member = sender_of(manager, &event.header);
    if (within_rate(member, now))
        take_event(member, &event, now);
    return true;
}

/* Every read that follows is later than any event which this halts, seen or not. */
enum zf_outcome zf_events_halt(struct zf_member *member)
{
    if (member->event_pending)
        acknowledge(member, member->parts[ZF_PART_CORE],
                    ZF_SETTINGS({ZF_CORE_CControl_HaltUERT, 1}));
    member->event_pending = false;
    return ZF_NEXT;
}

void zf_events_found(const struct zf_member *member, enum zf_incident incident, uint32_t iface)
{
    const struct zf_incident_type *type = &zf_incidents[incident];
    struct zf_manager *manager = member->manager;

    if (!member->watch.swept || !hears(manager, type->kind))
        return;
    zf_episode_open(manager);
    zf_journal_add(manager,
                   &(struct zf_journal_entry){manager->now, member->name, iface, type->name,
                                              "sweep", type->meaning},
                   zf_incident_is_fault(type));
}

void zf_events_read_status(struct zf_member *member)
{
    struct zf_structure *signal = member->parts[ZF_PART_SIGNAL];

    if (!signal)
        return;
    zf_structure_read(member, signal, ZF_SIGNAL_CErrorStatus, ZF_SIGNAL_CErrorStatus);
    zf_structure_read(member, signal, ZF_SIGNAL_CEventStatus, ZF_SIGNAL_IEventStatus);
}

static void find_faults(struct zf_member *member, enum zf_incident incident)
{
    const struct zf_incident_type *type = &zf_incidents[incident];

    if (type->class != ZF_CLASS_IERROR && zf_part_get(member, ZF_PART_SIGNAL, type->status))
        zf_events_found(member, incident, ZF_JOURNAL_NO_IFACE);
    for (size_t i = 0; type->class == ZF_CLASS_IERROR && i < member->iface_count; i++)
        if (zf_port_get(member->ports[i], type->status))
            zf_events_found(member, incident, i);
}

/* A status bit is cleared by writing back what was read. */
enum zf_outcome zf_events_clear_status(struct zf_member *member)
{
    struct zf_structure *signal = member->parts[ZF_PART_SIGNAL];

    if (!signal || member->phase != ZF_UP)
        return ZF_NEXT;
    /* The last shares its bit with the one before it. */
    for (enum zf_incident i = 0; member->watch.swept && i < ZF_INCIDENT_REFUSED_CONTROL; i++)
        if (zf_incident_is_fault(&zf_incidents[i]) || i == ZF_INCIDENT_UNEXPECTED_PEER)
            find_faults(member, i);

    uint64_t errors = zf_field_get(signal->bytes, ZF_SIGNAL_CErrorStatus);
    uint64_t of_component = zf_field_get(signal->bytes, ZF_SIGNAL_CEventStatus);
    uint64_t of_ifaces = zf_field_get(signal->bytes, ZF_SIGNAL_IEventStatus);
    /* NewPeerComp is set in all from when their links came up, which is no reason for a write. */
    uint64_t stale =
        member->watch.swept && zf_field_get(signal->bytes, ZF_SIGNAL_IEventStatus_NewPeerComp);

    if (errors)
        acknowledge(member, signal, ZF_SETTINGS({ZF_SIGNAL_CErrorStatus, errors}));
    if (of_component || (uint64_t)__builtin_popcountll(of_ifaces) > stale)
        acknowledge(member, signal,
                    ZF_SETTINGS({ZF_SIGNAL_CEventStatus, of_component},
                                {ZF_SIGNAL_IEventStatus, of_ifaces}));
    return ZF_NEXT;
}
