/* A bridge's task: splits its operations into requests as the windows allow, and repeats them. */
#include "dataplane/endpoint/coherency.h"
#include "dataplane/endpoint/sender_packets.h"
#include "dataplane/endpoint/what_if.h"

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
    if (!room || ZF_UNLIKELY(!stream->listed && sender->bridge->timed_count == ZF_BUSY_PEERS_MAX))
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
