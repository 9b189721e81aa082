#include "dataplane/endpoint/encapsulation.h"

#include "base/host_patterns.h"
#include "dataplane/endpoint/reach.h"
#include "dataplane/endpoint/service.h"
#include "dataplane/endpoint/stretch.h"
#include "dataplane/wire/encap.h"

enum {
    WRITE_OVERHEAD = 28 + 3, /* with an R-Key, and the most padding */
    RESPONSE_OVERHEAD = ZF_PACKET_MIN,
};

_Static_assert((int)ZF_HOST_LIST_PARTS <= ZF_ENCAP_PACKETS_MAX &&
                   ZF_HOST_LIST_PARTS * WRITE_OVERHEAD + ZF_HOST_LIST_BYTES <= ZF_ENCAP_BODY_MAX,
               "a list must fit one packet");

static enum zf_host_status prepare(struct zf_bridge *bridge, struct zf_operation *operation,
                                   struct zf_operation_detail *detail)
{
    uint32_t opcode = detail->submission.argument;

    operation->data = zf_operand_bytes(bridge, operation, sizeof(struct zf_host_list));
    return operation->data && operation->size == 1 && !operation->persistent &&
                   (opcode == ZF_OP_READ || opcode == ZF_OP_WRITE)
               ? ZF_HOST_OK
               : ZF_HOST_INVALID;
}

/* A program can change its list at any time, so each use has a copy and checks that. */
static bool copy_list(const struct zf_operation *operation, struct zf_host_list *list)
{
    uint64_t left = ZF_HOST_LIST_BYTES;

    memcpy(list, operation->data, sizeof(*list));
    atomic_signal_fence(memory_order_seq_cst);
    if (!list->count || list->count > ZF_HOST_LIST_PARTS)
        return false;
    for (unsigned i = 0; i < list->count; left -= list->parts[i++].size)
        if (!list->parts[i].size || list->parts[i].size > left)
            return false;
    return list->parts[0].address == operation->address;
}

/* Gives the copy the responder's addresses. */
static enum zf_host_status translate(const struct zf_bridge *bridge,
                                     const struct zf_operation *operation,
                                     struct zf_host_list *list)
{
    const struct zf_pte *first = zf_zmmu_translate(&bridge->endpoint.zmmu, operation->address).pte;

    if (!copy_list(operation, list))
        return ZF_HOST_INVALID;
    for (unsigned i = 0; i < list->count; i++)
        if (!first || !zf_reaches(bridge, first, list->parts[i].address, list->parts[i].size,
                                  &list->parts[i].address))
            return ZF_HOST_UNMAPPED;
    return ZF_HOST_OK;
}

/* What the bridge may not send to the responder as it is, it may not send inside another packet. */
static bool admit(struct zf_bridge *bridge, struct zf_operation *operation,
                  ZF_UNUSED const struct zf_translation *page, ZF_UNUSED uint64_t now)
{
    const struct zf_endpoint *endpoint = &bridge->endpoint;
    unsigned set = zf_endpoint_peer(endpoint, operation->peer).opcode_set;
    unsigned opcode = zf_operation_detail(bridge, operation)->submission.argument;
    struct zf_host_list list;
    enum zf_host_status status = zf_endpoint_settings(endpoint)->opcodes[set] >> opcode & 1
                                     ? translate(bridge, operation, &list)
                                     : ZF_HOST_OPCODE_OFF;

    if (status != ZF_HOST_OK)
        zf_operation_fail(operation, status, 0);
    return status == ZF_HOST_OK;
}

/* If its pages have gone since the first copy, it fails, and an empty packet draws the answer. */
static size_t build_request(uint8_t *out, const struct zf_outgoing *outgoing)
{
    const struct zf_flight *flight = outgoing->flight;
    struct zf_operation *operation = &outgoing->bridge->tables->operations[flight->operation];
    struct zf_host_list list;
    enum zf_host_status status = translate(outgoing->bridge, operation, &list);
    uint8_t *at = out + zf_body_offset(outgoing->header.gc);
    struct zf_request inner = {
        .rkey = flight->rkey, .has_rkey = flight->rkey != ZF_RKEY_DEFAULT, .payload = list.bytes};

    if (status == ZF_HOST_OK && list.parts[0].address != flight->address)
        status = ZF_HOST_UNMAPPED;
    if (status != ZF_HOST_OK) {
        zf_operation_fail(operation, status, 0);
        operation->result.accepted = 1;
        list.count = 0;
    }
    for (unsigned i = 0; i < list.count; i++, inner.payload += inner.size) {
        inner.header = zf_encap_header(&outgoing->header, i, outgoing->detail->submission.argument);
        inner.address = list.parts[i].address;
        inner.size = list.parts[i].size;
        at += zf_core64_build_request(at, &inner);
    }
    return zf_body_close(out, at, &outgoing->header, inner.has_rkey ? ZF_FLAG_RK : 0,
                         outgoing->next_header, 0);
}

static enum zf_progress take_responses(const struct zf_incoming *incoming)
{
    const struct zf_header *header = &incoming->response->header;
    bool reads = incoming->detail->submission.argument == ZF_OP_READ;
    uint8_t *into = incoming->operation->data + offsetof(struct zf_host_list, bytes);
    struct zf_host_list list;
    struct zf_encap encap;

    if (header->ocl != ZF_OCL_ADV2 || header->opcode != ZF_OP_ENCAP_RESPONSE ||
        !zf_encap_open(incoming->packet, zf_packet_size(incoming->packet), &encap) ||
        !copy_list(incoming->operation, &list) || encap.count != list.count)
        return ZF_PROGRESS_MISFIT;
    for (unsigned i = 0; i < encap.count; i++) {
        struct zf_response inner;

        if (!zf_parse_response(encap.packets[i], zf_packet_size(encap.packets[i]), &inner) ||
            !zf_reason_is_success(inner.reason) || inner.header.tag != i ||
            inner.size != (reads ? list.parts[i].size : 0))
            return ZF_PROGRESS_MISFIT;
        if (reads)
            into = mempcpy(into, inner.payload, inner.size);
    }
    return ZF_PROGRESS_DONE;
}

const struct zf_request_kind zf_encap_kind = {
    .ocl = ZF_OCL_ADV2,
    .opcode = ZF_OP_ENCAP_REQUEST,
    .no_data = true,
    .patient = true,
    .prepare = prepare,
    .admit = admit,
    .build = build_request,
    .take = take_responses,
};

/* The memory's side. */

struct contents {
    unsigned count;
    bool reads;
    struct zf_request requests[ZF_ENCAP_PACKETS_MAX];
    struct zf_stretch stretches[ZF_ENCAP_PACKETS_MAX];
};

/*
 * Switches saw only the outer header, so an inner one may name no other source or Access Key. Then
 * it meets the checks that it would have met alone.
 */
static enum zf_drop screen(const struct zf_exchange *exchange, const uint8_t *packet,
                           unsigned opcode, struct zf_request *request)
{
    const struct zf_header *outer = &exchange->header;
    struct zf_header *inner = &request->header;
    bool well_formed = zf_core64_parse_request(packet, zf_packet_size(packet), request);

    if (inner->scid != outer->scid || inner->dcid != outer->dcid || inner->akey != outer->akey ||
        inner->gc || zf_packet_nh(packet))
        return ZF_DROP_MALFORMED;
    if (inner->opcode != opcode || request->persistent)
        return ZF_DROP_UNSUPPORTED_OPCODE;
    inner->gc = outer->gc;
    inner->ssid = outer->ssid;
    return zf_responder_screen(exchange->settings,
                               zf_endpoint_peer(exchange->back.endpoint, exchange->back.requester),
                               request, well_formed);
}

static enum zf_drop unpack(const struct zf_exchange *exchange, const struct zf_memory *memory,
                           struct contents *contents)
{
    enum zf_drop waiting = ZF_DROP_NONE;
    size_t answer_size = 0;
    struct zf_encap encap;

    if (!zf_encap_open(exchange->packet->bytes, exchange->packet->size, &encap))
        return ZF_DROP_MALFORMED;
    contents->count = encap.count;
    contents->reads = zf_packet_opcode(encap.packets[0]) == ZF_OP_READ;
    for (unsigned i = 0; i < encap.count; i++) {
        struct zf_request *request = &contents->requests[i];
        enum zf_drop drop =
            screen(exchange, encap.packets[i], contents->reads ? ZF_OP_READ : ZF_OP_WRITE, request);

        if (!drop)
            drop = zf_stretch_find(memory, *request, contents->reads, &contents->stretches[i]);
        if (zf_drop_awaits_disk(drop))
            waiting = drop;
        else if (drop)
            return drop;
        answer_size += RESPONSE_OVERHEAD + request->size + zf_padding(request->size);
    }
    return contents->reads && answer_size > ZF_ENCAP_BODY_MAX ? ZF_DROP_MALFORMED : waiting;
}

static size_t close_response(uint8_t *out, uint8_t *end, const struct zf_reply *reply)
{
    struct zf_header header = reply->header;

    header.ocl = ZF_OCL_ADV2;
    header.opcode = ZF_OP_ENCAP_RESPONSE;
    return zf_body_close(out, end, &header, 0, zf_reply_next_header(reply), 0);
}

/* Their data is too much to save, so the request stays pending, and each copy reads afresh. */
static enum zf_drop answer_reads(struct zf_exchange *exchange, const struct contents *contents)
{
    uint8_t *out = exchange->worker->scratch;
    uint8_t room[ZF_PAYLOAD_MAX];
    struct zf_reply reply;

    if (zf_reply_open(exchange->worker, &exchange->back, &reply))
        return reply.egress.drop;

    uint8_t *at = out + zf_body_offset(reply.header.gc);
    for (unsigned i = 0; i < contents->count; i++) {
        const struct zf_request *request = &contents->requests[i];
        struct zf_response inner = {
            .header = zf_encap_header(&reply.header, request->header.tag, ZF_OP_READ_RESPONSE),
            .size = request->size,
            .payload = zf_stretch_load(&contents->stretches[i], room)};

        at += zf_build_response(at, &inner);
    }
    zf_reply_send(exchange->worker, &reply, close_response(out, at, &reply));
    exchange->later = true;
    return ZF_DROP_NONE;
}

/* One worker owns a memory, so nothing comes between the parts. */
static enum zf_drop execute(struct zf_exchange *exchange)
{
    const struct zf_memory *memory = zf_memory_of(exchange->back.endpoint);
    struct contents contents;
    enum zf_drop drop = unpack(exchange, memory, &contents);

    if (drop)
        return drop;
    if (contents.reads)
        return answer_reads(exchange, &contents);
    for (unsigned i = 0; i < contents.count; i++)
        zf_stretch_store(memory, &contents.stretches[i], contents.requests[i].payload);
    return ZF_DROP_NONE;
}

/* `request` may be a repeat, which nothing has checked. */
static size_t acknowledge_writes(uint8_t *out, const struct zf_reply *reply, const uint8_t *request,
                                 ZF_UNUSED uint64_t value)
{
    uint8_t *at = out + zf_body_offset(reply->header.gc);
    struct zf_encap encap;

    zf_encap_open(request, zf_packet_size(request), &encap);
    for (unsigned i = 0; i < encap.count; i++) {
        struct zf_response inner = {
            .header = zf_encap_header(&reply->header, zf_packet_tag(encap.packets[i]), ZF_OP_ACK)};

        at += zf_build_response(at, &inner);
    }
    return close_response(out, at, reply);
}

const struct zf_service zf_encap_service = {
    .ocl = ZF_OCL_ADV2,
    .opcodes = 1U << ZF_OP_ENCAP_REQUEST,
    .sees_repeats = true,
    .execute = execute,
    .build = acknowledge_writes,
};
