/*
 * Everything that our components report by an Unsolicited Event: how it is spelled in the packet,
 * which registers govern it, and what users see it called.
 */
#pragma once

#include "control/layout/layout.h"

struct zf_unsolicited_event;

/* Of those that wait on one interface, the first here is sent first. */
enum zf_incident {
    ZF_INCIDENT_LINK_DOWN,
    ZF_INCIDENT_REMOVED,
    ZF_INCIDENT_INSERTED,
    ZF_INCIDENT_UNEXPECTED_PEER,
    ZF_INCIDENT_FULL_IFACE_RESET,
    ZF_INCIDENT_WARM_IFACE_RESET,
    ZF_INCIDENT_READY_PEER,
    ZF_INCIDENT_NEW_PEER,
    ZF_INCIDENT_LP_ENTRY,
    ZF_INCIDENT_LP_EXIT,
    ZF_INCIDENT_DLP_ENTRY,
    ZF_INCIDENT_DLP_EXIT,
    ZF_INCIDENT_DAMAGE,
    ZF_INCIDENT_RELAY_FAILURE,
    ZF_INCIDENT_MALFORMED,
    ZF_INCIDENT_UNSUPPORTED,
    ZF_INCIDENT_BAD_ADDRESS,
    ZF_INCIDENT_INVALID_IMAGE,
    ZF_INCIDENT_IFACE_AKEY,
    ZF_INCIDENT_AKEY,
    ZF_INCIDENT_RKEY,
    ZF_INCIDENT_REFUSED_CONTROL,
    ZF_INCIDENT_FORGERY,
    ZF_INCIDENT_TIME_HOLDOVER,
    ZF_INCIDENT_TIME_FAILOVER,
    ZF_INCIDENT_TIME_RESTORED,
    ZF_INCIDENT_TIME_LOCKED,
    ZF_INCIDENT_LEASE_REQUEST,
    ZF_INCIDENT_COUNT,
};

/* What is routed as one. In the order of the Event structure's registers. */
enum zf_event_kind {
    ZF_EVENTS_OF_LINKS,
    ZF_EVENTS_OF_ERRORS,
    ZF_EVENTS_OF_ACCESS,
    ZF_EVENTS_OF_POWER,
    ZF_EVENTS_OF_MECHANICS,
    ZF_EVENT_KINDS,
};

/*
 * The set of status, detect, injection and signal target registers that an incident has a bit in.
 */
enum zf_signal_class {
    ZF_CLASS_IERROR, /* in the Interface structure; the next three are in Error and Signal */
    ZF_CLASS_CERROR,
    ZF_CLASS_CEVENT,
    ZF_CLASS_IEVENT,
    ZF_CLASS_MECHANICAL, /* its status is in the Mechanical structure */
};

struct zf_incident_type {
    const char *name;
    const char *meaning;
    enum zf_event_kind kind;
    uint8_t code; /* enum zf_event */
    uint8_t es;
    enum zf_signal_class class;
    zf_control_field status, detect, target, injection;
};

extern const struct zf_incident_type zf_incidents[ZF_INCIDENT_COUNT];

/* From a packet's `event`, `es` and `cv`. NULL for one that our components never send. */
const struct zf_incident_type *zf_incident_of(unsigned code, uint32_t es, bool names_component);

/* These three also serve for an event of which `type` is NULL. `subject` may be NULL too. */
const char *zf_incident_name(const struct zf_incident_type *type);
const char *zf_incident_source(unsigned code);
void zf_incident_describe(const struct zf_incident_type *type,
                          const struct zf_unsolicited_event *event, const char *subject,
                          struct zf_error *words);

/* Packets cause these, so they can come at any rate. */
static inline bool zf_incident_is_fault(const struct zf_incident_type *type)
{
    return type->kind == ZF_EVENTS_OF_ERRORS || type->kind == ZF_EVENTS_OF_ACCESS;
}

/* A bit of the Event structure's register for `kind`, given the same bit of `Links`. */
static inline zf_control_field zf_copy_bit(enum zf_event_kind kind, zf_control_field of_links)
{
    return of_links + kind * (ZF_EVENTS_Errors - ZF_EVENTS_Links);
}
