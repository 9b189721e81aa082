/* Stamps on a kernel interface, by SO_TIMESTAMPING, which AF_XDP and DPDK's packet ring lack. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include <linux/errqueue.h>
#include <linux/if_packet.h>
#include <rte_mbuf.h>

#include "base/alloc.h"
#include "dataplane/device/driver.h"
#include "dataplane/device/nic_stamping.h"
#include "dataplane/device/stamper.h"
#include "dataplane/wire/envelope.h"

enum {
    FRAME_MAX = 320, /* above any frame with an envelope */
    REPORTED = SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_RAW_HARDWARE,
};

struct stamp_socket {
    struct zf_stamper stamper; /* its `wake_fd` receives */
    /* Nothing waits on this one, so no wake-up comes between a stamp and its frame's leaving. */
    int send_fd;
    bool udp;
    struct zf_phc *clock;
    struct zf_nic_stamping nic;
};

/* A frame, and what the kernel said about it. */
struct delivery {
    uint8_t bytes[FRAME_MAX];
    size_t size;
    uint32_t tag; /* the VLAN tag that was taken out of it, or 0 */
    uint64_t kernel;
    uint64_t hardware;
};

static struct stamp_socket *socket_of(struct zf_stamper *stamper)
{
    return ZF_CONTAINER(stamper, struct stamp_socket, stamper);
}

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * ZF_SECOND + (uint64_t)time.tv_nsec;
}

static void take_note(struct delivery *delivery, const struct cmsghdr *note)
{
    struct scm_timestamping stamps;
    struct tpacket_auxdata about;

    if (note->cmsg_level == SOL_SOCKET && note->cmsg_type == SO_TIMESTAMPING) {
        memcpy(&stamps, CMSG_DATA(note), sizeof(stamps));
        delivery->kernel = nanoseconds(stamps.ts[0]);
        delivery->hardware = nanoseconds(stamps.ts[2]);
    } else if (note->cmsg_level == SOL_PACKET && note->cmsg_type == PACKET_AUXDATA) {
        memcpy(&about, CMSG_DATA(note), sizeof(about));
        if (about.tp_status & TP_STATUS_VLAN_VALID)
            delivery->tag = (uint32_t)ZF_ETHERTYPE_VLAN << 16 | about.tp_vlan_tci;
    }
}

static bool fetch(int fd, int flags, struct delivery *delivery)
{
    _Alignas(struct cmsghdr) uint8_t notes[256];
    struct iovec part = {delivery->bytes, sizeof(delivery->bytes)};
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = notes, .msg_controllen = sizeof(notes)};
    ssize_t size = recvmsg(fd, &message, flags | MSG_DONTWAIT);

    if (size < ZF_ETHERNET_SIZE)
        return false;
    delivery->size = (size_t)size;
    delivery->tag = delivery->kernel = delivery->hardware = 0;
    for (struct cmsghdr *note = CMSG_FIRSTHDR(&message); note; note = CMSG_NXTHDR(&message, note))
        take_note(delivery, note);
    return true;
}

static bool send_frame(struct zf_stamper *stamper, struct rte_mbuf *frame, enum zf_stamp_kind kind,
                       struct zf_readings *readings)
{
    uint32_t wanted = kind == ZF_STAMP_HARDWARE ? SOF_TIMESTAMPING_TX_HARDWARE
                      : kind == ZF_STAMP_KERNEL ? SOF_TIMESTAMPING_TX_SOFTWARE
                                                : 0;
    _Alignas(struct cmsghdr) uint8_t notes[CMSG_SPACE(sizeof(wanted))] = {0};
    struct iovec part = {rte_pktmbuf_mtod(frame, void *), frame->data_len};
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = notes, .msg_controllen = sizeof(notes)};
    struct cmsghdr *note = CMSG_FIRSTHDR(&message);

    *note = (struct cmsghdr){CMSG_LEN(sizeof(wanted)), SOL_SOCKET, SO_TIMESTAMPING};
    memcpy(CMSG_DATA(note), &wanted, sizeof(wanted));
    readings->software = zf_now();
    if (sendmsg(socket_of(stamper)->send_fd, &message, MSG_DONTWAIT) < 0)
        return false;
    rte_pktmbuf_free(frame);
    return true;
}

/* Each stamp comes back with its frame, so one that is late is never taken for a later frame's. */
static bool collect(struct zf_stamper *stamper, uint16_t sequence, struct zf_readings *readings)
{
    struct delivery sent;

    while (fetch(socket_of(stamper)->send_fd, MSG_ERRQUEUE, &sent)) {
        for (size_t at = ZF_ETHERNET_SIZE; at < ZF_FRAME_HEADER_MAX && at < sent.size; at += 4) {
            if (!zf_is_envelope(sent.bytes + at, sent.size - at) ||
                zf_envelope_load(sent.bytes + at).sequence != sequence)
                continue;
            readings->kernel = sent.kernel;
            readings->hardware = sent.hardware;
            return true;
        }
    }
    return false;
}

static struct rte_mbuf *receive(struct zf_stamper *stamper, struct zf_readings *readings)
{
    struct rte_mbuf *frame = rte_pktmbuf_alloc(stamper->device->pools[ZF_CLASS_CONTROL]);
    struct delivery came;

    if (!frame || !fetch(stamper->wake_fd, 0, &came)) {
        rte_pktmbuf_free(frame);
        return NULL;
    }

    uint64_t now = zf_now();
    uint8_t *out = rte_pktmbuf_mtod(frame, uint8_t *);
    unsigned tag_size = came.tag ? ZF_VLAN_SIZE : 0;
    *readings =
        (struct zf_readings){now, now - ZF_MIN(now, ZF_SECOND), now, came.kernel, came.hardware};
    memcpy(out, came.bytes, 2 * ZF_MAC_SIZE);
    zf_store_be32(out + 2 * ZF_MAC_SIZE, came.tag);
    memcpy(out + 2 * ZF_MAC_SIZE + tag_size, came.bytes + 2 * ZF_MAC_SIZE,
           came.size - 2 * ZF_MAC_SIZE);
    frame->pkt_len = frame->data_len = came.size + tag_size;
    return frame;
}

static bool read_clock(struct zf_stamper *stamper, struct zf_phc_reading *reading)
{
    struct zf_error ignored;

    return zf_phc_read(socket_of(stamper)->clock, reading, &ignored);
}

static void restart(struct zf_stamper *stamper)
{
    struct stamp_socket *socket = socket_of(stamper);

    zf_nic_stamping_resume(&socket->nic, socket->send_fd, stamper->device->netdev, socket->udp);
}

static void close_socket(struct zf_stamper *stamper)
{
    struct stamp_socket *socket = socket_of(stamper);

    zf_nic_stamping_restore(&socket->nic, socket->send_fd, stamper->device->netdev);
    zf_phc_close(socket->clock);
    if (socket->send_fd >= 0)
        close(socket->send_fd);
    if (stamper->wake_fd >= 0)
        close(stamper->wake_fd);
    free(socket);
}

static bool set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof(value)) == 0;
}

static bool open_pair(struct stamp_socket *pair, const struct zf_framing *framing)
{
    const struct zf_netdev *netdev = &zf_opened_of(pair->stamper.device)->netdev;
    int fd = pair->stamper.wake_fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);

    pair->send_fd = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
    if (fd < 0 || pair->send_fd < 0)
        return false;
    set_option(fd, SOL_PACKET, PACKET_IGNORE_OUTGOING, 1);
    return set_option(fd, SOL_PACKET, PACKET_AUXDATA, 1) &&
           set_option(fd, SOL_SOCKET, SO_TIMESTAMPING,
                      REPORTED | SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_RX_HARDWARE) &&
           set_option(pair->send_fd, SOL_SOCKET, SO_TIMESTAMPING, REPORTED) &&
           zf_netdev_filter_envelopes(fd, framing) && zf_netdev_bind(fd, netdev, true) &&
           zf_netdev_bind(pair->send_fd, netdev, false);
}

static void choose_kinds(struct stamp_socket *socket, enum zf_stamp_kind most)
{
    bool udp = socket->udp;
    struct zf_stamper *stamper = &socket->stamper;
    const char *name = stamper->device->netdev;
    struct zf_stamp_offer offer = zf_netdev_stamp_offer(name, udp);
    enum zf_stamp_kind kind = offer.kernel_stamps_sent ? ZF_STAMP_KERNEL : ZF_STAMP_SOFTWARE;

    if (offer.best == ZF_STAMP_HARDWARE && most == ZF_STAMP_HARDWARE) {
        socket->clock = zf_netdev_open_clock(name, &stamper->why);
        if (socket->clock &&
            zf_nic_stamping_start(&socket->nic, socket->send_fd, name, udp, &stamper->why)) {
            kind = ZF_STAMP_HARDWARE;
            zf_error_set(&stamper->why, "the NIC stamps by /dev/ptp%d", offer.clock);
        }
    } else if (offer.kernel_stamps_sent) {
        zf_error_set(&stamper->why, "%s has no hardware stamps", name);
    } else {
        zf_error_set(&stamper->why, "the driver of %s stamps nothing that it sends", name);
    }
    stamper->sending = stamper->receiving = ZF_MIN(kind, most);
}

struct zf_stamper *zf_stamp_socket_open(struct zf_device *device, const struct zf_framing *framing,
                                        enum zf_stamp_kind most, struct zf_error *error)
{
    static const struct zf_stamper_calls calls = {send_frame, collect, receive,     NULL,
                                                  read_clock, restart, close_socket};
    struct stamp_socket *socket = zf_alloc(1, sizeof(*socket));

    socket->stamper = (struct zf_stamper){&calls, device};
    socket->udp = framing->udp;
    if (!open_pair(socket, framing)) {
        zf_error_set(error, "cannot open a socket for timestamps on %s: %s", device->netdev,
                     strerror(errno));
        close_socket(&socket->stamper);
        return NULL;
    }
    choose_kinds(socket, most);
    return &socket->stamper;
}
