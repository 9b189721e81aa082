/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the plugin needs from the parts of Wireshark that change between releases. */
#pragma once

#include <epan/packet.h>
#include <stdbool.h>
#include <stdint.h>

/* What the capture file says about the frame being dissected. */
struct zf_ws_origin {
    uint32_t iface;      /* differs between capture interfaces */
    uint32_t direction;  /* differs between directions, where they are recorded */
    const char *comment; /* the first that starts with the prefix asked for, without it; or NULL */
};

struct zf_ws_origin zf_ws_origin_of(tvbuff_t *tvb, packet_info *pinfo, const char *comment_prefix);

/* One packet, for the tables under Statistics. */
struct zf_ws_tally {
    address source, destination;
    unsigned size;
    const nstime_t *asked_at; /* if it is a response that is to be timed; else NULL */
    unsigned request_ocl, request_opcode;
};

void zf_ws_statistics_register(int protocol);
void zf_ws_statistics_add(packet_info *pinfo, const struct zf_ws_tally *tally);
