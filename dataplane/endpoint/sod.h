/*
 * Strong ordering domains. Each session of a bridge is one. The bridge numbers the domain's
 * requests, and a memory executes each only after the one before it has succeeded, so that what has
 * taken effect is always a leading part of what was asked for. Zeroed memory is a valid start.
 */
#pragma once

#include "dataplane/endpoint/request_kind.h"
#include "dataplane/endpoint/service.h"
#include "dataplane/endpoint/sod_control.h"
#include "dataplane/wire/sod.h"

/* sod_requests.c: the bridge */

struct zf_sod_sender {
    uint64_t ticket; /* of the session that it now serves */

    /* Operations take turns to send. */
    uint64_t turns_given;
    uint64_t turn;
    uint64_t failed_turn; /* UINT64_MAX while none has failed */

    /* Requests are numbered on from one session to the next. */
    uint32_t issued;
    uint32_t confirmed;  /* all before this were executed */
    uint32_t unanswered; /* a request may be confirmed, by a later one, before its answer comes */
    uint32_t peer;       /* that the unconfirmed ones went to */
    uint32_t incarnation;
    bool fenced;                                 /* the next waits until all are answered */
    uint32_t stream_numbers[ZF_SEQUENCE_WINDOW]; /* of the unconfirmed ones */
};

struct zf_sod_senders {
    struct zf_sod_sender by_seat[ZF_BRIDGE_SESSIONS_MAX];
};

extern const struct zf_request_kind zf_sod_kind;

/* sod_service.c: the memory */

/* A request that waits for its turn. Once a Read has been executed, `bytes` are what it read. */
struct zf_sod_slot {
    struct zf_return back;
    uint32_t number;
    uint32_t iface;
    uint16_t size;
    bool held;
    uint8_t bytes[ZF_SOD_PACKET_MAX];
};

struct zf_sod_receiver {
    uint64_t epoch;
    uint64_t last_heard;
    uint32_t requester; /* as in peer_id.h */
    uint32_t incarnation;
    uint32_t next; /* the number whose turn it is */
    uint16_t domain;
};

/* Large, and mostly untouched. */
struct zf_sod_table {
    _Atomic uint32_t withheld; /* how many of the receivers the SOD structure puts out of use */
    struct zf_sod_counts counts;

    unsigned used;
    unsigned latest;
    struct zf_sod_receiver receivers[ZF_SODS_MAX];
    struct zf_sod_slot slots[ZF_SODS_MAX][ZF_SEQUENCE_WINDOW];
};

extern const struct zf_service zf_sod_service;
