/*
 * What P2P-Core and P2P-Coherency share. Their operations are request kinds and services like any
 * other, between peers that zf_peer_direct() names.
 */
#pragma once

#include "dataplane/endpoint/request_kind.h"
#include "dataplane/endpoint/service.h"

/* address_map.c: the bridge's side */

/* NULL for an address that is left to the ZMMU. Good for this round only. */
const struct zf_bank *zf_bank_at(const struct zf_endpoint *bridge, uint64_t address);

/* How a host's op is carried out in that bank. NULL if it cannot be. */
const struct zf_request_kind *zf_bank_kind_for(const struct zf_bank *bank, uint32_t op);

/* The `locate` of every such kind. */
enum zf_host_status zf_p2p_locate(struct zf_bridge *bridge, struct zf_operation *operation,
                                  struct zf_translation *page);

/* For their `build`: the request with its header, address, size and Next Header. */
struct zf_request zf_p2p_request_of(const struct zf_outgoing *outgoing);

/* banks.c: the memory's side */

/* NULL unless the memory has a bank of that number. Good for this round only. */
const struct zf_bank *zf_bank_numbered(const struct zf_endpoint *memory, unsigned number);

/*
 * Parses the request, and finds the media of all its bytes. Checks the bank, its protocol, the
 * requester's right and the range. Use zf_p2p_find() for bytes that are to be read or written.
 */
enum zf_drop zf_p2p_target(const struct zf_exchange *exchange, struct zf_request *request,
                           bool coherent, bool is_read, uint8_t **media);
enum zf_drop zf_p2p_find(const struct zf_exchange *exchange, struct zf_request *request,
                         bool coherent, bool is_read, uint8_t **media);

/* p2p_core.c */

extern const struct zf_request_kind zf_p2p_read_kind;
extern const struct zf_request_kind zf_p2p_write_kind;
extern const struct zf_request_kind zf_p2p_flush_kind;
extern const struct zf_request_kind zf_p2p_poison_kind;
extern const struct zf_service zf_p2p_read_service;
extern const struct zf_service zf_p2p_change_service;
