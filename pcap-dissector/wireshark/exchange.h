/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Matches responses with requests, and tells a packet that is sent again from one that is seen
 * again at another hop. All is worked out when Wireshark first passes through the file, in order,
 * and kept, so that frames can then be shown in any order.
 */
#pragma once

#include "pcap-dissector/wireshark/access.h"

/* One appearance of a packet in the capture. */
struct zf_ws_sighting {
    struct zf_ws_exchange *exchange;
    const struct zf_ws_view *view; /* the registers that it touches, or NULL */
    uint32_t frame;
    nstime_t time;
    uint32_t same_as;     /* the frame that showed this very packet at an earlier hop, or 0 */
    uint32_t repeats;     /* the frame that it repeats at this hop, or 0 */
    uint32_t response_in; /* of a request: its response on this interface, or 0 */
    const struct zf_ws_sighting *request; /* of a response: its request, here if seen here */

    /* Where it was, and the latest sighting at another hop. */
    uint64_t hop;
    uint32_t iface;
    bool dropped;
    struct zf_ws_sighting *next;
};

/* The packets that go one way in an exchange. */
struct zf_ws_leg {
    struct zf_ws_sighting *hops; /* the latest sighting at each, most recent first */
    uint64_t content;            /* a hash of what no switch changes */
    uint64_t first_hop;
    uint32_t first_frame;
    uint32_t latest_frame; /* where the latest transmission was first seen */
};

struct zf_ws_exchange {
    struct zf_ws_leg requests, responses;
    wmem_tree_t *pieces; /* a leg for each response to a large read but the first; or NULL */
    struct zf_ws_exchange *earlier; /* with the same CIDs and tag */
    struct zf_ws_access *access;    /* NULL unless it reads or writes Control Space */
    const struct zf_ws_view *answer;
    uint64_t sequence; /* a hash of the Next Header's epoch and number, or 0 */
    uint64_t address;
    int relayed_by;
    uint16_t dcid, read_size;
    uint8_t ocl, opcode;
    bool has_address;
    bool wants_response;
    bool complete; /* a response was seen, and not seen to be dropped */
};

void zf_ws_exchanges_register(void);

/*
 * For a packet with a whole header and no sign of damage, at `offset` in its frame. NULL for a
 * response whose request was not seen.
 */
const struct zf_ws_sighting *zf_ws_sighting_of(const struct zf_ws_packet *packet, unsigned offset);
