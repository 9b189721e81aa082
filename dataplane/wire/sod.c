#include "dataplane/wire/sod.h"

#include "dataplane/wire/sequence.h"

#define FLAG_HELD (1U << 20)

enum {
    READ_SIZE_SHIFT = 23,
    PADDING_SHIFT = 30,
    OPEN_SHIFT = 16,
    PLACE_BYTES = 12,
    ADDRESS_BYTES = 8,
    RKEY_BYTES = 4,
};

bool zf_sod_parse(const uint8_t *packet, size_t size, struct zf_request *request,
                  struct zf_sod_place *place)
{
    uint32_t flags = zf_packet_flags(packet);
    unsigned opcode = zf_packet_opcode(packet);

    *request = (struct zf_request){.has_rkey = flags & ZF_FLAG_RK};
    struct zf_body body = zf_body_open(packet, size, &request->header, &request->next_header);
    if (!(ZF_SOD_REQUESTS >> opcode & 1) ||
        body.size < PLACE_BYTES + (request->has_rkey ? RKEY_BYTES : 0) + ADDRESS_BYTES)
        return false;

    uint32_t word = zf_body_take32(&body);
    place->domain = (uint16_t)word;
    place->open = word >> OPEN_SHIFT;
    place->number = zf_body_take32(&body);
    place->incarnation = zf_body_take32(&body);
    if (request->has_rkey)
        request->rkey = zf_body_take32(&body);
    request->address = zf_body_take_address(&body);
    if (zf_sod_has_payload(opcode)) {
        if (!zf_body_take_payload(body, flags >> PADDING_SHIFT, &request->payload, &request->size))
            return false;
    } else {
        request->size = opcode == ZF_OP_READ ? flags >> READ_SIZE_SHIFT : 1;
        if (body.size || !request->size || request->size > ZF_PAYLOAD_MAX)
            return false;
    }
    return (place->open < ZF_SEQUENCE_WINDOW || place->open == ZF_SOD_CONFIRMED) &&
           request->address <= UINT64_MAX - (request->size - 1);
}

size_t zf_sod_build(uint8_t *out, const struct zf_request *request,
                    const struct zf_sod_place *place)
{
    uint8_t *at = out + zf_body_offset(request->header.gc);
    uint32_t flags = request->has_rkey ? ZF_FLAG_RK : 0;

    at = zf_put32(at, place->domain | (uint32_t)place->open << OPEN_SHIFT);
    at = zf_put32(zf_put32(at, place->number), place->incarnation);
    if (request->has_rkey)
        at = zf_put32(at, request->rkey);
    at = zf_put_address(at, request->address);
    if (request->header.opcode == ZF_OP_READ) {
        flags |= (uint32_t)request->size << READ_SIZE_SHIFT;
    } else if (zf_sod_has_payload(request->header.opcode)) {
        flags |= zf_padding(request->size) << PADDING_SHIFT;
        at = zf_put_payload(at, request->payload, request->size);
    }
    return zf_body_close(out, at, &request->header, flags, request->next_header, 0);
}

bool zf_sod_parse_response(const uint8_t *packet, size_t size, struct zf_response *response,
                           bool *held)
{
    uint32_t flags = zf_packet_flags(packet);

    *response = (struct zf_response){0};
    struct zf_body body = zf_body_open(packet, size, &response->header, &response->next_header);
    *held = response->header.opcode == ZF_OP_ACK && flags & FLAG_HELD;
    if (response->header.opcode == ZF_OP_ACK)
        return body.size == 0;
    return response->header.opcode == ZF_OP_READ_RESPONSE &&
           zf_body_take_payload(body, flags >> PADDING_SHIFT, &response->payload, &response->size);
}

size_t zf_sod_build_response(uint8_t *out, const struct zf_response *response, bool held)
{
    struct zf_header header = response->header;
    uint8_t *end =
        zf_put_payload(out + zf_body_offset(header.gc), response->payload, response->size);
    uint32_t flags = zf_padding(response->size) << PADDING_SHIFT | (held ? FLAG_HELD : 0);

    header.ocl = ZF_OCL_SOD;
    header.opcode = response->size ? ZF_OP_READ_RESPONSE : ZF_OP_ACK;
    return zf_body_close(out, end, &header, flags, response->next_header, 0);
}
