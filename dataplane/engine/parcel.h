/* A Precision Time packet with its stamp, on the way between threads and through link faults. */
#pragma once

#include "dataplane/device/stamper.h"
#include "dataplane/engine/private.h"
#include "dataplane/wire/envelope.h"

/* What is to happen to a parcel next. */
enum zf_parcel_step {
    ZF_PARCEL_TRANSMIT,
    ZF_PARCEL_IMPAIR_OUT,
    ZF_PARCEL_DEPART,
    ZF_PARCEL_IMPAIR_IN,
    ZF_PARCEL_ARRIVE,
    ZF_PARCEL_REPORT, /* no packet: only the stamp of one that has left */
};

/* The bytes of a ZF_RECORD_PARCEL. */
struct zf_parcel {
    struct zf_readings readings;
    uint64_t cookie;
    /*
     * How long the link's faults have delayed it at this end. Its stamp moves by that much, as
     * on a longer cable, however late the worker was in taking it out of the delay line.
     */
    uint64_t lag;
    uint32_t iface;
    uint16_t size;
    uint8_t step; /* enum zf_parcel_step */
    bool is_copy; /* made by a faulty link, so its departure is not reported */
    uint8_t bytes[ZF_TIMED_MAX];

    /* On a port. */
    uint8_t kind; /* enum zf_stamp_kind: what to ask for as it leaves */
    bool knocks;  /* the peer is to be woken first */
    bool enveloped;
    struct zf_envelope envelope;
};

static inline uint64_t zf_stamp_clock(const struct zf_worker *worker)
{
    return worker->engine->running ? zf_now() : worker->now;
}

/* parcel.c, on a worker. A task calls zf_batch_run() after these. */

/* `link` is NULL if it has gone down since the parcel was queued. */
void zf_parcel_resume(struct zf_worker *worker, struct zf_parcel *parcel,
                      const struct zf_link *link);
void zf_parcel_drop(struct zf_worker *worker, struct zf_parcel *parcel, enum zf_drop reason);

/* Has a parcel that is about to depart do so later. */
void zf_parcel_postpone(struct zf_worker *worker, struct zf_parcel *parcel, uint64_t delay);

/* Gives the control thread the readings of a parcel that has left. */
void zf_parcel_report(struct zf_worker *worker, struct zf_parcel *parcel);

/* impair.c: what a faulty link does to a parcel, which it may damage. */
struct zf_parcel_fate {
    enum zf_drop drop;
    uint64_t delay;
    bool is_repeated;
    uint64_t repeat_delay;
};

struct zf_parcel_fate zf_impairer_judge(struct zf_impairer *impairer, struct zf_parcel *parcel,
                                        uint64_t now);

/* port_time.c: on the home worker of the link's port. */
void zf_port_send_parcel(struct zf_worker *worker, const struct zf_link *link,
                         struct zf_parcel *parcel);

/* port_stamps.c, on the control thread: for a parcel about to be sent, and one that has come up. */
void zf_port_address_parcel(const struct zf_link *link, struct zf_parcel *parcel);
struct zf_stamp zf_port_stamp_parcel(const struct zf_link *link, const struct zf_parcel *parcel);
struct zf_stamp_status zf_port_stamp_status(const struct zf_link *link);
