/*
 * The control channel: it turns reads and writes into Control packets, keeps many in flight,
 * repeats those that go unanswered, and gives up in bounded time.
 *
 * Requests are grouped in batches, each for one peer. Those of a batch may take effect in any
 * order, so what depends on order waits until the batch is idle. The first failure ends a batch.
 */
#pragma once

#include <sys/queue.h>

#include "control/manager/manager.h"
#include "control/manager/round_trip.h"
#include "control/manager/tags.h"
#include "dataplane/wire/control.h"

enum {
    ZF_CHANNEL_WINDOW = 256, /* requests in flight, not counting those that have stalled */
    ZF_CHANNEL_LIMIT = 1024, /* counting them */
    ZF_BATCH_WINDOW = 32,
};

struct zf_address {
    uint32_t iface; /* of the manager's bridge, or ZF_MANAGER_LOCAL */
    uint16_t dcid;
    uint16_t dsid; /* if `global` */
    uint16_t dr_iface;
    uint16_t deadline;
    bool global; /* requests carry SIDs */
    bool directed;
    bool any_responder; /* the answer need not have `dcid` as its SCID */
};

struct zf_transaction;
TAILQ_HEAD(zf_transactions, zf_transaction);

/* A component, as the channel sees it. Each transmission uses the address of that moment. */
struct zf_channel_peer {
    struct zf_address address;
    bool sequenced; /* requests carry the Next Header */
    bool has_uuid;  /* they carry this MGR-UUID in place of the channel's */
    uint8_t mgr_uuid[ZF_UUID_SIZE];

    bool echoes; /* it has answered with a Next Header, so one without is not its answer */
    uint32_t incarnation;
    uint32_t next_number;
    struct zf_round_trip round_trip;
    uint64_t writes_linger_until; /* a copy of a write may still reach it */
    struct zf_transactions flying;
};

/* What a request touches, for the words of a failure. The channel only carries it. */
struct zf_label {
    const char *table; /* or NULL, and then a field of a layout */
    uint32_t layout;
    uint32_t field;
    uint32_t pointer; /* if the field is a pointer that was followed: its value */
    uint64_t owner;   /* and the address of the structure that holds it */
};

struct zf_failure {
    struct zf_label label;
    uint64_t address;
    unsigned size;
    uint64_t lowest_unfinished; /* every request of the batch below this address succeeded */
    bool write;
    bool timed_out;
    bool short_read; /* the answer had the wrong length */
    uint8_t reason;
};

struct zf_batch {
    struct zf_channel_peer *peer;
    unsigned window; /* 1 keeps the requests in order */
    bool urgent;     /* goes before other batches */
    bool patient;    /* waits for other batches to run dry, though not for ever */

    /* Called, if set, in place of setting the channel's `news`. It must not use the channel. */
    void (*notify)(void *owner);
    /* If set, returns how many bytes from `address` are alike in whether a write sends them. */
    size_t (*sieve)(void *owner, uint64_t address, size_t size, bool *passes);
    void *owner;

    bool stalled; /* a request has gone unanswered several times */
    bool failed;  /* until zf_batch_cancel() */
    struct zf_failure failure;

    bool ready;
    unsigned in_flight;
    struct zf_transactions waiting;
    TAILQ_ENTRY(zf_batch) turn;
};

struct zf_channel {
    struct zf_transport transport;
    uint8_t mgr_uuid[ZF_UUID_SIZE];
    uint64_t epoch;
    uint16_t scid;
    uint16_t ssid;

    bool news; /* a batch has become idle or stalled; the owner clears this */
    struct zf_manager_counts counts;

    uint64_t due;
    unsigned in_flight;
    unsigned stalled;
    struct zf_round_trip round_trip;
    struct zf_transactions flying;
    TAILQ_HEAD(zf_batches, zf_batch) ready;
    struct zf_batches patient;
    unsigned passed_over; /* requests that have been sent since a patient one was */
    struct zf_tags tags;
    uint64_t now;
};

/* These three take zeroed memory, which must not move afterwards. */
void zf_channel_init(struct zf_channel *channel, struct zf_transport transport,
                     const uint8_t mgr_uuid[ZF_UUID_SIZE], uint64_t epoch, uint32_t gcid);
void zf_channel_peer_init(struct zf_channel_peer *peer);
void zf_batch_init(struct zf_batch *batch, struct zf_channel_peer *peer);

/* For a peer that may have been reset. Its sequence numbers go on, so old packets stay old. */
void zf_channel_peer_restart(struct zf_channel_peer *peer);

/* Any size. `bytes` of a read must stay valid until the batch is idle; a write's are copied. */
void zf_batch_read(struct zf_channel *channel, struct zf_batch *batch, struct zf_label label,
                   uint64_t address, void *bytes, size_t size);
void zf_batch_write(struct zf_channel *channel, struct zf_batch *batch, struct zf_label label,
                    uint64_t address, const void *bytes, size_t size);

static inline bool zf_batch_idle(const struct zf_batch *batch)
{
    return batch->in_flight == 0 && TAILQ_EMPTY(&batch->waiting);
}

/* The lowest address of a request that has not succeeded yet, or UINT64_MAX. */
uint64_t zf_batch_lowest_unfinished(const struct zf_batch *batch);

/* Forgets the batch's requests and its failure. Cancel every batch before freeing it. */
void zf_batch_cancel(struct zf_channel *channel, struct zf_batch *batch);

/* False if no request waited for this response. */
bool zf_channel_receive(struct zf_channel *channel, const uint8_t *packet, size_t size,
                        uint64_t now);

/* Sends the batch's next request at once, however many others wait or are in flight. */
void zf_batch_hasten(struct zf_channel *channel, struct zf_batch *batch);

/* Repeats or gives up the requests whose time has come. */
void zf_channel_expire(struct zf_channel *channel, uint64_t now);

/* Sends what the windows allow, and returns when zf_channel_expire() is next due. */
uint64_t zf_channel_send(struct zf_channel *channel, uint64_t now);
