/* Checks a request as a memory would, and translates it as a bridge would. */
#include "dataplane/endpoint/translation.h"

#include "dataplane/endpoint/responder.h"
#include "dataplane/endpoint/service.h"

/* Where one byte of the near side leads. */
struct place {
    uint64_t address;
    uint32_t span; /* bytes from there to the end of either page */
    const struct zf_pte *far_page;
};

/* The read or the write that needs the same rights. */
static struct zf_request as_access(struct zf_request request)
{
    if (request.header.ocl == ZF_OCL_ATOMIC1)
        request.header.opcode =
            request.header.opcode == ZF_OP_ATOMIC_FETCH ? ZF_OP_READ : ZF_OP_WRITE;
    return request;
}

static enum zf_drop follow(const struct zf_router *router, struct zf_passage *passage,
                           unsigned offset, struct place *place)
{
    const struct zf_request access = as_access(passage->near), *request = &access;
    struct zf_translation near =
        zf_zmmu_translate(&router->sides[ZF_ROUTER_NEAR].endpoint.zmmu, request->address + offset);
    enum zf_drop drop = zf_page_check(&router->sides[ZF_ROUTER_NEAR].endpoint, near.pte,
                                      request->rkey, request->header.opcode == ZF_OP_READ);

    if (!drop)
        drop = zf_permit_check(&router->sides[ZF_ROUTER_NEAR].endpoint, request,
                               request->address + offset);
    if (drop)
        return drop;
    passage->reached = ZF_AT_FAR_PAGE;
    passage->inner_address = near.address - offset;

    struct zf_translation far =
        zf_zmmu_translate(&router->sides[ZF_ROUTER_FAR].endpoint.zmmu, near.address);
    *place = (struct place){far.address, ZF_MIN(near.span, far.span), far.pte};
    if (!far.pte || far.pte->control || far.pte->subnet)
        return ZF_DROP_BAD_ADDRESS;
    return zf_endpoint_may_send(&router->sides[ZF_ROUTER_FAR].endpoint, far.pte) ? ZF_DROP_NONE
                                                                                 : ZF_DROP_BAD_RKD;
}

/* One request makes one, so all its pages must lead to one stretch of one memory, with one key. */
static enum zf_drop locate(const struct zf_router *router, struct zf_passage *passage)
{
    const struct zf_request *request = &passage->near;
    struct zf_request_span span = zf_request_span(request);
    struct place first, next;

    passage->reached = ZF_AT_NEAR_PAGE;
    if (request->address > UINT64_MAX - (span.end - 1))
        return ZF_DROP_BAD_ADDRESS;

    enum zf_drop drop = follow(router, passage, span.start, &first);
    if (drop || first.address < span.start)
        return drop ? drop : ZF_DROP_BAD_ADDRESS;
    passage->far.header.dcid = first.far_page->destination;
    passage->far.address = first.address - span.start;
    passage->far.rkey = first.far_page->rkey;
    passage->far.has_rkey = passage->far.rkey != ZF_RKEY_DEFAULT;
    for (unsigned at = span.start + first.span; at < span.end; at += next.span) {
        drop = follow(router, passage, at, &next);
        if (drop)
            return drop;
        if (next.address != passage->far.address + at || next.far_page->rkey != passage->far.rkey ||
            next.far_page->destination != first.far_page->destination)
            return ZF_DROP_BAD_ADDRESS;
    }
    return ZF_DROP_NONE;
}

static enum zf_drop aim(const struct zf_iface *ifaces, const struct zf_router *router,
                        struct zf_passage *passage)
{
    struct zf_request *far = &passage->far;

    passage->reached = ZF_AT_FAR_SIDE;
    far->header.ocl = passage->near.header.ocl;
    far->persistent = passage->near.persistent;
    far->header.opcode = passage->near.header.opcode;
    far->size = passage->near.size;
    far->mask = passage->near.mask;
    far->payload = passage->near.payload;

    enum zf_host_status status =
        zf_requester_what_if(ifaces, &router->sides[ZF_ROUTER_FAR].endpoint, &far->header,
                             far->has_rkey, &passage->way_on);
    if (status == ZF_HOST_OK)
        return passage->way_on.drop;
    if (status == ZF_HOST_BRIDGE_DOWN)
        return ZF_DROP_COMPONENT_DISABLED;
    return status == ZF_HOST_OPCODE_OFF ? ZF_DROP_UNSUPPORTED_OPCODE : ZF_DROP_PEER_NOT_PERMITTED;
}

/* These get no answer, so the requester goes on asking until the obstacle may have gone. */
static enum zf_drop find_obstacle(const struct zf_router *router, const uint8_t *packet)
{
    const struct zf_router_half *near = &router->sides[ZF_ROUTER_NEAR];

    if (!zf_expects_response(packet))
        return ZF_DROP_UNSUPPORTED_OPCODE;
    if (zf_packet_gc(packet) &&
        zf_packet_ssid(packet) != zf_endpoint_settings(&near->endpoint)->sid)
        return ZF_DROP_FOREIGN_SUBNET;
    if (!atomic_load(&near->enabled) || !atomic_load(&router->sides[ZF_ROUTER_FAR].enabled))
        return ZF_DROP_ROUTER_DISABLED;
    return ZF_DROP_NONE;
}

/* An atomic that its requester will repeat may go only where the copies are told apart. */
static bool may_happen_twice(const struct zf_router *router, const struct zf_passage *passage)
{
    return passage->near.header.ocl == ZF_OCL_ATOMIC1 && passage->near.next_header &&
           !(zf_router_is_sequenced(router, ZF_ROUTER_NEAR, passage->near.header.scid) &&
             zf_router_is_sequenced(router, ZF_ROUTER_FAR, passage->far.header.dcid));
}

/* Parses the request, and makes the checks that precede the ZMMU. */
static enum zf_drop screen(const struct zf_endpoint *near, const struct zf_packet *packet,
                           struct zf_passage *passage)
{
    struct zf_request *request = &passage->near;

    if (zf_packet_ocl(packet->bytes) == ZF_OCL_ATOMIC1) {
        bool well_formed = zf_atomic_parse(packet->bytes, packet->size, request, &passage->terms);
        enum zf_drop drop = zf_service_screen(near, packet->bytes, request->has_rkey);

        return drop || well_formed ? drop : ZF_DROP_MALFORMED;
    }

    bool well_formed = zf_core64_parse_request(packet->bytes, packet->size, request);
    return zf_responder_screen(zf_endpoint_settings(near),
                               zf_endpoint_peer(near, request->header.scid), request, well_formed);
}

void zf_router_translate(const struct zf_iface *ifaces, const struct zf_router *router,
                         const struct zf_packet *packet, struct zf_passage *passage)
{
    const struct zf_endpoint *near = &router->sides[ZF_ROUTER_NEAR].endpoint;
    const struct zf_request *request = &passage->near;

    *passage = (struct zf_passage){.drop = find_obstacle(router, packet->bytes)};
    if (passage->drop)
        return;

    enum zf_drop refusal = screen(near, packet, passage);
    struct zf_header reply = zf_header_reply(&request->header);
    passage->way_back =
        zf_router_way_back(ifaces, router, &reply, request->header.vc, request->next_header);
    passage->drop = passage->way_back.drop;
    if (passage->drop)
        return;
    passage->drop = refusal ? refusal : locate(router, passage);
    if (!passage->drop && may_happen_twice(router, passage))
        passage->drop = ZF_DROP_UNSUPPORTED_OPCODE;
    if (!passage->drop)
        passage->drop = aim(ifaces, router, passage);
    passage->answered = zf_reason_for[passage->drop];
}
