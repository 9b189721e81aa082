/*
 * How a device sends and receives the frames that are to be stamped: through a socket of our own
 * beside a kernel interface's driver, or with DPDK's timesync calls.
 */
#pragma once

#include "dataplane/device/device.h"
#include "dataplane/device/phc.h"

/* All that is known of when one frame passed, each by its own clock. 0 is unknown. */
struct zf_readings {
    uint64_t software; /* by zf_now(), as are the two bounds */
    uint64_t earliest;
    uint64_t latest;
    uint64_t kernel;   /* by CLOCK_REALTIME */
    uint64_t hardware; /* in the NIC's own ticks */
};

struct zf_stamper;

/* The last three are the control thread's, `inspect` any worker's, and the rest one worker's. */
struct zf_stamper_calls {
    /* Takes the frame, and asks for a stamp of that kind. False if there is no room for it now. */
    bool (*send)(struct zf_stamper *stamper, struct rte_mbuf *frame, enum zf_stamp_kind kind,
                 struct zf_readings *readings);
    /* Adds the stamp of the frame last sent, whose envelope has this number, if that has come. */
    bool (*collect)(struct zf_stamper *stamper, uint16_t sequence, struct zf_readings *readings);
    /* With `wake_fd`: a frame with an envelope, which the device's queues leave out; or NULL. */
    struct rte_mbuf *(*receive)(struct zf_stamper *stamper, struct zf_readings *readings);
    /* Without: adds the stamp of a frame from those queues, and frees the NIC for the next. */
    void (*inspect)(struct zf_stamper *stamper, const struct rte_mbuf *frame,
                    struct zf_readings *readings);
    bool (*read_clock)(struct zf_stamper *stamper, struct zf_phc_reading *reading);
    /* Turns the NIC's stamps on again. Its clock may start over. */
    void (*restart)(struct zf_stamper *stamper);
    void (*close)(struct zf_stamper *stamper);
};

struct zf_stamper {
    const struct zf_stamper_calls *calls;
    struct zf_device *device;
    int wake_fd;                /* or -1 */
    enum zf_stamp_kind sending; /* the best on offer that the port allows */
    enum zf_stamp_kind receiving;
    struct zf_error why;
};

/* `most` is the best kind to use. Close it before the device. */
struct zf_stamper *zf_stamper_open(struct zf_device *device, const struct zf_framing *framing,
                                   enum zf_stamp_kind most, struct zf_error *error);

/* Its two kinds. */
struct zf_stamper *zf_stamp_socket_open(struct zf_device *device, const struct zf_framing *framing,
                                        enum zf_stamp_kind most, struct zf_error *error);
struct zf_stamper *zf_timesync_open(struct zf_device *device, enum zf_stamp_kind most);
