/*
 * The LeaseDesk, our own Vendor-Defined structure on each bridge. Its node writes a request with a
 * new Sequence, which raises an event. The manager writes the answer, with that number in Answered.
 */
#pragma once

#include "control/layout/layout.h"
#include "control/layout/lease.h"
#include "control/layout/values.h"

extern const uint8_t zf_desk_uuid[ZF_UUID_BYTES];

/* Whether the structure that starts with these bytes is one. */
bool zf_is_desk(const uint8_t bytes[ZF_DESK_BYTES]);

void zf_desk_set_request(uint8_t bytes[ZF_DESK_BYTES], uint32_t sequence,
                         const struct zf_lease_request *request);
struct zf_lease_request zf_desk_request(const uint8_t bytes[ZF_DESK_BYTES]);
struct zf_lease_answer zf_desk_answer(const uint8_t bytes[ZF_DESK_BYTES]);
