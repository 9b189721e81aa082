#include "dataplane/wire/p2p.h"

static bool has_payload(unsigned opcode)
{
    return opcode == ZF_OP_P2P_WRITE || opcode == ZF_OP_P2P_WRITEBACK;
}

bool zf_p2p_parse_request(const uint8_t *packet, size_t size, struct zf_request *request)
{
    uint32_t flags = zf_packet_flags(packet);

    *request = (struct zf_request){0};
    struct zf_body body = zf_body_open(packet, size, &request->header, &request->next_header);
    if (body.size < 8)
        return false;
    request->address = zf_body_take_address(&body);
    if (has_payload(request->header.opcode)) {
        request->persistent = flags & ZF_FLAG_PU;
        return zf_body_take_payload(body, flags >> 30, &request->payload, &request->size);
    }
    request->size = flags >> 23;
    return body.size == 0 && request->size >= 1 && request->size <= ZF_PAYLOAD_MAX;
}

size_t zf_p2p_build_request(uint8_t *out, const struct zf_request *request)
{
    uint8_t *at = zf_put_address(out + zf_body_offset(false), request->address);
    uint32_t flags = (uint32_t)request->size << 23;

    if (has_payload(request->header.opcode)) {
        flags = zf_padding(request->size) << 30 | (request->persistent ? ZF_FLAG_PU : 0);
        at = zf_put_payload(at, request->payload, request->size);
    }
    return zf_body_close(out, at, &request->header, flags, request->next_header, 0);
}
