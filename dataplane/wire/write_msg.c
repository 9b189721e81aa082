#include "dataplane/wire/write_msg.h"

#include "dataplane/wire/codec.h"

enum {
    RECEIVE_TAG_SIZE = 12, /* ours holds the carrier's interface, then its SID, 16 bits each */
    IFACE_MASK = 0xfff,
};

static void set_bytes(struct zf_wire_packet *packet, enum zf_wire_field_id field,
                      const uint8_t *bytes, size_t size)
{
    struct zf_wire_value *value = zf_wire_set(packet, field);

    value->bytes = bytes;
    value->size = size;
}

size_t zf_write_msg_build(uint8_t out[ZF_PACKET_MAX], const struct zf_write_msg *message)
{
    const struct zf_header *header = &message->header;
    uint8_t tag[RECEIVE_TAG_SIZE] = {0};
    struct zf_wire_packet packet;

    zf_wire_init(&packet, zf_wire_kind_find(header->ocl, ZF_OP_UNREL_WRITE_MSG));
    zf_wire_set_number(&packet, ZF_F_SCID, header->scid);
    zf_wire_set_number(&packet, ZF_F_AKEY, header->akey);
    zf_wire_set_number(&packet, ZF_F_DEADLINE, header->deadline);
    zf_wire_set_number(&packet, ZF_F_MSG_ID, message->id);
    zf_wire_set_number(&packet, ZF_F_MSG_SIZE, 1); /* in packets */
    set_bytes(&packet, ZF_F_PAYLOAD, message->payload, message->size);
    if (header->ocl == ZF_OCL_MULTICAST) {
        zf_store32(tag, message->iface | (uint32_t)message->carrier_sid << 16);
        zf_wire_set_number(&packet, ZF_F_RT, 1);
        set_bytes(&packet, ZF_F_RCV_TAG, tag, sizeof(tag));
        return zf_wire_encode(out, &packet);
    }
    zf_wire_set_number(&packet, ZF_F_DCID, header->dcid);
    zf_wire_set_number(&packet, ZF_F_DR, 1);
    zf_wire_set_number(&packet, ZF_F_DR_IFACE, message->iface);
    if (header->gc) {
        zf_wire_set_number(&packet, ZF_F_GC, 1);
        zf_wire_set_number(&packet, ZF_F_DSID, header->dsid);
        zf_wire_set_number(&packet, ZF_F_SSID, header->ssid);
    }
    return zf_wire_encode(out, &packet);
}

bool zf_write_msg_parse(const uint8_t *packet, size_t size, struct zf_write_msg *message)
{
    struct zf_wire_packet wire;

    if (zf_packet_opcode(packet) != ZF_OP_UNREL_WRITE_MSG ||
        zf_wire_decode(packet, size, &wire) != ZF_WIRE_OK || zf_wire_number(&wire, ZF_F_WOFF))
        return false;

    const struct zf_wire_value *payload = zf_wire_get(&wire, ZF_F_PAYLOAD);
    const struct zf_wire_value *tag = zf_wire_get(&wire, ZF_F_RCV_TAG);
    bool carried = zf_packet_is_for_managers(packet) && tag;

    if (!payload || payload->size > ZF_PAYLOAD_MAX || !(carried || zf_wire_number(&wire, ZF_F_DR)))
        return false;
    *message = (struct zf_write_msg){
        .header = {.dcid = zf_packet_dcid(packet),
                   .scid = zf_packet_scid(packet),
                   .deadline = zf_packet_deadline(packet),
                   .ocl = zf_packet_ocl(packet)},
        .id = zf_wire_number(&wire, ZF_F_MSG_ID),
        .iface =
            carried ? zf_load32(tag->bytes) & IFACE_MASK : zf_wire_number(&wire, ZF_F_DR_IFACE),
        .carrier_sid = carried ? zf_load32(tag->bytes) >> 16 : 0,
        .payload = payload->bytes,
        .size = payload->size,
    };
    return true;
}
