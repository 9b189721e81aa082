/* What carries the link header: Ethernet, with or without a VLAN tag, and perhaps IPv4 and UDP. */
#pragma once

#include "dataplane/wire/link.h"

enum {
    ZF_MAC_SIZE = 6,
    ZF_ETHERNET_SIZE = 14,
    ZF_VLAN_SIZE = 4,
    ZF_IPV4_SIZE = 20,
    ZF_UDP_SIZE = 8,
    ZF_FRAME_HEADER_MAX =
        ZF_ETHERNET_SIZE + ZF_VLAN_SIZE + ZF_IPV4_SIZE + ZF_UDP_SIZE + ZF_LINK_HEADER_SIZE,

    ZF_ETHERTYPE_IPV4 = 0x0800,
    ZF_ETHERTYPE_ARP = 0x0806,
    ZF_ETHERTYPE_VLAN = 0x8100,

    /* The least MTU that a port or a path may have. The largest packet fits with room to spare. */
    ZF_MTU_MIN = 576,
    ZF_MTU_MAX = 9216, /* that is used, whatever the device could do */
};

/* One port's way of framing. Numbers are in host byte order. */
struct zf_framing {
    uint8_t mac[ZF_MAC_SIZE];
    uint16_t ethertype; /* for raw Ethernet */
    uint16_t vlan;      /* 0: untagged */
    bool any_vlan;      /* frames are accepted whatever their tag, and with none */
    bool udp;
    uint16_t udp_port;
    uint32_t address;
};

/* Where a frame comes from or goes to. Only UDP uses the address and the port. */
struct zf_station {
    uint8_t mac[ZF_MAC_SIZE];
    uint16_t udp_port;
    uint32_t address;
};

static inline unsigned zf_load_be16(const uint8_t *at)
{
    uint16_t value;

    memcpy(&value, at, sizeof(value));
    return be16toh(value);
}

static inline uint32_t zf_load_be32(const uint8_t *at)
{
    return __builtin_bswap32(zf_load32(at));
}

static inline void zf_store_be16(uint8_t *at, unsigned value)
{
    uint16_t swapped = htobe16((uint16_t)value);

    memcpy(at, &swapped, sizeof(swapped));
}

static inline void zf_store_be32(uint8_t *at, uint32_t value)
{
    zf_store32(at, __builtin_bswap32(value));
}

/* Writes the Ethernet header and any tag, and returns their size. */
size_t zf_frame_store_ethernet(uint8_t *out, const struct zf_framing *framing, const uint8_t *to,
                               unsigned ethertype);

/* Writes all that precedes the first packet, and returns its size. For UDP, finish it below. */
size_t zf_frame_store_header(uint8_t *out, const struct zf_framing *framing,
                             const struct zf_station *to, const struct zf_link_header *link);

/* The part of an MTU that is left after the link header. */
static inline unsigned zf_frame_capacity(const struct zf_framing *framing, unsigned mtu)
{
    return mtu - ZF_LINK_HEADER_SIZE - (framing->udp ? ZF_IPV4_SIZE + ZF_UDP_SIZE : 0);
}

/* The IPv4 header of a UDP frame, given where its link header ends. */
static inline uint8_t *zf_frame_ipv4(uint8_t *header_end)
{
    return header_end - ZF_LINK_HEADER_SIZE - ZF_UDP_SIZE - ZF_IPV4_SIZE;
}

/*
 * Sets the lengths and the IPv4 checksum, for `size` bytes after the link header. The UDP checksum
 * stays 0, meaning none: each packet has its ECRC.
 */
static inline void zf_frame_finish_udp(uint8_t *ipv4, size_t size)
{
    uint32_t sum = 0;

    zf_store_be16(ipv4 + 2, ZF_IPV4_SIZE + ZF_UDP_SIZE + ZF_LINK_HEADER_SIZE + size);
    zf_store_be16(ipv4 + ZF_IPV4_SIZE + 4, ZF_UDP_SIZE + ZF_LINK_HEADER_SIZE + size);
    for (size_t at = 0; at < ZF_IPV4_SIZE; at += 2)
        sum += at == 10 ? 0 : zf_load_be16(ipv4 + at);
    sum = (sum & 0xffff) + (sum >> 16);
    zf_store_be16(ipv4 + 10, ~(sum + (sum >> 16)));
}

enum zf_frame_kind {
    ZF_FRAME_FOREIGN, /* not Gen-Z, or not for this port */
    ZF_FRAME_GENZ,
    ZF_FRAME_ARP,      /* on a UDP port */
    ZF_FRAME_FRAGMENT, /* the first of one of our datagrams, which a router has split */
    ZF_FRAME_CUT,      /* one of our datagrams, shorter than its headers say */
};

struct zf_frame_view {
    enum zf_frame_kind kind;
    uint16_t offset; /* of the link header, or of the ARP packet */
    uint16_t size;   /* from there on */
    uint16_t ipv4;   /* the offset of that header; 0 for raw Ethernet */
};

/* The part of zf_frame_open() that an untagged raw frame never reaches. */
struct zf_frame_view zf_frame_open_layered(const struct zf_framing *framing, const uint8_t *frame,
                                           size_t size);

static inline struct zf_frame_view zf_frame_open(const struct zf_framing *framing,
                                                 const uint8_t *frame, size_t size)
{
    if (ZF_LIKELY(size >= ZF_ETHERNET_SIZE && zf_load_be16(frame + 12) == framing->ethertype &&
                  !framing->udp && !framing->vlan))
        return (struct zf_frame_view){ZF_FRAME_GENZ, ZF_ETHERNET_SIZE, size - ZF_ETHERNET_SIZE, 0};
    return zf_frame_open_layered(framing, frame, size);
}

/* The sender of a frame that was opened. */
static inline struct zf_station zf_frame_source(const uint8_t *frame, struct zf_frame_view view)
{
    struct zf_station source = {0};

    memcpy(source.mac, frame + ZF_MAC_SIZE, ZF_MAC_SIZE);
    if (view.ipv4) {
        source.address = zf_load_be32(frame + view.ipv4 + 12);
        source.udp_port = zf_load_be16(frame + view.offset - ZF_UDP_SIZE);
    }
    return source;
}
