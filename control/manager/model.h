/*
 * The manager's picture of the fabric, shared by its files and by no one else.
 *
 * Nothing waits for the whole fabric. Each member works through its own jobs, a step at a time,
 * and each interface with an unknown peer has its own probe, so one silent component holds up no
 * other. manager.c decides who may take a step, and when routes are planned. It looks only at the
 * members that have been woken: see agenda.h.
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
#include "control/manager/journal.h"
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
    bool enabled;     /* by us, since its link last came up */
    bool touched;     /* by the survey in progress */
    bool spare;       /* its link is inside a router, and is not needed: see inner_links.c */
    bool suspect;     /* linked, but its peer is to be identified again */
    bool turned_away; /* its peer is in a subnet that is entered elsewhere */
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
    ZF_JOB_SERVE,
    ZF_JOB_REACH,
    ZF_JOB_MULTICAST,
    ZF_JOB_RESTRICT,
    ZF_JOB_GUARD,
    ZF_JOB_WINDOWS,
    ZF_JOB_DESCRIBE,
    ZF_JOB_COUNT,
};

#define ZF_JOB_BIT(job) (1U << (job))
#define ZF_SHARING_JOBS                                                                    \
    (ZF_JOB_BIT(ZF_JOB_RESTRICT) | ZF_JOB_BIT(ZF_JOB_GUARD) | ZF_JOB_BIT(ZF_JOB_WINDOWS) | \
     ZF_JOB_BIT(ZF_JOB_DESCRIBE))
#define ZF_MAPPING_JOBS                                                      \
    (ZF_SHARING_JOBS | ZF_JOB_BIT(ZF_JOB_SERVE) | ZF_JOB_BIT(ZF_JOB_REACH) | \
     ZF_JOB_BIT(ZF_JOB_MULTICAST))

enum zf_outcome {
    ZF_NEXT,    /* take the next step once the queued requests have succeeded */
    ZF_AGAIN,   /* take this step again then */
    ZF_LATER,   /* take this step again when something else has happened */
    ZF_STOPPED, /* the member has failed, or begins afresh */
};

/* A job is an array of steps that ends with NULL. Steps queue requests on the member's `work`. */
typedef enum zf_outcome zf_step(struct zf_member *member);

struct zf_region {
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
    char *error;
};

/*
 * A region in a memory's media that the policy lacks, or gives another size. It has no pages, but
 * keeps its bytes, and an entry in the directory whose PageSz is 0.
 */
struct zf_remnant {
    char name[ZF_DIRECTORY_NAME_BYTES + 1];
    uint64_t offset;
    uint64_t size;
    bool announced;
    bool has_slot;
    uint32_t slot;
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
    bool cid_fixed; /* routes lead to it, so it can no longer change */
    uint16_t cid;
    uint16_t sid;
    struct zf_subnet *subnet;
    uint64_t cid_provisional_until; /* but for this, if a running member turns out to have it */
    struct zf_member_list partners; /* those that it shares a region or Control Space with */
    struct zf_member_list attached; /* the externals that the policy places on its interfaces */
    struct zf_sharing *sharing;     /* or NULL: see sharing.h */
    struct zf_windows served;
    struct zf_windows granted;
    struct zf_member_groups *groups; /* see multicast.h; NULL for most */
    struct zf_site *discards;        /* parts of its media that are yet to be erased */
    size_t discard_count;
    struct zf_remnant *remnants; /* no two have the same name */
    size_t remnant_count;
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
    struct zf_region *regions;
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
    uint32_t longest_route; /* in links */

    struct zf_member_port **troubled; /* as of when it last settled */
    size_t troubled_count;
    char *why_missing;

    struct zf_watch watch;
    struct zf_tenancy tenancy;
    struct zf_ways ways;
    struct zf_admission_pace pace;
    struct zf_journal_entry *journal;
    uint32_t journal_end;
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

/* member.c: identities, links, and the phases of a member's life. */

/* `name` is NULL for one that zf_member_identify() will name. */
struct zf_member *zf_member_add(struct zf_manager *manager, const char *name);
void zf_member_free(struct zf_member *member);

/* Makes it the policy's `component`, apart from its CID. */
void zf_member_identify(struct zf_member *member, const struct zf_policy_component *component);

/* Adds the policy's externals to the lists of the members that they are attached to. */
void zf_members_attach(struct zf_manager *manager);
struct zf_member *zf_member_by_serial(const struct zf_manager *manager, uint64_t serial);
void zf_member_set_serial(struct zf_member *member, uint64_t serial);
struct zf_member_port *zf_member_port(struct zf_member *member, unsigned number);
void zf_link_make(struct zf_member_port *near, struct zf_member_port *far);
void zf_link_break(struct zf_member_port *port);

/* Starts to bring it up, afresh if it was active. `core` is NULL if that is yet to be read. */
void zf_member_begin(struct zf_member *member, const uint8_t *core);

/* Judges the Core that was read, and settles the CID. False if the member has failed. */
bool zf_member_admit(struct zf_member *member);
bool zf_member_has_other_manager(const struct zf_member *member);
void zf_member_lose(struct zf_member *member);
enum zf_outcome zf_member_fail(struct zf_member *member, const char *format, ...) ZF_PRINTF(2);
void zf_member_fail_batch(struct zf_member *member, const struct zf_batch *batch);
void zf_member_schedule(struct zf_member *member, enum zf_job_id job);

/* Replaces its `buffer` by `size` zeros. Only while its `work` is idle. */
uint8_t *zf_member_buffer(struct zf_member *member, size_t size);

/* When to try again after this many failures in a row. */
uint64_t zf_retry_time(const struct zf_manager *manager, unsigned failures);

/* Frees `*text`, and takes `replacement`, which may be NULL. Returns whether they differ. */
bool zf_text_replace(char **text, char *replacement);

/* cids.c */

void zf_cids_reserve(struct zf_manager *manager);

/* The same for a new policy. Only a pin takes a CID from a member that has one. */
void zf_cids_update(struct zf_manager *manager);

/* For a member that is about to be freed: its CID is kept for it while others are left. */
void zf_cids_retire(struct zf_member *member);

/* For a member that is to move to another subnet. It is lost, and found again. */
void zf_cids_leave(struct zf_member *member);

/* Keeps the CID that a running member has where it can. False if none is left. */
bool zf_cids_assign(struct zf_member *member, bool running, uint16_t found);

/* registers.c: requests on a member's `work`, by field. */

struct zf_setting {
    zf_control_field field;
    uint64_t value;
};

#define ZF_SETTINGS(...) \
    (const struct zf_setting[]){__VA_ARGS__}, ZF_COUNT(((const struct zf_setting[]){__VA_ARGS__}))

/* Of a part that is absent, every field is 0. */
static inline uint64_t zf_part_get(const struct zf_member *member, enum zf_part part,
                                   zf_control_field field)
{
    return member->parts[part] ? zf_field_get(member->parts[part]->bytes, field) : 0;
}

static inline uint64_t zf_core_get(const struct zf_member *member, zf_control_field field)
{
    return zf_part_get(member, ZF_PART_CORE, field);
}

static inline uint64_t zf_port_get(const struct zf_member_port *port, zf_control_field field)
{
    return zf_field_get(port->iface.bytes, field);
}

/* Reads into the copy the whole words from the field `first` to the field `last`. */
void zf_structure_read(struct zf_member *member, struct zf_structure *structure,
                       zf_control_field first, zf_control_field last);

/*
 * Changes fields of the copy and, if that made a difference, writes the words from the first to
 * the last of them at once. So they must be in order, with no status register between them.
 * `structure` may be NULL.
 */
void zf_structure_update(struct zf_member *member, struct zf_structure *structure,
                         const struct zf_setting *settings, size_t count);

/* Writes the same words whether or not they differ, and leaves the copy as it is. */
void zf_structure_write(struct zf_member *member, const struct zf_structure *structure,
                        const struct zf_setting *settings, size_t count);

/* The table behind a pointer. Returns its address, or 0 if it is absent or cannot be. */
uint64_t zf_table_find(const struct zf_member *member, const struct zf_structure *owner,
                       zf_control_field pointer, struct zf_table_shape *shape);

/* Sets column 0 of each row of a VCAT to `mask`, or with 0 to the row's own VC. */
void zf_vcat_write(struct zf_member *member, const struct zf_structure *owner,
                   zf_control_field pointer, uint32_t mask);

struct zf_label_text {
    char text[160];
};

/* "Core.CompDestPTR", "LPRT" */
struct zf_label_text zf_label_text(struct zf_label label);

/* "Core.MaxInterface at 0x18 reads 9", from the copy. */
struct zf_label_text zf_register_text(const struct zf_structure *structure, zf_control_field field);

/* The label for what a pointer leads to, and the same words for that pointer. */
struct zf_label zf_pointer_label(const struct zf_structure *owner, zf_control_field pointer);
struct zf_label_text zf_pointer_text(struct zf_label pointer);

/* "no answer to a write of Core.CID0 at 0xc0". Release it with free(). */
char *zf_failure_text(const struct zf_failure *failure);

/* The jobs: inspect.c, claim.c, survey.c and mapping.c. */

extern zf_step *const zf_inspect_steps[];
extern zf_step *const zf_claim_steps[];
extern zf_step *const zf_configure_steps[];
extern zf_step *const zf_survey_steps[];
extern zf_step *const zf_serve_steps[];
extern zf_step *const zf_reach_steps[];

/* Makes a requester PTE of `member` valid, and has it lead to `responder`. */
void zf_pte_aim(uint8_t *pte, const struct zf_packed_layout *layout, const struct zf_member *member,
                const struct zf_member *responder);

/* Reads into `headers` the header behind each of Core's free pointers that is set. */
void zf_headers_read(struct zf_member *member);

/* Adds a structure to those of the member, zeroed. */
struct zf_structure *zf_structure_add(struct zf_member *member, enum zf_layout_id layout,
                                      uint64_t address);

/* Has an interface of a member with a Switch structure use its LPRT. */
void zf_port_start_relay(struct zf_member_port *port);

/* The steps that enable the interfaces which are up, in this order. */
zf_step zf_ports_judge;
zf_step zf_ports_prepare;
zf_step zf_ports_enable;
zf_step zf_ports_confirm;

/* That of enclosed.c: borders, sticky bits and the local manager's rights. */
zf_step zf_enclosed_tend;

/* That of admission.c. */
zf_step zf_admission_step;

/* Those of events.c and power.c. */
zf_step zf_events_enable;
zf_step zf_events_route;
zf_step zf_events_halt;
zf_step zf_events_clear_status;
zf_step zf_power_wake_if_needed;

/* Those of guards.c, keeping.c and domains.c. The three for the ledger come in this order. */
extern zf_step *const zf_isolate_steps[];
zf_step zf_guards_set;
zf_step zf_ledger_read_head;
zf_step zf_ledger_read_entries;
zf_step zf_ledger_adopt;
zf_step zf_keeping_find;
zf_step zf_keeping_write;
zf_step zf_permits_begin;
zf_step zf_permits_write;
zf_step zf_domains_widen;
zf_step zf_domains_narrow;

/* For all the interfaces that it is known to have. */
void zf_rit_write(struct zf_member *member);

/* growth.c: reads how many interfaces it has now, and then in a later step any that are new. */
void zf_ports_recount(struct zf_member *member);
zf_step zf_ports_discover;

/* The next step: an endpoint may have gained an integrated switch with them. */
zf_step zf_switch_discover;

/* update.c: frees the departed members that are gone, and whose routes have been cleared. */
void zf_members_reap(struct zf_manager *manager);

/* probe.c: what is at the other end of an interface. */

struct zf_probe {
    LIST_ENTRY(zf_probe) in_manager;
    TAILQ_ENTRY(zf_probe) in_news;
    bool has_news;
    struct zf_member_port *port;
    uint64_t stamp;
    bool retry; /* of something that failed before */
    struct zf_channel_peer peer;
    struct zf_batch batch;
    uint8_t core[ZF_CORE_BYTES];
};

/* Identifies, or starts to, the peer of each interface whose peer is unknown or in doubt. */
void zf_explore(struct zf_member *member);
void zf_probes_collect(struct zf_manager *manager);

/* The running member that the port's Peer State names, or NULL. */
struct zf_member *zf_member_in_peer_state(const struct zf_member_port *port);
void zf_port_doubt(struct zf_member_port *port);

/* If it was turned away, it tries again at once. */
void zf_port_recall(struct zf_member_port *port);

/* `field` says that the link or its peer was lost. False if the member has failed for saying so. */
bool zf_port_believe_alarm(struct zf_member_port *port, zf_control_field field);

/* Ends the port's probe and forgets its failures. */
void zf_port_forget(struct zf_member_port *port);

/* graph.c: the paths between the manager and each member. */

/* A link that works is usable unless it is held: see holds.c. */
bool zf_link_works(const struct zf_member_port *port);
bool zf_link_usable(const struct zf_member_port *port);

/* Gives each member a shortest path and sets the rows for it. Those without one are lost. */
void zf_graph_update(struct zf_manager *manager);

/* Whether every switch on the way to a member that is starting has its row for it. */
bool zf_path_written(const struct zf_member *member);
struct zf_address zf_port_address(const struct zf_member_port *port);

/* The external that the policy places on the port, or NULL. */
struct zf_member *zf_port_external(const struct zf_member_port *port);
void zf_member_aim(struct zf_member *member);

/*
 * tables.c: the tables that follow the routes. For a global ID in another subnet, the MPRT, MSDT
 * and MSAP take the places of the LPRT, SSDT and SSAP.
 */

enum {
    ZF_HOPS_MAX = 16,    /* equal routes in one row, however many columns it has */
    ZF_STANDBY_SLOT = 3, /* the event path that leads to the Secondary Fabric Manager */
    ZF_PA_SEQUENCED = 1, /* the PA entry that enables the Next Header; entry 0 does not */
    ZF_PA_PER_SET = 2,   /* each OpCode Set has such a pair of entries */
};

/* Routes to one destination, the shortest first. */
struct zf_hops {
    unsigned count;
    uint32_t switches_ahead;
    uint16_t egress[ZF_HOPS_MAX];
    uint8_t detour[ZF_HOPS_MAX]; /* switches beyond `switches_ahead` */
};

/* The routes that were last set in a row, in any of a member's tables of one kind. */
struct zf_held_row {
    bool absent;    /* the tables are too short to have it */
    bool known;     /* otherwise it holds whatever an earlier manager left */
    bool confirmed; /* the component has acknowledged it */
    bool uniform;   /* it is the same in every table */
    unsigned count;
    uint16_t egress[2 * ZF_HOPS_MAX];
};

void zf_lprt_held(const struct zf_member *member, uint32_t gcid, struct zf_held_row *row);
void zf_ssdt_held(const struct zf_member *member, uint32_t gcid, struct zf_held_row *row);

/* As zf_lprt_set(), but leaves alone a row that has routes: changing those takes care. */
bool zf_lprt_fill(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops);

/* False if the table has no row for it. */
bool zf_lprt_set(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops);
bool zf_lprt_set_planned(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops);
bool zf_ssdt_set(struct zf_member *member, uint32_t gcid, const struct zf_hops *hops);
void zf_ssap_set(struct zf_member *member, uint32_t gcid, bool sequenced);

/* Takes away the Access Key and all access. */
void zf_ssap_close(struct zf_member *member, uint32_t gcid);
void zf_event_path_set(struct zf_member *member);
void zf_standby_path_set(struct zf_member *member, const struct zf_hops *hops);
void zf_deadlines_set(struct zf_member *member);
uint16_t zf_deadline_for(uint32_t links);

/* Starts to keep the LPRT and MPRT that the interface points at. */
void zf_lprt_track(struct zf_member_port *port);
void zf_tables_flush(struct zf_member *member);
void zf_tables_confirm(struct zf_member *member);
void zf_tables_scrub(struct zf_member *member);
void zf_tables_distrust(struct zf_member *member);
void zf_tables_release(struct zf_member *member);

/* routing.c: sets every row of every route table from the graph. */
void zf_routing_plan(struct zf_manager *manager, bool is_final);

/* The part of that which sets a claimed member's SSAP rows. */
void zf_peers_plan(struct zf_member *member);

/* Whether another plan would set rows that the last one had to defer. */
bool zf_routing_can_go_on(const struct zf_manager *manager);

/* rows.c: sets the rows between the manager and one member. False if some have to wait. */
bool zf_rows_lay_path(struct zf_member *member);

/* chains.c: decides which endpoints carry transit traffic. Returns whether that has changed. */
bool zf_chains_review(struct zf_manager *manager);
void zf_member_set_transit(struct zf_member *member, bool transit);

/* `islands` is a union-find by member, in which each starts as its own index. */
uint32_t zf_island_of(uint32_t *islands, uint32_t member);

/* regions.c: the policy's regions, and their keys. */

/* Also gives members, which must have none, their windows and partners. */
void zf_regions_init(struct zf_manager *manager);
void zf_partners_join(struct zf_member *one, struct zf_member *other);
void zf_regions_release(struct zf_manager *manager);

/* The two halves of that, for regions that are still needed while the next are made. */
struct zf_region *zf_regions_detach(struct zf_manager *manager);
void zf_regions_free(struct zf_region *regions, uint32_t count);

/* Both return NULL if there is none. `region` may be NULL. */
struct zf_region *zf_region_by_name(const struct zf_manager *manager, const char *name);
struct zf_window *zf_window_on(const struct zf_manager *manager, const struct zf_windows *windows,
                               const struct zf_region *region);

/* The member may have been reset, or programmed by another manager: ask it where regions are. */
void zf_regions_doubt(struct zf_member *member);

/* The pinned key if there is one, else the found one if it will do, else a new one. */
uint32_t zf_key_choose(struct zf_manager *manager, uint32_t pinned, uint32_t found);

/* The same, but a new one is from that R-Key Domain, unless it is 0. */
uint32_t zf_key_choose_in(struct zf_manager *manager, unsigned domain, uint32_t pinned,
                          uint32_t found);

/* media.c: where regions and remnants lie in a memory. */

/* Finds room in the media for those of its regions that have none. */
void zf_regions_site(struct zf_member *memory);

/* For one that got none. Release it with free(). */
char *zf_region_why_unsited(const struct zf_region *region);
void zf_media_discard(struct zf_member *memory, uint64_t offset, uint64_t size);

/* Adding or dropping a remnant may move the others. Dropping one erases nothing. */
struct zf_remnant *zf_remnant_named(const struct zf_member *memory, const char *name);
struct zf_remnant *zf_remnant_add(struct zf_member *memory, const char *name, uint64_t offset,
                                  uint64_t size);
void zf_remnant_drop(struct zf_member *memory, struct zf_remnant *remnant);

/* One that the policy lacks, and that the region `name` would overlap if it lay there; or NULL. */
const struct zf_remnant *zf_remnant_in_the_way(const struct zf_member *memory, const char *name,
                                               uint64_t offset, uint64_t size);

/* ownership.c: the parts of a claim that differ where there are two managers. */

/* Queues the first write, which gives the CID and names both managers; or says to wait. */
zf_step zf_ownership_take;

/* Once that write has been acknowledged. */
void zf_ownership_taken(struct zf_member *member);
void zf_ownership_lock(struct zf_member *member);

/* listing.c: a member's directory. `windows` are its served or its granted ones. */

static inline struct zf_shadow *zf_ptes_of(struct zf_member *member,
                                           const struct zf_windows *windows)
{
    return &member->tables[windows == &member->served ? ZF_TABLE_RESPONDER_PTES
                                                      : ZF_TABLE_REQUESTER_PTES];
}

/* A member has one directory at most. It lists what a requester reaches, or else what it serves. */
static inline bool zf_listing_is_for(const struct zf_member *member,
                                     const struct zf_windows *windows)
{
    return member->parts[ZF_PART_DIRECTORY] &&
           (windows == &member->granted) == (member->parts[ZF_PART_REQUESTER_GRID] != NULL);
}

/* For windows that are not `recovered`: reads the directory, and then takes their places from it.
 */
void zf_listing_fetch(struct zf_member *member, struct zf_windows *windows);
void zf_listing_adopt(struct zf_member *member, struct zf_windows *windows,
                      const struct zf_zmmu_limits *limits);

/* Sets the entries in the shadow: first without new names, then with. False if some do not fit. */
bool zf_listing_set(struct zf_member *member, struct zf_windows *windows, bool with_names);
void zf_listing_write_count(struct zf_member *member, const struct zf_windows *windows);

/* Sets its entry in the shadow, if it has a slot. */
void zf_remnant_list(struct zf_member *memory, const struct zf_remnant *remnant);

/* Clears, in the shadows, the PTEs and the entry of a window that is no longer among `windows`. */
void zf_window_withdraw(struct zf_member *member, const struct zf_windows *windows,
                        const struct zf_window *window);

/* access.c */

void zf_accesses_collect(struct zf_manager *manager);
void zf_accesses_release(struct zf_manager *manager);

/* status.c: works out why components are missing. */
void zf_status_review(struct zf_manager *manager);
