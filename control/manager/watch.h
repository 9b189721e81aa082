/*
 * How the manager keeps watch over a fabric that is up: events, the sweep, damping and power. This
 * is part of model.h.
 */
#pragma once

#include "control/layout/incidents.h"
#include "control/manager/event_rate.h"
#include "control/manager/manager.h"

struct zf_member;
struct zf_member_port;
struct zf_unsolicited_event;

/* Both ends of a link hold the same. */
struct zf_port_watch {
    uint64_t penalised_at;
    uint16_t penalty; /* as it was then */
    bool damped;      /* routes avoid it if they can */
    bool held;        /* and they can, or it leads to a switch that sleeps and is not needed */
};

struct zf_member_watch {
    struct zf_event_rate rate;
    uint64_t copies_until; /* late copies of earlier events may still arrive */
    bool swept;            /* no event has come since the sweep asked for a survey */
    bool draining;         /* a switch that is about to sleep or lose power */
};

/* What has happened since the manager was last settled. */
struct zf_episode {
    bool open;
    bool replanned;
    uint64_t began;
    uint64_t sent_before;
    uint32_t lost, gained;
};

struct zf_power_change {
    struct zf_member *member; /* NULL unless one is in progress */
    unsigned state;
    unsigned stage;
    uint64_t deadline; /* for the manager to settle, before the next stage begins regardless */
    zf_power_done *done;
    void *context;
};

/* Zeroed memory is a valid start. */
struct zf_watch {
    bool was_settled; /* once, since the manager began */
    bool avoiding;    /* some link may be damped, or some switch asleep */
    bool sweeping;    /* it has not been settled since the last slice began */
    uint64_t release_due;
    uint64_t swept_at;
    size_t sweep_cursor;
    struct zf_episode episode;
    struct zf_power_change power;
};

/* watch.c */

/* Before the manager's turn, and after it. The latter returns when the former is next due. */
void zf_watch_begin(struct zf_manager *manager);
uint64_t zf_watch_end(struct zf_manager *manager);

/* After its `work` has failed: true if that was only the sweep's, and has been dealt with. */
bool zf_sweep_excuses(struct zf_member *member);

/* Something has happened that the manager will have to repair, and to report on afterwards. */
void zf_episode_open(struct zf_manager *manager);
void zf_watch_lost(struct zf_member *member);
void zf_watch_gained(struct zf_member *member);

/* events.c */

/* False if it is from no member that is being managed. */
bool zf_events_receive(struct zf_manager *manager, const struct zf_unsolicited_event *event,
                       uint64_t now);

/* For a manager that stands by, and only logs. False if the packet is not an event for it. */
bool zf_events_overhear(struct zf_manager *manager, const uint8_t *packet, size_t size,
                        uint64_t now);

void zf_events_read_status(struct zf_member *member);

/* If the survey in progress is the sweep's, logs what it found without an event. */
void zf_events_found(const struct zf_member *member, enum zf_incident incident, uint32_t iface);

/* Queues the write that clears the interface's errors and, with `enable`, has it report them. */
void zf_port_clear_errors(struct zf_member_port *port, bool enable);

/* holds.c */

/* The port's link has just failed. */
void zf_link_penalise(struct zf_member_port *port);
void zf_damping_release(struct zf_manager *manager);

/* Decides which links routes keep off. Returns whether that has changed. */
bool zf_holds_review(struct zf_manager *manager);

/* Of one that sleeps or is draining: whether routes lead through it all the same. */
bool zf_member_is_needed(const struct zf_member *member);

/* Has the holds reviewed, after a change to a member's power state or `draining`. */
void zf_holds_touch(struct zf_manager *manager);

/* power.c */

/* Takes the state from a Core that has just been read. */
void zf_power_follow(struct zf_member *member);
void zf_power_advance(struct zf_manager *manager);
uint64_t zf_power_due(const struct zf_manager *manager);
void zf_power_abandon(struct zf_manager *manager);
