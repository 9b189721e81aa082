/*
 * Requests of the Control OpClass, which OpClass DR shares. The responses, and the rules for
 * parsers and builders, are in core64.h.
 */
#pragma once

#include "dataplane/wire/core64.h"

#define ZF_UUID_SIZE 16
#define ZF_CONTROL_ADDRESS_BITS 52
#define ZF_FLAG_DR (1U << 23)

struct zf_control_request {
    struct zf_header header;
    uint64_t address;
    uint32_t rkey; /* ZF_RKEY_DEFAULT unless `has_rkey` */
    bool has_rkey;
    uint16_t size; /* bytes to read, or payload bytes without padding: 1 to 256 */
    uint64_t mask; /* Write Partial, as in struct zf_request */
    const uint8_t *payload;
    const uint8_t *next_header; /* NULL if absent */
    bool unsupported;           /* always false: Control requests have no `lp` or `ms` */
    bool dr;                    /* the destination relays the request out of `dr_iface` */
    uint16_t dr_iface;
    uint8_t mgr_uuid[ZF_UUID_SIZE];
};

struct zf_unsolicited_event {
    struct zf_header header; /* its tag is reserved */
    uint8_t event;           /* enum zf_event */
    bool cv, sv, iv;         /* whether `rc_cid`, `rc_sid` and `iface_id` are valid */
    uint16_t rc_cid, rc_sid; /* the component that the event is about */
    uint16_t iface_id;
    uint16_t event_id;
    uint32_t es;                /* event-specific */
    const uint8_t *next_header; /* NULL if absent */
};

/* Whether it bears both an Access Key and an R-Key, as a tenant's must and a manager's need not. */
static inline bool zf_is_tenants(const struct zf_control_request *request)
{
    return request->header.akey != 0 && request->rkey != ZF_RKEY_DEFAULT;
}

/* Read, Write and Write Partial. */
bool zf_control_parse_request(const uint8_t *packet, size_t size,
                              struct zf_control_request *request);

/* `header.ocl` and `header.opcode` choose the kind. */
size_t zf_control_build_request(uint8_t *out, const struct zf_control_request *request);

bool zf_unsolicited_event_parse(const uint8_t *packet, size_t size,
                                struct zf_unsolicited_event *event);

/* Sets the OpClass, opcode and tag itself. */
size_t zf_unsolicited_event_build(uint8_t *out, const struct zf_unsolicited_event *event);

/* The part of zf_packet_directed() that data packets never reach. */
bool zf_control_directed(const uint8_t *packet, size_t size, unsigned *dr_iface);

/* True, with the interface, for a well-formed Control or DR request that has `dr` set. */
static inline bool zf_packet_directed(const uint8_t *packet, size_t size, unsigned *dr_iface)
{
    return ZF_UNLIKELY(zf_packet_is_control(packet)) && zf_control_directed(packet, size, dr_iface);
}
