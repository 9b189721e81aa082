/* What the files behind fabric.h share. */
#pragma once

#include "base/log.h"
#include "control/node/credentials.h"
#include "control/node/managers.h"
#include "control/node/path_queries.h"
#include "control/space/space.h"

/* A bridge's directory, as the audit log last saw it. */
struct zf_listed_regions {
    struct zf_directory_entry *slots;
    size_t count;
    unsigned recent_changes; /* each came soon after the last */
    uint64_t changed_at;
};

struct zf_resident {
    struct zf_hosted hosted; /* its `space` is NULL unless the component is hosted here */
    struct zf_fabric *fabric;
    struct zf_switch *sw;
    struct zf_memory *memory;
    bool far_side;
    uint32_t index;
    uint32_t iface_count; /* the most that any file has given it */
    bool off;             /* its links were last told that it has no power */
    bool timed;           /* it is in the fabric's list of residents with timers */
    bool owned; /* as the audit log last saw it, by the manager with the global ID `owner` */
    bool owned_locally; /* by the local manager of its enclosure */
    uint32_t owner;
    uint32_t board_incarnation; /* that its point-to-point links were last set up in */
    unsigned recent_owners;     /* each came soon after the last */
    uint64_t owner_changed_at;
    struct zf_listed_regions listed;
    struct zf_clock_set *clocks; /* NULL until a Precision Time structure is written */
};

/* A packet or a call that waits its turn, and perhaps for a grace period. */
struct zf_deferred {
    struct zf_deferred *next;
    uint64_t token; /* 0 if it needs no grace period */
    void (*call)(void *context);
    void *context;
    uint32_t iface;  /* or ZF_MANAGER_LOCAL */
    uint32_t bridge; /* whose manager a local packet is for */
    size_t size;
    uint8_t packet[];
};

/* One of the file's managers. */
struct zf_posting {
    struct zf_fabric *fabric;
    struct zf_policy policy;
    struct zf_seat *seat; /* NULL unless it runs here */
};

struct zf_fabric {
    const struct zf_topology *topology;
    struct zf_engine *engine;
    uint32_t node;
    uint32_t retain; /* as in its config */
    uint64_t now;    /* of the call in progress, for callbacks that are not told */

    struct zf_resident *residents; /* by component */
    uint32_t *owners;              /* the component that has each of the engine's interface IDs */
    struct zf_resident *next_residents; /* by component of the topology that is being applied */
    unsigned endpoints_made;            /* they take the workers in turn */
    bool *links_up;
    struct zf_link_settings *link_settings;
    struct zf_far_link_watcher watcher;

    uint32_t *timed;
    uint32_t timed_count;

    struct zf_deferred *deferred_first;
    struct zf_deferred *deferred_last;
    size_t deferred_count;

    struct zf_posting postings[2]; /* the primary and the secondary */
    struct zf_manager *manager;    /* the one that is in charge, if it is here */
    struct zf_lodging *lodgings;   /* the local managers */
    struct zf_timekeeping *time;
    struct zf_path_answers path_answers;
    struct zf_log_limit refusals;
    struct zf_credentials *credentials;
    struct zf_credentials *next_credentials; /* of the topology that is being applied */
};

/* residents.c */

struct zf_builder {
    struct zf_fabric *fabric;
    const struct zf_topology *topology;
    uint32_t node;
    uint64_t epoch;
    const uint32_t *predecessor; /* by component: those that have one exist already. May be NULL */

    /* Found by the survey. */
    bool dense_media;
    uint32_t switches;
    uint32_t endpoints;
    uint32_t spare; /* IDs that no interface needs yet */
};

bool zf_builder_survey(struct zf_builder *builder, struct zf_error *error);

/* After the survey. `residents` is by component; on failure, some have been made. */
bool zf_builder_build(struct zf_builder *builder, struct zf_resident *residents,
                      struct zf_error *error);

/* Enters it in the fabric's `owners`. */
void zf_resident_claim_ifaces(const struct zf_resident *resident);

/* At once, when the workers have stopped; or, for one that has no links, after a grace period. */
void zf_resident_destroy(struct zf_resident *resident);
void zf_resident_retire(const struct zf_resident *resident);

/* io_changes.c */
struct zf_topology_changes;
bool zf_io_changes_check(const struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                         uint32_t node, struct zf_error *error);

/* Leaves the new firmware in `next_residents`, where it waits to be told to serve. */
bool zf_io_changes_prepare(struct zf_fabric *fabric, const struct zf_topology_changes *changes,
                           struct zf_error *error);

/* policy.c */
struct zf_policy zf_policy_from_topology(const struct zf_topology *topology, uint64_t epoch);
void zf_policy_release(struct zf_policy *policy);

/* managers.c */
uint64_t zf_fabric_run_managers(struct zf_fabric *fabric);

/* wiring.c: hooks whose context is a resident */
void zf_resident_attributes_changed(void *context, uint64_t now);
bool zf_resident_reset_peer(void *context, unsigned iface, uint64_t now);
bool zf_resident_faces_tenant(void *context, unsigned iface);

/* dispatch.c: likewise */
void zf_resident_timer_armed(void *context, uint64_t due);
void zf_resident_send_event(void *context, unsigned iface, const uint8_t *packet, size_t size);
void zf_resident_write_refused(void *context, const struct zf_space_refusal *refusal);
void zf_resident_send_for_manager(const struct zf_resident *bridge, uint32_t number,
                                  const uint8_t *packet, size_t size);
void zf_fabric_forget_deferred(struct zf_fabric *fabric);

/* declarations.c: after the residents are built, and after each change of the file. */
void zf_fabric_declare(const struct zf_fabric *fabric);
