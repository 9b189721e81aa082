/*
 * The P2P64 OpClass, which is implicit in a point-to-point link. Its opcodes are Gen-Z's and its
 * layouts our own: the common header with no Access Key and no CID for a memory, ZF_OCL_P2P64 where
 * an explicit class would be named, and always a Next Header. Responses are laid out as Core 64's.
 * core64.h says what parsers and builders do.
 */
#pragma once

#include "dataplane/wire/core64.h"

enum zf_p2p_opcode {
    ZF_OP_P2P_WRITE = 0x04,
    ZF_OP_P2P_READ = 0x05,
    ZF_OP_P2P_READ_EXCLUSIVE = 0x06,
    ZF_OP_P2P_READ_SHARED = 0x07,
    ZF_OP_P2P_RELEASE = 0x08,
    ZF_OP_P2P_WRITEBACK = 0x0a,
    ZF_OP_P2P_EXCLUSIVE = 0x0c,
    ZF_OP_P2P_WRITE_POISON = 0x0d,
    ZF_OP_P2P_PERSISTENT_FLUSH = 0x1b,
};

/* From its top, a tag has four bits each of the responder, its bank and the sequence number. */
enum {
    ZF_P2P_RESPONDERS = 16,
    ZF_P2P_BANKS = 16,
};

static inline bool zf_packet_is_p2p(const uint8_t *packet)
{
    return zf_packet_ocl(packet) == ZF_OCL_P2P64;
}

/* The memory that a packet is for or from. */
static inline unsigned zf_p2p_responder(unsigned tag)
{
    return tag >> 8;
}

static inline unsigned zf_p2p_bank(unsigned tag)
{
    return tag >> 4 & 0xf;
}

static inline struct zf_header zf_p2p_header(unsigned opcode, unsigned responder, unsigned bank,
                                             uint32_t number)
{
    return (struct zf_header){
        .ocl = ZF_OCL_P2P64, .opcode = opcode, .tag = responder << 8 | bank << 4 | (number & 0xf)};
}

/* A request's address is an offset in its bank. A Write and a Writeback have a payload. */
bool zf_p2p_parse_request(const uint8_t *packet, size_t size, struct zf_request *request);
size_t zf_p2p_build_request(uint8_t *out, const struct zf_request *request);
