#include "dataplane/wire/atomic.h"

#define FLAG_SIGNED (1U << 25)

enum {
    SIZE_SHIFT = 23, /* of two bits that hold the logarithm of the size */
    ADDRESS_BYTES = 8,
    OPERAND_BYTES = 8,
};

static unsigned operand_count(unsigned opcode)
{
    if (opcode == ZF_OP_ATOMIC_FETCH)
        return 0;
    return opcode == ZF_OP_ATOMIC_CAS ? 2 : 1;
}

bool zf_atomic_parse(const uint8_t *packet, size_t size, struct zf_request *request,
                     struct zf_atomic_terms *terms)
{
    uint32_t flags = zf_packet_flags(packet);
    unsigned operands = operand_count(zf_packet_opcode(packet));

    *request = (struct zf_request){.has_rkey = flags & ZF_FLAG_RK,
                                   .size = 1U << (flags >> SIZE_SHIFT & 3)};
    *terms = (struct zf_atomic_terms){.is_signed = flags & FLAG_SIGNED};

    struct zf_body body = zf_body_open(packet, size, &request->header, &request->next_header);
    if (!zf_opcode_is_atomic(request->header.opcode) ||
        body.size != (request->has_rkey ? 4 : 0) + ADDRESS_BYTES + (int)operands * OPERAND_BYTES)
        return false;
    if (request->has_rkey)
        request->rkey = zf_body_take32(&body);
    request->address = zf_body_take_address(&body);
    if (operands > 0)
        terms->operand = zf_load64(body.at);
    if (operands > 1)
        terms->expected = zf_load64(body.at + OPERAND_BYTES);
    return request->address % request->size == 0;
}

size_t zf_atomic_build(uint8_t *out, const struct zf_request *request,
                       const struct zf_atomic_terms *terms)
{
    struct zf_header header = request->header;
    uint8_t *at = out + zf_body_offset(header.gc);
    unsigned operands = operand_count(header.opcode);
    uint32_t flags = (uint32_t)__builtin_ctz(request->size) << SIZE_SHIFT |
                     (terms->is_signed ? FLAG_SIGNED : 0) | (request->has_rkey ? ZF_FLAG_RK : 0);

    if (request->has_rkey)
        at = zf_put32(at, request->rkey);
    at = zf_put_address(at, request->address);
    if (operands > 0)
        at = zf_put64(at, terms->operand);
    if (operands > 1)
        at = zf_put64(at, terms->expected);
    header.ocl = ZF_OCL_ATOMIC1;
    return zf_body_close(out, at, &header, flags, request->next_header, 0);
}

bool zf_atomic_parse_result(const uint8_t *packet, size_t size, struct zf_response *response,
                            uint64_t *before)
{
    *response = (struct zf_response){0};

    struct zf_body body = zf_body_open(packet, size, &response->header, &response->next_header);
    if (response->header.ocl != ZF_OCL_ATOMIC1 || response->header.opcode != ZF_OP_ATOMIC_RESULT ||
        body.size != OPERAND_BYTES)
        return false;
    *before = zf_load64(body.at);
    return true;
}

size_t zf_atomic_build_result(uint8_t *out, struct zf_header header, const uint8_t *next_header,
                              uint64_t before)
{
    header.ocl = ZF_OCL_ATOMIC1;
    header.opcode = ZF_OP_ATOMIC_RESULT;
    return zf_body_close(out, zf_put64(out + zf_body_offset(header.gc), before), &header, 0,
                         next_header, 0);
}

uint64_t zf_atomic_outcome(unsigned opcode, unsigned size, const struct zf_atomic_terms *terms,
                           uint64_t before)
{
    uint64_t mask = UINT64_MAX >> (64 - 8 * size);
    uint64_t word = before & mask;
    uint64_t operand = terms->operand & mask;
    /* With their signs flipped, two's complement numbers sort as unsigned ones do. */
    uint64_t sign = terms->is_signed ? mask / 2 + 1 : 0;
    bool operand_is_greater = (operand ^ sign) > (word ^ sign);

    switch (opcode) {
    case ZF_OP_ATOMIC_ADD:
        return (word + operand) & mask;
    case ZF_OP_ATOMIC_SWAP:
        return operand;
    case ZF_OP_ATOMIC_CAS:
        return word == (terms->expected & mask) ? operand : word;
    case ZF_OP_ATOMIC_OR:
        return word | operand;
    case ZF_OP_ATOMIC_XOR:
        return word ^ operand;
    case ZF_OP_ATOMIC_AND:
        return word & operand;
    case ZF_OP_ATOMIC_MAX:
        return operand_is_greater ? operand : word;
    case ZF_OP_ATOMIC_MIN:
        return operand_is_greater ? word : operand;
    default:
        return word;
    }
}
