#include "dataplane/traffic/tester.h"

#include <stdlib.h>

#include <rte_errno.h>
#include <rte_ethdev.h>

#include "base/alloc.h"

enum {
    DESCRIPTORS = 1024,
    BUFFERS = 8191,
    POOL_CACHE = 256,
};

struct zf_tester {
    uint16_t tx_ethdev;
    uint16_t rx_ethdev;
    struct rte_mempool *pool;
};

static bool start_port(uint16_t ethdev, struct rte_mempool *pool, struct zf_error *error)
{
    int status = rte_eth_dev_configure(ethdev, 1, 1, &(struct rte_eth_conf){0});

    if (!status)
        status = rte_eth_tx_queue_setup(ethdev, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL);
    if (!status)
        status = rte_eth_rx_queue_setup(ethdev, 0, DESCRIPTORS, SOCKET_ID_ANY, NULL, pool);
    if (!status)
        status = rte_eth_dev_start(ethdev);
    return !status ||
           zf_fail(error, "the generator's port does not start (%s)", rte_strerror(abs(status)));
}

struct zf_tester *zf_tester_open(uint16_t tx_ethdev, uint16_t rx_ethdev, struct zf_error *error)
{
    struct zf_tester *tester = zf_alloc(1, sizeof(*tester));
    char name[RTE_MEMPOOL_NAMESIZE];

    snprintf(name, sizeof(name), "zf_tester_%u", tx_ethdev);
    *tester = (struct zf_tester){tx_ethdev, rx_ethdev,
                                 rte_pktmbuf_pool_create(name, BUFFERS, POOL_CACHE, 0,
                                                         RTE_MBUF_DEFAULT_BUF_SIZE, SOCKET_ID_ANY)};
    if (!tester->pool)
        zf_error_set(error, "no memory for the generator's buffers; give DPDK more, as by "
                            "-- -m 1024");
    else if (start_port(tx_ethdev, tester->pool, error) &&
             (rx_ethdev == tx_ethdev || start_port(rx_ethdev, tester->pool, error)))
        return tester;
    zf_tester_close(tester);
    return NULL;
}

static void close_port(uint16_t ethdev)
{
    rte_eth_dev_stop(ethdev);
    rte_eth_dev_close(ethdev);
}

void zf_tester_close(struct zf_tester *tester)
{
    if (!tester)
        return;
    close_port(tester->tx_ethdev);
    if (tester->rx_ethdev != tester->tx_ethdev)
        close_port(tester->rx_ethdev);
    rte_mempool_free(tester->pool);
    free(tester);
}

unsigned zf_tester_send(struct zf_tester *tester, struct zf_checker *checker, unsigned frames)
{
    const struct zf_flow *flow = checker->flow;
    struct rte_mbuf *burst[ZF_TESTER_BURST];
    unsigned count = ZF_MIN(frames, ZF_TESTER_BURST);

    if (!count || rte_pktmbuf_alloc_bulk(tester->pool, burst, count) != 0)
        return 0;
    for (unsigned i = 0; i < count; i++) {
        size_t length = zf_flow_write_frame(flow, checker->tally.sent + i * flow->packets_per_frame,
                                            rte_pktmbuf_mtod(burst[i], uint8_t *));

        burst[i]->data_len = length;
        burst[i]->pkt_len = length;
    }

    unsigned taken = rte_eth_tx_burst(tester->tx_ethdev, 0, burst, count);
    if (taken < count)
        rte_pktmbuf_free_bulk(burst + taken, count - taken);
    checker->tally.sent += taken * flow->packets_per_frame;
    return taken;
}

unsigned zf_tester_receive(struct zf_tester *tester, struct zf_checker *checker)
{
    struct rte_mbuf *burst[ZF_TESTER_BURST];
    unsigned count = rte_eth_rx_burst(tester->rx_ethdev, 0, burst, ZF_TESTER_BURST);

    for (unsigned i = 0; i < count; i++)
        zf_checker_take_frame(checker, rte_pktmbuf_mtod(burst[i], uint8_t *), burst[i]->data_len);
    if (count)
        rte_pktmbuf_free_bulk(burst, count);
    return count;
}
