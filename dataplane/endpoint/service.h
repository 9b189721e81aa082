/*
 * How a memory or a bridge serves a request other than a plain read or write. zf_serve() checks
 * the Access Key, the OpCode Set and the SSAP, sees that the request is executed once, and answers;
 * a service parses and executes it. services.c lists the services.
 */
#pragma once

#include "dataplane/endpoint/duplicates.h"
#include "dataplane/endpoint/private.h"
#include "dataplane/wire/core64.h"

/* All that it takes to answer a request. Copy it to answer later. */
struct zf_return {
    struct zf_endpoint *endpoint;
    struct zf_duplicates *record; /* NULL if the request has no sequence number */
    struct zf_sequence sequence;
    struct zf_header header; /* of a Core 64 or P2P64 acknowledgement */
    uint32_t requester;      /* as in peer_id.h */
    uint32_t incarnation;    /* the endpoint's, when the request came */
    uint16_t lot;
    uint8_t vc; /* the row of the VCAT */
    uint8_t by; /* 1 + the interface that it prefers; 0 for none */
};

/* A response that has a way out, and lacks only its OpClass, opcode and body. */
struct zf_reply {
    struct zf_header header;
    struct zf_egress egress;
    bool sequenced;
    uint8_t echo[ZF_NEXT_HEADER_SIZE];
};

/* One request on its way through. */
struct zf_exchange {
    struct zf_worker *worker;
    const struct zf_endpoint_settings *settings;
    const struct zf_packet *packet;
    struct zf_header header;
    uint32_t flags;      /* the packet's third word */
    struct zf_body body; /* of no less than 0 bytes */
    struct zf_return back;
    bool repeated; /* it was put off before, and has not been finished since */

    /* What the service makes of it. */
    uint8_t reason; /* if 0, that of the drop. "Not ready" is not saved, so a repeat is executed */
    uint64_t value; /* saved with the Reason, for `build` */
    bool later;     /* no answer now: see zf_return_finish() */
};

struct zf_service {
    uint8_t ocl;
    uint32_t opcodes;     /* a bit for each */
    bool repeatable;      /* it changes nothing, so each copy is executed and no result is saved */
    bool keyless;         /* bit 22 of its third word is not the flag for an R-Key */
    bool saves_not_ready; /* its requesters take that as final, so no late copy may be executed */
    bool sees_repeats;    /* `execute` gets the copies of a request that it has put off */
    bool retraces;        /* it answers by the interface on which the request came, if it can */
    bool for_io;          /* a bridge lacks it unless it may use an IO unit, or is one */

    /* Returns why it was refused, which is counted. It must check everything before it acts. */
    enum zf_drop (*execute)(struct zf_exchange *exchange);
    /* Optional, if it is `repeatable` and keeps the record itself: for one that it never sees. */
    void (*save_refusal)(const struct zf_return *back, uint8_t reason);
    /* Optional: writes the answer to a request that succeeded. Others get an acknowledgement. */
    size_t (*build)(uint8_t *out, const struct zf_reply *reply, const uint8_t *request,
                    uint64_t value);
    /* In place of all of the above, checks too, for packets that are never answered. */
    enum zf_drop (*take)(struct zf_worker *worker, struct zf_endpoint *endpoint,
                         const struct zf_packet *packet);
};

/* NULL if that kind of endpoint has no service for the packet. */
const struct zf_service *zf_memory_service_for(const uint8_t *packet);
const struct zf_service *zf_bridge_service_for(const uint8_t *packet);

/*
 * For a packet that the endpoint has admitted, which the caller then drops or consumes. `record` is
 * for its source, and NULL if there is no route to that.
 */
enum zf_drop zf_serve(struct zf_worker *worker, struct zf_endpoint *endpoint,
                      const struct zf_service *service, struct zf_duplicates *record,
                      const struct zf_packet *packet);

/* The checks of zf_serve() that precede the service, for one that has `take`. */
enum zf_drop zf_service_screen(const struct zf_endpoint *endpoint, const uint8_t *packet,
                               bool has_rkey);

/* The rest are for the endpoint's own worker. A stage may send one packet for each that it got. */

/* False once the requester has stopped waiting, or the endpoint has been reset. */
bool zf_return_is_wanted(const struct zf_return *back);

/* Returns why no response can leave just now, which the caller counts. */
enum zf_drop zf_reply_open(const struct zf_worker *worker, const struct zf_return *back,
                           struct zf_reply *reply);

static inline const uint8_t *zf_reply_next_header(const struct zf_reply *reply)
{
    return reply->sequenced ? reply->echo : NULL;
}

/* Writes it as a Read Response, and returns its size. */
size_t zf_reply_build_data(uint8_t *out, const struct zf_reply *reply, const uint8_t *bytes,
                           unsigned size);

/* Sends what has been built at `worker->scratch`. */
static inline void zf_reply_send(struct zf_worker *worker, const struct zf_reply *reply,
                                 size_t size)
{
    zf_originate(worker, size, reply->egress.iface, reply->egress.link);
}

/*
 * Ends a request that was put off: saves its Reason and acknowledges it, if that is still wanted.
 * Until then its copies are answered with RespNotReady1, and not executed.
 */
void zf_return_finish(struct zf_worker *worker, const struct zf_return *back, uint8_t reason);
