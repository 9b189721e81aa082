#include "dataplane/wire/signal.h"

#include "base/host_io.h"
#include "base/host_signals.h"

enum {
    FLAG_RT = 1 << 20,
    PIECES_SHIFT = 21, /* in the flags, as is the next */
    READ_SIZE_SHIFT = 23,
    CONTEXT_BITS = 24,
    CONTEXT_MASK = (1 << CONTEXT_BITS) - 1,
    PIECE_SHIFT = 16, /* in the body's second word, as is the next */
    PADDING_SHIFT = 30,
    RECEIVE_TAG_SIZE = 12,
};

bool zf_context_piece_parse(uint32_t flags, struct zf_body body, struct zf_context_piece *piece)
{
    int tag_size = flags & FLAG_RT ? RECEIVE_TAG_SIZE : 0;

    if (body.size < 12 + tag_size)
        return false;

    uint32_t contexts = zf_body_take32(&body), place = zf_body_take32(&body);
    piece->context = contexts & CONTEXT_MASK;
    if (piece->context == ZF_IO_CONTEXT)
        piece->context = zf_io_context(contexts >> CONTEXT_BITS | place << 8);
    piece->pieces = flags >> PIECES_SHIFT ? flags >> PIECES_SHIFT : ZF_CONTEXT_PIECES_MAX;
    piece->piece = (place >> PIECE_SHIFT) % ZF_CONTEXT_PIECES_MAX;
    piece->message_id = zf_body_take32(&body);
    body.at += tag_size;
    body.size -= tag_size;
    return zf_body_take_payload(body, place >> PADDING_SHIFT, &piece->payload, &piece->size) &&
           piece->piece < piece->pieces &&
           (piece->piece + 1 == piece->pieces || piece->size == ZF_PAYLOAD_MAX);
}

/*
 * A context has one ID at all its bridges, so the requester's is the responder's. In the context of
 * IO, it is the channel.
 */
size_t zf_context_piece_build(uint8_t *out, const struct zf_header *header,
                              const uint8_t *next_header, const struct zf_context_piece *piece)
{
    uint8_t *at = out + zf_body_offset(header->gc);
    uint32_t context = piece->context & CONTEXT_MASK;

    at = zf_put32(at, (zf_context_is_io(piece->context) ? ZF_IO_CONTEXT : context) |
                          context << CONTEXT_BITS);
    at = zf_put32(at, context >> 8 | (uint32_t)piece->piece << PIECE_SHIFT |
                          zf_padding(piece->size) << PADDING_SHIFT);
    at = zf_put32(at, piece->message_id);
    at = zf_put_payload(at, piece->payload, piece->size);
    return zf_body_close(out, at, header,
                         (uint32_t)(piece->pieces % ZF_CONTEXT_PIECES_MAX) << PIECES_SHIFT,
                         next_header, 0);
}

bool zf_interrupt_parse(struct zf_body body, struct zf_interrupt *interrupt)
{
    if (body.size != 4)
        return false;

    uint32_t word = zf_body_take32(&body);
    *interrupt = (struct zf_interrupt){word & CONTEXT_MASK, word >> CONTEXT_BITS};
    return interrupt->vector < ZF_CONTEXT_VECTORS;
}

size_t zf_interrupt_build(uint8_t *out, const struct zf_header *header, const uint8_t *next_header,
                          struct zf_interrupt interrupt)
{
    uint32_t word = (interrupt.context & CONTEXT_MASK) | (uint32_t)interrupt.vector << CONTEXT_BITS;

    return zf_body_close(out, zf_put32(out + zf_body_offset(header->gc), word), header, 0,
                         next_header, 0);
}

unsigned zf_line_read_size(uint32_t flags)
{
    return flags >> READ_SIZE_SHIFT <= ZF_WATCH_LINE ? flags >> READ_SIZE_SHIFT : 0;
}

bool zf_line_read_parse(uint32_t flags, struct zf_body body, struct zf_line_read *read)
{
    if (body.size != (flags & ZF_FLAG_RK ? 16 : 12))
        return false;
    read->size = zf_line_read_size(flags);
    read->rkey = flags & ZF_FLAG_RK ? zf_body_take32(&body) : ZF_RKEY_DEFAULT;
    read->address = zf_body_take_address(&body);
    read->cookie = zf_body_take32(&body);
    return read->size && read->address % ZF_WATCH_LINE + read->size <= ZF_WATCH_LINE;
}

size_t zf_line_read_build(uint8_t *out, const struct zf_header *header, const uint8_t *next_header,
                          const struct zf_line_read *read)
{
    uint8_t *at = out + zf_body_offset(header->gc);
    uint32_t flags = (uint32_t)read->size << READ_SIZE_SHIFT;

    if (read->rkey != ZF_RKEY_DEFAULT) {
        flags |= ZF_FLAG_RK;
        at = zf_put32(at, read->rkey);
    }
    at = zf_put_address(at, read->address);
    return zf_body_close(out, zf_put32(at, read->cookie), header, flags, next_header, 0);
}

bool zf_notification_parse(struct zf_body body, uint32_t *cookie)
{
    if (body.size != 4)
        return false;
    *cookie = zf_body_take32(&body);
    return true;
}

size_t zf_notification_build(uint8_t *out, const struct zf_header *header, uint32_t cookie)
{
    return zf_body_close(out, zf_put32(out + zf_body_offset(header->gc), cookie), header, 0, NULL,
                         0);
}
