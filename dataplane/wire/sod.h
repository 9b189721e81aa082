/* The Strong Ordering Domain OpClass. The opcodes are Gen-Z's, and the layouts our own. */
#pragma once

#include "dataplane/wire/core64.h"

#define ZF_SOD_REQUESTS \
    (1U << ZF_OP_READ | 1U << ZF_OP_WRITE | 1U << ZF_OP_SOD_SYNC | 1U << ZF_OP_SOD_WRITE_PERSISTENT)

enum {
    /* The header with SIDs, the place, an R-Key, an address, the data and the trailer. */
    ZF_SOD_PACKET_MAX = 16 + 12 + 4 + 8 + ZF_PAYLOAD_MAX + ZF_NEXT_HEADER_SIZE + 4,
    /*
     * In place of `open`: the request is known to have been executed, and only its answer is lost.
     */
    ZF_SOD_CONFIRMED = 0xffff,
};

/* Where a request stands among those of its domain. */
struct zf_sod_place {
    uint16_t domain;
    uint16_t open; /* how many just before it the requester has not yet seen executed */
    uint32_t number;
    uint32_t incarnation; /* of the responder that executed the earlier ones; 0 if not known */
};

static inline bool zf_sod_has_payload(unsigned opcode)
{
    return opcode == ZF_OP_WRITE || opcode == ZF_OP_SOD_WRITE_PERSISTENT;
}

/* Such a request is answered only once all that its memory has executed is durable. */
static inline bool zf_sod_is_durable(unsigned opcode)
{
    return opcode == ZF_OP_SOD_SYNC || opcode == ZF_OP_SOD_WRITE_PERSISTENT;
}

/* These follow the rules of core64.h. A Sync has a size of 1. */
bool zf_sod_parse(const uint8_t *packet, size_t size, struct zf_request *request,
                  struct zf_sod_place *place);
size_t zf_sod_build(uint8_t *out, const struct zf_request *request,
                    const struct zf_sod_place *place);

/* With a payload it is a Read Response. `held` says that the request waits for its turn. */
bool zf_sod_parse_response(const uint8_t *packet, size_t size, struct zf_response *response,
                           bool *held);
size_t zf_sod_build_response(uint8_t *out, const struct zf_response *response, bool held);
