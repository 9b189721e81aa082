/*
 * Requests of the Atomic 1 OpClass, and their response. The opcodes are Gen-Z's, and the layouts
 * are our own: see kinds.c. Parsers and builders behave as in core64.h.
 */
#pragma once

#include "dataplane/wire/core64.h"

/* The requests that have a layout. */
#define ZF_ATOMIC_OPCODES                                                        \
    (1U << ZF_OP_ATOMIC_ADD | 1U << ZF_OP_ATOMIC_SWAP | 1U << ZF_OP_ATOMIC_CAS | \
     1U << ZF_OP_ATOMIC_OR | 1U << ZF_OP_ATOMIC_XOR | 1U << ZF_OP_ATOMIC_AND |   \
     1U << ZF_OP_ATOMIC_MAX | 1U << ZF_OP_ATOMIC_MIN | 1U << ZF_OP_ATOMIC_FETCH)

/* What an atomic has beyond a struct zf_request, whose `size` is 1, 2, 4 or 8. */
struct zf_atomic_terms {
    uint64_t operand;
    uint64_t expected; /* of a compare-and-swap */
    bool is_signed;    /* of a minimum or a maximum */
};

static inline bool zf_opcode_is_atomic(unsigned opcode)
{
    return opcode < ZF_OPCODE_COUNT && ZF_ATOMIC_OPCODES >> opcode & 1;
}

/* False for another opcode, a wrong length, or an address that is not a multiple of the size. */
bool zf_atomic_parse(const uint8_t *packet, size_t size, struct zf_request *request,
                     struct zf_atomic_terms *terms);
size_t zf_atomic_build(uint8_t *out, const struct zf_request *request,
                       const struct zf_atomic_terms *terms);

/* The response, which has the value that the word had before. */
bool zf_atomic_parse_result(const uint8_t *packet, size_t size, struct zf_response *response,
                            uint64_t *before);
size_t zf_atomic_build_result(uint8_t *out, struct zf_header header, const uint8_t *next_header,
                              uint64_t before);

/*
 * What a word of `size` bytes becomes. Bits beyond the size are ignored, and are 0 in the result.
 */
uint64_t zf_atomic_outcome(unsigned opcode, unsigned size, const struct zf_atomic_terms *terms,
                           uint64_t before);
