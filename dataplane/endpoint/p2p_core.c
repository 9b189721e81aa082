/* P2P-Core: plain reads and writes, flushes and poison, to a bank of a directly linked memory. */
#include "dataplane/endpoint/media.h"
#include "dataplane/endpoint/p2p.h"

/*
 * A memory that comes back sooner than this has not lost its process, so it still knows a repeat.
 */
#define SHORTEST_RESTART (100 * ZF_MILLISECOND)

static bool is_still_mapped(const struct zf_outgoing *outgoing, const struct zf_request *request)
{
    const struct zf_bank *bank = zf_bank_at(
        &outgoing->bridge->endpoint, outgoing->operation->address + outgoing->flight->offset);

    return bank && bank->page.destination == outgoing->header.dcid &&
           bank->number == zf_p2p_bank(request->header.tag);
}

static size_t build_request(uint8_t *out, const struct zf_outgoing *outgoing)
{
    struct zf_request request = zf_p2p_request_of(outgoing);

    /*
     * Its tag may have come to mean another region, and there is no R-Key to tell. Aimed past any
     * bank's end, it is answered from the memory's record if it was executed, and else refused.
     */
    if (outgoing->flight->tries > 1 && !is_still_mapped(outgoing, &request))
        request.address = UINT64_MAX;
    if (request.header.opcode == ZF_OP_P2P_WRITE) {
        request.payload = outgoing->operation->data + outgoing->flight->offset;
        request.persistent = outgoing->operation->persistent;
    }
    return zf_p2p_build_request(out, &request);
}

static enum zf_progress take_data(const struct zf_incoming *incoming)
{
    const struct zf_response *response = incoming->response;

    if (response->size != incoming->flight->size)
        return ZF_PROGRESS_MISFIT;
    memcpy(incoming->operation->data + incoming->flight->offset, response->payload, response->size);
    return ZF_PROGRESS_DONE;
}

static void note_incarnation(struct zf_bridge *bridge, struct zf_operation *operation,
                             struct zf_flight *flight, ZF_UNUSED uint32_t number)
{
    flight->progress = zf_bridge_stream(bridge, operation->peer)->incarnation;
}

/* A memory that began anew during the wait may have executed an earlier copy too. */
static enum zf_progress take_write(const struct zf_incoming *incoming)
{
    const struct zf_flight *flight = incoming->flight;

    if (incoming->response->header.opcode != ZF_OP_ACK)
        return ZF_PROGRESS_MISFIT;
    if (flight->tries > 1 && incoming->now - flight->first_sent >= SHORTEST_RESTART &&
        flight->progress && flight->progress != incoming->stream->incarnation)
        zf_operation_fail(incoming->operation, ZF_HOST_MEMORY_RESET, 0);
    return ZF_PROGRESS_DONE;
}

/* A flush covers its whole memory, so one request will do for each bank: for the last byte. */
static enum zf_host_status locate_last_byte(struct zf_bridge *bridge,
                                            struct zf_operation *operation,
                                            struct zf_translation *page)
{
    enum zf_host_status status = zf_p2p_locate(bridge, operation, page);

    return status == ZF_HOST_OK ? zf_flush_kind.locate(bridge, operation, page) : status;
}

static enum zf_host_status prepare_poison(struct zf_bridge *bridge, struct zf_operation *operation,
                                          struct zf_operation_detail *detail)
{
    return zf_poison_kind.prepare(bridge, operation, detail);
}

#define KIND(opcode) \
    ZF_OCL_P2P64, ZF_OP_P2P_##opcode, .patient = true, .keyless = true, .build = build_request

const struct zf_request_kind zf_p2p_read_kind = {KIND(READ), .locate = zf_p2p_locate,
                                                 .take = take_data};
const struct zf_request_kind zf_p2p_write_kind = {KIND(WRITE), .locate = zf_p2p_locate,
                                                  .begin = note_incarnation, .take = take_write};
const struct zf_request_kind zf_p2p_flush_kind = {KIND(PERSISTENT_FLUSH), .no_data = true,
                                                  .locate = locate_last_byte};
const struct zf_request_kind zf_p2p_poison_kind = {
    KIND(WRITE_POISON), .no_data = true, .prepare = prepare_poison, .locate = zf_p2p_locate};

/* The memory's side */

static enum zf_drop execute_read(struct zf_exchange *exchange)
{
    struct zf_request request;
    uint8_t *media = NULL;
    enum zf_drop drop = zf_p2p_find(exchange, &request, false, true, &media);

    exchange->value = (uintptr_t)media;
    return drop;
}

static size_t build_data(uint8_t *out, const struct zf_reply *reply, const uint8_t *packet,
                         uint64_t media)
{
    struct zf_request request;

    zf_p2p_parse_request(packet, zf_packet_size(packet), &request);

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the pointer that execute_read() found. */
    return zf_reply_build_data(out, reply, (const uint8_t *)(uintptr_t)media, request.size);
}

static enum zf_drop execute_change(struct zf_exchange *exchange)
{
    struct zf_memory *memory = zf_memory_of(exchange->back.endpoint);
    unsigned opcode = exchange->header.opcode;
    struct zf_request request;
    uint8_t *media = NULL;
    enum zf_drop drop = (opcode == ZF_OP_P2P_WRITE ? zf_p2p_find : zf_p2p_target)(
        exchange, &request, false, false, &media);

    if (drop)
        return drop;
    if (opcode == ZF_OP_P2P_WRITE_POISON)
        return zf_media_poison(memory, media - memory->media, request.size);

    bool waits = memory->disk && (request.persistent || opcode == ZF_OP_P2P_PERSISTENT_FLUSH);
    if (waits && !zf_media_can_hold_answer(memory))
        return ZF_DROP_MEDIA_BUSY;
    if (opcode == ZF_OP_P2P_WRITE) {
        memcpy(media, request.payload, request.size);
        zf_memory_written(memory, media, request.size);
    }
    if (waits)
        zf_media_answer_when_durable(memory, exchange);
    return ZF_DROP_NONE;
}

const struct zf_service zf_p2p_read_service = {
    ZF_OCL_P2P64,    1U << ZF_OP_P2P_READ,    .repeatable = true,
    .keyless = true, .execute = execute_read, .build = build_data};
const struct zf_service zf_p2p_change_service = {
    ZF_OCL_P2P64,
    1U << ZF_OP_P2P_WRITE | 1U << ZF_OP_P2P_WRITE_POISON | 1U << ZF_OP_P2P_PERSISTENT_FLUSH,
    .keyless = true, .execute = execute_change};
