#include "dataplane/wire/control.h"

enum {
    IFACE_MASK = 0xfff,
    EVENT_BODY_SIZE = 12,
    /* A Write MSG's body has four words before its payload. */
    MESSAGE_FIXED_SIZE = 16,
    MESSAGE_FLAGS_OFFSET = 4,
    MESSAGE_IFACE_OFFSET = 12,
    MESSAGE_FLAG_DR = 1 << 28,
};

bool zf_control_parse_request(const uint8_t *packet, size_t size,
                              struct zf_control_request *request)
{
    uint32_t flags = zf_packet_flags(packet);
    unsigned opcode = zf_packet_opcode(packet);

    *request =
        (struct zf_control_request){.has_rkey = flags & ZF_FLAG_RK, .dr = flags & ZF_FLAG_DR};
    struct zf_body body = zf_body_open(packet, size, &request->header, &request->next_header);
    body.size -= ZF_UUID_SIZE;
    if (!zf_opcode_is_access(opcode) || body.size < (request->has_rkey ? 12 : 8))
        return false;
    memcpy(request->mgr_uuid, body.at + body.size, ZF_UUID_SIZE);
    if (request->has_rkey)
        request->rkey = zf_body_take32(&body);

    uint32_t high = zf_body_take32(&body);
    request->dr_iface = high & IFACE_MASK;
    request->address = (uint64_t)(high >> 12) << 32 | zf_body_take32(&body);

    if (opcode == ZF_OP_WRITE)
        return zf_body_take_payload(body, packet[size - 4] & 3, &request->payload, &request->size);
    if (opcode == ZF_OP_WRITE_PARTIAL)
        return zf_body_take_partial(body, &request->mask, &request->payload, &request->size);
    request->size = flags >> 24 ? flags >> 24 : ZF_PAYLOAD_MAX;
    return body.size == 0;
}

size_t zf_control_build_request(uint8_t *out, const struct zf_control_request *request)
{
    unsigned opcode = request->header.opcode;
    uint8_t *at = out + zf_body_offset(request->header.gc);
    uint32_t flags = (request->has_rkey ? ZF_FLAG_RK : 0) | (request->dr ? ZF_FLAG_DR : 0);

    if (request->has_rkey)
        at = zf_put32(at, request->rkey);
    at = zf_put32(at, (request->dr_iface & IFACE_MASK) | (uint32_t)(request->address >> 32) << 12);
    at = zf_put32(at, request->address);
    if (opcode == ZF_OP_WRITE_PARTIAL)
        at = zf_put64(at, request->mask);
    if (opcode == ZF_OP_READ)
        flags |= (uint32_t)request->size << 24; /* 256 becomes 0 */
    else
        at = zf_put_payload(at, request->payload, request->size);
    memcpy(at, request->mgr_uuid, ZF_UUID_SIZE);
    return zf_body_close(out, at + ZF_UUID_SIZE, &request->header, flags, request->next_header,
                         opcode == ZF_OP_WRITE ? zf_padding(request->size) : 0);
}

static bool message_directed(const uint8_t *packet, size_t size, unsigned *dr_iface)
{
    struct zf_header header;
    const uint8_t *next_header;
    struct zf_body body = zf_body_open(packet, size, &header, &next_header);

    if (body.size < MESSAGE_FIXED_SIZE || body.size > MESSAGE_FIXED_SIZE + ZF_PAYLOAD_MAX ||
        !(zf_load32(body.at + MESSAGE_FLAGS_OFFSET) & MESSAGE_FLAG_DR))
        return false;
    *dr_iface = zf_load32(body.at + MESSAGE_IFACE_OFFSET) & IFACE_MASK;
    return true;
}

bool zf_control_directed(const uint8_t *packet, size_t size, unsigned *dr_iface)
{
    unsigned opcode = zf_packet_opcode(packet);
    struct zf_control_request request;

    if (opcode == ZF_OP_WRITE_MSG || opcode == ZF_OP_UNREL_WRITE_MSG)
        return message_directed(packet, size, dr_iface);
    if (!(zf_packet_flags(packet) & ZF_FLAG_DR) ||
        !zf_control_parse_request(packet, size, &request))
        return false;
    *dr_iface = request.dr_iface;
    return true;
}

bool zf_unsolicited_event_parse(const uint8_t *packet, size_t size,
                                struct zf_unsolicited_event *event)
{
    uint32_t flags = zf_packet_flags(packet);

    *event = (struct zf_unsolicited_event){
        .cv = flags >> 20 & 1,
        .sv = flags >> 21 & 1,
        .iv = flags >> 22 & 1,
        .event = flags >> 23 & 0xff,
    };
    struct zf_body body = zf_body_open(packet, size, &event->header, &event->next_header);
    if (event->header.ocl != ZF_OCL_CONTROL || event->header.opcode != ZF_OP_UNSOLICITED_EVENT ||
        body.size != EVENT_BODY_SIZE)
        return false;

    uint64_t ids = zf_load64(body.at);
    event->rc_cid = ids & 0xfff;
    event->iface_id = ids >> 12 & IFACE_MASK;
    event->rc_sid = ids >> 24 & 0xffff;
    event->event_id = ids >> 48;
    event->es = zf_load32(body.at + sizeof(ids));
    return true;
}

size_t zf_unsolicited_event_build(uint8_t *out, const struct zf_unsolicited_event *event)
{
    struct zf_header header = event->header;
    uint8_t *at = out + zf_body_offset(header.gc);
    uint32_t flags = event->cv << 20 | event->sv << 21 | event->iv << 22 | event->event << 23;

    header.ocl = ZF_OCL_CONTROL;
    header.opcode = ZF_OP_UNSOLICITED_EVENT;
    header.tag = 0;
    at = zf_put64(at, (event->rc_cid & 0xfff) | (event->iface_id & IFACE_MASK) << 12 |
                          (uint64_t)event->rc_sid << 24 | (uint64_t)event->event_id << 48);
    at = zf_put32(at, event->es);
    return zf_body_close(out, at, &header, flags, event->next_header, 0);
}
