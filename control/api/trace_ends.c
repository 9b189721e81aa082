/* Where a traced packet leaves an endpoint, and where it arrives. */
#include <inttypes.h>

#include "base/clock.h"
#include "control/api/trace.h"
#include "control/space/space.h"

static uint32_t iface_of(const struct zf_trace *trace, struct zf_link_end end)
{
    return zf_node_hosted(trace->api->node, end.component)->first_iface + end.interface;
}

const struct zf_endpoint *zf_trace_endpoint(const struct zf_trace *trace, uint32_t component)
{
    return trace->ifaces[iface_of(trace, (struct zf_link_end){component, 0})].component;
}

static uint32_t addressee(const struct zf_trace *trace, const struct zf_endpoint_settings *settings)
{
    return zf_peer_id(zf_packet_destination(trace->bytes, settings->sid), settings->sid);
}

static json_t *describe_way_out(const struct zf_trace *trace, const struct zf_endpoint *endpoint,
                                uint16_t route, unsigned number, unsigned vc)
{
    /* Asked with only this interface up, the workers' code judges this way alone. */
    struct zf_endpoint_settings alone = *zf_endpoint_settings(endpoint);
    struct zf_row_name name = zf_trace_row(trace, alone.sid, false);

    alone.data_ifaces &= 1U << number;

    struct zf_egress egress =
        zf_endpoint_route(trace->ifaces, endpoint, &alone, addressee(trace, &alone), vc, 0);
    if (!egress.drop)
        return json_sprintf("%s: RIT[%u]: interface %u%s, VCAT[%u][%u]: VC %u", name.text,
                            zf_route_egress(route), number,
                            route & ZF_ROUTE_SHORTEST ? "" : " (longer)", vc,
                            zf_route_vc_action(route), egress.vc);

    const char *obstacle = zf_drop_name(egress.drop);
    if (!zf_iface_link(&trace->ifaces[endpoint->first_iface + number]))
        obstacle = "its link is down";
    else if (alone.filtering_ifaces >> number & 1)
        obstacle = "it passes only control packets";
    return json_sprintf("%s: RIT[%u]: interface %u, but %s", name.text, zf_route_egress(route),
                        number, obstacle);
}

static void explain_ssdt(struct zf_trace *trace, uint32_t component, unsigned vc,
                         const struct zf_egress *egress)
{
    const struct zf_endpoint *endpoint = zf_trace_endpoint(trace, component);
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    struct zf_row_name name = zf_trace_row(trace, settings->sid, false);
    uint64_t row = zf_endpoint_row(endpoint, addressee(trace, settings));
    bool explained = false;

    zf_trace_hop(trace, (struct zf_link_end){component, ZF_NONE}, name.table,
                 json_sprintf("%s: %s", name.text,
                              row ? "its RIT entry names no interface" : "no valid route"));
    for (; row; row >>= ZF_ROUTE_BITS) {
        unsigned index = zf_route_egress(row);
        uint32_t mask = index < ZF_ENDPOINT_IFACES_MAX ? settings->rit[index] : 0;

        for (unsigned number = 0; number < endpoint->iface_count; number++) {
            if (!(mask >> number & 1))
                continue;

            json_t *text = describe_way_out(trace, endpoint, row, number, vc);
            if (!explained && (egress->drop || egress->iface == endpoint->first_iface + number)) {
                explained = true;
                zf_trace_set(trace, "entry", text);
            } else {
                zf_trace_alternative(trace, text);
            }
        }
    }
}

void zf_trace_send(struct zf_trace *trace, struct zf_link_end from, unsigned vc,
                   const struct zf_egress *egress)
{
    explain_ssdt(trace, from.component, vc, egress);
    if (egress->drop)
        zf_trace_drop(trace, from, egress->drop);
    else
        zf_trace_leave(trace,
                       (struct zf_link_end){from.component, trace->ifaces[egress->iface].number});
}

static void deliver(struct zf_trace *trace)
{
    zf_trace_end(trace, "delivered", trace->at, NULL, NULL);
}

static void refuse(struct zf_trace *trace, enum zf_drop drop, unsigned reason)
{
    zf_trace_end(trace, "refused", trace->at, zf_drop_name(drop), zf_drop_meaning(drop));
    zf_trace_set(trace, "note", json_sprintf("it answers %s", zf_reason_name(reason)));
}

void zf_trace_conclude(struct zf_trace *trace, enum zf_drop drop, unsigned reason)
{
    if (drop)
        refuse(trace, drop, reason);
    else
        deliver(trace);
}

void zf_trace_explain_access(struct zf_trace *trace, const struct zf_endpoint *endpoint,
                             enum zf_drop drop)
{
    unsigned sid = zf_endpoint_settings(endpoint)->sid;
    uint32_t peer = zf_packet_peer(trace->bytes, sid);
    const char *table = zf_peer_is_abroad(peer) ? "MSAP" : "SSAP";
    struct zf_request request;

    if (drop == ZF_DROP_BAD_AKEY || drop == ZF_DROP_PEER_NOT_PERMITTED) {
        zf_trace_hop(
            trace, trace->at, table,
            json_sprintf(
                "%s[%s]: Access Key %u; the packet has %u", table,
                zf_gcid_text(zf_peer_is_abroad(peer) ? zf_packet_source(trace->bytes, sid) : peer)
                    .text,
                zf_endpoint_peer(endpoint, peer).akey, zf_packet_akey(trace->bytes)));
        return;
    }
    if (!trace->check_address || drop == ZF_DROP_UNSUPPORTED_OPCODE ||
        !zf_core64_parse_request(trace->bytes, trace->size, &request)) {
        zf_trace_hop(trace, trace->at, NULL, NULL);
        return;
    }

    struct zf_translation page = zf_zmmu_translate(&endpoint->zmmu, request.address);
    zf_trace_hop(
        trace, trace->at, "ZMMU",
        page.pte ? json_sprintf("ZMMU[0x%" PRIx64 "]: media 0x%" PRIx64 ", R-Keys ro 0x%x rw 0x%x",
                                request.address, page.address, page.pte->ro_rkey, page.pte->rw_rkey)
                 : json_sprintf("ZMMU[0x%" PRIx64 "]: no valid page", request.address));
}

static void reach_memory(struct zf_trace *trace, const struct zf_packet *packet)
{
    struct zf_ruling ruling = zf_responder_what_if(trace->ifaces, packet, trace->check_address);
    unsigned vc = zf_packet_vc(trace->bytes);

    zf_trace_explain_access(trace, zf_trace_endpoint(trace, trace->at.component), ruling.drop);
    if (!ruling.answers) {
        zf_trace_drop(trace, trace->at, ruling.drop);
        return;
    }
    if (ruling.egress.drop)
        zf_trace_set(trace, "note", json_string("what cannot be answered is not executed"));
    else
        zf_trace_conclude(trace, ruling.drop, ruling.response.reason);
    trace->size = zf_build_response(trace->bytes, &ruling.response);
    zf_trace_send(trace, trace->at, vc, &ruling.egress);
}

void zf_trace_reach_endpoint(struct zf_trace *trace)
{
    const struct zf_endpoint *endpoint = zf_trace_endpoint(trace, trace->at.component);
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    struct zf_packet packet = {trace->bytes, iface_of(trace, trace->at), trace->size};
    struct zf_response response;

    enum zf_drop drop = zf_endpoint_guard(trace->ifaces, settings, &packet);

    if (!drop && zf_packet_is_control(trace->bytes)) {
        zf_trace_reach_control(trace);
        return;
    }
    if (!drop)
        drop = zf_endpoint_screen(settings, trace->at.interface, trace->bytes);
    if (!drop && zf_node_hosted(trace->api->node, trace->at.component)->router) {
        zf_trace_reach_router(trace, &packet);
        return;
    }
    if (!drop && !zf_node_hosted(trace->api->node, trace->at.component)->bridge) {
        reach_memory(trace, &packet);
        return;
    }
    if (!drop && zf_packet_ocl(trace->bytes) == ZF_OCL_CTXID &&
        zf_packet_opcode(trace->bytes) == ZF_OP_WRITE_MSG) {
        zf_trace_reach_context(trace);
        return;
    }
    zf_trace_hop(trace, trace->at, NULL, NULL);
    if (!drop)
        drop = zf_requester_screen(endpoint, settings, &packet, &response);
    if (drop)
        zf_trace_drop(trace, trace->at, drop);
    else
        deliver(trace);
}

static unsigned cid_at(const struct zf_trace *trace)
{
    struct zf_node *node = trace->api->node;
    struct zf_view view = {node, trace->api->topology, zf_node_manager(node)};

    return zf_view_cid(&view, trace->at.component);
}

void zf_trace_reach_external(struct zf_trace *trace)
{
    struct zf_header request;
    unsigned cid = cid_at(trace);

    zf_header_parse(trace->bytes, &request);
    zf_trace_hop(trace, trace->at, NULL, NULL);
    if (cid != request.dcid && cid != ZF_CID_NONE) {
        zf_trace_set(trace, "note", json_sprintf("it has CID %u, and may not relay", cid));
        zf_trace_drop(trace, trace->at, ZF_DROP_WRONG_DESTINATION);
        return;
    }
    deliver(trace);
    if (!zf_packet_is_request(trace->bytes))
        return;
    zf_trace_set(trace, "note", json_string("it is external, and presumed to answer"));
    trace->size =
        zf_build_response(trace->bytes, &(struct zf_response){.header = zf_header_reply(&request)});
    zf_trace_hop(trace, (struct zf_link_end){trace->at.component, ZF_NONE}, NULL, NULL);
    zf_trace_leave(trace, trace->at);
}

/* Only a read is put to the component, since that changes nothing. */
void zf_trace_reach_control(struct zf_trace *trace)
{
    struct zf_space *space = zf_node_hosted(trace->api->node, trace->at.component)->space;
    struct zf_space_response response;
    struct zf_response answer;

    zf_trace_hop(trace, trace->at, NULL, json_string("Control Space"));
    if (zf_packet_opcode(trace->bytes) != ZF_OP_READ) {
        deliver(trace);
        return;
    }

    enum zf_drop drop = zf_space_execute(space, trace->at.interface, trace->bytes, trace->size,
                                         zf_now(), &response);
    if (!response.size) {
        zf_trace_drop(trace, trace->at, drop);
        return;
    }
    zf_parse_response(response.packet, response.size, &answer);
    if (drop == ZF_DROP_NOT_THE_MANAGER)
        zf_trace_set(trace, "note", json_string("only its manager gets more than a refusal"));
    if (drop && drop != ZF_DROP_NOT_THE_MANAGER)
        refuse(trace, drop, answer.reason);
    else
        deliver(trace);
    memcpy(trace->bytes, response.packet, response.size);
    trace->size = response.size;

    unsigned sid = zf_space_gcid(space) == ZF_GCID_NONE ? 0 : zf_gcid_sid(zf_space_gcid(space));
    struct zf_row_name name = zf_trace_row(trace, sid, false);
    bool routed = zf_space_has_route(space, zf_header_destination(&answer.header, sid));
    zf_trace_hop(trace, (struct zf_link_end){trace->at.component, ZF_NONE}, name.table,
                 json_sprintf("%s: %sinterface %u, VC %u", name.text,
                              routed ? "" : "no valid route, so back by ", response.iface,
                              answer.header.vc));
    zf_trace_leave(trace, (struct zf_link_end){trace->at.component, response.iface});
}
