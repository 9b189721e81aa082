/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The Wireshark plugin, inside libwireshark. An input's frames are read in two passes,
 * as Wireshark does. What Wireshark would report as a dissector's bug ends the process.
 */
#include <epan/addr_resolv.h>
#include <epan/column-info.h>
#include <epan/column.h>
#include <epan/epan.h>
#include <epan/epan_dissect.h>
#include <stdlib.h>
#include <wiretap/wtap.h>
#include <wsutil/filesystem.h>
#include <wsutil/privileges.h>
#include <wsutil/wslog.h>

#include "pcap-dissector/decode/layers.h"
#include "pcap-dissector/wireshark/frame.h"
#include "tests/fuzz/host/captures.h"
#include "tests/fuzz/host/rig.h"

enum {
    FRAMES_MAX = 256,
    FRAMES_PER_CAPTURE = 50000,
};

static column_info columns;

/* Opening one takes as long as a thousand inputs, so they share it, each as a fabric of its own. */
static struct capture {
    epan_t *session;
    unsigned frame_count;
    uint16_t fabric_id;
} capture;

/* Faults in the others are not ours to find. */
static void keep_only_carriers(void)
{
    static const char *const carriers[] = {"frame", "eth",  "ethertype", "vlan", "sll",  "raw",
                                           "ip",    "ipv6", "udp",       "data", "genz", NULL};
    void *cookie;

    for (int id = proto_get_first_protocol(&cookie); id != -1;
         id = proto_get_next_protocol(&cookie))
        if (!proto_is_pino(find_protocol_by_id(id)) && proto_can_toggle_protocol(id) &&
            !g_strv_contains(carriers, proto_get_protocol_filter_name(id)))
            proto_set_decoding(id, false);
}

static void start(void)
{
    static const proto_plugin plugin = {zf_ws_register, zf_ws_hand_off};

    /* Wireshark's own pools would hide their objects' bounds from ASan. */
    setenv("WIRESHARK_DEBUG_WMEM_OVERRIDE", "simple", 1);
    setenv("WIRESHARK_ABORT_ON_DISSECTOR_BUG", "1", 1);
    setenv("WIRESHARK_CONFIG_DIR", zf_fuzz_scratch(), 1);
    rig_ignores_leaks = true;
    ws_log_init("fuzz", NULL);
    init_process_policies();
    g_free(configuration_init("fuzz", NULL));
    wtap_init(false);
    proto_register_plugin(&plugin);
    ck_assert(epan_init(NULL, NULL, false));

    const e_prefs *preferences = epan_load_settings();
    disable_name_resolution();
    keep_only_carriers();
    build_column_format_array(&columns, preferences->num_cols, true);
}

static void check_item(proto_node *node, void *context) /* NOLINT(misc-no-recursion) */
{
    field_info *field = PNODE_FINFO(node);
    char label[ITEM_LABEL_LENGTH];

    if (g_str_has_prefix(field->hfinfo->abbrev, "genz")) {
        proto_item_fill_label(field, label);

        const char *text = field->rep ? field->rep->representation : label;
        rig_assert_printable(text, strlen(text));
    }
    proto_tree_children_foreach(node, check_item, context);
}

static wtap_rec record_of(const struct captured_frame *frame, unsigned number)
{
    wtap_rec record = {
        .rec_type = REC_TYPE_PACKET,
        .presence_flags = WTAP_HAS_TS | WTAP_HAS_CAP_LEN | WTAP_HAS_INTERFACE_ID,
        .ts = {number / 4, 0},
        .rec_header.packet_header = {frame->size, frame->length, WTAP_ENCAP_ETHERNET, frame->iface},
        .block = wtap_block_create(WTAP_BLOCK_PACKET),
    };

    if (frame->link_type != ZF_LINKTYPE_ETHERNET)
        record.rec_header.packet_header.pkt_encap =
            frame->link_type == ZF_LINKTYPE_RAW   ? WTAP_ENCAP_RAW_IP
            : frame->link_type == ZF_LINKTYPE_SLL ? WTAP_ENCAP_SLL
                                                  : WTAP_ENCAP_SLL2;
    wtap_block_add_uint32_option(record.block, OPT_PKT_FLAGS, frame->inbound ? 1 : 2);
    if (frame->comment)
        wtap_block_add_string_option(record.block, OPT_COMMENT, frame->comment,
                                     strlen(frame->comment));
    return record;
}

/* Only the second builds a tree. Returns the number of frames. */
static unsigned make_pass(struct zf_fuzz_input input, frame_data *frames, bool is_second)
{
    struct captured_frame frame = {0};
    epan_dissect_t dissection;
    unsigned count = 0;

    epan_dissect_init(&dissection, capture.session, is_second, is_second);
    for (; captures_next(&input, capture.fabric_id, &frame); count++) {
        wtap_rec record = record_of(&frame, count);

        if (!is_second)
            frame_data_init(&frames[count], capture.frame_count + count + 1, &record, 0, 0);
        epan_dissect_run(&dissection, WTAP_FILE_TYPE_SUBTYPE_UNKNOWN, &record,
                         tvb_new_real_data(frame.bytes, frame.size, (int)frame.length),
                         &frames[count], is_second ? &columns : NULL);
        if (is_second)
            proto_tree_children_foreach(dissection.tree, check_item, NULL);
        epan_dissect_reset(&dissection);
        wtap_block_unref(record.block);
        input.size = count + 1 < FRAMES_MAX ? input.size : 0;
    }
    epan_dissect_cleanup(&dissection);
    return count;
}

static const nstime_t *time_of(struct packet_provider_data *provider ZF_UNUSED,
                               guint32 number ZF_UNUSED)
{
    static const nstime_t zero;

    return &zero;
}

static void run(struct zf_fuzz_input input)
{
    static const struct packet_provider_funcs provider = {time_of};
    static frame_data frames[FRAMES_MAX];

    if (capture.frame_count >= FRAMES_PER_CAPTURE) {
        epan_free(capture.session);
        capture = (struct capture){0};
    }
    if (!capture.session)
        capture.session = epan_new(NULL, &provider);
    capture.fabric_id++;

    unsigned count = make_pass(input, frames, false);
    make_pass(input, frames, true);
    capture.frame_count += count;
    while (count)
        frame_data_destroy(&frames[--count]);
}

static void seed(void)
{
    captures_seed("");
}

ZF_FUZZ_TARGET(dissector, .max_size = CAPTURES_MAX_SIZE, .brief_runs = 50, .start = start,
               .seed = seed, .run = run)
