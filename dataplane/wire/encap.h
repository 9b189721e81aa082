/*
 * Encapsulated requests and responses of the Advanced 2 OpClass. The opcodes are Gen-Z's, and the
 * layout is our own: the body is whole packets, back to back, each with its CRCs. They have neither
 * subnet IDs nor a Next Header, since those of the packet around them apply.
 */
#pragma once

#include "dataplane/wire/core64.h"

enum {
    ZF_ENCAP_PACKETS_MAX = 8,
    /* What is left of a packet beside subnet IDs and a Next Header. */
    ZF_ENCAP_BODY_MAX = ZF_PACKET_MAX - 16 - ZF_NEXT_HEADER_SIZE - 4,
};

struct zf_encap {
    unsigned count;
    const uint8_t *packets[ZF_ENCAP_PACKETS_MAX];
};

/*
 * Finds the packets within one of `size` bytes. False unless there are 1 to ZF_ENCAP_PACKETS_MAX,
 * they fill the body, and their CRCs are right. Even then, the first `count` are sound.
 */
bool zf_encap_open(const uint8_t *packet, size_t size, struct zf_encap *encap);

/* The same, given the body alone. */
bool zf_encap_split(const uint8_t *bytes, ptrdiff_t size, struct zf_encap *encap);

/* Whether it is an encapsulated request that starts with a Read. It checks nothing else. */
static inline bool zf_encap_has_reads(const uint8_t *packet, size_t size)
{
    size_t at = zf_body_offset(zf_packet_gc(packet));

    return zf_packet_ocl(packet) == ZF_OCL_ADV2 && size >= at + ZF_PACKET_MIN &&
           zf_packet_opcode(packet + at) == ZF_OP_READ;
}

/* The header of packet number `index` within one that has `outer`. */
static inline struct zf_header zf_encap_header(const struct zf_header *outer, unsigned index,
                                               unsigned opcode)
{
    return (struct zf_header){.dcid = outer->dcid,
                              .scid = outer->scid,
                              .akey = outer->akey,
                              .tag = index,
                              .ocl = ZF_OCL_CORE64,
                              .opcode = opcode};
}
