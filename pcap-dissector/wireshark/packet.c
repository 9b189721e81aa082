/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/packet.h"

#include "dataplane/wire/crc.h"
#include "dataplane/wire/encap.h"
#include "dataplane/wire/sequence.h"
#include "pcap-dissector/wireshark/analysis.h"
#include "pcap-dissector/wireshark/io.h"
#include "pcap-dissector/wireshark/merge.h"
#include "pcap-dissector/wireshark/summary.h"
#include "pcap-dissector/wireshark/version.h"

enum {
    NAMED_VALUES = 256, /* no field with named values is wider than a byte */
    HEADER_SIZE = 12,
    KIND_KNOWN_SIZE = 8,
};

static struct {
    int fields[ZF_F_COUNT];
    int kind, project_defined, source, destination, endpoint, cid, pcrc_status, ecrc_status;
    int responder, bank;
    int epoch, number, oldest, incarnation;
    int subtree, header_subtree, sequence_subtree, inner_subtree;
} ids;

static bool in_common_header[ZF_F_COUNT];

static int register_wire_field(enum zf_wire_field_id id)
{
    const struct zf_wire_field *field = &zf_wire_fields[id];
    bool opaque = id == ZF_F_PCRC || id == ZF_F_ECRC || id == ZF_F_RKEY;

    switch (field->format) {
    case ZF_WIRE_NUMBER:
        return zf_ws_field(field->name, field->title, FT_UINT32, opaque ? BASE_DEC_HEX : BASE_DEC,
                           field->value_name ? zf_ws_value_names(field->value_name, NAMED_VALUES)
                                             : NULL);
    case ZF_WIRE_HEX:
        return zf_ws_field(field->name, field->title, FT_UINT64, BASE_HEX, NULL);
    case ZF_WIRE_UUID:
        return zf_ws_field(field->name, field->title, FT_GUID, BASE_NONE, NULL);
    default:
        return zf_ws_field(field->name, field->title, FT_BYTES, BASE_NONE, NULL);
    }
}

void zf_ws_packet_register(void)
{
    static const value_string verdicts[] = {{PROTO_CHECKSUM_E_BAD, "Bad"},
                                            {PROTO_CHECKSUM_E_GOOD, "Good"},
                                            {PROTO_CHECKSUM_E_UNVERIFIED, "Unverified"},
                                            {0, NULL}};

    for (enum zf_wire_field_id id = ZF_F_NONE + 1; id < ZF_F_COUNT; id++)
        ids.fields[id] = register_wire_field(id);
    ids.kind = zf_ws_field("packet", "Packet", FT_STRING, BASE_NONE, NULL);
    ids.project_defined =
        zf_ws_field("project_defined", "Project-defined layout", FT_BOOLEAN, BASE_NONE, NULL);
    ids.source = zf_ws_field("src", "Source", FT_STRING, BASE_NONE, NULL);
    ids.destination = zf_ws_field("dst", "Destination", FT_STRING, BASE_NONE, NULL);
    ids.endpoint = zf_ws_field("endpoint", "Source or destination", FT_STRING, BASE_NONE, NULL);
    ids.cid = zf_ws_field("cid", "Source or destination CID", FT_UINT16, BASE_DEC, NULL);
    ids.pcrc_status = zf_ws_field("pcrc.status", "PCRC status", FT_UINT8, BASE_NONE, verdicts);
    ids.ecrc_status = zf_ws_field("ecrc.status", "ECRC status", FT_UINT8, BASE_NONE, verdicts);
    ids.responder = zf_ws_field("responder", "Responder in the chain", FT_UINT8, BASE_DEC, NULL);
    ids.bank = zf_ws_field("bank", "Bank", FT_UINT8, BASE_DEC, NULL);
    ids.epoch = zf_ws_field("seq.epoch", "Epoch", FT_UINT64, BASE_HEX, NULL);
    ids.number = zf_ws_field("seq.number", "Sequence number", FT_UINT32, BASE_DEC, NULL);
    ids.oldest = zf_ws_field("seq.oldest", "Oldest unanswered", FT_UINT32, BASE_DEC, NULL);
    ids.incarnation =
        zf_ws_field("seq.incarnation", "Responder's incarnation", FT_UINT32, BASE_HEX, NULL);
    ids.subtree = zf_ws_subtree();
    ids.header_subtree = zf_ws_subtree();
    ids.sequence_subtree = zf_ws_subtree();
    ids.inner_subtree = zf_ws_subtree();
    for (const struct zf_wire_part *part = zf_wire_common.parts; part->field != ZF_F_BODY; part++)
        in_common_header[part->field] = true;
    zf_ws_analysis_register();
    zf_ws_merge_register();
    zf_ws_io_register();
}

static void decode(struct zf_ws_packet *packet, tvbuff_t *frame, unsigned offset)
{
    unsigned left = tvb_reported_length_remaining(frame, offset);

    packet->size = zf_packet_size(tvb_get_ptr(frame, offset, sizeof(uint32_t)));
    packet->framed = packet->size >= ZF_PACKET_MIN && packet->size <= ZF_MIN(left, ZF_PACKET_MAX);
    packet->tvb = tvb_new_subset_length(frame, offset, CLAMP(packet->size, ZF_PACKET_MIN, left));
    packet->captured = tvb_captured_length(packet->tvb);
    packet->bytes = tvb_get_ptr(packet->tvb, 0, ZF_MAX(packet->captured, KIND_KNOWN_SIZE));
    packet->status = zf_wire_decode(packet->bytes, packet->captured, &packet->wire);
    packet->damaged =
        !zf_pcrc_ok(packet->bytes) || (packet->framed && packet->captured == packet->size &&
                                       !zf_ecrc_ok(packet->bytes, packet->size));
}

static void add_sequence(const struct zf_ws_packet *packet, proto_item *item, unsigned offset)
{
    proto_tree *tree = proto_item_add_subtree(item, ids.sequence_subtree);

    proto_item_append_text(item, " (below, as zfab uses it)");
    proto_tree_add_item(tree, ids.epoch, packet->tvb, offset, 8, ENC_LITTLE_ENDIAN);
    proto_tree_add_item(tree, ids.number, packet->tvb, offset + 8, 4, ENC_LITTLE_ENDIAN);
    proto_tree_add_item(tree, zf_packet_is_request(packet->bytes) ? ids.oldest : ids.incarnation,
                        packet->tvb, offset + 12, 4, ENC_LITTLE_ENDIAN);
}

static void add_bank(const struct zf_ws_packet *packet, proto_tree *tree,
                     const struct zf_wire_value *tag)
{
    zf_ws_generated(proto_tree_add_uint(tree, ids.responder, packet->tvb, tag->offset, tag->size,
                                        zf_p2p_responder(tag->number)));
    zf_ws_generated(proto_tree_add_uint(tree, ids.bank, packet->tvb, tag->offset, tag->size,
                                        zf_p2p_bank(tag->number)));
}

static proto_item *add_value(const struct zf_ws_packet *packet, proto_tree *tree,
                             const struct zf_wire_value *value)
{
    const char *kind = zf_opcode_name(zf_packet_ocl(packet->bytes), value->number);
    int id = ids.fields[value->field];

    if (value->field == ZF_F_OPCODE)
        return proto_tree_add_uint_format_value(tree, id, packet->tvb, value->offset, value->size,
                                                value->number, "%s (%" PRIu64 ")",
                                                kind ? kind : "Unknown", value->number);
    switch (zf_wire_fields[value->field].format) {
    case ZF_WIRE_NUMBER:
        return proto_tree_add_uint(tree, id, packet->tvb, value->offset, value->size,
                                   value->number);
    case ZF_WIRE_HEX:
        return proto_tree_add_uint64(tree, id, packet->tvb, value->offset, value->size,
                                     value->number);
    default:
        return value->size ? proto_tree_add_item(tree, id, packet->tvb, value->offset, value->size,
                                                 ENC_BIG_ENDIAN)
                           : NULL;
    }
}

static void add_verdict(const struct zf_ws_packet *packet, proto_tree *tree,
                        enum zf_wire_field_id field, uint32_t right)
{
    bool prelude = field == ZF_F_PCRC;
    uint32_t held =
        prelude ? zf_ws_number(packet, field) : zf_packet_ecrc(packet->bytes, packet->size);
    proto_item *item = zf_ws_generated(
        proto_tree_add_uint(tree, prelude ? ids.pcrc_status : ids.ecrc_status, packet->tvb, 0, 0,
                            held == right ? PROTO_CHECKSUM_E_GOOD : PROTO_CHECKSUM_E_BAD));

    if (held == right)
        return;
    proto_item_append_text(item, ", should be 0x%x", right);
    zf_ws_flag(packet->pinfo, item, prelude ? ZF_WS_BAD_PCRC : ZF_WS_BAD_ECRC);
}

static void add_fields(const struct zf_ws_packet *packet, proto_tree *tree)
{
    proto_tree *header = proto_tree_add_subtree_format(
        tree, packet->tvb, 0, ZF_MIN(packet->captured, HEADER_SIZE), ids.header_subtree, NULL,
        "Common header, VC: %u, Length: %u bytes", zf_packet_vc(packet->bytes), packet->size);

    for (size_t i = 0; tree && i < packet->wire.count; i++) {
        const struct zf_wire_value *value = &packet->wire.values[i];
        proto_item *item = add_value(packet, in_common_header[value->field] ? header : tree, value);

        if (value->field == ZF_F_NEXT_HDR)
            add_sequence(packet, item, value->offset);
        if (value->field == ZF_F_TAG && zf_packet_is_p2p(packet->bytes))
            add_bank(packet, tree, value);
    }
    add_verdict(packet, tree, ZF_F_PCRC, zf_pcrc(zf_packet_vc(packet->bytes), packet->size));
    if (packet->framed && packet->captured == packet->size)
        add_verdict(packet, tree, ZF_F_ECRC, zf_ecrc(packet->bytes, packet->size));
    else
        zf_ws_generated(proto_tree_add_uint(tree, ids.ecrc_status, packet->tvb, 0, 0,
                                            PROTO_CHECKSUM_E_UNVERIFIED));
}

/* The packets within an encapsulation. What those hold in turn is not opened. */
static void add_inner_packets(const struct zf_ws_packet *outer, proto_tree *tree)
{
    const struct zf_wire_value *value = zf_wire_get(&outer->wire, ZF_F_INNER);
    struct zf_encap encap;

    if (!value)
        return;
    if (!zf_encap_split(value->bytes, value->size, &encap))
        zf_ws_report(outer->pinfo, tree, ZF_WS_MALFORMED,
                     "Malformed: it does not hold 1 to %d sound packets", ZF_ENCAP_PACKETS_MAX);
    for (unsigned i = 0; tree && i < encap.count; i++) {
        struct zf_ws_packet inner = {.pinfo = outer->pinfo, .point = outer->point};

        decode(&inner, outer->tvb, encap.packets[i] - outer->bytes);
        add_fields(&inner,
                   proto_tree_add_subtree_format(tree, inner.tvb, 0, -1, ids.inner_subtree, NULL,
                                                 "Inner packet, %s", zf_ws_summary(&inner, NULL)));
    }
}

static bool mask_fits(const struct zf_ws_packet *packet)
{
    const struct zf_wire_value *payload = zf_wire_get(&packet->wire, ZF_F_PAYLOAD);

    if (!payload || !zf_ws_has(packet, ZF_F_MASK) || payload->size == 64)
        return true;
    return payload->size < 64 && zf_ws_number(packet, ZF_F_MASK) >> payload->size == 0;
}

static void judge(const struct zf_ws_packet *packet, proto_item *item)
{
    packet_info *pinfo = packet->pinfo;

    if (!packet->framed)
        zf_ws_report(
            pinfo, item, ZF_WS_MALFORMED, "Malformed: a length of %u bytes %s", packet->size,
            packet->size < ZF_PACKET_MIN || packet->size > ZF_PACKET_MAX ? "is not allowed"
                                                                         : "runs past the frame");
    else if (packet->status == ZF_WIRE_BAD_LENGTH)
        zf_ws_report(pinfo, item, ZF_WS_MALFORMED,
                     "Malformed: a length of %u bytes does not suit its opcode and flags",
                     packet->size);
    else if (!mask_fits(packet))
        zf_ws_report(pinfo, item, ZF_WS_MALFORMED, "Malformed: the mask does not suit the payload");
    else if (packet->status == ZF_WIRE_NO_LAYOUT)
        zf_ws_flag(pinfo, item, ZF_WS_NO_LAYOUT);
}

static void add_address(const struct zf_ws_packet *packet, const struct zf_ws_sighting *sighting,
                        proto_tree *tree, bool source)
{
    const char *text = zf_ws_address(packet, sighting, source);
    enum zf_wire_field_id cid = source ? ZF_F_SCID : ZF_F_DCID;

    set_address(source ? &packet->pinfo->src : &packet->pinfo->dst, AT_STRINGZ, strlen(text) + 1,
                text);
    proto_item_set_hidden(proto_tree_add_string(tree, source ? ids.source : ids.destination,
                                                packet->tvb, 0, 0, text));
    proto_item_set_hidden(proto_tree_add_string(tree, ids.endpoint, packet->tvb, 0, 0, text));
    if (zf_ws_has(packet, cid))
        proto_item_set_hidden(
            proto_tree_add_uint(tree, ids.cid, packet->tvb, 0, 0, zf_ws_number(packet, cid)));
}

static void tally(const struct zf_ws_packet *packet, const struct zf_ws_sighting *sighting)
{
    struct zf_ws_tally entry = {packet->pinfo->src, packet->pinfo->dst, packet->size};

    /* Each exchange is timed once, as near to its requester as the capture was taken. */
    if (sighting && sighting->request && !sighting->repeats && !sighting->request->same_as &&
        sighting->request->response_in == sighting->frame) {
        entry.asked_at = &sighting->request->time;
        entry.request_ocl = sighting->exchange->ocl;
        entry.request_opcode = sighting->exchange->opcode;
    }
    zf_ws_statistics_add(packet->pinfo, &entry);
}

unsigned zf_ws_packet_dissect(tvbuff_t *frame, unsigned offset, packet_info *pinfo,
                              proto_tree *root, const struct zf_ws_point *point)
{
    struct zf_ws_packet packet = {.pinfo = pinfo, .point = point};

    decode(&packet, frame, offset);

    bool sound = packet.framed && !packet.damaged && packet.status != ZF_WIRE_BAD_LENGTH &&
                 packet.captured >= HEADER_SIZE;
    const struct zf_ws_sighting *sighting = sound ? zf_ws_sighting_of(&packet, offset) : NULL;
    const char *kind = zf_opcode_name(zf_packet_ocl(packet.bytes), zf_packet_opcode(packet.bytes));
    proto_item *item = proto_tree_add_item(root, zf_ws_protocol, packet.tvb, 0, -1, ENC_NA);
    proto_tree *tree = proto_item_add_subtree(item, ids.subtree);

    if (root || pinfo->cinfo) {
        const char *summary = zf_ws_summary(&packet, sighting);

        col_append_str(pinfo->cinfo, COL_INFO, summary);
        proto_item_append_text(item, ", %s", summary);
    }
    if (kind)
        zf_ws_generated(proto_tree_add_string(tree, ids.kind, packet.tvb, 0, 0, kind));
    if (packet.wire.kind && packet.wire.kind->project_defined) {
        zf_ws_generated(proto_tree_add_boolean(tree, ids.project_defined, packet.tvb, 0, 0, true));
        proto_item_append_text(item, " (project-defined)");
    }
    add_address(&packet, sighting, tree, true);
    add_address(&packet, sighting, tree, false);
    add_fields(&packet, tree);
    add_inner_packets(&packet, tree);
    zf_ws_merge_add(&packet, tree);
    if (zf_ws_io_add(&packet, tree))
        zf_ws_generated(proto_tree_add_boolean(tree, ids.project_defined, packet.tvb, 0, 0, true));
    judge(&packet, item);
    if (sound) {
        zf_ws_analysis_add(&packet, sighting, tree);
        tally(&packet, sighting);
    }
    if (!packet.framed || !zf_pcrc_ok(packet.bytes))
        return 0;
    /* Wireshark then says in its own words that a snap length cut the frame. */
    tvb_ensure_bytes_exist(frame, offset, packet.size);
    return packet.size;
}
