/*
 * The generator's frames: a numbered series of Core 64 Writes. Each packet has a stamp in its
 * address, the series' signature in the R-Key, and one of a few seeded payloads, so a checker can
 * tell what every byte should be. The stamp is the sequence number and the pair of component IDs.
 *
 * A CRC is linear, so no packet is sealed: its ECRC is its template's, moved by the CRC of the
 * difference, which comes from tables.
 */
#pragma once

#include "dataplane/traffic/mix.h"
#include "dataplane/wire/frame.h"

/* For untagged raw Ethernet. */
enum {
    ZF_FLOW_FRAME_MIN = 64,
    ZF_FLOW_SINGLE_MAX = 308, /* a 256-byte payload; a larger frame is a bundle of small packets */
    ZF_FLOW_FRAME_MAX = 1518,
    ZF_FLOW_PACKETS_AT = ZF_ETHERNET_SIZE + ZF_LINK_HEADER_SIZE,
};

/* Offsets in a packet. */
enum {
    ZF_FLOW_SIGNATURE_AT = 12,
    ZF_FLOW_STAMP_AT = 16,
    ZF_FLOW_PAYLOAD_AT = 24,
};

enum {
    ZF_FLOW_TEMPLATES = 16,
    ZF_FLOW_SEQUENCE_BYTES = 6, /* the low end of a stamp; the rest is the pair's number */
    ZF_FLOW_SEQUENCE_BITS = 8 * ZF_FLOW_SEQUENCE_BYTES,
    ZF_FLOW_PACKET_MAX = ZF_FLOW_SINGLE_MAX - ZF_FCS_SIZE - ZF_FLOW_PACKETS_AT,
};

struct zf_flow_config {
    struct zf_mix mix;  /* each size from zf_flow_frame_min() to a frame of ZF_MTU_MAX */
    uint64_t seed;      /* chooses the payloads, and the order of sizes and of pairs */
    uint32_t signature; /* a checker takes packets with another for foreign ones */
    uint16_t scid, dcid;
    uint16_t more_scids, more_dcids; /* how many IDs after the first are used too */
    uint16_t deadline;               /* 0 for none, else more than `hops` */
    uint16_t hops;                   /* switches on the way, each of which lowers the deadline */
    bool any_hops;                   /* any number will do, or none */
    bool spread_udp;                 /* each pair has a source port of its own */
    uint8_t akey;
    struct zf_framing framing; /* the sender's */
    struct zf_station to;
};

/* The frames of one size. A packet's tag is its shape's number and its template's. */
struct zf_flow_shape {
    uint16_t length; /* without FCS */
    uint16_t packet_size;
    uint16_t packets;
    uint8_t header[ZF_FRAME_HEADER_MAX];
    uint8_t templates[ZF_FLOW_TEMPLATES][ZF_FLOW_PACKET_MAX]; /* sealed, with a stamp of 0 */
    /* The bits of a packet's last word that flip with a byte of the sequence, or with a pair. */
    uint32_t sequence_flips[ZF_FLOW_SEQUENCE_BYTES][256];
    uint32_t pair_flips[ZF_CID_COUNT];
};

/* All members are for reading. */
struct zf_flow {
    struct zf_flow_config config;
    unsigned header_size;
    unsigned pairs;
    unsigned cycle;
    uint8_t shape_order[ZF_MIX_FRAMES]; /* `cycle` of them */
    uint64_t id_flips[ZF_CID_COUNT];    /* by pair, in a packet's first eight bytes */
    struct zf_flow_shape shapes[ZF_MIX_PARTS];
};

/* How far a flow has got. Zeroed memory is its start. */
struct zf_flow_cursor {
    uint64_t sequence; /* of the next packet */
    uint64_t frames;
    uint64_t bytes; /* with each frame's FCS */
    unsigned place; /* in `shape_order` */
};

/* The least frame size that holds the headers of `framing` and a packet. */
unsigned zf_flow_frame_min(const struct zf_framing *framing);

/* How many packets a frame holds, on average. */
double zf_flow_packets_per_frame(const struct zf_framing *framing, const struct zf_mix *mix);

void zf_flow_init(struct zf_flow *flow, const struct zf_flow_config *config);

/* Writes the next frame, and returns its length without FCS. */
size_t zf_flow_write_frame(const struct zf_flow *flow, struct zf_flow_cursor *cursor,
                           uint8_t *frame);

/* Moves on as if `frames` had been written. */
void zf_flow_skip(const struct zf_flow *flow, struct zf_flow_cursor *cursor, unsigned frames);

/* How the last word of a packet differs from its template's. */
static inline uint32_t zf_flow_ecrc_flips(const struct zf_flow_shape *shape, unsigned pair,
                                          uint64_t sequence)
{
    uint32_t flips = shape->pair_flips[pair];

    for (unsigned byte = 0; byte < ZF_FLOW_SEQUENCE_BYTES; byte++)
        flips ^= shape->sequence_flips[byte][sequence >> 8 * byte & 0xff];
    return flips;
}
