/*
 * A traced request crosses a router, and its response comes back. The far request's tag holds the
 * near requester's CID, so that the way back is known even if the trace has been to another node.
 */
#include <inttypes.h>

#include "control/api/trace.h"
#include "dataplane/endpoint/responder.h"
#include "dataplane/endpoint/translation.h"

static struct zf_link_end other_side(const struct zf_trace *trace)
{
    return (struct zf_link_end){trace->api->topology->components[trace->at.component].other_side,
                                ZF_NONE};
}

static void explain_near_side(struct zf_trace *trace, const struct zf_router *router,
                              const struct zf_passage *passage)
{
    const struct zf_endpoint *near = &router->sides[ZF_ROUTER_NEAR].endpoint;
    uint64_t address = passage->near.address;
    struct zf_translation page = zf_zmmu_translate(&near->zmmu, address);

    if (passage->drop == ZF_DROP_ROUTER_DISABLED)
        zf_trace_hop(trace, trace->at, "TR", json_string("TRControl.TREnb is 0 on a side"));
    else if (passage->reached < ZF_AT_NEAR_PAGE || !page.pte || !trace->check_address)
        zf_trace_explain_access(trace, near, passage->drop);
    else
        zf_trace_hop(trace, trace->at, "ZMMU",
                     json_sprintf("ZMMU[0x%" PRIx64 "]: 0x%" PRIx64 " of the far side", address,
                                  page.address));
}

static void explain_far_side(struct zf_trace *trace, const struct zf_passage *passage)
{
    zf_trace_hop(trace, other_side(trace), "ZMMU",
                 passage->reached == ZF_AT_FAR_PAGE
                     ? json_sprintf("ZMMU[0x%" PRIx64 "]: no valid page", passage->inner_address)
                     : json_sprintf("ZMMU[0x%" PRIx64 "]: CID %u, 0x%" PRIx64,
                                    passage->inner_address, passage->far.header.dcid,
                                    passage->far.address));
}

static void answer(struct zf_trace *trace, const struct zf_router *router, struct zf_link_end near,
                   const struct zf_header *request, struct zf_response response)
{
    struct zf_header header = zf_header_reply(request);
    struct zf_egress egress =
        zf_router_way_back(trace->ifaces, router, &header, request->vc, false);
    uint8_t bytes[ZF_PACKET_MAX];

    header.opcode = response.header.opcode;
    header.vc = egress.vc;
    header.deadline = zf_endpoint_settings(&router->sides[ZF_ROUTER_NEAR].endpoint)->deadline;
    response.header = header;
    trace->size = zf_build_response(bytes, &response);
    memcpy(trace->bytes, bytes, trace->size);
    zf_trace_send(trace, near, request->vc, &egress);
}

static void reissue(struct zf_trace *trace, struct zf_passage *passage)
{
    struct zf_link_end far = {other_side(trace).component, 0};
    uint8_t bytes[ZF_PACKET_MAX];

    trace->crossed[trace->crossed_count++] = passage->near.header;
    passage->far.header.tag = passage->near.header.scid;
    trace->size = zf_core64_build_request(bytes, &passage->far);
    memcpy(trace->bytes, bytes, trace->size);
    zf_trace_send(trace, far, 0, &passage->way_on);
}

static void reach_near_side(struct zf_trace *trace, const struct zf_router *router,
                            const struct zf_packet *packet)
{
    struct zf_passage passage;

    zf_router_translate(trace->ifaces, router, packet, &passage);

    /* With no address there is nothing to translate, so the trace turns round here. */
    bool turns = !trace->check_address && passage.reached >= ZF_AT_NEAR_PAGE;
    struct zf_response response = {.header.opcode = ZF_OP_ACK,
                                   .reason = turns ? 0 : zf_reason_for[passage.drop]};

    explain_near_side(trace, router, &passage);
    if (!turns && passage.reached >= ZF_AT_FAR_PAGE)
        explain_far_side(trace, &passage);
    if (turns || passage.answered) {
        zf_trace_conclude(trace, turns ? ZF_DROP_NONE : passage.drop, response.reason);
        answer(trace, router, trace->at, &passage.near.header, response);
    } else if (trace->crossed_count == ZF_COUNT(trace->crossed)) {
        zf_trace_drop(trace, trace->at, ZF_DROP_FORWARDING_LOOP);
    } else if (passage.drop == passage.way_on.drop && passage.reached == ZF_AT_FAR_SIDE) {
        reissue(trace, &passage);
    } else {
        zf_trace_drop(trace, passage.reached == ZF_AT_FAR_SIDE ? other_side(trace) : trace->at,
                      passage.drop);
    }
}

static struct zf_header recall_request(struct zf_trace *trace, const struct zf_router *router,
                                       unsigned requester)
{
    const struct zf_endpoint *near = &router->sides[ZF_ROUTER_NEAR].endpoint;

    if (trace->crossed_count)
        return trace->crossed[--trace->crossed_count];
    return (struct zf_header){.dcid = zf_endpoint_settings(near)->cid,
                              .scid = requester,
                              .akey = zf_endpoint_peer(near, requester).akey};
}

static void reach_far_side(struct zf_trace *trace, const struct zf_router *router,
                           const struct zf_packet *packet)
{
    const struct zf_endpoint *far = &router->sides[ZF_ROUTER_FAR].endpoint;
    struct zf_response response;
    enum zf_drop drop = zf_requester_screen(far, zf_endpoint_settings(far), packet, &response);

    zf_trace_hop(trace, trace->at, NULL, NULL);
    if (drop) {
        zf_trace_drop(trace, trace->at, drop);
        return;
    }
    /* It was this side that the trace began at, or an earlier router's requester is not known. */
    if (!trace->crossed_count && !response.header.tag) {
        zf_trace_conclude(trace, ZF_DROP_NONE, 0);
        return;
    }

    struct zf_header request = recall_request(trace, router, response.header.tag);
    zf_trace_set(trace, "note", json_sprintf("the near side answers CID %u", request.scid));
    answer(trace, router, other_side(trace), &request, response);
}

void zf_trace_reach_router(struct zf_trace *trace, const struct zf_packet *packet)
{
    const struct zf_endpoint *side = zf_trace_endpoint(trace, trace->at.component);
    const struct zf_router *router = zf_router_of(side);

    if (side == &router->sides[ZF_ROUTER_NEAR].endpoint)
        reach_near_side(trace, router, packet);
    else
        reach_far_side(trace, router, packet);
}
