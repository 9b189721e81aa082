#include "dataplane/wire/ldm.h"

#include "dataplane/wire/gcid.h"

enum {
    PADDING_SHIFT = 24,
    REASON_SHIFT = 26,
    SID_SHIFT = 16,
    ADDRESS_BYTES = 8,
    WORD = 4,
};

static bool wraps(uint64_t address, uint32_t size)
{
    return address > UINT64_MAX - (size - 1);
}

static bool parse_move(struct zf_body body, struct zf_ldm_request *request)
{
    if (body.size < WORD)
        return false;

    uint32_t other = zf_body_take32(&body);
    request->other = zf_gcid(other >> SID_SHIFT, other % ZF_CID_COUNT);
    if (request->two_buffers) {
        if (body.size != WORD + ADDRESS_BYTES)
            return false;
        request->other_rkey = zf_body_take32(&body);
        request->other_address = zf_body_take_address(&body);
        return request->size <= ZF_BUFFER_MOVE_MAX && !wraps(request->other_address, request->size);
    }
    if (request->size > ZF_PAYLOAD_MAX)
        return false;
    if (request->header.opcode == ZF_OP_BUFFER_GET)
        return body.size == 0;
    request->payload = body.at;
    return body.size == request->size + zf_padding(request->size);
}

bool zf_ldm_parse_request(const uint8_t *packet, size_t size, struct zf_ldm_request *request)
{
    uint32_t flags = zf_packet_flags(packet);

    *request = (struct zf_ldm_request){.has_rkey = flags & ZF_FLAG_RK,
                                       .two_buffers = flags & ZF_FLAG_TWO_BUFFERS};
    struct zf_body body = zf_body_open(packet, size, &request->header, &request->next_header);
    if (body.size < (request->has_rkey ? WORD : 0) + ADDRESS_BYTES + WORD)
        return false;
    if (request->has_rkey)
        request->rkey = zf_body_take32(&body);
    request->address = zf_body_take_address(&body);
    request->size = zf_body_take32(&body);
    if (!request->size || wraps(request->address, request->size))
        return false;
    if (request->header.opcode == ZF_OP_BUFFER_PUT || request->header.opcode == ZF_OP_BUFFER_GET)
        return parse_move(body, request);
    return request->header.opcode == ZF_OP_LARGE_READ && body.size == 0 &&
           request->address % ZF_PAYLOAD_MAX + request->size <=
               (uint64_t)ZF_LARGE_READ_PIECES * ZF_PAYLOAD_MAX;
}

size_t zf_ldm_build_request(uint8_t *out, const struct zf_ldm_request *request)
{
    uint8_t *at = out + zf_body_offset(request->header.gc);
    uint32_t flags = request->two_buffers ? ZF_FLAG_TWO_BUFFERS : 0;

    if (request->has_rkey) {
        flags |= ZF_FLAG_RK;
        at = zf_put32(at, request->rkey);
    }
    at = zf_put32(zf_put_address(at, request->address), request->size);
    if (request->header.opcode != ZF_OP_LARGE_READ)
        at = zf_put32(at, zf_gcid_sid(request->other) << SID_SHIFT | zf_gcid_cid(request->other));
    if (request->two_buffers) {
        at = zf_put_address(zf_put32(at, request->other_rkey), request->other_address);
    } else if (request->header.opcode == ZF_OP_BUFFER_PUT) {
        flags |= zf_padding(request->size) << PADDING_SHIFT;
        at = zf_put_payload(at, request->payload, request->size);
    }
    return zf_body_close(out, at, &request->header, flags, request->next_header, 0);
}

bool zf_ldm_parse_response(const uint8_t *packet, size_t size, struct zf_response *response,
                           unsigned *piece)
{
    uint32_t flags = zf_packet_flags(packet);
    unsigned padding = flags >> PADDING_SHIFT & 3;

    *response = (struct zf_response){.reason = flags >> REASON_SHIFT};
    struct zf_body body = zf_body_open(packet, size, &response->header, &response->next_header);
    *piece = packet[size - WORD];
    if (response->header.opcode != ZF_OP_LARGE_READ_RESPONSE || *piece >= ZF_LARGE_READ_PIECES)
        return false;
    if (body.size == 0)
        return padding == 0;
    return zf_body_take_payload(body, padding, &response->payload, &response->size);
}

size_t zf_ldm_build_response(uint8_t *out, const struct zf_response *response, unsigned piece)
{
    struct zf_header header = response->header;
    uint8_t *end =
        zf_put_payload(out + zf_body_offset(header.gc), response->payload, response->size);
    uint32_t flags = zf_padding(response->size) << PADDING_SHIFT | (uint32_t)response->reason
                                                                       << REASON_SHIFT;

    header.ocl = ZF_OCL_LDM1;
    header.opcode = ZF_OP_LARGE_READ_RESPONSE;
    return zf_body_close(out, end, &header, flags, response->next_header, piece);
}
