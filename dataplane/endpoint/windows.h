/* The part of a program's buffer that it lets an IO unit read and write. See base/host_io.h. */
#pragma once

#include "base/host_io.h"
#include "dataplane/endpoint/request_kind.h"
#include "dataplane/endpoint/service.h"

/* It is closed unless `ticket` is that of its seat. */
struct zf_exposure {
    uint64_t ticket;
    uint64_t serial; /* of the one peer that may use it */
    uint8_t *data;
    uint32_t size;
    uint32_t rkey;
    uint32_t former_rkey;
};

/* Checks the channel and the interface that a message's or a receive's submission names. */
enum zf_host_status zf_channel_prepare(struct zf_bridge *bridge, struct zf_operation *operation,
                                       struct zf_operation_detail *detail);

extern const struct zf_request_kind zf_expose_kind, zf_peer_read_kind, zf_peer_write_kind;
extern const struct zf_service zf_window_read_service, zf_window_write_service;
