/* Address translation, in the CtxId OpClass. The opcodes are Gen-Z's, and the layouts our own. */
#pragma once

#include "dataplane/wire/core64.h"

/* A Translation Response: a stretch of a responder's addresses, and what lies behind it. */
struct zf_atp_page {
    uint64_t address;
    uint64_t media_address;
    uint32_t size;
    uint16_t lifetime; /* milliseconds for which a cache may keep it */
    bool writable;
};

/* An Invalidate Request, which its response repeats. */
struct zf_atp_invalidation {
    uint64_t address;
    uint32_t size;
    uint32_t cookie;
};

/*
 * A parser takes the body that zf_body_open() gave, and the packet's third word. A builder writes a
 * sealed packet, with its own OpClass, and returns its size.
 */

bool zf_atp_parse_request(uint32_t flags, struct zf_body body, uint64_t *address, uint32_t *rkey);
size_t zf_atp_build_request(uint8_t *out, struct zf_header header, const uint8_t *next_header,
                            uint64_t address, uint32_t rkey);

bool zf_atp_parse_page(uint32_t flags, struct zf_body body, struct zf_atp_page *page);
size_t zf_atp_build_page(uint8_t *out, struct zf_header header, const uint8_t *next_header,
                         const struct zf_atp_page *page);

bool zf_atp_parse_invalidation(struct zf_body body, struct zf_atp_invalidation *invalidation);

/* `header.opcode` chooses the request or the response. */
size_t zf_atp_build_invalidation(uint8_t *out, struct zf_header header,
                                 const struct zf_atp_invalidation *invalidation);
