/*
 * A bridge while it sends: which responder it is aimed at, and whether it may ask that one. This is
 * part of requests.c, and a header so that the compiler sees the whole path of a request.
 */
#pragma once

#include "dataplane/endpoint/pins.h"
#include "dataplane/endpoint/request_kind.h"

/* Small enough that a batch's packets stay in the first-level cache across its passes. */
enum {
    REQUESTS_PER_ROUND = 64
};

/* What stays the same for every request to one responder in one round. */
struct sender {
    struct zf_worker *worker;
    struct zf_bridge *bridge;
    const struct zf_endpoint_settings *settings;
    unsigned budget;

    uint32_t id; /* the responder's, as in peer_id.h */
    struct zf_stream *stream;
    struct zf_peer_policy peer;
    unsigned lot;
    struct zf_egress egress; /* for that lot */
};

static void choose_egress(struct sender *sender, unsigned lot)
{
    sender->lot = lot;
    sender->egress = zf_endpoint_route(sender->worker->ifaces, &sender->bridge->endpoint,
                                       sender->settings, sender->id, 0, lot);
}

static void aim(struct sender *sender, uint32_t id)
{
    sender->id = id;
    sender->peer = zf_endpoint_peer(&sender->bridge->endpoint, id);
    choose_egress(sender, 0);
    /* After the route, since a subnet gets its streams before its row. */
    sender->stream = zf_bridge_stream(sender->bridge, id);
}

static inline uint32_t destination_of(const struct zf_pte *pte, unsigned sid)
{
    return ZF_LIKELY(!pte->subnet) ? pte->destination
                                   : zf_peer_id(zf_gcid(pte->subnet - 1, pte->destination), sid);
}

static inline bool is_of_kind(const struct zf_operation *operation)
{
    return ZF_UNLIKELY(operation->opcode == ZF_OPERATION_OF_KIND);
}

static inline bool is_enabled(const struct sender *sender, unsigned opcode, bool control)
{
    const struct zf_endpoint_settings *settings = sender->settings;

    return (control ? settings->control_opcodes : settings->opcodes)[sender->peer.opcode_set] >>
               opcode &
           1;
}

static inline bool is_forbidden(const struct sender *sender, bool has_rkey)
{
    return sender->peer.access == ZF_ACCESS_NONE ||
           (sender->peer.access == ZF_ACCESS_RKEY_REQUIRED && !has_rkey);
}

static inline bool is_sequenced(const struct sender *sender)
{
    return sender->settings->next_header && sender->peer.next_header;
}

static enum zf_host_status check_kind(const struct sender *sender,
                                      const struct zf_operation_detail *detail, bool control)
{
    if (detail->by && !zf_pin_holds(sender->worker, sender->bridge, sender->id, detail->by))
        return ZF_HOST_NO_ROUTE;
    if (detail->ocl == ZF_OCL_P2P64)
        return is_sequenced(sender) && sender->settings->direct_requests >> detail->opcode & 1
                   ? ZF_HOST_OK
                   : ZF_HOST_OPCODE_OFF;
    if (control || !zf_repertoire_has(&sender->settings->requests[sender->peer.opcode_set],
                                      detail->ocl, detail->opcode))
        return ZF_HOST_OPCODE_OFF;
    return detail->kind->exactly_once && !is_sequenced(sender) ? ZF_HOST_UNSEQUENCED : ZF_HOST_OK;
}

static inline enum zf_host_status check_opcode(const struct sender *sender,
                                               const struct zf_operation *operation, bool control)
{
    if (is_of_kind(operation))
        return check_kind(sender, zf_operation_detail(sender->bridge, operation), control);
    if (ZF_UNLIKELY(operation->large) &&
        (control || !zf_repertoire_has(&sender->settings->requests[sender->peer.opcode_set],
                                       ZF_OCL_LDM1, ZF_OP_LARGE_READ)))
        return ZF_HOST_OPCODE_OFF;
    return is_enabled(sender, operation->opcode, control) ? ZF_HOST_OK : ZF_HOST_OPCODE_OFF;
}

static inline enum zf_host_status
find_page(struct zf_bridge *bridge, struct zf_operation *operation, struct zf_translation *page)
{
    enum zf_host_status status = ZF_HOST_OK;

    *page = zf_zmmu_translate(&bridge->endpoint.zmmu, operation->address + operation->sent);
    if (is_of_kind(operation) && zf_operation_detail(bridge, operation)->kind->locate)
        status = zf_operation_detail(bridge, operation)->kind->locate(bridge, operation, page);
    return status == ZF_HOST_OK && !page->pte ? ZF_HOST_UNMAPPED : status;
}

/* Finds the responder for the operation's next byte, or why the bridge may not ask it. */
static enum zf_host_status resolve(struct sender *sender, struct zf_operation *operation,
                                   struct zf_translation *page)
{
    const struct zf_endpoint *endpoint = &sender->bridge->endpoint;

    if (ZF_UNLIKELY(!sender->settings->up))
        return ZF_HOST_BRIDGE_DOWN;

    enum zf_host_status status = find_page(sender->bridge, operation, page);
    if (ZF_UNLIKELY(status != ZF_HOST_OK))
        return status;

    uint32_t id = destination_of(page->pte, sender->settings->sid);
    ZF_ASSUME(id != ZF_PEER_NONE); /* a SID and a CID fill 29 bits at most */
    if (id != sender->id)
        aim(sender, id);
    if (operation->peer != id) {
        operation->peer = id;
        operation->result.responder = zf_peer_cid(id);
        operation->result.incarnation = 0;
    }
    status = check_opcode(sender, operation, page->pte->control);
    if (ZF_UNLIKELY(status != ZF_HOST_OK))
        return status;
    if (ZF_UNLIKELY(is_forbidden(sender, page->pte->rkey != ZF_RKEY_DEFAULT)))
        return ZF_HOST_NOT_PERMITTED;
    if (ZF_UNLIKELY(!zf_endpoint_may_send(endpoint, page->pte)) &&
        !(is_of_kind(operation) && zf_operation_detail(sender->bridge, operation)->kind->keyless)) {
        zf_originate_dropped(sender->worker, endpoint->first_iface, ZF_DROP_BAD_RKD);
        return ZF_HOST_FOREIGN_DOMAIN;
    }
    if (ZF_UNLIKELY(sender->egress.drop == ZF_DROP_NO_ROUTE)) {
        zf_originate_dropped(sender->worker, endpoint->first_iface, ZF_DROP_NO_ROUTE);
        return ZF_HOST_NO_ROUTE;
    }
    return ZF_HOST_OK;
}
