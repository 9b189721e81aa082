/* Stamps on a device that DPDK drives. docs/timestamps.md lists what each driver does. */
#define ALLOW_EXPERIMENTAL_API /* for rte_eth_read_clock(), which is all that mlx5 has */

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include <rte_mbuf_dyn.h>

#include "base/alloc.h"
#include "dataplane/device/burst.h"
#include "dataplane/device/stamper.h"

enum {
    CLOCK_TRIES = 3, /* of which the quickest counts */
    LATCHES_MAX = 4, /* i40e's; the others have one, and ignore the number */
};

enum latch_kind {
    SENT,
    RECEIVED,
    LATCH_KINDS,
};

struct timesync {
    struct zf_stamper stamper;
    bool enabled;
    uint64_t field_flag; /* 0 unless the NIC puts the stamp in each frame's buffer */
    int field_offset;
    /* Drivers keep counters that no lock guards. A worker that finds one in use goes without. */
    atomic_flag in_use[LATCH_KINDS];
};

static struct timesync *timesync_of(struct zf_stamper *stamper)
{
    return ZF_CONTAINER(stamper, struct timesync, stamper);
}

static uint64_t ticks_of(int status, const struct timespec *time)
{
    return status ? 0 : (uint64_t)time->tv_sec * ZF_SECOND + (uint64_t)time->tv_nsec;
}

static uint64_t read_sent(struct zf_stamper *stamper)
{
    atomic_flag *in_use = &timesync_of(stamper)->in_use[SENT];
    struct timespec time = {0};

    if (stamper->device->paused || atomic_flag_test_and_set(in_use))
        return 0;

    int status = rte_eth_timesync_read_tx_timestamp(stamper->device->ethdev, &time);
    atomic_flag_clear(in_use);
    return ticks_of(status, &time);
}

static uint64_t read_latch(const struct zf_stamper *stamper, unsigned latch)
{
    struct timespec time = {0};

    return ticks_of(rte_eth_timesync_read_rx_timestamp(stamper->device->ethdev, &time, latch),
                    &time);
}

static bool send_frame(struct zf_stamper *stamper, struct rte_mbuf *frame, enum zf_stamp_kind kind,
                       struct zf_readings *readings)
{
    /* A stamp that came too late would keep the NIC from taking this one. */
    if (kind == ZF_STAMP_HARDWARE) {
        readings->hardware = read_sent(stamper);
        frame->ol_flags |= RTE_MBUF_F_TX_IEEE1588_TMST;
    }
    readings->software = zf_now();
    return zf_device_transmit(stamper->device, 0, &frame, 1);
}

/* ice does not say that the stamp has yet to come, but gives the last one again. */
static bool collect(struct zf_stamper *stamper, uint16_t sequence ZF_UNUSED,
                    struct zf_readings *readings)
{
    uint64_t ticks = read_sent(stamper);

    if (!ticks || ticks == readings->hardware)
        return false;
    readings->hardware = ticks;
    return true;
}

/* A frame that the NIC stamped and then lost leaves a latch full, and nothing else empties it. */
static uint64_t take_latch(const struct zf_stamper *stamper, const struct rte_mbuf *frame)
{
    if (frame->ol_flags & RTE_MBUF_F_RX_IEEE1588_TMST)
        return read_latch(stamper, frame->timesync);
    for (unsigned latch = 0; latch < LATCHES_MAX; latch++)
        read_latch(stamper, latch);
    return 0;
}

static void inspect(struct zf_stamper *stamper, const struct rte_mbuf *frame,
                    struct zf_readings *readings)
{
    struct timesync *timesync = timesync_of(stamper);

    if (frame->ol_flags & timesync->field_flag) {
        readings->hardware =
            *RTE_MBUF_DYNFIELD(frame, timesync->field_offset, const rte_mbuf_timestamp_t *);
    } else if (timesync->enabled && !timesync->field_flag &&
               !atomic_flag_test_and_set(&timesync->in_use[RECEIVED])) {
        readings->hardware = take_latch(stamper, frame);
        atomic_flag_clear(&timesync->in_use[RECEIVED]);
    }
}

static uint64_t read_ticks(const struct timesync *timesync)
{
    uint16_t id = timesync->stamper.device->ethdev;
    struct timespec time = {0};
    uint64_t ticks = 0;

    if (timesync->stamper.device->paused)
        return 0;
    if (timesync->enabled)
        return ticks_of(rte_eth_timesync_read_time(id, &time), &time);
    return rte_eth_read_clock(id, &ticks) ? 0 : ticks;
}

static bool read_clock(struct zf_stamper *stamper, struct zf_phc_reading *reading)
{
    *reading = (struct zf_phc_reading){.uncertainty = UINT64_MAX};
    for (unsigned i = 0; i < CLOCK_TRIES; i++) {
        uint64_t before = zf_now();
        uint64_t ticks = read_ticks(timesync_of(stamper));
        uint64_t half = (zf_now() - before) / 2;

        if (ticks && half < reading->uncertainty)
            *reading = (struct zf_phc_reading){before + half, ticks, half};
    }
    return reading->time;
}

/*
 * i40e's clock stands still if it was started while the link was down. igb extends a counter of 40
 * bits once for each latch, and those part ways when one goes unread for 18 minutes.
 */
static void restart(struct zf_stamper *stamper)
{
    struct timesync *timesync = timesync_of(stamper);

    if (!timesync->enabled || stamper->device->paused)
        return;
    for (unsigned kind = 0; kind < LATCH_KINDS; kind++) {
        while (atomic_flag_test_and_set(&timesync->in_use[kind]))
            sched_yield();
    }
    rte_eth_timesync_disable(stamper->device->ethdev);
    rte_eth_timesync_enable(stamper->device->ethdev);
    for (unsigned kind = 0; kind < LATCH_KINDS; kind++)
        atomic_flag_clear(&timesync->in_use[kind]);
}

static void close_timesync(struct zf_stamper *stamper)
{
    if (timesync_of(stamper)->enabled && !stamper->device->paused)
        rte_eth_timesync_disable(stamper->device->ethdev);
    free(timesync_of(stamper));
}

static void seek_hardware(struct timesync *timesync)
{
    struct zf_stamper *stamper = &timesync->stamper;
    int status = rte_eth_timesync_enable(stamper->device->ethdev);

    timesync->enabled = status == 0;
    if (stamper->device->stamps_in_buffers &&
        rte_mbuf_dyn_rx_timestamp_register(&timesync->field_offset, &timesync->field_flag))
        timesync->field_flag = 0;
    if (timesync->enabled) {
        stamper->sending = stamper->receiving = ZF_STAMP_HARDWARE;
        zf_error_set(&stamper->why, "the NIC stamps, through DPDK's timesync calls");
    } else if (timesync->field_flag && read_ticks(timesync)) {
        stamper->receiving = ZF_STAMP_HARDWARE;
        zf_error_set(&stamper->why, "the NIC stamps what it receives, but not what it sends");
    } else if (status == -ENOTSUP) {
        zf_error_set(&stamper->why, "its DPDK driver has no timesync calls");
    } else {
        zf_error_set(&stamper->why, "its DPDK driver refuses to start stamping; ice does unless "
                                    "the port opens with a `time` section in the file");
    }
}

struct zf_stamper *zf_timesync_open(struct zf_device *device, enum zf_stamp_kind most)
{
    static const struct zf_stamper_calls calls = {send_frame, collect, NULL,          inspect,
                                                  read_clock, restart, close_timesync};
    struct timesync *timesync = zf_alloc(1, sizeof(*timesync));

    timesync->stamper =
        (struct zf_stamper){&calls, device, -1, ZF_STAMP_SOFTWARE, ZF_STAMP_SOFTWARE};
    if (most == ZF_STAMP_HARDWARE)
        seek_hardware(timesync);
    else
        zf_error_set(&timesync->stamper.why, "the kernel does not see this port's frames");
    return &timesync->stamper;
}
