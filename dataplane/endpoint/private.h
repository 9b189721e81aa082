/* The workers' side of what bridges and memories have in common. */
#pragma once

#include "dataplane/endpoint/banks.h"
#include "dataplane/endpoint/endpoint.h"
#include "dataplane/engine/stage.h"
#include "dataplane/wire/p2p.h"
#include "dataplane/wire/write_msg.h"

/* What an endpoint has for one other subnet. */
struct zf_abroad {
    _Atomic uint64_t row;                 /* of the MSDT */
    _Atomic struct zf_peer_policy *peers; /* by CID */
    uint8_t *records;                     /* by CID */
};

struct zf_endpoint {
    const void *_Atomic settings; /* a struct zf_endpoint_settings */
    struct zf_routes *ssdt;
    _Atomic struct zf_peer_policy *peers; /* by CID */
    struct zf_zmmu zmmu;
    const void *_Atomic key_rules;            /* a struct zf_key_rules, or NULL */
    const struct zf_permits *_Atomic permits; /* or NULL */
    const struct zf_banks *_Atomic banks;     /* or NULL */
    struct zf_engine *engine;
    uint32_t first_iface;
    uint32_t iface_count;
    unsigned worker;

    size_t
        record_size; /* of what its worker keeps for each peer; set it before any subnet is added */
    struct zf_abroad *_Atomic *abroad; /* by SID */
    uint16_t *subnets;                 /* the SIDs of those, for the control thread */
    size_t subnet_count;
};

/* The endpoint becomes the `component` of its interfaces. */
void zf_endpoint_init(struct zf_endpoint *endpoint, struct zf_engine *engine,
                      const struct zf_stage *stage, unsigned iface_count, unsigned worker);
void zf_endpoint_release(struct zf_endpoint *endpoint);

/* Makes room for the peers of zf_peer_direct(), for good. */
void zf_endpoint_add_direct_peers(struct zf_endpoint *endpoint);

static inline const struct zf_banks *zf_endpoint_banks(const struct zf_endpoint *endpoint)
{
    return atomic_load_explicit(&endpoint->banks, memory_order_acquire);
}

/* Who sent a packet that has arrived, as in peer_id.h. */
static inline uint32_t zf_arrival_peer(const struct zf_iface *ifaces,
                                       const struct zf_packet *packet, unsigned sid)
{
    if (ZF_LIKELY(!zf_packet_is_p2p(packet->bytes)))
        return zf_packet_peer(packet->bytes, sid);
    return zf_peer_direct(ifaces[packet->iface].number,
                          zf_p2p_responder(zf_packet_tag(packet->bytes)));
}

/* banks.c: zf_endpoint_screen() and zf_endpoint_admit() for P2P64. */
enum zf_drop zf_direct_screen(const struct zf_endpoint *endpoint,
                              const struct zf_endpoint_settings *settings, unsigned number,
                              const uint8_t *packet);
bool zf_direct_admit(struct zf_worker *worker, const struct zf_endpoint_settings *settings,
                     const struct zf_packet *packet);

static inline const struct zf_endpoint_settings *
zf_endpoint_settings(const struct zf_endpoint *endpoint)
{
    return atomic_load_explicit(&endpoint->settings, memory_order_acquire);
}

/* For a peer that is abroad. NULL if its subnet has not been added. */
static inline struct zf_abroad *zf_endpoint_abroad(const struct zf_endpoint *endpoint,
                                                   uint32_t peer)
{
    return atomic_load_explicit(&endpoint->abroad[zf_peer_sid(peer)], memory_order_acquire);
}

/* The record for a peer that is abroad, or NULL likewise. */
static inline void *zf_endpoint_record(const struct zf_endpoint *endpoint, uint32_t peer)
{
    const struct zf_abroad *abroad = zf_endpoint_abroad(endpoint, peer);

    return abroad ? abroad->records + zf_peer_cid(peer) * endpoint->record_size : NULL;
}

static inline struct zf_peer_policy zf_endpoint_peer(const struct zf_endpoint *endpoint,
                                                     uint32_t peer)
{
    if (!zf_peer_is_abroad(peer))
        return atomic_load_explicit(&endpoint->peers[peer], memory_order_relaxed);

    const struct zf_abroad *abroad = zf_endpoint_abroad(endpoint, peer);
    if (!abroad)
        return (struct zf_peer_policy){0};
    return atomic_load_explicit(&abroad->peers[zf_peer_cid(peer)], memory_order_relaxed);
}

/* From the SSDT or the MSDT. */
static inline uint64_t zf_endpoint_row(const struct zf_endpoint *endpoint, uint32_t peer)
{
    if (!zf_peer_is_abroad(peer))
        return zf_routes_row(endpoint->ssdt, peer);

    const struct zf_abroad *abroad = zf_endpoint_abroad(endpoint, peer);
    return abroad ? atomic_load_explicit(&abroad->row, memory_order_acquire) : 0;
}

static inline const struct zf_key_rules *zf_endpoint_key_rules(const struct zf_endpoint *endpoint)
{
    return atomic_load_explicit(&endpoint->key_rules, memory_order_acquire);
}

static inline const struct zf_permits *zf_endpoint_permits(const struct zf_endpoint *endpoint)
{
    return atomic_load_explicit(&endpoint->permits, memory_order_acquire);
}

/* R-Key Domains divide the keys of Data Space. Those of C-Access are in none. */
static inline bool zf_endpoint_may_send(const struct zf_endpoint *endpoint,
                                        const struct zf_pte *pte)
{
    return pte->control || zf_key_is_authorized(zf_endpoint_key_rules(endpoint), pte->rkey);
}

static inline enum zf_drop zf_endpoint_guard(const struct zf_iface *ifaces,
                                             const struct zf_endpoint_settings *settings,
                                             const struct zf_packet *packet)
{
    return ZF_UNLIKELY(settings->guard) ? settings->guard(ifaces, packet) : ZF_DROP_NONE;
}

static inline enum zf_drop zf_endpoint_screen_iface(const struct zf_endpoint_settings *settings,
                                                    unsigned number)
{
    if (ZF_UNLIKELY(!settings->up))
        return ZF_DROP_COMPONENT_DISABLED;
    if (ZF_UNLIKELY(!(settings->data_ifaces >> number & 1)))
        return settings->filtering_ifaces >> number & 1 ? ZF_DROP_OPCLASS_FILTERED
                                                        : ZF_DROP_INTERFACE_DISABLED;
    return ZF_DROP_NONE;
}

static inline enum zf_drop zf_endpoint_screen(const struct zf_endpoint_settings *settings,
                                              unsigned number, const uint8_t *packet)
{
    enum zf_drop drop = zf_endpoint_screen_iface(settings, number);

    if (ZF_UNLIKELY(drop))
        return drop;
    if (ZF_UNLIKELY(zf_packet_dcid(packet) != settings->cid))
        return ZF_DROP_WRONG_DESTINATION;
    if (ZF_UNLIKELY(zf_packet_gc(packet) ? zf_packet_dsid(packet) != settings->sid
                                         : settings->border_ifaces >> number & 1))
        return ZF_DROP_FOREIGN_SUBNET;
    return ZF_DROP_NONE;
}

/* A control packet with the endpoint's own CID may be one for directed relay. */
static inline bool zf_endpoint_offers_to_relay(const struct zf_endpoint_settings *settings,
                                               const uint8_t *packet)
{
    return settings->relay && !zf_packet_is_multicast(packet) &&
           (zf_packet_destination(packet, settings->sid) != zf_gcid(settings->sid, settings->cid) ||
            zf_packet_is_control(packet));
}

/* True for a unicast data packet that is for this endpoint. Any other has been dealt with. */
static inline bool zf_endpoint_admit(struct zf_worker *worker,
                                     const struct zf_endpoint_settings *settings,
                                     const struct zf_packet *packet)
{
    const uint32_t others = 1U << ZF_OCL_CONTROL | 1U << ZF_OCL_DR | 1U << ZF_OCL_MULTICAST;

    if (ZF_UNLIKELY(zf_packet_is_p2p(packet->bytes)))
        return zf_direct_admit(worker, settings, packet);

    enum zf_drop forged = zf_endpoint_guard(worker->ifaces, settings, packet);
    if (ZF_UNLIKELY(forged)) {
        zf_drop(worker, packet, forged);
        return false;
    }
    if (ZF_UNLIKELY(zf_endpoint_offers_to_relay(settings, packet->bytes)) &&
        settings->relay(worker, packet))
        return false;
    if (ZF_UNLIKELY(others >> zf_packet_ocl(packet->bytes) & 1 ||
                    zf_packet_is_timed(packet->bytes))) {
        if (zf_packet_is_multicast(packet->bytes) && !zf_packet_is_for_managers(packet->bytes))
            zf_endpoint_take_multicast(worker, packet);
        else
            zf_to_control(worker, packet);
        return false;
    }
    enum zf_drop drop =
        zf_endpoint_screen(settings, worker->ifaces[packet->iface].number, packet->bytes);
    if (ZF_UNLIKELY(drop))
        zf_drop(worker, packet, drop);
    return !drop;
}

/* For a Core 64 request of the endpoint's own that has no tag. `peer` is as in peer_id.h. */
static inline struct zf_header zf_header_towards(const struct zf_endpoint_settings *settings,
                                                 uint32_t peer, unsigned akey, unsigned vc)
{
    bool abroad = zf_peer_is_abroad(peer);

    return (struct zf_header){.dcid = zf_peer_cid(peer),
                              .scid = settings->cid,
                              .gc = abroad,
                              .dsid = abroad ? zf_peer_sid(peer) : 0,
                              .ssid = abroad ? settings->sid : 0,
                              .deadline = settings->deadline,
                              .vc = vc,
                              .akey = akey};
}

/* How an endpoint's packet leaves. With `drop` set, it cannot, and the rest means nothing. */
struct zf_egress {
    enum zf_drop drop;
    uint32_t iface;
    unsigned vc;
    const struct zf_link *link;
};

struct zf_egress zf_direct_route(const struct zf_iface *ifaces, const struct zf_endpoint *endpoint,
                                 const struct zf_endpoint_settings *settings, uint32_t peer);

/*
 * By the SSDT or MSDT, the RIT, and row `vc` of the VCAT. `lot` is as zf_packet_lot() gives, and
 * `allowed` has a bit for each interface that will do.
 */
static inline struct zf_egress zf_endpoint_route_within(const struct zf_iface *ifaces,
                                                        const struct zf_endpoint *endpoint,
                                                        const struct zf_endpoint_settings *settings,
                                                        uint32_t peer, unsigned vc, unsigned lot,
                                                        uint32_t allowed)
{
    uint64_t row =
        zf_routes_spread(zf_endpoint_row(endpoint, peer), settings->cid, zf_peer_cid(peer), lot, 0);
    enum zf_drop drop = row ? ZF_DROP_EGRESS_DOWN : ZF_DROP_NO_ROUTE;

    for (; row; row >>= ZF_ROUTE_BITS) {
        unsigned entry = zf_route_egress((uint16_t)row);
        unsigned vcs = vc < ZF_VCS ? settings->vc_masks[vc][zf_route_vc_action((uint16_t)row)] : 0;
        uint32_t candidates = entry < ZF_ENDPOINT_IFACES_MAX
                                  ? settings->rit[entry] & settings->data_ifaces & allowed
                                  : 0;

        if (ZF_UNLIKELY(!vcs)) {
            drop = ZF_DROP_NO_VC;
            continue;
        }
        for (; candidates; candidates &= candidates - 1) {
            uint32_t iface = endpoint->first_iface + __builtin_ctz(candidates);
            const struct zf_link *link = zf_iface_link(&ifaces[iface]);

            if (ZF_LIKELY(link))
                return (struct zf_egress){ZF_DROP_NONE, iface, zf_vc_choose(vcs, vc), link};
        }
    }
    if (zf_peer_is_direct(peer))
        return zf_direct_route(ifaces, endpoint, settings, peer);
    return (struct zf_egress){.drop = drop};
}

static inline struct zf_egress zf_endpoint_route(const struct zf_iface *ifaces,
                                                 const struct zf_endpoint *endpoint,
                                                 const struct zf_endpoint_settings *settings,
                                                 uint32_t peer, unsigned vc, unsigned lot)
{
    return zf_endpoint_route_within(ifaces, endpoint, settings, peer, vc, lot, UINT32_MAX);
}
