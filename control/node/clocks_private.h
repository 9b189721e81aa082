/* What the fabric calls to keep its components' clocks, and what the clock files share. */
#pragma once

#include "control/node/clocks.h"
#include "control/node/fabric_private.h"
#include "control/time/schedule.h"
#include "control/time/source.h"

/* One Precision Time structure at work. */
struct zf_domain_clock {
    struct zf_clock_set *set;
    unsigned structure;
    struct zf_keeper *keeper; /* NULL until the structure is first enabled */
    struct zf_alarm alarm;
    struct zf_schedule *schedule; /* the one that the alarm is in */
    unsigned news;                /* bit N: enum zf_time_news N has yet to become an event */
};

/* A component's. It is made on first use, and stays where it is when the residents move. */
struct zf_clock_set {
    struct zf_fabric *fabric;
    uint32_t first_iface; /* by which its resident is found */
    struct zf_oscillator oscillator;
    struct zf_time_source source;
    int64_t source_offset;
    struct zf_domain_clock clocks[ZF_PT_STRUCTURES];
};

/* A node's. */
struct zf_timekeeping {
    uint64_t (*read_clock)(void);
    uint64_t started_at; /* when each oscillator had the file's offset */
    int64_t started_offset;
    struct zf_host_clock host;
    struct zf_schedule servers, leaves;
    uint64_t rested_at; /* until then the leaves have had their share */
    uint64_t random;
    struct zf_time_observer observer;
};

static inline struct zf_resident *zf_clock_set_resident(const struct zf_clock_set *set)
{
    return &set->fabric->residents[set->fabric->owners[set->first_iface]];
}

/* clocks.c */

void zf_clocks_start(struct zf_fabric *fabric, const struct zf_fabric_config *config);
void zf_clocks_stop(struct zf_fabric *fabric);

/* Whether the PTP hardware clocks that the file names for this node can be opened. */
bool zf_clocks_check(const struct zf_topology *topology, uint32_t node, struct zf_error *error);

/* After a change of the file. */
void zf_clocks_follow_file(struct zf_fabric *fabric);

/* Returns when it is next due. */
uint64_t zf_clocks_run(struct zf_fabric *fabric);

/* The host's time, which in a long turn or between turns is later than the fabric's `now`. */
uint64_t zf_clocks_now(const struct zf_fabric *fabric);

/* After each call that changes the keeper. */
void zf_domain_clock_reschedule(struct zf_domain_clock *clock);

/* For a component that is going. */
void zf_resident_stop_clocks(struct zf_resident *resident);

/* Hooks of the space, whose context is a resident. */
void zf_resident_time_changed(void *context, unsigned structure, uint64_t master_time);
void zf_resident_read_time(void *context, unsigned structure, uint8_t *registers);

/* clock_packets.c */

void zf_clocks_listen(struct zf_fabric *fabric);

/* Hooks of the keeper, whose context is a zf_domain_clock. */
bool zf_domain_clock_passes(void *context, unsigned iface, unsigned role);
void zf_domain_clock_send(void *context, unsigned iface, struct zf_time_packet *packet);
