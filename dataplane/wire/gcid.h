/*
 * Global IDs: a subnet's 16-bit SID above a component's 12-bit CID. In subnet 0 a component's
 * global ID is therefore its CID. A packet carries SIDs only if it has GC set.
 */
#pragma once

#include <stdio.h>

#include "dataplane/wire/header.h"

#define ZF_SID_COUNT 65536
#define ZF_GCID_NONE UINT32_MAX

static inline uint32_t zf_gcid(unsigned sid, unsigned cid)
{
    return sid * ZF_CID_COUNT + cid;
}

static inline unsigned zf_gcid_sid(uint32_t gcid)
{
    return gcid / ZF_CID_COUNT;
}

static inline unsigned zf_gcid_cid(uint32_t gcid)
{
    return gcid % ZF_CID_COUNT;
}

/* In these, `sid` is the subnet that the packet is in. */

static inline uint32_t zf_header_source(const struct zf_header *header, unsigned sid)
{
    return zf_gcid(header->gc ? header->ssid : sid, header->scid);
}

static inline uint32_t zf_header_destination(const struct zf_header *header, unsigned sid)
{
    return zf_gcid(header->gc ? header->dsid : sid, header->dcid);
}

static inline uint32_t zf_packet_source(const uint8_t *packet, unsigned sid)
{
    return zf_gcid(zf_packet_gc(packet) ? zf_packet_ssid(packet) : sid, zf_packet_scid(packet));
}

static inline uint32_t zf_packet_destination(const uint8_t *packet, unsigned sid)
{
    return zf_gcid(zf_packet_gc(packet) ? zf_packet_dsid(packet) : sid, zf_packet_dcid(packet));
}

/* Sets the CIDs, and the SIDs too if they differ. */
static inline void zf_header_address(struct zf_header *header, uint32_t from, uint32_t to)
{
    header->scid = zf_gcid_cid(from);
    header->dcid = zf_gcid_cid(to);
    header->gc = zf_gcid_sid(from) != zf_gcid_sid(to);
    header->ssid = header->gc ? zf_gcid_sid(from) : 0;
    header->dsid = header->gc ? zf_gcid_sid(to) : 0;
}

struct zf_gcid_text {
    char text[16];
};

/* "2:17", or in subnet 0 just "17". */
static inline struct zf_gcid_text zf_gcid_text(uint32_t gcid)
{
    struct zf_gcid_text result;

    if (zf_gcid_sid(gcid))
        snprintf(result.text, sizeof(result.text), "%u:%u", zf_gcid_sid(gcid), zf_gcid_cid(gcid));
    else
        snprintf(result.text, sizeof(result.text), "%u", gcid);
    return result;
}
