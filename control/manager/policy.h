/*
 * What the manager is told: names, pinned IDs and regions, but never the wiring. Components and
 * regions refer to each other by index, and keep the indices that they have in the topology.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/rules.h"
#include "base/stripes.h"

/* The index of something that is absent. */
#define ZF_POLICY_NONE UINT32_MAX

#define ZF_POLICY_ENCLOSED_MAX 64

/* What a local manager owns until it meets a fabric manager. */
struct zf_policy_enclosure {
    uint32_t bridge; /* that the local manager is behind */
    bool admitted;
    uint8_t mgr_uuid[16];
    uint8_t fabric_uuid[16]; /* of the fabric manager that it yields to */
    uint64_t roster;         /* a digest of the members, and of which are hidden */
    uint32_t member_count;
    uint32_t members[ZF_POLICY_ENCLOSED_MAX]; /* by rising serial number */
};

enum zf_policy_stance {
    ZF_STANCE_FABRIC,
    ZF_STANCE_ALONE,  /* a local manager that owns its whole enclosure */
    ZF_STANCE_JOINED, /* one that owns only the hidden members */
};

struct zf_policy_component {
    const char *name;
    uint64_t serial; /* unique and not 0; an external does not report it */
    bool has_cid;    /* pinned */
    uint16_t cid;
    uint16_t subnet;
    bool relays; /* so it is among the last to go without a CID */
    bool external;
    bool managed; /* of an external; all others are managed whatever this says */
    /*
     * An external has a serial number of its own, or none that can be read, so it is known by its
     * place: the serial number and interface of the component that it is attached to. 0 if none.
     */
    uint64_t attached_serial;
    uint32_t attached_interface;
    const struct zf_policy_enclosure *enclosure; /* or NULL */
    bool hidden;
    bool persistent;       /* its media keeps regions that only the user may give up */
    uint64_t partitions;   /* bit N: it is a member of partition N */
    uint32_t time_domains; /* likewise; the lowest is the one whose time is its own */
};

struct zf_policy_grant {
    uint32_t component;
    bool writable;
};

struct zf_policy_region {
    const char *name;
    uint32_t memory;
    uint64_t size;    /* as written, not rounded */
    uint32_t ro_rkey; /* 0 unless pinned */
    uint32_t rw_rkey;
    bool presents; /* `memory` is a router, whose far side is granted the region `source` */
    uint32_t source;
    bool persistent; /* in some memory that holds it */
    const struct zf_policy_grant *grants;
    uint32_t grant_count;
    struct zf_stripes stripes; /* an interleaved region is one of these for each memory, in a row */
    bool leased;               /* a grant is in force only while its component holds the lease */
};

struct zf_policy_partition {
    const char *name;
    uint8_t akey; /* 0 unless pinned */
};

/* A multicast group. */
struct zf_policy_group {
    const char *name;
    const char *partition; /* NULL if there are none */
    const uint32_t *members;
    uint32_t member_count;
    uint16_t mgid; /* 0 unless pinned */
};

struct zf_policy_time_domain {
    const char *name;
    uint32_t grandmaster;
    uint32_t alternate; /* or ZF_POLICY_NONE */
    bool picoseconds;
    uint64_t interval;
};

enum zf_policy_routing {
    ZF_POLICY_SHORTEST,
    ZF_POLICY_UP_DOWN,
};

struct zf_policy {
    uint8_t mgr_uuid[16];
    uint64_t epoch; /* not 0, and greater than in any earlier life: the wall-clock time will do */
    uint32_t self;  /* the component that is the manager's own bridge */
    uint32_t journal_length; /* 0 for the usual. Only a manager's first policy sets it */
    const struct zf_policy_component *components;
    const struct zf_policy_region *regions;
    uint32_t component_count;
    uint32_t region_count;
    const struct zf_policy_partition *partitions;
    uint32_t partition_count;
    const struct zf_policy_group *groups;
    uint32_t group_count;
    const struct zf_policy_time_domain *time_domains;
    uint32_t time_domain_count; /* at most 32 */
    struct zf_rules rules[ZF_RULE_KINDS];
    enum zf_policy_routing routing;
    uint64_t time_of_day; /* what to add to `now` for the time since 1970, by which leases end */
    const struct zf_trust *trust; /* NULL if no one has to prove its identity */

    uint64_t sweep;   /* in which time each component is surveyed once; 0 for never */
    uint64_t damping; /* the half-life of a flapping link's penalty; 0 for none */
    /* Bit N: enum zf_event_kind N is not to go to the primary, or is to go to the secondary. */
    unsigned unwanted_events;
    unsigned copied_events;

    const struct zf_policy_enclosure *enclosures;
    uint32_t enclosure_count;
    enum zf_policy_stance stance;
    bool reclaims; /* a local manager takes even those whose sticky bit leaves them to the fabric */

    /* The rest is for a fabric with two managers. `self` is one, and both have pinned CIDs. */
    bool paired;
    uint32_t primary;
    uint32_t secondary;
    uint64_t keepalive; /* how long a link may be dead before its ends know */
};
