/*
 * The header that starts every Gen-Z 1.1 packet with an explicit OpClass. Packets may lie at any
 * address, and whatever takes a packet may read its first ZF_PACKET_MIN bytes.
 */
#pragma once

#include "base/macros.h"
#include "dataplane/wire/codes.h"

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define ZF_PACKET_MIN 16
#define ZF_PACKET_MAX 504
#define ZF_PAYLOAD_MAX 256
#define ZF_CID_COUNT 4096
#define ZF_TAG_COUNT 4096
#define ZF_VC_COUNT 32
#define ZF_AKEY_COUNT 64
#define ZF_DEADLINE_MAX 1023
#define ZF_NEXT_HEADER_SIZE 16
#define ZF_RKEY_DEFAULT 0
#define ZF_RKEY_NO_ACCESS 0xffffa15e

/* The offset of the third word, which ends in twelve bits that depend on the opcode. */
#define ZF_FLAGS_OFFSET 8

/* Where the first word has the DCID and the length. */
#define ZF_DCID_BITS 0x70f1fU
#define ZF_LENGTH_BITS 0xf0e0U

struct zf_header {
    uint16_t dcid, scid, tag, deadline;
    uint16_t dsid, ssid; /* 0 unless `gc` */
    uint8_t vc, ocl, opcode, akey;
    bool ecn, gc;
};

static inline uint32_t zf_load32(const uint8_t *at)
{
    uint32_t value;

    memcpy(&value, at, sizeof(value));
    return le32toh(value);
}

static inline uint64_t zf_load64(const uint8_t *at)
{
    uint64_t value;

    memcpy(&value, at, sizeof(value));
    return le64toh(value);
}

static inline void zf_store32(uint8_t *at, uint32_t value)
{
    value = htole32(value);
    memcpy(at, &value, sizeof(value));
}

static inline void zf_store64(uint8_t *at, uint64_t value)
{
    value = htole64(value);
    memcpy(at, &value, sizeof(value));
}

static inline uint32_t zf_packet_flags(const uint8_t *packet)
{
    return zf_load32(packet + ZF_FLAGS_OFFSET);
}

/* In the Multicast OpClass this is the group's ID. PEXT would do, but early Zens microcode it. */
static inline unsigned zf_packet_dcid(const uint8_t *packet)
{
    uint32_t word = zf_load32(packet);

    return (word & 0x1f) | (word >> 3 & 0x1e0) | (word >> 7 & 0xe00);
}

/* The `len` field in bytes, unchecked: 0 to 508. Reads only the first word. */
static inline size_t zf_packet_size(const uint8_t *packet)
{
    uint32_t word = zf_load32(packet);

    return (word >> 3 & 0x1c) | (word >> 7 & 0x1e0);
}

static inline unsigned zf_packet_vc(const uint8_t *packet)
{
    return zf_load32(packet) >> 19 & 0x1f;
}

static inline unsigned zf_packet_opcode(const uint8_t *packet)
{
    return (packet[3] & 3U) | (packet[4] & 7U) << 2;
}

static inline bool zf_packet_is_request(const uint8_t *packet)
{
    return packet[4] & 7; /* opcodes from 4 up */
}

static inline unsigned zf_packet_ocl(const uint8_t *packet)
{
    return packet[4] >> 3;
}

/* In the Control OpClass, or in OpClass DR, which repeats it. */
static inline bool zf_packet_is_control(const uint8_t *packet)
{
    return zf_packet_ocl(packet) == ZF_OCL_CONTROL || zf_packet_ocl(packet) == ZF_OCL_DR;
}

/* A PTREQ or a PTRSP, which is for the component at the other end of the link, and no other. */
static inline bool zf_packet_is_timed(const uint8_t *packet)
{
    return zf_packet_ocl(packet) == ZF_OCL_ADV2 &&
           (zf_packet_opcode(packet) == ZF_OP_PTREQ || zf_packet_opcode(packet) == ZF_OP_PTRSP);
}

static inline unsigned zf_packet_tag(const uint8_t *packet)
{
    return zf_load32(packet + 4) >> 8 & 0xfff;
}

static inline unsigned zf_packet_scid(const uint8_t *packet)
{
    return zf_load32(packet + 4) >> 20;
}

static inline unsigned zf_packet_akey(const uint8_t *packet)
{
    return zf_packet_flags(packet) & 0x3f;
}

static inline unsigned zf_packet_deadline(const uint8_t *packet)
{
    return zf_packet_flags(packet) >> 6 & 0x3ff;
}

static inline bool zf_packet_ecn(const uint8_t *packet)
{
    return zf_packet_flags(packet) >> 16 & 1;
}

static inline bool zf_packet_gc(const uint8_t *packet)
{
    return zf_packet_flags(packet) >> 17 & 1;
}

static inline bool zf_packet_nh(const uint8_t *packet)
{
    return zf_packet_flags(packet) >> 18 & 1;
}

/* 0 in a packet without subnet IDs. */
static inline unsigned zf_packet_dsid(const uint8_t *packet)
{
    return zf_packet_gc(packet) ? zf_load32(packet + 12) & 0xffff : 0;
}

static inline unsigned zf_packet_ssid(const uint8_t *packet)
{
    return zf_packet_gc(packet) ? zf_load32(packet + 12) >> 16 : 0;
}

static inline void zf_header_parse(const uint8_t *packet, struct zf_header *header)
{
    *header = (struct zf_header){
        .dcid = zf_packet_dcid(packet),
        .scid = zf_packet_scid(packet),
        .tag = zf_packet_tag(packet),
        .deadline = zf_packet_deadline(packet),
        .dsid = zf_packet_dsid(packet),
        .ssid = zf_packet_ssid(packet),
        .vc = zf_packet_vc(packet),
        .ocl = zf_packet_ocl(packet),
        .opcode = zf_packet_opcode(packet),
        .akey = zf_packet_akey(packet),
        .ecn = zf_packet_ecn(packet),
        .gc = zf_packet_gc(packet),
    };
}

/* The header of the answer to `request`: an acknowledgement on VC 0 with no deadline. */
static inline struct zf_header zf_header_reply(const struct zf_header *request)
{
    return (struct zf_header){
        .dcid = request->scid,
        .scid = request->dcid,
        .tag = request->tag,
        .dsid = request->ssid,
        .ssid = request->dsid,
        .ocl = request->ocl,
        .opcode = ZF_OP_ACK,
        .akey = request->akey,
        .ecn = request->ecn,
        .gc = request->gc,
    };
}
