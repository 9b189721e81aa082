#include <stdlib.h>

#include "base/alloc.h"
#include "base/random.h"
#include "control/link/arp.h"
#include "dataplane/wire/message.h"
#include "tests/support/unit.h"

static const struct zf_link_header header = {ZF_LINK_VERSION, ZF_LINK_PACKETS, 1, 7, 9};

static struct zf_framing framing_for(bool udp, unsigned vlan, uint32_t address)
{
    return (struct zf_framing){
        {2, 0, 0, 0, 0, address & 0xff}, ZF_ETHERTYPE, vlan, false, udp, ZF_UDP_PORT, address};
}

/* A frame from 10.0.0.1 to 10.0.0.2, with 24 bytes after its link header. */
static size_t build(uint8_t *frame, bool udp, unsigned vlan)
{
    struct zf_framing sender = framing_for(udp, vlan, 0x0a000001);
    struct zf_station to = {{2, 0, 0, 0, 0, 2}, ZF_UDP_PORT, 0x0a000002};
    size_t size = zf_frame_store_header(frame, &sender, &to, &header);

    if (udp)
        zf_frame_finish_udp(zf_frame_ipv4(frame + size), 24);
    return size + 24;
}

ZF_TEST_LOOP(a_frame_opens_only_for_the_port_that_it_is_for, 4)
{
    bool udp = _i & 1;
    unsigned vlan = _i & 2 ? 100 : 0;
    struct zf_framing receiver = framing_for(udp, vlan, 0x0a000002);
    uint8_t frame[128] = {0};
    size_t size = build(frame, udp, vlan);

    struct zf_frame_view view = zf_frame_open(&receiver, frame, size);
    ck_assert_int_eq(view.kind, ZF_FRAME_GENZ);
    ck_assert_uint_eq(view.size, ZF_LINK_HEADER_SIZE + 24);
    ck_assert_uint_eq(zf_link_header_load(frame + view.offset).link_id, 7);
    ck_assert_uint_eq(zf_frame_source(frame, view).mac[5], 1);
    ck_assert_uint_eq(zf_frame_source(frame, view).address, udp ? 0x0a000001 : 0);

    receiver.vlan = vlan ? 0 : 5;
    ck_assert_int_eq(zf_frame_open(&receiver, frame, size).kind, ZF_FRAME_FOREIGN);
    receiver.any_vlan = true;
    ck_assert_int_eq(zf_frame_open(&receiver, frame, size).kind, ZF_FRAME_GENZ);
    receiver.udp_port++;
    receiver.ethertype++;
    ck_assert_int_eq(zf_frame_open(&receiver, frame, size).kind, ZF_FRAME_FOREIGN);
}

ZF_TEST(a_datagram_has_a_right_header_and_must_be_whole)
{
    static const uint8_t ipv4[] = {0x45, 0,    0,  58, 0, 0, 0x40, 0, 64, 17,
                                   0x26, 0xb1, 10, 0,  0, 1, 10,   0, 0,  2};
    struct zf_framing receiver = framing_for(true, 0, 0x0a000002);
    uint8_t frame[128] = {0};
    size_t size = build(frame, true, 0);

    ck_assert_mem_eq(frame + ZF_ETHERNET_SIZE, ipv4, sizeof(ipv4));
    ck_assert_uint_eq(zf_frame_open(&receiver, frame, size + 9).size, ZF_LINK_HEADER_SIZE + 24);
    ck_assert_int_eq(zf_frame_open(&receiver, frame, size - 1).kind, ZF_FRAME_CUT);
    frame[ZF_ETHERNET_SIZE + 6] = 0x20;
    ck_assert_int_eq(zf_frame_open(&receiver, frame, size).kind, ZF_FRAME_FRAGMENT);
}

ZF_TEST(a_damaged_frame_never_opens_beyond_its_end)
{
    uint64_t seed = 1;

    for (int round = 0; round < 50000; round++) {
        struct zf_framing receiver = framing_for(round & 1, round & 2 ? 100 : 0, 0x0a000002);
        uint8_t frame[128] = {0};
        size_t size = zf_random_below(&seed, build(frame, receiver.udp, receiver.vlan) + 1);

        frame[zf_random_below(&seed, 50)] = zf_random_next(&seed);
        uint8_t *exact = zf_copy(frame, size);
        struct zf_frame_view view = zf_frame_open(&receiver, exact, size);
        ck_assert_uint_le(view.offset + view.size, size);
        free(exact);
    }
}

ZF_TEST(a_message_has_the_published_bytes)
{
    static const uint8_t expected[] = {3, 0, 11,  0,   0, 0, 0, 0, 0,   1,
                                       2, 2, 'n', '1', 5, 0, 2, 5, 0xdc};
    struct zf_message message = {0};

    zf_message_add(&message,
                   &(struct zf_message_record){ZF_MESSAGE_DUPLICATE, .duplicate = {0x102, "n1"}});
    zf_message_add(&message, &(struct zf_message_record){ZF_MESSAGE_PROBE, .probe = {1500}});
    ck_assert_uint_eq(message.size, sizeof(expected));
    ck_assert_mem_eq(message.bytes, expected, sizeof(expected));
}

ZF_TEST(a_later_releases_types_and_fields_are_skipped)
{
    static const uint8_t bytes[] = {200, 0, 2, 9, 9, 5, 0, 4, 5, 0xdc, 7, 7, 0, 0xff};
    struct zf_message_reader reader = {bytes, sizeof(bytes)};
    struct zf_message_record record;

    ck_assert(zf_message_next(&reader, &record));
    ck_assert_int_eq(record.type, ZF_MESSAGE_PROBE);
    ck_assert_uint_eq(record.probe.mtu, 1500);
    ck_assert(!zf_message_next(&reader, &record));
    ck_assert(!reader.malformed);
}

ZF_TEST(a_cut_record_or_a_name_with_an_escape_is_malformed)
{
    struct zf_message_record record = {ZF_MESSAGE_HELLO, .hello = {.node = "a", .to_port = "p"}};
    struct zf_message message = {0};

    zf_message_add(&message, &record);
    for (size_t size = 1; size <= message.size; size++) {
        uint8_t *exact = zf_copy(message.bytes, size);
        struct zf_message_reader reader = {exact, size};

        ck_assert_int_eq(zf_message_next(&reader, &record), size == message.size);
        ck_assert_int_eq(reader.malformed, size < message.size);
        free(exact);
    }
    message.bytes[message.size - 1] = 0x1b;
    struct zf_message_reader reader = {message.bytes, message.size};
    ck_assert(!zf_message_next(&reader, &record) && reader.malformed);
}

ZF_TEST(arp_has_the_standard_bytes)
{
    static const uint8_t expected[] = {0,  1, 8, 0, 6, 4, 0, 1, 2, 0, 0,  0, 0, 1,
                                       10, 0, 0, 1, 0, 0, 0, 0, 0, 0, 10, 0, 0, 2};
    struct zf_arp arp = {true, {{2, 0, 0, 0, 0, 1}, 0, 0x0a000001}, {.address = 0x0a000002}};
    uint8_t packet[ZF_ARP_SIZE];

    zf_arp_build(packet, &arp);
    ck_assert_mem_eq(packet, expected, sizeof(expected));
    ck_assert(zf_arp_parse(expected, sizeof(expected), &arp));
    ck_assert(arp.is_request && arp.target.address == 0x0a000002 && arp.sender.mac[5] == 1);
    ck_assert(!zf_arp_parse(expected, sizeof(expected) - 1, &arp));
}
