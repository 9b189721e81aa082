/* Builds a sender's requests and hands them to the engine. Like sender.h, part of requests.c. */
#pragma once

#include "dataplane/endpoint/sender.h"
#include "dataplane/wire/control.h"
#include "dataplane/wire/ldm.h"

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
