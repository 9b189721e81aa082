/*
 * The generator's frames. A flow is a numbered series of Core 64 Writes between two components.
 * Each packet has its sequence number in the address, the flow's signature in the R-Key, and one of
 * a few seeded payloads, so a checker needs only the flow to know what every byte should be.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Frame sizes count the four bytes of FCS, as RFC 2544 does. */
enum {
    ZF_FCS_SIZE = 4,
    ZF_FLOW_FRAME_MIN = 64,
    ZF_FLOW_SINGLE_MAX = 308, /* a 256-byte payload; a larger frame is a bundle of small packets */
    ZF_FLOW_FRAME_MAX = 1518,
};

/* Offsets in a frame, then in a packet. */
enum {
    ZF_FLOW_PACKETS_AT = 20,
    ZF_FLOW_SIGNATURE_AT = 12,
    ZF_FLOW_SEQUENCE_AT = 16,
    ZF_FLOW_PAYLOAD_AT = 24,
};

enum {
    ZF_FLOW_TEMPLATES = 16,
    ZF_FLOW_PACKET_MAX = ZF_FLOW_SINGLE_MAX - ZF_FCS_SIZE - ZF_FLOW_PACKETS_AT,
};

struct zf_flow_config {
    unsigned frame_size; /* from ZF_FLOW_FRAME_MIN to ZF_FLOW_FRAME_MAX */
    uint64_t seed;       /* a checker takes packets made with another for foreign ones */
    uint16_t scid, dcid;
    uint16_t deadline; /* 0 for none, else more than `hops` */
    uint16_t hops;     /* switches on the way, each of which lowers the deadline */
    uint16_t ethertype;
    uint8_t source_mac[6];
    uint8_t destination_mac[6];
};

/* All members are for reading. */
struct zf_flow {
    struct zf_flow_config config;
    unsigned packet_size;
    unsigned packets_per_frame;
    uint32_t signature;
    uint8_t frame_header[ZF_FLOW_PACKETS_AT];
    uint8_t templates[ZF_FLOW_TEMPLATES][ZF_FLOW_PACKET_MAX];
};

void zf_flow_init(struct zf_flow *flow, const struct zf_flow_config *config);

/* Packet number `sequence` as it is sent, but for its address and ECRC. */
static inline const uint8_t *zf_flow_template(const struct zf_flow *flow, uint64_t sequence)
{
    return flow->templates[sequence % ZF_FLOW_TEMPLATES];
}

/* Writes the frame whose packets count up from `sequence`. Returns its length, without FCS. */
size_t zf_flow_write_frame(const struct zf_flow *flow, uint64_t sequence, uint8_t *frame);
