/* Our own header that carries Gen-Z packets in an Ethernet frame or a UDP datagram. */
#pragma once

#include "dataplane/wire/header.h"

#define ZF_ETHERTYPE 0x88B5
#define ZF_UDP_PORT 28789
#define ZF_LINK_HEADER_SIZE 6
#define ZF_LINK_VERSION 1
#define ZF_FRAME_MIN 60
#define ZF_BUNDLE_MAX 255

enum zf_link_header_kind {
    ZF_LINK_PACKETS = 0,
    ZF_LINK_MESSAGE = 1,
    ZF_LINK_SEALED = 2, /* see seal.h */
};

struct zf_link_header {
    uint8_t version, kind;
    uint8_t count;      /* of the packets that follow, back to back */
    uint16_t link_id;   /* 0 is the port's one external component */
    uint16_t fabric_id; /* 0 matches any fabric */
};

static inline struct zf_link_header zf_link_header_load(const uint8_t *at)
{
    return (struct zf_link_header){
        .version = at[0] >> 4,
        .kind = at[0] & 0xf,
        .count = at[1],
        .link_id = at[2] << 8 | at[3],
        .fabric_id = at[4] << 8 | at[5],
    };
}

static inline void zf_link_header_store(uint8_t *at, const struct zf_link_header *header)
{
    uint32_t ids = htobe32((uint32_t)header->link_id << 16 | header->fabric_id);

    at[0] = header->version << 4 | (header->kind & 0xf);
    at[1] = header->count;
    memcpy(at + 2, &ids, sizeof(ids));
}

/* The size of the packet at `at`, or 0 if its length is illegal or exceeds `remaining` bytes. */
static inline size_t zf_bundle_next(const uint8_t *at, size_t remaining)
{
    if (ZF_UNLIKELY(remaining < ZF_PACKET_MIN))
        return 0;

    size_t size = zf_packet_size(at);
    return size >= ZF_PACKET_MIN && size <= ZF_PACKET_MAX && size <= remaining ? size : 0;
}
