#include "dataplane/endpoint/atomics.h"

#include "dataplane/endpoint/request_kind.h"
#include "dataplane/endpoint/service.h"
#include "dataplane/endpoint/stretch.h"
#include "dataplane/wire/atomic.h"

static enum zf_host_status prepare(struct zf_bridge *bridge ZF_UNUSED,
                                   struct zf_operation *operation,
                                   struct zf_operation_detail *detail)
{
    uint32_t opcode = detail->submission.argument & ~ZF_HOST_ATOMIC_SIGNED;
    uint32_t size = operation->size;

    if (!zf_opcode_is_atomic(opcode) || size > sizeof(uint64_t) || size & (size - 1) ||
        operation->persistent)
        return ZF_HOST_INVALID;
    detail->opcode = opcode;
    return ZF_HOST_OK;
}

/* A word that is aligned at both ends lies in one page of each, and so makes one request. */
static enum zf_host_status locate(struct zf_bridge *bridge ZF_UNUSED,
                                  struct zf_operation *operation, struct zf_translation *page)
{
    uint64_t addresses = operation->address | (page->pte ? page->address : 0);

    return addresses % operation->size ? ZF_HOST_MISALIGNED : ZF_HOST_OK;
}

static size_t build_request(uint8_t *out, const struct zf_outgoing *outgoing)
{
    const struct zf_host_submission *submission = &outgoing->detail->submission;
    struct zf_atomic_terms terms = {submission->operands[0], submission->operands[1],
                                    submission->argument & ZF_HOST_ATOMIC_SIGNED};
    struct zf_request request = zf_request_of(outgoing);

    request.size = submission->size;
    return zf_atomic_build(out, &request, &terms);
}

static enum zf_progress take_result(const struct zf_incoming *incoming)
{
    struct zf_response response;

    return zf_atomic_parse_result(incoming->packet, zf_packet_size(incoming->packet), &response,
                                  &incoming->operation->result.value)
               ? ZF_PROGRESS_DONE
               : ZF_PROGRESS_MISFIT;
}

const struct zf_request_kind zf_atomic_kind = {
    .ocl = ZF_OCL_ATOMIC1,
    .no_data = true,
    .exactly_once = true,
    .patient = true,
    .prepare = prepare,
    .locate = locate,
    .build = build_request,
    .take = take_result,
};

/* Every atomic reads the word, and all but a fetch need the right to write it too. */
static enum zf_drop find_word(const struct zf_memory *memory, struct zf_request request,
                              uint8_t **word)
{
    struct zf_stretch stretch;
    enum zf_drop drop =
        zf_stretch_find(memory, request, request.header.opcode == ZF_OP_ATOMIC_FETCH, &stretch);

    if (drop || stretch.count != 1)
        return drop ? drop : ZF_DROP_BAD_ADDRESS;
    *word = stretch.runs[0].media;
    return ZF_DROP_NONE;
}

/* One worker owns a memory, so nothing comes between the load and the store. */
static enum zf_drop execute(struct zf_exchange *exchange)
{
    const struct zf_memory *memory = zf_memory_of(exchange->back.endpoint);
    struct zf_request request;
    struct zf_atomic_terms terms;
    uint8_t *word, bytes[sizeof(uint64_t)] = {0};

    if (!zf_atomic_parse(exchange->packet->bytes, exchange->packet->size, &request, &terms))
        return ZF_DROP_MALFORMED;
    /* Its requester would repeat it in the belief that the copies are told apart. */
    if (request.next_header && !exchange->back.record)
        return ZF_DROP_UNSUPPORTED_OPCODE;

    enum zf_drop drop = find_word(memory, request, &word);
    if (drop)
        return drop;
    memcpy(bytes, word, request.size);
    exchange->value = zf_load64(bytes);

    uint64_t after =
        zf_atomic_outcome(request.header.opcode, request.size, &terms, exchange->value);
    if (after != exchange->value) {
        zf_store64(bytes, after);
        memcpy(word, bytes, request.size);
    }
    return ZF_DROP_NONE;
}

static size_t build_result(uint8_t *out, const struct zf_reply *reply,
                           const uint8_t *request ZF_UNUSED, uint64_t before)
{
    return zf_atomic_build_result(out, reply->header, zf_reply_next_header(reply), before);
}

const struct zf_service zf_atomic_service = {
    .ocl = ZF_OCL_ATOMIC1,
    .opcodes = ZF_ATOMIC_OPCODES,
    .execute = execute,
    .build = build_result,
};
