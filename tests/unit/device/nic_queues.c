/* The stand-in NIC's bursts. */
#include "base/macros.h"
#include "tests/support/unit.h"
#include "tests/unit/device/nic.h"

enum {
    VECTOR = 8,   /* vector loops round a burst down to a multiple of this */
    RX_MOST = 32, /* as ixgbe */
    TX_MOST = 24, /* so that most bursts are taken in part */
    RING_MAX = 4096,
};

struct queue {
    struct rte_mempool *pool;
    uint16_t tx_size;
    unsigned tx_next;
    struct rte_mbuf *tx_ring[RING_MAX];
};

static struct queue queues[NIC_QUEUES];
static enum {
    STOPPED,
    STARTED,
    FROZEN
} state;

static struct rte_mbuf *fill(struct rte_mempool *pool)
{
    struct rte_mbuf *frame = rte_pktmbuf_alloc(pool);

    if (!frame)
        ck_abort_msg("the NIC has no buffer to receive into");
    memcpy(rte_pktmbuf_append(frame, nic.frame_size), nic.frame, nic.frame_size);
    return frame;
}

static uint16_t receive(void *context, struct rte_mbuf **frames, uint16_t room)
{
    const struct queue *queue = context;

    if (state == STOPPED || !queue->pool || room < VECTOR)
        ck_abort_msg("a receive queue is polled while stopped, or for too few frames");
    if (state == FROZEN || queue != queues)
        return 0;

    uint16_t count = ZF_MIN(nic.arriving, (unsigned)ZF_MIN(room / VECTOR * VECTOR, RX_MOST));
    for (unsigned i = 0; i < count; i++) {
        frames[i] = fill(queue->pool);
        if (nic.chains_frames)
            rte_pktmbuf_chain(frames[i], fill(queue->pool));
    }
    nic.arriving -= count;
    return count;
}

static void check_frame(const struct rte_mbuf *frame)
{
    if (rte_mempool_virt2iova(frame) == RTE_BAD_IOVA)
        ck_abort_msg("the NIC is given a buffer that it cannot reach");
    if (frame->nb_segs != 1 || frame->next || frame->pkt_len != frame->data_len ||
        rte_mbuf_refcnt_read(frame) != 1 || frame->ol_flags & RTE_MBUF_F_TX_OFFLOAD_MASK)
        ck_abort_msg("a frame needs an offload that was not asked for");
    if (frame->pkt_len < RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN ||
        frame->data_len > nic.mtu + RTE_ETHER_HDR_LEN + RTE_VLAN_HLEN)
        ck_abort_msg("a frame has %u bytes", frame->pkt_len);
}

/* A buffer is freed only when a later frame needs its place. */
static uint16_t transmit(void *context, struct rte_mbuf **frames, uint16_t offered)
{
    struct queue *queue = context;
    uint16_t count = state == FROZEN ? 0 : ZF_MIN(offered, TX_MOST);

    if (state == STOPPED || !queue->tx_size)
        ck_abort_msg("a transmit queue is used while stopped");
    for (unsigned i = 0; i < count; i++) {
        struct rte_mbuf **place = &queue->tx_ring[queue->tx_next++ % queue->tx_size];

        check_frame(frames[i]);
        rte_pktmbuf_free(*place);
        *place = frames[i];
    }
    nic.sent += count;
    return count;
}

void nic_set_up_rx(uint16_t queue, struct rte_mempool *pool)
{
    /* Without the scatter offload. Some count in whole KiB. */
    ck_assert_uint_ge((rte_pktmbuf_data_room_size(pool) - RTE_PKTMBUF_HEADROOM) / 1024 * 1024,
                      nic.mtu + RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN + 2 * RTE_VLAN_HLEN);
    queues[queue].pool = pool;
}

void nic_set_up_tx(uint16_t queue, uint16_t size)
{
    ck_assert(size <= RING_MAX && rte_is_power_of_2(size));
    queues[queue].tx_size = size;
}

void nic_start_queues(uint16_t id)
{
    static void *contexts[NIC_QUEUES];
    struct rte_eth_fp_ops *bursts = &rte_eth_fp_ops[id];

    for (unsigned i = 0; i < NIC_QUEUES; i++)
        contexts[i] = &queues[i];
    bursts->rxq.data = bursts->txq.data = contexts;
    bursts->rx_pkt_burst = receive;
    bursts->tx_pkt_burst = transmit;
    state = STARTED;
}

void nic_freeze_queues(void)
{
    state = FROZEN;
}

void nic_stop_queues(void)
{
    for (struct queue *queue = queues; queue < queues + NIC_QUEUES; queue++)
        rte_pktmbuf_free_bulk(queue->tx_ring, queue->tx_size);
    memset(queues, 0, sizeof(queues));
    state = STOPPED;
}
