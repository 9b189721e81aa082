/*
 * Large Data Move 1: large reads, and buffer put and get. The OpClass and the opcodes are Gen-Z's,
 * and the layouts are the project's own. Parsers and builders keep the rules of core64.h.
 */
#pragma once

#include "dataplane/wire/core64.h"

#define ZF_FLAG_TWO_BUFFERS (1U << 23)

enum {
    ZF_LARGE_READ_PIECES = 64, /* the most responses to one request */
    ZF_BUFFER_MOVE_MAX = 32768,
};

/*
 * A Buffer Put or Get with two buffers is an order to a memory, and `other` is the memory that has
 * the second. With one buffer it is a piece that a memory moves for such an order, of at most 256
 * bytes, and `other` is the requester that gave the order.
 */
struct zf_ldm_request {
    struct zf_header header;
    uint64_t address;
    uint32_t rkey; /* ZF_RKEY_DEFAULT unless `has_rkey` */
    bool has_rkey;
    bool two_buffers;
    uint32_t size;
    uint32_t other; /* a global CID */
    uint32_t other_rkey;
    uint64_t other_address;
    const uint8_t *payload;     /* of a piece that is put */
    const uint8_t *next_header; /* NULL if absent */
};

bool zf_ldm_parse_request(const uint8_t *packet, size_t size, struct zf_ldm_request *request);
size_t zf_ldm_build_request(uint8_t *out, const struct zf_ldm_request *request);

/* A large read's pieces end at multiples of the payload size, so none crosses a page. */
static inline unsigned zf_piece_size(uint64_t address, uint32_t left)
{
    return ZF_MIN(left, ZF_PAYLOAD_MAX - address % ZF_PAYLOAD_MAX);
}

/* Each response to a large read has the request's tag, and the number of its piece. */
bool zf_ldm_parse_response(const uint8_t *packet, size_t size, struct zf_response *response,
                           unsigned *piece);
size_t zf_ldm_build_response(uint8_t *out, const struct zf_response *response, unsigned piece);
