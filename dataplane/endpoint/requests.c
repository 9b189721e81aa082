/* Splits a bridge's operations into requests, and sends and repeats them. */
#include "dataplane/endpoint/coherency.h"
#include "dataplane/endpoint/pins.h"
#include "dataplane/endpoint/request_kind.h"
#include "dataplane/endpoint/what_if.h"
#include "dataplane/wire/control.h"
#include "dataplane/wire/ldm.h"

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

static inline struct zf_header header_for(const struct sender *sender, unsigned opcode,
                                          uint32_t number)
{
    return (struct zf_header){.dcid = zf_peer_cid(sender->id),
                              .gc = zf_peer_is_abroad(sender->id),
                              .dsid = zf_peer_is_abroad(sender->id) ? zf_peer_sid(sender->id) : 0,
                              .ssid = zf_peer_is_abroad(sender->id) ? sender->settings->sid : 0,
                              .scid = sender->settings->cid,
                              .tag = number % ZF_TAG_COUNT,
                              .deadline = sender->settings->deadline,
                              .vc = sender->egress.vc,
                              .ocl = ZF_OCL_CORE64,
                              .opcode = opcode,
                              .akey = sender->peer.akey};
}

/* What a Core 64 and a Control request share. A macro, since they are of two types. */
#define REQUEST_FIELDS(sender, operation, number, flight, sequence_bytes)                          \
    .header = header_for(sender, (operation)->opcode, number), .address = (flight)->address,       \
    .rkey = (flight)->rkey, .has_rkey = (flight)->rkey != ZF_RKEY_DEFAULT, .size = (flight)->size, \
    .payload = (operation)->data + (flight)->offset,                                               \
    .next_header = (flight)->sequenced ? (sequence_bytes) : NULL

/* Its MGR-UUID is 0, so that not even a program on a manager's bridge has more than its R-Key. */
ZF_COLD static size_t build_control_request(const struct sender *sender, uint32_t number,
                                            const struct zf_flight *flight)
{
    const struct zf_operation *operation = &sender->bridge->tables->operations[flight->operation];
    struct zf_sequence sequence = {
        zf_bridge_control_epoch(sender->bridge), number, {sender->stream->oldest}};
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];
    struct zf_control_request request = {
        REQUEST_FIELDS(sender, operation, number, flight, next_header)};

    request.header.ocl = ZF_OCL_CONTROL;
    zf_sequence_store(next_header, &sequence);
    return zf_control_build_request(sender->worker->scratch, &request);
}

static inline bool is_of_kind(const struct zf_operation *operation)
{
    return ZF_UNLIKELY(operation->opcode == ZF_OPERATION_OF_KIND);
}

static __attribute__((noinline)) void send_of_kind(const struct sender *sender, uint32_t number,
                                                   const struct zf_flight *flight,
                                                   const uint8_t *next_header)
{
    const struct zf_bridge_tables *tables = sender->bridge->tables;
    const struct zf_operation_detail *detail = &tables->details[flight->operation];
    struct zf_outgoing request = {
        .bridge = sender->bridge,
        .operation = &tables->operations[flight->operation],
        .detail = detail,
        .flight = flight,
        .header = header_for(sender, detail->opcode, number),
        .next_header = flight->sequenced ? next_header : NULL,
    };
    struct zf_egress egress = detail->by ? zf_pin_egress(sender->worker, sender->bridge, sender->id,
                                                         detail->by, flight, sender->egress)
                                         : sender->egress;

    request.header.ocl = detail->ocl;
    request.header.vc = egress.vc;
    zf_originate(sender->worker, detail->kind->build(sender->worker->scratch, &request),
                 egress.iface, egress.link);
}

/* With no way out just now, the request is as good as lost, and its timer repeats it. */
static inline void send_request(struct sender *sender, uint32_t number,
                                const struct zf_flight *flight)
{
    const struct zf_operation *operation = &sender->bridge->tables->operations[flight->operation];
    struct zf_sequence sequence = {sender->bridge->epoch, number, {sender->stream->oldest}};
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];
    unsigned lot = flight->sequenced ? number % ZF_TAG_COUNT / ZF_LOT_TAGS : 0;

    if (ZF_UNLIKELY(lot != sender->lot))
        choose_egress(sender, lot);
    if (ZF_UNLIKELY(sender->egress.drop)) {
        zf_originate_dropped(sender->worker, sender->bridge->endpoint.first_iface,
                             sender->egress.drop);
        return;
    }
    if (ZF_UNLIKELY(flight->control)) {
        zf_originate(sender->worker, build_control_request(sender, number, flight),
                     sender->egress.iface, sender->egress.link);
        return;
    }
    zf_sequence_store(next_header, &sequence);
    if (is_of_kind(operation)) {
        send_of_kind(sender, number, flight, next_header);
        return;
    }

    struct zf_request request = {REQUEST_FIELDS(sender, operation, number, flight, next_header),
                                 .persistent = operation->persistent};
    zf_originate(sender->worker, zf_core64_build_request(sender->worker->scratch, &request),
                 sender->egress.iface, sender->egress.link);
}

_Static_assert((int)REQUESTS_PER_ROUND <= ZF_LARGE_READ_PIECES, "a round's pieces fit one request");

/*
 * Asks in one packet for the pieces from number `first` on. Each has a number and a timer, as if
 * it had been a plain Read, and is repeated as one if it does not come.
 */
static __attribute__((noinline)) void send_large_read(struct sender *sender, uint32_t first,
                                                      uint64_t end)
{
    const struct zf_flight *flight = zf_stream_flight(sender->stream, first);
    struct zf_sequence sequence = {sender->bridge->epoch, first, {sender->stream->oldest}};
    uint8_t next_header[ZF_NEXT_HEADER_SIZE];

    choose_egress(sender, flight->sequenced ? first % ZF_TAG_COUNT / ZF_LOT_TAGS : 0);
    if (sender->egress.drop) {
        zf_originate_dropped(sender->worker, sender->bridge->endpoint.first_iface,
                             sender->egress.drop);
        return;
    }

    struct zf_ldm_request request = {.header = header_for(sender, ZF_OP_LARGE_READ, first),
                                     .address = flight->address,
                                     .rkey = flight->rkey,
                                     .has_rkey = flight->rkey != ZF_RKEY_DEFAULT,
                                     .size = end - flight->address,
                                     .next_header = flight->sequenced ? next_header : NULL};
    request.header.ocl = ZF_OCL_LDM1;
    zf_sequence_store(next_header, &sequence);
    zf_originate(sender->worker, zf_ldm_build_request(sender->worker->scratch, &request),
                 sender->egress.iface, sender->egress.link);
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

static void start_timers(struct sender *sender)
{
    if (!sender->stream->listed) {
        sender->stream->listed = true;
        sender->bridge->tables->timed[sender->bridge->timed_count++] = sender->id;
    }
}

/* Ending on a multiple of the payload size keeps each request within a responder's page. */
static inline uint32_t piece_at(const struct sender *sender, const struct zf_operation *operation,
                                uint64_t address)
{
    uint32_t most =
        is_of_kind(operation) ? zf_operation_detail(sender->bridge, operation)->kind->piece : 0;

    return most ? most - address % most : ZF_PAYLOAD_MAX - address % ZF_PAYLOAD_MAX;
}

static inline const struct zf_request_kind *kind_of(const struct sender *sender,
                                                    const struct zf_operation *operation)
{
    return is_of_kind(operation) ? zf_operation_detail(sender->bridge, operation)->kind : NULL;
}

/* Sends what the window allows of the operation's bytes in one page. False if it has to wait. */
static bool send_in_page(struct sender *sender, struct zf_operation *operation,
                         const struct zf_translation *page)
{
    const struct zf_request_kind *kind = kind_of(sender, operation);
    struct zf_stream *stream = sender->stream;
    unsigned room = zf_stream_room(stream, sender->settings->max_requests);
    uint32_t left = ZF_MIN(operation->size - operation->sent, page->span);
    uint64_t address = page->address;
    uint32_t first = stream->next;

    if (kind && kind->admit && !kind->admit(sender->bridge, operation, page, sender->worker->now))
        return operation->sent == operation->size || operation->result.status != ZF_HOST_OK;
    if (!room || ZF_UNLIKELY(!stream->listed && sender->bridge->timed_count == ZF_TIMED_MAX))
        return false;
    start_timers(sender);
    for (; left && room && sender->budget; room--, sender->budget--) {
        uint32_t number = stream->next;
        struct zf_flight *flight = zf_stream_begin(stream, sender->worker->now);

        flight->size = ZF_MIN(left, piece_at(sender, operation, address));
        flight->progress = 0;
        flight->address = address;
        flight->rkey = page->pte->rkey;
        flight->control = page->pte->control;
        flight->rekeyed = false;
        flight->offset = operation->sent;
        flight->operation = operation - sender->bridge->tables->operations;
        flight->sequenced = is_sequenced(sender);
        if (kind && kind->begin)
            kind->begin(sender->bridge, operation, flight, number);
        if (ZF_LIKELY(!operation->large))
            send_request(sender, number, flight);
        operation->waiting++;
        operation->sent += flight->size;
        address += flight->size;
        left -= flight->size;
    }
    if (ZF_UNLIKELY(operation->large))
        send_large_read(sender, first, address);
    return true;
}

static void turn_down(const struct sender *sender, struct zf_operation *operation,
                      enum zf_host_status status)
{
    if (status == ZF_HOST_UNMAPPED || status == ZF_HOST_NOT_PERMITTED)
        zf_refusals_count(
            sender->worker->counters.refusals, sender->bridge->endpoint.first_iface,
            status == ZF_HOST_UNMAPPED ? ZF_DROP_BAD_ADDRESS : ZF_DROP_PEER_NOT_PERMITTED, NULL, 1);
    zf_operation_fail(operation, status, operation->sent);
}

/* For an operation that waits for no response. */
static bool advance(const struct sender *sender, struct zf_operation *operation)
{
    if (!is_of_kind(operation))
        return zf_group_operation_advance(sender->worker, sender->bridge, operation);
    return zf_operation_detail(sender->bridge, operation)
        ->kind->advance(sender->worker, sender->bridge, operation);
}

/* True once the operation has nothing more to send. */
static bool send_operation(struct sender *sender, struct zf_operation *operation)
{
    while (operation->sent < operation->size && operation->result.status == ZF_HOST_OK) {
        struct zf_translation page;

        if (!sender->budget)
            return false;
        if (ZF_UNLIKELY(operation->opcode >= ZF_OPERATION_SEND) &&
            (!is_of_kind(operation) ||
             zf_operation_detail(sender->bridge, operation)->kind->advance)) {
            if (!advance(sender, operation))
                return false;
            sender->budget--;
            continue;
        }

        enum zf_host_status status = resolve(sender, operation, &page);
        if (ZF_UNLIKELY(status != ZF_HOST_OK))
            turn_down(sender, operation, status);
        else if (!send_in_page(sender, operation, &page))
            return false;
    }
    return true;
}

/* An operation whose responder's window is full does not hold up those to other responders. */
static void send_unsent(struct sender *sender)
{
    struct zf_bridge *bridge = sender->bridge;
    struct zf_operation **link = &bridge->unsent_first;

    while (*link && sender->budget) {
        struct zf_operation *operation = *link;

        if (!send_operation(sender, operation)) {
            link = &operation->next;
            continue;
        }
        *link = operation->next;
        operation->unsent = false;
        zf_operation_settle(bridge, operation);
    }
    if (!*link)
        bridge->unsent_end = link;
}

/*
 * The page's key may have been replaced since the request was first sent. If that is because the
 * responder began anew and forgot what it had executed, the old key is what stops a second time.
 */
static void renew_key(const struct sender *sender, struct zf_flight *flight)
{
    const struct zf_endpoint *endpoint = &sender->bridge->endpoint;
    const struct zf_operation *operation = &sender->bridge->tables->operations[flight->operation];
    struct zf_translation page =
        zf_zmmu_translate(&endpoint->zmmu, operation->address + flight->offset);

    if (is_of_kind(operation) && zf_operation_detail(sender->bridge, operation)->kind->exactly_once)
        return;
    if (!page.pte || page.pte->rkey == flight->rkey ||
        destination_of(page.pte, sender->settings->sid) != sender->id ||
        page.address != flight->address || !zf_endpoint_may_send(endpoint, page.pte))
        return;
    flight->rkey = page.pte->rkey;
    flight->rekeyed = true;
}

static void repeat(void *context, uint32_t number)
{
    struct sender *sender = context;

    zf_count(&sender->worker->counters.totals.retransmitted, 1);
    renew_key(sender, zf_stream_flight(sender->stream, number));
    send_request(sender, number, zf_stream_flight(sender->stream, number));
}

static void give_up(void *context, uint32_t number)
{
    struct sender *sender = context;
    const struct zf_flight *flight = zf_stream_flight(sender->stream, number);
    struct zf_operation *operation = &sender->bridge->tables->operations[flight->operation];

    zf_operation_fail(operation, ZF_HOST_TIMED_OUT, flight->offset);
    operation->waiting--;
    zf_operation_settle(sender->bridge, operation);
}

static void run_timers(struct sender *sender)
{
    struct zf_bridge *bridge = sender->bridge;
    struct zf_stream_recovery recovery = {repeat, give_up, sender};
    uint32_t *timed = bridge->tables->timed;

    for (unsigned i = bridge->timed_count; i-- > 0;) {
        struct zf_stream *stream = zf_bridge_stream(bridge, timed[i]);

        if (!stream->waiting) {
            stream->listed = false;
            timed[i] = timed[--bridge->timed_count];
        } else if (ZF_UNLIKELY(stream->due <= sender->worker->now) && sender->budget) {
            aim(sender, timed[i]);
            sender->budget -=
                zf_stream_recover(stream, &recovery, sender->budget, sender->worker->now);
        }
    }
}

static unsigned run(struct zf_task *task, struct zf_worker *worker)
{
    struct zf_bridge *bridge = ZF_CONTAINER(task, struct zf_bridge, task);
    struct sender sender = {worker, bridge, zf_endpoint_settings(&bridge->endpoint),
                            REQUESTS_PER_ROUND, ZF_PEER_NONE};

    zf_operations_follow_sessions(bridge);
    unsigned taken = zf_operations_take(bridge);
    run_timers(&sender);
    if (ZF_UNLIKELY(bridge->signals_due <= worker->now))
        zf_signals_tick(worker, bridge);
    send_unsent(&sender);
    if (ZF_UNLIKELY(bridge->cache_due <= worker->now)) {
        zf_cache_tick(bridge, worker->now);
        taken++;
    }
    zf_operations_announce(bridge);
    if (sender.budget < REQUESTS_PER_ROUND) {
        zf_operations_take_turns(bridge, REQUESTS_PER_ROUND - sender.budget);
        zf_batch_run(worker);
    }
    return taken + REQUESTS_PER_ROUND - sender.budget;
}

static uint64_t rest(struct zf_task *task, struct zf_worker *worker ZF_UNUSED)
{
    struct zf_bridge *bridge = ZF_CONTAINER(task, struct zf_bridge, task);
    uint64_t due = bridge->cache_due;

    zf_operations_follow_sessions(bridge);
    if (!zf_operations_may_rest(bridge))
        return 0;
    for (unsigned i = 0; i < bridge->timed_count; i++) {
        const struct zf_stream *stream = zf_bridge_stream(bridge, bridge->tables->timed[i]);

        if (stream->waiting)
            due = ZF_MIN(due, stream->due);
    }
    /* With no timer to wait for, what is unsent was waiting for a session that has just left. */
    return bridge->unsent_first && due == ZF_NEVER ? 0 : ZF_MIN(due, bridge->signals_due);
}

const struct zf_task zf_requester_task = {run, rest};

ZF_COLD enum zf_host_status zf_requester_what_if(const struct zf_iface *ifaces,
                                                 const struct zf_endpoint *endpoint,
                                                 struct zf_header *header, bool has_rkey,
                                                 struct zf_egress *egress)
{
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    uint32_t id = zf_peer_id(zf_header_destination(header, settings->sid), settings->sid);
    struct sender sender = {.settings = settings, .id = id, .peer = zf_endpoint_peer(endpoint, id)};
    unsigned ocl = header->ocl;

    *egress = sender.egress = zf_endpoint_route(ifaces, endpoint, settings, id, 0, 0);
    *header = header_for(&sender, header->opcode, 0);
    header->ocl = ocl;
    if (!sender.settings->up)
        return ZF_HOST_BRIDGE_DOWN;
    if (ocl == ZF_OCL_CORE64
            ? !is_enabled(&sender, header->opcode, false)
            : !zf_repertoire_has(&settings->requests[sender.peer.opcode_set], ocl, header->opcode))
        return ZF_HOST_OPCODE_OFF;
    return is_forbidden(&sender, has_rkey) ? ZF_HOST_NOT_PERMITTED : ZF_HOST_OK;
}
