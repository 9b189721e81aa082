/* Between a bridge and an IO unit, the traced packet is a message such as connections use. */
#include "base/host_io.h"
#include "base/io_wire.h"
#include "control/api/trace.h"
#include "dataplane/endpoint/responder.h"
#include "dataplane/endpoint/signals.h"

size_t zf_trace_build_message(uint8_t *out, const struct zf_header *header)
{
    uint8_t payload[ZF_IO_MESSAGE_MAX];
    struct zf_context_piece piece = {
        .context = zf_io_context(ZF_IO_AGENT_CHANNEL),
        .pieces = 1,
        .size = zf_io_encode(&(struct zf_io_message){.type = ZF_IO_PING}, payload),
        .payload = payload,
    };

    return zf_context_piece_build(out, header, NULL, &piece);
}

static enum zf_drop judge(struct zf_trace *trace, const struct zf_bridge *bridge,
                          const struct zf_header *header, struct zf_body body)
{
    struct zf_context_piece piece;
    enum zf_drop drop = zf_service_screen(&bridge->endpoint, trace->bytes, false);

    if (!drop && !zf_context_piece_parse(zf_packet_flags(trace->bytes), body, &piece))
        drop = ZF_DROP_MALFORMED;
    if (drop) {
        zf_trace_explain_access(trace, &bridge->endpoint, drop);
        return drop;
    }

    bool admitted = zf_context_admit(bridge, piece.context, header);
    zf_trace_hop(
        trace, trace->at, "ContextGrants",
        json_sprintf("ContextGrants: %s row for the sender", admitted ? "there is a" : "no"));
    return admitted ? ZF_DROP_NONE : ZF_DROP_NO_CONTEXT;
}

void zf_trace_reach_context(struct zf_trace *trace)
{
    const struct zf_bridge *bridge = zf_node_hosted(trace->api->node, trace->at.component)->bridge;
    const struct zf_endpoint *endpoint = &bridge->endpoint;
    const struct zf_endpoint_settings *settings = zf_endpoint_settings(endpoint);
    uint32_t peer = zf_packet_peer(trace->bytes, settings->sid);
    struct zf_header header;
    const uint8_t *next_header;
    struct zf_body body = zf_body_open(trace->bytes, trace->size, &header, &next_header);
    enum zf_drop drop = judge(trace, bridge, &header, body);
    struct zf_response ack = {.header = zf_header_reply(&header)};

    if (drop)
        ack.reason = zf_reason_for[drop] ? zf_reason_for[drop] : ZF_REASON_PKT_EXE_NON_FATAL;
    zf_trace_conclude(trace, drop, ack.reason);

    struct zf_egress egress = zf_endpoint_route_within(trace->ifaces, endpoint, settings, peer,
                                                       header.vc, 0, 1U << trace->at.interface);
    if (egress.drop)
        egress = zf_endpoint_route(trace->ifaces, endpoint, settings, peer, header.vc, 0);
    ack.header.ocl = ZF_OCL_CORE64;
    ack.header.vc = egress.vc;
    ack.header.deadline = settings->deadline;
    trace->size = zf_build_response(trace->bytes, &ack);
    zf_trace_send(trace, trace->at, header.vc, &egress);
}
