#include "dataplane/wire/frame.h"

enum {
    PROTOCOL_UDP = 17,
    TIME_TO_LIVE = 64,
    DONT_FRAGMENT = 0x4000,
    MORE_FRAGMENTS = 0x2000,
    FRAGMENT_OFFSET = 0x1fff,
};

size_t zf_frame_store_ethernet(uint8_t *out, const struct zf_framing *framing, const uint8_t *to,
                               unsigned ethertype)
{
    size_t size = ZF_ETHERNET_SIZE + (framing->vlan ? ZF_VLAN_SIZE : 0);

    memcpy(out, to, ZF_MAC_SIZE);
    memcpy(out + ZF_MAC_SIZE, framing->mac, ZF_MAC_SIZE);
    if (framing->vlan)
        zf_store_be32(out + 12, (uint32_t)ZF_ETHERTYPE_VLAN << 16 | framing->vlan);
    zf_store_be16(out + size - 2, ethertype);
    return size;
}

static size_t store_ipv4_udp(uint8_t *out, const struct zf_framing *framing,
                             const struct zf_station *to)
{
    memset(out, 0, ZF_IPV4_SIZE + ZF_UDP_SIZE);
    out[0] = 0x40 | ZF_IPV4_SIZE / 4;
    zf_store_be16(out + 6, DONT_FRAGMENT);
    out[8] = TIME_TO_LIVE;
    out[9] = PROTOCOL_UDP;
    zf_store_be32(out + 12, framing->address);
    zf_store_be32(out + 16, to->address);
    zf_store_be16(out + ZF_IPV4_SIZE, framing->udp_port);
    zf_store_be16(out + ZF_IPV4_SIZE + 2, to->udp_port);
    return ZF_IPV4_SIZE + ZF_UDP_SIZE;
}

size_t zf_frame_store_header(uint8_t *out, const struct zf_framing *framing,
                             const struct zf_station *to, const struct zf_link_header *link)
{
    size_t size = zf_frame_store_ethernet(out, framing, to->mac,
                                          framing->udp ? ZF_ETHERTYPE_IPV4 : framing->ethertype);

    if (framing->udp)
        size += store_ipv4_udp(out + size, framing, to);
    zf_link_header_store(out + size, link);
    return size + ZF_LINK_HEADER_SIZE;
}

static struct zf_frame_view open_ipv4(const struct zf_framing *framing, const uint8_t *frame,
                                      size_t at, size_t size)
{
    const uint8_t *ipv4 = frame + at;

    if (size - at < ZF_IPV4_SIZE || ipv4[0] >> 4 != 4 || ipv4[9] != PROTOCOL_UDP ||
        zf_load_be32(ipv4 + 16) != framing->address || zf_load_be16(ipv4 + 6) & FRAGMENT_OFFSET)
        return (struct zf_frame_view){ZF_FRAME_FOREIGN};

    size_t udp = at + (ipv4[0] & 0xf) * 4;
    if (udp < at + ZF_IPV4_SIZE || udp + ZF_UDP_SIZE > size ||
        zf_load_be16(frame + udp + 2) != framing->udp_port)
        return (struct zf_frame_view){ZF_FRAME_FOREIGN};
    if (zf_load_be16(ipv4 + 6) & MORE_FRAGMENTS)
        return (struct zf_frame_view){ZF_FRAME_FRAGMENT};

    size_t length = zf_load_be16(frame + udp + 4);
    if (length < ZF_UDP_SIZE || udp + length > size)
        return (struct zf_frame_view){ZF_FRAME_CUT};
    return (struct zf_frame_view){ZF_FRAME_GENZ, udp + ZF_UDP_SIZE, length - ZF_UDP_SIZE, at};
}

struct zf_frame_view zf_frame_open_layered(const struct zf_framing *framing, const uint8_t *frame,
                                           size_t size)
{
    size_t at = ZF_ETHERNET_SIZE;
    unsigned vlan = 0;

    if (size >= at + ZF_VLAN_SIZE && zf_load_be16(frame + 12) == ZF_ETHERTYPE_VLAN) {
        vlan = zf_load_be16(frame + at) & 0xfff;
        at += ZF_VLAN_SIZE;
    }
    if (size < at || (vlan != framing->vlan && !framing->any_vlan))
        return (struct zf_frame_view){ZF_FRAME_FOREIGN};

    unsigned ethertype = zf_load_be16(frame + at - 2);
    if (!framing->udp && ethertype == framing->ethertype)
        return (struct zf_frame_view){ZF_FRAME_GENZ, at, size - at};
    if (framing->udp && ethertype == ZF_ETHERTYPE_ARP)
        return (struct zf_frame_view){ZF_FRAME_ARP, at, size - at};
    if (framing->udp && ethertype == ZF_ETHERTYPE_IPV4)
        return open_ipv4(framing, frame, at, size);
    return (struct zf_frame_view){ZF_FRAME_FOREIGN};
}
