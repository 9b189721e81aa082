/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One Gen-Z packet: its fields, from the tables in dataplane/wire, and its checks. */
#pragma once

#include "dataplane/wire/codec.h"
#include "dataplane/wire/p2p.h"
#include "pcap-dissector/wireshark/frame.h"

struct zf_ws_packet {
    tvbuff_t *tvb; /* the packet alone */
    packet_info *pinfo;
    const struct zf_ws_point *point;
    const uint8_t *bytes;
    unsigned size;     /* as its `len` says */
    unsigned captured; /* how much of that is at `bytes` */
    bool framed;       /* `len` is legal, and the frame held that much */
    bool damaged;      /* a CRC is wrong */
    enum zf_wire_status status;
    struct zf_wire_packet wire;
};

static inline uint64_t zf_ws_number(const struct zf_ws_packet *packet, enum zf_wire_field_id field)
{
    return zf_wire_number(&packet->wire, field);
}

static inline bool zf_ws_has(const struct zf_ws_packet *packet, enum zf_wire_field_id field)
{
    return zf_wire_get(&packet->wire, field) != NULL;
}

static inline bool zf_ws_is_refusal(const struct zf_ws_packet *packet)
{
    return !zf_reason_is_success(zf_ws_number(packet, ZF_F_REASON));
}

/* The bytes that a read asks for; 0 for any other packet. */
static inline unsigned zf_ws_read_size(const struct zf_ws_packet *packet)
{
    unsigned size = zf_ws_number(packet, ZF_F_RD_SIZE);

    if (!size && zf_ws_has(packet, ZF_F_RD_SIZE) && zf_packet_is_control(packet->bytes))
        return ZF_PAYLOAD_MAX;
    return size;
}

/* The interface by which the destination is to relay the packet, or -1 if it is not directed. */
static inline int zf_ws_relayed_by(const struct zf_ws_packet *packet)
{
    bool directed = zf_ws_number(packet, ZF_F_DR) && zf_ws_has(packet, ZF_F_DR_IFACE);

    return directed ? (int)zf_ws_number(packet, ZF_F_DR_IFACE) : -1;
}

void zf_ws_packet_register(void);

/* Returns the packet's size, or 0 if its length cannot be trusted to lead to the next. */
unsigned zf_ws_packet_dissect(tvbuff_t *frame, unsigned offset, packet_info *pinfo,
                              proto_tree *root, const struct zf_ws_point *point);
