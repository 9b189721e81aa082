#include "tests/unit/dataplane/mock_port.h"

static struct mock_port *mocks[10];

void record_append(struct record *record, const uint8_t *bytes, size_t size)
{
    memcpy(record->bytes + record->size, bytes, size);
    record->size += size;
}

void record_expect_same(struct record *a, struct record *b)
{
    ck_assert_uint_eq(a->size, b->size);
    ck_assert_mem_eq(a->bytes, b->bytes, a->size);
    a->size = b->size = 0;
}

static struct mock_port *mock_of(const struct zf_device *device)
{
    size_t i = 0;

    while (!mocks[i] || zf_port_device(mocks[i]->port) != device)
        i++;
    return mocks[i];
}

static unsigned receive(struct zf_device *device, unsigned queue ZF_UNUSED,
                        struct rte_mbuf **frames, unsigned room)
{
    struct mock_port *mock = mock_of(device);
    unsigned count = mock->incoming_count;

    ck_assert_uint_ge(room, count);
    memcpy(frames, mock->incoming, count * sizeof(void *));
    mock->incoming_count = 0;
    return count;
}

static unsigned transmit(struct zf_device *device, unsigned queue ZF_UNUSED,
                         struct rte_mbuf **frames, unsigned count)
{
    static const uint8_t zeros[ZF_FRAME_MIN];

    for (unsigned i = 0; i < count; i++) {
        const uint8_t *frame = rte_pktmbuf_mtod(frames[i], uint8_t *);
        size_t size = zf_packet_size(frame + ZF_PLAIN_HEADER_SIZE);
        size_t end = ZF_PLAIN_HEADER_SIZE + size;

        if (frames[i]->pkt_len != zf_plain_frame_size(size) ||
            frames[i]->data_len != frames[i]->pkt_len ||
            memcmp(frame + ZF_MAC_SIZE, device->mac, ZF_MAC_SIZE) != 0 ||
            zf_link_header_load(frame + ZF_ETHERNET_SIZE).count != 1 ||
            memcmp(frame + end, zeros, frames[i]->pkt_len - end) != 0)
            ck_abort_msg("a packet is badly framed");
        record_append(&mock_of(device)->sent, frame + ZF_PLAIN_HEADER_SIZE, size);
        rte_pktmbuf_free(frames[i]);
    }
    return count;
}

void mock_port_open(struct mock_port *mock, struct rig *rig, unsigned number, uint32_t iface)
{
    char name[] = {"net_nullN"};
    struct zf_port_config config = {
        .device = {name, ZF_DEVICE_VDEV, .framing.ethertype = ZF_ETHERTYPE, .workers = 1}};
    struct zf_error error;

    name[strlen(name) - 1] = (char)('0' + number);
    mock->port = zf_port_open(rig->engine, &config, &error);
    ck_assert_msg(mock->port, "%s", error.text);
    mocks[number] = mock;

    struct zf_device *device = (struct zf_device *)zf_port_device(mock->port);
    device->receive = receive;
    device->transmit = transmit;
    zf_port_bind(mock->port, 0, iface);
    zf_port_connect_external(mock->port, iface);
}

void mock_port_feed(struct mock_port *mock, struct rte_mbuf *frame)
{
    mock->incoming[mock->incoming_count++] = frame;
}

void mock_port_close(struct mock_port *mock)
{
    ck_assert_uint_eq(zf_port_status(mock->port).buffers_in_use, 0);
    zf_port_close(mock->port);
    for (size_t i = 0; i < ZF_COUNT(mocks); i++) {
        if (mocks[i] == mock)
            mocks[i] = NULL;
    }
}
