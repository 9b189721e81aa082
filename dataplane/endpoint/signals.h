/* Messages, interrupts and watches, as the workers see them. base/host_signals.h has the terms. */
#pragma once

#include "base/host_signals.h"
#include "dataplane/endpoint/contexts.h"
#include "dataplane/endpoint/pins.h"
#include "dataplane/endpoint/windows.h"
#include "dataplane/wire/signal.h"

/* How often a bridge looks over the operations that wait, and so renews its watches. */
#define ZF_SIGNALS_TICK (500 * ZF_MILLISECOND)

enum {
    ZF_FINISHED_MESSAGES = 4096
};

/* A ZF_HOST_RECEIVE or a ZF_HOST_TAKE_INTERRUPTS that waits. */
struct zf_offer {
    struct zf_operation *operation;
    uint64_t ticket;
    uint64_t orphaned_at; /* when its context was first found missing; 0 while it is there */
    uint32_t context;
    uint8_t seat;
    bool for_interrupts;

    /* The message that is being put together in it, while `missing` is not 0. */
    bool reliable;
    uint16_t missing;
    uint16_t pieces;
    uint32_t peer;
    uint32_t message_id;
    uint64_t last_heard;
    uint64_t arrived[ZF_CONTEXT_PIECES_MAX / 64];
};

struct zf_pending_interrupts {
    uint64_t vectors;
    uint64_t life; /* of the context, as zf_context_life() gave it */
    uint32_t context;
};

/* A bridge's. Large, and mostly untouched. */
struct zf_signals {
    const void *_Atomic grants; /* published; NULL for none */
    uint64_t lives;             /* the control thread's count of the contexts that it has begun */

    /* The worker's own. */
    struct zf_pte aim ZF_CACHE_ALIGNED; /* stands in for a page, while a request is sent */
    uint64_t seating_version;
    unsigned offer_count;
    unsigned pending_count;
    struct zf_exposure windows[ZF_BRIDGE_SESSIONS_MAX]; /* by seat */
    struct zf_shunned shunned[ZF_SHUNNED_MAX];
    struct zf_offer *offers[ZF_OPERATIONS_MAX]; /* the oldest first */
    struct zf_pending_interrupts pending[ZF_CONTEXT_GRANT_ROWS];
    uint64_t finished[ZF_FINISHED_MESSAGES];  /* sender and ID, by a hash of them */
    struct zf_offer slots[ZF_OPERATIONS_MAX]; /* beside the bridge's operations */
};

/* contexts.c */

/* Differs each time that the bridge is given the context anew; 0 if it lacks it. */
uint64_t zf_context_life(const struct zf_bridge *bridge, uint32_t context);

/* NULL unless the bridge has the context, and the packet's source may send to it. */
const struct zf_context_grant *zf_context_admit(const struct zf_bridge *bridge, uint32_t context,
                                                const struct zf_header *header);

/* A kind's `locate`, for an operation that goes to a peer's context. */
enum zf_host_status zf_context_locate(struct zf_bridge *bridge, struct zf_operation *operation,
                                      struct zf_translation *page);

/* offers.c */

/* Call before any use of `offers`: it removes those of programs that have left. */
struct zf_signals *zf_offers_open(struct zf_bridge *bridge);

/* For a kind's `advance`: the operation waits until its offer is closed. */
void zf_offer_make(struct zf_bridge *bridge, struct zf_operation *operation, bool for_interrupts,
                   uint64_t now);
void zf_offer_close(struct zf_bridge *bridge, struct zf_offer *offer);

/* Gives up the message that is being put together, and so frees the buffer for another. */
void zf_offer_vacate(struct zf_worker *worker, struct zf_bridge *bridge, struct zf_offer *offer);

/* Makes an operation that has sent all it had go on sending, from `sent`. */
void zf_operation_resume(struct zf_bridge *bridge, struct zf_operation *operation);

/* Has zf_signals_tick() called in due course. */
static inline void zf_signals_arm(struct zf_bridge *bridge, uint64_t now)
{
    bridge->signals_due = ZF_MIN(bridge->signals_due, now + ZF_SIGNALS_TICK);
}

/* messages.c and interrupts.c */

extern const struct zf_request_kind zf_message_kind, zf_unreliable_message_kind, zf_receive_kind;
extern const struct zf_service zf_message_service, zf_unreliable_message_service;
extern const struct zf_request_kind zf_interrupt_kind, zf_take_interrupts_kind;
extern const struct zf_service zf_interrupt_service;

/* watches.c, at the bridge, and watchers.c, at the memory */

extern const struct zf_request_kind zf_watch_kind;
extern const struct zf_service zf_notification_service, zf_line_read_service;

void zf_watches_renew(struct zf_bridge *bridge);
