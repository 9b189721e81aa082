/*
 * A requester's packets in flight to one responder: their numbers, their timers, and the window
 * that loss and ECN shrink. A packet's tag is the low bits of its number. Zeroed memory is a
 * valid start. Nothing here touches a packet, so tests drive it directly.
 */
#pragma once

#include "base/clock.h"
#include "dataplane/wire/sequence.h"

/* A request is given up once it is this old, provided that it was also repeated often enough. */
#define ZF_REQUEST_PATIENCE (5 * ZF_SECOND)

enum {
    ZF_REQUEST_TRIES = 6,
    ZF_WINDOW_INITIAL = 64,
    ZF_WINDOW_MIN_ON_LOSS = 128, /* links lose at random too, which says nothing about queues */
    ZF_WINDOW_MIN_ON_ECN = 4,
};

/* A request that waits for its response. */
struct zf_flight {
    uint64_t first_sent;
    uint64_t last_sent;
    uint64_t address;  /* at the responder */
    uint64_t progress; /* for a request with many responses to note which it has had */
    uint32_t rkey;
    uint32_t offset; /* in its operation */
    uint16_t size;
    uint16_t operation;
    uint8_t tries;  /* 0: nothing waits here */
    bool sequenced; /* it was sent with the Next Header */
    bool rekeyed;   /* it was first sent with another R-Key */
    bool control;   /* it is a Control Read or Write */
};

struct zf_stream {
    uint32_t next;   /* the number of the next request */
    uint32_t oldest; /* the oldest number that waits, or `next` */
    uint32_t waiting;
    uint32_t window;
    uint32_t threshold; /* below this the window doubles each round trip; above, it grows by one */
    uint32_t credit;    /* responses since it last grew */
    uint32_t calm_from; /* trouble with earlier numbers has been reacted to already */
    uint32_t barrier;
    bool barred;          /* nothing new may be sent until `oldest` reaches `barrier` */
    bool listed;          /* in its bridge's list of streams that have timers */
    uint32_t incarnation; /* the responder's, at its last success */

    uint64_t round_trip; /* smoothed; 0 until measured */
    uint64_t deviation;
    uint64_t timeout;
    uint64_t last_response;
    uint64_t newest_answered; /* when the latest request that was answered had been sent */
    uint64_t due;             /* no request needs repeating before this */
    struct zf_flight flights[ZF_SEQUENCE_WINDOW];
};

static inline struct zf_flight *zf_stream_flight(struct zf_stream *stream, uint32_t number)
{
    return &stream->flights[number % ZF_SEQUENCE_WINDOW];
}

/* How many new requests may be sent now. `limit` bounds those in flight, unless it is 0. */
unsigned zf_stream_room(struct zf_stream *stream, uint32_t limit);

/* Takes the number `stream->next` for a request that is sent now. The caller fills in the rest. */
static inline struct zf_flight *zf_stream_begin(struct zf_stream *stream, uint64_t now)
{
    struct zf_flight *flight = zf_stream_flight(stream, stream->next++);

    if (stream->waiting++ == 0)
        stream->due = now + stream->timeout;
    flight->first_sent = flight->last_sent = now;
    flight->tries = 1;
    return flight;
}

/* The request with this number, if it still waits. */
static inline struct zf_flight *zf_stream_find(struct zf_stream *stream, uint32_t number)
{
    struct zf_flight *flight = zf_stream_flight(stream, number);

    return number - stream->oldest < stream->next - stream->oldest && flight->tries ? flight : NULL;
}

/* The number that a tag stands for, where a response has no Next Header to say so. */
static inline uint32_t zf_stream_number_of_tag(const struct zf_stream *stream, unsigned tag)
{
    return stream->oldest + (tag - stream->oldest) % ZF_TAG_COUNT;
}

/* The request was answered; `congested` is the response's ECN bit. */
void zf_stream_answered(struct zf_stream *stream, uint32_t number, bool congested, uint64_t now);

/* The responder has the request and will answer it later, which shows what it has overtaken. */
void zf_stream_received(struct zf_stream *stream, uint32_t number, uint64_t now);

/*
 * The request will not be repeated, though a copy may still be on its way. New requests wait
 * until they can tell the responder to ignore it, or it could land on top of one of them.
 */
void zf_stream_abandon(struct zf_stream *stream, uint32_t number);

/* The same with no wait, for a request whose late copy would do no harm. */
void zf_stream_release(struct zf_stream *stream, uint32_t number);

/* What the requester does for a request that is overdue. */
struct zf_stream_recovery {
    void (*repeat)(void *context, uint32_t number);
    void (*give_up)(void *context, uint32_t number); /* called before it is abandoned */
    void *context;
};

/* Call at `stream->due`. Deals with at most `budget` requests, and returns how many. */
unsigned zf_stream_recover(struct zf_stream *stream, const struct zf_stream_recovery *recovery,
                           unsigned budget, uint64_t now);
