/*
 * Steps that the parsers and builders of every packet kind share. A packet is a header, optional
 * subnet IDs, a body that depends on the opcode, an optional Next Header and a last word.
 */
#pragma once

#include "dataplane/wire/crc.h"

/* Write Partial has one bit of its mask for each byte of payload. */
#define ZF_PARTIAL_MAX 64

/* The bits of the third word that say there is a Next Header, and that a request has an R-Key. */
#define ZF_FLAG_NH (1U << 18)
#define ZF_FLAG_RK (1U << 22)

/* The part of a body that is still unread. `size` is negative if the packet is too short. */
struct zf_body {
    const uint8_t *at;
    ptrdiff_t size;
};

static inline size_t zf_body_offset(bool gc)
{
    return gc ? 16 : 12;
}

/* Parses what surrounds the body. `*next_header` is NULL if there is none or it does not fit. */
static inline struct zf_body zf_body_open(const uint8_t *packet, size_t size,
                                          struct zf_header *header, const uint8_t **next_header)
{
    bool nh = zf_packet_nh(packet);
    size_t offset = zf_body_offset(zf_packet_gc(packet));
    ptrdiff_t body_size = (ptrdiff_t)(size - offset) - (nh ? ZF_NEXT_HEADER_SIZE : 0) - 4;

    zf_header_parse(packet, header);
    *next_header = nh && body_size >= 0 ? packet + offset + body_size : NULL;
    return (struct zf_body){packet + offset, body_size};
}

/* The caller has checked that the word is there. */
static inline uint32_t zf_body_take32(struct zf_body *body)
{
    body->at += 4;
    body->size -= 4;
    return zf_load32(body->at - 4);
}

/* An address has its upper word first. */
static inline uint64_t zf_body_take_address(struct zf_body *body)
{
    uint64_t high = zf_body_take32(body);

    return high << 32 | zf_body_take32(body);
}

/* Takes the rest of the body, less `padding`, as a payload of 1 to 256 bytes. */
static inline bool zf_body_take_payload(struct zf_body body, unsigned padding,
                                        const uint8_t **payload, uint16_t *size)
{
    if (body.size < 4 || body.size > ZF_PAYLOAD_MAX)
        return false;
    *payload = body.at;
    *size = body.size - padding;
    return true;
}

/* Takes the rest as the mask and payload of a Write Partial, whose mask must stay within it. */
static inline bool zf_body_take_partial(struct zf_body body, uint64_t *mask,
                                        const uint8_t **payload, uint16_t *size)
{
    ptrdiff_t bytes = body.size - (ptrdiff_t)sizeof(*mask);

    if (bytes < 4 || bytes > ZF_PARTIAL_MAX)
        return false;
    *mask = zf_load64(body.at);
    *payload = body.at + sizeof(*mask);
    *size = bytes;
    return *mask >> (bytes - 1) <= 1;
}

/* The bytes that round a payload up to a word. */
static inline uint32_t zf_padding(size_t size)
{
    return -size & 3;
}

/* These write at `at` and return the end of what they wrote. */
static inline uint8_t *zf_put32(uint8_t *at, uint32_t value)
{
    zf_store32(at, value);
    return at + 4;
}

static inline uint8_t *zf_put64(uint8_t *at, uint64_t value)
{
    zf_store64(at, value);
    return at + 8;
}

static inline uint8_t *zf_put_address(uint8_t *at, uint64_t address)
{
    return zf_put64(at, address << 32 | address >> 32);
}

static inline uint8_t *zf_put_payload(uint8_t *at, const uint8_t *payload, size_t size)
{
    if (!size)
        return at;

    uint8_t *end = at + size + zf_padding(size);
    zf_store32(end - 4, 0);
    /* Knowing a bound on the size, GCC would inline `rep movs`, which is slow to start. */
    __asm__("" : "+r"(size));
    memcpy(at, payload, size);
    return end;
}

/* Writes the header of a packet of `size` bytes. `flags` are bits 18 to 31 of the third word. */
static inline void zf_header_store(uint8_t *out, size_t size, const struct zf_header *header,
                                   uint32_t flags)
{
    uint32_t dcid = header->dcid;
    uint32_t vc = header->vc & 0x1fU;
    uint32_t opcode = header->opcode;

    zf_store32(out, (dcid & 0x1f) | (size & 0x1c) << 3 | (dcid & 0x1e0) << 3 | (size & 0x1e0) << 7 |
                        (dcid & 0xe00) << 7 | vc << 19 | (opcode & 3) << 24 |
                        zf_pcrc(vc, size) << 26);
    zf_store32(out + 4, (opcode >> 2 & 7) | (header->ocl & 0x1fU) << 3 |
                            (header->tag & 0xfffU) << 8 | (uint32_t)header->scid << 20);
    zf_store32(out + ZF_FLAGS_OFFSET, (header->akey & 0x3fU) | (header->deadline & 0x3ffU) << 6 |
                                          header->ecn << 16 | (header->gc ? 1U << 17 : 0) | flags);
    if (header->gc)
        zf_store32(out + 12, header->dsid | (uint32_t)header->ssid << 16);
}

/*
 * Surrounds a body that was written from zf_body_offset() up to `end`, seals the packet and
 * returns its size. `last_byte` is the one before the ECRC.
 */
static inline size_t zf_body_close(uint8_t *out, uint8_t *end, const struct zf_header *header,
                                   uint32_t flags, const uint8_t *next_header, uint8_t last_byte)
{
    if (next_header) {
        memcpy(end, next_header, ZF_NEXT_HEADER_SIZE);
        end += ZF_NEXT_HEADER_SIZE;
        flags |= ZF_FLAG_NH;
    }
    *end = last_byte;

    size_t size = end + 4 - out;
    zf_header_store(out, size, header, flags);
    zf_packet_seal(out, size);
    return size;
}
