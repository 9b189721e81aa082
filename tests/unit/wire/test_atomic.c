/* The packets of atomics against the table of layouts, and their arithmetic against C's. */
#include "base/random.h"
#include "dataplane/wire/atomic.h"
#include "dataplane/wire/codec.h"
#include "tests/support/unit.h"

static unsigned any_opcode(uint64_t *seed)
{
    for (;;) {
        unsigned opcode = zf_random_below(seed, ZF_OPCODE_COUNT);

        if (zf_opcode_is_atomic(opcode))
            return opcode;
    }
}

static void check_fields(const uint8_t *packet, size_t size, const struct zf_request *request,
                         const struct zf_atomic_terms *terms)
{
    struct zf_wire_packet fields;

    ck_assert(zf_wire_decode(packet, size, &fields) == ZF_WIRE_OK && fields.kind->project_defined);
    ck_assert(zf_wire_number(&fields, ZF_F_ADDR) == request->address &&
              zf_wire_number(&fields, ZF_F_RKEY) == request->rkey &&
              1U << zf_wire_number(&fields, ZF_F_WORD_SIZE) == request->size &&
              zf_wire_number(&fields, ZF_F_SIGNED) == terms->is_signed &&
              zf_wire_number(&fields, ZF_F_OPERAND) == terms->operand &&
              zf_wire_number(&fields, ZF_F_EXPECTED) == terms->expected);
}

ZF_TEST(an_atomic_and_its_result_read_back_as_they_were_built)
{
    uint8_t packet[ZF_PACKET_MAX], again[ZF_PACKET_MAX], next_header[ZF_NEXT_HEADER_SIZE] = {1};
    uint64_t seed = 1;

    for (unsigned round = 0; round < 500; round++) {
        unsigned opcode = any_opcode(&seed);
        struct zf_request parsed, request = {
                                      {.opcode = opcode, .gc = round & 1},
                                      .address = zf_random_next(&seed) << 3,
                                      .rkey = round & 2 ? zf_random_next(&seed) : 0,
                                      .has_rkey = round & 2,
                                      .size = 1U << zf_random_below(&seed, 4),
                                      .next_header = round & 4 ? next_header : NULL,
                                  };
        struct zf_atomic_terms found,
            terms = {opcode == ZF_OP_ATOMIC_FETCH ? 0 : zf_random_next(&seed),
                     opcode == ZF_OP_ATOMIC_CAS ? zf_random_next(&seed) : 0, round & 8};
        size_t size = zf_atomic_build(packet, &request, &terms);

        check_fields(packet, size, &request, &terms);
        ck_assert(!zf_atomic_parse(packet, size - 4, &parsed, &found));
        ck_assert(zf_atomic_parse(packet, size, &parsed, &found));
        ck_assert(zf_atomic_build(again, &parsed, &found) == size && !memcmp(packet, again, size));

        struct zf_wire_packet fields;
        struct zf_response response;
        uint64_t old;
        size = zf_atomic_build_result(packet, request.header, request.next_header, seed);
        ck_assert(zf_atomic_parse_result(packet, size, &response, &old) && old == seed);
        ck_assert(zf_wire_decode(packet, size, &fields) == ZF_WIRE_OK &&
                  zf_wire_number(&fields, ZF_F_OLD) == seed);
    }
}

static int64_t as_signed(uint64_t value, unsigned size)
{
    return size == 1   ? (int8_t)value
           : size == 2 ? (int16_t)value
           : size == 4 ? (int32_t)value
                       : (int64_t)value;
}

static uint64_t as_unsigned(uint64_t value, unsigned size)
{
    return size == 1   ? (uint8_t)value
           : size == 2 ? (uint16_t)value
           : size == 4 ? (uint32_t)value
                       : value;
}

ZF_TEST(outcomes_are_those_of_the_languages_own_types)
{
    uint64_t seed = 2;

    for (unsigned round = 0; round < 2000; round++) {
        unsigned size = 1U << round % 4;
        uint64_t word = zf_random_next(&seed), operand = zf_random_next(&seed);
        bool matches = round & 4, is_signed = round & 8;
        struct zf_atomic_terms terms = {operand, word + !matches, is_signed};
        bool less = is_signed ? as_signed(operand, size) < as_signed(word, size)
                              : as_unsigned(operand, size) < as_unsigned(word, size);
        const uint64_t right[][2] = {
            {ZF_OP_ATOMIC_ADD, word + operand},
            {ZF_OP_ATOMIC_SWAP, operand},
            {ZF_OP_ATOMIC_CAS, matches ? operand : word},
            {ZF_OP_ATOMIC_OR, word | operand},
            {ZF_OP_ATOMIC_XOR, word ^ operand},
            {ZF_OP_ATOMIC_AND, word & operand},
            {ZF_OP_ATOMIC_MIN, less ? operand : word},
            {ZF_OP_ATOMIC_MAX, less ? word : operand},
            {ZF_OP_ATOMIC_FETCH, word},
        };

        for (size_t i = 0; i < ZF_COUNT(right); i++)
            if (zf_atomic_outcome(right[i][0], size, &terms, word) !=
                as_unsigned(right[i][1], size))
                ck_abort_msg("round %u, opcode %u", round, (unsigned)right[i][0]);
    }
}
