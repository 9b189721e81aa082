/*
 * The fabric manager: it discovers a fabric, assigns CIDs, programs routes and regions, and keeps
 * them right as links and components come and go. It learns and changes everything by Control
 * packets, its own bridge included.
 *
 * It is a state machine that never blocks or reads a clock. Feed it packets, and call
 * zf_manager_run() after each batch of them, after asking it to act, and whenever it is due.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "control/manager/policy.h"

/* For a transport's `iface`: to the Control Space of the manager's own bridge. */
#define ZF_MANAGER_LOCAL UINT32_MAX

#define ZF_MANAGER_ACCESS_MAX ZF_MIB

struct zf_transport {
    /*
     * Sends a sealed packet out of an interface of the manager's bridge, or to ZF_MANAGER_LOCAL.
     * It may lose the packet. It must not call the manager: queue what comes back.
     */
    void (*send)(void *context, uint32_t iface, const uint8_t *packet, size_t size);
    void *context;
};

struct zf_manager;

/* All that `policy` points at must outlive the manager. Nothing is sent until it is run. */
struct zf_manager *zf_manager_create(const struct zf_policy *policy, struct zf_transport transport);

/* Fails its accesses, and begins again with a later epoch. It keeps only its log and its counts. */
void zf_manager_restart(struct zf_manager *manager);

/* Whether zf_manager_update() would leave each CID and each region where it is. */
bool zf_manager_check_policy(const struct zf_manager *manager, const struct zf_policy *next,
                             struct zf_error *error);

/*
 * Replaces the policy, whose `self` must be the same bridge. Components and regions have their new
 * indices at once. Afterwards the last policy may be freed.
 */
void zf_manager_update(struct zf_manager *manager, const struct zf_policy *next);

/* No callback runs during or after this. `manager` may be NULL. */
void zf_manager_destroy(struct zf_manager *manager);

/*
 * Takes a Control or DR response, or an Unsolicited Event, that reached the manager's bridge with
 * good CRCs; also those from that bridge's own Control Space. False if nothing waited for it.
 */
bool zf_manager_receive(struct zf_manager *manager, const uint8_t *packet, size_t size,
                        uint64_t now);

/* Does what is due, and returns when it is next due: ZF_NEVER when only a packet can wake it. */
uint64_t zf_manager_run(struct zf_manager *manager, uint64_t now);

/* True when it has nothing left to do, except to try again later what has failed. */
bool zf_manager_settled(const struct zf_manager *manager);

/* Has it examine every component again, and put right each table that differs from its plan. */
void zf_manager_sweep(struct zf_manager *manager);

/* A component has lost or regained power. It heeds only its own bridge, which no event tells of. */
void zf_manager_notice_power(struct zf_manager *manager, uint32_t component, bool on);

/* `error` is NULL for success, and valid during the call. */
typedef void zf_power_done(void *context, const char *error);

/*
 * Moves a component to C-Up, C-LP, C-DLP or C-Down, having first routed around it if it is a
 * switch. Unless this fails, a later zf_manager_run() calls `done`.
 */
bool zf_manager_set_power(struct zf_manager *manager, uint32_t component, unsigned state,
                          zf_power_done *done, void *context, uint64_t now, struct zf_error *error);

/* What it knows. Texts are valid until the manager is next run or fed. */

enum zf_manager_step {
    ZF_STEP_SEARCH,       /* not found, or lost */
    ZF_STEP_IDENTIFY,     /* reading its Core structure */
    ZF_STEP_INSPECT,      /* reading its other structures */
    ZF_STEP_CLAIM,        /* giving it a CID and a route back */
    ZF_STEP_AUTHENTICATE, /* within that, having it prove its identity */
    ZF_STEP_CONFIGURE,    /* enabling it and its interfaces */
    ZF_STEP_PROGRAM,      /* writing routes and regions */
    ZF_STEP_READY,
};

/* "search", "identify", ... */
const char *zf_manager_step_name(enum zf_manager_step step);

struct zf_component_status {
    const char *name;
    uint64_t serial; /* 0 if unknown */
    bool found;      /* a path leads to it now */
    bool has_cid;
    uint16_t cid;
    uint16_t sid;
    uint8_t state; /* its C-State when last seen, as in CStatus; 0 (C-Down) unless `found` */
    bool relays;   /* it is a switch, and no endpoint */
    bool transit;  /* routes may lead through it */
    enum zf_manager_step step;
    const char *error; /* why it is not ZF_STEP_READY; NULL if it is, or is on its way */
};

/*
 * The policy's components come first, under their indices, then others that were found,
 * and last one entry for each peer that could not be identified.
 */
uint32_t zf_manager_component_count(const struct zf_manager *manager);
struct zf_component_status zf_manager_component(const struct zf_manager *manager,
                                                uint32_t component);

struct zf_found_link {
    struct {
        uint32_t component;
        uint32_t interface;
    } ends[2];
};

/* The links that are up, each once. Release the array with free(). */
struct zf_found_link *zf_manager_links(const struct zf_manager *manager, size_t *count);

struct zf_link_standing {
    unsigned penalty; /* 1000 for each recent failure, decaying */
    bool damped;
    bool held; /* it is up, but no route uses it: it is damped, or a switch at one end sleeps */
};

struct zf_link_standing zf_manager_link_standing(const struct zf_manager *manager,
                                                 uint32_t component, uint32_t iface, uint64_t now);

struct zf_programmed_route {
    uint32_t ingress; /* the interface whose LPRT holds it; ZF_POLICY_NONE: the SSDT, or all */
    bool relayed;     /* in an LPRT, else in the SSDT */
    bool to_subnet;   /* in the MPRT or MSDT instead, and for every CID of `sid` */
    uint16_t sid;
    uint16_t cid;
    uint16_t egress;
    uint8_t hops;
};

/* The valid entries that it wrote to one component's tables. Release the array with free(). */
struct zf_programmed_route *zf_manager_routes(const struct zf_manager *manager, uint32_t component,
                                              size_t *count);

struct zf_region_status {
    bool mapped;      /* by its memory; the numbers below mean nothing otherwise */
    uint16_t cid;     /* of the memory */
    uint64_t address; /* at the responder */
    uint32_t ro_rkey;
    uint32_t rw_rkey;
    const char *error; /* why it is not mapped; NULL if it is */
};

struct zf_region_status zf_manager_region(const struct zf_manager *manager, uint32_t index);

struct zf_manager_counts {
    uint64_t sent;     /* control packets, repeats included */
    uint64_t repeated; /* of those, the retransmissions */
    uint64_t given_up; /* requests that were never answered */
    uint64_t events;   /* Unsolicited Events, without their repeats */
    uint64_t sweeps;
    uint64_t writes;           /* that it has asked for, of any size */
    uint64_t acknowledgements; /* those of them that only halt an event or clear a status bit */
};

struct zf_manager_counts zf_manager_counts(const struct zf_manager *manager);

/* In-band access to any component's Control Space. */

struct zf_access_result {
    bool timed_out;       /* the component did not answer, or no path leads to it any more */
    uint8_t reason;       /* otherwise the Gen-Z Reason: ZF_REASON_NO_ERROR for success */
    size_t done;          /* bytes from the start that were read or written */
    const uint8_t *bytes; /* what was read; valid during the call */
    const char *error;    /* NULL for success, else the failure in words; valid during the call */
};

typedef void zf_access_done(void *context, const struct zf_access_result *result);

struct zf_access;

/*
 * Both return NULL if they cannot start. Otherwise `done` is called once, from a later
 * zf_manager_run() or zf_manager_receive(), which ends the life of the handle. `length` is from 1
 * to ZF_MANAGER_ACCESS_MAX. A write copies `bytes`, and goes in order of address.
 */
struct zf_access *zf_manager_control_read(struct zf_manager *manager, uint32_t component,
                                          uint64_t address, size_t length, zf_access_done *done,
                                          void *context, struct zf_error *error);
struct zf_access *zf_manager_control_write(struct zf_manager *manager, uint32_t component,
                                           uint64_t address, const void *bytes, size_t length,
                                           zf_access_done *done, void *context,
                                           struct zf_error *error);

/* For a write that has only just started: many of its packets may be in flight at once. */
void zf_access_allow_any_order(struct zf_access *access);

/* `done` will not be called. Part of a write may have taken effect. */
void zf_manager_cancel(struct zf_access *access);
