/*
 * How an endpoint's tables name a peer: by its CID if it is in the endpoint's own subnet, and
 * otherwise by a number above all CIDs that holds its SID too.
 */
#pragma once

#include "dataplane/wire/gcid.h"

#define ZF_PEER_NONE UINT32_MAX

static inline uint32_t zf_peer_abroad(unsigned sid, unsigned cid)
{
    return zf_gcid(sid + 1, cid);
}

static inline bool zf_peer_is_abroad(uint32_t peer)
{
    return ZF_UNLIKELY(peer >= ZF_CID_COUNT);
}

/* Of one that is abroad. */
static inline unsigned zf_peer_sid(uint32_t peer)
{
    return zf_gcid_sid(peer) - 1;
}

static inline unsigned zf_peer_cid(uint32_t peer)
{
    return zf_gcid_cid(peer);
}

/* Peers over point-to-point links have no IDs, and are kept as if in one more subnet. */
#define ZF_SID_DIRECT ZF_SID_COUNT

/* By the endpoint's own interface, and the number in its chain of the memory among the two. */
static inline uint32_t zf_peer_direct(unsigned iface, unsigned responder)
{
    return zf_peer_abroad(ZF_SID_DIRECT, iface << 4 | responder);
}

static inline bool zf_peer_is_direct(uint32_t peer)
{
    return zf_peer_sid(peer) == ZF_SID_DIRECT;
}

static inline unsigned zf_peer_iface(uint32_t peer)
{
    return zf_peer_cid(peer) >> 4;
}

static inline unsigned zf_peer_responder(uint32_t peer)
{
    return peer & 0xf;
}

/* In these, `sid` is the endpoint's own. */

static inline uint32_t zf_peer_id(uint32_t gcid, unsigned sid)
{
    return zf_gcid_sid(gcid) == sid ? zf_gcid_cid(gcid) : gcid + ZF_CID_COUNT;
}

static inline uint32_t zf_header_peer(const struct zf_header *header, unsigned sid)
{
    return ZF_LIKELY(!header->gc) ? header->scid : zf_peer_id(zf_header_source(header, sid), sid);
}

static inline uint32_t zf_packet_peer(const uint8_t *packet, unsigned sid)
{
    return ZF_LIKELY(!zf_packet_gc(packet)) ? zf_packet_scid(packet)
                                            : zf_peer_id(zf_packet_source(packet, sid), sid);
}
