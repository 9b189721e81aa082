/*
 * What an endpoint would do with a packet. These share their checks with the workers, read only
 * published tables and change nothing, so the control thread may call them.
 */
#pragma once

#include "base/host_queue.h"
#include "dataplane/endpoint/private.h"
#include "dataplane/wire/core64.h"

/*
 * Completes a request's header from its destination and opcode, and says whether a bridge may send
 * it.
 */
enum zf_host_status zf_requester_what_if(const struct zf_iface *ifaces,
                                         const struct zf_endpoint *endpoint,
                                         struct zf_header *header, bool has_rkey,
                                         struct zf_egress *egress);

/* For a packet that a bridge has admitted: the checks that precede the search for its request. */
ZF_ALWAYS_INLINE enum zf_drop zf_requester_screen(const struct zf_endpoint *endpoint,
                                                  const struct zf_endpoint_settings *settings,
                                                  const struct zf_packet *packet,
                                                  struct zf_response *response)
{
    if (ZF_UNLIKELY(zf_packet_is_request(packet->bytes) ||
                    zf_packet_ocl(packet->bytes) != ZF_OCL_CORE64))
        return ZF_DROP_UNSUPPORTED_OPCODE;
    if (ZF_UNLIKELY(!zf_parse_response(packet->bytes, packet->size, response)))
        return ZF_DROP_MALFORMED;
    if (ZF_UNLIKELY(
            settings->check_akey &&
            response->header.akey !=
                zf_endpoint_peer(endpoint, zf_header_peer(&response->header, settings->sid)).akey))
        return ZF_DROP_BAD_AKEY;
    return ZF_DROP_NONE;
}

struct zf_ruling {
    enum zf_drop drop; /* why the request would be refused */
    bool answers;      /* false if the packet is none that is answered; the rest is then unset */
    struct zf_egress egress;     /* of the response. With none, the request is dropped for that */
    struct zf_response response; /* whose data is zeros */
};

/* For a packet that a memory has admitted. The ZMMU and R-Key count only if `check_address`. */
struct zf_ruling zf_responder_what_if(const struct zf_iface *ifaces, const struct zf_packet *packet,
                                      bool check_address);
