/* A bridge as its worker sees it. */
#pragma once

#include "base/byte_ring.h"
#include "dataplane/endpoint/bridge.h"
#include "dataplane/endpoint/duplicates.h"
#include "dataplane/endpoint/private.h"
#include "dataplane/endpoint/stream.h"

enum {
    ZF_BUSY_PEERS_MAX = 16 * ZF_CID_COUNT, /* requests to further responders wait their turn */
    ZF_OWN_OPERATIONS_MAX = 4096,          /* those that belong to no session */
    ZF_OPERATIONS_MAX = ZF_BRIDGE_SESSIONS_MAX * ZF_HOST_QUEUE_DEPTH + ZF_OWN_OPERATIONS_MAX,
    /* Beyond Core 64's opcodes: what else an operation may be. */
    ZF_OPERATION_SEND = ZF_OPCODE_COUNT,
    ZF_OPERATION_LISTEN,
    ZF_OPERATION_LISTEN_TIMED,
    ZF_OPERATION_OF_KIND, /* it has a detail */
};

struct zf_session_state {
    struct zf_session session;
    /* The worker's own copies: a program can write anything to those in the queue. */
    uint32_t taken;
    uint32_t completed;
    _Atomic bool queue_is_v1;
    _Atomic int bell;         /* the worker's end of the session's `bell_fd`, or -1 */
    struct zf_ring_end heard; /* has a ring once the program listens to `mgid` */
    unsigned mgid;
    bool timed; /* it wants to know when each piece came */
};

/* Published. A seat's ticket changes whenever a session takes it or leaves it. */
struct zf_seating {
    uint64_t version;
    uint64_t occupied; /* a bit for each seat */
    struct zf_session_state *seats[ZF_BRIDGE_SESSIONS_MAX];
    uint64_t tickets[ZF_BRIDGE_SESSIONS_MAX];
};

/* One submission, from when the worker takes it until it completes. */
struct zf_operation {
    struct zf_operation *next; /* in the list of unsent, or of free, operations */
    uint8_t *data;             /* in its session's buffer */
    uint64_t ticket;           /* 0 while free, and for one of the bridge's own */
    uint64_t address;
    uint32_t size;
    uint32_t sent;    /* bytes that have been requested */
    uint32_t waiting; /* requests in flight */
    uint32_t peer;    /* the responder that `result` tells of */
    uint32_t message_id;
    uint8_t seat;
    uint8_t opcode;
    bool unsent; /* it is in that list */
    bool persistent;
    bool large; /* a read whose pieces are first asked for together */
    struct zf_host_completion result;
};

/* Kept apart, so that plain reads and writes never touch it. */
struct zf_operation_detail {
    const struct zf_request_kind *kind;
    struct zf_host_submission submission;
    uint8_t ocl, opcode; /* of its requests */
    uint8_t by;          /* 1 + the interface that they must leave by; 0 for any */
    uint64_t state[4];   /* the kind's own; it starts as zeros */
};

/* What a bridge keeps for a peer in another subnet. */
struct zf_bridge_record {
    struct zf_stream stream;
    struct zf_duplicates duplicates;
};

/* What is large and mostly untouched. */
struct zf_bridge_tables {
    uint32_t timed[ZF_BUSY_PEERS_MAX]; /* the peers whose streams have requests in flight */
    struct zf_operation operations[ZF_OPERATIONS_MAX];
    struct zf_stream streams[ZF_CID_COUNT];
    struct zf_operation_detail details[ZF_OPERATIONS_MAX]; /* beside `operations` */
    struct zf_duplicates duplicates[ZF_CID_COUNT];         /* of the requests that it serves */
};

struct zf_bridge {
    struct zf_endpoint endpoint;
    struct zf_task task;
    uint64_t epoch;
    const void *_Atomic published_seating;
    struct zf_signals *signals;
    struct zf_sod_senders *sods;
    struct zf_atc *atc;
    struct zf_cache *cache;
    bool has_task; /* the control thread has given the worker `task` */

    /* The worker's own. */
    const struct zf_seating *seating ZF_CACHE_ALIGNED; /* good for one round */
    uint64_t seating_version;
    uint64_t seats_with_news;
    uint64_t signals_due;
    uint64_t cache_due;
    struct zf_bridge_tables *tables;
    struct zf_operation *unsent_first;
    struct zf_operation **unsent_end;
    struct zf_operation *free_operations;
    unsigned operations_used;
    unsigned timed_count;
    unsigned sent_in_turn; /* requests, since sessions last changed places among the unsent */
    uint32_t messages_sent;
};

/* For control pages. It differs from that of a manager on the same bridge, whatever the clock. */
static inline uint64_t zf_bridge_control_epoch(const struct zf_bridge *bridge)
{
    return bridge->epoch | UINT64_C(1) << 63;
}

/* NULL for a peer in a subnet that it has never had a route to. */
static inline struct zf_stream *zf_bridge_stream(const struct zf_bridge *bridge, uint32_t peer)
{
    return zf_peer_is_abroad(peer) ? zf_endpoint_record(&bridge->endpoint, peer)
                                   : &bridge->tables->streams[peer];
}

static inline struct zf_operation_detail *zf_operation_detail(const struct zf_bridge *bridge,
                                                              const struct zf_operation *operation)
{
    return &bridge->tables->details[operation - bridge->tables->operations];
}

/* operations.c: between sessions' queues and operations */

/* Starts each use of the bridge. Cancels the operations of sessions that have left. */
void zf_operations_follow_sessions(struct zf_bridge *bridge);

/* Takes new submissions, and returns how many. */
unsigned zf_operations_take(struct zf_bridge *bridge);

/*
 * Starts an operation that belongs to no session, ahead of those that do. It ends in its kind's
 * `ended`. `*place` is NULL for the first of several, and keeps them in order.
 */
struct zf_operation *zf_operation_start_own(struct zf_bridge *bridge,
                                            const struct zf_request_kind *kind, uint32_t size,
                                            struct zf_operation ***place);

/* After `sent` more requests. Keeps one session's backlog from holding up the others. */
void zf_operations_take_turns(struct zf_bridge *bridge, unsigned sent);

/* Arms the sessions' doorbells. False if a submission waits after all. */
bool zf_operations_may_rest(struct zf_bridge *bridge);

/* The first failure, or any reset, names the status. Bytes from `offset` on are not done. */
void zf_operation_fail(struct zf_operation *operation, enum zf_host_status status, uint32_t offset);

/* Completes the operation if it has nothing left to send or to wait for. */
void zf_operation_settle(struct zf_bridge *bridge, struct zf_operation *operation);

/* Ends each use of the bridge: lets the programs see their completions. */
void zf_operations_announce(struct zf_bridge *bridge);

/* groups.c: sends a message's next piece, or starts to listen. False if it has to wait. */
bool zf_group_operation_advance(struct zf_worker *worker, struct zf_bridge *bridge,
                                struct zf_operation *operation);

/* offers.c: looks over the operations that wait for others, at `signals_due`. */
void zf_signals_tick(struct zf_worker *worker, struct zf_bridge *bridge);

/* requests.c and responses.c */

extern const struct zf_task zf_requester_task;
extern const struct zf_stage zf_requester_stage;
