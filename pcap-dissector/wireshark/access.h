/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows Control Reads and Writes: which component they are for, and what they say of it. */
#pragma once

#include "pcap-dissector/wireshark/packet.h"
#include "pcap-dissector/wireshark/view.h"

/* How a request was addressed. */
struct zf_ws_path {
    uint32_t iface; /* the capture interface that first showed it */
    uint32_t fabric;
    int32_t subnet; /* -1 for the requester's own */
    uint32_t dcid;
    int32_t relayed_by;
};

struct zf_ws_access {
    struct zf_ws_component *component;
    struct zf_ws_path path;
    int32_t requester_subnet; /* -1 if the request does not say */
    const struct zf_ws_view *asked;
    uint32_t frame;
    bool applied; /* an acknowledged write takes effect once */
};

void zf_ws_access_register(void);

/* NULL if the request is no read or write of Control Space. */
struct zf_ws_access *zf_ws_access_begin(const struct zf_ws_packet *request);

/* Returns the registers that the response holds, or NULL if it holds none. */
const struct zf_ws_view *zf_ws_access_answer(struct zf_ws_access *access,
                                             const struct zf_ws_packet *response);
