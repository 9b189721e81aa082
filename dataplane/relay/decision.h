/*
 * What a switch does with one packet. The decision reads published tables and changes nothing,
 * so it can also answer what-if questions.
 */
#pragma once

#include "dataplane/engine/stage.h"
#include "dataplane/relay/switch.h"
#include "dataplane/wire/crc.h"

#define ZF_CONTROL_OCLS (1U << ZF_OCL_CONTROL | 1U << ZF_OCL_DR)

/* One interface of a switch, compiled. */
struct zf_relay_table {
    /* Bit N: OpClass N may be relayed from here, and needs no more than the usual checks. */
    uint32_t plain_ocls;
    uint32_t egress_ocls; /* bit N: OpClass N may leave by here */
    uint32_t first_iface; /* of the switch */
    uint32_t iface_count;
    /* The bits of a packet's first two words that the guard looks at, and what they must be. */
    uint64_t source_bits;
    uint64_t source;
    struct zf_switch_iface settings; /* its `lprt` is never NULL */
};

enum zf_relay_action {
    ZF_RELAY_DROP,
    ZF_RELAY_FORWARD,
    ZF_RELAY_TO_SWITCH, /* a control packet for the switch itself */
    ZF_RELAY_REPLICATE, /* a multicast packet: see replicate.h */
};

struct zf_verdict {
    enum zf_relay_action action;
    enum zf_drop drop;
    uint32_t egress; /* the engine's interface ID */
    unsigned vc;
    const struct zf_link *link;
};

/* For a packet that is not plain: control, filtered, or addressed to the switch or a subnet. */
struct zf_verdict zf_relay_decide_special(const struct zf_iface *ifaces,
                                          const struct zf_relay_table *ingress,
                                          const uint8_t *packet, size_t size);

static inline struct zf_verdict zf_verdict_drop(enum zf_drop reason)
{
    return (struct zf_verdict){.action = ZF_RELAY_DROP, .drop = reason};
}

ZF_ALWAYS_INLINE struct zf_verdict zf_relay_try_route(const struct zf_iface *ifaces,
                                                      const struct zf_relay_table *ingress,
                                                      const uint8_t *packet, uint16_t route)
{
    if (ZF_UNLIKELY(zf_route_egress(route) >= ingress->iface_count))
        return zf_verdict_drop(ZF_DROP_EGRESS_DOWN);

    uint32_t id = ingress->first_iface + zf_route_egress(route);
    const struct zf_relay_table *egress = zf_iface_table(&ifaces[id]);
    const struct zf_link *link = zf_iface_link(&ifaces[id]);
    if (ZF_UNLIKELY(!link || !(egress->egress_ocls >> zf_packet_ocl(packet) & 1)))
        return zf_verdict_drop(link && egress->settings.up ? ZF_DROP_OPCLASS_FILTERED
                                                           : ZF_DROP_EGRESS_DOWN);
    if (ZF_UNLIKELY(!(egress->settings.egress_akeys >> zf_packet_akey(packet) & 1)))
        return zf_verdict_drop(ZF_DROP_BAD_AKEY);

    unsigned vc = zf_packet_vc(packet);
    unsigned vcs = vc < ZF_VCS ? ingress->settings.vc_masks[vc][zf_route_vc_action(route)] : 0;
    if (ZF_UNLIKELY(!vcs))
        return zf_verdict_drop(ZF_DROP_NO_VC);
    return (struct zf_verdict){ZF_RELAY_FORWARD, ZF_DROP_NONE, id, zf_vc_choose(vcs, vc), link};
}

/* The checks that every relayed packet meets, directed or not. */
ZF_ALWAYS_INLINE enum zf_drop zf_relay_admit(const struct zf_relay_table *ingress,
                                             const uint8_t *packet)
{
    if (ZF_UNLIKELY(!(ingress->settings.ingress_akeys >> zf_packet_akey(packet) & 1)))
        return ZF_DROP_BAD_AKEY;
    if (ZF_UNLIKELY(zf_packet_deadline(packet) == 1))
        return ZF_DROP_DEADLINE_EXPIRED;
    return ZF_DROP_NONE;
}

/* The routes for the packet, in the order in which they are tried. */
ZF_ALWAYS_INLINE uint64_t zf_relay_row(const struct zf_routes *lprt, unsigned own_cid,
                                       const uint8_t *packet)
{
    unsigned dcid = zf_packet_dcid(packet);

    return zf_routes_spread(zf_routes_row(lprt, dcid), zf_packet_scid(packet), dcid,
                            zf_packet_lot(packet), own_cid);
}

/* The same for a packet to another subnet. `mprt` may be NULL. */
ZF_ALWAYS_INLINE uint64_t zf_relay_subnet_row(const struct zf_mprt *mprt, unsigned own_cid,
                                              const uint8_t *packet)
{
    uint64_t row =
        mprt ? atomic_load_explicit(&mprt->rows[zf_packet_dsid(packet)], memory_order_relaxed) : 0;

    return zf_routes_spread(row, zf_packet_scid(packet), zf_packet_dcid(packet),
                            zf_packet_lot(packet), own_cid);
}

/* shortcut.h relies on this reading no field of the packet but those in its key. */
ZF_ALWAYS_INLINE struct zf_verdict zf_relay_by_row(const struct zf_iface *ifaces,
                                                   const struct zf_relay_table *ingress,
                                                   const uint8_t *packet, uint64_t row)
{
    enum zf_drop refusal = zf_relay_admit(ingress, packet);

    if (ZF_UNLIKELY(refusal || !row))
        return zf_verdict_drop(refusal ? refusal : ZF_DROP_NO_ROUTE);
    for (;;) {
        struct zf_verdict verdict = zf_relay_try_route(ifaces, ingress, packet, (uint16_t)row);

        row >>= ZF_ROUTE_BITS;
        if (ZF_LIKELY(verdict.action == ZF_RELAY_FORWARD) || !row)
            return verdict;
    }
}

ZF_ALWAYS_INLINE struct zf_verdict zf_relay_by_lprt(const struct zf_iface *ifaces,
                                                    const struct zf_relay_table *ingress,
                                                    const uint8_t *packet)
{
    uint64_t row = zf_relay_row(ingress->settings.lprt, ingress->settings.cid, packet);

    return zf_relay_by_row(ifaces, ingress, packet, row);
}

ZF_ALWAYS_INLINE bool zf_relay_is_plain(const struct zf_relay_table *ingress, const uint8_t *packet)
{
    return (ingress->plain_ocls >> zf_packet_ocl(packet) & 1) && !zf_packet_gc(packet) &&
           zf_packet_dcid(packet) != ingress->settings.cid;
}

ZF_ALWAYS_INLINE enum zf_drop zf_relay_guard(const struct zf_relay_table *ingress,
                                             const uint8_t *packet, size_t size)
{
    return ingress->source_bits ? zf_guard_screen(&ingress->settings, packet, size) : ZF_DROP_NONE;
}

ZF_ALWAYS_INLINE struct zf_verdict zf_relay_decide(const struct zf_iface *ifaces, uint32_t iface,
                                                   const uint8_t *packet, size_t size)
{
    const struct zf_relay_table *ingress = zf_iface_table(&ifaces[iface]);
    enum zf_drop refusal = zf_relay_guard(ingress, packet, size);

    if (ZF_UNLIKELY(refusal))
        return zf_verdict_drop(refusal);
    if (ZF_UNLIKELY(!zf_relay_is_plain(ingress, packet)))
        return zf_relay_decide_special(ifaces, ingress, packet, size);
    return zf_relay_by_lprt(ifaces, ingress, packet);
}

/* What a switch changes in a packet that it forwards. */
ZF_ALWAYS_INLINE void zf_relay_rewrite(uint8_t *packet, size_t size,
                                       const struct zf_verdict *verdict)
{
    unsigned deadline = zf_packet_deadline(packet);

    zf_packet_relay_update(packet, size, verdict->vc, deadline - (deadline != 0),
                           zf_packet_ecn(packet));
}
