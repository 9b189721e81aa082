/*
 * A NIC behind DPDK's timesync calls, on top of any one virtual device. It stamps only PTP events,
 * misses some, and now and then holds the stamp of another frame. The models:
 *
 *   latch    one stamp each way, held until it is read, like igb's and ixgbe's
 *   stopped  the same, but its clock stands still the first time that it is started, like i40e's
 *   mute     accepts every call and stamps nothing, like those without RTE_LIBRTE_IEEE1588
 *   buffer   stamps in each buffer, and repeats the last stamp of a frame sent, like ice's
 *   receive  stamps in each buffer in ticks of its own, and has no timesync calls, like mlx5's
 *   plain    has no timesync calls and stamps nothing
 *
 * A PTP frame carries the instant at which it left in a trailer, so that its arrival is stamped
 * CABLE later, however late it is polled.
 */
#define ALLOW_EXPERIMENTAL_API

#include <stdatomic.h>

#include <rte_ethdev.h>
#include <rte_mbuf_dyn.h>

#include "tests/stand_in/stand_in.h"

enum {
    CABLE = 700, /* ns */
    MISS_SENT = 11,
    MISS_RECEIVED = 13,
    STALE_RECEIVED = 17,
};

static struct {
    _Atomic bool enabled;
    _Atomic unsigned starts;
    bool full_transmit_path;
    uint64_t field_flag;
    int field_offset;
    _Atomic uint64_t sent, received; /* the latches; 0 is empty */
    unsigned sent_count, received_count, stale_count;
} nic;

static bool has_field(void)
{
    return model_is("buffer") || model_is("receive");
}

static uint64_t ticks_at(uint64_t host)
{
    if (model_is("stopped") && nic.starts < 2)
        return 0;
    return model_is("receive") ? nic_time(host) * 5 / 32 : nic_time(host);
}

static void latch(_Atomic uint64_t *held, uint64_t ticks)
{
    if (!*held || model_is("buffer"))
        *held = ticks;
}

static uint16_t on_sending(uint16_t port __rte_unused, uint16_t queue __rte_unused,
                           struct rte_mbuf **frames, uint16_t count, void *context __rte_unused)
{
    for (unsigned i = 0; i < count; i++) {
        if (!is_ptp_event(rte_pktmbuf_mtod(frames[i], uint8_t *), frames[i]->data_len))
            continue;

        uint64_t now = zf_now();
        memcpy(rte_pktmbuf_append(frames[i], sizeof(now)), &now, sizeof(now));
        if (nic.enabled && nic.full_transmit_path && !model_is("mute") &&
            frames[i]->ol_flags & RTE_MBUF_F_TX_IEEE1588_TMST &&
            !now_and_then(&nic.sent_count, MISS_SENT))
            latch(&nic.sent, ticks_at(now));
    }
    return count;
}

static void stamp_arrival(struct rte_mbuf *frame, uint64_t arrival)
{
    if (model_is("mute") || now_and_then(&nic.received_count, MISS_RECEIVED))
        return;
    if (now_and_then(&nic.stale_count, STALE_RECEIVED))
        arrival -= ZF_SECOND / 2;
    if (nic.field_flag) {
        *RTE_MBUF_DYNFIELD(frame, nic.field_offset, rte_mbuf_timestamp_t *) = ticks_at(arrival);
        frame->ol_flags |= nic.field_flag;
    } else if (nic.enabled && !nic.received) {
        latch(&nic.received, ticks_at(arrival));
        frame->ol_flags |= RTE_MBUF_F_RX_IEEE1588_PTP | RTE_MBUF_F_RX_IEEE1588_TMST;
        frame->timesync = 0;
    }
}

static uint16_t on_receiving(uint16_t port __rte_unused, uint16_t queue __rte_unused,
                             struct rte_mbuf **frames, uint16_t count, uint16_t room __rte_unused,
                             void *context __rte_unused)
{
    for (unsigned i = 0; i < count; i++) {
        const uint8_t *frame = rte_pktmbuf_mtod(frames[i], uint8_t *);
        uint64_t left;

        if (!is_ptp_event(frame, frames[i]->data_len))
            continue;
        rte_pktmbuf_trim(frames[i], sizeof(left));
        memcpy(&left, frame + frames[i]->data_len, sizeof(left));
        stamp_arrival(frames[i], left + CABLE);
    }
    return count;
}

int rte_eth_dev_info_get(uint16_t port_id, struct rte_eth_dev_info *dev_info)
{
    int status = REAL(rte_eth_dev_info_get)(port_id, dev_info);

    dev_info->tx_offload_capa |= RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
    if (has_field())
        dev_info->rx_offload_capa |= RTE_ETH_RX_OFFLOAD_TIMESTAMP;
    return status;
}

int rte_eth_dev_configure(uint16_t port_id, uint16_t nb_rx_queue, uint16_t nb_tx_queue,
                          const struct rte_eth_conf *eth_conf)
{
    struct rte_eth_conf plain = *eth_conf;

    nic.full_transmit_path = eth_conf->txmode.offloads;
    if (eth_conf->rxmode.offloads & RTE_ETH_RX_OFFLOAD_TIMESTAMP)
        rte_mbuf_dyn_rx_timestamp_register(&nic.field_offset, &nic.field_flag);
    plain.rxmode.offloads = plain.txmode.offloads = 0;

    int status = REAL(rte_eth_dev_configure)(port_id, nb_rx_queue, nb_tx_queue, &plain);
    if (!model_is("socket")) {
        rte_eth_add_rx_callback(port_id, 0, on_receiving, NULL);
        rte_eth_add_tx_callback(port_id, 0, on_sending, NULL);
    }
    return status;
}

int rte_eth_timesync_enable(uint16_t port_id __rte_unused)
{
    if (model_is("receive") || model_is("plain"))
        return -ENOTSUP;
    if (model_is("buffer") && !nic.field_flag)
        return -1;
    nic_clock_restart();
    nic.sent = nic.received = 0;
    nic.starts++;
    nic.enabled = true;
    return 0;
}

int rte_eth_timesync_disable(uint16_t port_id __rte_unused)
{
    nic.enabled = false;
    return 0;
}

static int give(uint64_t ticks, struct timespec *time)
{
    *time = zf_timespec(ticks);
    return ticks ? 0 : -EINVAL;
}

int rte_eth_timesync_read_rx_timestamp(uint16_t port_id __rte_unused, struct timespec *timestamp,
                                       uint32_t flags __rte_unused)
{
    return give(atomic_exchange(&nic.received, 0), timestamp);
}

int rte_eth_timesync_read_tx_timestamp(uint16_t port_id __rte_unused, struct timespec *timestamp)
{
    return give(model_is("buffer") ? nic.sent : atomic_exchange(&nic.sent, 0), timestamp);
}

int rte_eth_timesync_read_time(uint16_t port_id __rte_unused, struct timespec *time)
{
    *time = zf_timespec(ticks_at(zf_now()));
    return 0;
}

int rte_eth_read_clock(uint16_t port_id __rte_unused, uint64_t *clock)
{
    *clock = ticks_at(zf_now());
    return model_is("receive") ? 0 : -ENOTSUP;
}
