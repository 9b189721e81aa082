/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "pcap-dissector/wireshark/frame.h"

#include <epan/prefs.h>

#include "dataplane/wire/envelope.h"
#include "dataplane/wire/seal.h"
#include "pcap-dissector/wireshark/message.h"
#include "pcap-dissector/wireshark/packet.h"
#include "pcap-dissector/wireshark/version.h"

static struct {
    int version, kind, count, link_id, fabric_id, padding, drop_reason, subtree;
    int seal_path, seal_tag, seal_counter, seal_length;
    int envelope_sequence, envelope_channel, wants_ptp, wants_knock, knock;
} ids;

static dissector_handle_t ethernet_handle, udp_handle;
static dissector_handle_t ptp_frames, ptp_datagrams; /* Wireshark's own, for all but envelopes */
static unsigned ethertype = ZF_ETHERTYPE;
static range_t *udp_ports;
static unsigned first_fabric;
static bool bundles_cut;

static const value_string kinds[] = {
    {ZF_LINK_PACKETS, "Packets"}, {ZF_LINK_MESSAGE, "Link message"}, {0, NULL}};

static struct zf_ws_point locate(tvbuff_t *tvb, packet_info *pinfo,
                                 const struct zf_link_header *header)
{
    struct zf_ws_origin origin = zf_ws_origin_of(tvb, pinfo, "dropped: ");
    uint32_t numbers[] = {origin.iface, origin.direction, header->link_id, pinfo->vlan_id};
    uint64_t hop = zf_ws_hash(ZF_WS_HASH_START, numbers, sizeof(numbers));

    hop = zf_ws_hash(hop, pinfo->dl_src.data, pinfo->dl_src.len);
    hop = zf_ws_hash(hop, pinfo->net_src.data, pinfo->net_src.len);
    if (!first_fabric)
        first_fabric = header->fabric_id;
    bundles_cut |= header->count > 1 && tvb_captured_length(tvb) < tvb_reported_length(tvb);
    return (struct zf_ws_point){origin.iface,
                                header->fabric_id == first_fabric ? 0 : header->fabric_id, hop,
                                origin.comment, bundles_cut};
}

static proto_item *add_header(tvbuff_t *tvb, proto_tree *root, const struct zf_link_header *header)
{
    proto_item *item = proto_tree_add_protocol_format(
        root, zf_ws_protocol, tvb, 0, ZF_LINK_HEADER_SIZE,
        "Gen-Z link header (zfab's own), Link: %u, Fabric: %u", header->link_id, header->fabric_id);
    proto_tree *tree = proto_item_add_subtree(item, ids.subtree);

    proto_tree_add_uint(tree, ids.version, tvb, 0, 1, header->version);
    proto_tree_add_uint(tree, ids.kind, tvb, 0, 1, header->kind);
    proto_tree_add_uint(tree, ids.count, tvb, 1, 1, header->count);
    proto_tree_add_uint(tree, ids.link_id, tvb, 2, 2, header->link_id);
    proto_tree_add_uint(tree, ids.fabric_id, tvb, 4, 2, header->fabric_id);
    return item;
}

/* Returns where the packets end, or 0 if that cannot be told. */
static unsigned dissect_bundle(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root,
                               proto_item *header, unsigned count, const struct zf_ws_point *point)
{
    unsigned offset = ZF_LINK_HEADER_SIZE;

    if (count == 0)
        zf_ws_report(pinfo, header, ZF_WS_MALFORMED, "Malformed: a bundle of no packets");
    if (count > 1)
        col_append_fstr(pinfo->cinfo, COL_INFO, "Bundle of %u: ", count);
    for (unsigned i = 0; i < count; i++) {
        if (tvb_reported_length_remaining(tvb, offset) < ZF_PACKET_MIN) {
            zf_ws_report(pinfo, header, ZF_WS_MALFORMED,
                         "Malformed: the frame ends after %u of its %u packets", i, count);
            return 0;
        }
        if (i > 0)
            col_append_str(pinfo->cinfo, COL_INFO, " | ");

        unsigned size = zf_ws_packet_dissect(tvb, offset, pinfo, root, point);

        if (size == 0)
            return 0;
        offset += size;
    }
    return offset;
}

/* Returns what it encloses. There is no key here to check its tag with. */
static tvbuff_t *dissect_seal(tvbuff_t *tvb, proto_tree *root)
{
    const uint8_t *seal = tvb_get_ptr(tvb, 0, ZF_SEAL_SIZE);
    proto_item *item = proto_tree_add_protocol_format(root, zf_ws_protocol, tvb, 0, ZF_SEAL_SIZE,
                                                      "Gen-Z frame seal (zfab's own), not checked");
    proto_tree *tree = proto_item_add_subtree(item, ids.subtree);

    proto_tree_add_uint(tree, ids.seal_path, tvb, 2, 2, zf_link_header_load(seal).link_id);
    proto_tree_add_item(tree, ids.seal_tag, tvb, ZF_SEAL_TAG_AT, ZF_SEAL_TAG_SIZE, ENC_NA);
    proto_tree_add_uint64(tree, ids.seal_counter, tvb, ZF_SEAL_COUNTER_AT, 8,
                          zf_seal_counter(seal));
    proto_tree_add_uint(tree, ids.seal_length, tvb, ZF_SEAL_LENGTH_AT, 2, zf_seal_length(seal));
    return tvb_new_subset_remaining(tvb, ZF_SEAL_SIZE);
}

static bool has_envelope(tvbuff_t *tvb)
{
    return tvb_captured_length(tvb) >= ZF_ENVELOPE_SIZE &&
           zf_is_envelope(tvb_get_ptr(tvb, 0, ZF_ENVELOPE_SIZE), ZF_ENVELOPE_SIZE);
}

/* Returns what it encloses, or NULL. */
static tvbuff_t *dissect_envelope(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root)
{
    struct zf_envelope envelope = zf_envelope_load(tvb_get_ptr(tvb, 0, ZF_ENVELOPE_SIZE));
    proto_item *item = proto_tree_add_protocol_format(
        root, zf_ws_protocol, tvb, 0, ZF_ENVELOPE_SIZE, "Gen-Z envelope (zfab's own), a PTP Sync");
    proto_tree *tree = proto_item_add_subtree(item, ids.subtree);
    const int at = ZF_ENVELOPE_FLAGS_AT;

    proto_tree_add_uint(tree, ids.envelope_sequence, tvb, ZF_ENVELOPE_SEQUENCE_AT, 2,
                        envelope.sequence);
    proto_tree_add_item(tree, ids.envelope_channel, tvb, ZF_ENVELOPE_CHANNEL_AT, 2, ENC_BIG_ENDIAN);
    proto_tree_add_boolean(tree, ids.wants_ptp, tvb, at, 1, envelope.flags & ZF_ENVELOPE_WANTS_PTP);
    proto_tree_add_boolean(tree, ids.wants_knock, tvb, at, 1,
                           !!(envelope.flags & ZF_ENVELOPE_WANTS_KNOCK));
    proto_tree_add_boolean(tree, ids.knock, tvb, at, 1, !!(envelope.flags & ZF_ENVELOPE_KNOCK));
    if (!envelope.is_empty)
        return tvb_new_subset_remaining(tvb, ZF_ENVELOPE_SIZE);
    col_set_str(pinfo->cinfo, COL_INFO,
                envelope.flags & ZF_ENVELOPE_KNOCK ? "Knock" : "Empty envelope");
    return NULL;
}

static int dissect_frame(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root, ZF_UNUSED void *data)
{
    int taken = tvb_captured_length(tvb);

    col_set_str(pinfo->cinfo, COL_PROTOCOL, "Gen-Z");
    col_clear(pinfo->cinfo, COL_INFO);
    if (has_envelope(tvb))
        tvb = dissect_envelope(tvb, pinfo, root);
    if (!tvb)
        return taken;
    if (zf_is_seal(tvb_get_ptr(tvb, 0, 1)))
        tvb = dissect_seal(tvb, root);

    struct zf_link_header header = zf_link_header_load(tvb_get_ptr(tvb, 0, ZF_LINK_HEADER_SIZE));
    struct zf_ws_point point = locate(tvb, pinfo, &header);
    proto_item *item = add_header(tvb, root, &header);
    proto_tree *tree = proto_item_get_subtree(item);
    unsigned end = 0;

    /* First, since a snap length ends the dissection early. */
    if (point.dropped) {
        const char *reason =
            format_text(pinfo->pool, (const uint8_t *)point.dropped, strlen(point.dropped));

        zf_ws_report(
            pinfo, zf_ws_generated(proto_tree_add_string(tree, ids.drop_reason, tvb, 0, 0, reason)),
            ZF_WS_DROPPED, "Dropped: %s", reason);
        col_append_str(pinfo->cinfo, COL_INFO, " ");
    }
    if (header.version != ZF_LINK_VERSION || !try_val_to_str(header.kind, kinds)) {
        zf_ws_flag(pinfo, item, ZF_WS_FOREIGN);
        call_data_dissector(tvb_new_subset_remaining(tvb, ZF_LINK_HEADER_SIZE), pinfo, root);
    } else if (header.kind == ZF_LINK_MESSAGE) {
        end = zf_ws_message_dissect(tvb, ZF_LINK_HEADER_SIZE, pinfo, root);
    } else {
        end = dissect_bundle(tvb, pinfo, root, item, header.count, &point);
    }
    if (end && tvb_captured_length_remaining(tvb, end) > 0)
        proto_tree_add_item(tree, ids.padding, tvb, end, -1, ENC_NA);
    return taken;
}

/* Other programs may be given our port number for a moment, so leave what is not ours. */
static int dissect_datagram(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root, void *data)
{
    if (tvb_reported_length(tvb) < ZF_LINK_HEADER_SIZE || tvb_captured_length(tvb) == 0 ||
        (*tvb_get_ptr(tvb, 0, 1) >> 4 != ZF_LINK_VERSION && !has_envelope(tvb)))
        return 0;
    return dissect_frame(tvb, pinfo, root, data);
}

static int dissect_ptp_frame(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root, void *data)
{
    if (has_envelope(tvb))
        return dissect_frame(tvb, pinfo, root, data);
    return ptp_frames ? call_dissector_only(ptp_frames, tvb, pinfo, root, data) : 0;
}

static int dissect_ptp_datagram(tvbuff_t *tvb, packet_info *pinfo, proto_tree *root, void *data)
{
    if (has_envelope(tvb))
        return dissect_frame(tvb, pinfo, root, data);
    return ptp_datagrams ? call_dissector_only(ptp_datagrams, tvb, pinfo, root, data) : 0;
}

/* Returns the dissector that had the address. */
static dissector_handle_t take_over(const char *table, unsigned address, dissector_t dissector)
{
    dissector_handle_t previous = dissector_get_uint_handle(find_dissector_table(table), address);

    dissector_add_uint(table, address,
                       create_dissector_handle_with_name_and_description(dissector, zf_ws_protocol,
                                                                         NULL, "Gen-Z or PTP"));
    return previous;
}

static void apply_preferences(void)
{
    static unsigned claimed_ethertype;
    static range_t *claimed_ports;

    if (claimed_ethertype)
        dissector_delete_uint("ethertype", claimed_ethertype, ethernet_handle);
    claimed_ethertype = ethertype <= UINT16_MAX ? ethertype : 0;
    if (claimed_ethertype)
        dissector_add_uint("ethertype", claimed_ethertype, ethernet_handle);

    dissector_delete_uint_range("udp.port", claimed_ports, udp_handle);
    wmem_free(wmem_epan_scope(), claimed_ports);
    claimed_ports = range_copy(wmem_epan_scope(), udp_ports);
    dissector_add_uint_range("udp.port", claimed_ports, udp_handle);
}

static void register_preferences(void)
{
    module_t *module = prefs_register_protocol(zf_ws_protocol, apply_preferences);

    prefs_register_uint_preference(module, "ethertype", "EtherType",
                                   "The EtherType of Gen-Z frames, in hexadecimal; 0 for none", 16,
                                   &ethertype);
    range_convert_str(wmem_epan_scope(), &udp_ports, G_STRINGIFY(ZF_UDP_PORT), UINT16_MAX);
    prefs_register_range_preference(module, "udp.port", "UDP ports",
                                    "The UDP ports of Gen-Z datagrams, such as 28789,5000-5003",
                                    &udp_ports, UINT16_MAX);
}

static void start_file(void)
{
    first_fabric = 0;
    bundles_cut = false;
}

void zf_ws_register(void)
{
    zf_ws_registry_open();
    ids.version = zf_ws_field("link.version", "Version", FT_UINT8, BASE_DEC, NULL);
    ids.kind = zf_ws_field("link.kind", "Kind", FT_UINT8, BASE_DEC, kinds);
    ids.count = zf_ws_field("link.count", "Packets", FT_UINT8, BASE_DEC, NULL);
    ids.link_id = zf_ws_field("link.id", "Link ID", FT_UINT16, BASE_DEC, NULL);
    ids.fabric_id = zf_ws_field("link.fabric", "Fabric ID", FT_UINT16, BASE_DEC, NULL);
    ids.padding = zf_ws_field("link.padding", "Padding", FT_BYTES, BASE_NONE, NULL);
    ids.seal_path = zf_ws_field("seal.path", "Path ID", FT_UINT16, BASE_DEC, NULL);
    ids.seal_tag = zf_ws_field("seal.tag", "Tag", FT_BYTES, BASE_NONE, NULL);
    ids.seal_counter = zf_ws_field("seal.counter", "Counter", FT_UINT64, BASE_DEC, NULL);
    ids.seal_length = zf_ws_field("seal.length", "Length", FT_UINT16, BASE_DEC, NULL);
    ids.envelope_sequence = zf_ws_field("envelope.sequence", "Sequence", FT_UINT16, BASE_DEC, NULL);
    ids.envelope_channel =
        zf_ws_field("envelope.channel", "Channel", FT_UINT16, BASE_DEC_HEX, NULL);
    ids.wants_ptp =
        zf_ws_field("envelope.wants_ptp", "Wants PTP's addresses", FT_BOOLEAN, BASE_NONE, NULL);
    ids.wants_knock =
        zf_ws_field("envelope.wants_knock", "Wants knocks", FT_BOOLEAN, BASE_NONE, NULL);
    ids.knock = zf_ws_field("envelope.knock", "Knock", FT_BOOLEAN, BASE_NONE, NULL);
    ids.drop_reason = zf_ws_field("drop_reason", "Dropped as", FT_STRING, BASE_NONE, NULL);
    ids.subtree = zf_ws_subtree();
    zf_ws_message_register();
    zf_ws_packet_register();
    zf_ws_statistics_register(zf_ws_protocol);
    register_init_routine(start_file);

    ethernet_handle = register_dissector("genz", dissect_frame, zf_ws_protocol);
    udp_handle = create_dissector_handle(dissect_datagram, zf_ws_protocol);
    register_preferences();
}

void zf_ws_hand_off(void)
{
    ptp_frames = take_over("ethertype", ZF_PTP_ETHERTYPE, dissect_ptp_frame);
    ptp_datagrams = take_over("udp.port", ZF_PTP_EVENT_PORT, dissect_ptp_datagram);
    apply_preferences();
}
