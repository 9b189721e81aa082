#include "dataplane/endpoint/service.h"

#include "dataplane/endpoint/match.h"
#include "dataplane/endpoint/responder.h"

enum zf_drop zf_service_screen(const struct zf_endpoint *endpoint, const uint8_t *packet,
                               bool has_rkey)
{
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    struct zf_peer_policy peer = zf_endpoint_peer(endpoint, zf_packet_peer(packet, settings->sid));

    /* Without the Next Header, a repeat could not be told from a new request. */
    if (zf_packet_is_p2p(packet))
        return settings->next_header && settings->direct_serves >> zf_packet_opcode(packet) & 1
                   ? ZF_DROP_NONE
                   : ZF_DROP_UNSUPPORTED_OPCODE;
    if (settings->check_akey && zf_packet_akey(packet) != peer.akey)
        return ZF_DROP_BAD_AKEY;
    if (!zf_repertoire_has(&settings->serves[peer.opcode_set], zf_packet_ocl(packet),
                           zf_packet_opcode(packet)))
        return ZF_DROP_UNSUPPORTED_OPCODE;
    if (peer.access == ZF_ACCESS_NONE || (peer.access == ZF_ACCESS_RKEY_REQUIRED && !has_rkey))
        return ZF_DROP_PEER_NOT_PERMITTED;
    return ZF_DROP_NONE;
}

bool zf_return_is_wanted(const struct zf_return *back)
{
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(back->endpoint);
    const struct zf_duplicates *record = back->record;

    if (!settings->up || settings->incarnation != back->incarnation)
        return false;
    return !record || (record->epoch == back->sequence.epoch &&
                       back->sequence.number - record->oldest < ZF_SEQUENCE_WINDOW);
}

enum zf_drop zf_reply_open(const struct zf_worker *worker, const struct zf_return *back,
                           struct zf_reply *reply)
{
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(back->endpoint);
    struct zf_sequence echo = back->sequence;

    if (back->by)
        reply->egress =
            zf_endpoint_route_within(worker->ifaces, back->endpoint, settings, back->requester,
                                     back->vc, back->lot, 1U << (back->by - 1));
    if (!back->by || reply->egress.drop)
        reply->egress = zf_endpoint_route(worker->ifaces, back->endpoint, settings, back->requester,
                                          back->vc, back->lot);
    reply->header = back->header;
    reply->header.vc = reply->egress.vc;
    reply->header.deadline = settings->deadline;
    reply->sequenced = back->record;
    echo.incarnation = back->incarnation;
    zf_sequence_store(reply->echo, &echo);
    return reply->egress.drop;
}

static size_t build_ack(uint8_t *out, const struct zf_reply *reply, uint8_t reason)
{
    struct zf_response ack = {
        .header = reply->header, .reason = reason, .next_header = zf_reply_next_header(reply)};

    return zf_build_response(out, &ack);
}

size_t zf_reply_build_data(uint8_t *out, const struct zf_reply *reply, const uint8_t *bytes,
                           unsigned size)
{
    struct zf_response response = {.header = reply->header,
                                   .size = size,
                                   .payload = bytes,
                                   .next_header = zf_reply_next_header(reply)};

    response.header.opcode = ZF_OP_READ_RESPONSE;
    return zf_build_response(out, &response);
}

void zf_return_finish(struct zf_worker *worker, const struct zf_return *back, uint8_t reason)
{
    struct zf_reply reply;

    if (!zf_return_is_wanted(back))
        return;
    if (back->record && zf_duplicates_saved(back->record, &back->sequence) == ZF_RESULT_PENDING)
        zf_duplicates_save(back->record, &back->sequence, reason);
    if (zf_reply_open(worker, back, &reply))
        zf_originate_dropped(worker, back->endpoint->first_iface, reply.egress.drop);
    else
        zf_reply_send(worker, &reply, build_ack(worker->scratch, &reply, reason));
}

static void open_exchange(struct zf_exchange *exchange, struct zf_endpoint *endpoint,
                          struct zf_duplicates *record)
{
    const struct zf_endpoint_settings *settings = exchange->settings;
    const uint8_t *bytes = exchange->packet->bytes;
    const uint8_t *next_header;
    struct zf_return *back = &exchange->back;

    exchange->flags = zf_packet_flags(bytes);
    exchange->body = zf_body_open(bytes, exchange->packet->size, &exchange->header, &next_header);
    *back = (struct zf_return){
        .endpoint = endpoint,
        .header = zf_header_reply(&exchange->header),
        .requester = zf_arrival_peer(exchange->worker->ifaces, exchange->packet, settings->sid),
        .incarnation = settings->incarnation,
        .lot = zf_packet_lot(bytes),
        .vc = exchange->header.vc,
    };
    back->header.ocl = zf_packet_is_p2p(bytes) ? ZF_OCL_P2P64 : ZF_OCL_CORE64;
    if (next_header && settings->next_header &&
        zf_endpoint_peer(endpoint, back->requester).next_header) {
        back->record = record;
        back->sequence = zf_sequence_load(next_header);
    }
}

static enum zf_drop execute(const struct zf_service *service, struct zf_exchange *exchange,
                            enum zf_drop drop)
{
    if (!drop)
        drop = exchange->body.size < 0 ? ZF_DROP_MALFORMED : service->execute(exchange);
    if (drop && !exchange->reason)
        exchange->reason = zf_reason_for[drop] ? zf_reason_for[drop] : ZF_REASON_PKT_EXE_NON_FATAL;
    return drop;
}

/* A refusal is saved too, or a late copy could be executed once the page has been opened. */
static enum zf_drop execute_once(const struct zf_service *service, struct zf_exchange *exchange,
                                 enum zf_drop drop)
{
    struct zf_duplicates *record = exchange->back.record;
    const struct zf_sequence *sequence = &exchange->back.sequence;
    uint64_t *value = &record->values[sequence->number % ZF_SEQUENCE_WINDOW];
    enum zf_novelty novelty = zf_duplicates_check(record, sequence, exchange->worker->now);

    if (novelty == ZF_REQUEST_STALE)
        return ZF_DROP_STALE_REQUEST;
    /* What is saved under a repeatable request's number is some other request's. */
    if (novelty == ZF_REQUEST_REPEATED && !service->repeatable) {
        uint8_t saved = zf_duplicates_saved(record, sequence);

        exchange->repeated = saved == ZF_RESULT_PENDING;
        if (!exchange->repeated || !service->sees_repeats) {
            exchange->reason = exchange->repeated ? ZF_REASON_RESP_NOT_READY1 : saved;
            exchange->value = *value;
            return ZF_DROP_DUPLICATE_REQUEST;
        }
    }
    if (drop && service->save_refusal && novelty == ZF_REQUEST_NEW)
        service->save_refusal(&exchange->back, zf_reason_for[drop]);
    drop = execute(service, exchange, drop);
    if (service->repeatable ||
        (zf_reason_is_not_ready(exchange->reason) && !service->saves_not_ready))
        return drop;
    zf_duplicates_save(record, sequence, exchange->later ? ZF_RESULT_PENDING : exchange->reason);
    *value = exchange->value;
    return drop;
}

enum zf_drop zf_serve(struct zf_worker *worker, struct zf_endpoint *endpoint,
                      const struct zf_service *service, struct zf_duplicates *record,
                      const struct zf_packet *packet)
{
    struct zf_exchange exchange = {worker, zf_endpoint_settings(endpoint), packet};
    struct zf_reply reply;

    if (service->take)
        return service->take(worker, endpoint, packet);
    open_exchange(&exchange, endpoint, record);
    if (service->retraces)
        exchange.back.by = 1 + worker->ifaces[packet->iface].number;
    /* A request that cannot be answered is not executed either. */
    if (zf_reply_open(worker, &exchange.back, &reply))
        return reply.egress.drop;

    enum zf_drop drop = zf_service_screen(endpoint, packet->bytes,
                                          !service->keyless && exchange.flags & ZF_FLAG_RK);
    /* A packet with the wrong Access Key may be anyone's, so it must not touch the record. */
    if (exchange.back.record && drop != ZF_DROP_BAD_AKEY)
        drop = execute_once(service, &exchange, drop);
    else
        drop = execute(service, &exchange, drop);
    if (zf_drop_is_silent(drop) || exchange.later)
        return drop;
    zf_reply_send(worker, &reply,
                  service->build && !exchange.reason
                      ? service->build(worker->scratch, &reply, packet->bytes, exchange.value)
                      : build_ack(worker->scratch, &reply, exchange.reason));
    return drop;
}
