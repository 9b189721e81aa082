#include "control/time/packets.h"

#include "dataplane/wire/codec.h"

static void put_header(struct zf_wire_packet *wire, const struct zf_header *header)
{
    zf_wire_set_number(wire, ZF_F_DCID, header->dcid);
    zf_wire_set_number(wire, ZF_F_SCID, header->scid);
    zf_wire_set_number(wire, ZF_F_TAG, header->tag);
    zf_wire_set_number(wire, ZF_F_VC, header->vc);
    zf_wire_set_number(wire, ZF_F_AKEY, header->akey);
    if (header->gc) {
        zf_wire_set_number(wire, ZF_F_GC, 1);
        zf_wire_set_number(wire, ZF_F_DSID, header->dsid);
        zf_wire_set_number(wire, ZF_F_SSID, header->ssid);
    }
}

size_t zf_time_packet_build(uint8_t out[ZF_PACKET_MAX], const struct zf_time_packet *packet)
{
    struct zf_wire_packet wire;

    zf_wire_init(&wire, zf_wire_kind_find(ZF_OCL_ADV2, packet->header.opcode));
    put_header(&wire, &packet->header);
    zf_wire_set_number(&wire, ZF_F_SV, packet->domain.has_sid);
    zf_wire_set_number(&wire, ZF_F_GTC_CID, packet->domain.cid);
    zf_wire_set_number(&wire, ZF_F_GTC_SID, packet->domain.sid);
    if (packet->header.opcode == ZF_OP_PTREQ) {
        zf_wire_set_number(&wire, ZF_F_NP, packet->first);
        zf_wire_set_number(&wire, ZF_F_DEADLINE, ZF_DEADLINE_MAX);
    } else {
        zf_wire_set_number(&wire, ZF_F_TP, packet->has_time);
        zf_wire_set_number(&wire, ZF_F_GU, packet->in_picos);
        zf_wire_set_number(&wire, ZF_F_DEADLINE, ZF_DISTANCE_NONE - packet->distance);
        zf_wire_set_number(&wire, ZF_F_MASTER_TIME, packet->master_time);
        zf_wire_set_number(&wire, ZF_F_PROP_DELAY, packet->turnaround);
    }
    return zf_wire_encode(out, &wire);
}

bool zf_time_packet_parse(const uint8_t *bytes, size_t size, struct zf_time_packet *packet)
{
    struct zf_wire_packet wire;

    if (zf_wire_decode(bytes, size, &wire) != ZF_WIRE_OK || !zf_wire_get(&wire, ZF_F_GTC_CID))
        return false;

    bool has_sid = zf_wire_number(&wire, ZF_F_SV);
    *packet = (struct zf_time_packet){
        .domain = {zf_wire_number(&wire, ZF_F_GTC_CID),
                   has_sid ? zf_wire_number(&wire, ZF_F_GTC_SID) : 0, has_sid},
        .first = zf_wire_number(&wire, ZF_F_NP),
        .has_time = zf_wire_number(&wire, ZF_F_TP),
        .in_picos = zf_wire_number(&wire, ZF_F_GU),
        .distance = ZF_DISTANCE_NONE - zf_packet_deadline(bytes),
        .master_time = zf_wire_number(&wire, ZF_F_MASTER_TIME),
        .turnaround = zf_wire_number(&wire, ZF_F_PROP_DELAY),
    };
    zf_header_parse(bytes, &packet->header);
    /* Another maker's responder may leave the Deadline at 0. */
    if (packet->has_time && packet->distance == ZF_DISTANCE_NONE)
        packet->distance = 0;
    return true;
}

zf_picos zf_time_to_units(zf_picos time, struct zf_granularity granularity)
{
    int64_t step = (int64_t)granularity.step * (granularity.in_picos ? 1 : ZF_PICOS_PER_NS);

    return (time + step / 2) / step * granularity.step;
}

zf_picos zf_time_from_units(uint64_t units, bool in_picos, zf_picos near)
{
    return in_picos ? near + (int64_t)(units - (uint64_t)near) : zf_picos_of(units);
}
