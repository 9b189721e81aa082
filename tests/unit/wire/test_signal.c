/* The builders and parsers of messages, interrupts and notifications against the tables. */
#include "dataplane/wire/signal.h"
#include "tests/unit/wire/samples.h"

enum {
    ROUNDS = 500
};

#define SAME(value, field) EXPECT((value) == zf_wire_number(&sample.fields, ZF_F_##field))

struct sample {
    uint8_t bytes[ZF_PACKET_MAX];
    struct zf_wire_packet fields;
    struct zf_body body;
};

static struct zf_header header_for(uint64_t *seed, unsigned ocl, unsigned opcode)
{
    return (struct zf_header){.ocl = ocl, .opcode = opcode, .gc = zf_random_below(seed, 2)};
}

static const uint8_t *maybe_next_header(uint64_t *seed)
{
    static const uint8_t next_header[ZF_NEXT_HEADER_SIZE] = {1, 2, 3};

    return zf_random_below(seed, 2) ? next_header : NULL;
}

static void open_sample(struct sample *sample, size_t size)
{
    struct zf_header header;
    const uint8_t *next_header;

    EXPECT(zf_wire_decode(sample->bytes, size, &sample->fields) == ZF_WIRE_OK);
    sample->body = zf_body_open(sample->bytes, size, &header, &next_header);
}

ZF_TEST(a_piece_of_a_message_has_the_public_layout)
{
    uint8_t payload[ZF_PAYLOAD_MAX];
    uint64_t seed = 1;

    zf_random_fill(&seed, payload, sizeof(payload));
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct zf_header header = header_for(&seed, ZF_OCL_CTXID, ZF_OP_WRITE_MSG);
        struct zf_context_piece got, piece = {.payload = payload};
        struct sample sample;

        piece.context = zf_random_below(&seed, 1 << 24);
        piece.message_id = zf_random_below(&seed, UINT32_MAX);
        piece.pieces = ZF_CONTEXT_PIECES_MAX - (round ? zf_random_below(&seed, 2048) : 0);
        piece.piece = piece.pieces - 1;
        piece.size = 1 + zf_random_below(&seed, ZF_PAYLOAD_MAX);
        open_sample(&sample, zf_context_piece_build(sample.bytes, &header, maybe_next_header(&seed),
                                                    &piece));
        SAME(piece.context, RSP_CTXID);
        SAME(piece.context, REQ_CTXID);
        SAME(piece.message_id, MSG_ID);
        SAME(piece.pieces % 2048U, MSG_SIZE);
        SAME(piece.piece, WOFF);
        EXPECT(zf_context_piece_parse(zf_packet_flags(sample.bytes), sample.body, &got));
        EXPECT(got.context == piece.context && got.message_id == piece.message_id);
        EXPECT(got.pieces == piece.pieces && got.piece == piece.piece && got.size == piece.size);
        EXPECT(memcmp(got.payload, payload, got.size) == 0);
    }
}

ZF_TEST(a_piece_that_would_leave_a_gap_or_pass_the_end_is_malformed)
{
    static const uint8_t payload[ZF_PAYLOAD_MAX];
    const struct zf_context_piece wrong[] = {{1, 1, 2, 0, 255, payload},
                                             {1, 1, 2, 2, 256, payload}};
    const struct zf_header header = {.ocl = ZF_OCL_CTXID, .opcode = ZF_OP_WRITE_MSG};
    struct zf_context_piece got;
    struct sample sample;

    for (size_t i = 0; i < ZF_COUNT(wrong); i++) {
        open_sample(&sample, zf_context_piece_build(sample.bytes, &header, NULL, &wrong[i]));
        ck_assert(!zf_context_piece_parse(zf_packet_flags(sample.bytes), sample.body, &got));
    }
}

ZF_TEST(an_interrupt_has_one_of_64_vectors)
{
    uint64_t seed = 2;

    for (unsigned vector = 0; vector <= UINT8_MAX; vector++) {
        struct zf_header header = header_for(&seed, ZF_OCL_CORE64, ZF_OP_INTERRUPT);
        struct zf_interrupt got, interrupt = {zf_random_below(&seed, 1 << 24), vector};
        struct sample sample;

        open_sample(&sample,
                    zf_interrupt_build(sample.bytes, &header, maybe_next_header(&seed), interrupt));
        SAME(interrupt.context, RSP_CTXID);
        SAME(vector, VECTOR);
        EXPECT(zf_interrupt_parse(sample.body, &got) == (vector < 64));
        EXPECT(got.context == interrupt.context && got.vector == vector);
    }
}

ZF_TEST(an_ln_read_stays_within_a_line_and_its_cookie_comes_back)
{
    uint64_t seed = 3;

    for (unsigned round = 0; round < ROUNDS; round++) {
        struct zf_header header = header_for(&seed, ZF_OCL_CORE64, ZF_OP_LN_READ);
        struct zf_line_read got, read = {.rkey = round % 2 * 0xabcdef01, .size = round % 70};
        struct sample sample;

        zf_random_fill(&seed, &read.address, sizeof(read.address));
        read.cookie = zf_random_below(&seed, UINT32_MAX);
        open_sample(&sample,
                    zf_line_read_build(sample.bytes, &header, maybe_next_header(&seed), &read));
        SAME(read.address, ADDR);
        SAME(read.rkey, RKEY);
        SAME(read.size, RD_SIZE);
        SAME(read.cookie, COOKIE);
        EXPECT(zf_line_read_parse(zf_packet_flags(sample.bytes), sample.body, &got) ==
               (read.size && read.address % 64 + read.size <= 64));
        EXPECT(got.address == read.address && got.rkey == read.rkey && got.cookie == read.cookie);

        header.opcode = ZF_OP_LN_NOTIFICATION;
        open_sample(&sample, zf_notification_build(sample.bytes, &header, read.cookie));
        SAME(read.cookie, COOKIE);
        EXPECT(zf_notification_parse(sample.body, &got.cookie) && got.cookie == read.cookie);
    }
}
