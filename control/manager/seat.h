/*
 * A manager's seat decides whether that manager is in charge. A lone manager and a primary always
 * are. A secondary is while it does not hear the primary. docs/standby.md gives the protocol.
 *
 * Feed and run the seat in place of its manager.
 */
#pragma once

#include "control/manager/manager.h"

struct zf_seat;

enum zf_seat_change {
    ZF_SEAT_TOOK_OVER,  /* the secondary has stopped hearing the primary, or never did */
    ZF_SEAT_STOOD_DOWN, /* the secondary has found the primary at work */
    ZF_SEAT_TOOK_BACK,  /* the primary has taken the secondary's bridge from it */
};

typedef void zf_seat_changed(void *context, enum zf_seat_change change);

/* As zf_manager_create(). `changed` gets the transport's context, and must not call the seat. */
struct zf_seat *zf_seat_create(const struct zf_policy *policy, struct zf_transport transport,
                               zf_seat_changed *changed);

/* `seat` may be NULL. */
void zf_seat_destroy(struct zf_seat *seat);

/* As zf_manager_receive() and zf_manager_run(). */
bool zf_seat_receive(struct zf_seat *seat, const uint8_t *packet, size_t size, uint64_t now);
uint64_t zf_seat_run(struct zf_seat *seat, uint64_t now);

/* Tells it of a request that came over a link for its bridge's Control Space. */
void zf_seat_overhear(struct zf_seat *seat, const uint8_t *packet, size_t size, uint64_t now);

/* Its bridge has lost or regained power. */
void zf_seat_notice_power(struct zf_seat *seat, bool on);

/* The same for the seat's whole life. While it stands by, the manager knows nothing. */
struct zf_manager *zf_seat_manager(const struct zf_seat *seat);

enum zf_seat_state {
    ZF_SEAT_WAITING,  /* stands by, but has not heard the primary since it began to */
    ZF_SEAT_STANDBY,  /* stands by */
    ZF_SEAT_ISOLATED, /* its bridge has no link that is up, or no power */
    ZF_SEAT_ACTIVE,
};

struct zf_seat_status {
    enum zf_seat_state state;
    bool hears_rival;   /* heartbeats arrive, or are answered */
    uint64_t heard_at;  /* when one last did or was; 0 if never */
    unsigned takeovers; /* how often it has taken over, or taken back */
};

struct zf_seat_status zf_seat_status(const struct zf_seat *seat);
