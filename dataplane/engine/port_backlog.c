/* From a port's backlog to its device: control frames first, then data. */
#include "base/clock.h"
#include "dataplane/engine/port_private.h"

/* A device that takes nothing for this long is not coming back for these frames. */
#define STALL_LIMIT (500 * ZF_MILLISECOND)

/* Link messages are repeated until they are answered, so one that finds no room is not missed. */
void zf_lane_send_frame(struct zf_lane *lane, const uint8_t *bytes, size_t size)
{
    struct zf_backlog *backlog = &lane->backlogs[ZF_CLASS_CONTROL];

    if (zf_backlog_length(backlog) == ZF_BACKLOG)
        return;

    struct rte_mbuf *frame = rte_pktmbuf_alloc(lane->port->device->pools[ZF_CLASS_CONTROL]);
    if (!frame)
        return;

    uint8_t *start = rte_pktmbuf_mtod(frame, uint8_t *);
    memset(start, 0, ZF_FRAME_MIN);
    memcpy(start, bytes, size);
    frame->pkt_len = frame->data_len = ZF_MAX(size, ZF_FRAME_MIN);
    zf_backlog_add(backlog, frame, &(struct zf_cargo){lane->port->iface});
    backlog->mixed = true;
}

/* Before they are offered, because the device frees the frames that it takes. */
static void tap_new_frames(const struct zf_lane *lane, const struct zf_worker *worker,
                           const struct zf_backlog *backlog)
{
    for (uint32_t at = backlog->offered; at != backlog->end; at++)
        zf_tap_frame(worker, lane->port, backlog->frames[at % ZF_BACKLOG], ZF_OUTBOUND);
    zf_taps_commit(worker->taps, worker->index);
}

/* A backlog that was empty before a batch never wraps in it, which chutes rely on. */
static void start_over(struct zf_backlog *backlog)
{
    backlog->first = backlog->offered = backlog->end = 0;
    backlog->mixed = false;
}

static unsigned flush_backlog(struct zf_lane *lane, struct zf_worker *worker,
                              struct zf_backlog *backlog)
{
    unsigned total = 0;

    if (ZF_UNLIKELY(worker->taps))
        tap_new_frames(lane, worker, backlog);
    backlog->offered = backlog->end;
    while (zf_backlog_length(backlog)) {
        unsigned at = backlog->first % ZF_BACKLOG;
        unsigned offered = ZF_MIN(zf_backlog_length(backlog), ZF_BACKLOG - at);
        /* Some drivers take all or nothing, and have less room than a whole backlog. */
        unsigned taken = zf_device_transmit(lane->port->device, lane->tx_queue,
                                            &backlog->frames[at], ZF_MIN(offered, ZF_BURST));
        unsigned packets = backlog->mixed ? 0 : taken;

        if (!taken)
            return total;
        for (unsigned i = 0; backlog->mixed && i < taken; i++)
            packets += backlog->cargo[at + i].packets;
        zf_count(&worker->counters.totals.sent, packets);
        backlog->first += taken;
        total += taken;
    }
    start_over(backlog);
    return total;
}

static uint32_t bytes_in(const struct zf_backlog *backlog)
{
    uint32_t bytes = 0;

    for (uint32_t at = backlog->first; at != backlog->end; at++)
        bytes += backlog->cargo[at % ZF_BACKLOG].size;
    return bytes;
}

unsigned zf_lane_flush(struct zf_lane *lane, struct zf_worker *worker)
{
    unsigned sent = flush_backlog(lane, worker, &lane->backlogs[ZF_CLASS_CONTROL]);

    if (!zf_backlog_length(&lane->backlogs[ZF_CLASS_CONTROL]))
        sent += flush_backlog(lane, worker, &lane->backlogs[ZF_CLASS_DATA]);
    zf_count(&lane->tx_frames, sent);
    if (sent || !zf_lane_has_backlog(lane))
        lane->stalled_since = 0;
    else if (!lane->stalled_since)
        lane->stalled_since = worker->now;
    else if (worker->now - lane->stalled_since > STALL_LIMIT)
        zf_lane_discard(lane, &worker->counters);
    lane->standing_bytes = bytes_in(&lane->backlogs[ZF_CLASS_DATA]);
    return sent;
}

void zf_lane_discard(struct zf_lane *lane, struct zf_counters *counters)
{
    for (struct zf_backlog *backlog = lane->backlogs; backlog < lane->backlogs + ZF_CLASSES;
         backlog++) {
        for (; backlog->first != backlog->end; backlog->first++) {
            const struct zf_cargo *cargo = &backlog->cargo[backlog->first % ZF_BACKLOG];

            zf_count_drops(counters, cargo->iface, ZF_DROP_EGRESS_QUEUE_FULL, cargo->packets);
            rte_pktmbuf_free(backlog->frames[backlog->first % ZF_BACKLOG]);
        }
        start_over(backlog);
    }
    lane->stalled_since = 0;
}
