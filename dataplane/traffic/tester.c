#include "dataplane/traffic/tester.h"

#include <rte_prefetch.h>

#include "base/clock.h"
#include "dataplane/device/burst.h"

/* Enough for a burst of the largest bundles that comes back as one frame for each packet. */
enum {
    RECEIVE_BURSTS = ZF_BUNDLE_MAX + 1
};

static void prefetch(struct rte_mbuf *const *burst, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        rte_prefetch0(rte_pktmbuf_mtod(burst[i], void *));
}

unsigned zf_tester_send(struct zf_device *port, struct zf_checker *checker, unsigned frames)
{
    struct zf_flow_cursor cursor = checker->cursor;
    struct rte_mbuf *burst[ZF_TESTER_BURST];
    unsigned count = ZF_MIN(frames, ZF_TESTER_BURST);

    if (!count || rte_pktmbuf_alloc_bulk(port->pools[ZF_CLASS_DATA], burst, count) != 0)
        return 0;
    prefetch(burst, count);
    for (unsigned i = 0; i < count; i++)
        burst[i]->pkt_len = burst[i]->data_len =
            zf_flow_write_frame(checker->flow, &cursor, rte_pktmbuf_mtod(burst[i], uint8_t *));

    uint64_t now = checker->stopwatch ? zf_now() : 0;
    unsigned taken = zf_device_transmit(port, 0, burst, count);
    if (taken < count) {
        rte_pktmbuf_free_bulk(burst + taken, count - taken);
        cursor = checker->cursor;
        zf_flow_skip(checker->flow, &cursor, taken);
    }
    zf_checker_note_sent(checker, &cursor, now);
    return taken;
}

static void check(struct zf_checker *checker, struct rte_mbuf *const *burst, unsigned count)
{
    prefetch(burst, count);
    if (checker->stopwatch)
        checker->stopwatch->now = zf_now();
    for (unsigned i = 0; i < count; i++)
        zf_checker_take_frame(checker, rte_pktmbuf_mtod(burst[i], uint8_t *), burst[i]->data_len);
}

unsigned zf_tester_receive(struct zf_device *port, struct zf_checker *checker)
{
    unsigned total = 0;

    for (unsigned queue = 0; queue < port->rx_queues; queue++) {
        unsigned count = ZF_TESTER_BURST;

        for (unsigned i = 0; i < RECEIVE_BURSTS && count == ZF_TESTER_BURST; i++) {
            struct rte_mbuf *burst[ZF_TESTER_BURST];

            count = zf_device_receive(port, queue, burst, ZF_TESTER_BURST);
            if (!count)
                break;
            if (checker)
                check(checker, burst, count);
            rte_pktmbuf_free_bulk(burst, count);
            total += count;
        }
    }
    return total;
}
