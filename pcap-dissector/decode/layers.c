#include "pcap-dissector/decode/layers.h"

#include <netinet/in.h>

#include "dataplane/wire/envelope.h"

enum {
    ETHERTYPE_IPV6 = 0x86dd,
    ETHERTYPE_QINQ = 0x88a8,
    ETHERTYPE_OLD_QINQ = 0x9100,
    IPV6_SIZE = 40,
    IPV6_EXTENSION_UNIT = 8,
    BARE_IP = 0xff,
};

static const struct link_layer {
    uint16_t type;
    uint8_t size;
    uint8_t ethertype_offset; /* or BARE_IP */
} link_layers[] = {
    {ZF_LINKTYPE_ETHERNET, ZF_ETHERNET_SIZE, 12},
    {ZF_LINKTYPE_SLL, 16, 14},
    {ZF_LINKTYPE_SLL2, 20, 0},
    {ZF_LINKTYPE_RAW, 0, BARE_IP},
    {ZF_LINKTYPE_IPV4, 0, BARE_IP},
    {ZF_LINKTYPE_IPV6, 0, BARE_IP},
    {ZF_LINKTYPE_NULL, 4, BARE_IP},
    {ZF_LINKTYPE_LOOP, 4, BARE_IP},
};

static const struct link_layer *link_layer_of(unsigned link_type)
{
    for (size_t i = 0; i < ZF_COUNT(link_layers); i++)
        if (link_layers[i].type == link_type)
            return &link_layers[i];
    return NULL;
}

bool zf_link_type_known(unsigned link_type)
{
    return link_layer_of(link_type) != NULL;
}

static bool skip(struct zf_span *span, size_t count)
{
    if (span->size < count)
        return false;
    zf_span_skip(span, count);
    return true;
}

/* Leaves out the frame's padding. A sender that offloads segmentation states a length of 0. */
static void end_at(struct zf_span *span, size_t length)
{
    if (length)
        span->size = ZF_MIN(span->size, length);
}

/* Real PTP has the same addresses, and so have the envelopes of other channels. */
static bool has_envelope(const uint8_t *at, size_t size, unsigned channel)
{
    return zf_is_envelope(at, size) && zf_load_be16(at + ZF_ENVELOPE_CHANNEL_AT) == channel;
}

static bool is_our_datagram(const struct zf_carriers *carriers, const struct zf_span *span)
{
    unsigned to = zf_load_be16(span->at + 2);

    return zf_load_be16(span->at) == carriers->udp_port || to == carriers->udp_port ||
           (to == ZF_PTP_EVENT_PORT &&
            has_envelope(span->at + ZF_UDP_SIZE, span->size - ZF_UDP_SIZE, carriers->udp_port));
}

/* Of a datagram that was split, the first fragment then looks like one that was captured short. */
static bool unwrap_udp(const struct zf_carriers *carriers, struct zf_span *span, bool fragment)
{
    if (span->size < ZF_UDP_SIZE || !is_our_datagram(carriers, span))
        return false;

    size_t length = zf_load_be16(span->at + 4);
    end_at(span, length);
    if (length && (fragment || length < span->length))
        span->length = length;
    return skip(span, ZF_UDP_SIZE);
}

static bool unwrap_ipv4(const struct zf_carriers *carriers, struct zf_span *span)
{
    const uint8_t *header = span->at;

    if (span->size < ZF_IPV4_SIZE || header[9] != IPPROTO_UDP || zf_load_be16(header + 6) & 0x1fff)
        return false;

    size_t size = (size_t)(header[0] & 0xf) * 4;
    end_at(span, zf_load_be16(header + 2));
    return size >= ZF_IPV4_SIZE && skip(span, size) && unwrap_udp(carriers, span, header[6] & 0x20);
}

static bool unwrap_ipv6(const struct zf_carriers *carriers, struct zf_span *span)
{
    const uint8_t *header = span->at;
    bool fragment = false;

    if (!skip(span, IPV6_SIZE))
        return false;
    end_at(span, zf_load_be16(header + 4));
    for (unsigned next = header[6]; next != IPPROTO_UDP; next = header[0]) {
        header = span->at;
        if (!skip(span, IPV6_EXTENSION_UNIT))
            return false;
        if (next == IPPROTO_FRAGMENT && zf_load_be16(header + 2) >> 3 == 0)
            fragment = true;
        else if ((next != IPPROTO_HOPOPTS && next != IPPROTO_ROUTING && next != IPPROTO_DSTOPTS) ||
                 !skip(span, (size_t)header[1] * IPV6_EXTENSION_UNIT))
            return false;
    }
    return unwrap_udp(carriers, span, fragment);
}

static bool unwrap_ip(const struct zf_carriers *carriers, struct zf_span *span)
{
    unsigned version = span->size ? span->at[0] >> 4 : 0;

    return version == 4 ? unwrap_ipv4(carriers, span) : version == 6 && unwrap_ipv6(carriers, span);
}

bool zf_layers_unwrap(const struct zf_carriers *carriers, unsigned link_type, struct zf_span *frame)
{
    const struct link_layer *layer = link_layer_of(link_type);
    const uint8_t *header = frame->at;

    if (!layer || !skip(frame, layer->size))
        return false;
    if (layer->ethertype_offset == BARE_IP)
        return unwrap_ip(carriers, frame);

    unsigned type = zf_load_be16(header + layer->ethertype_offset);
    while (type == ZF_ETHERTYPE_VLAN || type == ETHERTYPE_QINQ || type == ETHERTYPE_OLD_QINQ) {
        if (!skip(frame, ZF_VLAN_SIZE))
            return false;
        type = zf_load_be16(frame->at - 2);
    }
    return type == carriers->ethertype ||
           (type == ZF_PTP_ETHERTYPE &&
            has_envelope(frame->at, frame->size, carriers->ethertype)) ||
           ((type == ZF_ETHERTYPE_IPV4 || type == ETHERTYPE_IPV6) && unwrap_ip(carriers, frame));
}
