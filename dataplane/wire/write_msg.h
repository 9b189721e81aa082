/*
 * The two packets by which managers that do not share a fabric yet reach each other: a Control
 * Unreliable Write MSG with directed relay, which crosses the link between them, and a multicast
 * one to MGID 0, in which the component at the far end carries the message on to its own manager.
 */
#pragma once

#include "dataplane/wire/header.h"
#include "dataplane/wire/multicast.h"

struct zf_write_msg {
    struct zf_header header;
    uint32_t id;
    /* Directed: that the relay sends it out of. To MGID 0: that it reached the carrier by. */
    uint16_t iface;
    uint16_t carrier_sid; /* to MGID 0; the carrier's CID is the SCID */
    const uint8_t *payload;
    uint16_t size;
};

static inline bool zf_packet_is_for_managers(const uint8_t *packet)
{
    return zf_packet_ocl(packet) == ZF_OCL_MULTICAST && !zf_packet_gc(packet) &&
           zf_packet_dcid(packet) == ZF_MGID_MANAGERS;
}

/* `header.ocl` chooses between the two. */
size_t zf_write_msg_build(uint8_t out[ZF_PACKET_MAX], const struct zf_write_msg *message);

/* False for any other packet, and for a message in several parts. */
bool zf_write_msg_parse(const uint8_t *packet, size_t size, struct zf_write_msg *message);
