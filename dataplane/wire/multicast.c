#include "dataplane/wire/multicast.h"

#include "dataplane/wire/body.h"

enum {
    FLAG_RT = 1 << 20,
    PIECES_SHIFT = 21, /* in the flags */
    PIECE_SHIFT = 16,  /* in the body's first word */
    PIECE_MASK = 0x7ff,
    PADDING_SHIFT = 30,
    RECEIVE_TAG_SIZE = 12,
};

size_t zf_group_packet_build(uint8_t *out, const struct zf_group_packet *packet)
{
    struct zf_header header = packet->header;
    uint8_t *at = out + zf_body_offset(header.gc);

    header.ocl = ZF_OCL_MULTICAST;
    header.opcode = ZF_OP_UNREL_WRITE_MSG;
    at = zf_put32(at, (uint32_t)(packet->piece & PIECE_MASK) << PIECE_SHIFT |
                          zf_padding(packet->size) << PADDING_SHIFT);
    at = zf_put32(at, packet->message_id);
    at = zf_put_payload(at, packet->payload, packet->size);
    return zf_body_close(out, at, &header, (uint32_t)packet->pieces << PIECES_SHIFT, NULL, 0);
}

bool zf_group_packet_parse(const uint8_t *bytes, size_t size, struct zf_group_packet *packet)
{
    const uint8_t *next_header;
    struct zf_body body = zf_body_open(bytes, size, &packet->header, &next_header);
    int tag_size = zf_packet_flags(bytes) & FLAG_RT ? RECEIVE_TAG_SIZE : 0;

    if (!zf_packet_is_multicast(bytes) || packet->header.opcode != ZF_OP_UNREL_WRITE_MSG ||
        body.size < 8 + tag_size)
        return false;

    uint32_t place = zf_body_take32(&body);
    packet->pieces = zf_packet_flags(bytes) >> PIECES_SHIFT;
    packet->piece = place >> PIECE_SHIFT & PIECE_MASK;
    packet->message_id = zf_body_take32(&body);
    body.at += tag_size;
    body.size -= tag_size;
    return zf_body_take_payload(body, place >> PADDING_SHIFT, &packet->payload, &packet->size);
}
