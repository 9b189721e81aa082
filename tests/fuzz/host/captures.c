#include "tests/fuzz/host/captures.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/io_wire.h"
#include "dataplane/engine/tap.h"
#include "dataplane/wire/crc.h"
#include "dataplane/wire/envelope.h"
#include "dataplane/wire/merge.h"
#include "dataplane/wire/message.h"
#include "dataplane/wire/path_record.h"
#include "dataplane/wire/seal.h"
#include "pcap-dissector/decode/layers.h"
#include "tests/fuzz/host/rig.h"
#include "tests/unit/wire/samples.h"

/* A frame is a byte of these, a byte for its interface and link type, and a chunk. */
enum {
    HAS_LINK_HEADER = 1, /* if not, the chunk is packets, whose CRCs are made good */
    IS_WHOLE = 2,        /* nothing is put before it */
    INBOUND = 4,
    DROPPED = 8,
    CUT = 16, /* its last bytes, up to 32, were not captured */
};

static const unsigned link_types[] = {ZF_LINKTYPE_ETHERNET, ZF_LINKTYPE_RAW, ZF_LINKTYPE_SLL,
                                      ZF_LINKTYPE_SLL2};
static const struct zf_station station = {{2, 0, 0, 0, 0, 2}, ZF_UDP_PORT, 0x7f000002};

/* Returns how many there are. */
static unsigned seal_packets(uint8_t *at, size_t left)
{
    unsigned count = 0;

    for (size_t size; (size = zf_bundle_next(at, left)); at += size, left -= size, count++) {
        zf_store32(at, (zf_load32(at) & ~(~0U << 26)) | zf_pcrc(zf_packet_vc(at), size) << 26);
        zf_packet_seal(at, size);
    }
    return count + (left > 0);
}

bool captures_next(struct zf_fuzz_input *input, uint16_t fabric_id, struct captured_frame *frame)
{
    static uint8_t bytes[ZF_FRAME_HEADER_MAX + UINT16_MAX];

    free(frame->bytes);
    if (!input->size)
        return false;

    unsigned flags = zf_fuzz_u8(input), place = zf_fuzz_u8(input);
    struct zf_fuzz_input chunk = zf_fuzz_chunk(input);
    size_t below = flags & IS_WHOLE          ? 0
                   : flags & HAS_LINK_HEADER ? ZF_ETHERNET_SIZE
                                             : ZF_ETHERNET_SIZE + ZF_LINK_HEADER_SIZE;
    zf_frame_store_ethernet(bytes, &(struct zf_framing){0}, station.mac, ZF_ETHERTYPE);
    memcpy(bytes + below, chunk.bytes, chunk.size);
    if (below > ZF_ETHERNET_SIZE)
        zf_link_header_store(bytes + ZF_ETHERNET_SIZE,
                             &(struct zf_link_header){ZF_LINK_VERSION, ZF_LINK_PACKETS,
                                                      seal_packets(bytes + below, chunk.size), 0,
                                                      fabric_id});

    size_t length = below + chunk.size;
    size_t size = length - (flags & CUT ? ZF_MIN(length, (size_t)(flags / 32 + 1) * 4) : 0);
    *frame = (struct captured_frame){
        memcpy(zf_or_exit(malloc(ZF_MAX(size, (size_t)1))), bytes, size),
        size,
        length,
        link_types[flags & IS_WHOLE ? place / 4 % ZF_COUNT(link_types) : 0],
        place % 4,
        flags & INBOUND,
        flags & DROPPED ? "dropped: no-route" : NULL,
    };
    return true;
}

static const char *seed_prefix;

static void put_frame(unsigned flags, unsigned place, const void *bytes, size_t size)
{
    zf_fuzz_put_u8(flags);
    zf_fuzz_put_u8(place);
    zf_fuzz_put_chunk(bytes, size);
}

static void begin_seed(void)
{
    zf_fuzz_put(seed_prefix, strlen(seed_prefix));
}

static void seed_frame(unsigned flags, unsigned place, const void *bytes, size_t size)
{
    begin_seed();
    put_frame(flags, place, bytes, size);
    zf_fuzz_end_seed();
}

static void seed_write_msg(unsigned ocl, const uint8_t *payload, size_t size)
{
    struct zf_wire_packet packet;
    uint8_t bytes[ZF_PACKET_MAX];

    zf_wire_init(&packet, zf_wire_kind_find(ocl, ZF_OP_WRITE_MSG));
    zf_wire_set(&packet, ZF_F_PAYLOAD)->bytes = payload;
    zf_wire_set(&packet, ZF_F_PAYLOAD)->size = size;
    size = zf_wire_encode(bytes, &packet);
    ck_assert_uint_gt(size, 0);
    seed_frame(0, 0, bytes, size);
}

static void seed_packets(void)
{
    uint8_t bytes[ZF_PACKET_MAX];
    uint64_t random = 1;

    for (size_t i = 0; i < zf_wire_kind_count; i++)
        seed_frame(0, 0, bytes, sample_packet(&random, &zf_wire_kinds[i], NULL, bytes));
    for (unsigned type = 1; type < ZF_IO_TYPE_END; type++) {
        struct zf_io_message message = {.type = type, .services.count = 2};

        seed_write_msg(ZF_OCL_CTXID, bytes, zf_io_encode(&message, bytes));
    }
    seed_write_msg(ZF_OCL_CONTROL, bytes,
                   zf_merge_encode(bytes, &(struct zf_merge_message){
                                              ZF_MERGE_VERSION, ZF_MERGE_OFFER, .cid_count = 2}));
    seed_frame(0, 0, bytes,
               zf_path_packet_build(
                   bytes, &(struct zf_path_packet){
                              .message = {1, ZF_PATH_GET_PATHS | ZF_PATH_ANSWER, .count = 2}}));
}

static void seed_link_messages(void)
{
    uint8_t bytes[ZF_SEAL_SIZE + ZF_LINK_HEADER_SIZE + ZF_MESSAGE_SENT_MAX] = {0};
    uint8_t *header = bytes + ZF_SEAL_SIZE;

    zf_link_header_store(bytes, &(struct zf_link_header){ZF_LINK_VERSION, ZF_LINK_SEALED});
    zf_link_header_store(header, &(struct zf_link_header){ZF_LINK_VERSION, ZF_LINK_MESSAGE});
    for (unsigned type = 1; type < ZF_MESSAGE_TYPES; type++) {
        struct zf_message message = {0};
        const uint8_t *start = type % 2 ? bytes : header;

        ck_assert(zf_message_add(&message, &(struct zf_message_record){type}));
        memcpy(header + ZF_LINK_HEADER_SIZE, message.bytes, message.size);
        seed_frame(HAS_LINK_HEADER, 0, start, header + ZF_LINK_HEADER_SIZE + message.size - start);
    }
}

static void seed_carriers(void)
{
    static const struct zf_framing udp = {.vlan = 7, .udp = true, .udp_port = ZF_UDP_PORT};
    uint8_t room[256] = {0}, *frame = room + ZF_ENVELOPE_SIZE;
    size_t below = zf_frame_store_header(
        frame, &udp, &station, &(struct zf_link_header){ZF_LINK_VERSION, ZF_LINK_PACKETS, 1});
    size_t size = below + sizeof(sample_read), ip = ZF_ETHERNET_SIZE + ZF_VLAN_SIZE;
    uint8_t cooked[128] = {0x86, 0xdd, [20] = 0x60, [25] = 38, [26] = 17}; /* SLL2 and IPv6 */

    memcpy(frame + below, sample_read, sizeof(sample_read));
    zf_frame_finish_udp(frame + ip, sizeof(sample_read));
    seed_frame(IS_WHOLE, 0, frame, size);
    seed_frame(IS_WHOLE, 4, frame + ip, size - ip);
    memcpy(cooked + 60, frame + ip + ZF_IPV4_SIZE, size - ip - ZF_IPV4_SIZE);
    seed_frame(IS_WHOLE, 12, cooked, 60 + size - ip - ZF_IPV4_SIZE);
    zf_envelope_insert(&udp, frame, below - ZF_LINK_HEADER_SIZE,
                       ZF_LINK_HEADER_SIZE + sizeof(sample_read),
                       &(struct zf_envelope){.addressed_as_ptp = true});
    seed_frame(IS_WHOLE, 0, room, ZF_ENVELOPE_SIZE + size);
}

/* As much as `room` holds of what a manager's bridge sends to one neighbour, and gets. */
static void seed_discovery(const char *neighbour, size_t room)
{
    char *text = zf_format("components: {a: {kind: bridge, manager: primary}, b: {kind: %s}}\n"
                           "links: [[a.0, b.0]]",
                           neighbour);
    struct zf_error error;

    ck_assert_msg(rig_start(rig_parse(text), NULL, &error), "%s", error.text);
    struct zf_tap *tap = zf_tap_open(
        zf_node_engine(rig.node),
        &(struct zf_tap_config){
            &zf_node_hosted(rig.node, 0)->first_iface, 1, {true, true}, .buffer_size = ZF_MIB},
        &error);
    ck_assert(tap && rig_wait());

    struct zf_ring_end ring = zf_tap_ring(tap->memory, 0);
    ck_assert_ptr_nonnull(zf_ring_peek(&ring));
    begin_seed();
    for (const struct zf_tap_record *record;
         (record = zf_ring_peek(&ring)) && record->size + 8U < room;) {
        put_frame(record->flags & ZF_TAP_INBOUND ? INBOUND : 0, 0, record + 1, record->size);
        room -= record->size + 4U;
        zf_ring_advance(&ring, sizeof(*record) + record->size);
    }
    zf_fuzz_end_seed();
    zf_tap_close(zf_node_engine(rig.node), tap);
    rig_stop();
    free(text);
}

void captures_seed(const char *prefix)
{
    seed_prefix = prefix;
    seed_packets();
    seed_link_messages();
    seed_carriers();
    seed_discovery("switch, interfaces: 2", 2048);
    seed_discovery("switch, interfaces: 2", CAPTURES_MAX_SIZE);
    seed_discovery("memory, size: 1MiB", CAPTURES_MAX_SIZE);
}
