/*
 * The manager's picture of the fabric, shared by its files and by no one else.
 *
 * Nothing waits for the whole fabric. Each member works through its own jobs, a step at a time,
 * and each interface with an unknown peer has its own probe, so one silent component holds up no
 * other. turns.c decides who may take a step, and when routes are planned. It looks only at the
 * members that have been woken: see agenda.h.
 *
 * Only the data is here. What a module does with it is declared in that module's header.
 */
#pragma once

#include "base/alloc.h"
#include "base/clock.h"
#include "control/layout/directory.h"
#include "control/layout/identity.h"
#include "control/layout/shape.h"
#include "control/layout/values.h"
#include "control/manager/admission.h"
#include "control/manager/agenda.h"
#include "control/manager/enclosure.h"
#include "control/manager/io_ports.h"
#include "control/manager/journal.h"
#include "control/manager/leasing.h"
#include "control/manager/placement.h"
#include "control/manager/shadow.h"
#include "control/manager/subnets.h"
#include "control/manager/tenancy.h"
#include "control/manager/watch.h"

/* The depth of a member to which no path leads. */
#define ZF_UNREACHED UINT32_MAX

/* A copy of a structure in a member's Control Space. */
struct zf_structure {
    uint64_t address;
    uint8_t *bytes; /* as many as the layout has */
    enum zf_layout_id layout;
    struct zf_label pointer; /* the field that led to it */
};

enum zf_part {
    ZF_PART_CORE,
    ZF_PART_SWITCH,
    ZF_PART_DEST,
    ZF_PART_PA,
    ZF_PART_SIGNAL,
    ZF_PART_OPCODE_SET,
    ZF_PART_OPCODE_TABLE,
    ZF_PART_REQUESTER_GRID,
    ZF_PART_RESPONDER_GRID,
    ZF_PART_DIRECTORY,
    ZF_PART_COUNT,
};

enum zf_table_id {
    /* Those that follow the routes. The SSDT is first, since the other answers depend on it. */
    ZF_TABLE_SSDT,
    ZF_TABLE_MSDT,
    ZF_TABLE_EVENT_PATH,
    ZF_TABLE_DEADLINES,
    ZF_TABLE_SSAP,
    ZF_TABLE_MSAP, /* only its place: see zf_peer_table() */
    ZF_ROUTE_TABLE_COUNT,
    /* Those that follow the regions. */
    ZF_TABLE_RESPONDER_PTES = ZF_ROUTE_TABLE_COUNT,
    ZF_TABLE_RESPONDER_GRIDS,
    ZF_TABLE_REQUESTER_PTES,
    ZF_TABLE_REQUESTER_GRIDS,
    ZF_TABLE_DIRECTORY,
    ZF_TABLE_COUNT,
};

struct zf_lprt {
    struct zf_shadow shadow;
    bool global;      /* an MPRT */
    uint32_t ingress; /* ZF_POLICY_NONE once several interfaces point at it */
};

struct zf_member;
struct zf_probe;

/* One interface of a member. It lives as long as the manager. */
struct zf_member_port {
    struct zf_member *owner;
    uint16_t number;
    struct zf_structure iface;
    struct zf_member_port *peer; /* the other end of its link, once that is known */

    bool up;
    bool enabled;      /* by us, since its link last came up */
    bool touched;      /* by the survey in progress */
    bool spare;        /* its link is inside a router, and is not needed: see inner_links.c */
    bool suspect;      /* linked, but its peer is to be identified again */
    bool carries_time; /* as planned: see timekeeping.h */
    bool turned_away;  /* its peer is in a subnet that is entered elsewhere */
    struct zf_port_watch watch;
    struct zf_border border;
    struct zf_probe *probe;
    unsigned failures;
    uint64_t retry_at;
    char *trouble; /* why its peer could not be identified */
    struct {
        unsigned count;
        uint64_t time;   /* of the last */
        uint64_t events; /* the manager's count of them then */
    } alarms;            /* its reports of a lost link or peer, with no event between them */
    char *trouble_name;  /* stands in for that peer's name */
};

enum zf_phase {
    ZF_ABSENT,
    ZF_STARTING,
    ZF_UP,
    ZF_FAILED, /* still linked */
};

/* In order of priority. */
enum zf_job_id {
    ZF_JOB_INSPECT,
    ZF_JOB_CLAIM,
    ZF_JOB_CONFIGURE,
    ZF_JOB_SURVEY,
    ZF_JOB_ISOLATE,
    ZF_JOB_RESTRICT, /* before the regions, whose traffic may need its OpCode Sets */
    ZF_JOB_SERVE,
    ZF_JOB_STORE,
    ZF_JOB_REACH,
    ZF_JOB_MULTICAST,
    ZF_JOB_GUARD,
    ZF_JOB_WINDOWS,
    ZF_JOB_CONTEXTS,
    ZF_JOB_DESCRIBE,
    ZF_JOB_TIME,
    ZF_JOB_COUNT,
};

#define ZF_JOB_BIT(job) (1U << (job))
#define ZF_SHARING_JOBS                                                                    \
    (ZF_JOB_BIT(ZF_JOB_RESTRICT) | ZF_JOB_BIT(ZF_JOB_GUARD) | ZF_JOB_BIT(ZF_JOB_WINDOWS) | \
     ZF_JOB_BIT(ZF_JOB_CONTEXTS) | ZF_JOB_BIT(ZF_JOB_DESCRIBE))
#define ZF_MAPPING_JOBS                                                      \
    (ZF_SHARING_JOBS | ZF_JOB_BIT(ZF_JOB_SERVE) | ZF_JOB_BIT(ZF_JOB_REACH) | \
     ZF_JOB_BIT(ZF_JOB_STORE) | ZF_JOB_BIT(ZF_JOB_MULTICAST) | ZF_JOB_BIT(ZF_JOB_TIME))

enum zf_outcome {
    ZF_NEXT,    /* take the next step once the queued requests have succeeded */
    ZF_AGAIN,   /* take this step again then */
    ZF_LATER,   /* take this step again when something else has happened */
    ZF_STOPPED, /* the member has failed, or begins afresh */
};

/* A job is an array of steps that ends with NULL. Steps queue requests on the member's `work`. */
typedef enum zf_outcome zf_step(struct zf_member *member);

struct zf_managed_region {
    const struct zf_policy_region *policy;
    struct zf_member *memory;
    bool added;         /* by a new policy, so it may take the place of remnants */
    bool sited;         /* `media_offset` has been chosen, or read back */
    bool may_have_keys; /* in its memory, from an earlier manager */
    bool keyed;         /* its keys were chosen, or read back, since the memory was last reset */
    bool known;         /* the address and keys can be used; they outlast a loss of the memory */
    bool mapped;        /* and the memory holds them */
    uint64_t media_offset;
    uint64_t address;
    uint32_t ro_rkey;
    uint32_t rw_rkey;
    struct zf_region_tenancy tenancy;
    struct zf_region_lease lease;
    char *error;
};

/*
 * A region in a memory's media that the policy lacks, or describes otherwise. It has no pages, but
 * keeps its bytes, and an entry in the directory whose PageSz is 0.
 */
struct zf_remnant {
    char name[ZF_DIRECTORY_NAME_BYTES + 1];
    uint64_t offset;
    uint64_t size;
    struct zf_stripes stripes;
    struct zf_lease_record lease;
    bool leased;
    bool announced;
    bool has_slot;
    uint32_t slot;
};

/* A region that a new policy removed or shrank before its memory's directory had been read. */
struct zf_pending_cut {
    char name[ZF_DIRECTORY_NAME_BYTES + 1];
    uint64_t former_size;
    bool confirmed; /* the policy knew the bytes to be stored, so the user was asked */
};

struct zf_member_list {
    struct zf_member **items;
    size_t count;
};

/* A component: one that the policy names, found or not, or a stranger that was found. */
struct zf_member {
    struct zf_manager *manager;
    struct zf_agenda_entry entry;
    uint32_t index;
    char *name;
    uint64_t serial;
    uint64_t identity; /* its serial number in the policy; 0 if no policy has named it */
    bool departed;     /* the policy no longer names it */
    bool external;
    bool managed;
    bool has_cid;
    bool pinned;
    bool cid_fixed; /* routes lead to it, so its CID can no longer change */
    uint16_t cid;
    uint16_t sid;
    struct zf_subnet *subnet;
    uint64_t cid_provisional_until; /* till then a running member that has its CID may take it */
    struct zf_member_list partners; /* those that it shares a region or Control Space with */
    struct zf_member_list attached; /* the externals that the policy places on its interfaces */
    struct zf_sharing *sharing;     /* or NULL: see sharing.h */
    struct zf_windows served;
    struct zf_windows granted;
    struct zf_member_groups *groups; /* see multicast.h; NULL for most */
    struct zf_member_time *time;     /* see timekeeping.h; NULL without time domains */
    struct zf_site *discards;        /* parts of its media that are yet to be erased */
    size_t discard_count;
    struct zf_remnant *remnants; /* no two have the same name */
    size_t remnant_count;
    struct zf_pending_cut *pending_cuts;
    size_t pending_cut_count;
    uint8_t *buffer; /* for what a step reads */

    enum zf_phase phase;
    enum zf_manager_step step;
    char *error;
    char *shortfall; /* a granted region for which it has no room */
    unsigned failures;
    uint64_t retry_at;
    uint32_t life;  /* changes whenever its requests are cancelled */
    uint64_t stamp; /* a probe begun before this may have seen an earlier state */
    uint64_t survey_stamp;
    uint8_t state;

    bool unread;        /* begun without a probe, so its Core is still to be read */
    bool direct;        /* addressed by its CID, not by directed relay */
    bool claimed;       /* its tables may be written */
    bool pristine;      /* found as a reset leaves it */
    bool exposed;       /* found while copies of earlier writes might still be on their way */
    bool tables_held;   /* it was up once, and is not known to have been reset since */
    bool port_guessed;  /* its neighbour did not say at which interface their link ends */
    bool event_pending; /* an Unsolicited Event is yet to be halted */
    bool owned;         /* it has named this manager as its PFM, in a fabric with two */
    bool inherited;     /* one of the two had set it up, so its SSDT holds no stranger's rows */
    uint16_t last_event;
    struct zf_member_watch watch;
    struct zf_member_tenancy tenancy;
    bool leases; /* it may have a request at its LeaseDesk */
    struct zf_desk desk;
    struct zf_io_ports io_ports;
    struct zf_enclosed enclosed;
    struct zf_admission admission;

    struct zf_structure *parts[ZF_PART_COUNT]; /* NULL where absent */
    struct zf_structure **structures;          /* all that were read */
    size_t structure_count;
    struct zf_optionals *optionals; /* NULL until one is looked for: see optional.h */
    uint8_t headers[ZF_CORE_FREE_POINTERS][ZF_HEADER_BYTES];
    struct zf_member_port **ports;
    size_t port_count;  /* that exist here */
    size_t iface_count; /* that it was found to have; the first of `ports` */
    unsigned highest_vc;

    struct zf_channel_peer peer;
    struct zf_batch work;
    unsigned jobs;      /* yet to begin */
    enum zf_job_id job; /* in progress, if `next_step` is set */
    zf_step *const *next_step;
    size_t cursor; /* for a step that repeats */
    uint64_t explore_at;
    uint64_t poll_at; /* of a managed external that is up */

    uint32_t depth;                /* links from the manager's bridge */
    uint32_t gateway;              /* the interface of that bridge which leads to it */
    struct zf_member_port *uplink; /* its own end of the first link of the way back */
    bool moved;                    /* the last search of the graph changed that way */
    bool needs_path;
    bool unrouted;          /* found in reset, and reached by no one but the manager so far */
    bool rows_deferred;     /* some rows that lead to it had to wait in the last plan */
    bool transit;           /* an endpoint whose integrated switch routes may lead through */
    bool has_carried;       /* it has been one, so its LPRT is kept right from then on */
    bool grown;             /* its links may lead further than at the last search */
    bool only_adding;       /* its pending rows are all for members that nothing is sent to yet */
    uint64_t path_stamp;    /* when the switches on the way were last given such a row for it */
    uint64_t flushed_stamp; /* when its tables were last sent */
    uint64_t written_stamp; /* its tables hold all that was set before this */

    struct zf_shadow tables[ZF_TABLE_COUNT];
    struct zf_lprt **lprts; /* and MPRTs */
    size_t lprt_count;
    struct zf_msap_part **msap;
    size_t msap_count;
    uint64_t *planned; /* by the first CID of a group, a digest of its rows; or NULL. See rows.c */
    unsigned ssdt_columns;
    unsigned lprt_columns;
    struct zf_packed_layout ssap;
    struct zf_batch routing;
    bool routes_changed; /* since the last flush */
    bool routes_flying;
};

struct zf_manager {
    struct zf_policy policy;
    struct zf_channel channel;
    struct zf_member *self;
    struct zf_seat *seat; /* NULL unless there are two managers */
    struct zf_member_list members;
    struct zf_subnets subnets;
    void *by_serial; /* trees of tsearch() */
    void *issued_keys;
    void *regions_by_name;
    struct zf_managed_region *regions;
    struct zf_multicast *multicast;
    LIST_HEAD(, zf_probe) probes;
    TAILQ_HEAD(, zf_probe) probes_with_news;
    struct zf_agenda agenda;
    LIST_HEAD(, zf_access) accesses;

    uint64_t now;
    uint64_t due; /* of the next retry */
    uint64_t stamps;
    bool stirred; /* any member may be able to advance */
    bool settled;
    bool canvassing; /* the other manager may have taken members unnoticed */
    bool graph_changed;
    bool graph_shrank; /* programmed routes may lead nowhere */
    bool routes_stale;
    bool routes_deferred;  /* some rows must wait for others to arrive */
    bool paths_deferred;   /* likewise, on the way to a member that is starting */
    bool rows_confirmed;   /* some have arrived since */
    uint32_t routed_depth; /* meanwhile control packets get this far, and back */
    bool scrub_due;
    bool gates_due;
    bool has_routers;
    bool has_time; /* some member has a `time` */
    bool time_stale;
    uint32_t longest_route; /* in links */

    struct zf_member_port **troubled; /* as of when it last settled */
    size_t troubled_count;
    char *why_missing;

    struct zf_watch watch;
    struct zf_tenancy tenancy;
    struct zf_leasing leasing;
    struct zf_ways ways;
    struct zf_admission_pace pace;
    struct zf_journal journal;
};

static inline uint32_t zf_member_gcid(const struct zf_member *member)
{
    return zf_gcid(member->sid, member->cid);
}

static inline bool zf_has_subnets(const struct zf_manager *manager)
{
    return manager->subnets.count > 1;
}

/* For a port that has a peer: whether that is in another subnet. */
static inline bool zf_link_crosses(const struct zf_member_port *port)
{
    return port->peer->owner->subnet != port->owner->subnet;
}

static inline struct zf_managed_region *zf_served_region(const struct zf_member *memory,
                                                         size_t window)
{
    return &memory->manager->regions[memory->served.items[window].region];
}

/* The other manager's bridge, or NULL. */
static inline struct zf_member *zf_rival(const struct zf_manager *manager)
{
    const struct zf_policy *policy = &manager->policy;

    if (!policy->paired)
        return NULL;
    return manager->members
        .items[policy->self == policy->primary ? policy->secondary : policy->primary];
}

static inline bool zf_member_is_manager(const struct zf_member *member)
{
    return member == member->manager->self || member == zf_rival(member->manager);
}

static inline bool zf_member_active(const struct zf_member *member)
{
    return member->phase == ZF_STARTING || member->phase == ZF_UP;
}

/* NULL unless the policy names it. */
static inline const struct zf_policy_component *zf_member_spec(const struct zf_member *member)
{
    const struct zf_policy *policy = &member->manager->policy;

    return member->index < policy->component_count ? &policy->components[member->index] : NULL;
}

/* Any other CID is only reserved, and may yet go to a member that is found running with it. */
static inline bool zf_member_has_lasting_cid(const struct zf_member *member)
{
    return member->has_cid && (member->cid_fixed || member->pinned);
}

static inline bool zf_job_under_way(const struct zf_member *member, enum zf_job_id job)
{
    return member->next_step && member->job == job;
}

/* Under way, or yet to begin. */
static inline bool zf_job_unfinished(const struct zf_member *member, enum zf_job_id job)
{
    return (member->jobs & ZF_JOB_BIT(job)) || zf_job_under_way(member, job);
}

/* As opposed to an endpoint, which may have a switch within. */
static inline bool zf_member_is_switch(const struct zf_member *member)
{
    return member->parts[ZF_PART_SWITCH] && !member->parts[ZF_PART_REQUESTER_GRID] &&
           !member->parts[ZF_PART_RESPONDER_GRID];
}

/* Whether it has an LPRT row for every destination. */
static inline bool zf_member_relays(const struct zf_member *member)
{
    return member->phase == ZF_UP && member->parts[ZF_PART_SWITCH] &&
           (member->has_carried || zf_member_is_switch(member));
}

/* Whether routes may lead through it. */
static inline bool zf_member_carries_transit(const struct zf_member *member)
{
    return zf_member_relays(member) && (member->transit || zf_member_is_switch(member)) &&
           !member->tenancy.quarantined;
}

/* Whether the manager can send directed requests out of the member's interfaces. */
static inline bool zf_member_explores(const struct zf_member *member)
{
    return zf_member_carries_transit(member) ||
           (member == member->manager->self && member->phase == ZF_UP);
}

static inline bool zf_routes_unfinished(const struct zf_manager *manager)
{
    return manager->routes_stale || manager->routes_deferred;
}

static inline bool zf_tables_pending(const struct zf_member *member)
{
    return member->claimed && (member->routes_changed || member->routes_flying);
}

/* After any change to links or phases. */
static inline void zf_graph_touch(struct zf_manager *manager)
{
    manager->graph_changed = manager->stirred = true;
}

/* Much cheaper, after a change to one member that can have cut off no other. */
static inline void zf_graph_grow(struct zf_member *member)
{
    member->grown = true;
    zf_member_wake(member);
}
