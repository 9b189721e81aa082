/*
 * How a bridge carries out an operation other than a plain read or write. The bridge finds the
 * responder, makes its checks, numbers the requests, repeats them and gives up on them; a kind
 * says what the packets hold. request_kinds.c lists the kinds.
 */
#pragma once

#include "dataplane/endpoint/requester.h"
#include "dataplane/wire/core64.h"

/* One request, each time that it is sent. */
struct zf_outgoing {
    struct zf_bridge *bridge;
    const struct zf_operation *operation;
    const struct zf_operation_detail *detail;
    const struct zf_flight *flight; /* the responder's address, the R-Key, and the piece */
    struct zf_header header;        /* complete */
    const uint8_t *next_header;     /* NULL towards a peer that takes none */
};

/* All of it but a payload. */
static inline struct zf_request zf_request_of(const struct zf_outgoing *outgoing)
{
    const struct zf_flight *flight = outgoing->flight;

    return (struct zf_request){.header = outgoing->header,
                               .address = flight->address,
                               .rkey = flight->rkey,
                               .has_rkey = flight->rkey != ZF_RKEY_DEFAULT,
                               .size = flight->size,
                               .next_header = outgoing->next_header};
}

/* A response to a request that waits. Refusals and the responder's resets never get this far. */
struct zf_incoming {
    struct zf_bridge *bridge;
    struct zf_operation *operation;
    struct zf_operation_detail *detail;
    struct zf_stream *stream;
    struct zf_flight *flight;
    const struct zf_response *response; /* outside Core 64, only its header and Next Header */
    const uint8_t *packet;
    struct zf_body body;
    uint64_t now;
};

enum zf_progress {
    ZF_PROGRESS_DONE,   /* the request is over; zf_operation_fail() has been called if it failed */
    ZF_PROGRESS_MORE,   /* it goes on waiting, and its timer goes on running */
    ZF_PROGRESS_MISFIT, /* the operation fails with ZF_HOST_BAD_RESPONSE */
};

/* All but `build` are optional, and with `advance` that is too. */
struct zf_request_kind {
    uint8_t ocl, opcode;
    bool no_data;      /* `size` counts bytes in the fabric, and the data buffer is not used */
    bool exactly_once; /* it is not sent to a peer that cannot tell a repeat from a new request */
    bool patient;      /* a responder that says it is not ready yet is waited for without limit */
    bool impatient;    /* a responder that is not ready ends it, with ZF_HOST_NOT_READY */
    bool keyless;      /* its requests have no R-Key, so R-Key Domains have no say */
    /*
     * The most bytes for one request, which also ends on a multiple of this and within its page.
     * 0 for ZF_PAYLOAD_MAX, and at most 32 KiB.
     */
    uint16_t piece;

    /* Checks the submission, and may change the detail's `ocl` and `opcode`. */
    enum zf_host_status (*prepare)(struct zf_bridge *bridge, struct zf_operation *operation,
                                   struct zf_operation_detail *detail);
    /*
     * For an operation that waits for no response, in place of all that follows. Sends at most one
     * packet, and adds to `operation->sent` or fails the operation. False if it has to wait.
     */
    bool (*advance)(struct zf_worker *worker, struct zf_bridge *bridge,
                    struct zf_operation *operation);
    /* Finds, or amends, the page of the next byte. `page` starts as the ZMMU translates it. */
    enum zf_host_status (*locate)(struct zf_bridge *bridge, struct zf_operation *operation,
                                  struct zf_translation *page);
    /*
     * Follows the bridge's own checks. False if nothing is to be sent for `page` now: the operation
     * then waits, unless this has failed it or brought `operation->sent` to its end.
     */
    bool (*admit)(struct zf_bridge *bridge, struct zf_operation *operation,
                  const struct zf_translation *page, uint64_t now);
    /* Once for each request, before its first copy is built. It may set the flight's `progress`. */
    void (*begin)(struct zf_bridge *bridge, struct zf_operation *operation,
                  struct zf_flight *flight, uint32_t number);
    /* Writes a sealed packet and returns its size. */
    size_t (*build)(uint8_t *out, const struct zf_outgoing *request);
    /* Without it, a Core 64 acknowledgement ends the request. */
    enum zf_progress (*take)(const struct zf_incoming *incoming);
    /* Just before the operation completes with a failure. */
    void (*failed)(struct zf_bridge *bridge, const struct zf_operation *operation);
    /* In place of a completion, for zf_operation_start_own(). It must start no other. */
    void (*ended)(struct zf_bridge *bridge, const struct zf_operation *operation);
};

/* NULL for an op that is none of these. */
const struct zf_request_kind *zf_request_kind_for(uint32_t op);
