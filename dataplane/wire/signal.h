/*
 * The CtxId OpClass's Write MSG, and three packets whose layouts are our own: Interrupt, LN Read
 * and LN Notification. Parsers take the body that zf_body_open() gave; builders seal the packet.
 */
#pragma once

#include "dataplane/wire/body.h"

enum {
    ZF_CONTEXT_PIECES_MAX = 2048
};

/* One packet's share of a message. Every piece but the last is full. */
struct zf_context_piece {
    uint32_t context;
    uint32_t message_id;
    uint16_t pieces; /* from 1 to ZF_CONTEXT_PIECES_MAX */
    uint16_t piece;
    uint16_t size;
    const uint8_t *payload;
};

struct zf_interrupt {
    uint32_t context;
    uint8_t vector;
};

/* An LN Read. The notification that it asks for has only its `cookie`. */
struct zf_line_read {
    uint64_t address;
    uint32_t rkey;
    uint32_t cookie;
    uint16_t size;
};

/* `flags` is the packet's third word. */
bool zf_context_piece_parse(uint32_t flags, struct zf_body body, struct zf_context_piece *piece);
size_t zf_context_piece_build(uint8_t *out, const struct zf_header *header,
                              const uint8_t *next_header, const struct zf_context_piece *piece);

bool zf_interrupt_parse(struct zf_body body, struct zf_interrupt *interrupt);
size_t zf_interrupt_build(uint8_t *out, const struct zf_header *header, const uint8_t *next_header,
                          struct zf_interrupt interrupt);

/* 0 for a size that no read has. */
unsigned zf_line_read_size(uint32_t flags);
bool zf_line_read_parse(uint32_t flags, struct zf_body body, struct zf_line_read *read);
size_t zf_line_read_build(uint8_t *out, const struct zf_header *header, const uint8_t *next_header,
                          const struct zf_line_read *read);

bool zf_notification_parse(struct zf_body body, uint32_t *cookie);
size_t zf_notification_build(uint8_t *out, const struct zf_header *header, uint32_t cookie);
