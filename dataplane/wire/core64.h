/*
 * Core 64 Read, Write and Write Partial, and the responses that Core 64 and Control share.
 *
 * A parser takes a packet whose `size` zf_bundle_next() gave, and checks no CRC. What it fills
 * points into the packet. It fills the header, and the Next Header if that fits, even when it
 * fails, so that the packet can be refused.
 *
 * A builder writes a sealed packet of at most ZF_PACKET_MAX bytes and returns its size. What it
 * reads must not overlap `out`.
 */
#pragma once

#include "dataplane/wire/body.h"

#define ZF_FLAG_LP (1U << 20)
#define ZF_FLAG_PU (1U << 26) /* of a Write or a Write Partial */
#define ZF_FLAGS_WRITE_MS (3U << 28)
#define ZF_FLAGS_RESPONSE_MS (3U << 26)

/* A Read Response has only four bits for its Reason. */
#define ZF_READ_REASON_MAX 15

struct zf_request {
    struct zf_header header;
    uint64_t address;
    uint32_t rkey; /* ZF_RKEY_DEFAULT unless `has_rkey` */
    bool has_rkey;
    uint16_t size; /* bytes to read, or payload bytes without padding: 1 to 256 */
    uint64_t mask; /* Write Partial: bit n selects byte n of whole words, at most 64 bytes */
    const uint8_t *payload;
    const uint8_t *next_header; /* NULL if absent */
    bool unsupported; /* `lp` or `ms` add fields of unknown layout, so the body was not parsed */
    bool persistent;  /* a write's PU bit */
};

struct zf_response {
    struct zf_header header;
    uint8_t reason;
    uint16_t size; /* payload bytes; 0 in an acknowledgement */
    const uint8_t *payload;
    const uint8_t *next_header; /* NULL if absent */
};

static inline bool zf_opcode_is_access(unsigned opcode)
{
    return opcode == ZF_OP_READ || opcode == ZF_OP_WRITE || opcode == ZF_OP_WRITE_PARTIAL;
}

/* These two have a layout of our own, which is that of a Read. */
static inline bool zf_opcode_is_upkeep(unsigned opcode)
{
    return opcode == ZF_OP_WRITE_POISON || opcode == ZF_OP_PERSISTENT_FLUSH;
}

static inline bool zf_opcode_has_payload(unsigned opcode)
{
    return opcode == ZF_OP_WRITE || opcode == ZF_OP_WRITE_PARTIAL;
}

/* False for another opcode, a length that disagrees with the flags, or a size out of range. */
static inline bool zf_core64_parse_request(const uint8_t *packet, size_t size,
                                           struct zf_request *request)
{
    uint32_t flags = zf_packet_flags(packet);
    unsigned opcode = zf_packet_opcode(packet);

    *request = (struct zf_request){.has_rkey = flags & ZF_FLAG_RK};
    struct zf_body body = zf_body_open(packet, size, &request->header, &request->next_header);
    if (ZF_UNLIKELY(!(zf_opcode_is_access(opcode) || zf_opcode_is_upkeep(opcode)) ||
                    body.size < (request->has_rkey ? 12 : 8)))
        return false;
    if (ZF_UNLIKELY(flags & (ZF_FLAG_LP | (opcode == ZF_OP_WRITE ? ZF_FLAGS_WRITE_MS : 0)))) {
        request->unsupported = true;
        return true;
    }
    if (request->has_rkey)
        request->rkey = zf_body_take32(&body);
    request->address = (uint64_t)zf_body_take32(&body) << 32;
    request->address |= zf_body_take32(&body);
    request->persistent = zf_opcode_has_payload(opcode) && flags & ZF_FLAG_PU;

    if (opcode == ZF_OP_WRITE)
        return zf_body_take_payload(body, flags >> 30, &request->payload, &request->size);
    if (opcode == ZF_OP_WRITE_PARTIAL)
        return zf_body_take_partial(body, &request->mask, &request->payload, &request->size);
    request->size = flags >> 23;
    return body.size == 0 && request->size >= 1 && request->size <= ZF_PAYLOAD_MAX;
}

static inline uint8_t *zf_core64_put_target(uint8_t *out, const struct zf_request *request)
{
    uint8_t *at = out + zf_body_offset(request->header.gc);

    if (request->has_rkey)
        at = zf_put32(at, request->rkey);
    return zf_put64(at, request->address << 32 | request->address >> 32);
}

/* A request that names bytes and carries none: a read, a flush or a poisoning. */
static inline size_t zf_core64_build_ranged(uint8_t *out, const struct zf_request *request)
{
    uint32_t flags = (request->has_rkey ? ZF_FLAG_RK : 0) | (uint32_t)request->size << 23;
    uint8_t *at = zf_core64_put_target(out, request);

    return zf_body_close(out, at, &request->header, flags, request->next_header, 0);
}

/* `header.opcode` chooses the kind. */
static inline size_t zf_core64_build_request(uint8_t *out, const struct zf_request *request)
{
    if (!zf_opcode_has_payload(request->header.opcode))
        return zf_core64_build_ranged(out, request);

    uint32_t flags = (request->has_rkey ? ZF_FLAG_RK : 0) | (request->persistent ? ZF_FLAG_PU : 0);
    uint8_t *at = zf_core64_put_target(out, request);
    if (request->header.opcode == ZF_OP_WRITE_PARTIAL)
        at = zf_put64(at, request->mask);
    else
        flags |= zf_padding(request->size) << 30;
    at = zf_put_payload(at, request->payload, request->size);
    return zf_body_close(out, at, &request->header, flags, request->next_header, 0);
}

/* Takes a Standalone Acknowledgement, or a Read Response, whose payload may be empty. */
static inline bool zf_parse_response(const uint8_t *packet, size_t size,
                                     struct zf_response *response)
{
    uint32_t flags = zf_packet_flags(packet);
    unsigned padding = flags >> 24 & 3;

    *response = (struct zf_response){0};
    struct zf_body body = zf_body_open(packet, size, &response->header, &response->next_header);
    if (response->header.opcode == ZF_OP_ACK) {
        response->reason = flags >> 26;
        return body.size == 0;
    }
    if (ZF_UNLIKELY(response->header.opcode != ZF_OP_READ_RESPONSE ||
                    flags & (ZF_FLAG_LP | ZF_FLAGS_RESPONSE_MS)))
        return false;
    response->reason = flags >> 28;
    if (body.size == 0)
        return padding == 0;
    return zf_body_take_payload(body, padding, &response->payload, &response->size);
}

/*
 * `header.ocl` and `header.opcode` choose the kind, except that a Reason too large for a Read
 * Response goes in an acknowledgement.
 */
static inline size_t zf_build_response(uint8_t *out, const struct zf_response *response)
{
    struct zf_header header = response->header;
    uint8_t *at = out + zf_body_offset(header.gc);
    uint32_t flags;

    if (header.opcode == ZF_OP_READ_RESPONSE && response->reason <= ZF_READ_REASON_MAX) {
        flags = zf_padding(response->size) << 24 | (uint32_t)response->reason << 28;
        at = zf_put_payload(at, response->payload, response->size);
    } else {
        header.opcode = ZF_OP_ACK;
        flags = (uint32_t)response->reason << 26;
    }
    return zf_body_close(out, at, &header, flags, response->next_header, 0);
}
