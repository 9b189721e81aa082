/* PTREQ and PTRSP, and the units in which they count. */
#pragma once

#include "control/time/oscillator.h"
#include "dataplane/wire/header.h"

/* In `prop_delay`: the responder does not know T3 - T2 of the previous exchange. */
#define ZF_TURNAROUND_UNKNOWN UINT32_MAX

/*
 * How far a clock is from its grandmaster: the links between, plus ZF_DISTANCE_ALTERNATE if that is
 * the alternate one. A response carries what is left of ZF_DISTANCE_NONE in its Deadline.
 */
enum {
    ZF_DISTANCE_ALTERNATE = 512,
    ZF_DISTANCE_NONE = ZF_DEADLINE_MAX, /* it has no time to give */
};

/* A domain goes by its grandmaster's ID. */
struct zf_time_domain_id {
    uint16_t cid;
    uint16_t sid; /* 0 unless `has_sid` */
    bool has_sid;
};

static inline bool zf_time_domain_equal(struct zf_time_domain_id a, struct zf_time_domain_id b)
{
    return a.cid == b.cid && (!a.has_sid || !b.has_sid || a.sid == b.sid);
}

struct zf_time_packet {
    struct zf_header header; /* its OpClass and Deadline are worked out */
    struct zf_time_domain_id domain;
    bool first; /* NP, in a request: there is no previous exchange */

    /* In a response */
    bool has_time; /* TP */
    bool in_picos; /* GU */
    unsigned distance;
    uint64_t master_time; /* T2 of this exchange */
    uint32_t turnaround;  /* T3 - T2 of the previous one */
};

/* Returns the size. */
size_t zf_time_packet_build(uint8_t out[ZF_PACKET_MAX], const struct zf_time_packet *packet);

/* False if it is neither packet, or its length does not fit. */
bool zf_time_packet_parse(const uint8_t *bytes, size_t size, struct zf_time_packet *packet);

/* PTDGranUnit and PTDGranularity */
struct zf_granularity {
    bool in_picos;
    unsigned step; /* not 0 */
};

/* In the unit, to the nearest step. A packet or a register has the low bits of it. */
zf_picos zf_time_to_units(zf_picos time, struct zf_granularity granularity);

/* Picoseconds wrap, so they are taken to mean the time that is nearest to `near`. */
zf_picos zf_time_from_units(uint64_t units, bool in_picos, zf_picos near);
