#include "dataplane/wire/atp.h"

#define FLAG_WRITABLE (1U << 20)

enum {
    WORD = 4,
    ADDRESS_BYTES = 8,
};

bool zf_atp_parse_request(uint32_t flags, struct zf_body body, uint64_t *address, uint32_t *rkey)
{
    if (body.size != (flags & ZF_FLAG_RK ? WORD : 0) + ADDRESS_BYTES)
        return false;
    *rkey = flags & ZF_FLAG_RK ? zf_body_take32(&body) : ZF_RKEY_DEFAULT;
    *address = zf_body_take_address(&body);
    return true;
}

size_t zf_atp_build_request(uint8_t *out, struct zf_header header, const uint8_t *next_header,
                            uint64_t address, uint32_t rkey)
{
    uint8_t *at = out + zf_body_offset(header.gc);
    bool has_rkey = rkey != ZF_RKEY_DEFAULT;

    header.ocl = ZF_OCL_CTXID;
    header.opcode = ZF_OP_TRANSLATION_REQ;
    at = zf_put_address(has_rkey ? zf_put32(at, rkey) : at, address);
    return zf_body_close(out, at, &header, has_rkey ? ZF_FLAG_RK : 0, next_header, 0);
}

bool zf_atp_parse_page(uint32_t flags, struct zf_body body, struct zf_atp_page *page)
{
    if (body.size != 2 * ADDRESS_BYTES + 2 * WORD)
        return false;
    page->address = zf_body_take_address(&body);
    page->media_address = zf_body_take_address(&body);
    page->size = zf_body_take32(&body);
    page->lifetime = (uint16_t)zf_body_take32(&body);
    page->writable = flags & FLAG_WRITABLE;
    return true;
}

size_t zf_atp_build_page(uint8_t *out, struct zf_header header, const uint8_t *next_header,
                         const struct zf_atp_page *page)
{
    uint8_t *at = zf_put_address(out + zf_body_offset(header.gc), page->address);

    header.ocl = ZF_OCL_CTXID;
    header.opcode = ZF_OP_TRANSLATION_RSP;
    at = zf_put32(zf_put32(zf_put_address(at, page->media_address), page->size), page->lifetime);
    return zf_body_close(out, at, &header, page->writable ? FLAG_WRITABLE : 0, next_header, 0);
}

bool zf_atp_parse_invalidation(struct zf_body body, struct zf_atp_invalidation *invalidation)
{
    if (body.size != ADDRESS_BYTES + 2 * WORD)
        return false;
    invalidation->address = zf_body_take_address(&body);
    invalidation->size = zf_body_take32(&body);
    invalidation->cookie = zf_body_take32(&body);
    return true;
}

size_t zf_atp_build_invalidation(uint8_t *out, struct zf_header header,
                                 const struct zf_atp_invalidation *invalidation)
{
    uint8_t *at = zf_put_address(out + zf_body_offset(header.gc), invalidation->address);

    header.ocl = ZF_OCL_CTXID;
    at = zf_put32(zf_put32(at, invalidation->size), invalidation->cookie);
    return zf_body_close(out, at, &header, 0, NULL, 0);
}
