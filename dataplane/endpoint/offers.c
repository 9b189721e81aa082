/* The operations with which programs wait for a context's messages and interrupts. */
#include "dataplane/endpoint/signals.h"

/* A bridge that is reset has its contexts back sooner than this. */
#define CONTEXT_PATIENCE (2 * ZF_SECOND)

struct zf_signals *zf_offers_open(struct zf_bridge *bridge)
{
    struct zf_signals *signals = bridge->signals;
    unsigned kept = 0;

    if (signals->seating_version == bridge->seating_version)
        return signals;
    signals->seating_version = bridge->seating_version;
    for (unsigned i = 0; i < signals->offer_count; i++)
        if (signals->offers[i]->ticket == bridge->seating->tickets[signals->offers[i]->seat])
            signals->offers[kept++] = signals->offers[i];
    signals->offer_count = kept;
    return signals;
}

void zf_offer_make(struct zf_bridge *bridge, struct zf_operation *operation, bool for_interrupts,
                   uint64_t now)
{
    struct zf_signals *signals = zf_offers_open(bridge);
    struct zf_offer *offer = &signals->slots[operation - bridge->tables->operations];

    *offer = (struct zf_offer){
        .operation = operation,
        .ticket = operation->ticket,
        .context = zf_operation_detail(bridge, operation)->submission.argument,
        .seat = operation->seat,
        .for_interrupts = for_interrupts,
    };
    signals->offers[signals->offer_count++] = offer;
    operation->sent = operation->size;
    operation->waiting++;
    zf_signals_arm(bridge, now);
}

void zf_offer_close(struct zf_bridge *bridge, struct zf_offer *offer)
{
    struct zf_signals *signals = bridge->signals;
    unsigned at = 0;

    while (signals->offers[at] != offer)
        at++;
    for (signals->offer_count--; at < signals->offer_count; at++)
        signals->offers[at] = signals->offers[at + 1];
    offer->operation->waiting--;
    zf_operation_settle(bridge, offer->operation);
}

void zf_offer_vacate(struct zf_worker *worker, struct zf_bridge *bridge, struct zf_offer *offer)
{
    zf_originate_dropped(worker, bridge->endpoint.first_iface, ZF_DROP_MESSAGE_INCOMPLETE);
    offer->missing = 0;
}

void zf_operation_resume(struct zf_bridge *bridge, struct zf_operation *operation)
{
    operation->unsent = true;
    operation->next = NULL;
    *bridge->unsent_end = operation;
    bridge->unsent_end = &operation->next;
}

static void review(struct zf_worker *worker, struct zf_bridge *bridge, struct zf_offer *offer)
{
    /* By then the sender of a reliable message has given it up. */
    uint64_t patience = offer->reliable ? 2 * ZF_REQUEST_PATIENCE : ZF_SIGNALS_TICK;

    if (offer->missing && worker->now - offer->last_heard >= patience)
        zf_offer_vacate(worker, bridge, offer);
    if (zf_context_life(bridge, offer->context)) {
        offer->orphaned_at = 0;
    } else if (!offer->orphaned_at) {
        offer->orphaned_at = worker->now;
    } else if (worker->now - offer->orphaned_at >= CONTEXT_PATIENCE) {
        zf_operation_fail(offer->operation, ZF_HOST_NOT_IN_GROUP, 0);
        zf_offer_close(bridge, offer);
    }
}

void zf_signals_tick(struct zf_worker *worker, struct zf_bridge *bridge)
{
    struct zf_signals *signals = zf_offers_open(bridge);

    bridge->signals_due = ZF_NEVER;
    for (unsigned i = signals->offer_count; i-- > 0;)
        review(worker, bridge, signals->offers[i]);
    if (signals->offer_count)
        zf_signals_arm(bridge, worker->now);
    zf_watches_renew(bridge);
}
