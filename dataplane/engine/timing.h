/* What a port has once it carries Precision Time packets. */
#pragma once

#include "dataplane/device/nic_clock.h"
#include "dataplane/engine/parcel.h"
#include "dataplane/engine/port_private.h"

enum {
    ZF_OUTBOX = 1024 /* parcels that wait for their turn at a port's one stamp */
};

struct zf_timing {
    struct zf_stamper *stamper;
    _Atomic bool has_external;    /* one that keeps time, in frames that look like any other */
    _Atomic uint64_t awake_until; /* a software stamp is only good if the port is being polled */

    /* The home worker's own. */
    uint64_t next_receive ZF_CACHE_ALIGNED;
    uint64_t next_send;
    uint64_t warm_until;
    uint64_t patience_ends; /* for room for the first parcel, and then for its stamp; or 0 */
    bool first_has_left;
    uint16_t sequence;
    uint32_t first;
    uint32_t end;
    struct zf_posted {
        struct zf_parcel parcel;
        uint32_t generation;
    } outbox[ZF_OUTBOX];

    /* The control thread's own. */
    struct zf_nic_clock clock ZF_CACHE_ALIGNED;
    struct zf_stamp_source {
        enum zf_stamp_kind kind;
        bool has_worked;
        unsigned failures;  /* in a row */
        uint64_t judged_at; /* when a stamp last came, or a failure was last counted */
    } sources[ZF_DIRECTIONS];
    struct zf_stamp_status status;
    struct zf_error why;
};

/* port_time.c: what a lane does besides, in each round and before it sleeps. */
unsigned zf_timing_run(struct zf_timing *timing, struct zf_lane *lane, struct zf_worker *worker);
uint64_t zf_timing_rest(struct zf_timing *timing, const struct zf_lane *lane,
                        const struct zf_worker *worker);

/* Takes the external's timed packets out of a burst, and returns how many frames are left. */
unsigned zf_timing_sift(struct zf_lane *lane, struct zf_worker *worker, struct rte_mbuf **frames,
                        unsigned count);

/* For a frame of the burst in hand that may be timed. It also frees the NIC for its next stamp. */
struct zf_readings zf_timing_inspect(const struct zf_lane *lane, const struct rte_mbuf *frame);

/* An envelope has come with ZF_ENVELOPE_KNOCK. */
void zf_timing_stay_awake(const struct zf_port *port, const struct zf_worker *worker);

/* port_rx.c: takes a frame that is known to be timed, and leaves it the caller's. */
void zf_lane_take_timed(struct zf_lane *lane, struct zf_worker *worker, struct rte_mbuf *frame,
                        const struct zf_readings *readings);

/* port_tx.c: a whole frame with this one packet, from the control buffers; or NULL. */
struct rte_mbuf *zf_port_frame_alone(const struct zf_link *link, const struct zf_packet *packet);

/* port_stamps.c. False if the port does not have the kind that it is set to. */
bool zf_port_start_timing(struct zf_port *port, struct zf_error *error);
void zf_port_stop_timing(struct zf_port *port);
