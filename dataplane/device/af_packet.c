/*
 * A kernel interface through packet sockets: a mapped ring to receive, and sendmmsg() to send.
 * DPDK's driver of this name will not do. It sends from a ring that one refused frame blocks for
 * good, it can sleep in poll(), and its fan-out moves a flow between queues under load.
 */
#include <errno.h>
#include <linux/if_packet.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <rte_mbuf.h>

#include "base/alloc.h"
#include "dataplane/device/driver.h"

enum {
    QUEUES_MAX = 64,
    RING_SLOTS = 4096,
    JUMBO_RING_SLOTS = 2048,
    SLOTS_PER_BLOCK = 16, /* which makes a block whole pages, since a slot is whole KiB */
    SEND_BATCH = 64,
};

struct ring {
    uint8_t *slots;
    uint32_t next;
} ZF_CACHE_ALIGNED;

struct af_packet {
    struct ring rings[QUEUES_MAX];
    int rx_fds[QUEUES_MAX];
    int tx_fds[QUEUES_MAX];
    uint32_t slot_size;
    uint32_t slot_count;
    uint64_t overflows;
    _Atomic uint64_t cut_frames;
    _Atomic uint64_t refused_frames;
};

static void copy_frame(struct rte_mbuf *frame, const struct tpacket2_hdr *slot)
{
    const uint8_t *bytes = (const uint8_t *)slot + slot->tp_mac;
    unsigned tag_size = slot->tp_status & TP_STATUS_VLAN_VALID ? ZF_VLAN_SIZE : 0;
    uint8_t *out = rte_pktmbuf_mtod(frame, uint8_t *);

    frame->pkt_len = frame->data_len = slot->tp_snaplen + tag_size;
    memcpy(out + tag_size, bytes, slot->tp_snaplen);
    if (tag_size) {
        memcpy(out, bytes, 2 * ZF_MAC_SIZE);
        zf_store_be32(out + 2 * ZF_MAC_SIZE, (uint32_t)ZF_ETHERTYPE_VLAN << 16 | slot->tp_vlan_tci);
    }
}

static unsigned receive(struct zf_device *device, unsigned queue, struct rte_mbuf **frames,
                        unsigned count)
{
    struct af_packet *state = zf_opened_of(device)->state;
    struct ring *ring = &state->rings[queue];
    unsigned taken = 0;

    for (unsigned i = 0; i < count; i++) {
        struct tpacket2_hdr *slot = (void *)(ring->slots + (size_t)ring->next * state->slot_size);

        if (!(__atomic_load_n(&slot->tp_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER))
            break;
        if (ZF_UNLIKELY(slot->tp_snaplen < slot->tp_len)) {
            atomic_fetch_add_explicit(&state->cut_frames, 1, memory_order_relaxed);
        } else {
            frames[taken] = rte_pktmbuf_alloc(device->pools[ZF_CLASS_DATA]);
            if (ZF_UNLIKELY(!frames[taken]))
                break;
            copy_frame(frames[taken++], slot);
        }
        __atomic_store_n(&slot->tp_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
        ring->next = (ring->next + 1) & (state->slot_count - 1);
    }
    return taken;
}

static unsigned transmit(struct zf_device *device, unsigned queue, struct rte_mbuf **frames,
                         unsigned count)
{
    struct af_packet *state = zf_opened_of(device)->state;
    struct mmsghdr messages[SEND_BATCH];
    struct iovec parts[SEND_BATCH];
    unsigned done = 0;

    count = ZF_MIN(count, SEND_BATCH);
    for (unsigned i = 0; i < count; i++) {
        parts[i] = (struct iovec){rte_pktmbuf_mtod(frames[i], void *), frames[i]->data_len};
        messages[i] = (struct mmsghdr){{.msg_iov = &parts[i], .msg_iovlen = 1}};
    }
    while (done < count) {
        int sent = sendmmsg(state->tx_fds[queue], messages + done, count - done, MSG_DONTWAIT);

        if (sent < 0 && errno == EAGAIN)
            break;
        /* Too long, or the interface is down: the frames behind it must not wait for it. */
        if (sent <= 0)
            atomic_fetch_add_explicit(&state->refused_frames, 1, memory_order_relaxed);
        done += ZF_MAX(sent, 1);
    }
    rte_pktmbuf_free_bulk(frames, done);
    return done;
}

static bool set_option(int fd, int name, int value)
{
    return setsockopt(fd, SOL_PACKET, name, &value, sizeof(value)) == 0;
}

static bool map_ring(struct af_packet *state, unsigned queue)
{
    size_t page = (size_t)getpagesize();
    unsigned per_block = SLOTS_PER_BLOCK * ZF_MAX(page / (SLOTS_PER_BLOCK * ZF_KIB), 1);
    struct tpacket_req shape = {per_block * state->slot_size, state->slot_count / per_block,
                                state->slot_size, state->slot_count};
    int fd = state->rx_fds[queue];

    if (!set_option(fd, PACKET_VERSION, TPACKET_V2) ||
        setsockopt(fd, SOL_PACKET, PACKET_RX_RING, &shape, sizeof(shape)))
        return false;

    void *slots = mmap(NULL, (size_t)state->slot_count * state->slot_size, PROT_READ | PROT_WRITE,
                       MAP_SHARED, fd, 0);
    state->rings[queue].slots = slots == MAP_FAILED ? NULL : slots;
    return slots != MAP_FAILED;
}

/* The first socket has the kernel pick a group number that nobody else uses. */
static bool join_fan_out(const struct af_packet *state, unsigned queue)
{
    int group = (PACKET_FANOUT_HASH | PACKET_FANOUT_FLAG_UNIQUEID) << 16;

    if (queue && getsockopt(state->rx_fds[0], SOL_PACKET, PACKET_FANOUT, &group,
                            &(socklen_t){sizeof(group)}))
        return false;
    return set_option(state->rx_fds[queue], PACKET_FANOUT,
                      queue ? PACKET_FANOUT_HASH << 16 | (group & 0xffff) : group);
}

static bool open_receivers(struct zf_opened *opened, unsigned count,
                           const struct zf_framing *framing)
{
    struct af_packet *state = opened->state;

    for (unsigned queue = 0; queue < count; queue++) {
        int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);

        if (fd < 0)
            return false;
        state->rx_fds[opened->device.rx_queues++] = fd;
        /* The filter refuses outgoing frames too; this spares the kernel cloning them first. */
        set_option(fd, PACKET_IGNORE_OUTGOING, 1);
        if (!zf_netdev_filter(fd, NULL) || !map_ring(state, queue) ||
            !zf_netdev_bind(fd, &opened->netdev, true) ||
            (count > 1 && !join_fan_out(state, queue)))
            return false;
    }
    /* Only now, since a socket that is not yet in the group gets a copy of every frame. */
    for (unsigned queue = 0; queue < count; queue++) {
        if (!zf_netdev_filter(state->rx_fds[queue], framing))
            return false;
    }
    return true;
}

static bool open_senders(struct zf_opened *opened, unsigned count)
{
    struct af_packet *state = opened->state;

    while (opened->device.tx_queues < count) {
        int fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);

        if (fd < 0)
            return false;
        state->tx_fds[opened->device.tx_queues++] = fd;
        if (!zf_netdev_bind(fd, &opened->netdev, false))
            return false;
    }
    return true;
}

static bool open_af_packet(struct zf_opened *opened, const struct zf_device_config *config,
                           struct zf_error *error)
{
    struct zf_device *device = &opened->device;
    struct af_packet *state = opened->state = zf_alloc_aligned(sizeof(*state));
    unsigned workers = ZF_MIN(ZF_MAX(config->workers, 1), QUEUES_MAX);
    unsigned queues = config->queues ? ZF_MIN(config->queues, QUEUES_MAX) : workers;

    state->slot_size = zf_device_frame_room(device->mtu);
    state->slot_count = state->slot_size > 4 * ZF_KIB ? JUMBO_RING_SLOTS : RING_SLOTS;
    device->driver = "af_packet";
    device->receive = receive;
    device->transmit = transmit;
    device->wake_fds = state->rx_fds;
    device->rx_queues = device->tx_queues = 0;
    device->strips_vlan = false;
    /* The kernel's flow hash sees nothing in a raw frame but its EtherType. */
    device->spreads_flows = config->framing.udp && queues > 1;
    return (open_receivers(opened, device->spreads_flows ? queues : 1, &config->framing) &&
            open_senders(opened, workers)) ||
           zf_fail(error, "cannot open packet sockets on %s: %s", config->name, strerror(errno));
}

static void close_af_packet(struct zf_opened *opened)
{
    struct af_packet *state = opened->state;

    for (unsigned queue = 0; queue < opened->device.rx_queues; queue++) {
        if (state->rings[queue].slots)
            munmap(state->rings[queue].slots, (size_t)state->slot_count * state->slot_size);
        close(state->rx_fds[queue]);
    }
    for (unsigned queue = 0; queue < opened->device.tx_queues; queue++)
        close(state->tx_fds[queue]);
}

static struct zf_device_drops count_drops(struct zf_opened *opened)
{
    struct af_packet *state = opened->state;

    for (unsigned queue = 0; queue < opened->device.rx_queues; queue++) {
        struct tpacket_stats since_last_read = {0};

        getsockopt(state->rx_fds[queue], SOL_PACKET, PACKET_STATISTICS, &since_last_read,
                   &(socklen_t){sizeof(since_last_read)});
        state->overflows += since_last_read.tp_drops;
    }
    return (struct zf_device_drops){state->overflows, state->cut_frames, state->refused_frames};
}

const struct zf_driver zf_af_packet_driver = {open_af_packet, close_af_packet,
                                              zf_opened_netdev_carrier, count_drops};
