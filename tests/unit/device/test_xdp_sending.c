/*
 * An AF_XDP socket in copy mode, against a stand-in for what a veth never shows: a NIC that is
 * busy, under a kernel that says how far it got only once the transmit ring is empty.
 */
#include <sys/socket.h>

#include <rte_mbuf.h>
#include <xdp/xsk.h>

#include "dataplane/device/eal.h"
#include "dataplane/wire/frame.h"
#include "dataplane/xdp/socket.h"
#include "tests/support/unit.h"
#include "tests/unit/device/nic.h"
#include "tests/unit/device/wrap.h"

WRAP(sendto);
WRAP(xsk_socket__create);
WRAP(xsk_socket__fd);
WRAP(xsk_umem__create);

enum {
    FD = -2,
    RING = 512,
    BATCH = 32,
    BURST = 64,
};

struct ring {
    uint32_t producer, consumer, flags;
    struct xdp_desc entries[RING];
};

static struct {
    struct ring fill, completed, rx, tx;
    uint32_t taken;    /* from `tx`, which its `consumer` lags behind */
    unsigned nic_room; /* frames until the NIC is busy */
    unsigned to_drop;
    unsigned sent;
} kernel;

#define CONSUMED_BY_US(r)                                                           \
    (struct xsk_ring_cons)                                                          \
    {                                                                               \
        0, 0, RING - 1, RING, &(r).producer, &(r).consumer, (r).entries, &(r).flags \
    }
#define PRODUCED_BY_US(r)                                                              \
    (struct xsk_ring_prod)                                                             \
    {                                                                                  \
        0, RING, RING - 1, RING, &(r).producer, &(r).consumer, (r).entries, &(r).flags \
    }

int wrap_xsk_umem__create(struct xsk_umem **umem __rte_unused, void *memory __rte_unused,
                          __u64 size __rte_unused, struct xsk_ring_prod *fill,
                          struct xsk_ring_cons *completed,
                          const struct xsk_umem_config *config __rte_unused)
{
    *fill = PRODUCED_BY_US(kernel.fill);
    *completed = CONSUMED_BY_US(kernel.completed);
    return 0;
}

int wrap_xsk_socket__create(struct xsk_socket **xsk __rte_unused, const char *netdev __rte_unused,
                            __u32 queue __rte_unused, struct xsk_umem *umem __rte_unused,
                            struct xsk_ring_cons *rx, struct xsk_ring_prod *tx,
                            const struct xsk_socket_config *config __rte_unused)
{
    *rx = CONSUMED_BY_US(kernel.rx);
    *tx = PRODUCED_BY_US(kernel.tx);
    return 0;
}

int wrap_xsk_socket__fd(const struct xsk_socket *xsk __rte_unused)
{
    return FD;
}

/* Returns 0 or an errno value. */
static int send_batch(void)
{
    for (unsigned done = 0; kernel.taken != kernel.tx.producer; done++) {
        if (done == BATCH || !kernel.nic_room)
            return EAGAIN;
        kernel.taken++;
        if (kernel.to_drop) {
            kernel.to_drop--;
            return EBUSY;
        }
        kernel.nic_room--;
        kernel.sent++;
    }
    kernel.tx.consumer = kernel.taken;
    return 0;
}

ssize_t wrap_sendto(int fd, const void *bytes, size_t size, int flags, __CONST_SOCKADDR_ARG to,
                    socklen_t to_size)
{
    if (fd != FD)
        return real_sendto(fd, bytes, size, flags, to, to_size);
    errno = send_batch();
    return errno ? -1 : 0;
}

static struct zf_xdp_socket *send_burst(void)
{
    struct rte_mbuf *frames[BURST];

    nic_plug_in();

    struct rte_mempool *pool =
        rte_pktmbuf_pool_create("xdp", BURST, 0, 0, RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY);
    struct zf_xdp_socket *socket = zf_xdp_socket_open(&(struct zf_xdp_socket_config){
        "stand-in", 0, RTE_ETHER_MTU, RING, .transmits = true, .pool = pool});

    ck_assert(socket && rte_pktmbuf_alloc_bulk(pool, frames, BURST) == 0);
    for (unsigned i = 0; i < BURST; i++)
        rte_pktmbuf_append(frames[i], ZF_FRAME_MIN);
    ck_assert_uint_eq(zf_xdp_socket_transmit(socket, frames, BURST), BURST);
    return socket;
}

static void finish(struct zf_xdp_socket *socket)
{
    zf_xdp_socket_close(socket);
    zf_eal_stop();
}

ZF_TEST_LOOP(a_whole_burst_leaves_at_once_and_each_drop_is_counted, 3)
{
    const unsigned drops[] = {0, 5, BURST};

    kernel.nic_room = BURST;
    kernel.to_drop = drops[_i];

    struct zf_xdp_socket *socket = send_burst();
    ck_assert_uint_eq(kernel.sent, BURST - drops[_i]);
    ck_assert_uint_eq(zf_xdp_socket_tx_drops(socket), drops[_i]);
    ck_assert(!zf_xdp_socket_has_unsent(socket));
    finish(socket);
}

ZF_TEST(frames_that_met_a_busy_nic_leave_with_the_next_poll)
{
    struct rte_mbuf *frames[BURST];

    kernel.nic_room = 10;

    struct zf_xdp_socket *socket = send_burst();
    ck_assert(kernel.sent == 10 && zf_xdp_socket_has_unsent(socket));
    kernel.nic_room = BURST;
    ck_assert_uint_eq(zf_xdp_socket_receive(socket, frames, BURST), 0);
    ck_assert(kernel.sent == BURST && !zf_xdp_socket_has_unsent(socket));
    finish(socket);
}
