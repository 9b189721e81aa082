#include "dataplane/xdp/socket.h"

#include <errno.h>
#include <linux/bpf.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <rte_mbuf.h>
#include <xdp/libxdp.h>
#include <xdp/xsk.h>

#include "base/alloc.h"
#include "dataplane/wire/frame.h"

enum {
    TX_FRAMES = 512,
    SMALL_CHUNK = 2048,
    KERNEL_BATCH = 32, /* frames that one call sends in copy mode */
};

struct zf_xdp_socket {
    struct xsk_ring_cons rx;
    struct xsk_ring_prod fill;
    struct xsk_ring_prod tx;
    struct xsk_ring_cons completed;
    struct rte_mempool *pool;
    uint8_t *memory; /* a chunk for each frame: first those to receive, then those to transmit */
    size_t memory_size;
    uint32_t chunk_size;
    int fd;
    bool zero_copy;
    bool has_unsent; /* the kernel left frames in `tx` when it was last asked */
    uint32_t spare_count;
    uint64_t spare[TX_FRAMES]; /* chunks that are free to transmit from */
    _Atomic uint64_t tx_drops;
    struct xsk_umem *umem;
    struct xsk_socket *xsk;
};

static int create_memory(struct zf_xdp_socket *socket, const struct zf_xdp_socket_config *config)
{
    unsigned needed = XDP_PACKET_HEADROOM + ZF_ETHERNET_SIZE + ZF_VLAN_SIZE + config->mtu;
    uint32_t tx_frames = config->transmits ? TX_FRAMES : 0;

    socket->chunk_size = needed <= SMALL_CHUNK ? SMALL_CHUNK : 2 * SMALL_CHUNK;
    socket->memory_size = (size_t)(config->rx_frames + tx_frames) * socket->chunk_size;
    socket->memory =
        mmap(NULL, socket->memory_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (socket->memory == MAP_FAILED)
        return errno;

    struct xsk_umem_config rings = {config->rx_frames, TX_FRAMES, socket->chunk_size};
    int status = xsk_umem__create(&socket->umem, socket->memory, socket->memory_size, &socket->fill,
                                  &socket->completed, &rings);
    if (status)
        return -status;

    uint32_t at = 0;
    xsk_ring_prod__reserve(&socket->fill, config->rx_frames, &at);
    for (uint64_t i = 0; i < config->rx_frames; i++)
        *xsk_ring_prod__fill_addr(&socket->fill, at++) = i * socket->chunk_size;
    xsk_ring_prod__submit(&socket->fill, config->rx_frames);
    for (uint64_t i = 0; i < tx_frames; i++)
        socket->spare[socket->spare_count++] = (config->rx_frames + i) * socket->chunk_size;
    return 0;
}

static int bind_queue(struct zf_xdp_socket *socket, const struct zf_xdp_socket_config *config)
{
    struct xdp_options options = {0};
    struct xsk_socket_config rings = {
        .rx_size = config->rx_frames,
        .tx_size = TX_FRAMES,
        .libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
        .bind_flags = XDP_USE_NEED_WAKEUP | (config->may_share_with_nic ? 0 : XDP_COPY),
    };
    int status = xsk_socket__create(&socket->xsk, config->netdev, config->queue, socket->umem,
                                    &socket->rx, config->transmits ? &socket->tx : NULL, &rings);

    if (status)
        return -status;
    socket->fd = xsk_socket__fd(socket->xsk);
    getsockopt(socket->fd, SOL_XDP, XDP_OPTIONS, &options, &(socklen_t){sizeof(options)});
    socket->zero_copy = options.flags & XDP_OPTIONS_ZEROCOPY;
    return 0;
}

struct zf_xdp_socket *zf_xdp_socket_open(const struct zf_xdp_socket_config *config)
{
    struct zf_xdp_socket *socket = zf_alloc_aligned(sizeof(*socket));

    libxdp_set_print(NULL);
    socket->pool = config->pool;
    int cause = create_memory(socket, config);
    if (!cause)
        cause = bind_queue(socket, config);
    if (!cause)
        return socket;
    zf_xdp_socket_close(socket);
    errno = cause;
    return NULL;
}

void zf_xdp_socket_close(struct zf_xdp_socket *socket)
{
    xsk_socket__delete(socket->xsk);
    xsk_umem__delete(socket->umem);
    if (socket->memory != MAP_FAILED)
        munmap(socket->memory, socket->memory_size);
    free(socket);
}

int zf_xdp_socket_fd(const struct zf_xdp_socket *socket)
{
    return socket->fd;
}

static uint32_t unsent(struct zf_xdp_socket *socket)
{
    return TX_FRAMES - xsk_prod_nb_free(&socket->tx, TX_FRAMES);
}

/*
 * In copy mode a call sends one batch, and stops with EBUSY after a frame that the device drops.
 * Older kernels show how far they got only once the ring is empty, so calls are counted instead.
 */
static void push(struct zf_xdp_socket *socket)
{
    uint32_t calls = socket->zero_copy ? xsk_ring_prod__needs_wakeup(&socket->tx) != 0
                                       : unsent(socket) / KERNEL_BATCH + 1;

    while (calls && unsent(socket)) {
        if (sendto(socket->fd, NULL, 0, MSG_DONTWAIT, NULL, 0) < 0 && errno == EBUSY &&
            !socket->zero_copy)
            atomic_fetch_add_explicit(&socket->tx_drops, 1, memory_order_relaxed);
        else
            calls--;
    }
    socket->has_unsent = unsent(socket);
}

bool zf_xdp_socket_has_unsent(const struct zf_xdp_socket *socket)
{
    return socket->has_unsent;
}

unsigned zf_xdp_socket_receive(struct zf_xdp_socket *socket, struct rte_mbuf **frames,
                               unsigned count)
{
    uint32_t from = 0;
    uint32_t to = 0;

    if (ZF_UNLIKELY(socket->has_unsent))
        push(socket);
    if (socket->zero_copy && xsk_ring_prod__needs_wakeup(&socket->fill))
        recvfrom(socket->fd, NULL, 0, MSG_DONTWAIT, NULL, NULL);
    /* The kernel may show a frame before it shows that it took the frame's chunk from `fill`. */
    uint32_t room = xsk_prod_nb_free(&socket->fill, count);
    count = xsk_ring_cons__peek(&socket->rx, ZF_MIN(count, room), &from);
    if (!count)
        return 0;
    if (ZF_UNLIKELY(rte_pktmbuf_alloc_bulk(socket->pool, frames, count))) {
        xsk_ring_cons__cancel(&socket->rx, count);
        return 0;
    }
    xsk_ring_prod__reserve(&socket->fill, count, &to);
    for (unsigned i = 0; i < count; i++) {
        const struct xdp_desc *frame = xsk_ring_cons__rx_desc(&socket->rx, from + i);
        uint32_t size = ZF_MIN(frame->len, rte_pktmbuf_tailroom(frames[i]));

        memcpy(rte_pktmbuf_append(frames[i], size), socket->memory + frame->addr, size);
        *xsk_ring_prod__fill_addr(&socket->fill, to + i) =
            frame->addr & -(uint64_t)socket->chunk_size;
    }
    xsk_ring_cons__release(&socket->rx, count);
    xsk_ring_prod__submit(&socket->fill, count);
    return count;
}

static void reclaim(struct zf_xdp_socket *socket)
{
    uint32_t at = 0;
    uint32_t count = xsk_ring_cons__peek(&socket->completed, TX_FRAMES - socket->spare_count, &at);

    for (uint32_t i = 0; i < count; i++)
        socket->spare[socket->spare_count++] =
            *xsk_ring_cons__comp_addr(&socket->completed, at + i);
    xsk_ring_cons__release(&socket->completed, count);
}

unsigned zf_xdp_socket_transmit(struct zf_xdp_socket *socket, struct rte_mbuf **frames,
                                unsigned count)
{
    uint32_t at = 0;

    if (socket->has_unsent)
        push(socket);
    /* Frames had better wait with the caller, who gives up on them if the interface stays down. */
    if (socket->has_unsent && !socket->zero_copy)
        return 0;
    reclaim(socket);
    count = xsk_ring_prod__reserve(&socket->tx, ZF_MIN(count, socket->spare_count), &at);
    for (unsigned i = 0; i < count; i++) {
        struct xdp_desc *frame = xsk_ring_prod__tx_desc(&socket->tx, at + i);

        *frame = (struct xdp_desc){socket->spare[--socket->spare_count],
                                   ZF_MIN(frames[i]->data_len, socket->chunk_size)};
        memcpy(socket->memory + frame->addr, rte_pktmbuf_mtod(frames[i], void *), frame->len);
    }
    xsk_ring_prod__submit(&socket->tx, count);
    rte_pktmbuf_free_bulk(frames, count);
    push(socket);
    return count;
}

uint64_t zf_xdp_socket_rx_drops(const struct zf_xdp_socket *socket)
{
    struct xdp_statistics counts = {0};

    getsockopt(socket->fd, SOL_XDP, XDP_STATISTICS, &counts, &(socklen_t){sizeof(counts)});
    return counts.rx_dropped + counts.rx_ring_full;
}

uint64_t zf_xdp_socket_tx_drops(const struct zf_xdp_socket *socket)
{
    return atomic_load_explicit(&socket->tx_drops, memory_order_relaxed);
}
