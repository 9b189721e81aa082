#include "dataplane/endpoint/patterns.h"

#include "base/host_patterns.h"
#include "dataplane/endpoint/reach.h"
#include "dataplane/endpoint/service.h"
#include "dataplane/endpoint/stretch.h"
#include "dataplane/wire/pattern.h"

static struct zf_pattern pattern_of(const struct zf_operation *operation,
                                    const struct zf_operation_detail *detail)
{
    const struct zf_host_submission *submission = &detail->submission;

    return (struct zf_pattern){
        .bytes = operation->data,
        .size = submission->operands[0],
        .different = submission->argument & ZF_HOST_PATTERN_DIFFERENT,
        .stride = detail->opcode == ZF_OP_PATTERN_SET ? 0 : submission->operands[1],
    };
}

/* A search's pieces hold the starts of its places, so it is cut short after the last start. */
static enum zf_host_status prepare(struct zf_bridge *bridge, struct zf_operation *operation,
                                   struct zf_operation_detail *detail)
{
    uint32_t argument = detail->submission.argument;
    uint32_t opcode = argument & ~ZF_HOST_PATTERN_DIFFERENT;
    uint64_t size = detail->submission.operands[0];
    uint64_t step = detail->submission.operands[1];

    operation->data = zf_operand_bytes(bridge, operation, size);
    if (!operation->data || !size || size > ZF_PATTERN_BYTES_MAX || operation->persistent)
        return ZF_HOST_INVALID;
    detail->opcode = opcode;
    if (argument == ZF_OP_PATTERN_SET)
        return step < size ? ZF_HOST_OK : ZF_HOST_INVALID;
    if ((opcode != ZF_OP_PATTERN_COUNT && opcode != ZF_OP_PATTERN_MATCH) || !step ||
        size > operation->size)
        return ZF_HOST_INVALID;
    operation->size = (operation->size - size) / step * step + 1;
    return ZF_HOST_OK;
}

/*
 * From the first byte of the first place to the last of the last, for those that start in a piece.
 */
static uint32_t span_of(const struct zf_pattern *pattern, uint32_t piece)
{
    return (piece - 1) / pattern->stride * pattern->stride + pattern->size;
}

/* Each request of a search starts at a place, and its last place may end in the next page. */
static enum zf_host_status locate(struct zf_bridge *bridge, struct zf_operation *operation,
                                  struct zf_translation *page)
{
    struct zf_pattern pattern = pattern_of(operation, zf_operation_detail(bridge, operation));
    uint64_t there = 0;

    if (!pattern.stride)
        return ZF_HOST_OK;
    if (operation->sent % pattern.stride) {
        operation->sent += pattern.stride - operation->sent % pattern.stride;
        *page = zf_zmmu_translate(&bridge->endpoint.zmmu, operation->address + operation->sent);
    }
    if (!page->pte || page->pte->control)
        return ZF_HOST_OK;
    page->span = ZF_MIN(page->span, ZF_PATTERN_PIECE - page->address % ZF_PATTERN_PIECE);

    uint32_t span = span_of(&pattern, ZF_MIN(page->span, operation->size - operation->sent));
    return zf_reaches(bridge, page->pte, operation->address + operation->sent, span, &there)
               ? ZF_HOST_OK
               : ZF_HOST_UNMAPPED;
}

/* Once a Match has found a place, only the requests before that can find an earlier one. */
static bool admit(struct zf_bridge *bridge, struct zf_operation *operation,
                  ZF_UNUSED const struct zf_translation *page, ZF_UNUSED uint64_t now)
{
    if (zf_operation_detail(bridge, operation)->opcode != ZF_OP_PATTERN_MATCH ||
        !operation->result.value)
        return true;
    operation->sent = operation->size;
    return false;
}

static size_t build_request(uint8_t *out, const struct zf_outgoing *outgoing)
{
    const struct zf_flight *flight = outgoing->flight;
    struct zf_pattern pattern = pattern_of(outgoing->operation, outgoing->detail);
    uint8_t turned[ZF_PATTERN_BYTES_MAX];
    struct zf_request request = zf_request_of(outgoing);

    if (pattern.stride) {
        request.size = span_of(&pattern, flight->size);
    } else {
        uint64_t phase = outgoing->detail->submission.operands[1] + flight->offset;

        zf_pattern_fill(&pattern, phase % pattern.size, turned, pattern.size);
        pattern.bytes = turned;
    }
    return zf_pattern_build(out, &request, &pattern);
}

static enum zf_progress take_result(const struct zf_incoming *incoming)
{
    const struct zf_header *header = &incoming->response->header;
    const struct zf_flight *flight = incoming->flight;
    uint64_t *value = &incoming->operation->result.value;
    struct zf_pattern_result result;

    if (incoming->detail->opcode == ZF_OP_PATTERN_SET)
        return header->ocl == ZF_OCL_CORE64 && header->opcode == ZF_OP_ACK ? ZF_PROGRESS_DONE
                                                                           : ZF_PROGRESS_MISFIT;
    if (!zf_pattern_parse_result(incoming->packet, zf_packet_size(incoming->packet), &result) ||
        result.found > flight->size || result.first >= flight->size)
        return ZF_PROGRESS_MISFIT;

    uint64_t place = (uint64_t)flight->offset + result.first + 1;
    if (incoming->detail->opcode == ZF_OP_PATTERN_COUNT)
        *value += result.found;
    else if (result.found && (!*value || place < *value))
        *value = place;
    return ZF_PROGRESS_DONE;
}

const struct zf_request_kind zf_pattern_kind = {
    .ocl = ZF_OCL_ADV1,
    .no_data = true,
    .patient = true,
    .piece = ZF_PATTERN_PIECE,
    .prepare = prepare,
    .locate = locate,
    .admit = admit,
    .build = build_request,
    .take = take_result,
};

/* The memory's side. */

static enum zf_drop execute(struct zf_exchange *exchange)
{
    const struct zf_memory *memory = zf_memory_of(exchange->back.endpoint);
    unsigned opcode = exchange->header.opcode;
    uint8_t room[ZF_PATTERN_SPAN_MAX];
    struct zf_request request;
    struct zf_pattern pattern;
    struct zf_stretch stretch;

    if (!zf_pattern_parse(exchange->packet->bytes, exchange->packet->size, &request, &pattern))
        return ZF_DROP_MALFORMED;

    enum zf_drop drop = zf_stretch_find(memory, request, opcode != ZF_OP_PATTERN_SET, &stretch);
    if (drop)
        return drop;
    if (opcode == ZF_OP_PATTERN_SET) {
        zf_pattern_fill(&pattern, 0, room, request.size);
        zf_stretch_store(memory, &stretch, room);
        return ZF_DROP_NONE;
    }

    struct zf_pattern_result result = zf_pattern_scan(&pattern, zf_stretch_load(&stretch, room),
                                                      request.size, opcode == ZF_OP_PATTERN_MATCH);
    exchange->value = (uint64_t)result.first << 32 | result.found;
    return ZF_DROP_NONE;
}

static size_t build_result(uint8_t *out, const struct zf_reply *reply,
                           ZF_UNUSED const uint8_t *request, uint64_t value)
{
    return zf_pattern_build_result(out, reply->header, zf_reply_next_header(reply),
                                   (struct zf_pattern_result){(uint32_t)value, value >> 32});
}

const struct zf_service zf_pattern_set_service = {
    .ocl = ZF_OCL_ADV1,
    .opcodes = 1U << ZF_OP_PATTERN_SET,
    .execute = execute,
};

const struct zf_service zf_pattern_search_service = {
    .ocl = ZF_OCL_ADV1,
    .opcodes = ZF_PATTERN_SEARCHES,
    .repeatable = true,
    .execute = execute,
    .build = build_result,
};
