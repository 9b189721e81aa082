/* The Requester Bank and Responder Bank structures, compiled. */
#pragma once

#include "dataplane/endpoint/zmmu.h"

enum {
    ZF_REQUESTER_BANKS_MAX = 256,
    ZF_NO_RESPONDER = 0xff,
};

/* A range of a bridge's addresses that leads over a point-to-point link, or of a memory's media. */
struct zf_bank {
    uint64_t base;
    uint64_t size;
    uint8_t number; /* at the responder */
    bool coherent;  /* it is for P2P-Coherency, and not P2P-Core */

    /* On a bridge */
    uint8_t iface;
    uint8_t responder;
    struct zf_pte page; /* zf_endpoint_set_banks() makes it from those two */

    /* On a memory. Bit N: the requester that comes in by interface N. */
    uint32_t readers;
    uint32_t writers;
};

/* Published. Where a bridge's ranges overlap, the first wins. */
struct zf_banks {
    unsigned responder; /* a memory's own number in its chain; ZF_NO_RESPONDER on a bridge */
    unsigned count;
    struct zf_bank items[];
};

struct zf_endpoint;

/* Replaces them all. A range must not pass the end of the addresses, or of the media. */
void zf_endpoint_set_banks(struct zf_endpoint *endpoint, unsigned responder,
                           const struct zf_bank *banks, unsigned count);

struct zf_bridge;

/* For any thread: whether a home would miss a line if the bridge stopped now. */
bool zf_bridge_owes_lines(const struct zf_bridge *bridge);
