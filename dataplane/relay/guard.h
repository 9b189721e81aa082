/*
 * What an interface demands of the packets that arrive from a peer which it does not trust to speak
 * for others. It comes before all else that a switch, or an endpoint with one within, does.
 */
#pragma once

#include "dataplane/engine/drop.h"
#include "dataplane/wire/header.h"

/* Where a packet's first two words have the SCID. */
#define ZF_SCID_BITS (UINT64_C(0xfff) << 52)

/* Zeroed, it demands nothing. */
struct zf_guard {
    bool checks_cid; /* SrcCIDPktValidationEnb; without it the rest does not count */
    bool checks_sid;
    bool configured; /* a manager has set `cid`. Until then the peer may answer under any name */
    uint16_t cid;    /* or ZF_CID_NONE */
    uint16_t sid;
};

struct zf_switch_iface;

/* Only for an interface whose guard `checks_cid`. */
enum zf_drop zf_guard_screen(const struct zf_switch_iface *settings, const uint8_t *packet,
                             size_t size);
