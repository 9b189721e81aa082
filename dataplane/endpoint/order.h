/*
 * A large read, or a buffer put or get, that a memory has accepted. It is carried out over later
 * rounds, so each piece is checked against the tables that are in force when it moves.
 */
#pragma once

#include "dataplane/endpoint/responder.h"
#include "dataplane/endpoint/service.h"
#include "dataplane/wire/ldm.h"

/* Bytes of a memory, and whose right to them is to be checked. */
struct zf_buffer {
    uint64_t address;
    uint32_t rkey;
    uint32_t user; /* a global CID */
};

struct zf_move_order {
    struct zf_return back; /* its endpoint may be used only while zf_order_stands() */
    uint32_t iface;        /* where it arrived */
    uint32_t generation;   /* of that interface then */
    struct zf_buffer buffer;
    uint32_t size;
    uint32_t sent;
};

struct zf_move_order zf_order_from(const struct zf_exchange *exchange,
                                   const struct zf_ldm_request *request);

/* False after a reset, or once its link has gone down, as it does before a memory is removed. */
bool zf_order_stands(const struct zf_worker *worker, const struct zf_move_order *order);

/* 0 for ZF_DROP_NONE alone. */
static inline uint8_t zf_refusal_for(enum zf_drop drop)
{
    return !drop || zf_reason_for[drop] ? zf_reason_for[drop] : ZF_REASON_PKT_EXE_NON_FATAL;
}

/* A large data move gives no right that a plain Read or Write of that user would lack. */
enum zf_drop zf_user_check(const struct zf_endpoint *endpoint, uint32_t user, uint32_t rkey,
                           bool is_read);

/* Whether the user may read, or write, the buffer's first byte. */
enum zf_drop zf_buffer_check(struct zf_endpoint *endpoint, const struct zf_buffer *buffer,
                             bool is_read);

/* Both take at most ZF_PAYLOAD_MAX bytes. `*bytes` points into the media, or to `spare`. */
enum zf_drop zf_buffer_load(struct zf_endpoint *endpoint, const struct zf_buffer *buffer,
                            uint32_t offset, unsigned size, const uint8_t **bytes,
                            uint8_t spare[ZF_PAYLOAD_MAX]);
enum zf_drop zf_buffer_store(struct zf_endpoint *endpoint, const struct zf_buffer *buffer,
                             uint32_t offset, unsigned size, const uint8_t *bytes);
