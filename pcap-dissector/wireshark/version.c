/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that depends on Wireshark's version: the symbols by which it loads a plugin, the records of
 * a capture file, and the tables under Statistics. Written for 4.0.
 */
#include "pcap-dissector/wireshark/version.h"

#include <epan/conversation_filter.h>
#include <epan/conversation_table.h>
#include <epan/srt_table.h>
#include <wiretap/wtap.h>
#include <ws_version.h>

#include "dataplane/wire/codes.h"
#include "pcap-dissector/wireshark/frame.h"

#define EXPORTED __attribute__((visibility("default")))

EXPORTED const char plugin_version[] = ZF_VERSION;
EXPORTED const int plugin_want_major = WIRESHARK_VERSION_MAJOR;
EXPORTED const int plugin_want_minor = WIRESHARK_VERSION_MINOR;
EXPORTED void plugin_register(void);

void plugin_register(void)
{
    static const proto_plugin plugin = {zf_ws_register, zf_ws_hand_off};

    proto_register_plugin(&plugin);
}

static const char *find_comment(wtap_block_t block, const char *prefix)
{
    char *comment;

    for (unsigned i = 0; wtap_block_get_nth_string_option_value(block, OPT_COMMENT, i, &comment) ==
                         WTAP_OPTTYPE_SUCCESS;
         i++)
        if (g_str_has_prefix(comment, prefix))
            return comment + strlen(prefix);
    return NULL;
}

struct zf_ws_origin zf_ws_origin_of(tvbuff_t *tvb, packet_info *pinfo, const char *comment_prefix)
{
    const wtap_rec *record = pinfo->rec;
    const wtap_packet_header *header = &record->rec_header.packet_header;
    struct zf_ws_origin origin = {0};
    uint32_t flags;

    if (record->presence_flags & WTAP_HAS_INTERFACE_ID)
        origin.iface = header->interface_id;
    if (record->block) {
        origin.comment = find_comment(record->block, comment_prefix);
        if (wtap_block_get_uint32_option_value(record->block, OPT_PKT_FLAGS, &flags) ==
            WTAP_OPTTYPE_SUCCESS)
            origin.direction = PACK_FLAGS_DIRECTION(flags);
    }

    /* A capture on "any" has these in each frame, and Wireshark does not pass them on. */
    tvbuff_t *frame = tvb_get_ds_tvb(tvb);

    if (header->pkt_encap == WTAP_ENCAP_SLL && tvb_bytes_exist(frame, 0, 2)) {
        origin.direction = tvb_get_ntohs(frame, 0);
    } else if (header->pkt_encap == WTAP_ENCAP_SLL2 && tvb_bytes_exist(frame, 0, 12)) {
        origin.iface ^= tvb_get_ntohl(frame, 4) << 12;
        origin.direction = tvb_get_ntohs(frame, 10) >> 8;
    }
    return origin;
}

static int tap;

static const char *address_filter(conv_filter_type_e type)
{
    switch (type) {
    case CONV_FT_SRC_ADDRESS:
        return "genz.src";
    case CONV_FT_DST_ADDRESS:
        return "genz.dst";
    case CONV_FT_ANY_ADDRESS:
        return "genz.endpoint";
    default:
        return CONV_FILTER_INVALID;
    }
}

static const char *conversation_filter(ZF_UNUSED conv_item_t *item, conv_filter_type_e type)
{
    return address_filter(type);
}

static const char *endpoint_filter(ZF_UNUSED endpoint_item_t *item, conv_filter_type_e type)
{
    return address_filter(type);
}

static tap_packet_status count_conversation(void *table, packet_info *pinfo,
                                            ZF_UNUSED epan_dissect_t *dissection, const void *data,
                                            tap_flags_t flags)
{
    static ct_dissector_info_t filters = {conversation_filter};
    const struct zf_ws_tally *tally = data;

    ((conv_hash_t *)table)->flags = flags;
    add_conversation_table_data(table, &tally->source, &tally->destination, 0, 0, 1, tally->size,
                                &pinfo->rel_ts, &pinfo->abs_ts, &filters, CONVERSATION_NONE);
    return TAP_PACKET_REDRAW;
}

static tap_packet_status count_endpoints(void *table, ZF_UNUSED packet_info *pinfo,
                                         ZF_UNUSED epan_dissect_t *dissection, const void *data,
                                         tap_flags_t flags)
{
    static et_dissector_info_t filters = {endpoint_filter};
    const struct zf_ws_tally *tally = data;

    ((conv_hash_t *)table)->flags = flags;
    add_endpoint_table_data(table, &tally->source, 0, true, 1, tally->size, &filters,
                            ENDPOINT_NONE);
    add_endpoint_table_data(table, &tally->destination, 0, false, 1, tally->size, &filters,
                            ENDPOINT_NONE);
    return TAP_PACKET_REDRAW;
}

static void start_response_times(ZF_UNUSED struct register_srt *registration, GArray *tables)
{
    srt_stat_table *table = init_srt_table("Gen-Z", NULL, tables, ZF_OCL_COUNT * ZF_OPCODE_COUNT,
                                           "Request", NULL, NULL);

    for (unsigned row = 0; row < ZF_OCL_COUNT * ZF_OPCODE_COUNT; row++) {
        const char *name = zf_opcode_name(row / ZF_OPCODE_COUNT, row % ZF_OPCODE_COUNT);

        init_srt_table_row(table, row, name ? name : "unassigned");
    }
}

static tap_packet_status count_response_time(void *tables, packet_info *pinfo,
                                             ZF_UNUSED epan_dissect_t *dissection, const void *data,
                                             ZF_UNUSED tap_flags_t flags)
{
    const struct zf_ws_tally *tally = data;

    if (!tally->asked_at)
        return TAP_PACKET_DONT_REDRAW;
    add_srt_table_data(g_array_index(((srt_data_t *)tables)->srt_array, srt_stat_table *, 0),
                       tally->request_ocl * ZF_OPCODE_COUNT + tally->request_opcode,
                       tally->asked_at, pinfo);
    return TAP_PACKET_REDRAW;
}

static gboolean has_conversation(packet_info *pinfo)
{
    return pinfo->src.type == AT_STRINGZ && pinfo->dst.type == AT_STRINGZ &&
           proto_is_frame_protocol(pinfo->layers, "genz");
}

static char *select_conversation(packet_info *pinfo)
{
    return g_strdup_printf("genz.endpoint == \"%s\" && genz.endpoint == \"%s\"",
                           (const char *)pinfo->src.data, (const char *)pinfo->dst.data);
}

void zf_ws_statistics_register(int protocol)
{
    tap = register_tap("genz");
    register_conversation_table(protocol, true, count_conversation, count_endpoints);
    register_conversation_filter("genz", "Gen-Z", has_conversation, select_conversation);
    register_srt_table(protocol, NULL, 1, count_response_time, start_response_times, NULL);
}

void zf_ws_statistics_add(packet_info *pinfo, const struct zf_ws_tally *tally)
{
    if (have_tap_listener(tap))
        tap_queue_packet(tap, pinfo, wmem_memdup(pinfo->pool, tally, sizeof(*tally)));
}
