/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/analysis.h"

#include "pcap-dissector/wireshark/registers.h"

static struct {
    int request_in, response_in, time, same_as, repeats;
} ids;

static int frame_field(const char *name, const char *title, enum ft_framenum_type relation)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): Wireshark takes the relation as a pointer. */
    return zf_ws_field(name, title, FT_FRAMENUM, BASE_NONE, FRAMENUM_TYPE(relation));
}

void zf_ws_analysis_register(void)
{
    ids.request_in = frame_field("request_in", "Request in frame", FT_FRAMENUM_REQUEST);
    ids.response_in = frame_field("response_in", "Response in frame", FT_FRAMENUM_RESPONSE);
    ids.same_as = frame_field("same_as", "Seen at an earlier hop in frame", FT_FRAMENUM_NONE);
    ids.repeats = frame_field("repeats", "Repeats frame", FT_FRAMENUM_RETRANS_PREV);
    ids.time = zf_ws_field("time", "Round-trip time", FT_RELATIVE_TIME, BASE_NONE, NULL);
    zf_ws_exchanges_register();
    zf_ws_registers_register();
}

static proto_item *add_frame(const struct zf_ws_packet *packet, proto_tree *tree, int id,
                             uint32_t frame)
{
    return zf_ws_generated(proto_tree_add_uint(tree, id, packet->tvb, 0, 0, frame));
}

static void add_request(const struct zf_ws_packet *packet, const struct zf_ws_sighting *sighting,
                        proto_tree *tree)
{
    const struct zf_ws_exchange *exchange = sighting->exchange;
    uint32_t response =
        sighting->response_in ? sighting->response_in : exchange->responses.first_frame;

    if (response)
        add_frame(packet, tree, ids.response_in, response);
    else if (exchange->wants_response && PINFO_FD_VISITED(packet->pinfo) &&
             !packet->point->incomplete)
        zf_ws_flag(packet->pinfo, tree, ZF_WS_NO_RESPONSE);
}

static void add_response(const struct zf_ws_packet *packet, const struct zf_ws_sighting *sighting,
                         proto_tree *tree)
{
    const struct zf_wire_value *payload = zf_wire_get(&packet->wire, ZF_F_PAYLOAD);
    unsigned asked = sighting->exchange->read_size;
    unsigned given = payload ? payload->size : 0;
    nstime_t time;

    nstime_delta(&time, &packet->pinfo->abs_ts, &sighting->request->time);
    add_frame(packet, tree, ids.request_in, sighting->request->frame);
    zf_ws_generated(proto_tree_add_time(tree, ids.time, packet->tvb, 0, 0, &time));
    if (asked && given != asked && packet->status == ZF_WIRE_OK && !zf_ws_is_refusal(packet))
        zf_ws_report(packet->pinfo, tree, ZF_WS_WRONG_SIZE, "%u bytes answer a read of %u", given,
                     asked);
}

void zf_ws_analysis_add(const struct zf_ws_packet *packet, const struct zf_ws_sighting *sighting,
                        proto_tree *tree)
{
    bool request = zf_packet_is_request(packet->bytes);
    unsigned reason = zf_ws_number(packet, ZF_F_REASON);

    if (zf_ws_is_refusal(packet) && zf_reason_name(reason))
        zf_ws_report(packet->pinfo, tree, ZF_WS_REFUSED, "Refused with %s: %s",
                     zf_reason_name(reason), zf_reason_meaning(reason));
    else if (zf_ws_is_refusal(packet))
        zf_ws_report(packet->pinfo, tree, ZF_WS_REFUSED, "Refused with Reason 0x%02x", reason);
    if (!sighting)
        return;
    if (sighting->same_as)
        add_frame(packet, tree, ids.same_as, sighting->same_as);
    if (sighting->repeats)
        zf_ws_flag(packet->pinfo, add_frame(packet, tree, ids.repeats, sighting->repeats),
                   request ? ZF_WS_RETRANSMISSION : ZF_WS_REPEATED_RESPONSE);
    (request ? add_request : add_response)(packet, sighting, tree);
    if (sighting->view)
        zf_ws_registers_add(packet, sighting->view, tree);
    else if (sighting->exchange->access)
        zf_ws_registers_add(packet, sighting->exchange->access->asked, tree);
}
