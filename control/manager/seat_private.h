/* What the files behind seat.h share. */
#pragma once

#include "control/manager/model.h"
#include "control/manager/seat.h"

#define ZF_HEARTBEAT_INTERVAL (100 * ZF_MILLISECOND)

enum {
    ZF_CANVASS_WINDOW = 32,
    /* The register of Core that holds PFMCID, and Core up to the end of it. */
    ZF_OWNER_AT = ZF_FIELD_BYTE(ZF_CORE_PFMCID) / 8 * 8,
    ZF_OWNER_BYTES = 8,
};

struct zf_heartbeat {
    struct zf_channel_peer peer;
    struct zf_batch batch;
    uint8_t owner[ZF_OWNER_BYTES];
    uint64_t due;
    bool flying;
    bool owned; /* the secondary's bridge was, when this one left */
};

struct zf_canvass {
    uint64_t due;
    bool encore; /* another follows, once no late write can be left */

    bool running;
    size_t next;
    struct zf_canvass_question {
        struct zf_seat *seat;
        struct zf_member *member; /* NULL if this one is free */
    } questions[ZF_CANVASS_WINDOW];
};

struct zf_seat {
    struct zf_manager *manager;
    zf_seat_changed *changed;
    bool unpowered;
    bool standing_by;
    bool overruled;   /* the other manager has been at work on what this one took for its own */
    bool has_settled; /* in the manager's present life */
    bool hears_rival;
    uint64_t heard_at;
    unsigned takeovers;

    /* Of a secondary. */
    uint64_t watched_at;
    uint64_t silence; /* that it has been awake for */
    uint64_t took_over_at;
    unsigned defeats;
    uint64_t yield_until; /* 0 unless it leaves new members to a primary that may be coming */
    bool saw_split;       /* in the manager's present life, it has found a subnet to be split */
    bool confined;        /* it leaves other subnets to a primary that it cannot hear */

    /* Of a primary. */
    bool rival_was_active; /* as its bridge showed when last claimed */
    struct zf_heartbeat heartbeat;
    struct zf_canvass canvass;
};

static inline bool zf_seat_is_secondary(const struct zf_seat *seat)
{
    return seat->manager->policy.self == seat->manager->policy.secondary;
}

/* seat.c */

/* For how long the secondary may hear nothing before it takes over. */
uint64_t zf_seat_patience(const struct zf_seat *seat);
void zf_seat_announce(struct zf_seat *seat, enum zf_seat_change change);

/* Whether these bytes from ZF_OWNER_AT name the other manager. */
bool zf_seat_names_rival(const struct zf_seat *seat, const uint8_t *owner);

/* heartbeat.c. Each `run` queues its requests, and returns when it is next due. */

void zf_heartbeat_init(struct zf_heartbeat *heartbeat);
void zf_heartbeat_stop(struct zf_seat *seat);
void zf_heartbeat_collect(struct zf_seat *seat);
uint64_t zf_heartbeat_run(struct zf_seat *seat);

/* canvass.c */

/* Has every member asked at `due`, or sooner if that was planned. */
void zf_canvass_plan(struct zf_seat *seat, uint64_t due);

/* The same at once, for the secondary has just been stopped. The manager is unsettled meanwhile. */
void zf_canvass_demand(struct zf_seat *seat);
uint64_t zf_canvass_run(struct zf_seat *seat);
